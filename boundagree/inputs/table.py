"""Columns of the user's table as clean arrays, whatever their dtype."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from boundagree.arrays import BoolArray, FloatArray, IntArray
from boundagree.errors import ArgumentError, DataError, ScoreError, suggest, warn
from boundagree.inputs.values import as_number, blank, distinct_values, floats, recode, sort_labels, tidy

MAX_CELLS = 10**8
MAX_COUNT = 10**12
_ROWS_SHOWN = 5
_UNSEEN = re.compile(r"[\s\0\xad\u200b\ufeff]+")


def as_frame(data: Any, needed: Iterable[Hashable] | None = None) -> pd.DataFrame:
    """The table as pandas. A pandas frame is returned as it is, so callers must only read it.

    Of another table, only the `needed` columns are converted (`x` stands for `x[rater]` too, and None for
    nothing). If one is absent all are, so that an error can offer the nearest names.
    """
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            raise DataError(f"The columns in `data` do not form a table: {error}.") from None
    table = nw.from_native(data, eager_only=True, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        raise ArgumentError(
            "`data` must be a pandas, Polars or Arrow table with one row per item and one column per "
            f"rater, not {type(data).__name__}."
        )
    if wanted := {str(name) for name in needed or () if name is not None}:
        matches = [[c for c in table.columns if c == name or c.startswith(f"{name}[")] for name in wanted]
        if all(matches):
            table = table[:, [c for c in table.columns if any(c in match for match in matches)]]
    return pd.DataFrame({series.name: _to_pandas(series) for series in table.iter_columns()}, copy=False)


def _to_pandas(series: nw.Series) -> Any:
    if series.implementation.is_pyarrow():
        try:
            return series.to_native().to_pandas()
        except (
            ValueError,
            NotImplementedError,
        ):  # a type that only Arrow has must not stop the other columns
            return pd.Series(pd.arrays.ArrowExtensionArray(series.to_native()))
    # Polars' own to_pandas() needs pyarrow, which its users may not have.
    if isinstance(series.dtype, nw.Enum):
        return pd.Categorical(series.to_numpy(), list(series.dtype.categories), ordered=True)
    if series.dtype == nw.Categorical:
        return pd.Categorical(series.to_numpy())
    if series.dtype in (nw.Date, nw.Int128):
        return pd.Series(series.to_list(), dtype=object)
    values = series.to_numpy()
    return pd.Series(values, dtype=values.dtype, copy=False) if values.ndim == 1 else list(values)


def column(frame: pd.DataFrame, name: Hashable, role: str = "column") -> pd.Series:
    """The one column or index level called `name`; `role` is what an error calls it."""
    try:
        found = name in frame.columns
    except TypeError:
        raise ArgumentError(
            f"The {role} must be the name of one column, not the {type(name).__name__} {name!r:.60}."
        ) from None
    if found:
        values = frame[name]
        if isinstance(values, pd.DataFrame):
            raise DataError(f"The data have {values.shape[1]} columns named {name!r}. Rename all but one.")
        return values if getattr(values.dtype, "isnative", True) else values.astype(values.dtype.name)
    levels = [level for level in frame.index.names if level is not None]
    if levels.count(name) == 1:
        return pd.Series(frame.index.get_level_values(name), frame.index, name=name)
    remedy = suggest(name, [*frame.columns, *levels])
    if frame.shape[1] == 1 and (separator := re.search("[;,\t]", str(frame.columns[0]))):
        remedy = f"They have a single column, {frame.columns[0]!r}: read the file with sep={separator[0]!r}."
    raise DataError(f"The {role} {name!r} is not in the data. {remedy}")


def check_describes_items(frame: pd.DataFrame, name: Hashable, role: str, raters: Sequence[Hashable]) -> None:
    """Refuse a column that is absent, or that holds ratings."""
    column(frame, name, role)
    if name in raters:
        raise ArgumentError(
            f"The {role} {name!r} holds a rater's ratings. Use a column that describes the items."
        )


def check_raters(
    frame: pd.DataFrame, raters: Any, at_most: int | None = None, counts: Any = None
) -> tuple[Hashable, ...]:
    """The names of two or more different columns, none of them the column of `counts`."""
    if isinstance(raters, str | set | frozenset | pd.DataFrame) or not isinstance(raters, Iterable):
        raise ArgumentError(
            "`raters` must be a list of column names, such as raters=['first', 'second']. "
            "Data with one row per rating need ba.widen() first."
        )
    names = tuple(name.item() if isinstance(name, np.generic) else name for name in raters)
    for name in names:
        column(frame, name, "rater")
    if len(names) < 2:
        raise ArgumentError(f"Agreement needs at least two raters, but `raters` names {len(names)}.")
    if at_most is not None and len(names) > at_most:
        raise ArgumentError(f"This takes at most {at_most} raters, but `raters` names {len(names)}.")
    if len(set(map(str, names))) < len(names):
        twice = max(map(str, names), key=list(map(str, names)).count)
        raise ArgumentError(f"`raters` names {twice!r} twice. Each rater needs a column of their own.")
    if isinstance(counts, Hashable) and counts in names:
        raise ArgumentError(
            f"{counts!r} holds a rater's ratings, so it cannot also say how many items each row stands for. "
            "If each row is one item, give no counts."
        )
    return names


def check_level(level: float) -> float:
    """The coverage of an interval."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ArgumentError(f"`level` must lie between 0 and 1, such as 0.95, not {level!r}.")
    return float(level)


