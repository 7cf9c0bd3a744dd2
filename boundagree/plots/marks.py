"""Items as marks that stay readable however many there are."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.lines import Line2D

from boundagree.arrays import FloatArray
from boundagree.inputs.distinct import distinct_rows
from boundagree.plots.style import INK

MOST_MARKS = 900

type Points = tuple[FloatArray, FloatArray, Any]
"""The two coordinates, and the number of items at each."""


def draw_items(axes: Iterable[Axes], panels: Sequence[Points], paired: bool) -> list[Line2D]:
    """Circles with areas in proportion to their counts, or shaded cells for very many. Returns their key.

    With `paired`, an item has a mark for each of several pairs of its ratings.
    """
    noun = "pair" if paired else "item"
    merged = []
    for x, y, counts in panels:
        first, place = distinct_rows(x.round(10), y.round(10))
        merged.append((x[first], y[first], np.bincount(place, counts)))
    marks, counts = max(len(own[2]) for own in merged), np.concatenate([own[2] for own in merged])
    if marks > MOST_MARKS or counts.max() > 100 * counts.min():
        return _cells(axes, merged, noun)
    unit = min(float(np.clip(120 / marks**0.5, 3, 14)) / counts.min(), 280 / counts.max()) / min(
        len(panels), 2
    )
    look: dict[str, Any] = {"color": INK, "alpha": 0.5}
    for ax, (x, y, own) in zip(axes, merged):
        ax.scatter(x, y, unit * own, linewidths=0, clip_on=False, **look)
    return [
        Line2D([], [], marker="o", ls="", ms=(unit * n) ** 0.5, mew=0, label=label, **look)
        for n, label in _key(counts.min(), min(counts.max(), 90 / unit), 2, noun)
        if counts.max() > 1
    ]


def _cells(axes: Iterable[Axes], panels: Sequence[Points], noun: str) -> list[Line2D]:
    edges = [_cell_edges(np.concatenate([own[side] for own in panels])) for side in (0, 1)]
    tables = [np.histogram2d(x, y, edges, weights=counts)[0] for x, y, counts in panels]
    least, most = min(own[2].min() for own in panels), np.max(tables)
    shades = LinearSegmentedColormap.from_list("counts", ["#dedede", "#3a3a3a"])
    norm = LogNorm(least, max(most, 2 * least))
    for ax, table in zip(axes, tables):
        ax.use_sticky_edges = False
        ax.pcolormesh(*edges, np.ma.masked_equal(table.T, 0), cmap=shades, norm=norm, rasterized=True)
    return [
        Line2D([], [], marker="s", ls="", ms=6, color=shades(norm(n)), label=label)
        for n, label in _key(least, most, 3, noun)
    ]


def _cell_edges(values: FloatArray) -> FloatArray:
    """About 50 cells, each with the same number of grid points so that no stripes appear."""
    distinct, extent = np.unique(values), np.ptp(values) or 1
    gaps = np.diff(distinct)
    step = max(gaps[gaps > 1e-9 * extent].min(initial=extent), extent / 1e4)
    width = step * np.ceil(extent / 55 / step)
    return distinct[0] - step / 2 + width * np.arange((extent + step / 2) // width + 2)


def _key(least: float, most: float, n: int, noun: str) -> list[tuple[int, str]]:
    """Up to `n` round counts from `least` to `most`, with their labels."""
    rounded = [k * 10**power for power in range(12) for k in (1, 2, 5) if least <= k * 10**power <= most]
    rounded = rounded or [int(least)]
    chosen = sorted({rounded[round(i)] for i in np.linspace(0, len(rounded) - 1, n)})
    return [(count, f"{count:,} {noun}{'s' * (count > 1)}") for count in chosen]
