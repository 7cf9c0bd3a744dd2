"""Every other public call, through wide and long data, on a small and a large simulated input."""

import copy
import dataclasses
import io
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from cases import FAMILIES, Case, categories, crowd, scores
from record import HERE, duration, timed, typical

import boundagree as ba

PLOTS = (
    "margins",
    "bland_altman",
    "ccc",
    "score_ccc",
    "bias",
    "tdi",
    "coefficients",
    "shapes",
    "trace",
    "check",
)
PAIR = ["a", "b"]
_FIRST_FIT = (
    "import cases, record; print(record.timed(cases.scores(50, cases.FAMILIES['Coarsened'], 'group').fit)[0])"
)


def _drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=100)


def _of_a_fit(case, path, **more):
    """Each call gets a copy of the fit, which has nothing cached."""
    seconds, fitted = timed(case.fit)
    yield "bln", seconds
    calls = {
        "print": repr,
        "summary": lambda fit: fit.summary(),
        "predict": lambda fit: fit.predict(),
        "agreement": lambda fit: fit.agreement(),
        "agreement(by=)": lambda fit: fit.agreement("group"),
        "agreement_table(by=)": lambda fit: fit.agreement_table("group"),
        "contrast": lambda fit: fit.contrast("group"),
        "contrast(measure='tdi')": lambda fit: fit.contrast("group", "tdi"),
        "replicate": lambda fit: fit.replicate(),
        "check": lambda fit: fit.check(),
        "summarize": lambda fit: ba.summarize(fit.posterior),
        "log_likelihood": lambda fit: fit.log_likelihood(),
        "loo": lambda fit: fit.loo(),
        "plot": lambda fit: _drawn(fit.plot()),
        "to_datatree": lambda fit: fit.to_datatree(),
        "save": lambda fit: fit.save(path),
        "load": lambda fit: ba.load(path),
    }
    for name, call in (calls | more).items():
        yield name, timed(partial(call, dataclasses.replace(fitted)))[0]


def pair(size, path):
    case = scores(size, ba.Coarsened(0, 20), "group + age" if size > 100 else "group")
    plots = {f"plot('{kind}')": lambda fit, kind=kind: _drawn(fit.plot(kind)) for kind in PLOTS}
    return _of_a_fit(case, path, **plots, compare=lambda fit: ba.compare(fit, copy.copy(fit)))


def ordinal(size, path):
    wide = ba.widen(crowd(size, 3, 3), "item", "rater", "score")
    plot = {"plot('thresholds')": lambda fit: _drawn(fit.plot("thresholds"))}
    return _of_a_fit(Case("ccc ~ group", wide, list("012"), ba.Ordinal()), path, **plot)


