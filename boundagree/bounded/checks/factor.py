"""Whether one factor explains the correlations between three or more raters."""

import numpy as np

from boundagree.arrays import BoolArray, FloatArray
from boundagree.bounded.checks.ranks import excess

_LEAST_SHARED = 5  # items, for a pair's correlation to count


def correlations(scores: FloatArray, rated: BoolArray) -> FloatArray:
    """From (data set, rater, item) to (data set, rater, rater), over the items that both rated.

    Each score is first standardised by its repeated studies, so covariates add no correlation.
    """
    centre, spread, present = scores.mean(axis=0), scores.std(axis=0), rated.astype(float)
    shared = present @ present.T
    shared[shared < _LEAST_SHARED] = np.nan
    result = np.empty((len(scores), *shared.shape))
    for number, own in enumerate(scores):
        z = (own - centre) / np.where(spread > 0, spread, 1)
        mean = z @ present.T / shared
        variance = np.maximum(z**2 @ present.T / shared - mean**2, 1e-9)
        result[number] = (z @ z.T / shared - mean * mean.T) / np.sqrt(variance * variance.T)
    return result


def factor_misfit(cor: FloatArray) -> FloatArray:
    """The worse of the pairs' squared residuals, and of what no change of loadings could take from them."""
    first, second = np.nonzero(np.triu(~np.isnan(cor[0]), 1))
    z = np.arctanh(cor[:, first, second].clip(-0.9999, 0.9999))
    spread = np.maximum(z.std(axis=0), 1e-9)
    residuals = (z - z.mean(axis=0)) / spread
    # A pair's correlation is the product of two loadings, so this is the slope of its z in either's log.
    slope, raters = np.sinh(2 * z.mean(axis=0)) / spread, np.eye(cor.shape[1])
    loadings = slope[:, None] * (raters[first] + raters[second])
    beyond = residuals - residuals @ loadings @ np.linalg.pinv(loadings)
    in_all, unexplained = (excess((values**2).sum(axis=1).round(9)) for values in (residuals, beyond))
    return np.maximum(in_all, unexplained)
