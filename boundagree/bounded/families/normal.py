"""Scores that are observed exactly. The evidence is the latent score and the log Jacobian."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from boundagree.arrays import FloatArray, IntArray, StanData
from boundagree.bounded.families.base import (
    Family,
    Recorded,
    bounded_scores,
    check_bounds,
    from_latent,
    logistic_scale,
    refuse,
    to_latent,
)
from boundagree.bounded.numerics.cells import Cells
from boundagree.bounded.numerics.products import Products
from boundagree.bounded.numerics.quadrature import Likelihood, Probes
from boundagree.bounded.numerics.scales import Scale, Smooth
from boundagree.inputs.distinct import distinct_rows
from boundagree.inputs.table import numbers

_MOST_ENTRIES = 2e6
_NO_FACTOR: StanData = {"n_kinds": 0, "n_rows": 0, "rated": np.zeros((0, 0)), "row_scores": np.zeros((0, 0))}
_NO_FACTOR |= {name: np.zeros(0, int) for name in ("loading_at", "kind_count", "row_level", "row_kind")}
_LATENT = Smooth(np.asarray, np.asarray)


class _Exact(Family):
    program = "normal"
    discrete = False

    def sums_out_factors(self, cells: Cells, sampled: bool) -> bool:
        """Matrices with a column for each source of ratings are quick, if they are not nearly all zeros."""
        if cells.view is None or cells.view.max() + 1 < len(cells):
            return False
        n_sources, (kinds, kind) = len(distinct_rows(cells.at[0])[0]), _kinds(cells)
        n_rows = int(np.minimum(np.bincount(kind), kinds.size + 1).sum())
        return n_rows * n_sources < min(30 * len(cells), _MOST_ENTRIES)

    def log_pair(
        self, evidence: FloatArray, mu: FloatArray, sigma: FloatArray, cor: FloatArray
    ) -> FloatArray:
        shift = cor * sigma[:, 1] * (evidence[:, 0, 0] - mu[:, 0]) / sigma[:, 0]
        return self.log_single(evidence[:, 0], mu[:, 0], sigma[:, 0]) + self.log_single(
            evidence[:, 1], mu[:, 1] + shift, sigma[:, 1] * np.sqrt(1 - cor**2)
        )

    def log_single(self, evidence: FloatArray, mu: FloatArray, sigma: FloatArray) -> FloatArray:
        return (
            evidence[:, 1] - 0.5 * ((evidence[:, 0] - mu) / sigma) ** 2 - np.log(np.sqrt(2 * np.pi) * sigma)
        )

    def rough(self, evidence: FloatArray) -> tuple[FloatArray, FloatArray]:
        return evidence[..., 0], np.zeros(evidence.shape[:-1])

    def likelihood(self, cells: Cells, probes: Probes) -> Likelihood:
        pairs, singles = _summarise(cells[cells.paired], 2), _summarise(cells[~cells.paired], 1)
        return Likelihood(pairs | singles | (_NO_FACTOR if cells.item is None else _factor(cells, singles)))


def _summarise(cells: Cells, size: int) -> StanData:
    """Sufficient statistics for the cells that share their latent moments."""
    first, group = distinct_rows(cells.at[0])
    count = np.bincount(group, cells.count)

    def mean(values: FloatArray) -> FloatArray:
        return np.bincount(group, cells.count * values) / count

    means = [mean(cells.evidence[:, r, 0]) for r in range(size)]
    gaps = [cells.evidence[:, r, 0] - means[r][group] for r in range(size)]
    products = [gap**2 for gap in gaps] + [gaps[0] * gap for gap in gaps[1:]]
    return {
        f"N{size}": len(first),
        f"at{size}": cells[first].positions(size),
        f"count{size}": count,
        f"moments{size}": np.column_stack([*means, *map(mean, products)]),
    }


def _kinds(cells: Cells) -> tuple[Products, IntArray]:
    """The distinct sets of sources that items' ratings come from, and each item's."""
    assert cells.item is not None
    return Products.of(distinct_rows(cells.at[0])[1], cells.item)


def _factor(cells: Cells, singles: StanData) -> StanData:
    """For `shared_factor` in gaussian.stan. QR leaves a kind of item one more row than it has raters."""
    assert cells.item is not None
    (kinds, kind), (first, source) = _kinds(cells), distinct_rows(cells.at[0])
    order, rows = np.lexsort((source, cells.item, kind[cells.item])), []
    centred, count = (cells.evidence[:, 0, 0] - singles["moments1"][source, 0])[order], cells.count[order]
    ends = (np.bincount(kind) * kinds.size).cumsum()[:-1]
    rated, total = np.zeros((len(kinds), len(first))), np.bincount(kind[cells.item], cells.count) / kinds.size
    for k, (scores, times) in enumerate(zip(np.split(centred, ends), np.split(count, ends))):
        own = kinds.member[: kinds.size[k], k]
        table = np.insert(scores.reshape(-1, len(own)), 0, 1, axis=1) * np.sqrt(times[:: len(own), None])
        table = np.linalg.qr(table, "r")
        rows.append(np.zeros((len(table), 1 + len(first))))
        rows[-1][:, np.append(0, 1 + own)], rated[k, own] = table, 1
    stacked = np.vstack(rows)
    data = {"n_kinds": len(kinds), "loading_at": 1 + cells.at[4, first], "rated": rated, "kind_count": total}
    data |= {"n_rows": len(stacked), "row_level": stacked[:, 0], "row_scores": stacked[:, 1:]}
    return data | {"row_kind": 1 + np.repeat(np.arange(len(rows)), list(map(len, rows)))}


@dataclass(frozen=True)
class Normal(_Exact):
    """Unbounded, bivariate normal scores: the model behind the classical CCC, for comparison.

    Examples
    --------
    >>> import boundagree as ba
    >>> ba.Normal().log_prob([[0, 0]], [[0, 0]], [[1, 1]], [0]).round(4)  # -log(2 pi)
    array([-1.8379])
    """

    def read(self, frame: pd.DataFrame, raters: Sequence[Hashable]) -> Recorded:
        scores = np.column_stack([numbers(frame, rater) for rater in raters])
        return Recorded(scores, np.stack([scores, 0 * scores], axis=-1), self.read_trials(frame, raters))

    def observe(self, latent: FloatArray, trials: FloatArray, random: np.random.Generator) -> FloatArray:
        return latent

    def scale(self, rater: int, trials: int, as_proportion: bool) -> Scale:
        return _LATENT

    def grid(self, rater: int) -> tuple[float, float, float] | None:
        return -np.inf, np.inf, 0


@dataclass(frozen=True)
class Continuous(_Exact):
    """Scores measured finely, strictly inside the bounds. Their logits are normal.

    Parameters
    ----------
    lower, upper : float
        The bounds of the scale. If scores reach them, use `Coarsened`.

    Examples
    --------
    >>> import boundagree as ba
    >>> ba.Continuous(0, 100)
    Continuous(lower=0, upper=100)
    """

    lower: float = 0
    upper: float = 1

    def __post_init__(self) -> None:
        check_bounds(self.lower, self.upper)

    def read(self, frame: pd.DataFrame, raters: Sequence[Hashable]) -> Recorded:
        lower, upper = self.lower, self.upper
        scores = np.column_stack([bounded_scores(frame, rater, lower, upper) for rater in raters])
        for rater, own in zip(raters, scores.T):
            refuse(
                frame, rater, (own == lower) | (own == upper), own, "on a bound, where the logit is infinite",
                f"Use ba.Coarsened({lower:g}, {upper:g}, step=...), with the step to which scores were "
                "recorded.",
            )  # fmt: skip
        log_jacobian = np.log((upper - lower) / (scores - lower) / (upper - scores))
        evidence = np.stack([to_latent(scores, lower, upper), log_jacobian], axis=-1)
        return Recorded(scores, evidence, self.read_trials(frame, raters))

    def observe(self, latent: FloatArray, trials: FloatArray, random: np.random.Generator) -> FloatArray:
        inside = np.nextafter([self.lower, self.upper], [self.upper, self.lower])
        return from_latent(latent, self.lower, self.upper).clip(*inside)

    def scale(self, rater: int, trials: int, as_proportion: bool) -> Scale:
        return logistic_scale(self.lower, self.upper)

    def grid(self, rater: int) -> tuple[float, float, float] | None:
        return self.lower, self.upper, 0
