"""What both engines take and give."""

import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from boundagree.arrays import FloatArray

type StanData = dict[str, Any]

NUTS, SPLIT = "NUTS", "split HMC"
STATISTICS = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "diverging": "divergent__",
    "energy": "energy__",
}
"""Stan's columns, by ArviZ's names."""


@dataclass(frozen=True)
class Run:
    """A sampler's settings. `inits` holds (chain, element) arrays for unbounded vectors, in declared order.

    The first vector is kept at every draw, and the others only at the `sparse` ones. `at_once` limits the
    chains in memory together. Split HMC sets its own warm-up.
    """

    inits: dict[str, FloatArray]
    seed: int
    warmup: int
    draws: int
    thin: int
    acceptance: float
    adapt_metric: bool
    max_depth: int = 10
    at_once: int = 64

    @property
    def chains(self) -> int:
        return len(next(iter(self.inits.values())))

    @property
    def n_leading(self) -> int:
        return next(iter(self.inits.values())).shape[1]

    @property
    def sparse(self) -> slice:
        """Up to eight evenly spaced draws, which end with the last."""
        step = math.ceil(self.draws / 8)
        return slice((self.draws - 1) % step, None, step)

    @property
    def iterations(self) -> int:
        return self.warmup + self.draws * self.thin

    @property
    def parallel_chains(self) -> int:
        return min(self.chains, self.at_once, os.process_cpu_count() or 1)

    @property
    def metric(self) -> str:
        return "diag_e" if self.adapt_metric else "unit_e"

    @property
    def refresh(self) -> int:
        return max(self.iterations // 20, 1)


@dataclass(frozen=True)
class Draws:
    """Each output vector as (chain, draw, element), and the sampler's statistics as (chain, draw)."""

    values: dict[str, FloatArray]
    statistics: dict[str, FloatArray]
    sampler: str

    @classmethod
    def of(cls, run: Run, values: dict[str, FloatArray], statistics: dict[str, FloatArray]) -> Draws:
        """From NUTS, which writes out every parameter at every draw."""
        others = list(run.inits)[1:]
        kept = {name: (v[:, run.sparse] if name in others else v).copy() for name, v in values.items()}
        return cls(kept, statistics, NUTS)

    def then(self, later: Draws) -> Draws:
        """Every other draw of these and the later ones of the same chains. No divergence is dropped."""

        def joined(own: dict[str, FloatArray], more: dict[str, FloatArray], start: int = 1) -> dict[str, Any]:
            return {name: np.concatenate([own[name], more[name]], axis=1)[:, start::2] for name in own}

        statistics, dropped = (joined(self.statistics, later.statistics, start) for start in (1, 0))
        statistics["diverging"] = np.maximum(statistics["diverging"], dropped["diverging"])
        return Draws(joined(self.values, later.values), statistics, self.sampler)


def split_columns(names: list[str], table: FloatArray) -> dict[str, FloatArray]:
    """Cut a (chain, draw, column) table into its variables, whose columns are adjacent."""
    variables, first, size = np.unique([n.partition("[")[0] for n in names], True, return_counts=True)
    return {str(name): table[..., i : i + n] for name, i, n in zip(variables, first, size)}
