import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import dask
import psutil
import pytest
import xarray as xr
from distributed import Client, LocalCluster

import boundagree as ba

SCENARIO = ba.Scenario.simple(ba.Coarsened(0, 10), 40, 0.6)
SCRIPT = """
import boundagree as ba
print("started")
scenario = ba.Scenario.simple(ba.Coarsened(0, 10), 40, 0.6)
methods = {"bln": ba.BlnMethod(draws=100), "own": lambda data, seed: ba.ccc(data, ["rater1", "rater2"])}
print(ba.simulation_study(scenario, methods, 2, seed=1)["estimate"].values.tolist())
"""
STOPPED = """
import multiprocessing, boundagree as ba
try:
    ba.simulation_study(ba.Scenario.simple(ba.Normal(), 9, 0.5), lambda data, seed: None, 500)
except ba.ArgumentError:
    print(multiprocessing.active_children())
"""


def test_script_without_a_main_guard_runs_once_and_agrees_with_threads(tmp_path, threads):
    (script := tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    methods = {"bln": ba.BlnMethod(draws=100), "own": ba.ClassicalMethod()}
    expected = ba.simulation_study(SCENARIO, methods, 2, seed=1, executor=threads)
    assert printed.stdout.splitlines() == ["started", str(expected["estimate"].values.tolist())]


def test_study_that_stops_early_ends_its_processes():
    printed = subprocess.run([sys.executable, "-c", STOPPED], capture_output=True, text=True, timeout=120)
    assert (printed.stdout, printed.stderr) == ("[]\n", "")


def test_dask_worker_killed_midway_changes_nothing(tmp_path, threads):
    def study(**options):
        return ba.simulation_study(SCENARIO, ba.BlnMethod(draws=100), 8, seed=1, **options)

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "3s"}),
        LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **local) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        victim = psutil.Process(min(client.run(os.getpid).values()))
        running = background.submit(study, executor=client.get_executor(), folder=tmp_path / "study")
        while not running.done() and not any(tmp_path.glob("study/*.jsonl")):
            time.sleep(0.005)
        victim.kill()
        assert not running.done()
        found = running.result(timeout=120)
    xr.testing.assert_identical(found, study(executor=threads))


def test_executor_that_breaks_is_not_taken_for_failed_fits(threads):
    threads.shutdown()
    with pytest.raises(ba.EngineError, match="could not run a replicate"):
        ba.simulation_study(SCENARIO, executor=threads)
