"""Which ratings share which effects, as stan/structure_data.stan describes it."""

from dataclasses import dataclass

import numpy as np

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.likelihood import Cells
from boundagree.bounded.model import Model
from boundagree.engines.sampling import StanData
from boundagree.errors import DataError
from boundagree.inputs.distinct import distinct_rows

MAX_PANEL_ITEMS = 200_000


@dataclass(frozen=True)
class Layout:
    """`sited` is the evidence of each slot where effects are shared, and otherwise empty."""

    data: StanData
    cells: Cells
    sited: FloatArray


def build_layout(model: Model) -> Layout:
    cells, sited, given = (_pair if len(model.raters) == 2 else _panel)(model)
    none = np.zeros(0, dtype=np.int64)
    index = {
        name: given.get(name, none)
        for name in ("source", "item", "cluster", "seat", "by_seat", "seat_cluster")
    }
    data: StanData = {name: values + 1 for name, values in index.items()}
    for name, plural in (
        ("item", "items"),
        ("cluster", "clusters"),
        ("seat", "seats"),
        ("seat_cluster", None),
    ):
        data[f"{name}_edge"] = np.cumsum([0, *np.bincount(index[name])], dtype=np.int64)
        if plural:
            data[f"n_{plural}"] = len(data[f"{name}_edge"]) - 1
    per_cluster = 2 if len(model.raters) == 2 else 1
    data |= {
        "n_slots": given["n_slots"],
        "n_pairs": given["n_pairs"],
        "n_innovations": data["n_items"] + per_cluster * data["n_clusters"] + data["n_seats"],
        "n_sources": len(index["source"]),
        "n_members": len(index["cluster"]),
        "n_sites": len(sited),
        "count": cells.count[: len(index["source"])].astype(float),
    }
    return Layout(data, cells, sited)


def _pair(model: Model) -> tuple[Cells, FloatArray, StanData]:
    pooled, evidence = model.pooled, model.pooled.ratings.evidence
    unit, n = pooled.pattern, len(model.predictors.matrices)
    sited, given = np.zeros((0, 2)), {}
    if pooled.cluster is not None:
        unit, n = np.arange(len(evidence)), len(evidence)
        sited, given = (
            np.vstack([evidence[:, 0], evidence[:, 1]]),
            {"source": pooled.pattern, "cluster": pooled.cluster},
        )
    cells = Cells(unit + n * np.arange(5)[:, None], evidence, pooled.count).swapped(~pooled.rated[:, 0])
    return cells, sited, given | {"n_slots": 2 * n, "n_pairs": n}


def _panel(model: Model) -> tuple[Cells, FloatArray, StanData]:
    """Every item has a sampled factor of its own, so identical ones cannot be pooled."""
    if model.n_items > MAX_PANEL_ITEMS:
        raise DataError(
            f"With three or more raters a fit takes at most {MAX_PANEL_ITEMS:,} items, and these are "
            f"{model.n_items:,}. Fit a sample of them, or two raters at a time."
        )
    pooled = model.pooled
    row: IntArray = np.repeat(np.arange(len(pooled.count)), pooled.count)
    item, rater = np.nonzero(pooled.rated[row])
    n, evidence = len(item), pooled.ratings.evidence[row[item], rater]
    given = {"source": rater * len(model.predictors.matrices) + pooled.pattern[row[item]], "item": item}
    if pooled.cluster is not None:
        cluster = pooled.cluster[row]
        first, seat = distinct_rows(cluster[item], rater)
        given |= {"cluster": cluster, "seat": seat, "seat_cluster": cluster[item[first]]}
        given["by_seat"] = np.argsort(seat, kind="stable")
    at = np.arange(n) + n * np.array([[0], [0], [1], [1], [0]])
    cells = Cells(
        at, np.stack([evidence, np.full_like(evidence, np.nan)], axis=1), np.ones(n, dtype=np.int64)
    )
    return cells, evidence, given | {"n_slots": n, "n_pairs": 0}
