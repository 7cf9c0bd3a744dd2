"""One group's estimate with its interval, and the difference between two groups'."""

from dataclasses import dataclass, field

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.classical.items import Items
from boundagree.clusters import critical_value, robust_covariance, two_sided_p_value


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value with its interval.

    `influence` is what one item of each row adds to its error, which differences need where groups
    share clusters. It is `irregular` if its interval does not follow from its standard error.
    """

    value: float = np.nan
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    df: float = np.inf
    influence: FloatArray | None = None
    irregular: bool = False


@dataclass(frozen=True, eq=False)
class Measured:
    """A group's estimates, the figures that describe it, and why any of them is undefined."""

    estimates: dict[str, Estimate]
    figures: dict[str, float] = field(default_factory=dict)
    caveat: str = ""


def wald(
    value: float, se: float, level: float, df: float = np.inf, influence: FloatArray | None = None
) -> Estimate:
    """A symmetric interval."""
    margin = float(critical_value(level, df)) * se
    return Estimate(value, se, value - margin, value + margin, df, influence)


def fisher(
    value: float, se: float, level: float, df: float = np.inf, influence: FloatArray | None = None
) -> Estimate:
    """An interval that is symmetric in Fisher's z, for a coefficient between -1 and 1."""
    if abs(value) >= 1:
        return wald(value, se, level, df, influence)
    z = wald(np.arctanh(value), se / (1 - value**2), level, df)
    return Estimate(value, se, np.tanh(z.lower), np.tanh(z.upper), df, influence)


def chance_corrected(
    observed: FloatArray, expected: FloatArray, counts: FloatArray
) -> tuple[float, FloatArray]:
    """One minus the ratio of two total disagreements, and each item's influence on it."""
    total = counts @ expected
    ratio = counts @ observed / total
    return float(1 - ratio), (ratio * expected - observed) / total


def why_no_interval(items: Items) -> str:
    """The reason that these items say nothing of an estimate's error; empty if they do."""
    if items.n < 3:
        return "There is no interval from fewer than three items."
    for name, codes in items.clusters.items():
        if codes.min() == codes.max():
            return f"There is no interval, because all the items are in one cluster of {name!r}."
    return ""


def difference(
    estimates: tuple[Estimate, Estimate], groups: tuple[Items, Items], level: float
) -> tuple[Estimate, float]:
    """The first estimate minus the second, and the p-value of no difference."""
    a, b = estimates
    value = a.value - b.value
    if np.isnan(a.se + b.se):
        return Estimate(value), np.nan
    irregular, correlation = a.irregular or b.irregular, 0.0
    if groups[0].clusters:
        assert a.influence is not None and b.influence is not None
        first = np.concatenate([a.influence, np.zeros_like(b.influence)])
        second = np.concatenate([np.zeros_like(a.influence), b.influence])
        robust = robust_covariance(
            np.column_stack([first - second, first, second] if irregular else [first - second]),
            {name: np.concatenate([g.clusters[name] for g in groups]) for name in groups[0].clusters},
            np.concatenate([g.counts for g in groups]),
        )
        se, df = robust.se[0], robust.df[0]
        if irregular and robust.se[1:].all():
            correlation = robust.covariance[1, 2] / robust.se[1:].prod()
    else:
        se, unsure = np.hypot(a.se, b.se), a.se**4 / a.df + b.se**4 / b.df
        df = se**4 / unsure if unsure else np.inf  # Welch
    if irregular:
        # Zou and Donner's recovery of variances from each group's own limits.
        below = _combine(a.value - a.lower, b.upper - b.value, correlation)
        above = _combine(a.upper - a.value, b.value - b.lower, correlation)
        return Estimate(value, _combine(a.se, b.se, correlation), value - below, value + above), np.nan
    return wald(value, se, level, df), float(two_sided_p_value(value / se, df)) if se else np.nan


def _combine(a: float, b: float, correlation: float) -> float:
    return np.inf if np.isinf(a + b) else np.sqrt(max(a**2 + b**2 - 2 * correlation * a * b, 0))
