"""How often the 95% intervals of `bln` hold the true value, on real ratings and on simulated misfit.

A real file is taken as the population. Items, or clusters of them, are drawn from it with replacement, and
the truth is the whole file's value. The designs are:

pairs     two raters, `ccc ~ 1`; the latent CCC is compared with that of a fit to the whole file
groups    the difference between two real groups, `ccc ~ group`
clusters  samples of whole clusters, about that many items in all
panels    three raters, overall and by pair
missing   a rater's scores removed at random, or more often where the other's are low
model     data simulated from the model, to see what precision is lost
curves    adjusted contrasts and curves, on simulated scores that are confounded and then distorted

Stop it at any time: the same command resumes, and may ask for more samples. It writes real_coverage.md,
and the table in docs/results.md.
"""

import argparse
import tempfile
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from real_populations import DISTORTIONS, MODELS, confounded, real_pairs, real_panels

import boundagree as ba

MEASURES = ["score_ccc", "bias", "lower_limit", "upper_limit", "tdi", "coverage"]
SIZES = (30, 100, 500)
PAIR = ["a", "b"]
PAGE = Path(__file__).parents[2] / "docs" / "results.md"
MARKER = "<!-- real_coverage.py -->"
ROWS = {
    ("pairs", "model"): "Two raters, `robust=False`",
    ("pairs", "robust"): "Two raters",
    ("groups", "robust"): "Difference between two groups",
    ("clusters", "robust"): "Samples of clusters",
    ("panels", "robust"): "Three raters",
    ("missing", "robust"): "40% of one rater's scores missing",
    ("curves", "contrast"): "Adjusted contrasts, simulated misfit",
    ("curves", "curve"): "Curves, simulated misfit",
    ("model", "robust"): "Simulated from the model",
}
COLUMNS = ["CCC", "Bias", "Lower limit", "Upper limit", "TDI", "Coverage", "Latent CCC"]


def values(a, b, within):
    """The measures of a list of pairs, which is the last axis, in plain NumPy."""
    gap = a - b
    low, high = np.quantile(gap, [0.025, 0.975], axis=-1, method="inverted_cdf")
    ccc = 1 - (gap**2).mean(-1) / (a.var(-1) + b.var(-1) + gap.mean(-1) ** 2)
    tdi = np.quantile(abs(gap), 0.9, axis=-1, method="inverted_cdf")
    return dict(zip(MEASURES, (ccc, gap.mean(-1), low, high, tdi, (abs(gap) <= within + 1e-9).mean(-1))))


def truth(data, within, raters=PAIR):
    return values(*data[raters].to_numpy(float).T, within)


def fit(formula, data, family, random, raters=PAIR, **options):
    seed = int(random.integers(2**31))
    return ba.bln(formula, data, raters, family, chains=2, draws=400, seed=seed, progress=False, **options)


def scored(draws, true, **labels):
    for name, value in true.items():
        low, high = np.nanquantile(draws[name], [0.025, 0.975])
        yield {"measure": name, "covered": low - 1e-9 <= value <= high + 1e-9, "width": high - low} | labels


def sample(data, n, random):
    return data.sample(n, replace=True, random_state=random).reset_index(drop=True)


def pairs(case, n, random):
    data = sample(case.data, n, random)
    found, true = fit("ccc ~ 1", data, case.family, random), truth(case.data, case.within)
    for method, robust in (("robust", True), ("model", False)):
        draws = found.agreement(within=case.within, robust=robust)
        yield from scored(draws, true | {"latent_ccc": case.latent_ccc}, method=method)
    if n == max(SIZES):
        resampled = data[PAIR].to_numpy(float)[random.integers(n, size=(400, n))]
        yield from scored(values(*np.moveaxis(resampled, -1, 0), case.within), true, method="bootstrap")


def groups(case, n, random):
    data = sample(case.data, n, random)
    found = fit("ccc ~ group", data, case.family, random).agreement("group", within=case.within)
    first, second = (truth(own, case.within) for _, own in case.data.groupby("group"))
    true = {name: second[name] - first[name] for name in first}
    yield from scored(found[MEASURES].diff("group"), true, method="robust")


def clusters(case, n, random):
    members = list(case.data.groupby("cluster").indices.values())
    chosen = random.integers(len(members), size=round(n * len(members) / len(case.data)))
    data = pd.concat([case.data.iloc[members[c]].assign(cluster=i) for i, c in enumerate(chosen)])
    found = fit("ccc ~ 1", data, case.family, random, cluster="cluster").agreement(within=case.within)
    yield from scored(found, truth(case.data, case.within), method="robust")


def panels(case, n, random):
    found = fit("ccc ~ 1", sample(case.data, n, random), case.family, random, list("abc"))
    found = found.agreement(within=case.within)
    for pair in ("ab", "ac", "bc"):
        true = truth(case.data, case.within, list(pair))
        yield from scored(found.sel(pair=" - ".join(pair)), true, method="robust")
    a, b = (case.data[list(raters)].to_numpy(float) for raters in ("aabbcc", "bcacab"))
    true = values(a.ravel(), b.ravel(), case.within)
    true["score_ccc"] = 1 - ((a - b) ** 2).mean() / (a.var(0) + b.var(0) + (a - b).mean(0) ** 2).mean()
    del true["bias"]
    yield from scored(found.sel(pair="overall"), true, method="robust")


def missing(case, n, random):
    data = sample(case.data, n, random)
    chance = 0.7 - 0.6 * data["a"].rank(pct=True) if random.random() < 0.5 else 0.4
    data["b"] = data["b"].mask(random.random(n) < chance)
    found = fit("ccc ~ 1", data, case.family, random).agreement(within=case.within)
    yield from scored(found, truth(case.data, case.within), method="robust")


