"""What the rest of the package needs from a structure of raters."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import xarray as xr
from scipy.special import ndtr

from boundagree.arrays import FloatArray, IntArray, StanData
from boundagree.bounded.numerics.block import Block
from boundagree.bounded.numerics.cells import Cells
from boundagree.bounded.numerics.table import Pooled
from boundagree.bounded.structures.latent import Latent, Matrices
from boundagree.inputs.distinct import distinct_rows


@dataclass(frozen=True)
class Layout:
    """Which ratings share which effects, as stan/data/effects.stan describes it, and the likelihood's cells.

    `evidence` has a row for each latent mean where effects are shared, and otherwise none.
    """

    data: StanData
    cells: Cells
    evidence: FloatArray


@dataclass(frozen=True)
class Structure(ABC):
    """How the raters' latent scores of an item, and the items of a cluster, depend on each other."""

    raters: tuple[Hashable, ...]
    exchangeable: bool = False
    clustered: bool = False

    positive: ClassVar[bool]
    """Whether the raters' correlation must be positive."""
    by_rater: ClassVar[tuple[str, ...]]
    """The fields of its `Latent` that have a value for each rater."""
    cluster_parts: ClassVar[dict[str, str]]
    """The names of the two parts that have an intracluster correlation, and each in words."""
    long: ClassVar[bool] = False
    """Whether the model's rows are single ratings, because no table of items by raters could hold them."""
    sampled: ClassVar[bool] = False
    """Whether inference is about a population of raters, who then share one design."""
    assumption: ClassVar[str] = ""
    """What the structure assumes of the pairs, for the printed fit."""

    @property
    def drawn_together(self) -> bool:
        """Whether the default prior draws the raters' coefficients toward each other."""
        return len(self.raters) > 2

    def columns(self, rater: IntArray) -> IntArray:
        """The design that each of those raters has."""
        return 0 * rater if self.sampled else rater

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.raters)), 2))

    @property
    def has_overall(self) -> bool:
        """Whether results along `pair` start with all pairs together."""
        return len(self.raters) > 2

    @property
    def pair_labels(self) -> list[str]:
        return ["overall"] * self.has_overall + [f"{a} - {b}" for a, b in combinations(self.raters, 2)]

    def blocks(self) -> list[Block]:
        """The structure's own parameters."""
        if not self.clustered:
            return []
        # A standard normal probit makes an intracluster correlation uniform.
        along = {"component": list(self.cluster_parts)}
        return [Block.independent("icc", np.full(2, -0.5), (0, 1), ndtr, along)]

    def mixture(self, matrices: Matrices, share: FloatArray) -> tuple[Matrices, IntArray, FloatArray]:
        """Rows whose normal distributions mix to that of these: with the row each is part of, and shares."""
        return matrices, np.arange(len(share)), share

    def draw(
        self, latent: Latent, pattern: IntArray, rows: IntArray, pooled: Pooled,
        named: Mapping[str, FloatArray], random: np.random.Generator,
    ) -> FloatArray:  # fmt: skip
        """New latent scores (draw, item, rater) for those pooled rows, which lie at `pattern` in `latent`."""
        return latent.draw(
            pattern, None if pooled.cluster is None else distinct_rows(pooled.cluster[rows])[1], random
        )

    def effects(self, values: FloatArray) -> xr.Dataset:
        """The posterior's variables for what Stan reports after the coefficients, as (chain, draw, value)."""
        return xr.Dataset()

    @abstractmethod
    def latent(
        self,
        mu: FloatArray,
        sigma: FloatArray,
        most: FloatArray,
        cor: FloatArray,
        named: Mapping[str, FloatArray],
    ) -> Latent:
        """The latent distribution with those moments and that accuracy, given the draws of its blocks."""

    @abstractmethod
    def layout(self, pooled: Pooled, n_patterns: int, exact: bool) -> Layout:
        """With `exact` scores, the effects that are exactly normal are integrated out."""

    def summed_layout(self, pooled: Pooled, n_patterns: int) -> Layout | None:
        """One that leaves each item's factor for the family to sum out, if the items are independent."""
        return None


def grouping(name: str, index: IntArray) -> StanData:
    """Stan's data for a sorted or sortable index: its values, and the end of each one's run."""
    return {name: index + 1, f"{name}_end": np.bincount(index).cumsum()}


def rater_labels(raters: Sequence[Hashable]) -> np.ndarray:
    """The `rater` coordinate."""
    plain = {type(rater) for rater in raters} in ({str}, {int})
    # NumPy's text drops a final NUL.
    return (
        np.array(raters)
        if plain and np.array(raters).tolist() == list(raters)
        else np.fromiter(raters, object)
    )
