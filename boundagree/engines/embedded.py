"""stanli, which needs no compiler. It is unsafe across threads, so call these only through a worker."""

import contextlib
import ctypes
import functools
import importlib
import json
import math
from typing import Any

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.engines.programs import argument_names, cache_path, conditions, is_whole, source, store
from boundagree.engines.sampling import STATISTICS, Draws, Run, StanData, split_columns


def _unused(program: str, data: StanData) -> tuple[str, ...]:
    """Reading the compiled program is most of a small model's building, so it gets only what it runs."""
    return tuple(size for size in conditions(program) if not data.get(size))


@functools.cache
def _compiled(program: str, unused: tuple[str, ...]) -> str:
    import stanli

    path = cache_path(f"{program}.mir", text := source(program, unused), stanli.build_id())
    if is_whole(path):
        return path.read_text(encoding="utf-8")
    compiled = stanli.stan_to_mir(text)
    with contextlib.suppress(OSError):  # without a cache it is only slower to start
        store(path, compiled.encode())
    return compiled


@functools.lru_cache(maxsize=1)
def _model(program: str, unused: tuple[str, ...], data: str) -> Any:
    import stanli

    release()  # a large model must not outlive the building of the next
    return stanli.Model(mir=_compiled(program, unused), data=data)


def model(program: str, data: StanData) -> Any:
    """The program bound to its data. The last is kept, since a mode search is followed by sampling."""
    return _model(program, _unused(program, data), json.dumps(data, default=lambda array: array.tolist()))


def prepare() -> None:
    """Do what does not depend on the data."""
    importlib.import_module("stanli")


class Density:
    """A model's log density and gradient at `position`, written in place.

    This is the only use of stanli's C interface. Its Python one has no generated quantities at a given point,
    and takes longer to call than a small model takes to evaluate.
    """

    def __init__(self, model: Any) -> None:
        from stanli import _dptr, _lib

        self.names: list[str] = model._column_names()[0]
        self.position, self.gradient = np.zeros((2, model.n_unconstrained))
        self._model, self._row, self._lp = model, np.zeros(len(self.names)), ctypes.c_double()
        at = model._m, _dptr(self.position)
        self._grad = functools.partial(_lib.stanli_grad, *at, ctypes.byref(self._lp), _dptr(self.gradient))
        self._write = functools.partial(_lib.stanli_wa_row, *at, _dptr(self._row))

    def evaluate(self) -> float:
        return -math.inf if self._grad() else self._lp.value

    def outputs(self, position: FloatArray) -> FloatArray:
        """The parameters and generated quantities there, until the next call."""
        self.position[:] = position
        if self._write():
            raise RuntimeError("the generated quantities could not be computed")
        return self._row


_bound: list[Density] = []


def bind(program: str, data: StanData) -> list[str]:
    """Keep this density for `bound`, so that the data are sent once. Returns the generated columns' names."""
    _bound.clear()
    _bound.append(density := Density(model(program, data)))
    return density.names[len(density.position) :]


def bound() -> Density:
    return _bound[0]


def release() -> None:
    """Give back the memory of the last model."""
    _bound.clear()
    _model.cache_clear()


@functools.cache
def _function(program: str, unused: tuple[str, ...], name: str) -> Any:
    import stanli

    return stanli.Function(name, mir=_compiled(program, unused))


def call(program: str, function: str, shared: StanData, each: list[StanData]) -> FloatArray:
    """A function of the program, once for each set of arguments. It takes what it needs from `shared`."""
    taken = {name: shared[name] for name in argument_names(program, function) if name in shared}
    compiled = _function(program, _unused(program, shared), function)
    return np.array([compiled(taken | arguments) for arguments in each])


def log_density(program: str, data: StanData, points: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The log density and its gradient at each point."""
    values, gradients = zip(*map(model(program, data).log_prob_grad, points))
    return np.array(values), np.array(gradients)


def sample(program: str, data: StanData, run: Run) -> Draws:
    bound, inits = model(program, data), np.hstack(list(run.inits.values()))
    fits = []
    for first in range(0, run.chains, run.at_once):
        batch = inits[first : first + run.at_once]
        fits.append(
            bound.sample(
                chains=len(batch),
                parallel_chains=run.parallel_chains,
                seed=run.seed + first,
                inits=batch,
                warmup=run.warmup,
                samples=run.draws * run.thin,
                thin=run.thin,
                delta=run.acceptance,
                max_depth=run.max_depth,
                metric=run.metric,
                refresh=run.refresh,
            )
        )
    statistics = {
        name: np.concatenate([fit[column] for fit in fits]).reshape(run.chains, -1)
        for name, column in STATISTICS.items()
    }
    table = fits[0].draws() if len(fits) == 1 else np.concatenate([fit.draws() for fit in fits])
    return Draws.of(run, split_columns(fits[0].names, table), statistics)
