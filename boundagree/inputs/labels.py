"""A column of labels as codes in a settled order."""

import re
import unicodedata
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from boundagree.arrays import IntArray
from boundagree.errors import DataError
from boundagree.inputs.distinct import distinct_rows
from boundagree.inputs.table import column, describe_rows
from boundagree.inputs.values import as_number, distinct_values, recode, sort_labels, tidy

_UNSEEN = re.compile(r"[\s\0\xad\u200b\ufeff]+")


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
