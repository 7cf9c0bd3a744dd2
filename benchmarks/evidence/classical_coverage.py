"""Coverage of the classical measures' 95% intervals on simulated data, as Markdown tables.

Usage: python benchmarks/evidence/classical_coverage.py [data sets per setting]

Scores are normal: an item effect shared by the raters, plus each rater's bias and error. Categories
cut them at fixed points, and bounded scores are their rounded logistic transform. True values are
the defining formulas applied to two million independent items.
"""

import sys
import warnings
from itertools import combinations

import numpy as np
import pandas as pd

import boundagree as ba

BIAS = np.array([0.3, 0, -0.2, 0.1, 0])
PRECISION = np.array([1, 1, 0.8, 1.3, 1.1])
CUTS = [-0.5, 0.7]
POPULATION = 2_000_000


def latent(rng, clusters, size, icc, raters, noise):
    effects = rng.normal(size=(clusters, raters + 1)).repeat(size, axis=0)
    z = np.sqrt(icc) * effects + np.sqrt(1 - icc) * rng.normal(size=effects.shape)
    return z[:, :1] + BIAS[:raters] + noise * z[:, 1:] / PRECISION[:raters]


def crossed(rng, n_raters, n_leaves, rater_sd):
    """A rater's score and the leaf's true value; each rater has a bias, and so has each leaf."""
    rater, leaf = np.indices((n_raters, n_leaves)).reshape(2, -1)
    actual, leaf_bias = rng.normal(size=(2, n_leaves))[:, leaf]
    error = rater_sd * rng.normal(size=n_raters)[rater] + 0.2 * leaf_bias + 0.4 * rng.normal(size=len(leaf))
    return pd.DataFrame({0: actual + error, 1: actual, "rater": rater, "leaf": leaf})


def bounded(z):
    return np.round(100 / (1 + np.exp(-1 - 1.5 * z)))


def graded(z):
    return np.digitize(z, CUTS).astype(float)


def true_ccc(x):
    cov, mean = np.cov(x.T), x.mean(axis=0)
    pairs = list(combinations(range(x.shape[1]), 2))
    spread = sum(cov[r, r] + cov[s, s] + (mean[r] - mean[s]) ** 2 for r, s in pairs)
    return 2 * sum(cov[pair] for pair in pairs) / spread


def true_kappa(x, pooled=False):
    margins = np.array([np.bincount(column.astype(int)) for column in x.T]) / len(x)
    margins = np.tile(margins.mean(axis=0), (len(margins), 1)) if pooled else margins
    pairs = list(combinations(range(x.shape[1]), 2))
    chance = np.mean([margins[r] @ margins[s] for r, s in pairs])
    return (np.mean([np.mean(x[:, r] == x[:, s]) for r, s in pairs]) - chance) / (1 - chance)


def true_tdi(x):
    return np.quantile(np.abs(x[:, 0] - x[:, 1]), 0.9)


def true_limit(x):
    gaps = x[:, 0] - x[:, 1]
    return gaps.mean() + 1.96 * gaps.std()


# Each measure's scale, true value, function, options, and the prefix of its limits.
MEASURES = {
    "CCC": (np.asarray, true_ccc, ba.ccc, {}, ""),
    "CCC, 0-100": (bounded, true_ccc, ba.ccc, {}, ""),
    "Kappa": (graded, true_kappa, ba.kappa, {}, ""),
    "Quadratic kappa": (graded, true_ccc, ba.kappa, {"weights": "quadratic"}, ""),
    "Fleiss' kappa": (graded, lambda x: true_kappa(x, True), ba.kappa, {"method": "fleiss"}, ""),
    "TDI": (np.asarray, true_tdi, ba.tdi, {}, ""),
    "Upper limit": (np.asarray, true_limit, ba.bland_altman, {}, "upper_limit_"),
}

# Clusters, their size, the intracluster correlation, raters, error SD, and the share of ratings missing.
SETTINGS = [
    (30, 8, 0.2, 2, 0.5, 0),
    (30, 8, 0.5, 2, 0.5, 0),
    (30, 8, 0.5, 2, 1.0, 0),
    (30, 8, 0.5, 2, 0.2, 0),
    (30, 8, 0.5, 5, 0.5, 0.3),
    (6, 20, 0.5, 2, 0.5, 0),
    (100, 1, 0, 2, 0.5, 0),
    (100, 1, 0, 5, 0.5, 0.3),
    (100, 1, 0, 5, 1.0, 0.3),
    (40, 1, 0, 5, 0.2, 0.3),
]


