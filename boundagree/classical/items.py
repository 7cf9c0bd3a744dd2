"""The items that a classical measure uses, with their ratings in long form."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from boundagree.arrays import BoolArray, FloatArray, IntArray
from boundagree.classical.units import Sample
from boundagree.inputs.distinct import distinct_rows


@dataclass(frozen=True, eq=False)
class Items(Sample):
    """A sample of items. Each rating has an `item`, a `rater` and a `score`, in no particular order.

    `replicated` is whether a rater may have rated an item more than once; `occasion` links replicates.
    """

    item: IntArray
    rater: IntArray
    score: np.ndarray
    n_raters: int
    replicated: bool = False
    occasion: IntArray | None = None

    @cached_property
    def columns(self) -> np.ndarray:
        """The scores as (raters, items), if `is_complete`."""
        scores = np.empty((self.n_raters, len(self.counts)), self.score.dtype)
        scores[self.rater, self.item] = self.score
        return scores

    @property
    def is_complete(self) -> bool:
        """Whether every rater rated every item once."""
        return not self.replicated and len(self.score) == self.n_raters * len(self.counts)

    @property
    def pair(self) -> np.ndarray:
        """The `columns` of two raters."""
        return self.columns

    @property
    def is_pair(self) -> bool:
        return self.n_raters == 2 and not self.replicated

    @cached_property
    def cell(self) -> IntArray:
        """A code that the replicates of one rater on one item share."""
        return distinct_rows(self.item, self.rater)[1] if self.replicated else np.arange(len(self.item))

    @cached_property
    def weight(self) -> FloatArray:
        """Each rating's share of its rater's say on its item: 1 unless it has replicates."""
        return 1 / np.bincount(self.cell)[self.cell] if self.replicated else np.ones(len(self.item))

    @cached_property
    def raters_per_item(self) -> FloatArray:
        return self.sum_ratings(self.weight).round()

    def sum_ratings(self, values: FloatArray) -> FloatArray:
        """Each item's sum of a value per rating."""
        return np.bincount(self.item, values, len(self.counts)).astype(np.float64, copy=False)

    def keep(self, kept: BoolArray) -> Items:
        """The marked items."""
        if kept.all():
            return self
        ratings = np.flatnonzero(kept[self.item])
        return self._part(np.flatnonzero(kept), ratings, (np.cumsum(kept) - 1)[self.item[ratings]])

    def take(self, rows: IntArray) -> Items:
        """The items at these positions, in time that follows their own ratings."""
        own = self._by_item[rows]
        return self._part(rows, own.indices, np.repeat(np.arange(len(rows)), np.diff(own.indptr)))

    def of_raters(self, raters: list[int]) -> Items:
        """The items that at least two of these raters rated, who are coded in this order."""
        if raters == list(range(self.n_raters)):
            return self
        ratings = np.concatenate(own := [self._by_rater[r] for r in raters])
        rows, item = np.unique(self.item[ratings], return_inverse=True)
        rater = np.repeat(np.arange(len(raters)), list(map(len, own)))
        part = self._part(rows, ratings, item, (rater, len(raters)))
        return part.keep(part.raters_per_item >= 2)

    @cached_property
    def seen(self) -> scipy.sparse.coo_array:
        """1 where a rater rated an item, as (items, raters)."""
        return scipy.sparse.coo_array(
            (self.weight, (self.item, self.rater)), (len(self.counts), self.n_raters)
        )

    @cached_property
    def _by_item(self) -> scipy.sparse.csr_array:
        return _positions(self.item, len(self.counts))

    @cached_property
    def _by_rater(self) -> list[IntArray]:
        positions = _positions(self.rater, self.n_raters)
        return np.split(positions.indices, positions.indptr[1:-1])

    def _part(
        self, rows: IntArray, ratings: IntArray, item: IntArray, raters: tuple[IntArray, int] | None = None
    ) -> Items:
        rater, n_raters = raters or (self.rater[ratings], self.n_raters)
        clusters = {name: codes[rows] for name, codes in self.clusters.items()}
        occasion = None if self.occasion is None else self.occasion[ratings]
        return Items(
            self.counts[rows], clusters, item, rater, self.score[ratings], n_raters, self.replicated, occasion
        )


def from_columns(scores: np.ndarray, rated: BoolArray, counts: FloatArray) -> Items:
    """The items of arrays with a row for each item and a column for each rater."""
    n_items, n_raters = scores.shape
    if not rated.all():
        rater, item = np.nonzero(rated.T)
        return Items(counts, {}, item, rater, scores.T[rated.T], n_raters)
    item, rater = np.tile(np.arange(n_items), n_raters), np.repeat(np.arange(n_raters), n_items)
    items = Items(counts, {}, item, rater, scores.T.ravel(), n_raters)
    vars(items)["columns"] = items.score.reshape(n_raters, n_items)
    return items


def _positions(codes: IntArray, size: int) -> scipy.sparse.csr_array:
    """A matrix whose rows list the positions of each code."""
    n = len(codes)
    return scipy.sparse.csc_array((np.ones(n, np.int8), codes, np.arange(n + 1)), (size, n)).tocsr()
