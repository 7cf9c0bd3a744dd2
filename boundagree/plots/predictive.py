"""Observed scores beside those that a fit predicts, as the numbers that are drawn."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.measures.population import recorded_items
from boundagree.bounded.model.rows import Model
from boundagree.bounded.numerics.scales import Scale
from boundagree.bounded.posterior import Posterior
from boundagree.bounded.predictive.imputation import comparable_scores
from boundagree.bounded.predictive.replication import replicated_scores, sample_items, spread_draws
from boundagree.errors import ArgumentError, DataError, suggest

_MOST_ITEMS = 10_000
_SIMULATED = 400_000  # items, over all repeated studies


@dataclass(frozen=True)
class Histogram:
    """Densities: the observed one, and the mean and interval of repeated studies'."""

    edges: FloatArray
    observed: FloatArray
    fitted: FloatArray
    lower: FloatArray
    upper: FloatArray

    @property
    def centres(self) -> FloatArray:
        return (self.edges[1:] + self.edges[:-1]) / 2


@dataclass(frozen=True)
class Predictive:
    """`observed` is (item, rater) and `replicated` (study, item, rater). Many items are sampled."""

    model: Model
    observed: FloatArray
    replicated: FloatArray

    def histogram(self, r: int, level: float, span: tuple[float, float]) -> Histogram:
        rated = ~np.isnan(self.observed[:, r])
        edges = _edges(self.model, r, span, int(rated.sum()))
        scores = np.vstack([self.observed[rated, r], self.replicated[:, rated, r]])
        size = len(edges) + 1
        place = np.searchsorted(edges[:-1], scores, "right") + (scores > edges[-1])
        counts = np.bincount(
            (place + size * np.arange(len(scores))[:, None]).ravel(), None, size * len(scores)
        )
        density = counts.reshape(-1, size)[:, 1:-1] / max(int(rated.sum()), 1) / np.diff(edges)
        lower, upper = np.quantile(density[1:], [(1 - level) / 2, (1 + level) / 2], axis=0)
        return Histogram(edges, density[0], density[1:].mean(axis=0), lower, upper)

    def span(self, raters: list[int]) -> tuple[float, float]:
        """All observed scores and nearly all replicated ones, out to any bound that is near."""
        scores = _as_compared(self.model, self.model.pooled.scores, slice(None))[:, raters]
        usual = np.nanquantile(self.replicated[:40, :, raters], [0.002, 0.998])
        low, high = min(np.nanmin(scores), usual[0]), max(np.nanmax(scores), usual[1])
        ends = np.concatenate([reach(self.model, r) for r in raters])
        near = 0.25 * (high - low) or np.inf
        return (
            ends.min() if low - ends.min() <= near else low,
            ends.max() if ends.max() - high <= near else high,
        )


def predict_scores(posterior: Posterior) -> Predictive:
    model = posterior.model
    rows = sample_items(model, _MOST_ITEMS)
    draws = spread_draws(posterior, int(np.clip(_SIMULATED // len(rows), 200, 4000)))
    replicated = np.concatenate([scores for _, scores in replicated_scores(posterior, draws, rows)])
    observed = comparable_scores(posterior, rows, np.random.default_rng(posterior.seed))
    return Predictive(model, *(_as_compared(model, scores, rows) for scores in (observed, replicated)))


def recorded_pairs(model: Model, pair: list[int]) -> tuple[FloatArray, IntArray]:
    """The complete pairs of scores as they were given, and their rows of the data."""
    items = recorded_items(model)
    scores = items.shares if model.in_proportions else items.wide(items.ratings.score)
    scores = scores[:, pair] if model.family.snaps else scores[:, pair][model.row]
    if not len(rows := np.flatnonzero(~np.isnan(scores).any(axis=1))):
        names = " and ".join(repr(model.raters[r]) for r in pair)
        raise DataError(f"{names} rated no item in common. Choose another pair=.")
    return scores[rows], rows


def choose_pair(model: Model, pair: Any) -> list[int]:
    """The places of two named raters, or of the two who share most items."""
    if pair is None:
        shared = np.triu(1 + (model.pooled.rated.T * model.pooled.count) @ model.pooled.rated, 1)
        return [int(r) for r in np.unravel_index(shared.argmax(), shared.shape)]
    if not isinstance(pair, list | tuple) or len(pair) != 2 or pair[0] == pair[1]:
        raise ArgumentError(f"`pair` must name two different raters, as in pair={list(model.raters[:2])}.")
    for name in pair:
        if name not in model.raters:
            raise ArgumentError(f"{name!r} is not one of the raters. {suggest(name, model.raters)}")
    return [model.raters.index(name) for name in pair]


def reach(model: Model, r: int) -> FloatArray:
    """The least and the greatest score that a rater can give."""
    return _scale(model, r).draw(np.array([-np.inf, np.inf]), np.random.default_rng(0))


def _as_compared(model: Model, scores: FloatArray, rows: IntArray | slice) -> FloatArray:
    if not model.in_proportions:
        return scores
    trials: FloatArray = model.trials[rows]
    return scores / trials.clip(1)


def _scale(model: Model, r: int) -> Scale:
    trials = model.trials[model.pooled.rated[:, r], r].max()
    return model.family.scale(r, int(trials), model.in_proportions)


def _edges(model: Model, r: int, span: tuple[float, float], n: int) -> FloatArray:
    """Bins centred on round scores, so that heaping on those does not make a comb. Classes stay whole."""
    points, (low, high) = None if model.in_proportions else _scale(model, r).points, span
    most = 10 if model.in_proportions else int(np.clip(3 * n ** (1 / 3), 12, 25))
    ticks = np.asarray(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    inner = (ticks[1:] + ticks[:-1]) / 2
    if points is None:
        return np.concatenate([[low], inner[(inner > low) & (inner < high)], [high]])
    halfway = (points[1:] + points[:-1]) / 2
    cuts = np.concatenate([[2 * points[0] - halfway[0]], halfway, [2 * points[-1] - halfway[-1]]])
    first, last = np.searchsorted(halfway, span)
    if last - first <= 30:
        return cuts[first : last + 2]
    return cuts[np.unique([first, *np.searchsorted(points, inner).clip(first, last + 1), last + 1])]