def describe_rows(frame: pd.DataFrame, mask: BoolArray, values: ArrayLike | None = None) -> str:
    """The first few masked rows by the user's index, as in "rows 17, 240, 311: 999, 999, -1"."""
    where = np.flatnonzero(mask)
    shown, more = where[:_ROWS_SHOWN], ", ..." if len(where) > _ROWS_SHOWN else ""
    text = f"row{'s' * (len(where) > 1)} {', '.join(map(str, frame.index[shown].tolist()))}{more}"
    if values is None:
        return text
    return f"{text}: {', '.join(map(_show, np.asarray(values)[shown].tolist()))}{more}"


def _show(value: object) -> str:
    return f"{value:.12g}" if isinstance(value, float) else repr(value)[:60]


def plural(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (int(count) != 1)}"


def numbers(frame: pd.DataFrame, name: Hashable) -> FloatArray:
    """A column as finite numbers, with NaN where it is empty."""
    values = column(frame, name)
    if values.dtype.kind in "biuf":
        result = floats(values)
    else:
        codes, found = distinct_values(values)
        parsed = [as_number(value) for value in found]
        if None in parsed:
            refuse_text(frame, name, codes, found)
        result = np.array([*parsed, np.nan], dtype=np.float64)[codes]
    if (infinite := np.isinf(result)).any():
        raise ScoreError(
            f"{name!r} has {plural(infinite.sum(), 'infinite value')} "
            f"({describe_rows(frame, infinite, result)}). Correct them, or replace them with NaN."
        )
    return result


def refuse_text(
    frame: pd.DataFrame, name: Hashable, codes: IntArray, found: list, otherwise: str = ""
) -> None:
    """Raise the error for text in a column of numbers, given its `distinct_values`."""
    text = [as_number(value) is None for value in found]
    bad = np.array([*text, False])[codes]
    if any(re.fullmatch(r"\s*[+-]?[\d.]*\d,\d+\s*", str(value)) for value in found):
        remedy = "If the comma is a decimal mark, read the file with decimal=','; if not, thousands=','."
    else:
        remedy = "Correct them, or replace them with NaN if they mean a missing value (na_values= in pandas)."
    if all(text):
        otherwise += " If the column says who rated, in data with one row per rating, use ba.widen() first."
    cells = pd.Series([*found, None], dtype=object).to_numpy()[codes]
    raise ScoreError(
        f"{name!r} should hold numbers, but has something else in {plural(bad.sum(), 'row')} "
        f"({describe_rows(frame, bad, cells)}). {remedy} {otherwise.strip()}".strip()
    )


