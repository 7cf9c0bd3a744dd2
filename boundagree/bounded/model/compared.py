"""From a long model to one whose ratings stand side by side, which is what measures and checks work on."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from boundagree.arrays import IntArray
from boundagree.bounded.model.absent import Given
from boundagree.bounded.model.predictors import Predictors
from boundagree.bounded.model.rows import Model
from boundagree.bounded.numerics.table import Pooled, RatingTable
from boundagree.bounded.structures.compared import Compared, ComparedAtRandom
from boundagree.bounded.structures.latent import Matrices
from boundagree.bounded.structures.replicates import Members, Replicated
from boundagree.inputs.covariates import own_column
from boundagree.inputs.distinct import distinct_rows

SIDES = ("one rater", "another rater")
MIXED = "mixed"
_MOST_PAIRS = 60_000  # unless there are more ratings, since each is compared at least once
_CYCLES = (2, 3, 5, 7)


def side_by_side(model: Model) -> Model:
    source, table, names = model.structure, model.pooled.ratings, model.long
    assert isinstance(source, Replicated) and names is not None and model.position is not None
    cells = _pairs(table) if source.sampled else _sets(table, len(model.raters))
    raters, present = SIDES if source.sampled else model.raters, cells >= 0
    lead = cells.max(axis=1)
    rows = np.argsort(model.position)[np.where(present, cells, lead[:, None])]  # of the data

    covariates = _frame(model.covariates, rows, raters)
    frame = _shared(model.data.drop(columns=[names.score, names.rater]), rows)
    own = {
        name: {r: own_column(name, r) for r in raters} for name in model.covariates if name not in covariates
    }
    for name in [*own, *(name for name in model.family.columns([names.score]) if name in model.data.columns)]:
        values = model.covariates[name] if name in own else model.data[name]
        frame = frame.assign(**{own_column(name, r): values.array.take(at) for r, at in zip(raters, rows.T)})
    for rater, at, has in zip(raters, rows.T, present.T):
        frame[rater] = model.data[names.score].array.take(np.where(has, at, -1), allow_fill=True)

    predictors = _predictors(model.predictors, raters, model.predictors.pattern[rows], own, source.sampled)
    row, column = np.nonzero(present)
    at, item = cells[present], table.item[lead]
    members = np.column_stack([item, *(table.rater[cells].T if source.sampled else ())])
    # Rows of one item are alike, as the items of a cluster are.
    cluster = item if model.pooled.cluster is None else model.pooled.cluster[item]
    ones = np.ones(len(cells), dtype=np.int64)
    side = RatingTable(row, column, table.score[at], table.evidence[at], table.trials[at])
    pooled = Pooled(side, predictors.pattern, cluster, ones, np.zeros(len(cells), dtype=bool), members)

    empty_row, empty_column = np.nonzero(~present)
    who = Members.of(model.pooled, np.append(np.arange(len(table)), lead[empty_row]))
    who = replace(who, rater=np.append(table.rater, empty_column))
    cells[~present] = len(table) + np.arange(len(empty_row))
    structure = (ComparedAtRandom if source.sampled else Compared)(
        raters, source.exchangeable, source.clustered, source=source, members=who, cells=cells
    )
    return Model(
        predictors, model.family, structure, frame, Given(covariates, ones, {}), covariates, None,
        names.item if model.cluster_column is None else model.cluster_column, ones, np.arange(len(cells)),
        pooled, model.dropped,
    )  # fmt: skip


def _occasions(table: RatingTable) -> IntArray:
    """What compared ratings share: their item, and their occasion if they have one."""
    return table.item if table.occasion is None else distinct_rows(table.item, table.occasion)[1]


def _pairs(table: RatingTable) -> IntArray:
    """Ratings by two raters, in both orders. Of very many, each is paired with a few others at random."""
    group = _occasions(table)
    if len(distinct_rows(group, table.rater)[0]) == group.max() + 1:  # raters never met on an occasion
        group = table.item
    order = np.lexsort((np.random.default_rng(0).random(len(group)), group))
    size = np.bincount(group)
    start, size = (size.cumsum() - size)[group[order]], size[group[order]]
    place, found = np.arange(len(order)) - start, []
    n_steps = min(max(_MOST_PAIRS // len(order), 1), int(size.max()) // 2)
    for step in range(1, n_steps + 1):
        # Half way round the circle, each pair would come up twice.
        used = (2 * step < size) | ((2 * step == size) & (place < step))
        ahead = start + (place + step) % size
        partner = order[ahead]
        used &= table.rater[order] != table.rater[partner]
        found.append(np.column_stack([order, partner])[used])
    pairs = np.vstack([*found, *(own[:, ::-1] for own in found)])
    item = table.item[pairs[:, 0]]
    return pairs[np.argsort(item, kind="stable")]


def _sets(table: RatingTable, n_raters: int) -> IntArray:
    """A rating by each rater, or -1. Replicates that are not linked are combined in turn with the others'."""
    group = _occasions(table)
    cell = group * n_raters + table.rater
    order = np.lexsort((np.random.default_rng(0).random(len(cell)), cell))
    size = np.bincount(cell, minlength=(group.max() + 1) * n_raters).reshape(-1, n_raters)
    start = size.cumsum().reshape(size.shape) - size
    # With a prime number of turns, any two raters' replicates meet equally often.
    most = int(size.max())
    cycle = 1 if most == 1 else next((n for n in _CYCLES if n >= most), most)
    first, step = np.divmod(np.arange(cycle * min(cycle, _CYCLES[-1])), min(cycle, _CYCLES[-1]))
    turn = (first[:, None] + step[:, None] * np.arange(n_raters)) % cycle
    chosen = order.take(start[:, None] + turn % np.maximum(size, 1)[:, None], mode="clip")
    return np.where(size[:, None] > 0, chosen, -1).reshape(-1, n_raters)


