"""How often `fit.check()` rejects true and false models at 5%, on simulated data, as a Markdown table.

Usage: python benchmarks/evidence/check_calibration.py [multiple of the default numbers of data sets]
"""

import sys
import warnings

import numpy as np
import pandas as pd

import boundagree as ba

PAIR, PANEL = ["a", "b"], ["a", "b", "c", "d"]
J_SHAPED = {"mean": 2.0, "var": 1.0, "ccc": 1.0}
MILD = {"mean": 0.7, "var": 0.3, "ccc": 1.0}
PERCENT = ba.Continuous(0, 100)


def fit(data, raters, family, seed, formula="ccc ~ 1", **options):
    return ba.bln(
        formula,
        data,
        raters,
        family,
        chains=2,
        draws=400,
        seed=seed,
        progress=False,
        engine="embedded",
        **options,
    )


def continuous(seed):
    return fit(ba.simulate("ccc ~ 1", 100, PAIR, PERCENT, J_SHAPED, seed=seed), PAIR, PERCENT, seed)


def coarsened(seed):
    items, family = pd.DataFrame({"x": np.arange(200) % 2}), ba.Coarsened(0, 10)
    truth = {"mean": {"Intercept": 0.3, "x": 1.0}, "var": 0.0, "ccc": {"Intercept": 1.0, "x": -0.3}}
    return fit(ba.simulate("ccc ~ x", items, PAIR, family, truth, seed=seed), PAIR, family, seed, "ccc ~ x")


def binomial(seed):
    family = ba.Binomial(28)
    return fit(ba.simulate("ccc ~ 1", 60, PAIR, family, MILD, seed=seed), PAIR, family, seed)


def clustered(seed):
    items = pd.DataFrame({"g": np.arange(120) // 6})
    data = ba.simulate("ccc ~ 1", items, PAIR, PERCENT, MILD, cluster="g", icc=(0.6, 0.3), seed=seed)
    return fit(data, PAIR, PERCENT, seed, cluster="g")


def panel(seed):
    data = ba.simulate("ccc ~ 1", 80, PANEL, PERCENT, MILD, precision=[1, 0, 0, -1], seed=seed)
    missing = np.random.default_rng([seed, 9]).random(data.shape) < 0.2
    return fit(data.mask(missing), PANEL, PERCENT, seed)


def normal_on_j_shaped(seed):
    return fit(ba.simulate("ccc ~ 1", 100, PAIR, PERCENT, J_SHAPED, seed=seed), PAIR, ba.Normal(), seed)


def heaped(seed):
    family = ba.Coarsened(0, 100)
    data = ba.simulate("ccc ~ 1", 100, PAIR, family, MILD, seed=seed)
    rounds = np.random.default_rng([seed, 9]).random(data.shape) < 0.5
    return fit(data.mask(rounds, (data / 5).round() * 5), PAIR, family, seed)


def two_factors(seed):
    cor = np.where(np.kron(np.eye(2), np.ones((2, 2))), 0.8, 0.6) + 0.2 * np.eye(4)
    data = pd.DataFrame(np.random.default_rng(seed).multivariate_normal(np.zeros(4), cor, 80), columns=PANEL)
    return fit(data, PANEL, ba.Normal(), seed)


SETTINGS = {
    "True: Continuous, J-shaped, 100 items": (continuous, 150),
    "True: Coarsened 0-10, a covariate, 200 items": (coarsened, 80),
    "True: Binomial(28), 60 items": (binomial, 60),
    "True: Continuous, 20 clusters of 6": (clustered, 60),
    "True: Continuous, 4 raters, 20% missing, 80 items": (panel, 50),
    "False: Normal on J-shaped scores, 100 items": (normal_on_j_shaped, 25),
    "False: half the scores rounded to 5s, 100 items": (heaped, 20),
    "False: two pairs of raters (0.8 within, 0.6 between), 80 items": (two_factors, 15),
}
COLUMNS = [
    "p_value",
    "margin_p",
    "heaping_p",
    "difference_p",
    "distance_p",
    "factor_p",
    "chi_square_p",
    "ks_p",
]

if __name__ == "__main__":
    warnings.simplefilter("ignore", ba.BoundagreeWarning)
    multiple = float(sys.argv[1]) if sys.argv[1:] else 1
    print(f"| Model | Data sets | `{'` | `'.join(COLUMNS)}` |\n{'|---' * (2 + len(COLUMNS))}|")
    for number, (label, (setting, n)) in enumerate(SETTINGS.items()):
        checks = [setting(100_000 * number + seed).check() for seed in range(round(n * multiple))]
        rates = [
            f"{np.mean([check[name] <= 0.05 for check in checks]):.1%}" if name in checks[0] else ""
            for name in COLUMNS
        ]
        print(f"| {label} | {len(checks)} | {' | '.join(rates)} |", flush=True)
