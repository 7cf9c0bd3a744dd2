"""Time boundagree beside its alternatives, and rewrite the tables in docs/performance.md and results/.

A section is any module of this folder with `measure(settings)`, which yields each job's rows as it ends, and
`tables(results)`. Rows are kept at once in results/, so any section or job can be run again alone.
"""

import argparse
import importlib
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import pandas as pd
from record import HERE, Settings, circumstances, keep, markdown, rewrite

import boundagree as ba

FOUND = {path.stem for path in HERE.glob("*.py") if "\ndef measure(settings)" in path.read_text()}
FIRST, LAST = ["bayes", "frequentist"], ["width", "large", "growth"]
SECTIONS = [*FIRST, *sorted(FOUND - {*FIRST, *LAST}), *LAST]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sections", nargs="*", choices=SECTIONS, default=SECTIONS, help="none: tables only")
    parser.add_argument(
        "--jobs", nargs="+", default=[], help="their names in results/*.csv, or patterns with *"
    )
    parser.add_argument(
        "--contenders",
        nargs="+",
        choices=["boundagree", "jags", "stan", "earlier"],
        default=[],
        help="which peers of the Bayesian fits; boundagree is always run",
    )
    parser.add_argument("--earlier", default="904def7", help="the commit to compare with")
    parser.add_argument("--seeds", type=int, default=3, help="the slow peers may use fewer")
    parser.add_argument("--quick", action="store_true", help="tiny runs, written to a temporary folder")
    return parser.parse_args()


def write_tables(folder, page):
    """The page takes the tables that it has a place for, and the rest go beside the raw results."""

    def read(name):
        path = folder / f"{name}.csv"
        return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=["job", "contender"])

    machine = read("machine").rename(columns=str.capitalize).to_dict("records")
    tables = {"runs": machine, "machine": [{key: run[key] for key in list(run)[1:]} for run in machine[-1:]]}
    for name in SECTIONS:
        tables |= importlib.import_module(name).tables(read(name))
    parts = [f"## {name}\n\n{markdown(rows)}\n" for name, rows in rewrite(page, tables).items()]
    head = "# Results\n\nWritten by `run.py`. [How to read them](../README.md).\n"
    (folder / "README.md").write_text("\n".join([head, *parts]), encoding="utf-8")


def main():
    given = arguments()
    seeds = 1 if given.quick else given.seeds
    settings = Settings(tuple(given.jobs), tuple(given.contenders), seeds, given.quick, given.earlier)
    folder, page = HERE / "results", HERE.parent / "docs" / "performance.md"
    if given.quick:
        folder = Path(tempfile.mkdtemp(prefix="benchmarks-"))
        page = Path(shutil.copy(page, folder))
    folder.mkdir(exist_ok=True)
    warnings.simplefilter("ignore", ba.BoundagreeWarning)
    start, about, failed = time.perf_counter(), circumstances(), []
    try:
        for name in given.sections:
            try:
                for rows in importlib.import_module(name).measure(settings):
                    keep(folder / f"{name}.csv", rows)
                    keep(folder / "machine.csv", [{"section": name, **about}], key=["section"])
                    seconds = time.perf_counter() - start
                    print(f"{seconds:5.0f} s  {rows[0]['job']}: {rows[0]['contender']}", flush=True)
            except Exception:  # the later sections are still worth having
                traceback.print_exc()
                failed.append(name)
    finally:
        write_tables(folder, page)
        print(f"Wrote {page}")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
