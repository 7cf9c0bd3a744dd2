"""The Bayesian fits that are timed, the most important first, and how long each peer is given."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd
from cases import Case, normal_panel, scores
from record import HERE, REAL_DATA

import boundagree as ba


@dataclass(frozen=True)
class Plan:
    """How many times as fast as a peer boundagree aims to be, and how that peer is run.

    `length` is Stan's draws per chain, or the seconds for which JAGS draws.
    """

    target: float | None
    warmup: int = 0
    length: float = 0
    seeds: int = 1
    dense: bool = True


@dataclass(frozen=True)
class Job:
    title: str
    case: Callable[[], Case]
    jags: Plan | None = None
    stan: Plan | None = None
    earlier: Plan | None = None


def _coco():
    formula = "ccc ~ gender + tablets + duration + tolerance"
    return Case(formula, ba.datasets.coco(), ["physician", "patient"], ba.Coarsened(0, 100))


def _petra():
    return Case("ccc ~ das28", ba.datasets.petra(), ["pet", "ultrasound"], ba.Binomial(28))


def _pair(name):
    entry = json.loads((HERE.parent / "tests" / "reference" / "posteriors.json").read_text())[name]
    data = pd.read_csv(REAL_DATA / entry["file"]).dropna(subset=entry["raters"])
    family = getattr(ba, entry["family"].pop("name"))(**entry["family"])
    return Case(
        entry["formula"], data.query(entry["query"]) if entry["query"] else data, entry["raters"], family
    )


def _panel(file, raters, family, cluster=None, rows="index >= 0"):
    data = pd.read_csv(REAL_DATA / file).query(rows)
    return Case("ccc ~ 1", data, list(data.filter(regex=raters)), family, {"cluster": cluster})


def _crowd():
    ratings = ba.Ratings(pd.read_csv(REAL_DATA / "crowd_emotion.csv"), "item", "rater", "score")
    return Case("ccc ~ emotion", ratings, None, ba.Coarsened(0, 100), {"random_raters": True})


def _real(name, title, jags, stan):
    return Job(title, partial(_pair, name), Plan(50, *jags, seeds=3), Plan(2, *stan))


JOBS = {
    "coco": Job(
        "Simulated like COCO: 1,025 items, 0-100, 30 coefficients",
        _coco, Plan(400, 60, 60, seeds=3), Plan(None, 150, 200), Plan(None),
    ),
    "crowd": Job(
        "Emotions: 6,000 ratings by 38 random raters, by emotion",
        _crowd, Plan(20, 40, 60), Plan(5, 100, 60, dense=False),
    ),
    "slides": Job(
        "Lymphocytes: five readers, clustered by slide",
        partial(_panel, "htt_tils_wide.csv", r"\d{4}$", ba.Coarsened(0, 100, snap=True), "slide"),
        earlier=Plan(4),
    ),
    "regions": Job(
        "Mitoses: five readers, clustered by region",
        partial(_panel, "mitotic_counts.csv", "observer", ba.Binomial("n"), "roi"),
        earlier=Plan(4),
    ),
    "documents": Job(
        "Translations: three annotators, clustered by document",
        partial(
            _panel, "mlqe_translation_slider.csv", "rater", ba.Coarsened(1, 100), "doc",
            "lang_pair == 'ro-en'"
        ),
        earlier=Plan(4),
    ),
    "seats": Job(
        "Skating: 1,726 items by nine judges",
        partial(_panel, "skating_skills.csv", r"^J\d", ba.Coarsened(0, 10, 0.25)),
        earlier=Plan(4),
    ),
    "petra": Job(
        "Simulated like PETRA: 63 items, 28 trials, 10 coefficients",
        _petra, Plan(50, 300, 3, seeds=3), Plan(2, 500, 2000, seeds=3),
    ),
    "slider_en_de": _real("slider_en_de", "Translations, en-de: 1,000 pairs by length", (100, 5), (150, 200)),
    "slider_ro_en": _real("slider_ro_en", "Translations, ro-en: 1,000 pairs", (100, 4), (150, 300)),
    "lymphocytes": _real("lymphocytes", "Lymphocytes: 510 pairs, 0-100", (200, 3), (150, 300)),
    "skating": _real("skating", "Skating: 1,726 pairs, by segment", (100, 10), (150, 200)),
    "leaf": _real("leaf_rater_2", "Leaves: 30 pairs, continuous", (1000, 1), (500, 2000, 3)),
    "mitoses": _real("mitoses", "Mitoses: 190 pairs, 1-13 trials", (500, 8), (500, 2000, 3)),
    **{
        f"normal_{n}": Job(
            f"Simulated: 100 items by {n} raters, `Normal()`", partial(normal_panel, n), earlier=Plan(10)
        )
        for n in (10, 30, 100)
    },
    "many_trials": Job(
        "Simulated: 200 pairs of 1,000 trials, a continuous covariate",
        partial(scores, 200, ba.Binomial(1000), "x"), Plan(None, 150, 5), Plan(2, 250, 1000),
    ),
    "continuous": Job(
        "Simulated: 1,000 continuous pairs, a continuous covariate",
        partial(scores, 1000, ba.Continuous(), "x"), Plan(None, 60, 12), Plan(2, 250, 1000),
    ),
}  # fmt: skip