def random_raters(size, path):
    ratings = ba.Ratings(crowd(size, size // 10, 4), "item", "rater", "score")
    more = {"agreement(k=)": lambda fit: fit.agreement(k=3), "rater_effects": lambda fit: fit.rater_effects()}
    return _of_a_fit(Case("ccc ~ group", ratings, None, ba.Ordinal(), {"random_raters": True}), path, **more)


def _each(calls):
    return ((name, typical(call, 0.05)[0]) for name, call in calls.items())


def wide(size, path):
    grades, pairs = categories(size, 4), scores(size, FAMILIES["Coarsened"], "1").data
    fit = partial(ba.loglinear, "~ (site + group) * (exact + association)", grades, PAIR)
    yield "loglinear", typical(fit, 0.05)[0]
    calls = {
        "print": repr,
        "summary": lambda model: model.summary(),
        "odds_ratios": lambda model: model.odds_ratios(),
        "contrast": lambda model: model.contrast("site"),
        "test": lambda model: model.test("site"),
        "eliminate": lambda model: model.eliminate(),
        "plot": lambda model: _drawn(model.plot()),
        "save": lambda model: model.save(path),
        "load": lambda model: ba.load(path),
    }
    for name, call in calls.items():
        yield f"loglinear: {name}", timed(partial(call, fit()))[0]
    yield from _classical((grades, PAIR), (pairs, PAIR))
    limits = ba.bland_altman(pairs, PAIR)
    yield from _each(
        {
            "bland_altman(by=)": partial(ba.bland_altman, pairs, PAIR, by="group"),
            "bland_altman(kind='regression')": partial(ba.bland_altman, pairs, PAIR, kind="regression"),
            "table": partial(ba.table, limits),
            "plot": lambda: _drawn(ba.plot(limits)),
            "simulate": partial(
                ba.simulate, "ccc ~ 1", size, PAIR, FAMILIES["Coarsened"], {"ccc": 1}, seed=1
            ),
        }
    )


def long(size, path):
    table = crowd(size // 5, max(size // 500, 8), 5)
    read = partial(ba.Ratings, table, "item", "rater", "score")
    ratings = read()
    yield from _each({"Ratings": read, "loglinear": lambda: repr(ba.loglinear("~ exact", ratings))})
    yield from _classical((ratings,), (ratings,))
    two = crowd(size // 2, 2, 2)
    twice = ba.Ratings(two.assign(item=two["item"].astype(int) // 2), "item", "rater", "score", repeats=True)
    yield from _each(
        {
            "widen": partial(ba.widen, two, "item", "rater", "score"),
            "bland_altman, replicates": partial(ba.bland_altman, twice),
            "icc, replicates": partial(ba.icc, twice),
        }
    )


def _classical(graded, scored):
    calls = {
        f"{measure.__name__}(by=)": partial(measure, *data, by="group")
        for data, measures in (
            (graded, (ba.kappa, ba.krippendorff, ba.rater_table, ba.item_table)),
            (scored, (ba.ccc, ba.tdi, ba.icc)),
        )
        for measure in measures
    }
    return _each(calls)


def planning(size, path):
    scenario = ba.Scenario.simple(ba.Coarsened(0, 10), n_items=50, ccc=0.8)
    options = {"replicates": size, "seed": 1, "progress": False}
    yield from _each(
        {
            "simulation_study": partial(ba.simulation_study, scenario, ba.ClassicalMethod(), **options),
            "sample_size": partial(ba.sample_size, scenario, 0.2, ba.ClassicalMethod(), **options),
            "sample_size('icc')": partial(ba.sample_size, "icc", 0.2, expected=0.7, seed=1),
            "plot_logit_normal": lambda: _drawn(ba.plot_logit_normal([0, 1], [1, 2])),
        }
    )
    yield (
        "bln, first of a session",
        float(subprocess.check_output([sys.executable, "-c", _FIRST_FIT], cwd=HERE)),
    )


# Each kind of input, what its size counts, and the sizes.
INPUTS = {
    pair: ("Two raters, `Coarsened`", "items", 60, 5_000),
    ordinal: ("Three raters, `Ordinal`", "items", 60, 2_000),
    random_raters: ("Random raters, `Ordinal`, long", "items", 60, 400),
    wide: ("Two raters, wide", "items", 500, 1_000_000),
    long: ("Many raters, long, with text labels", "ratings", 500, 500_000),
    planning: ("Planning", "data sets", 20, 200),
}


def measure(settings):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fit.nc")
        for calls, (_, _, *sizes) in INPUTS.items():
            if not settings.wants(calls.__name__):
                continue
            if calls in (pair, wide) and not settings.quick:
                list(calls(sizes[0], path))  # a call's first use also imports what it needs
            for size in sizes[: 1 if settings.quick else None]:
                job = {"job": f"{calls.__name__}/{size}", "contender": "boundagree"}
                yield [job | {"call": call, "seconds": seconds} for call, seconds in calls(size, path)]


def tables(results):
    tables, slowest = {}, []
    for calls, (title, unit, *sizes) in INPUTS.items():
        runs = {f"{size:,} {unit}": results[results["job"] == f"{calls.__name__}/{size}"] for size in sizes}
        times = pd.DataFrame(
            {size: own.set_index("call")["seconds"] for size, own in runs.items() if len(own)}
        )
        tables[f"width-{calls.__name__}"] = [
            {"Call": f"`{call}`"} | {size: duration(s) for size, s in row.items()}
            for call, row in times.iterrows()
        ]
        if len(times):
            largest = times.iloc[:, -1].drop(index="bln", errors="ignore")
            row = {"Input": title, "Size": largest.name, "Median call": duration(largest.median())}
            slowest.append(row | {"Slowest": f"`{largest.idxmax()}`, {duration(largest.max())}"})
    return {"width": slowest} | tables