def covers(result, truth, prefix=""):
    return float(result[prefix + "lower"].item() <= truth <= result[prefix + "upper"].item())


def percent(hits):
    """The coverage, and in brackets the coverage when clusters are ignored."""
    first, *ignored = 100 * np.mean(hits, axis=0)
    return f"{first:.1f}" + "".join(f" ({value:.1f})" for value in ignored)


def row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def one_way(rng, repeats):
    row(["Items", "Raters", "True CCC", *MEASURES])
    row(["---"] * (3 + len(MEASURES)))
    pooled = {name: [] for name in MEASURES}
    for clusters, size, icc, raters, noise, missing in SETTINGS:
        population, cells = latent(rng, POPULATION, 1, 0, raters, noise), []
        for name, (scale, true_value, function, options, prefix) in MEASURES.items():
            if raters > 2 and function in (ba.tdi, ba.bland_altman):
                cells.append("")
                continue
            truth, hits = true_value(scale(population)), []
            for _ in range(repeats):
                x = scale(latent(rng, clusters, size, icc, raters, noise))
                x[rng.random(x.shape) < missing] = np.nan
                data = pd.DataFrame(x).assign(slide=np.arange(len(x)) // size)
                ways = ["slide", None] if size > 1 else [None]
                results = (function(data, range(raters), cluster=c, **options) for c in ways)
                hits.append([covers(result, truth, prefix) for result in results])
            cells.append(percent(hits))
            pooled[name] += [hit[:1] for hit in hits if clusters == 30 or missing]
        items = f"{clusters} clusters of {size}, ICC {icc}" if size > 1 else f"{clusters} independent"
        who = f"{raters}, {missing:.0%} missing" if missing else str(raters)
        row([items, who, f"{true_ccc(population):.2f}", *cells])
    row(["Pooled: 30 clusters, or 5 raters", "", "", *map(percent, pooled.values())])


def two_way(rng, repeats):
    row(["Raters x leaves", "SD of raters' biases", "CCC", "Difference between two methods"])
    row(["---"] * 4)
    for n_raters, n_leaves, rater_sd in [(30, 30, 0.3), (30, 30, 0), (8, 30, 0.3)]:
        truth, level, gap = 2 / (2 + rater_sd**2 + 0.2**2 + 0.4**2), [], []
        for _ in range(repeats):
            first = crossed(rng, n_raters, n_leaves, rater_sd)
            # A second method, as good as the first, used by the same raters on the same leaves.
            errors = crossed(rng, n_raters, n_leaves, rater_sd)
            second = first.copy()
            second[0] = first[1] + errors[0] - errors[1]
            data = pd.concat([first.assign(aid=1), second.assign(aid=2)])
            results = [ba.ccc(data, [0, 1], by="aid", cluster=c) for c in (["rater", "leaf"], None)]
            level.append([covers(result.sel(aid=1), truth) for result in results])
            gap.append([covers(result, 0, "difference_") for result in results])
        row([f"{n_raters} x {n_leaves}", str(rater_sd), percent(level), percent(gap)])


def regression(rng, repeats):
    row(["Items", "Slope of the TDI"])
    row(["---"] * 2)
    for clusters, size in [(240, 1), (1000, 1), (30, 8)]:
        hits = []
        for _ in range(repeats):
            x = rng.random(clusters).repeat(size)
            z = latent(rng, clusters, size, 0.5, 2, 1) - BIAS[:2]
            data = pd.DataFrame(z * (1 + x[:, None])).assign(x=x, slide=np.arange(len(x)) // size)
            results = (
                ba.tdi(data, [0, 1], formula="~ x", cluster=c) for c in ["slide"] * (size > 1) + [None]
            )
            hits.append([covers(result.sel(term="x"), 1.644854 * np.sqrt(2)) for result in results])
        row([f"{clusters} clusters of {size}" if size > 1 else f"{clusters} independent", percent(hits)])


if __name__ == "__main__":
    warnings.simplefilter("ignore", ba.DataWarning)
    for table in (one_way, two_way, regression):
        table(np.random.default_rng(1), int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
        print()
