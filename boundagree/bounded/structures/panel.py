"""Three or more raters, who share one factor for each item."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.numerics.block import Block, contrasts
from boundagree.bounded.numerics.cells import Cells
from boundagree.bounded.numerics.clusters import Clustered
from boundagree.bounded.numerics.factor import Observed, OneFactor
from boundagree.bounded.numerics.table import Pooled
from boundagree.bounded.structures.base import Layout, Structure, grouping, rater_labels
from boundagree.bounded.structures.latent import Latent
from boundagree.errors import DataError
from boundagree.inputs.distinct import distinct_rows

MAX_PANEL_ITEMS = 200_000
PRECISION_SD = 1.5
PRECISION_SHRINKAGE = 0.3  # the scale of the Cauchy prior that draws the raters' precisions together


@dataclass(frozen=True)
class PanelLatent(Latent):
    """The parts are the item's factor, on which each rater has a `loading`, and each rater's residual.

    `cor` is the pairs' mean correlation, weighted by the products of their SDs.
    """

    loading: FloatArray

    @property
    def n_parts(self) -> int:
        return 1 + self.mu.shape[-1]

    def standardised(self, rows: IntArray, parts: FloatArray) -> FloatArray:
        return self.loading[:, rows] * parts[..., :1] + np.sqrt(1 - self.loading**2)[:, rows] * parts[..., 1:]

    def pair_cor(self, r: int, s: int) -> FloatArray:
        return self.loading[..., r] * self.loading[..., s]

    def loadings(self) -> FloatArray:
        return self.loading

    def between(self, r: int, s: int, icc: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        common, own = icc[:, :1], icc[:, 1:]
        first, second = (own + (common - own) * self.loading[..., i] ** 2 for i in (r, s))
        return first, second, common * self.pair_cor(r, s)

    def clustered(self, icc: FloatArray) -> Clustered:
        (first, second), item = icc.T, self._one_factor()
        within = OneFactor(item.mu, item.load * np.sqrt(1 - first), item.spread * np.sqrt(1 - second))
        return Clustered(
            within, item.load * np.sqrt(first), item.spread * np.sqrt(second), np.arange(self.n_parts)
        )

    def log_items(self, observed: Observed) -> FloatArray:
        return self._one_factor().log_items(observed)

    def _one_factor(self) -> OneFactor:
        load, spread = self.sigma * self.loading, self.sigma * np.sqrt(1 - self.loading**2)
        return OneFactor(self.mu.T, load.T, spread.T)


class Panel(Structure):
    positive = True
    by_rater: ClassVar[tuple[str, ...]] = ("mu", "sigma", "loading")
    cluster_parts: ClassVar = {"factor": "the items' factor", "residual": "the raters' errors"}
    assumption = (
        "The model assumes one factor per item: each pair's latent correlation is positive, and is the "
        "product of the two raters' loadings, so no two raters share errors. check() tests this."
    )

    def blocks(self) -> list[Block]:
        """The precisions sum to zero, and are all zero for exchangeable raters."""
        basis = contrasts(len(self.raters))[:, : 0 if self.exchangeable else None]
        size = basis.shape[1]
        precision = Block.independent(
            "precision", np.zeros(size), (0, PRECISION_SD), lambda values: values @ basis.T,
            {"rater": rater_labels(self.raters)}, data={"precision_basis": basis},
            deviations=[np.eye(size) / PRECISION_SHRINKAGE] * bool(size),
        )  # fmt: skip
        return [precision, *super().blocks()]

    def latent(
        self,
        mu: FloatArray,
        sigma: FloatArray,
        most: FloatArray,
        cor: FloatArray,
        named: Mapping[str, FloatArray],
    ) -> Latent:
        loading = loadings(cor, sigma, named["precision"][:, None])
        return PanelLatent(mu, sigma, most, cor, named.get("icc"), loading)

    def summed_layout(self, pooled: Pooled, n_patterns: int) -> Layout | None:
        if self.clustered:
            return None
        ratings, n = pooled.ratings, n_patterns * len(self.raters)
        source = ratings.rater * n_patterns + pooled.pattern[ratings.item]
        cells = summed_cells(pooled, source, n)
        return Layout({"n_means": n, "n_pairs": n}, cells, np.zeros((0, 2)))

    def layout(self, pooled: Pooled, n_patterns: int, exact: bool) -> Layout:
        """Every item has a factor of its own, so identical ones cannot be pooled."""
        if (n_items := int(pooled.count.sum())) > MAX_PANEL_ITEMS:
            raise DataError(
                f"With three or more raters, or replicates, a fit takes at most {MAX_PANEL_ITEMS:,} items, "
                f"and these are {n_items:,}. Fit a sample of them, or two raters at a time."
            )
        each = np.repeat(np.arange(len(pooled.count)), pooled.count)
        rows, item = pooled.ratings.of_items(each)
        n, rater, evidence = len(rows), pooled.ratings.rater[rows], pooled.ratings.evidence[rows]
        data = grouping("item", item) | {"n_items": n_items, "n_means": n, "n_sources": n}
        data["source"] = 1 + self.columns(rater) * n_patterns + pooled.rating_pattern[rows]
        n_clusters = n_interactions = 0
        if pooled.cluster is not None:
            cluster = pooled.cluster[each]
            first, interaction = distinct_rows(cluster[item], rater)
            n_clusters, n_interactions = int(cluster[-1]) + 1, len(first)
            data |= grouping("cluster", cluster) | {"n_members": n_items, "n_clusters": n_clusters}
            data |= grouping("interaction", interaction) | grouping(
                "interaction_cluster", cluster[item[first]]
            )
            data |= {
                "by_interaction": 1 + np.argsort(interaction, kind="stable"),
                "n_interactions": n_interactions,
            }
        data["n_effects"] = n_interactions + n_clusters + n_items
        data["n_innovations"] = n_interactions if exact else data["n_effects"]
        return Layout(data, Cells.singles(evidence), evidence)


def summed_cells(pooled: Pooled, source: IntArray, n: int) -> Cells:
    """The ratings. The moments are `n` means, SDs and loadings, and `source` says which each one has."""
    ratings, at = pooled.ratings, source + n * np.array([[0], [0], [1], [1], [2]])
    view = distinct_rows(ratings.item, ratings.rater)[1]
    return Cells(at, Cells.singles(ratings.evidence).evidence, pooled.weight, ratings.item, view)


def loadings(cor: FloatArray, sigma: FloatArray, precision: FloatArray) -> FloatArray:
    """The loadings with log signal-to-noise ratios `precision` + a level, and that mean correlation.

    These are the steps of loadings.stan.
    """
    total = sigma.sum(axis=-1) ** 2 - (sigma**2).sum(axis=-1)
    level = goal = logit(cor)
    for number in range(6):
        signal = expit(level[..., None] + precision)
        part = sigma * np.sqrt(signal)
        now = (part.sum(axis=-1) ** 2 - (part**2).sum(axis=-1)) / total
        growth = (part * (1 - signal) * (part.sum(axis=-1, keepdims=True) - part)).sum(axis=-1)
        level = level + (goal - logit(now)) * (1 if number < 2 else now * (1 - now) * total / growth)
    return np.sqrt(expit(level[..., None] + precision))