def frequencies(frame: pd.DataFrame, name: Hashable | None) -> IntArray:
    """How many items each row stands for: the column `name`, or ones."""
    if name is None:
        return np.ones(len(frame), dtype=np.int64)
    column(frame, name, "column of counts")
    counts = numbers(frame, name)
    counts[_wholly_empty(frame, np.isnan(counts))] = 0
    whole = np.round(counts)
    if (bad := ~((np.abs(counts - whole) < 1e-8) & (whole >= 0) & (whole <= MAX_COUNT))).any():
        raise DataError(
            f"{name!r} must count items: whole numbers from 0 to {MAX_COUNT:.0e}, with none missing "
            f"({describe_rows(frame, bad, counts)}). Proportions and weights cannot stand for counts."
        )
    return whole.astype(np.int64)


def refuse_lookalikes(frame: pd.DataFrame, columns: Mapping[Hashable, tuple[IntArray, list]]) -> None:
    """Refuse labels that differ only by case or spaces, given each column's `distinct_values`."""
    labels = [label for _, found in columns.values() for label in found if isinstance(label, str)]
    # Folded in one pass, since identifiers can number millions. U+FFFF is no character, so no label has it.
    joined = "\uffff".join([*labels, ""])
    folded = _UNSEEN.sub("", unicodedata.normalize("NFKC", joined).casefold()).replace(".\uffff", "\uffff")
    if folded == joined or len(set(keys := folded.split("\uffff")[:-1])) == len(set(labels)):
        return
    first: dict[str, str] = {}
    for key, label in zip(keys, labels):
        other = first.setdefault(key, label)
        if other != label and None in (as_number(label), as_number(other)):
            one, two = (
                next(
                    f"{text!r} ({name!r}, {describe_rows(frame, codes == found.index(text))})"
                    for name, (codes, found) in columns.items()
                    if text in found
                )
                for text in (other, label)
            )
            raise DataError(
                f"The labels {one} and {two} differ only by case or spaces or a final dot. Spell them alike, "
                "for example with .str.strip().str.lower(), or rename one if they really differ."
            )


def groups(frame: pd.DataFrame, name: Hashable) -> tuple[IntArray, list[Any]]:
    """Codes (-1 for missing) and the labels that occur, sorted or in a Categorical's own order."""
    values = column(frame, name)
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "i":
        first, codes = distinct_rows(values.to_numpy())
        return codes, values.to_numpy()[first].tolist()
    return order_labels(frame, name, *distinct_values(values))


def order_labels(
    frame: pd.DataFrame, name: Hashable, codes: IntArray, found: list
) -> tuple[IntArray, list[Any]]:
    """`groups`, given the column's `distinct_values`."""
    refuse_lookalikes(frame, {name: (codes, found)})
    text, declared = (
        set(map(type, found)) == {str},
        isinstance(column(frame, name).dtype, pd.CategoricalDtype),
    )
    # Text stays text, so that the codes "01" and "1" differ; a spreadsheet's mix of 1 and "1" does not.
    labels = list(map(str.strip if text else tidy, found))
    if text and not declared and len(labels) > 1000 and as_number(labels[0]) is None:
        ranks, uniques = pd.factorize(pd.Index(labels), sort=True)
        return recode(codes, ranks), np.asarray(uniques).tolist()
    order = list(dict.fromkeys(labels))
    if not declared:
        order = sort_labels(order)
        if text and all(as_number(label) is not None for label in order):
            order.sort(key=float)
    place = {label: code for code, label in enumerate(order)}
    return recode(codes, [place[label] for label in labels]), order


def distinct_rows(*arrays: ArrayLike) -> tuple[IntArray, IntArray]:
    """The first position of each distinct row, and which of them each row is.

    Arrays are (n,) or (n, k). Distinct rows come in sorted order with NaN last, whatever the input's order.
    """
    blocks = [np.asarray(array) for array in arrays]
    n = len(blocks[0])
    key, size = np.zeros(n, dtype=np.int64), 1
    if n == 0:
        return key, key
    columns = [values for block in blocks for values in block.reshape(n, -1).T]
    for values in columns:
        if size * n >= 2**62:
            key, size = _ranks(key)
            if size == n:
                break
        ranks, count = _ranks(values)
        key, size = ranks if size == 1 else key * count + ranks, size * count
    inverse, size = _ranks(key) if len(columns) > 1 else (key, size)
    first = np.empty(size, dtype=np.int64)
    first[inverse[::-1]] = np.arange(n - 1, -1, -1)
    return first, inverse


