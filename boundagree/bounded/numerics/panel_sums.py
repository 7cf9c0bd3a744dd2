"""Items whose ratings lie in classes and share a factor, which a trapezoid rule sums out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import ndtr

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.numerics.products import Products
from boundagree.inputs.distinct import distinct_rows

_SPACINGS = 1.25 ** -np.arange(26.0)
_WIDTHS = 0.15, 0.3, 0.6, 1.2, 3
_WORTH_THINNING = (
    5_000  # ratings; with fewer, the draws also differ too much for a few points to stand for them
)
_REACH = 5.5  # SDs


@dataclass(frozen=True)
class Grid:
    """Nodes that lie `spacing` apart at the `centre`, and spread out beyond `width` from it."""

    spacing: float
    centre: float = 0
    width: float = 1e6
    reach: float = _REACH

    @property
    def rule(self) -> tuple[FloatArray, FloatArray]:
        """Nodes and weights for a standard normal."""
        step = self.spacing / self.width
        low, high = np.arcsinh((np.array([-self.reach, self.reach]) - self.centre) / self.width) / step
        even = step * np.arange(np.floor(low), np.ceil(high) + 1)
        node = self.centre + self.width * np.sinh(even)
        return node, self.spacing * np.cosh(even) * np.exp(-0.5 * node**2) / np.sqrt(2 * np.pi)

    def __len__(self) -> int:
        return len(self.rule[0])

    @property
    def finer(self) -> Grid:
        return replace(self, spacing=self.spacing / 2, reach=8)


@dataclass(frozen=True)
class Rules:
    """Grids for the factor and for the views. An item has the row `choice` of `weights`, where some are 0."""

    grid: Grid
    inner: Grid
    weights: FloatArray
    choice: IntArray


@dataclass(frozen=True)
class Sums:
    """Items, as products of distinct ratings and then of `views`, which are products of the `repeated` ones.

    A point is (3, rating): the standardised limits of each class, and its loading. It has a share `lasting`.
    """

    items: Products
    count: FloatArray
    repeated: IntArray
    views: Products

    @classmethod
    def of(cls, kind: IntArray, item: IntArray, view: IntArray, count: IntArray) -> Sums:
        """From a row for each rating, whose `kind` is its place among the distinct ones."""
        (first, view), n = distinct_rows(view), kind.max() + 1
        several = np.bincount(view) > 1
        repeated, place = np.unique(kind[several[view]], return_inverse=True)
        views, which = Products.of(place, distinct_rows(view[several[view]])[1])
        factor = kind[first]
        factor[several] = n + which
        items, which = Products.of(factor, item[first])
        return cls(items, np.bincount(which, count[distinct_rows(item)[0]]), repeated, views)

    def _given(
        self, points: FloatArray, lasting: FloatArray, grid: Grid, inner: Grid
    ) -> Iterator[FloatArray]:
        """At each point, the probability (item, node) as ordinal.stan has it."""
        node, (view_node, view_weight) = grid.rule[0], inner.rule
        for (low, high, loading), share in zip(points[..., None], lasting):
            limits = (np.array([low, high]) - loading * node) / np.sqrt(1 - loading**2)
            given = _between(*limits)
            if len(self.views):
                limits = (limits[:, self.repeated, :, None] - np.sqrt(share) * view_node) / np.sqrt(1 - share)
                given = np.vstack([given, self.views.reduce(np.multiply, _between(*limits)) @ view_weight])
            yield self.items.reduce(np.multiply, given)

    def log_likelihood(self, points: FloatArray, lasting: FloatArray, grid: Grid, inner: Grid) -> FloatArray:
        weight = grid.rule[1]
        return _log([given @ weight for given in self._given(points, lasting, grid, inner)]) @ self.count

    def error(self, points: FloatArray, lasting: FloatArray, rules: Rules) -> FloatArray:
        """It falls so fast with the spacing that half of that is exact."""
        weights = rules.weights[rules.choice]
        rough = [np.vecdot(given, weights) for given in self._given(points, lasting, rules.grid, rules.inner)]
        return _log(rough) @ self.count - self.log_likelihood(
            points, lasting, rules.grid.finer, rules.inner.finer
        )

    def choose(self, points: FloatArray, lasting: FloatArray, tolerance: float) -> Rules:
        """The cheapest whose error varies by no more than about `tolerance` across the points."""
        limits, loading = points[0, :2], points[0, 2]
        signal = np.append(loading**2 / (1 - loading**2), np.zeros(len(self.views)))
        times = np.bincount(self.items.factors, minlength=len(signal))
        # Nodes are needed where the factor takes a precise rater from one class to the next.
        weight = np.isfinite(limits) * (signal * times)[: len(loading)] + 1e-12
        centre = np.average((limits / loading).clip(-4, 4), weights=weight)
        # Narrow classes leave the factor an SD of 1 / sqrt(1 + signal), and wide ones not much more.
        sd = 1 / np.sqrt(1 + np.quantile(self.items.reduce(np.add, signal), 0.9))
        exact, inner = partial(self.log_likelihood, points, lasting), Grid(1)
        if len(self.views):
            outer = partial(exact, Grid(2 * sd, centre, 1.5))
            inner = _fewest_nodes(outer, [Grid(spacing) for spacing in _SPACINGS], tolerance / 2)
        spacings = _SPACINGS[max(2.2 * sd, _SPACINGS[-2]) > _SPACINGS]
        grids = [
            Grid(spacing, centre, width) for spacing in spacings for width in _WIDTHS if width > 2 * spacing
        ]
        grid = _fewest_nodes(partial(exact, inner=inner), grids, tolerance)
        weights = _thinned(grid.rule[1])
        if self.items.size.sum() < _WORTH_THINNING:
            return Rules(grid, inner, weights[-1:], np.zeros(len(self.items), dtype=np.int64))
        values = _log([given @ weights.T for given in self._given(points, lasting, grid, inner)])
        return Rules(grid, inner, weights, self._cheapest(values - values[..., -1:], tolerance / 2))

    def _cheapest(self, errors: FloatArray, tolerance: float) -> IntArray:
        """For each item a rule, from errors (point, item, rule). Half of the points only test the choice."""
        worst = np.abs(errors[::2]).max(axis=0) * self.count[:, None]
        for limit in tolerance / 2.0 ** np.arange(2, 20):
            choice = np.argmax(worst <= limit, axis=1)
            if np.ptp(errors[:, np.arange(len(choice)), choice] @ self.count) <= tolerance:
                break
        return choice


def _fewest_nodes(value: Callable[[Grid], FloatArray], grids: list[Grid], tolerance: float) -> Grid:
    """The first that is within the tolerance of one with over twice its nodes, or else the finest."""
    finest = 0
    for grid in sorted(grids, key=len):
        if 2 * len(grid) > finest:
            fine = replace(grid, spacing=grid.spacing / 1.3, width=2 * grid.width).finer
            exact, finest = value(fine), len(fine)
        if np.ptp(value(grid) - exact) <= tolerance:
            break
    return grid


def _thinned(weight: FloatArray) -> FloatArray:
    """Rules that keep a stretch of the nodes, and all or every other one there. The last keeps everything."""
    place = np.arange(len(weight))
    ends = combinations(np.linspace(0, len(weight), 9), 2)
    kept = [(place >= low) & (place < high) & (place % step == 0) for low, high in ends for step in (1, 2)]
    rules = weight * np.array(kept) * np.resize([1, 2], len(kept))[:, None]
    return rules[np.argsort(np.count_nonzero(rules, axis=1), kind="stable")]


def _between(low: FloatArray, high: FloatArray) -> FloatArray:
    return ndtr(np.minimum(high, -low)) - ndtr(np.minimum(low, -high))


def _log(probabilities: list[FloatArray]) -> FloatArray:
    return np.log(np.maximum(probabilities, 1e-300))
