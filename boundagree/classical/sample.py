"""Agreement of any number of raters as one minus observed over expected disagreement, on plain arrays."""

from itertools import combinations

import numpy as np

from boundagree.arrays import BoolArray, FloatArray


def sample_ccc(scores: FloatArray, weights: FloatArray | None = None) -> FloatArray:
    """Lin's CCC of two raters, or the overall CCC of more; NaN where it is undefined.

    `scores` is (..., items, raters) with NaN for a missing rating, `weights` is (items,), and the
    result is (...). Items with fewer than two ratings are ignored.
    """
    weights = np.ones(scores.shape[-2]) if weights is None else np.asarray(weights, dtype=np.float64)
    paired = (~np.isnan(scores)).sum(axis=-1, keepdims=True) >= 2
    observed, expected = squared_disagreement(np.where(paired, scores, np.nan), weights)
    with np.errstate(invalid="ignore"):
        return 1 - (observed @ weights) / (expected @ weights)


def pairwise_ccc(scores: FloatArray, weights: FloatArray | None = None) -> FloatArray:
    """Each pair's `sample_ccc` along a last axis, in the order of `itertools.combinations`."""
    pairs = combinations(range(scores.shape[-1]), 2)
    return np.stack([sample_ccc(scores[..., list(pair)], weights) for pair in pairs], axis=-1)


def squared_disagreement(scores: FloatArray, counts: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each item's mean squared difference between raters, and its part in that expected by chance."""
    present = ~np.isnan(scores)
    # Measuring from one of the scores leaves exact zeros where all are equal.
    origin = np.fmax.reduce(scores, axis=(-2, -1), keepdims=True, initial=-np.inf)
    scores = np.where(present, scores - origin, 0)
    n_ratings = present.sum(axis=-1, keepdims=True)
    from_item = (scores - scores.sum(axis=-1, keepdims=True) / np.maximum(n_ratings, 1)) * present
    observed = 2 * (from_item**2).sum(axis=-1) / np.maximum(n_ratings[..., 0] - 1, 1)

    n_items = counts @ present
    n_items[n_items == 0] = 1
    mean = counts @ scores / n_items
    deviation = (scores - mean[..., None, :]) * present
    variance = counts @ deviation**2 / n_items
    shift = mean[..., :, None] - mean[..., None, :]
    overlap = pair_weights(present, counts)
    pull = (
        overlap.sum(axis=-1)[..., None, :] * (deviation**2 - variance[..., None, :])
        + 2 * (overlap * shift).sum(axis=-1)[..., None, :] * deviation
    )
    by_pair = variance[..., :, None] + variance[..., None, :] + shift**2
    return observed, expected_disagreement(present, by_pair, pull / n_items[..., None, :])


def pair_weights(present: BoolArray, counts: FloatArray) -> FloatArray:
    """The items that each two raters share, an item being split equally among its pairs of raters."""
    shared = (present * (counts / _n_pairs(present))[..., None]).swapaxes(-1, -2) @ present.astype(float)
    return shared * (1 - np.eye(present.shape[-1]))


def expected_disagreement(present: BoolArray, by_pair: FloatArray, pull: FloatArray) -> FloatArray:
    """The derivative of the total chance disagreement with respect to each item's count.

    The total is homogeneous in the counts, so these parts add up to it. An item adds the mean of
    `by_pair` (raters, raters) over its own pairs, and each rating adds its `pull` (items, raters)
    by moving its rater's distribution.
    """
    others = present.astype(float) @ (by_pair * (1 - np.eye(present.shape[-1])))
    return ((others / (2 * _n_pairs(present)[..., None]) + pull) * present).sum(axis=-1)


def _n_pairs(present: BoolArray) -> FloatArray:
    n_ratings = present.sum(axis=-1)
    return np.maximum(n_ratings * (n_ratings - 1) / 2, 1)