def _alike(values: pd.Series, rows: IntArray) -> np.ndarray:
    codes = pd.factorize(values.astype(str) if values.dtype == object else values)[0]
    return (codes[rows] == codes[rows[:, :1]]).all(axis=1)


def _frame(covariates: pd.DataFrame, rows: IntArray, raters: tuple[Hashable, ...]) -> pd.DataFrame:
    """A covariate that differs within some row gets a column for each rater."""
    columns: dict[Hashable, Any] = {}
    for name, values in covariates.items():
        names = [name] if _alike(values, rows).all() else [own_column(name, rater) for rater in raters]
        columns |= {own: values.array.take(at) for own, at in zip(names, rows.T)}
    return pd.DataFrame(columns, pd.RangeIndex(len(rows)))


def _shared(data: pd.DataFrame, rows: IntArray) -> pd.DataFrame:
    """The columns' values in each row. Labels that differ within one are "mixed", and numbers missing."""
    frame = data.iloc[rows[:, 0]].copy()
    for name, values in data.items():
        if not (alike := _alike(values, rows)).all():
            labels = frame[name].astype(object).where(alike, MIXED)
            frame[name] = labels if values.nunique() <= 20 else frame[name].where(alike)
    return frame


def _predictors(
    fitted: Predictors,
    raters: tuple[Hashable, ...],
    patterns: IntArray,
    own: dict[Any, dict[Hashable, str]],
    sampled: bool,
) -> Predictors:
    if not sampled:
        return replace(fitted, pattern=patterns[:, 0])
    (first, pattern), old = distinct_rows(patterns), fitted.matrices
    at = patterns[first].T
    mean, var = (
        replace(part, designs=tuple(
            replace(design, sources={name: own.get(name, {}).get(rater, name) for name in design.sources})
            for design in part.designs for rater in raters
        ))
        for part in (fitted.mean, fitted.var)
    )  # fmt: skip
    formula = replace(fitted.formula, raters=raters, mean=fitted.formula.mean[:2], var=fitted.formula.var[:2])
    matrices = Matrices(old.mean[0, at], old.var[0, at], old.agreement[at[0]])
    return Predictors(formula, mean, var, fitted.agreement, matrices, pattern)
