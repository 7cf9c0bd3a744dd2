"""How one gradient's time and memory grow with the ratings, and what repeated rows cost a whole fit."""

from functools import partial

import gradient
import numpy as np
from cases import FAMILIES, Case, crowd, normal_panel, panel, scores
from record import duration, figure, timed

import boundagree as ba
from boundagree.bounded.inference.target import open_target
from boundagree.bounded.model.parameters import build_parameters
from boundagree.engines.worker import Worker


def _sampled(n, many, family):
    ratings = ba.Ratings(crowd(n, n // 10 if many else 20, 5), "item", "rater", "score")
    return Case("ccc ~ 1", ratings, None, family, {"random_raters": True})


# Each model at a small, a middling and a large size.
MODELS = {
    **{
        f"{name}, two raters, a continuous covariate": [
            partial(scores, n, FAMILIES[name], "x") for n in (200, 2_000, 20_000)
        ]
        for name in ("Coarsened", "Binomial", "Normal")
    },
    "Coarsened, three of five raters, clustered": [partial(panel, n, 5, 3) for n in (200, 2_000, 20_000)],
    "Normal, 100 items by 10, 30 and 100 raters": [partial(normal_panel, n) for n in (10, 30, 100)],
    **{
        f"{name}, {raters}": [partial(_sampled, n, many, family) for n in (200, 2_000, 20_000)]
        for name, family in (("Coarsened", ba.Coarsened(1, 5)), ("Ordinal", ba.Ordinal()))
        for raters, many in (("20 random raters", False), ("a random rater for every 50 ratings", True))
    },
}


def measure(settings):
    for name in filter(settings.wants, MODELS):
        yield [
            {"job": name, "contender": "boundagree", **_gradient(make())}
            for make in MODELS[name][: 1 if settings.quick else None]
        ]
    if settings.wants(name := "Whole fit of two groups, 0-10"):
        rows = []
        for n in (1_000, 1_000_000)[: 1 if settings.quick else None]:
            fit = scores(n, ba.Coarsened(0, 10), "group").fit
            seconds = np.median([timed(partial(fit, seed))[0] for seed in range(settings.seeds)])
            rows.append({"job": name, "contender": "boundagree", "ratings": 2 * n, "seconds": seconds})
        yield rows


def _gradient(case):
    model = case.model()
    with open_target(model, build_parameters(model), "embedded") as target:
        data = target.data
    worker = Worker()  # a new one, whose memory has held no other model
    try:
        seconds, megabytes = worker.run(gradient.cost, case.family.program, data)
    finally:
        worker.stop()
    return {"ratings": model.pooled.weight.sum(), "seconds": seconds, "megabytes": megabytes}


def tables(results):
    rows = [
        {"Model": run["job"], "Ratings": f"{run['ratings']:,}", "Time": duration(run["seconds"])}
        | {"Per rating": duration(run["seconds"] / run["ratings"])}
        | {"Memory": f"{figure(run['megabytes'])} MB" * (run["megabytes"] > 0)}
        for run in results.to_dict("records")
    ]
    return {"growth": rows}
