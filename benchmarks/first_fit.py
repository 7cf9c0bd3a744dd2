"""What is paid once: compiling a program, and the first fit of a session."""

import os
import shutil
import sys
import tempfile

import bayes_peers
from bayes import LABELS
from record import HERE, duration, output, timed

from boundagree.engines.programs import cache_path

FAMILIES = ("Coarsened", "Binomial", "Continuous")  # Normal shares the last one's program
_SESSION = """
import sys, cases, record
family, engine = sys.argv[1:]
case = cases.scores(50, cases.FAMILIES[family], "group")
print(*(record.timed(lambda: case.fit(engine))[0] for _ in range(2)))
"""


def measure(settings):
    for family in filter(settings.wants, FAMILIES):
        for engine in settings.engines:
            with tempfile.TemporaryDirectory() as cache:
                (ever, _), (session, later) = (_session(family, engine, cache) for _ in range(2))
                # The other sections then need not compile again.
                shutil.copytree(cache, cache_path("").parent, dirs_exist_ok=True)
            yield [
                {
                    "job": family,
                    "contender": engine,
                    "compile": ever - session,
                    "first": session,
                    "later": later,
                }
            ]
    if settings.wants("plain") and settings.among("stan"):
        yield [
            {
                "job": "plain",
                "contender": "stan",
                "compile": timed(lambda: bayes_peers.compile_stan(again=True))[0],
            }
        ]


def _session(family, engine, cache):
    environment = os.environ | {"BOUNDAGREE_CACHE": cache}
    return map(
        float, output(sys.executable, "-c", _SESSION, family, engine, cwd=HERE, env=environment).split()
    )


def tables(results):
    heads = {"compile": "Compiling, once", "first": "First fit of a session", "later": "Next fit"}
    rows = [
        {"Program": row["job"], "Contender": LABELS[row["contender"]]}
        | {head: duration(row[column]) for column, head in heads.items() if column in row}
        for row in results.sort_values(["job", "contender"]).to_dict("records")
    ]
    return {"compile": rows}
