"""The maximum likelihood fit of a design, on the boundary if that is where it lies."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from boundagree.arrays import BoolArray, FloatArray
from boundagree.categorical.inference.infinite import Boundary, find_boundary, possible_cells
from boundagree.categorical.inference.newton import Maximum, maximise
from boundagree.categorical.model.aliasing import find_aliasing
from boundagree.categorical.model.blocks import FEW_PAIRS, Design


@dataclass(frozen=True, eq=False)
class Solution:
    """On a `boundary`, `maximum` is that of the remaining cells, in the parameters that they determine."""

    design: Design
    possible: BoolArray | None
    maximum: Maximum
    boundary: Boundary | None

    @property
    def cells(self) -> BoolArray | None:
        return None if self.boundary is None else self.boundary.cells

    @property
    def probability(self) -> FloatArray:
        """The fitted probabilities, as (cells, patterns)."""
        return self.maximum.probability

    @property
    def own_per_count(self) -> float:
        """The finite parameters of the groups' own margins, for each pair of ratings."""
        return self.maximum.design.free.sum() / self.design.counts.sum()

    def bias(self, estimates: FloatArray, whitened: FloatArray) -> FloatArray:
        """How far many groups' own margins inflate the estimates of some whitened contrasts.

        The step overshoots for categories that are almost never confused. So it is held to twice the share
        known for 2 x 2 tables, whose margins inflate a log odds ratio by 1/n with n items in each.
        """
        if len(self.design.free) <= FEW_PAIRS:
            return np.zeros(len(estimates))
        most = np.abs(estimates) * min(self.own_per_count, 0.5)
        return np.clip(whitened @ self._step_from_conditional, -most, most)

    @cached_property
    def _step_from_conditional(self) -> FloatArray:
        """Newton's whitened step to the estimates from those given the groups' margins.

        Cox and Reid's approximation to that likelihood adds half the log determinant of their information.
        """
        design, local, p = self.maximum.design, self.maximum.information, self.probability
        own, shared = local.own_directions(), np.eye(design.n_shared)
        leverage = sum((design.scores(own[part], p) ** 2).sum(axis=1) for part in design.batches(len(own)))
        weight = -0.5 * leverage * p * design.counts.sum(axis=0)
        slopes = (design.scores(local.directions(shared[part]), p) for part in design.batches(len(shared)))
        return np.concatenate([np.zeros(0), *(np.einsum("cmp,cp->m", slope, weight) for slope in slopes)])

    def finite_part(self, contrasts: FloatArray) -> FloatArray:
        """Estimable contrasts of the shared parameters, in terms of those of `maximum`."""
        if self.boundary is None:
            return contrasts
        return contrasts[:, self.boundary.aliasing.kept[: self.design.n_shared]]

    @cached_property
    def deviance(self) -> float:
        counts = self.design.counts
        expected, seen = self.probability * counts.sum(axis=0), counts > 0
        ratio: FloatArray = counts[seen] / expected[seen]
        half = float(counts[seen] @ np.log(ratio))
        return max(2 * half, 0.0)

    @property
    def df_nominal(self) -> int:
        return self.design.counts[1:].size - self.design.size

    @property
    def n_zero_cells(self) -> int:
        return 0 if self.cells is None else int((~self.cells).sum())

    @property
    def df_adjusted(self) -> int:
        """Without the cells that are fitted as zero, and the parameters that only they would determine."""
        return self.df_nominal - self.n_zero_cells + self.design.size - self.maximum.design.size


def solve(design: Design) -> Solution:
    """Fit a design that has no aliased columns."""
    possible, boundary, kept = None, None, np.ones(design.length, dtype=bool)
    if design.free.size and not (cells := possible_cells(design)).all():
        possible, aliasing = cells, find_aliasing(design, cells)
        no_slopes = scipy.sparse.csr_array((0, aliasing.shared_directions.shape[1]))
        boundary, kept = Boundary(cells, aliasing, no_slopes), aliasing.kept
    maximum = maximise(design if boundary is None else design.select(kept), possible)
    beta = np.zeros(design.length)
    beta[kept | (np.arange(design.length) >= design.n_shared)] = maximum.beta
    if further := find_boundary(design, possible, maximum, beta):
        boundary, maximum = further, maximise(design.select(further.aliasing.kept), further.cells)
    return Solution(design, possible, maximum, boundary)
