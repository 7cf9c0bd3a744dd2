"""The largest whole default fits, and their memory."""

import contextlib
import threading
from functools import partial

import pandas as pd
import psutil
from cases import FAMILIES, Case, scores
from record import REAL_DATA, duration, figure, timed

import boundagree as ba


@contextlib.contextmanager
def _watching():
    """A list that grows with the resident megabytes of this process and its descendants."""
    seen, done, this = [], threading.Event(), psutil.Process()

    def watch():
        while not done.wait(0.25):
            with contextlib.suppress(psutil.NoSuchProcess):
                seen.append(sum(p.memory_info().rss for p in [this, *this.children(recursive=True)]) / 1e6)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield seen
    finally:
        done.set()
        thread.join()


def _random_raters(file, item, score, family):
    ratings = ba.Ratings(pd.read_csv(REAL_DATA / file), item, "rater", score, repeats=True)
    return Case("ccc ~ 1", ratings, None, family, {"random_raters": True})


JOBS = {
    "lymphocytes": (
        "Lymphocytes: random raters with replicates, 0-100",
        partial(_random_raters, "htt_tils_long.csv", "roi", "tils_pct", ba.Coarsened(0, 100, snap=True)),
    ),
    "items": (
        "Simulated: 100,000 pairs, 0-100, a continuous covariate",
        partial(scores, 100_000, FAMILIES["Coarsened"], "x"),
    ),
    "websites": (
        "Websites: 92,721 grades by 825 random raters, with replicates",
        partial(_random_raters, "crowd_websites.csv", "item", "label", ba.Ordinal(list("GPRX"))),
    ),
}


def measure(settings):
    for name in filter(settings.wants, JOBS if REAL_DATA.exists() else ["items"]):
        case = scores(200, FAMILIES["Coarsened"], "x") if settings.quick else JOBS[name][1]()
        with _watching() as seen:
            seconds, fit = timed(case.fit)
        found = {"seconds": seconds, "printing": timed(fit.__repr__)[0], "megabytes": max(seen, default=0)}
        yield [{"job": name, "contender": "boundagree", **found, **vars(fit.diagnostics)}]


def tables(results):
    rows = [
        {"Data": JOBS[run["job"]][0], "Whole fit": duration(run["seconds"]), "ESS": figure(run["ess"])}
        | {"Divergences": run["divergences"], "Printing it": duration(run["printing"])}
        | {"Peak memory": f"{figure(run['megabytes'])} MB"}
        for run in results.to_dict("records")
    ]
    return {"large": rows}
