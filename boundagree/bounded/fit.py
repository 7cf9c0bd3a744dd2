"""The result of `bln`."""

import copy
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Concatenate

import xarray as xr

from boundagree import storage
from boundagree.bounded import saving
from boundagree.bounded.checks import predictive
from boundagree.bounded.families.base import Family
from boundagree.bounded.inference.diagnostics import Diagnostics
from boundagree.bounded.measures import agreement, contrast, summary, table
from boundagree.bounded.measures.raters import rater_effects
from boundagree.bounded.model.rows import Model
from boundagree.bounded.posterior import Posterior
from boundagree.bounded.predictive import latent, pointwise, replication
from boundagree.bounded.report import printing
from boundagree.plots import kinds
from boundagree.report import Block, Printable


def _method[**P, Result](
    function: Callable[Concatenate[Posterior, P], Result], compared: bool = True
) -> Callable[Concatenate[BoundedFit, P], Result]:
    """A function of a posterior, as a method of the fit. Most want an item's ratings side by side."""

    @wraps(function)
    def method(self: BoundedFit, /, *args: P.args, **kwargs: P.kwargs) -> Result:
        return function(self._posterior.compared if compared else self._posterior, *args, **kwargs)

    return method


@dataclass(frozen=True, eq=False, repr=False)
class BoundedFit(Printable):
    """A fitted logit-normal model of agreement. Print it for an overview.

    Attributes
    ----------
    diagnostics
        The worst `r_hat` and bulk or tail `ess` of any coefficient, the `divergences`, and whether all
        `passed`.
    priors, seed, engine
        As used.
    notes
        What the printed fit says of items left out, and of estimates that the prior decides.
    """

    model: Model
    _draws: xr.Dataset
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
        Clusters add `icc`, the two intracluster correlations. Replicates add `lasting`, the share of a
        rater's errors that a replicate repeats, and if linked `occasion`. Random raters add `raters`, which
        describes their population, and each one's standard normal `bias_score`, `slope_score` and
        `noise_score`.
        """
        return self._draws.assign_attrs(seed=self.seed, engine=self.engine).copy(deep=True)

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
    def _posterior(self) -> Posterior:
        return Posterior(self.model, self._draws, self.seed)

    summary = _method(summary.summary)
    predict = _method(latent.predict, compared=False)
    log_likelihood = _method(pointwise.log_likelihood, compared=False)
    loo = _method(pointwise.loo, compared=False)
    agreement = _method(agreement.agreement)
    agreement_table = _method(table.agreement_table)
    contrast = _method(contrast.contrast)
    rater_effects = _method(rater_effects, compared=False)
    check = _method(predictive.check)
    replicate = _method(replication.replicate, compared=False)
    plot = _method(kinds.plot)

    def to_datatree(self, log_likelihood: bool | None = None) -> xr.DataTree:
        """The draws, the sampler's statistics and the scores, in ArviZ's layout.

        ArviZ's LOO needs `log_likelihood`, which by default is included up to 50 million values.
        """
        if log_likelihood is None:
            log_likelihood = self.n_items * len(self._posterior.coefficients) <= 5e7
        pointwise = {"log_likelihood": self.log_likelihood()} if log_likelihood else {}
        observed = saving.observed_data(self.model, expand=log_likelihood)
        return xr.DataTree.from_dict(self._groups() | {"observed_data": observed} | pointwise)

    def _groups(self) -> dict[str, xr.Dataset]:
        return {"posterior": self.posterior, "sample_stats": self.sample_stats}

    def save(self, path: str | os.PathLike[str], *, index: bool = False) -> None:
        """Write the fit to a netCDF file for `ba.load`, with the columns that the model uses and no others.

        Rows and clusters are numbered from 0, since their labels often name patients. `index=True` keeps
        those labels. A pickle of the fit holds what the file does by default.
        """
        saved = self._contents(index)
        storage.write(path, saved.kind, saved.meta, saved.groups, saved.frames)

    def _contents(self, labelled: bool) -> storage.Saved:
        settings = {name: getattr(self, name) for name in saving.SETTINGS}
        return saving.contents(self.model, self._groups(), self.diagnostics, settings, labelled)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._contents(labelled=False),)

    def __deepcopy__(self, memo: Any = None) -> BoundedFit:
        return self  # it cannot change, and a copy made as a pickle is would lose its labels

    __copy__ = __deepcopy__

    def _report(self) -> Sequence[Block]:
        return self._blocks

    @cached_property
    def _blocks(self) -> Sequence[Block]:
        return printing.report(
            self._posterior.compared, self.diagnostics, self.priors, self.engine, self.notes
        )


def restore(saved: storage.Saved) -> BoundedFit:
    """The fit in a file of this kind."""
    model, diagnostics, settings = saving.read(saved)
    return BoundedFit(
        model, saved.groups["posterior"].drop_attrs(), saved.groups["sample_stats"], diagnostics, **settings
    )
