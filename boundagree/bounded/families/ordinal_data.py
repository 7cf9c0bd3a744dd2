"""The data of stan/ordinal.stan. A vector of moments ends with the free values of the limits."""

from collections.abc import Callable, Iterable, Sized
from dataclasses import replace

import numpy as np

from boundagree.arrays import BoolArray, FloatArray, IntArray, StanData
from boundagree.bounded.families.thresholds import Thresholds
from boundagree.bounded.numerics.cells import Cells
from boundagree.bounded.numerics.panel_sums import Rules, Sums
from boundagree.bounded.numerics.quadrature import Likelihood, Probes
from boundagree.inputs.distinct import distinct_rows

_MOST_RATINGS = 100  # of an item: the product of many more probabilities could underflow
_VIEW_NODES = 20  # about as many as it takes to sum out a view
_NO_BLOCKS = {
    "B": 0,
    "frequency": np.zeros(0),
    "classes": np.zeros((0, 6)),
    "rule": np.zeros(0, int),
    "cell_edge": np.zeros(1, int),
    "node_edge": np.zeros(1, int),
}


def _no_sums() -> StanData:
    """See stan/data/sums.stan."""
    sizes = "n_open n_sides n_row_blocks n_repeated n_repeated_open n_view_blocks n_view_nodes"
    arrays = "side row_count member used used_weight repeated_rating reading view_node view_weight"
    data: StanData = dict.fromkeys(sizes.split(), 0)
    data |= {name: np.zeros(0, int) for name in arrays.split()}
    return data | {f"{name}_edge": np.zeros(1, int) for name in ("row", "member", "used", "view", "reading")}


def _limits(thresholds: Thresholds, vectors: FloatArray) -> FloatArray:
    return thresholds.limits(vectors[:, vectors.shape[1] - thresholds.block.size :])


def of_cells(
    cells: Cells,
    level: IntArray,
    thresholds: Thresholds,
    probes: Probes,
    of_classes: Callable[[Cells, Probes], Likelihood],
) -> Likelihood:
    """For independent cells, whose `level` is (n, 2).

    Moving a class is the same as moving its latent score the other way. So each class is taken to a fixed
    one, with the mean and the SD in its units, and `of_classes` then chooses rules as for any fixed classes.
    """
    n, top = len(cells), len(thresholds.scores) - 1
    position, level = cells.at.ravel(), level.T.ravel()

    def standardised(vectors: FloatArray) -> FloatArray:
        limits = np.pad(_limits(thresholds, vectors), [(0, 0), (1, 1)], "edge")
        shift, unit = (limits[:, 1:] + limits[:, :-1]) / 2, np.diff(limits) / 2
        unit[:, [0, -1]] = 1
        mu, sigma, cor = np.split(vectors[:, position], [2 * n, 4 * n], axis=1)
        return np.hstack([(mu - shift[:, level]) / unit[:, level], sigma / unit[:, level], cor])

    classes = np.array([[-np.inf, 0], *[[-1, 1]] * (top - 1), [0, np.inf]])[level.reshape(2, n).T]
    evidence = np.where(np.isnan(cells.evidence), np.nan, classes)
    found = of_classes(
        Cells(np.arange(5 * n).reshape(5, n), evidence, cells.count),
        replace(probes, compute=lambda: standardised(probes.moments)),
    )
    at = found.data["at"] - 1
    data = {"at": 1 + position[at], "grade": 1 + level[at[:2]], "Q": len(found.data["node"])}
    return replace(
        found, data=found.data | data | _no_sums(), error=lambda vectors: found.error(standardised(vectors))
    )


def quick_to_sum(cells: Cells, sampled: bool) -> bool:
    """A sum works out each distinct rating once, so it suits few levels and few covariate patterns.

    Among sampled raters it is worth more: one who seldom errs puts a wall in the way of a sampled factor.
    """
    assert cells.item is not None and cells.view is not None
    if np.bincount(cells.item).max() > _MOST_RATINGS:
        return False
    first, kind = distinct_rows(cells.at[0], cells.evidence[:, 0])
    if not sampled:
        return len(first) + len(cells) / 8 <= 150 + int(cells.count.sum()) / 5
    repeated = np.unique(kind[np.bincount(cells.view)[cells.view] > 1])
    return len(first) + _VIEW_NODES * len(repeated) <= 1000 + len(cells) / 4


def of_panel(cells: Cells, level: IntArray, thresholds: Thresholds, probes: Probes) -> Likelihood:
    """For single ratings that share their item's factor. Like ratings are worked out once."""
    assert cells.item is not None and cells.view is not None
    top = level[:, 0] == len(thresholds.scores) - 1
    closed = ~top & (level[:, 0] > 0)
    first, kind = distinct_rows(closed, cells.at[0], level[:, 0])
    sums, at, level = Sums.of(kind, cells.item, cells.view, cells.count), cells.at[:, first], level[first]

    def points(vectors: FloatArray) -> tuple[FloatArray, FloatArray]:
        limits = np.pad(_limits(thresholds, vectors), [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
        mu, sigma, loading = (vectors[:, own] for own in at[::2])
        low, high = ((limits[:, level[:, 0] + side] - mu) / sigma for side in (0, 1))
        return np.stack([low, high, loading], axis=1), vectors[:, -1 - thresholds.block.size]

    rules = sums.choose(*points(probes.moments), probes.tolerance)
    (node, weight), is_open = rules.grid.rule, ~closed[first]
    data: StanData = {"N": len(first), "at": 1 + at, "grade": 1 + level.T}
    data |= {"n_open": is_open.sum(), "n_sides": len(first), "side": 1.0 - 2 * top[first]}
    data |= {"Q": len(node), "node": node, "weight": weight}
    data |= _items(sums, rules) | (_views(sums, rules, is_open) if len(sums.views) else {})
    products = np.count_nonzero(rules.weights, axis=1)[rules.choice] @ sums.items.size
    return Likelihood(
        _no_sums() | _NO_BLOCKS | data,
        error=lambda vectors: sums.error(*points(vectors), rules),
        nodes=len(node) * (len(first) + len(rules.inner) * len(sums.repeated)) + products // 8,
    )


def _edges(blocks: Iterable[Sized]) -> IntArray:
    return np.cumsum([0, *map(len, blocks)])


def _items(sums: Sums, rules: Rules) -> StanData:
    """This and the next are described in stan/data/sums.stan."""
    rows, members = zip(*sums.items.blocks(rules.choice))
    weights = rules.weights[rules.choice[[own[0] for own in rows]]]
    block, used = np.nonzero(weights)
    return {
        "n_row_blocks": len(rows),
        "row_edge": _edges(rows),
        "member_edge": _edges(members),
        "used_edge": _edges(map(np.flatnonzero, weights)),
        "row_count": sums.count[np.concatenate(rows)],
        "member": 1 + np.concatenate(members),
        "used": 1 + used,
        "used_weight": weights[block, used],
    }


def _views(sums: Sums, rules: Rules, is_open: BoolArray) -> StanData:
    (views, readings), (node, weight) = zip(*sums.views.blocks(sums.views.size)), rules.inner.rule
    return {
        "n_repeated": len(sums.repeated),
        "n_repeated_open": is_open[sums.repeated].sum(),
        "repeated_rating": 1 + sums.repeated,
        "n_view_blocks": len(views),
        "view_edge": _edges(views),
        "reading_edge": _edges(readings),
        "reading": 1 + np.concatenate(readings),
        "n_view_nodes": len(node),
        "view_node": node,
        "view_weight": weight,
    }