def curves(distortion, n, random):
    found = fit("ccc ~ group + x", confounded(n, distortion, random), ba.Coarsened(0, 100), random)
    true = distortion.truths(lambda data: truth(data, 10))
    for name in ("score_ccc", "bias", "tdi", "coverage"):
        draws = {name: found.contrast("group", name, within=10)["difference"]}
        yield from scored(draws, {name: true["group", 1][name] - true["group", 0][name]}, method="contrast")
    grid = pd.DataFrame({"x": [-0.8, 0, 0.8], "group": 1})
    curve = found.agreement("x", grid, within=10)
    for x in grid["x"]:
        yield from scored(curve.sel(x=x), true["x", x], method="curve")


def designs(folder):
    """For each design: its function, its cases, its sizes, and its share of the samples."""
    real = real_pairs(folder)
    return {
        "pairs": (pairs, real, SIZES, 1),
        "model": (pairs, MODELS, SIZES, 1.5),
        "groups": (groups, [case for case in real if "group" in case.data], SIZES, 1),
        "clusters": (clusters, [case for case in real if "cluster" in case.data], SIZES, 0.5),
        "panels": (panels, real_panels(folder), SIZES, 0.5),
        "missing": (missing, real[::3], SIZES[1:], 1),
        "curves": (curves, DISTORTIONS, SIZES[1:], 1),
    }


def run(plan, samples, kept):
    """Sample by sample, so that a run which is stopped has a little of everything."""
    keys = ["design", "case", "n", "sample"]
    done = set(pd.read_csv(kept)[keys].itertuples(index=False)) if kept.exists() else set()
    for turn in range(1, samples + 1):
        for design, (function, cases, sizes, share) in plan.items():
            numbers = range(int((turn - 1) * share), int(turn * share))
            for case, n, number in ((case, n, number) for case in cases for n in sizes for number in numbers):
                if (key := (design, case.name, n, number)) in done:
                    continue
                try:
                    rows = list(function(case, n, np.random.default_rng(zlib.crc32(repr(key).encode()))))
                except ba.DataError:  # such as a sample whose scores are all alike
                    rows = [{"measure": "refused", "covered": False, "width": np.nan, "method": "refused"}]
                found = pd.DataFrame(rows).assign(**dict(zip(keys, key)), file=case.file)
                found.to_csv(kept, mode="a", header=not kept.exists(), index=False)


def tables(found):
    def percent(rows, index, columns):
        table = 100 * rows.pivot_table("covered", index, columns, sort=False)
        counts = rows.drop_duplicates(["design", "case", "n", "sample", *index]).groupby(index).size()
        return table.round(1).assign(samples=counts)

    def widths(design, other):
        mean = found[found["design"] == design].pivot_table("width", ["n", "measure", "case"], "method")
        if mean.empty:  # that design was not run
            return mean
        ratio = (mean["robust"] / mean[other])[mean[other] > 0]
        return np.exp(np.log(ratio).groupby(["n", "measure"]).mean()).unstack().round(2)

    given = found[~found["method"].isin(["refused", "bootstrap"])]
    yield "Coverage, %", percent(given, ["design", "method", "n"], "measure").sort_index()
    real = given.query("method == 'robust' and design != 'model' and measure != 'latent_ccc' and n >= 100")
    yield "Coverage by file from 100 items, all designs, %", percent(real, ["file"], "measure")
    yield "Width over the bootstrap's, on real pairs (geometric mean)", widths("pairs", "bootstrap")
    yield "Width over the pure model's, on data from the model (geometric mean)", widths("model", "model")
    refused = found[found["method"] == "refused"]
    yield "Samples that `bln` refused", refused.groupby(["design", "case", "n"]).size().to_frame("samples")


def overview(found):
    """The manual's table, over all sizes."""
    rows = found.assign(Study=[ROWS.get(key) for key in zip(found["design"], found["method"])]).dropna(
        subset="Study"
    )
    table = 100 * rows.pivot_table("covered", "Study", "measure").reindex(columns=[*MEASURES, "latent_ccc"])
    table = table.round().astype("Int64").set_axis(COLUMNS, axis=1)
    samples = rows.drop_duplicates(["Study", "case", "n", "sample"]).groupby("Study").size()
    return table.assign(Samples=samples).reindex([name for name in ROWS.values() if name in table.index])


def markdown(table):
    cells = table.reset_index()
    rows = [cells.columns, ["---"] * cells.shape[1], *cells.astype(object).fillna("").to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of real ratings")
    parser.add_argument("--samples", type=int, default=40, help="of each case and size (default: 40)")
    parser.add_argument("--designs", nargs="+", help="by default all")
    parser.add_argument("--kept", type=Path, default=Path(tempfile.gettempdir(), "real_coverage.csv"))
    parser.add_argument("--output", type=Path, default=Path(__file__).with_suffix(".md"))
    given = parser.parse_args()
    warnings.simplefilter("ignore", ba.BoundagreeWarning)
    plan = designs(given.data)
    run({name: plan[name] for name in given.designs or plan}, given.samples, given.kept)
    parts = [
        f"## {title}\n\n{markdown(table)}" for title, table in tables(pd.read_csv(given.kept)) if len(table)
    ]
    given.output.write_text(
        "\n\n".join(["# Coverage of `bln`\n\nMade by `real_coverage.py`.", *parts]) + "\n"
    )
    print(given.output.read_text())
    if given.output == parser.get_default("output"):
        before, _, after = PAGE.read_text().split(MARKER)
        PAGE.write_text(MARKER.join([before, f"\n{markdown(overview(pd.read_csv(given.kept)))}\n", after]))


if __name__ == "__main__":
    main()
