"""Plots of the scores themselves, against what a fit predicts."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from boundagree.bounded.checks import predictive
from boundagree.bounded.posterior import Posterior
from boundagree.inputs.table import check_level
from boundagree.inputs.values import tidy
from boundagree.plots.marks import draw_items
from boundagree.plots.predictive import Histogram, choose_pair, predict_scores, recorded_pairs
from boundagree.plots.style import (
    ACCENT,
    GREY,
    INK,
    LIGHT,
    MOST_NAMED,
    figure,
    name_ticks,
    plain,
    styled,
    subplots,
)

_SNAPPED = "Bars count scores snapped to the family's classes."


@styled
def against_each_other(posterior: Posterior, pair: Any = None, level: float = 0.95) -> Figure:
    level, pair = check_level(level), choose_pair(posterior.model, pair)
    scores, rows = recorded_pairs(posterior.model, pair)
    predicted = predict_scores(posterior)
    span = predicted.span(pair)
    across, up = (predicted.histogram(r, level, span) for r in pair)

    canvas = figure(4.6, 4.6)
    grid = canvas.add_gridspec(2, 2, width_ratios=(3.4, 1), height_ratios=(1, 3.4))
    ax = canvas.add_subplot(grid[1, 0])
    top, side = canvas.add_subplot(grid[0, 0], sharex=ax), canvas.add_subplot(grid[1, 1], sharey=ax)
    marks = scores[:, 0], scores[:, 1], posterior.model.counts[rows]
    key = draw_items([ax], [marks], posterior.model.pooled.members is not None)
    ax.axline((span[0], span[0]), slope=1, color=GREY, linewidth=0.7, zorder=0.5)
    ends = np.concatenate([across.edges, up.edges])
    limits = ends.min() - 0.03 * np.ptp(ends), ends.max() + 0.03 * np.ptp(ends)
    ax.set(xlim=limits, ylim=limits, xlabel=_name(posterior, pair[0]), ylabel=_name(posterior, pair[1]))
    _name_levels(posterior, ax.xaxis, ax.yaxis)
    _histogram(top, across, level)
    _histogram(side, up, level, upright=False)
    highest = max(top.get_ylim()[1], side.get_xlim()[1])
    top.set(ylim=(0, highest), yticks=[])
    side.set(xlim=(0, highest), xticks=[])
    top.spines["left"].set_visible(False)
    side.spines["bottom"].set_visible(False)
    top.tick_params(labelbottom=False)
    side.tick_params(labelleft=False)
    corner = canvas.add_subplot(grid[0, 1])
    corner.set_axis_off()
    handles = [*top.get_legend_handles_labels()[0], *key]
    legend = corner.legend(handles=handles, loc="center", fontsize=7, handlelength=1.4, labelspacing=0.45)
    legend.set_in_layout(False)
    if posterior.model.family.snaps:
        canvas.supxlabel(f"Marks are the scores as recorded. {_SNAPPED}", fontsize=7)
    return canvas


@styled
def margins(posterior: Posterior, level: float = 0.95) -> Figure:
    level, n, predicted = check_level(level), len(posterior.model.raters), predict_scores(posterior)
    span = predicted.span(list(range(n)))
    columns = 2 if n in (2, 4) else 3
    canvas, axes = subplots(n, columns=columns, width=7 / columns, height=2.4 if n < 4 else 1.8, sharey=True)
    for r, ax in enumerate(axes):
        _histogram(ax, predicted.histogram(r, level, span), level)
        ax.set(title=_name(posterior, r), ylabel="" if r % columns else "Density")
        _name_levels(posterior, ax.xaxis)
    axes[0].set_ylim(bottom=0)
    canvas.supxlabel("Score" + f". {_SNAPPED}" * posterior.model.family.snaps)
    canvas.legend(handles=axes[0].get_legend_handles_labels()[0], loc="outside upper center", ncols=3)
    return canvas


@styled
def check(posterior: Posterior) -> Figure:
    found = predictive.check(posterior)
    p_values = np.sort(found["mann_whitney_p"].values)
    canvas, (ax,) = subplots(height=3.8)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    expected = (np.arange(len(p_values)) + 0.5) / len(p_values)
    ax.plot(expected, p_values, "o", color=INK, markersize=3, markerfacecolor="none", markeredgewidth=0.6)
    ax.set(xlabel="Uniform quantile", ylabel="Mann\N{EN DASH}Whitney p-value", aspect="equal")
    # The verdict rests on other tests too, so the points can follow the line although the model fails.
    verdict = (
        f"All checks together, p = {float(found['p_value']):.2g}. {found['verdict'].item().split('. ')[0]}"
    )
    ax.set_title(plain(textwrap.fill(textwrap.shorten(verdict, 200), 52)), fontsize="small", loc="left")
    return canvas


def _name(posterior: Posterior, r: int) -> str:
    return textwrap.fill(
        plain(posterior.model.raters[r]) + " (proportion)" * posterior.model.in_proportions, 40
    )


def _name_levels(posterior: Posterior, across: Axis, up: Axis | None = None) -> None:
    """Mark a few ordered levels by their own labels."""
    family = posterior.model.family
    if (
        family.drawn_limits() is None
        or len(points := np.asarray(family.scale(0, 1, False).points)) > MOST_NAMED
    ):
        return
    names = [plain(tidy(level)) for level in family.as_recorded(points)]
    name_ticks(across, points, names)
    if up is not None:
        up.set_ticks(points, names)


def _histogram(ax: Axes, found: Histogram, level: float, upright: bool = True) -> None:
    bars = ax.bar if upright else ax.barh
    drawn = bars(found.centres, found.observed, np.diff(found.edges), color=LIGHT, ec="white", lw=0.4)
    drawn[0].set_label("Observed")
    band: dict[str, Any] = {"linestyle": (0, (1, 1.2)), "linewidth": 0.8}
    for density, look in (
        (found.fitted, {"label": "Fitted"}),
        (found.lower, band | {"label": f"{100 * level:g}% band"}),
        (found.upper, band),
    ):
        ax.plot(*(found.centres, density)[:: 1 if upright else -1], color=ACCENT, **look)
    (ax.xaxis if upright else ax.yaxis).set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
