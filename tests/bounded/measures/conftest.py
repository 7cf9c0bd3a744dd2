import numpy as np
import pytest
import xarray as xr

import boundagree as ba
from boundagree.bounded.fit import BoundedFit
from boundagree.bounded.model import read_model
from boundagree.bounded.sampler import Diagnostics


def _known_fit(formula, data, family, mean, var, cor, sd=0.0, draws=2, precision=None, icc=None, **options):
    """A fit whose draws lie around the given coefficients. Scores that the data lack are simulated."""
    raters = list("abcde"[: len(mean)])
    link = "ccc" if "ccc" in formula else "cor"
    if raters[0] not in data:
        data = ba.simulate("cor ~ 1", data, raters, family, {"cor": 1.0}, seed=1)
    model = read_model(formula, data, raters, family, **options)
    random = np.random.default_rng(1)
    values = {
        "beta_mean": (("rater", "mean_term"), mean),
        "beta_var": (("rater", "var_term"), var),
        f"beta_{link}": ((f"{link}_term",), cor),
        "precision": (("rater",), precision),
        "icc": (("component",), icc),
    }
    coords = {"chain": [0], "draw": np.arange(draws)}
    posterior = xr.Dataset(
        {
            name: (("chain", "draw", *dims), random.normal(value, sd, (1, draws, *np.shape(value))))
            for name, (dims, value) in values.items()
            if value is not None
        },
        coords | {"rater": raters},
    )
    stats = xr.Dataset({"lp": (("chain", "draw"), np.zeros((1, draws)))}, coords)
    checks = Diagnostics(**{name: 1 if name == "r_hat" else 0 for name in Diagnostics.__dataclass_fields__})
    return BoundedFit(model, posterior, stats, checks, "default", 1, "embedded", ())


@pytest.fixture(scope="session")
def known_fit():
    return _known_fit