def _ranks(values: np.ndarray) -> tuple[IntArray, int]:
    """Each value's place among the sorted distinct values, and how many of those there are."""
    if values.dtype.kind in "bi" and int(values.max()) - (least := int(values.min())) < 4 * len(values):
        shifted = values.astype(np.int64, copy=False) - least
        place = np.cumsum(np.bincount(shifted) > 0) - 1
        return (shifted if place[-1] == len(place) - 1 else place[shifted]), int(place[-1]) + 1
    sample = values[:: len(values) // 1000 + 1]
    if values.dtype.kind in "if" and len(np.unique(sample)) > 0.99 * len(sample):
        uniques, ranks = np.unique(values, return_inverse=True)  # hashing pays only where values repeat
    else:
        ranks, uniques = pd.factorize(values, sort=True, use_na_sentinel=False)
    return ranks, len(uniques)


@dataclass(frozen=True)
class Rows:
    """Which rows are used, how many items were left out, and a sentence that says why ("" if none)."""

    keep: BoolArray
    n_dropped: int
    note: str


def choose_rows(
    frame: pd.DataFrame,
    rated: BoolArray,
    missing: Mapping[Hashable, BoolArray] | pd.DataFrame | None = None,
    counts: IntArray | None = None,
    min_ratings: int = 2,
) -> Rows:
    """Choose the rows once for all parts of a model, and warn about those left out.

    `rated` is (n, R). `missing` masks each other column that the model needs: `covariates(...).isna()`, or
    `{by: codes < 0}`. Rows that are wholly empty or have a count of zero go silently.
    """
    n_ratings = sum(rated.T, np.zeros(len(frame), dtype=np.int32))
    counted = np.ones(len(frame), dtype=bool) if counts is None else counts > 0
    reasons = {"no rating" if min_ratings == 1 else "a missing rating": n_ratings < min_ratings}
    if missing is not None:
        reasons |= {f"no value of {name!r}": np.asarray(mask) for name, mask in missing.items()}
    lost = np.logical_or.reduce(list(reasons.values()))
    keep = counted & ~lost
    lost &= counted
    if lost.any():
        lost &= ~_wholly_empty(frame, lost & (n_ratings == 0))
    why = _why(frame, reasons, lost, counts) if lost.any() else ""
    if not (keep & (n_ratings >= 2)).any():
        raise DataError(
            "There is no complete pair: no usable item was rated by two raters"
            + (f". Items left out: {why}." if why else ".")
            + " Check the columns named; data with one row per rating need ba.widen() first."
        )
    if not why:
        return Rows(keep, 0, "")
    n_dropped = _items(lost, counts)
    note = f"Left out {n_dropped:,} of {plural(n_dropped + _items(keep, counts), 'item')}: {why}."
    warn(note)
    return Rows(keep, n_dropped, note)


def _items(mask: BoolArray, counts: IntArray | None) -> int:
    return int(mask.sum() if counts is None else counts[mask].sum())


def _why(frame: pd.DataFrame, reasons: dict[str, BoolArray], lost: BoolArray, counts: IntArray | None) -> str:
    parts, unexplained = [], lost.copy()
    for reason, mask in reasons.items():
        if (these := mask & unexplained).any():
            parts.append(f"{_items(these, counts):,} with {reason} ({describe_rows(frame, these)})")
            unexplained &= ~mask
    return "; ".join(parts)


def _wholly_empty(frame: pd.DataFrame, among: BoolArray) -> BoolArray:
    """Those of the masked rows that hold nothing in any column, as spreadsheets leave them."""
    empty = among.copy()
    for position in range(frame.shape[1]):
        if not empty.any():
            break
        empty[empty] = blank(frame.iloc[empty, position])
    return empty
