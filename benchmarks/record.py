"""Timing, the files of raw results, and the tables in the documentation."""

import contextlib
import io
import os
import platform
import re
import subprocess
import tarfile
import tempfile
import time
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatch
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

HERE = Path(__file__).parent
PEERS = HERE / "peers"
REAL_DATA = HERE.parents[1] / "shared" / "data"


@dataclass(frozen=True)
class Settings:
    """`jobs` and `contenders` are empty for all. `quick` shrinks everything, to try the code.

    `earlier` is the commit that this one is compared with.
    """

    jobs: tuple[str, ...]
    contenders: tuple[str, ...]
    seeds: int
    quick: bool
    earlier: str

    def wants(self, job):
        return not self.jobs or any(fnmatch(job, pattern) for pattern in self.jobs)

    def among(self, *contenders):
        return [name for name in contenders if not self.contenders or name in self.contenders]


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def typical(call, budget=1.0):
    """The median seconds over as many calls as start within `budget` seconds, and the last result."""
    times = []
    while sum(times) < budget:
        seconds, result = timed(call)
        times.append(seconds)
    return float(np.median(times)), result


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True, **options)
    return done.stdout.strip()


@contextlib.contextmanager
def checkout(commit):
    """The environment of a process that imports the package as it was at that commit."""
    archive = subprocess.check_output(["git", "archive", commit, "boundagree", "stan"], cwd=HERE.parent)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder)
        yield os.environ | {"PYTHONPATH": folder}


def keep(path, rows, key=("job", "contender")):
    """Add rows to a file, in place of any earlier ones with the same key."""
    frame, key = pd.DataFrame(rows), list(key)
    if path.exists():
        earlier = pd.read_csv(path)
        frame = pd.concat([earlier[~earlier.set_index(key).index.isin(frame.set_index(key).index)], frame])
    partial = path.with_suffix(".partial")
    frame.to_csv(partial, index=False, float_format="%.7g")
    partial.replace(path)


def circumstances():
    """The machine and the code, for the record."""
    info = Path("/proc/cpuinfo")
    names = re.findall(r"model name\s*: (.*)", info.read_text()) if info.exists() else []
    packages = ("stanli", "numpy", "pandas", "statsmodels", "scikit-learn")
    software = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in packages)]
    return {
        "date": date.today().isoformat(),
        "commit": output("git", "rev-parse", "--short", "HEAD", cwd=HERE),
        "machine": f"{names[0] if names else platform.processor()}, {os.process_cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB, {platform.system()}",
        "software": ", ".join([*software, output("Rscript", PEERS / "versions.R"), _cmdstan()]),
    }


def _cmdstan():
    import cmdstanpy

    with cmdstanpy.disable_logging():
        found = cmdstanpy.cmdstan_version()
    return f"CmdStan {found[0]}.{found[1]}" if found else "no CmdStan"


def figure(value):
    """Three significant digits."""
    if not np.isfinite(value):
        return ""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e9)} ns" if seconds >= 0 else ""


def verdict(met):
    return "met" if met else "**missed**"


def markdown(rows):
    if not rows:
        return "Not measured."
    frame = pd.DataFrame(rows).fillna("")
    lines = [list(frame), ["---"] * frame.shape[1], *frame.astype(str).values]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewrite(page, tables):
    """Put tables between the page's `<!-- name -->` and `<!-- /name -->`. Returns those without a place."""
    text, left = page.read_text(encoding="utf-8"), {}
    for name, rows in tables.items():
        before, found, rest = text.partition(f"<!-- {name} -->")
        if found:
            after = rest.partition(f"<!-- /{name} -->")[2]
            text = f"{before}{found}\n\n{markdown(rows)}\n\n<!-- /{name} -->{after}"
        else:
            left[name] = rows
    page.write_text(text, encoding="utf-8")
    return left
