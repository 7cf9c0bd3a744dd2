"""Coverage of the odds ratio's 95% interval, and size of the test of a group, on simulated ratings.

Ratings are a latent normal score cut into three categories. Clusters differ in the items' mean and in the
raters' noise. The two groups agree equally, so every rejection is a false one. The true odds ratio is that
of the same model fitted to about a million simulated items.

    python benchmarks/evidence/loglinear_coverage.py [data sets per setting]
"""

import sys
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

import boundagree as ba

MODEL = "~ exact + association"
GROUPED = "~ group * (exact + association)"


def rate(rng, mean, noise, n_raters=2):
    truth = mean + rng.normal(size=len(mean))
    latent = truth[:, None] + noise[:, None] * rng.normal(size=(len(mean), n_raters))
    latent += np.linspace(-0.2, 0.2, n_raters)
    return pd.DataFrame(np.digitize(latent, [-0.5, 0.6]), columns=list("abcde")[:n_raters])


def clustered(rng, n_clusters, size, n_raters=2, uneven=False):
    sizes = rng.geometric(1 / size, n_clusters) if uneven else size
    site = np.repeat(np.arange(n_clusters), sizes)
    mean, noise = rng.normal(0, 0.6, n_clusters), 0.7 * np.exp(rng.normal(0, 0.6, n_clusters))
    return rate(rng, mean[site], noise[site], n_raters).assign(site=site, group=(site % 2).astype(str))


def crossed(rng, n_readers, n_leaves):
    reader, leaf = np.divmod(np.arange(n_readers * n_leaves), n_leaves)
    noise = 0.7 * np.exp(rng.normal(0, 0.4, n_readers)[reader] + rng.normal(0, 0.4, n_leaves)[leaf])
    data = rate(rng, rng.normal(0, 0.6, n_leaves)[leaf], noise)
    return data.assign(reader=reader, leaf=leaf, group=(reader % 2).astype(str))


def panel(rng, n_items):
    data = rate(rng, np.zeros(n_items), np.full(n_items, 0.7), 5)
    data = data.mask(rng.random(data.shape) < 0.3).dropna(thresh=2)
    return data.assign(group=rng.choice(["0", "1"], len(data)))


def fit(formula, data, cluster):
    return ba.loglinear(formula, data, [name for name in "abcde" if name in data], cluster=cluster)


def fit_naively(formula, data):
    """The same model with every pair of ratings taken for an independent item."""
    pairs = list(combinations([name for name in "abcde" if name in data], 2))
    if len(pairs) == 1:
        return fit(formula, data, None)
    stacked = pd.concat(data.assign(a=data[i], b=data[j], pair=i + j) for i, j in pairs)
    margins = " + pair * group * (a + b)" if "group" in formula else " + pair * (a + b)"
    return ba.loglinear(formula + margins, stacked.dropna(subset=["a", "b"]), ["a", "b"])


def odds_ratio(model):
    return model.odds_ratios().sel(row=0, column=1)


many = partial(clustered, size=1, n_clusters=10**6)
SETTINGS = {
    "30 clusters of 8": (partial(clustered, n_clusters=30, size=8), "site", many),
    "30 clusters of 40": (partial(clustered, n_clusters=30, size=40), "site", many),
    "30 uneven clusters, mean 20": (partial(clustered, n_clusters=30, size=20, uneven=True), "site", many),
    "8 clusters of 40": (partial(clustered, n_clusters=8, size=40), "site", many),
    "30 readers crossed with 30 leaves": (
        partial(crossed, n_readers=30, n_leaves=30),
        ["reader", "leaf"],
        lambda rng: rate(rng, rng.normal(0, 0.6, 10**6), 0.7 * np.exp(rng.normal(0, 0.4 * 2**0.5, 10**6))),
    ),
    "5 raters, 150 items, 30% missing": (partial(panel, n_items=150), None, partial(panel, n_items=10**6)),
    "5 raters, 30 clusters of 8": (
        partial(clustered, n_clusters=30, size=8, n_raters=5),
        "site",
        partial(many, n_raters=5),
    ),
}


def main(n_sets):
    print(f"{n_sets} simulated data sets per setting; percentages\n")
    print("| Setting | Coverage | Dependence ignored | False rejections | Dependence ignored |")
    print("|---|---|---|---|---|")
    for seed, (name, (simulate, cluster, population)) in enumerate(SETTINGS.items()):
        rng = np.random.default_rng(seed)
        truth = odds_ratio(fit(MODEL, population(rng), None)).estimate
        outcomes = []
        for _ in range(n_sets):
            data = simulate(rng)
            ratios = odds_ratio(fit(MODEL, data, cluster)), odds_ratio(fit_naively(MODEL, data))
            tests = fit(GROUPED, data, cluster).test("group"), fit_naively(GROUPED, data).test("group")
            covered = [bool(ratio.lower <= truth <= ratio.upper) for ratio in ratios]
            outcomes.append(covered + [bool(test.p_value < 0.05) for test in tests])
        print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in np.mean(outcomes, axis=0))} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
