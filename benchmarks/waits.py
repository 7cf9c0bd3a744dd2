"""What people wait for with many raters, beside an earlier commit: `loglinear`, printing, and `agreement()`.

The earlier commit runs this file as a script, so a job may use only what both have. It makes and saves the
Bayesian fit, since this commit opens its files and not the other way round.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from record import REAL_DATA, checkout, duration, figure, output, timed, typical, verdict

import boundagree as ba

FORMULA = "~ exact_by_level"


def dogs(folder):
    wide = pd.read_csv(REAL_DATA / "crowd_dogs.csv").pivot(index="item", columns="rater", values="label")
    ba.loglinear("~ exact", [[3, 1], [1, 3]])  # so that imports are not timed
    return typical(lambda: repr(ba.loglinear(FORMULA, wide, list(wide))), 2.0)[0]


def _of_forty_raters(call):
    def seconds(folder):
        """The least of three calls. A fit that is loaded anew has nothing cached."""
        if not (path := folder / "fit.nc").exists():
            raters = [f"r{number}" for number in range(40)]
            panel = ba.simulate("ccc ~ 1", 100, raters, ba.Normal(), {"ccc": 1.0}, seed=1)
            ba.bln("ccc ~ 1", panel, raters, ba.Normal(), seed=1, engine="embedded").save(path)
        return min(timed(lambda fit=fit: call(fit))[0] for fit in map(ba.load, [path] * 3))

    return seconds


# Each job's title, its seconds given a folder that both commits see, and the target.
JOBS = {
    "dogs": ("`loglinear` and its printing: 109 workers on 807 dogs", dogs, 30),
    "print": ("Printing a fit of 40 simulated raters", _of_forty_raters(repr), 10),
    "agreement": ("Its `agreement()`", _of_forty_raters(lambda fit: fit.agreement()), 10),
}


def _websites(copies):
    """The file's ratings, and as many again by other raters of other items for each further copy."""
    table = pd.read_csv(REAL_DATA / "crowd_websites.csv")
    table = pd.concat(table.assign(copy=k, rater=table["rater"] + f"_{k}") for k in range(copies))
    each = table.groupby(["copy", "item", "rater"]).size()
    n_pairs = ((each.groupby(["copy", "item"]).sum() ** 2).sum() - (each**2).sum()) // 2

    def run():
        return repr(
            ba.loglinear(FORMULA, ba.Ratings(table, ["copy", "item"], "rater", "label", repeats=True))
        )

    return {"pairs": n_pairs, "seconds": typical(run, 2.0)[0]}


def measure(settings):
    if settings.quick or not REAL_DATA.exists():
        return
    with checkout(settings.earlier) as environment, tempfile.TemporaryDirectory() as folder:
        for name in filter(settings.wants, JOBS):
            earlier = float(output(sys.executable, __file__, name, folder, env=environment))
            found = {"seconds": JOBS[name][1](Path(folder)), "earlier": earlier}
            yield [{"job": name, "contender": "boundagree"} | found]
    if settings.wants("websites"):
        yield [{"job": "websites", "contender": "boundagree"} | _websites(copies) for copies in (1, 2, 4)]


def tables(results):
    waits, pairs = [], []
    for run in results.to_dict("records"):
        if run["job"] in JOBS:
            (title, _, target), ratio = JOBS[run["job"]], run["earlier"] / run["seconds"]
            row = {"Job": title, "Time": duration(run["seconds"]), "Earlier commit": duration(run["earlier"])}
            waits.append(
                row | {"Speed-up": f"{figure(ratio)}x", "Target": f"{target}x, {verdict(ratio >= target)}"}
            )
        else:
            row = {"Pairs of ratings": f"{run['pairs']:,.0f}", "Time": duration(run["seconds"])}
            pairs.append(row | {"Per pair": duration(run["seconds"] / run["pairs"])})
    return {"waits": waits, "loglinear-pairs": pairs}


if __name__ == "__main__":
    warnings.simplefilter("ignore", ba.BoundagreeWarning)
    print(JOBS[sys.argv[1]][1](Path(sys.argv[2])))
