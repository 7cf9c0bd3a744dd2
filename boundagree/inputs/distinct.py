"""The distinct rows of arrays, in an order that does not depend on the input's."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from boundagree.arrays import IntArray


def distinct_rows(*arrays: ArrayLike) -> tuple[IntArray, IntArray]:
    """The first position of each distinct row, and which of them each row is.

    Arrays are (n,) or (n, k). Distinct rows come in sorted order with NaN last, whatever the input's order.
    """
    blocks = [np.asarray(array) for array in arrays]
    n = len(blocks[0])
    key, size = np.zeros(n, dtype=np.int64), 1
    if n == 0:
        return key, key
    columns = [values for block in blocks for values in block.reshape(n, -1).T]
    for values in columns:
        if size * n >= 2**62:
            key, size = _ranks(key)
            if size == n:
                break
        ranks, count = _ranks(values)
        key, size = ranks if size == 1 else key * count + ranks, size * count
    inverse, size = _ranks(key) if len(columns) > 1 else (key, size)
    first = np.empty(size, dtype=np.int64)
    first[inverse[::-1]] = np.arange(n - 1, -1, -1)
    return first, inverse


def _ranks(values: np.ndarray) -> tuple[IntArray, int]:
    """Each value's place among the sorted distinct values, and how many of those there are."""
    if values.dtype.kind in "bi" and int(values.max()) - (least := int(values.min())) < 4 * len(values):
        shifted = values.astype(np.int64, copy=False) - least
        place = np.cumsum(np.bincount(shifted) > 0) - 1
        return (shifted if place[-1] == len(place) - 1 else place[shifted]), int(place[-1]) + 1
    sample = values[:: len(values) // 1000 + 1]
    if values.dtype.kind in "if" and len(np.unique(sample)) > 0.99 * len(sample):
        uniques, ranks = np.unique(values, return_inverse=True)  # hashing pays only where values repeat
    else:
        ranks, uniques = pd.factorize(values, sort=True, use_na_sentinel=False)
    return ranks, len(uniques)
