"""Raters who are a sample from a population, each with a bias, a slope and a level of noise."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.numerics.block import Block
from boundagree.bounded.numerics.table import Pooled
from boundagree.bounded.structures.base import Layout, rater_labels
from boundagree.bounded.structures.latent import Latent
from boundagree.bounded.structures.panel import summed_cells
from boundagree.bounded.structures.replicates import Replicated, ReplicatedLatent, shares
from boundagree.inputs.distinct import distinct_rows

RATER_SCORES = "bias_score", "slope_score", "noise_score"
WIDEST_NOISE = 2.5  # the limit of the SD of the raters' log variances, as in stan/model/coefficients.stan


@dataclass(frozen=True)
class Sampled(Replicated):
    """All raters have one design. Given covariates, the modelled CCC is the correlation of any two."""

    sampled = True
    by_rater = ("mu", "sigma")
    assumption = ""

    @property
    def drawn_together(self) -> bool:
        return False

    def blocks(self) -> list[Block]:
        variety = Block.independent(
            "raters", np.array([-1.5, -2.5, -1]), ([-1, -2.5, -1], [1.5, 1.25, 1.25]),
            lambda free: expit(free) * [1, 1, WIDEST_NOISE],
            {"variety": ["bias_share", "slope_share", "noise_sd"]},
        )  # fmt: skip
        return [variety, *super().blocks()]

    def effects(self, values: FloatArray) -> xr.Dataset:
        """Each rater's standard normal scores in the population."""
        parts = zip(RATER_SCORES, np.split(values, 3, axis=-1))
        variables = {name: (("chain", "draw", "rater"), own) for name, own in parts}
        return xr.Dataset(variables, {"rater": rater_labels(self.raters)})

    def latent(
        self,
        mu: FloatArray,
        sigma: FloatArray,
        most: FloatArray,
        cor: FloatArray,
        named: Mapping[str, FloatArray],
    ) -> Latent:
        loading, variety = (
            np.broadcast_to(np.sqrt(cor)[..., None], mu.shape),
            named["raters"].T[..., None, None],
        )
        bias, rest = np.sqrt((1 - loading**2) * variety[0]), np.sqrt((1 - loading**2) * (1 - variety[0]))
        return ReplicatedLatent(
            mu, sigma, most, cor, named.get("icc"), loading, bias, rest, *shares(named, mu)
        )

    def given_raters(
        self,
        mu: FloatArray,
        load: FloatArray,
        bias: FloatArray,
        rest: FloatArray,
        rater: IntArray,
        named: Mapping[str, FloatArray],
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        share, spread = named["raters"][:, 1:2], named["raters"][:, 2:]
        noise = np.sqrt(1 - share) * np.exp(spread * (named["noise_score"] - spread / 2) / 2)
        slope = np.sqrt(share) * named["slope_score"]
        return (
            mu + bias * named["bias_score"][:, rater],
            load + rest * slope[:, rater],
            rest * noise[:, rater],
        )

    def summed_layout(self, pooled: Pooled, n_patterns: int) -> Layout | None:
        if self.clustered or self.linked:
            return None
        ratings = pooled.ratings
        first, source = distinct_rows(pooled.rating_pattern, ratings.rater)
        n, size = len(first), 3 * len(self.raters)
        data = {"n_sources": n, "source": 1 + pooled.rating_pattern[first], "rater": 1 + ratings.rater[first]}
        data |= {"n_means": n, "n_pairs": n + self.replicated, "n_sampled": len(self.raters)}
        data |= {"n_effects": size, "n_innovations": size}
        return Layout(data, summed_cells(pooled, source, n), np.zeros((0, 2)))

    def layout(self, pooled: Pooled, n_patterns: int, exact: bool) -> Layout:
        """The approximation to the raters' likelihood starts flat: see inference/raters.py."""
        layout, n = super().layout(pooled, n_patterns, exact), len(self.raters)
        data: dict[str, Any] = layout.data | {"n_sampled": n, "rater": 1 + pooled.ratings.rater}
        return replace(
            layout, data=data | {name: data[name] + 3 * n for name in ("n_effects", "n_innovations")}
        )
