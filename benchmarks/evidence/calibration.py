"""Simulation-based calibration of `bln` (Talts et al. 2018), for each family with the wall active.

Coefficients are drawn from fixed priors, and whole vectors are rejected outside the wall. If the sampler's
target is the posterior, each true value's rank among the draws is uniform. The largest correlation of
any item is ranked too, since the wall's Jacobian bears on it most.
"""

import argparse
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy import stats

import boundagree as ba

RATERS = ["a", "b"]
SLOPE, GROUPS = np.linspace(-1, 1, 30), np.repeat([-1.0, 1.0], 15)
SETTINGS = {
    "Coarsened, radial map": (ba.Coarsened(0, 10), SLOPE),
    "Binomial, radial map": (ba.Binomial(28), SLOPE),
    "Continuous, radial map": (ba.Continuous(), SLOPE),
    "Normal, groupwise map": (ba.Normal(), GROUPS),
}
PRIORS = {
    "mean": {"Intercept": (0, 0.5), "x": (0, 0.3)},
    "var": {"Intercept": (0, 0.4), "x": (0, 0.3)},
    "ccc": {"Intercept": (1.1, 0.4), "x": (0, 0.3)},
}
KEPT = 99


def largest_correlation(beta, x):
    """`beta` is (..., 5, 2): two means, two log variances and the CCC."""
    mu1, mu2, log1, log2, z = np.moveaxis(beta @ [np.ones_like(x), x], -2, 0)
    return np.abs(
        np.tanh(z) * ((mu1 - mu2) ** 2 + np.exp(log1) + np.exp(log2)) / 2 / np.exp((log1 + log2) / 2)
    ).max(axis=-1)


def replicate(family, x, seed):
    """The ranks, the prior draws that it took to pass the wall, and whether the fit passed its checks."""
    random, parts = np.random.default_rng(seed), ["mean[a]", "mean[b]", "var[a]", "var[b]", "ccc"]
    centre, sd = np.array([list(PRIORS[part.partition("[")[0]].values()) for part in parts]).transpose(
        2, 0, 1
    )
    tries = 1
    while largest_correlation(truth := random.normal(centre, sd), x) >= 1:
        tries += 1
    coefficients = {part: {"Intercept": level, "x": slope} for part, (level, slope) in zip(parts, truth)}
    data = ba.simulate(
        "ccc ~ x", pd.DataFrame({"x": x}), RATERS, family, coefficients, seed=int(random.integers(2**31))
    )
    fit = ba.bln(
        "ccc ~ x",
        data,
        RATERS,
        family,
        priors=PRIORS,
        chains=1,
        draws=5 * KEPT,
        seed=seed,
        progress=False,
        engine="embedded",
    )
    draws = np.hstack([beta.values[0, ::5].reshape(KEPT, -1, 2) for beta in fit.posterior.values()])
    ranks = [
        *(draws < truth).sum(axis=0).ravel(),
        (largest_correlation(draws, x) < largest_correlation(truth, x)).sum(),
    ]
    return ranks, tries, fit.diagnostics.passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=300)
    n = parser.parse_args().replicates
    warnings.simplefilter("ignore", ba.ConvergenceWarning)
    for number, (name, setting) in enumerate(SETTINGS.items()):
        with ThreadPoolExecutor(2) as pool:
            ranks, tries, passed = zip(
                *pool.map(lambda seed, s=setting: replicate(*s, seed), range(number * n, (number + 1) * n))
            )
        p = [stats.chisquare(np.bincount(column // 10, minlength=10)).pvalue for column in np.array(ranks).T]
        print(
            f"{name}: {n} simulated data sets, {1 - n / sum(tries):.0%} of the prior outside the wall, "
            f"{n - sum(passed)} fits with warnings. Least of {len(p)} chi-square p-values {min(p):.3f} "
            f"(Bonferroni {min(1, len(p) * min(p)):.2f}); for the largest correlation {p[-1]:.2f}.",
            flush=True,
        )


if __name__ == "__main__":
    main()
