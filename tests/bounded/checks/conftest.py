import numpy as np
import pytest
import xarray as xr

import boundagree as ba
from boundagree.bounded.model import read_model
from boundagree.bounded.sampler import Diagnostics


@pytest.fixture(scope="session")
def known_fit():
    """A fit without covariates whose draws scatter by `jitter` around chosen values, with no sampling.

    `mean` and `var` are the raters' latent means and log variances, and `cor` their (mean) correlation.
    """

    def build(
        data, family, mean=0.5, var=0.2, cor=0.7, precision=0.0, icc=None, draws=50, jitter=0.0, **options
    ):
        raters = [name for name in data if name in tuple("abcdef")]
        model = read_model("cor ~ 1", data, raters, family, **options)
        random = np.random.default_rng(1)

        def around(value, **sizes):
            values = np.reshape(value, (-1, *[1] * (len(sizes) - 1))) + jitter * random.normal(
                size=(2, draws, *sizes.values())
            )
            return ("chain", "draw", *sizes), values

        variables = {
            "beta_mean": around(mean, rater=len(raters), mean_term=1),
            "beta_var": around(var, rater=len(raters), var_term=1),
            "beta_cor": around(np.arctanh(cor), cor_term=1),
        }
        if len(raters) > 2:
            variables["precision"] = around(precision, rater=len(raters))
        if icc is not None:
            dims, values = around(icc, component=2)
            variables["icc"] = dims, (values + 2 * np.array(icc)) / 3
        coords = {"chain": [0, 1], "draw": np.arange(draws)}
        stats = xr.Dataset({"lp": (("chain", "draw"), np.zeros((2, draws)))}, coords)
        posterior = xr.Dataset(variables, coords | {"rater": raters})
        return ba.BoundedFit(
            model,
            posterior,
            stats,
            Diagnostics(1.0, 1000.0, 0, 0.0, 2 * draws, 1),
            "default",
            1,
            "embedded",
            (),
        )

    return build


@pytest.fixture(scope="session")
def simulated():
    """Scores from the default values of `known_fit`."""

    def draw(items, family, raters="ab", mean=0.5, var=0.2, cor=0.7, seed=1, **options):
        truth = {"mean": mean, "var": var, "cor": np.arctanh(cor)}
        return ba.simulate("cor ~ 1", items, list(raters), family, truth, seed=seed, **options)

    return draw


@pytest.fixture(scope="session")
def j_shaped(simulated):
    """Sampled fits of the right and the wrong family to the same J-shaped scores."""
    data = simulated(100, ba.Continuous(0, 100), mean=2, var=1)
    options = {"chains": 2, "draws": 400, "seed": 1, "engine": "embedded"}
    return [
        ba.bln("ccc ~ 1", data, ["a", "b"], family, **options)
        for family in (ba.Continuous(0, 100), ba.Normal())
    ]
