"""The one interface to both engines."""

import contextlib
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.engines import cmdstan, embedded, split
from boundagree.engines.mode import Mode, find_centre, find_mode
from boundagree.engines.sampling import SPLIT, Draws, Run, StanData, split_columns
from boundagree.engines.tuning import Tuning, retune
from boundagree.engines.worker import Worker, borrow, for_each, spare_cores
from boundagree.errors import ArgumentError, suggest
from boundagree.progress import progress_bar

ENGINES = ("auto", "cmdstan", "embedded")


class Engine:
    """One Stan program, ready to run. Modes and single functions are always evaluated by stanli.

    The first worker does everything but split HMC, whose chains are dealt out to all of them.
    """

    def __init__(self, program: str, workers: list[Worker], bar: Any) -> None:
        self.program, self._workers, self._worker, self._bar = program, workers, workers[0], bar
        self._executable: tuple[Path, Path] | None = None
        self._done: dict[str, int] = {}
        self._label = "Sampling"
        self._chains: Sequence[split.Chain] = ()
        self._worker.on_line = self._show if bar is not None else None

    @property
    def name(self) -> str:
        return "cmdstan" if self._executable else "embedded"

    def use_cmdstan(self, scratch: Path) -> None:
        self._executable = self._worker.run(cmdstan.build, self.program, scratch), scratch

    def call(self, function: str, shared: StanData, each: list[StanData]) -> FloatArray:
        """A function of the program, once for each set of arguments."""
        return self._worker.run(embedded.call, self.program, function, shared, each)

    def gradients(self, data: StanData, points: FloatArray) -> FloatArray:
        """Of the log density, at each row of `points`."""
        return self._worker.run(embedded.log_density, self.program, data, points)[1]

    def mode(
        self,
        data: StanData,
        size: int,
        widest: FloatArray,
        settled: float,
        nodes: FloatArray,
        steps: int = 50,
    ) -> Mode | None:
        """See `find_mode`."""
        return self._worker.run(find_mode, self.program, data, size, widest, settled, nodes, steps)

    def centre(self, data: StanData, size: int, nodes: FloatArray) -> FloatArray:
        """See `find_centre`."""
        return self._worker.run(find_centre, self.program, data, size, nodes)

    def sample(self, data: StanData, run: Run) -> Draws:
        """Draws by NUTS."""
        for worker in self._workers[1:]:
            worker.run(embedded.release)
        self._restart(run.chains * run.iterations)
        if self._executable:
            self._worker.run(embedded.release)
            return self._worker.run(cmdstan.sample, *self._executable, data, run)
        return self._worker.run(embedded.sample, self.program, data, run)

    def warm_up(self, data: StanData, run: Run) -> bool:
        """Tune split HMC. False if the posterior is too far from standard normal for it, or with CmdStan."""
        if self._executable:
            return False
        workers, inits = self._workers[: run.parallel_chains], list(run.inits.values())
        self._restart(-(-run.chains // len(workers)) * sum(split.WARMUP), "Warming up")
        self.bind(data, run)
        starts, streams = np.hstack(inits), np.random.default_rng(run.seed).spawn(run.chains)
        self._chains = [split.Chain(*own) for own in zip(starts, streams)]
        self._tuning, stages = Tuning.standard(run.n_leading, starts.shape[1]), []

        def stage(iterations: int) -> bool:
            self._chains, seen = zip(*_dealt(workers, split.warm_up, self._chains, self._tuning, iterations))
            stages.append(list(seen))
            # A rejection costs split HMC a whole trajectory, so it aims at half as many as NUTS.
            tuning = self._worker.run(retune, self._tuning, stages, (1 + run.acceptance) / 2)
            self._tuning = tuning or self._tuning
            return tuning is not None

        if not all(map(stage, split.WARMUP)):
            return False
        if run.n_leading < starts.shape[1]:
            self._tuning = self._worker.run(split.stretched, self._chains[0], self._tuning)
        if not len(self._tuning.axes):
            return True
        # The first stretch is only a guess, so its rejections say nothing of the step.
        before, (first, second) = self._tuning, split.STRETCHING
        stage(first)
        self._tuning = replace(self._tuning, step=before.step)
        if not stage(second) or self._tuning.step < 0.7 * before.step:
            self._tuning = replace(before, axes=before.axes[:0], stretch=np.eye(0))
        return True

    def bind(self, data: StanData, run: Run) -> None:
        """Give split HMC its density. Chains that have begun can go on with one of the same parameters."""
        workers = self._workers[: run.parallel_chains]
        self._generated = _dealt(workers, embedded.bind, [self.program] * len(workers), data)[0]

    def go_on(self, run: Run) -> Draws:
        """Draws by split HMC, from where its chains stand."""
        workers = self._workers[: run.parallel_chains]
        # The bar follows the first worker, which has the most chains.
        self._restart(-(-run.chains // len(workers)) * run.draws * run.thin)
        self._chains, results = zip(*_dealt(workers, split.sample, self._chains, self._tuning, run))
        found = {name: np.array([result[name] for result in results]) for name in results[0]}
        first, *others = run.inits
        edges = np.cumsum([run.inits[name].shape[1] for name in others], dtype=int)
        values = {first: found.pop("leading")} | dict(zip(others, np.split(found.pop("others"), edges, -1)))
        return Draws(values | split_columns(self._generated, found.pop("generated")), found, SPLIT)

    def _restart(self, total: int, label: str = "") -> None:
        if self._bar is not None:
            self._bar.set_description(label or self._label, refresh=False)
            self._bar.reset(total)
            self._done, self._label = {}, self._label if label else "Sampling again"

    def _show(self, line: str) -> None:
        if line == "Compiling":
            self._bar.set_description("Compiling the model (once only, a minute or two)")
        elif line.isdecimal():
            self._bar.update(int(line))
        elif found := re.search(r"Chain \[(\d+)\] Iteration: +(\d+)", line):
            # Chains run in batches repeat their numbers, and then their count starts again.
            done, before = int(found[2]), self._done.get(found[1], 0)
            self._bar.update(done - before * (done >= before))
            self._done[found[1]] = done


def _dealt(
    workers: list[Worker], function: Callable[..., Any], each: Sequence[Any], *shared: Any
) -> list[Any]:
    """`function(own, *shared)` for each one, with the workers at it together."""
    results = [None] * len(each)
    for w, worker in enumerate(workers):
        worker.post(for_each, function, each[w :: len(workers)], *shared)
    for w, worker in enumerate(workers):
        results[w :: len(workers)] = worker.collect()[-1]
    return results


@contextlib.contextmanager
def open_engine(name: str, program: str, progress: bool = False, chains: int = 1) -> Iterator[Engine]:
    """The engine called `name`, with a worker for each chain if there are cores for them."""
    if name not in ENGINES:
        raise ArgumentError(f"There is no engine {name!r}. {suggest(name, ENGINES)}")
    with contextlib.ExitStack() as stack:
        n_workers = 1 if name == "cmdstan" else max(min(chains, spare_cores()), 1)
        workers = [stack.enter_context(borrow()) for _ in range(n_workers)]
        for worker in workers[1:]:
            worker.post(embedded.prepare)
        engine = Engine(program, workers, stack.enter_context(progress_bar(progress, desc="Preparing")))
        if name == "cmdstan":
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="boundagree-"))
            engine.use_cmdstan(Path(scratch))
        yield engine
        for worker in workers:
            worker.run(embedded.release)
