"""From the user's formula and data to a fitted log-linear model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from boundagree.arrays import BoolArray, IntArray
from boundagree.categorical.cells import BUILT_IN, make_scale
from boundagree.categorical.fit import fit_formula
from boundagree.categorical.formula import PAIR, Formula, complete, read_formula
from boundagree.categorical.model import LogLinearFit
from boundagree.categorical.sample import Items, Sample, pool
from boundagree.clusters import cluster_names, count_clusters
from boundagree.errors import ArgumentError, DataError, FormulaError, suggest
from boundagree.inputs.categories import is_table, read_categories, table_to_frame
from boundagree.inputs.covariates import covariates, locate, refuse_scores
from boundagree.inputs.labels import groups
from boundagree.inputs.pooling import read_pooled
from boundagree.inputs.rows import choose_rows
from boundagree.inputs.table import as_frame, check_describes_items, check_raters
from boundagree.inputs.terms import parse_sides

# Margins fitted to tables of n items inflate a log odds ratio by about 1/n of itself, or more.
_LEAST_ITEMS_PER_PAIR = 10
_FEW_PAIRS = 10


def loglinear(
    formula: str,
    data: Any,
    raters: Sequence[Hashable] | None = None,
    *,
    levels: Iterable[Any] | None = None,
    scores: Sequence[float] | Mapping[Any, float] | None = None,
    counts: Hashable | None = None,
    cluster: str | Sequence[str] | None = None,
    strict: bool = True,
) -> LogLinearFit:
    r"""Fit a log-linear model of agreement on a categorical scale.

    With ``~ margins + exact + association`` the expected count of items that one rater puts in category
    i and the other in j is

    .. math:: \log m_{ij} = \lambda + \lambda_i + \lambda_j + \delta I(i = j) + \beta u_i u_j.

    The fit conditions on the number of items with each pattern of covariates, so it equals the Poisson
    regression with one intercept per pattern, and covariates may be continuous.

    Parameters
    ----------
    formula : str
        Terms from `margins`, `margin(level)`, a rater's name, `exact`, `exact_by_level`, `association`,
        `symmetry` and `distance`, crossed with any covariates. A left-hand side names a column of counts.
        Without margins or `symmetry`, each rater gets their own margins, crossed with the covariates.
    data : DataFrame, or table of counts
        One row per item and one column per rater. Without `raters`: a square table, or a stack of them
        as a DataArray whose other dimensions are covariates.
    raters : list of column names, optional
        Or two dimensions of a DataArray. With three or more, all pairs are fitted at once: each rater has
        their own margins in each pair, the item is the cluster, and `pair` can be a covariate.
    levels : list, optional
        The categories from lowest to highest. Needed where order matters and the ratings are plain text.
    scores : list or dict, optional
        The u of `association`. By default value - minimum + 1 for numbers, and otherwise 1..K.
    counts : column name, optional
        The same as a left-hand side.
    cluster : column name, or list of two that are crossed, optional
        Intervals, tests and the AIC then allow for dependence within these clusters.
    strict : bool
        If False, margins are fitted as written even where they could pass for agreement.

    Returns
    -------
    LogLinearFit

    References
    ----------
    Hunt et al. (2015), doi:10.1093/annhyg/mev011.

    Examples
    --------
    >>> import boundagree as ba
    >>> table = [[347, 44, 19], [43, 50, 30], [8, 29, 41]]
    >>> model = ba.loglinear("~ margins + exact + association", table)
    >>> round(model.odds_ratios().estimate.sel(row=1, column=2).item(), 1)
    6.1
    """
    left, written = parse_sides(formula, special=["margin"])
    if left is not None and counts is not None and str(counts) != left:
        raise ArgumentError(f"The counts are given twice, as {left!r} and {counts!r}. Keep one.")
    left = left if counts is None else str(counts)
    if levels is not None and not isinstance(levels, str | set | frozenset) and isinstance(levels, Iterable):
        levels = list(levels)
    if is_table(data, raters):
        frame, raters, counts = table_to_frame(data, raters, levels)
        left = None
    else:
        frame = as_frame(data)
        found = None if left is None else locate(frame, left)
        counts = left if found is None else found
    raters = check_raters(frame, raters)
    model = read_formula(written, tuple(map(str, raters)), left)
    _check_names(model, frame, counts)
    used = [*raters, *(own for name in model.variables if (own := locate(frame, name)) is not None)]
    read = partial(_read_sample, model, raters, levels, scores, cluster)
    sample, note = read_pooled(frame, used + cluster_names(cluster), counts, read)
    model = complete(model, sample.scale, strict)
    _check_pairs(model, sample)
    return LogLinearFit(fit_formula(model, sample), note)


def _check_names(formula: Formula, frame: pd.DataFrame, counts: Hashable | None) -> None:
    reserved = {effect.kind for term in formula.terms for effect in term.effects} & set(BUILT_IN)
    reserved |= set(formula.raters) & set(BUILT_IN)
    special = [*BUILT_IN, PAIR] if len(formula.raters) > 2 else list(BUILT_IN)
    reserved |= set(formula.variables) & {PAIR} & set(special)
    for name in sorted(reserved):
        if locate(frame, name) is not None and name != counts:
            raise FormulaError(
                f"{name!r} is both a term of log-linear formulas and a column of the data. Rename the "
                f"column, as in data.rename(columns={{{name!r}: '{name}_'}}), and use the new name for it."
            )
    refuse_scores(formula.variables, formula.raters)
    if counts is not None and str(counts) in (*formula.raters, *formula.variables):
        raise FormulaError(
            f"{counts!r} is given as the column of counts, so it cannot also be a rater or a covariate. "
            "If each row is one item, start the formula with '~'."
        )
    if counts in BUILT_IN and locate(frame, str(counts)) is None:
        raise FormulaError(
            f"Left of '~' stands a column of counts. To let {counts} depend on a covariate x, write "
            f"'~ x * {counts}'."
        )
    for name in formula.variables:
        if name in BUILT_IN and locate(frame, name) is None:
            raise FormulaError(f"The term {name} can be crossed with others, but not put inside a function.")
        if name not in special and locate(frame, name) is None:
            nearest = suggest(name, [*special, *frame.columns])
            raise FormulaError(f"{name!r} is neither a term nor a column of the data. {nearest}")


def _read_sample(
    formula: Formula,
    raters: Sequence[Hashable],
    levels: Iterable[Any] | None,
    scores: Any,
    cluster: str | Sequence[str] | None,
    frame: pd.DataFrame,
    weights: IntArray,
) -> tuple[Sample, str]:
    """The usable items, and a sentence on those left out."""
    categories = read_categories(frame, raters, levels)
    values = covariates(frame, [name for name in formula.variables if name != PAIR or len(raters) == 2])
    for name in cluster_names(cluster):
        check_describes_items(frame, name, "cluster column", raters)
    clusters = {name: groups(frame, name)[0] for name in cluster_names(cluster)}
    missing: dict[Hashable, BoolArray] = {name: pd.isna(column.array) for name, column in values.items()}
    missing |= {name: codes < 0 for name, codes in clusters.items()}
    rows = choose_rows(frame, categories.codes >= 0, missing, weights)
    items = Items(values, categories.codes, clusters, weights)
    items = (items if rows.keep.all() else items.take(np.flatnonzero(rows.keep))).distinct()
    count_clusters(items.clusters)
    return pool(formula.raters, make_scale(categories, items.codes, scores), items), rows.note


def _check_pairs(formula: Formula, sample: Sample) -> None:
    if not formula.by_pair:
        return
    n_pairs = len(sample.parts(by_pair=True))
    if n_pairs > _FEW_PAIRS and (mean := sample.totals.sum() / n_pairs) < _LEAST_ITEMS_PER_PAIR:
        raise DataError(
            f"The {n_pairs:,} pairs of raters share only {mean:.1f} items on average, and margins for each "
            "pair would inflate the odds ratios. Keep the raters who rated most, or write `margins` with "
            "strict=False to give all raters the same margins, which counts their biases as disagreement."
        )
