"""A formula, a family and the chosen rows of the data: all that a fit is conditional on."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from boundagree.arrays import BoolArray, FloatArray, IntArray
from boundagree.bounded.absent import Given, own_columns
from boundagree.bounded.families.base import Family, Ratings
from boundagree.bounded.families.choice import as_family
from boundagree.bounded.predictors import Predictors, build_predictors
from boundagree.clusters import cluster_names
from boundagree.errors import ArgumentError, DataError
from boundagree.inputs.covariates import covariates
from boundagree.inputs.distinct import distinct_rows
from boundagree.inputs.formula import parse_bounded
from boundagree.inputs.labels import groups
from boundagree.inputs.rows import choose_rows, frequencies
from boundagree.inputs.table import as_frame, check_raters, numbers


@dataclass(frozen=True)
class Pooled:
    """The distinct items, sorted by cluster and then by pattern, with how often each occurs.

    `guessed` marks those with a stand-in for an absent rater's covariate.
    """

    ratings: Ratings
    pattern: IntArray
    cluster: IntArray | None
    count: IntArray
    guessed: BoolArray

    @cached_property
    def rated(self) -> BoolArray:
        return ~np.isnan(self.ratings.scores)


@dataclass(frozen=True)
class Model:
    """`data` holds the rows used, with all the user's columns; `row` and `counts` follow its order.

    `row` is each data row's place in `pooled`, and `counts` the number of items that it stands for.
    `covariates` are those `given`, with stand-ins in their gaps.
    """

    predictors: Predictors
    family: Family
    exchangeable: bool
    data: pd.DataFrame
    given: Given
    covariates: pd.DataFrame
    counts_column: Hashable | None
    cluster_column: Hashable | None
    counts: IntArray
    row: IntArray
    pooled: Pooled
    dropped: str

    @property
    def raters(self) -> tuple[Hashable, ...]:
        return self.predictors.formula.raters

    @property
    def n_items(self) -> int:
        return int(self.pooled.count.sum())

    @cached_property
    def in_proportions(self) -> bool:
        """Whether scores are counts out of unequal trials, and so are compared as proportions."""
        return bool(np.ptp(self.pooled.ratings.trials[self.pooled.rated]) > 0)

    @cached_property
    def rough(self) -> tuple[FloatArray, FloatArray]:
        """Rough latent scores of the pooled items, and the variances of their errors."""
        return self.family.rough(self.pooled.ratings.evidence)

    @cached_property
    def location_and_scale(self) -> tuple[float, float]:
        """The mean and SD of the rough latent scores of all raters."""
        rated = self.pooled.rated
        weights = (self.pooled.count[:, None] * rated)[rated]
        scores, noise = (values[rated] for values in self.rough)
        mean = np.average(scores, weights=weights)
        variance = max(np.average((scores - mean) ** 2, weights=weights), np.average(noise, weights=weights))
        return float(mean), float(np.sqrt(variance))

    def used_columns(self) -> pd.DataFrame:
        """The columns that the model reads, cleaned, and no others."""
        names = [*self.raters, self.counts_column, *self.family.columns(self.raters)]
        columns: dict[Hashable, Any] = {n: numbers(self.data, n) for n in names if n in self.data.columns}
        if self.cluster_column in self.data.columns:
            columns[self.cluster_column] = pd.Categorical.from_codes(*groups(self.data, self.cluster_column))
        for name, values in self.given.values.items():
            raw = self.data.get(name, values)
            # Cleaning turns truth values into numbers and intervals into text, but groups keep their labels.
            labelled = raw.dtype.kind == "b" or isinstance(
                getattr(raw.dtype, "categories", 0), pd.IntervalIndex
            )
            columns[name] = (raw if labelled else values).array
        return pd.DataFrame(columns).set_axis(self.data.index)


def read_model(
    formula: str,
    data: Any,
    raters: Any,
    family: Any,
    exchangeable: bool = False,
    counts: Hashable | None = None,
    cluster: Hashable | None = None,
) -> Model:
    if not isinstance(exchangeable, bool | np.bool_):
        raise ArgumentError(f"`exchangeable` must be True or False, not {exchangeable!r}.")
    frame = as_frame(data)
    raters = check_raters(frame, raters, counts=counts)
    parsed, family = parse_bounded(formula, raters), as_family(family, len(raters))
    ratings, weights = family.read(frame, raters), frequencies(frame, counts)
    rated = ~np.isnan(ratings.scores)
    clean = covariates(frame, parsed.variables, raters)
    missing = {name: values.isna().to_numpy() for name, values in clean.items()}
    own = own_columns(parsed.variables, raters, clean.columns)
    for columns in own.values():
        for rater, name in columns.items():
            if not missing[name].all():
                missing[name] = missing[name] & rated[:, raters.index(rater)]
    clusters = None
    if cluster is not None:
        if cluster_names(cluster) != [cluster] or cluster in raters:
            raise ArgumentError("`cluster` must name one column, which says what cluster each item is in.")
        clusters = groups(frame, cluster)[0]
        missing[cluster] = clusters < 0
    rows = choose_rows(frame, rated, missing, weights, min_ratings=1)
    keep = slice(None) if rows.keep.all() else np.flatnonzero(rows.keep)
    frame, weights = frame.iloc[keep].copy(), weights[keep]
    _check_rated(raters, rated[keep])
    given = Given(clean.iloc[keep], weights, own)
    clean, guessed = given.filled(), given.values.isna().to_numpy().any(axis=1)
    predictors = build_predictors(parsed, clean.set_axis(frame.index), weights, bool(exchangeable))
    if clusters is not None:
        clusters = distinct_rows(clusters[keep])[1]
        _check_clusters(cluster, np.bincount(clusters, weights))

    keys = [predictors.pattern, ratings.scores[keep]]
    if guessed.any():
        keys.append(guessed)
    if family.columns(raters):  # otherwise the scores settle the evidence
        keys += [ratings.evidence[keep], ratings.trials[keep]]
    first, row = distinct_rows(*([] if clusters is None else [clusters]), *keys)
    original = np.flatnonzero(rows.keep)[first]
    pooled = Pooled(
        Ratings(ratings.scores[original], ratings.evidence[original], ratings.trials[original]),
        predictors.pattern[first],
        None if clusters is None else clusters[first],
        np.bincount(row, weights).astype(np.int64),
        guessed[first],
    )
    return Model(
        predictors, family, bool(exchangeable), frame, given, clean, counts, cluster, weights, row, pooled,
        rows.note,
    )  # fmt: skip


def _check_rated(raters: tuple[Hashable, ...], rated: BoolArray) -> None:
    for rater, own in zip(raters, rated.T):
        if not own.any():
            raise DataError(f"{rater!r} rated none of the items used. Remove them from `raters`.")


def _check_clusters(name: Hashable, sizes: np.ndarray) -> None:
    if len(sizes) < 2:
        raise DataError(f"{name!r} has one value, so there are no clusters to compare. Leave out cluster=.")
    if sizes.max() < 2:
        raise DataError(
            f"No two items share a value of {name!r}, so they are not clustered. Leave out cluster=."
        )
