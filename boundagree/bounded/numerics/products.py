"""The distinct sets of ratings that items have."""

from dataclasses import dataclass

import numpy as np

from boundagree.arrays import FloatArray, IntArray
from boundagree.inputs.distinct import distinct_rows


@dataclass(frozen=True)
class Products:
    """Distinct sets of factors, smallest first. Each is the head of a column of `member`."""

    member: IntArray
    size: IntArray

    @classmethod
    def of(cls, factor: IntArray, group: IntArray) -> tuple[Products, IntArray]:
        """From each factor's group, counted from 0. Also says which set each group has."""
        order, size = np.lexsort((factor, group)), np.bincount(group)
        member = np.zeros((size.max(initial=0), len(size)), dtype=np.int64)
        member[np.arange(len(group)) - (size.cumsum() - size)[group[order]], group[order]] = factor[order]
        first, which = distinct_rows(size, member.T)
        return cls(member[:, first], size[first]), which

    def __len__(self) -> int:
        return len(self.size)

    @property
    def factors(self) -> IntArray:
        return self.member[np.arange(len(self.member))[:, None] < self.size]

    def reduce(self, operation: np.ufunc, factors: FloatArray) -> FloatArray:
        """The factors lie along the first axis."""
        result = factors[self.member[0]]
        for place, own in enumerate(self.member[1:], 1):
            first = np.searchsorted(self.size, place, "right")
            operation(result[first:], factors[own[first:]], out=result[first:])
        return result

    def blocks(self, kind: IntArray) -> list[tuple[IntArray, IntArray]]:
        """The sets of each size and kind, with their members as `products` in sums.stan takes them."""
        first, block = distinct_rows(self.size, kind)
        each = (np.flatnonzero(block == number) for number in range(len(first)))
        return [(own, self.member[: self.size[own[0]], own].ravel()) for own in each]
