"""From one row per rating to one row per item."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from boundagree.arrays import BoolArray, IntArray
from boundagree.errors import ArgumentError, DataError
from boundagree.inputs.covariates import own_column
from boundagree.inputs.distinct import distinct_rows
from boundagree.inputs.labels import groups
from boundagree.inputs.table import MAX_CELLS, as_frame, column, describe_rows, plural
from boundagree.inputs.values import blank


def widen(data: Any, item: Hashable | list[Hashable], rater: Hashable, score: Hashable) -> pd.DataFrame:
    """Turn one row per rating into one row per item, with one column per rater.

    Parameters
    ----------
    data : DataFrame
        A pandas, Polars or Arrow table with one row per rating.
    item : column name or list of them
        What identifies an item.
    rater, score : column name
        Who gave the rating, and the rating.

    Returns
    -------
    DataFrame
        The `item` columns, sorted; a column named after each rater, missing where they gave no rating; and
        the other columns. One that varies within an item becomes a column `name[rater]` for each rater,
        which a formula's `mean` and `var` refer to as `name`.

    Raises
    ------
    DataError
        If a rater rated an item twice. Nothing is averaged.

    Examples
    --------
    >>> import boundagree as ba
    >>> long = {"slide": [1, 1, 2, 2], "reader": ["A", "B", "A", "B"], "til": [10, 15, 60, 50]}
    >>> ba.widen(long, item="slide", rater="reader", score="til")
       slide   A   B
    0      1  10  15
    1      2  60  50
    """
    frame = as_frame(data)
    keys = list(item) if isinstance(item, list | tuple) else [item]
    roles = [*keys, rater, score]
    scores = [column(frame, name) for name in roles][-1]
    if not keys or len(set(roles)) < len(roles):
        raise ArgumentError("`item`, `rater` and `score` must name different columns.")
    rated = ~blank(scores)
    item_codes = [groups(frame, key)[0] for key in keys]
    who, raters = groups(frame, rater)
    known = np.ones(len(frame), dtype=bool)
    for name, codes in zip(roles, [*item_codes, who]):
        if (orphan := rated & (codes < 0)).any():
            raise DataError(
                f"{name!r} is missing for {plural(orphan.sum(), 'rating')} ({describe_rows(frame, orphan)}). "
                "Fill it in, or drop those rows."
            )
        known &= codes >= 0
    if not rated.any():
        raise DataError(f"{score!r} holds no ratings.")
    if not known.all():
        frame, rated, who, item_codes = frame[known], rated[known], who[known], [c[known] for c in item_codes]

    first, which = distinct_rows(*item_codes)
    if len(first) * len(raters) > MAX_CELLS:
        raise DataError(
            f"{len(first):,} items by {len(raters):,} raters is past the limit of {MAX_CELLS:,} cells. Check "
            f"that {rater!r} names the raters."
        )
    cell = who * len(first) + which
    source = np.full(len(raters) * len(first), -1)
    source[cell] = np.arange(len(frame))
    source[cell[rated]] = np.flatnonzero(rated)
    if (repeated := rated & (source[cell] != np.arange(len(frame)))).any():
        raise _rated_twice(frame, [*keys, rater], cell, rated, repeated)
    rows = dict(zip(raters, source.reshape(len(raters), -1)))

    wide = [(key, _take(column(frame, key), first)) for key in keys]
    wide += [(label, _take(column(frame, score), own)) for label, own in rows.items()]
    for name, values in frame.items():
        if name in roles:
            continue
        if (shared := _shared_rows(values, which, len(first))) is not None:
            wide.append((name, _take(values, shared)))
        else:
            wide += [(own_column(name, label), _take(values, own)) for label, own in rows.items()]
    if len(columns := dict(wide)) < len(wide):
        twice = next(name for name, values in wide if columns[name] is not values)
        raise DataError(
            f"The wide table would have two columns named {twice!r}. Rename that column or rater."
        )
    return pd.DataFrame(columns, copy=False)


def _take(values: pd.Series, rows: IntArray) -> Any:
    array = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    return pd.api.extensions.take(array, rows, allow_fill=True)


def _shared_rows(values: pd.Series, which: IntArray, n_items: int) -> IntArray | None:
    """A row that holds each item's one value (-1 if it has none), or None if the values vary within items."""
    present = np.flatnonzero(~blank(values))
    rows = np.full(n_items, -1)
    rows[which[present]] = present
    same = values.array.take(present) == values.array.take(rows[which[present]])
    return rows if same.all() else None


def _rated_twice(
    frame: pd.DataFrame, names: list[Hashable], cell: IntArray, rated: BoolArray, repeated: BoolArray
) -> DataError:
    cells = np.unique(cell[repeated])
    cases = []
    for one in cells[:5]:
        rows = rated & (cell == one)
        labels = ", ".join(f"{name} {column(frame, name).iloc[np.argmax(rows)]}" for name in names)
        cases.append(f"  {labels} ({describe_rows(frame, rows)})")
    return DataError(
        "\n".join(
            [f"The same rater rated the same item more than once in {plural(len(cells), 'case')}:", *cases]
        )
        + "\nKeep one rating of each, or add the column that tells them apart to item=[...]."
    )
