"""Plots of square tables of ratings and their log-linear models."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from boundagree.arrays import FloatArray
from boundagree.plots.style import GREY, INK, LIGHT, plain, styled, subplots

_MAX_LEVELS_WITH_NUMBERS = 10
_MAX_TICKS = 14
_NEAR = "#a8a8a8"


@dataclass(frozen=True)
class Panels:
    """Square tables as (panel, row, column), with the names of the panels, the levels and the two raters."""

    values: FloatArray
    titles: Sequence[str]
    levels: Sequence[str]
    raters: Sequence[str]


def _lay_out(panels: Panels, margin: float) -> tuple[Figure, Sequence[Axes]]:
    """A figure with room for the levels' names, and `margin` inches more for a key at its side."""
    n = len(panels.values)
    columns = n if n <= 3 else int(np.ceil(np.sqrt(n)))
    side = (2.8 if n <= 4 else 2.1) + 0.05 * min(max(map(len, panels.levels)), 40)
    canvas, axes = subplots(n, columns=columns, width=side + margin / columns, height=side)
    for ax, title in zip(axes, panels.titles):
        ax.set_title(plain(title))
    for ax in axes[::columns]:
        ax.set_ylabel(plain(panels.raters[0]))
    for ax in axes[-columns:]:
        ax.set_xlabel(plain(panels.raters[1]))
    canvas.set_layout_engine("compressed", w_pad=0.08, h_pad=0.06)
    return canvas, list(axes)


def _label_levels(ax: Axes, levels: Sequence[str], x: FloatArray, y: FloatArray) -> None:
    """Name the levels at these places, passing over any that would print on top of the one before."""
    slanted: dict = (
        {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if max(map(len, levels)) > 3 else {}
    )
    for set_ticks, places, options in ((ax.set_xticks, x, slanted), (ax.set_yticks, y, {})):
        shown = [0]
        for k in range(1, len(levels)):
            if places[k] - places[shown[-1]] >= (places[-1] - places[0]) / _MAX_TICKS:
                shown.append(k)
        set_ticks(places[shown], [plain(levels[k]) for k in shown], **options)
    ax.tick_params(length=0)


@styled
def agreement_chart(counts: Panels, ordered: bool) -> Figure:
    """Bangdiwala's chart: each category's margins as a box, and the agreement within it as a dark square.

    The boxes leave the diagonal where one rater uses a category more than the other.
    """
    canvas, axes = _lay_out(counts, margin=1.2)
    partial = ordered and len(counts.levels) > 2
    shades = [
        ("Margins", "white", len(counts.levels)),
        *[("Within one step", _NEAR, 1)] * partial,
        ("Exact", INK, 0),
    ]
    for ax, table in zip(axes, counts.values):
        x, y = (np.append(0, table.sum(axis=axis).cumsum()) for axis in (0, 1))
        for k in range(len(table)):
            for _, colour, reach in shades:
                low, high = max(k - reach, 0), k + reach + 1
                corner = x[k] + table[:low, k].sum(), y[k] + table[k, :low].sum()
                width, height = table[low:high, k].sum(), table[k, low:high].sum()
                ax.add_patch(Rectangle(corner, width, height, facecolor=colour, edgecolor=INK, linewidth=0.5))
        ax.plot([0, x[-1]], [0, y[-1]], color=GREY, linestyle="--", linewidth=0.8)
        ax.set(xlim=(0, x[-1]), ylim=(0, y[-1]), aspect="equal")
        ax.spines[:].set_visible(True)
        _label_levels(ax, counts.levels, (x[1:] + x[:-1]) / 2, (y[1:] + y[:-1]) / 2)
    key = [Patch(facecolor=colour, edgecolor=INK, linewidth=0.5, label=name) for name, colour, _ in shades]
    canvas.legend(handles=key[::-1], loc="outside right center")
    return canvas


@styled
def residual_heat_map(residuals: Panels, label: str) -> Figure:
    """Residuals by cell. Darkness shows their size, and the number or a minus sign their direction."""
    canvas, axes = _lay_out(residuals, margin=0.8)
    extent, places = (
        max(4.0, float(np.abs(residuals.values).max())),
        np.arange(len(residuals.levels), dtype=float),
    )
    for ax, table in zip(axes, residuals.values):
        image = ax.imshow(table, cmap="RdBu", vmin=-extent, vmax=extent)
        if len(table) <= _MAX_LEVELS_WITH_NUMBERS:
            for (row, column), value in np.ndenumerate(table):
                ax.text(
                    column,
                    row,
                    f"{round(value, 1) + 0:.1f}".replace("-", "\N{MINUS SIGN}"),
                    color="white" if abs(value) > 0.6 * extent else INK,
                    fontweight="bold" if abs(value) > 2 else "normal",
                    fontsize=8 if len(table) <= 6 else 5.5,
                    ha="center",
                    va="center",
                )
        else:
            ax.plot(*np.nonzero(table.T < -2), "_", color=INK, markersize=60 / len(table))
        ax.spines[:].set_visible(False)
        _label_levels(ax, residuals.levels, places, places)
    canvas.colorbar(image, ax=axes, label=label, shrink=0.7 if len(axes) <= 3 else 0.4)
    return canvas


@styled
def odds_ratio_forest(
    estimate: FloatArray,
    lower: FloatArray,
    upper: FloatArray,
    groups: Sequence[str],
    pairs: Sequence[str],
    level: float,
) -> Figure:
    """Odds ratios given as (group, pair), on a log axis. An arrow marks an interval that runs off it."""
    rows: list[tuple[str, tuple[float, ...] | None]] = []
    several = len(groups) > 1
    for k, pair in enumerate(pairs):
        rows += [(pair, None)] if several else []
        for g, group in enumerate(groups):
            rows.append((group if several else pair, (estimate[g, k], lower[g, k], upper[g, k])))
    width = 4.2 + 0.065 * max(len(name) for name, _ in rows)
    canvas, (ax,) = subplots(width=width, height=1 + 0.21 * len(rows))
    values = np.append([estimate, lower, upper], 1)
    values = values[(values > 1e-12) & (values < 1e12)]
    left, right = values.min() / 1.6, values.max() * 1.6
    ax.set(xscale="log", xlim=(left, right), ylim=(len(rows) - 0.4, -0.6))
    ax.set_title("" if several else plain(groups[0]))
    ax.axvline(1, color=LIGHT, zorder=0)
    for y, (_, found) in enumerate(rows):
        if found is None:
            continue
        point, low, high = found
        text = "undetermined" if np.isnan(point) else f"{_short(point)} ({_short(low)}, {_short(high)})"
        ax.text(1.04, y, text, transform=ax.get_yaxis_transform(), va="center", fontsize=8)
        if np.isnan(point):
            continue
        ax.plot(np.clip([low, high], left, right), [y, y], color=INK, linewidth=1)
        marks = (point, "s", left < point < right), (left, "<", low < left), (right, ">", high > right)
        for x, marker, wanted in marks:
            if wanted:
                ax.plot(x, y, marker, color=INK, clip_on=False)
    ax.set_yticks(range(len(rows)), [plain(name) for name, _ in rows])
    for tick, (_, found) in zip(ax.get_yticklabels(), rows):
        tick.set_fontweight("bold" if found is None else "normal")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if right < 300 * left else (1,)))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set_xlabel(f"Odds ratio of agreement ({100 * level:g}% interval)")
    return canvas


def _short(value: float) -> str:
    if not np.isfinite(value):
        return "?" if np.isnan(value) else "\N{INFINITY}"
    return f"{value:.0f}" if 100 <= value < 1e6 else f"{value:.3g}"
