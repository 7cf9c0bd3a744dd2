"""Sample quantiles and quantile regression, for rows with counts."""

import functools

import numpy as np
import scipy

from boundagree.arrays import FloatArray
from boundagree.clusters import critical_value

TIED = 1e-6
_MAX_STEPS = 200


def order_statistics(values: FloatArray, counts: FloatArray, shares: FloatArray) -> FloatArray:
    """For each share, the least value that at least that share of the items do not exceed."""
    n = counts.sum()
    ranks = np.clip(np.ceil(shares * n * (1 - 1e-14)), 1, n).astype(np.int64)
    if n == len(values) and counts.max() == 1:
        return np.partition(values, ranks - 1)[ranks - 1]
    order = np.argsort(values)
    return values[order[np.searchsorted(counts[order].cumsum()[:-1], ranks)]]


@functools.lru_cache(maxsize=1024)
def interval_ranks(n: int, share: float, level: float) -> tuple[float, ...]:
    """The ranks, from 0 to n + 1, of the order statistics that enclose a quantile of any distribution."""
    tails = np.array([1 - level, 1 + level]) / 2
    # The Cornish-Fisher quantile of the binomial is within a few ranks of the exact one.
    z = scipy.special.ndtri(tails)
    guess = n * share + z * np.sqrt(n * share * (1 - share)) + (z**2 - 1) * (1 - 2 * share) / 6
    near = np.clip(np.round(guess)[:, None] + np.arange(-8, 9), 0, n)
    reached = scipy.special.betaincc(near + 1, np.maximum(n - near, 1e-300), share) >= tails[:, None]
    return tuple(near[[0, 1], reached.argmax(axis=1)] + [0, 1])


def hall_sheather(n: float, share: float) -> float:
    """How far to either side of a quantile to look for the density there, in probability."""
    z = scipy.special.ndtri(share)
    curvature = 1.5 * np.exp(-(z**2)) / (2 * np.pi) / (2 * z**2 + 1)
    width = (critical_value(0.95, np.inf) ** 2 * curvature / n) ** (1 / 3)
    while width >= min(share, 1 - share):
        width /= 2
    return float(width)


def quantile_regression(basis: FloatArray, y: FloatArray, counts: FloatArray, share: float) -> FloatArray:
    """The coefficients of an orthogonal `basis` (rows, k) that minimise the check loss.

    Portnoy and Koenker's Frisch-Newton method (doi:10.1214/ss/1030037960), which is several times
    faster here than a general solver. Each row's count is split into the part `above` the fit and the
    part `below`, and its residual into a `surplus` and a `deficit`; their products go to zero.
    """
    # Lowering the share by far less than one item picks the least solution where several tie.
    share -= min(1e-3 / counts.sum(), share / 2)
    x = np.ascontiguousarray(basis.T)
    above, below = (1 - share) * counts, share * counts
    beta: np.ndarray = np.linalg.solve((x * counts) @ x.T, x @ (counts * y))
    residual = y - beta @ x
    scale = counts @ np.abs(residual) / counts.sum()
    surplus, deficit = np.maximum(residual, 0) + scale / 4, np.maximum(-residual, 0) + scale / 4
    for _ in range(_MAX_STEPS):
        gap = above @ deficit + below @ surplus
        if gap <= 1e-13 * scale * counts.sum():
            break
        weight = 1 / (surplus / below + deficit / above)
        inverse = np.linalg.pinv((x * weight) @ x.T, hermitian=True)
        to_deficit, to_surplus = -deficit, -surplus
        for predicting in (True, False):
            push = to_deficit - to_surplus
            d_beta = inverse @ (x @ (weight * push))
            moved = weight * (push - d_beta @ x)
            gained, lost = moved / above, moved / below
            d_deficit, d_surplus = to_deficit - deficit * gained, to_surplus + surplus * lost
            primal = 1 / max(1, -gained.min() / 0.9995, lost.max() / 0.9995)
            dual = 1 / max(1, -(d_deficit / deficit).min() / 0.9995, -(d_surplus / surplus).min() / 0.9995)
            if predicting:
                after = (above + primal * moved) @ (deficit + dual * d_deficit)
                after += (below - primal * moved) @ (surplus + dual * d_surplus)
                barrier = (after / gap) ** 3 * gap / (2 * len(y))
                to_deficit = barrier / above - gained * d_deficit - deficit
                to_surplus = barrier / below + lost * d_surplus - surplus
        above, below = above + primal * moved, below - primal * moved
        beta, deficit, surplus = beta + dual * d_beta, deficit + dual * d_deficit, surplus + dual * d_surplus
    return beta
