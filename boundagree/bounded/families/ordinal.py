"""Ordered levels, whose limits on the latent scale are learned. The evidence is a class's rough limits."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.families import ordinal_data
from boundagree.bounded.families.base import Recorded
from boundagree.bounded.families.intervals import Intervals
from boundagree.bounded.families.thresholds import Thresholds, logit_grid
from boundagree.bounded.numerics.block import Block
from boundagree.bounded.numerics.cells import Cells
from boundagree.bounded.numerics.quadrature import Likelihood, Probes
from boundagree.bounded.numerics.scales import Rounded, Scale
from boundagree.errors import ArgumentError, DataError, ScoreError
from boundagree.inputs.categories import check_levels, read_categories
from boundagree.inputs.values import as_number, tidy

MAX_LEVELS = 501
_MISSING_CODES = {9, 99, 999, 9999, -9, -99, -999, -9999}
_LEAST_USED = 0.2  # the share of a grid's points that must occur, for the others to be taken as levels too


@dataclass(frozen=True, repr=False)
class Ordinal(Intervals):
    """Ordered levels, such as grades or a Likert scale. The limits between them are learned from the data.

    It also suits a long scale whose scores heap on round numbers or at a bound. All raters share the limits,
    which are `thresholds` in the posterior. Their origin and unit give all the ratings together a latent mean
    of about 0 and an SD of about 1, and no measure of agreement depends on that choice.

    Parameters
    ----------
    levels : sequence, optional
        The levels from lowest to highest, including any that nobody used. Numbers and ordered Categoricals
        need none. Measures in score units use the levels' numbers, or else the steps 1, 2, 3 and so on.

    Notes
    -----
    Two levels cannot tell a rater's spread from their mean. Write `cor ~` in the formula, which models the
    tetrachoric correlation, and leave out `var`.

    Examples
    --------
    >>> import boundagree as ba
    >>> ba.Ordinal(["none", "mild", "severe"])
    Ordinal(levels=['none', 'mild', 'severe'])
    """

    levels: Sequence[Any] | None = None
    _thresholds: Thresholds | None = field(default=None, init=False, compare=False)
    _drawn: FloatArray | None = field(default=None, init=False, compare=False)

    program = "ordinal"
    linearises_from = np.inf

    def __post_init__(self) -> None:
        if self.levels is not None:
            object.__setattr__(self, "levels", levels := tuple(check_levels(self.levels)))
            if not 2 <= len(levels) <= MAX_LEVELS:
                raise ArgumentError(
                    f"ba.Ordinal takes 2 to {MAX_LEVELS} levels, not {len(levels):,}. For a finer scale use "
                    "ba.Coarsened or ba.Continuous."
                )

    def __repr__(self) -> str:
        if self.levels is None:
            return "Ordinal()"
        shown = list(map(repr, self.levels))
        return f"Ordinal(levels=[{', '.join(shown if len(shown) < 13 else [*shown[:3], '...', shown[-1]])}])"

    def _with(self, **state: Any) -> Self:
        vars(result := copy.copy(self)).update(state)
        return result

    @property
    def _levels(self) -> Sequence[Any]:
        if self.levels is None:
            raise ArgumentError(
                "Without ratings the levels must be listed, as in ba.Ordinal([1, 2, 3, 4, 5])."
            )
        return self.levels

    @property
    def points(self) -> FloatArray:
        """The score that stands for each level."""
        numbers = np.array([as_number(level) for level in self._levels], dtype=float)
        increasing = np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()
        return numbers if increasing else np.arange(1.0, len(numbers) + 1)

    @property
    def unit_variance(self) -> bool:
        return len(self._levels) == 2

    @property
    def _rough(self) -> FloatArray:
        if self._thresholds is None:
            return logit_grid(len(self._levels))
        return self._thresholds.limits(self._thresholds.block.start)

    def drawn_limits(self) -> FloatArray:
        return self._rough[None] if self._drawn is None else self._drawn

    def suited(self, frame: pd.DataFrame, raters: Sequence[Hashable], counts: IntArray) -> Ordinal:
        found = read_categories(frame, raters, self.levels)
        if len(found.levels) > 2:  # two raters agree equally whichever of two levels is the higher
            found.require_order("ba.Ordinal")
        count = np.bincount(found.codes.ravel() + 1, counts.repeat(len(raters)), len(found.levels) + 1)[1:]
        if np.count_nonzero(count) < 2:
            raise DataError("All the ratings are the same, so there is no variation to agree on.")
        declared = self.levels is not None or any(frame.dtypes.get(r) == "category" for r in raters)
        family = Ordinal(found.levels if declared or len(found.levels) == 2 else _with_unused(found.levels))
        used = dict(zip(found.levels, count))
        count = np.array([used.get(level, 0.0) for level in family._levels])
        return family._with(_thresholds=Thresholds(family.points, tuple(map(str, family._levels)), count))

    def blocks(self) -> list[Block]:
        return [] if self._thresholds is None else [self._thresholds.block]

    def at(self, named: Mapping[str, FloatArray]) -> Ordinal:
        return self._with(_drawn=named["thresholds"])

    def with_known(self, coefficients: Any) -> tuple[Ordinal, Any]:
        if not isinstance(coefficients, Mapping):
            return self, coefficients
        others, n = dict(coefficients), len(self._levels) - 1
        given = others.pop("thresholds", logit_grid(n + 1))
        limits = np.array([as_number(limit) for limit in np.ravel(np.array(given, object))], dtype=float)
        if len(limits) != n or not np.isfinite(limits).all() or (np.diff(limits) < 0).any():
            raise ArgumentError(f"`thresholds` must be {n} increasing numbers, one between each two levels.")
        return self.at({"thresholds": limits[None]}), others

    def of_draws(self, draws: Any) -> Ordinal:
        return self._with(_drawn=self.drawn_limits()[draws])

    def drawn_evidence(self, evidence: FloatArray) -> FloatArray:
        limits = np.pad(self.drawn_limits(), [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        return limits[:, self._level(evidence)[..., None] + [0, 1]] + np.where(np.isnan(evidence), np.nan, 0)

    def _level(self, evidence: FloatArray) -> IntArray:
        """From 0, and the last for a missing rating."""
        return np.searchsorted(self._rough, evidence[..., 1])

    def read(self, frame: pd.DataFrame, raters: Sequence[Hashable]) -> Recorded:
        codes = read_categories(frame, raters, self._levels).codes
        limits = np.column_stack([[-np.inf, *self._rough, np.nan], [*self._rough, np.inf, np.nan]])
        return Recorded(np.append(self.points, np.nan)[codes], limits[codes], self.read_trials(frame, raters))

    def given_scores(self, frame: pd.DataFrame, name: Hashable) -> FloatArray:
        return self.read(frame, [name]).scores[:, 0]

    def as_recorded(self, scores: FloatArray) -> Any:
        if list(points := self.points) == list(self._levels):
            return scores
        codes = np.where(np.isnan(scores), -1, np.searchsorted(points, scores))
        return pd.Categorical.from_codes(codes, pd.Index(self._levels, tupleize_cols=False), ordered=True)

    def observe(self, latent: FloatArray, trials: FloatArray, random: np.random.Generator) -> FloatArray:
        limits = self.drawn_limits()
        rows = latent.reshape(len(limits), -1)
        level = np.reshape([np.searchsorted(own, row) for own, row in zip(limits, rows)], latent.shape)
        return np.where(np.isnan(latent), np.nan, self.points[level])

    def scale(self, rater: int, trials: int, as_proportion: bool) -> Scale:
        return Rounded(self.points, self.drawn_limits().mean(axis=0))

    def score_limits(self, scores: FloatArray, evidence: FloatArray) -> FloatArray:
        return np.full(evidence.shape, np.nan)

    def sums_out_factors(self, cells: Cells, sampled: bool) -> bool:
        return ordinal_data.quick_to_sum(cells, sampled)

    def likelihood(self, cells: Cells, probes: Probes) -> Likelihood:
        assert self._thresholds is not None
        level = self._level(cells.evidence)
        if cells.item is not None:
            return ordinal_data.of_panel(cells, level, self._thresholds, probes)
        return ordinal_data.of_cells(cells, level, self._thresholds, probes, super().likelihood)

    def arguments(self) -> dict[str, Any]:
        return {"levels": self.levels}


def _with_unused(levels: Sequence[Any]) -> Sequence[Any]:
    """Numbers on a grid, with the points between them that nobody used."""
    for end, rest in ((levels[0], levels[1:]), (levels[-1], levels[:-1])):
        if end in _MISSING_CODES and np.abs(np.subtract(rest, end, dtype=float)).min() > 2 * np.ptp(rest):
            raise ScoreError(
                f"The rating {end} lies far from the others, which run from {rest[0]} to {rest[-1]}. If it "
                "is a code for a missing rating, replace it with NaN. If not, list all in levels=[...]."
            )
    steps = (np.array(levels, dtype=float) - levels[0]) / (step := np.diff(np.array(levels, float)).min())
    if np.abs(steps - steps.round()).max() > 1e-6 or steps[-1] >= min(len(levels) / _LEAST_USED, MAX_LEVELS):
        return levels
    used = dict(zip(steps.round().astype(int).tolist(), levels))
    return [used.get(k, tidy(round(levels[0] + k * step, 10))) for k in range(round(steps[-1]) + 1)]
