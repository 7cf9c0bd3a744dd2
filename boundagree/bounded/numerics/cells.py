"""The units of the likelihood, as Stan sees them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from boundagree.arrays import BoolArray, FloatArray, IntArray

type Moments = tuple[FloatArray, FloatArray, FloatArray]


@dataclass(frozen=True)
class Cells:
    """Pairs and single ratings that are independent given the latent moments, with how often each occurs.

    `at` is (5, n): where mu1, mu2, sigma1, sigma2 and cor stand in the vector of moments. `evidence` is
    (n, 2, 2), and the second rating of a single is NaN. With `item`, which is sorted, the cells are single
    ratings that share their item's factor, and `cor` is each one's correlation with that. Those with the same
    `view` are a rater's replicates, and the last moment is then the share of their error that lasts.
    """

    at: IntArray
    evidence: FloatArray
    count: IntArray
    item: IntArray | None = None
    view: IntArray | None = None

    @classmethod
    def singles(cls, evidence: FloatArray) -> Cells:
        """Single ratings, whose means and then SDs are all the moments."""
        n = len(evidence)
        at = np.arange(n) + n * np.array([[0], [0], [1], [1], [0]])
        return cls(
            at, np.stack([evidence, np.full_like(evidence, np.nan)], axis=1), np.ones(n, dtype=np.int64)
        )

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, which: Any) -> Cells:
        return Cells(self.at[:, which], self.evidence[which], self.count[which])

    @property
    def paired(self) -> BoolArray:
        return ~np.isnan(self.evidence[:, 1, 0])

    def swapped(self, where: BoolArray) -> Cells:
        """With the two ratings of some cells exchanged."""
        evidence = np.where(where[:, None, None], self.evidence[:, ::-1], self.evidence)
        return Cells(np.where(where, self.at[[1, 0, 3, 2, 4]], self.at), evidence, self.count)

    def positions(self, size: int = 2) -> IntArray:
        """`at` as Stan counts; for single ratings, only mu and sigma."""
        return 1 + (self.at if size == 2 else self.at[[0, 2]])

    def moments(self, vectors: FloatArray) -> Moments:
        """mu and sigma with a last axis of two, and cor, from vectors of moments."""
        return vectors[..., self.at[:2].T], vectors[..., self.at[2:4].T], vectors[..., self.at[4]]
