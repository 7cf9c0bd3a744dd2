"""Every other public call, on a small and a large input."""

import dataclasses
import io
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from bayes import JOBS
from cases import FAMILIES, categories, scores
from record import duration, timed, typical

import boundagree as ba

PLOTS = (
    "scores",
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
COLUMNS = ("small", "coco", "large")


def _drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=100)


def _bounded(case, by, path):
    seconds, fitted = timed(lambda: case.fit("embedded"))
    yield "bln", seconds
    calls = {
        "print": repr,
        "summary": lambda fit: fit.summary(),
        "predict": lambda fit: fit.predict(),
        "agreement": lambda fit: fit.agreement(),
        "agreement(by=)": lambda fit: fit.agreement(by),
        "agreement_table(by=)": lambda fit: fit.agreement_table(by),
        "contrast": lambda fit: fit.contrast(by),
        "contrast(measure='tdi')": lambda fit: fit.contrast(by, "tdi"),
        "replicate": lambda fit: fit.replicate(),
        "check": lambda fit: fit.check(),
        "log_likelihood": lambda fit: fit.log_likelihood(),
        "loo": lambda fit: fit.loo(),
        **{f"plot('{kind}')": lambda fit, kind=kind: _drawn(fit.plot(kind)) for kind in PLOTS},
        "to_datatree": lambda fit: fit.to_datatree(),
        "save": lambda fit: fit.save(path),
        "load": lambda fit: ba.load(path),
    }
    for name, call in calls.items():
        # A copy has nothing cached.
        yield name, typical(lambda call=call: call(dataclasses.replace(fitted)), 0.1)[0]


def _others(n, path):
    data, raters = categories(n, 4), ["a", "b"]
    pairs = scores(n, FAMILIES["Coarsened"], "1").data
    long = pairs.reset_index(names="item").melt(["item", "group", "x"], raters, "rater", "score")
    fit = partial(ba.loglinear, "~ (site + group) * (exact + association)", data, raters)
    yield "loglinear", typical(fit, 0.1)[0]
    calls = {
        "print": repr,
        "odds_ratios": lambda model: model.odds_ratios(),
        "contrast": lambda model: model.contrast("site"),
        "test": lambda model: model.test("site"),
        "eliminate": lambda model: model.eliminate(),
        "plot": lambda model: _drawn(model.plot()),
        "save": lambda model: model.save(path),
        "load": lambda model: ba.load(path),
    }
    for name, call in calls.items():
        yield f"loglinear: {name}", min(timed(partial(call, fit()))[0] for _ in range(2))
    yield "widen", typical(partial(ba.widen, long, "item", "rater", "score"), 0.1)[0]
    for measure, table in ((ba.kappa, data), (ba.ccc, pairs), (ba.tdi, pairs), (ba.bland_altman, pairs)):
        yield f"{measure.__name__}(by=)", typical(partial(measure, table, raters, "group"), 0.1)[0]


def measure(settings):
    items, rows = (200, 2_000) if settings.quick else (5_000, 1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "fit.nc")
        inputs = {
            "bounded/small": lambda: _bounded(scores(60, ba.Binomial(12), "group"), "group", path),
            "bounded/coco": lambda: _bounded(JOBS["coco"].case(), "tablets", path),
            "bounded/large": lambda: _bounded(
                scores(items, ba.Coarsened(0, 20), "group + age"), "group", path
            ),
            "others/small": lambda: _others(500, path),
            "others/large": lambda: _others(rows, path),
        }
        for kind in {name.partition("/")[0] for name in filter(settings.wants, inputs)}:
            list(inputs[f"{kind}/small"]())  # a call's first use also imports what it needs
        for name in filter(settings.wants, inputs):
            yield [
                {"job": name, "contender": "boundagree", "call": call, "seconds": s}
                for call, s in inputs[name]()
            ]


def tables(results):
    tables = {}
    for kind in ("bounded", "others"):
        runs = {size: results[results["job"] == f"{kind}/{size}"] for size in COLUMNS}
        times = pd.DataFrame(
            {size: own.set_index("call")["seconds"] for size, own in runs.items() if len(own)}
        )
        tables[f"width-{kind}"] = [
            {"Call": f"`{call}`"}
            | {size.capitalize().replace("Coco", "`coco()`"): duration(s) for size, s in row.items()}
            for call, row in times.iterrows()
        ]
    return tables
