"""The result of `bln`."""

import copy
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from boundagree import storage
from boundagree.bounded import prediction, printing
from boundagree.bounded.checks import pointwise, predictive, replication
from boundagree.bounded.families.base import Family
from boundagree.bounded.families.choice import restore_family
from boundagree.bounded.latent import Coefficients
from boundagree.bounded.measures import agreement, contrast, table
from boundagree.bounded.model import Model, read_model
from boundagree.bounded.sampler import Diagnostics
from boundagree.draws import describe
from boundagree.plots import kinds
from boundagree.report import Block, Printable

KIND = "bln"


@dataclass(frozen=True, eq=False, repr=False)
class BoundedFit(Printable):
    """A fitted logit-normal model of agreement. Print it for an overview.

    Attributes
    ----------
    diagnostics
        The worst `r_hat` and bulk `ess` of any coefficient, the `divergences`, and whether all `passed`.
    priors, seed, engine
        As used.
    notes
        What the printed fit says of items left out, and of estimates that the prior decides.
    """

    model: Model
    _posterior: xr.Dataset
    _sample_stats: xr.Dataset
    diagnostics: Diagnostics
    priors: str | Mapping[str, Any]
    seed: int
    engine: str
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "priors", copy.deepcopy(self.priors))

    @property
    def posterior(self) -> xr.Dataset:
        """Draws of `beta_mean`, `beta_var` and `beta_ccc` or `beta_cor`, in the covariates' own units.

        Three or more raters add `precision`, each rater's log signal-to-noise ratio less the raters' mean.
        Clusters add `icc`, the two intracluster correlations.
        """
        return self._posterior.assign_attrs(seed=self.seed, engine=self.engine).copy(deep=True)

    @property
    def sample_stats(self) -> xr.Dataset:
        """The sampler's statistics, by ArviZ's names."""
        return self._sample_stats.copy(deep=True)

    @property
    def n_items(self) -> int:
        """The number of items used."""
        return self.model.n_items

    @property
    def formula(self) -> str:
        """The formula, with the parts that were left out filled in."""
        return str(self.model.predictors.formula)

    @property
    def raters(self) -> tuple[Hashable, ...]:
        """The raters' column names."""
        return self.model.raters

    @property
    def family(self) -> Family:
        """The family."""
        return self.model.family

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients.from_posterior(self._posterior)

    def _label(
        self, variables: Mapping[str, tuple[tuple[str, ...], np.ndarray]], coords: Mapping[str, Any]
    ) -> xr.Dataset:
        """A Dataset from {name: (other dimensions, array)}, whose first axis is the chains end to end."""
        shape = self._sample_stats["lp"].shape
        labelled = {
            n: (("chain", "draw", *dims), v.reshape(*shape, *v.shape[1:]))
            for n, (dims, v) in variables.items()
        }
        return xr.Dataset(labelled, {**self._sample_stats.coords, **coords})

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """The posterior of each coefficient by part, rater and term, with R-hat and ESS."""
        rows: dict[tuple[str, Hashable, str], np.ndarray] = {}
        for part in self.model.predictors.parts:
            beta = self._posterior[f"beta_{part.name}"].values
            shared = beta.ndim == 3 or self.model.exchangeable
            for r, rater in enumerate([""] if shared else self.raters):
                own = beta if beta.ndim == 3 else beta[:, :, r]
                rows |= {(part.name, rater, part.terms[j]): own[..., j] for j in part.places(r)}
        if "precision" in self._posterior and not self.model.exchangeable:
            rows |= {
                ("precision", r, ""): self._posterior["precision"].values[..., i]
                for i, r in enumerate(self.raters)
            }
        if "icc" in self._posterior:
            rows |= {
                ("icc", "", icc["component"].item()): icc.values
                for icc in self._posterior["icc"].transpose("component", ...)
            }
        # Levels in order of appearance keep the index sorted, so that .loc["mean", "patient"] is direct.
        codes, levels = zip(*(pd.factorize(np.array(key, dtype=object)) for key in zip(*rows)))
        index = pd.MultiIndex(levels, codes, names=["part", "rater", "term"])
        return describe(np.stack(list(rows.values()), axis=-1), level, index)

    predict = prediction.predict
    log_likelihood = pointwise.log_likelihood
    loo = pointwise.loo
    agreement = agreement.agreement
    agreement_table = table.agreement_table
    contrast = contrast.contrast
    check = predictive.check
    replicate = replication.replicate
    plot = kinds.plot

    def to_datatree(self, log_likelihood: bool | None = None) -> xr.DataTree:
        """The draws, the sampler's statistics and the scores, in ArviZ's layout.

        ArviZ's LOO needs `log_likelihood`, which by default is included up to 50 million values.
        """
        if log_likelihood is None:
            log_likelihood = self.n_items * len(self._coefficients) <= 5e7
        pointwise = {"log_likelihood": self.log_likelihood()} if log_likelihood else {}
        return xr.DataTree.from_dict(self._groups() | pointwise)

    def _groups(self) -> dict[str, xr.Dataset]:
        scores = self.model.pooled.ratings.scores[self.model.row]
        observed = xr.Dataset({"score": (("item", "rater"), scores)}, {"rater": self._posterior["rater"]})
        return {"posterior": self.posterior, "sample_stats": self.sample_stats, "observed_data": observed}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fit to a netCDF file for `ba.load`, with the index and the columns that it uses."""
        model = self.model
        meta = {
            name: getattr(self, name) for name in ("formula", "raters", "priors", "seed", "engine", "notes")
        }
        meta |= {
            "family": [type(self.family).__name__, self.family.arguments()],
            "diagnostics": asdict(self.diagnostics),
        }
        meta |= {
            "exchangeable": model.exchangeable,
            "counts": model.counts_column,
            "cluster": model.cluster_column,
        }
        meta["simulated"] = bool(model.data.attrs.get("simulated"))
        storage.write(path, KIND, meta, self._groups(), {"data": model.used_columns()})

    def _report(self) -> Sequence[Block]:
        return self._blocks

    @cached_property
    def _blocks(self) -> Sequence[Block]:
        return printing.report(self)


def restore(saved: storage.Saved) -> BoundedFit:
    """The fit in a file of this kind."""
    meta, groups = saved.meta, saved.groups
    saved.frames["data"].attrs["simulated"] = meta["simulated"]
    model = read_model(
        meta["formula"], saved.frames["data"], meta["raters"], restore_family(*meta["family"]),
        meta["exchangeable"], meta["counts"], meta["cluster"],
    )  # fmt: skip
    return BoundedFit(
        model, groups["posterior"].drop_attrs(), groups["sample_stats"], Diagnostics(**meta["diagnostics"]),
        meta["priors"], meta["seed"], meta["engine"], meta["notes"],
    )  # fmt: skip
