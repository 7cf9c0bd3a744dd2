"""The Bland-Altman plot of a fit: differences against means, with curved limits of agreement."""

import textwrap
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.special import ndtri

from boundagree.arrays import FloatArray, IntArray
from boundagree.bounded.measures.curved_limits import Curves
from boundagree.bounded.measures.measuring import repeats_if
from boundagree.bounded.model.rows import Model
from boundagree.bounded.posterior import Posterior
from boundagree.bounded.predictive.replication import replicated_scores, spread_draws
from boundagree.errors import ArgumentError
from boundagree.inputs.labels import groups
from boundagree.inputs.table import check_level, column
from boundagree.plots.marks import draw_items
from boundagree.plots.predictive import choose_pair, reach, recorded_pairs
from boundagree.plots.style import ACCENT, GREY, plain, styled, subplots

MOST_PANELS = 12
_FEW_VALUES = 6
_STUDIES, _SIMULATED = 30, 4_000  # for the model's band, and the items in each
_BAND = 0.95


@styled
def bland_altman(
    posterior: Posterior,
    pair: Any = None,
    by: Hashable | None = None,
    level: float = 0.95,
    robust: bool = True,
) -> Figure:
    model, level, repeats = posterior.model, check_level(level), repeats_if(robust, posterior)
    pair = choose_pair(model, pair)
    scores, rows = recorded_pairs(model, pair)
    # The pairs of a rater who chose their items are no fair sample, and only the model allows for that.
    from_model = not repeats or bool(set(repeats.selective) & set(pair))
    codes, labels = _panels(model, by)
    ends = np.concatenate([reach(model, r) for r in pair])
    bounds = min(ends.min(), scores.min()), max(ends.max(), scores.max())
    shown = np.unique(codes[rows][codes[rows] >= 0])
    width, height = (4.6, 3.6) if len(shown) == 1 else (3.5, 2.9) if len(shown) in (2, 4) else (7 / 3, 2.4)
    canvas, axes = subplots(
        len(shown), columns=round(7 / width), width=width, height=height, sharex=True, sharey=True
    )
    parts = [(scores[codes[rows] == code], rows[codes[rows] == code]) for code in shown]
    marks = [(own.mean(axis=1), own[:, 0] - own[:, 1], model.counts[at]) for own, at in parts]
    key = draw_items(axes, marks, model.pooled.members is not None)
    for ax, code, (own, at) in zip(axes, shown, parts):
        curves = Curves(np.linspace(own.mean(axis=1).min(), own.mean(axis=1).max(), 101), bounds, level)
        if from_model:
            low, centre, high = _modelled(posterior, np.flatnonzero(codes == code), pair, curves)
        else:
            cluster = None if model.pooled.cluster is None else model.pooled.cluster[model.row[at]]
            draws = curves.observed(own, model.counts[at].astype(float), cluster)
            low, centre, high = np.quantile(draws, [(1 - _BAND) / 2, 0.5, (1 + _BAND) / 2], axis=0)
        ax.axhline(0, color=GREY, linewidth=0.7, zorder=0.5)
        for band in zip(low, high):
            ax.fill_between(curves.means, *band, color=ACCENT, alpha=0.18, linewidth=0, zorder=2)
        name = "Model's" if from_model else "Fitted"
        lines = ax.plot(curves.means, centre[1], color=ACCENT, linewidth=1.5, label=f"{name} bias")
        lines += ax.plot(curves.means, centre[0], "--", color=ACCENT, label=f"{name} {100 * level:g}% limits")
        ax.plot(curves.means, centre[2], "--", color=ACCENT)
        if by is not None:
            ax.set_title(textwrap.fill(f"{plain(by)}: {plain(labels[code])}", int(13 * width)))
    across = f"Mean of the two {'proportions' if model.in_proportions else 'scores'}"
    up = textwrap.fill(" \N{MINUS SIGN} ".join(plain(model.raters[r]) for r in pair), 45)
    if len(axes) == 1:
        axes[0].set(xlabel=across, ylabel=up)
    else:
        canvas.supxlabel(across)
        canvas.supylabel(up)
    handles = [*lines, Patch(color=ACCENT, alpha=0.18, linewidth=0, label=f"{_BAND:.0%} band"), *key]
    columns = 3 if len(axes) == 1 else 6
    canvas.legend(
        handles=handles, loc="outside upper center", ncols=columns, columnspacing=1, handletextpad=0.4
    )
    return canvas


def _panels(model: Model, by: Hashable | None) -> tuple[IntArray, list[Any]]:
    """Each data row's panel, and the panels' labels. A number with many values is cut in thirds."""
    if by is None:
        return np.zeros(len(model.data), dtype=np.int64), [""]
    values = column(model.data, by)
    if values.dtype.kind in "iuf" and values.nunique() > _FEW_VALUES:
        thirds = pd.qcut(values.to_numpy(float, na_value=np.nan), 3, labels=False, duplicates="drop")
        ranges = values.groupby(thirds).agg(["min", "max"]).reindex(range(3))
        return np.nan_to_num(thirds, nan=-1).astype(np.int64), [
            f"{a:.4g} to {b:.4g}" for a, b in ranges.values
        ]
    codes, labels = groups(model.data, by)
    if len(np.unique(codes)) > MOST_PANELS:
        raise ArgumentError(
            f"{by!r} has {len(labels):,} values, and the plot can show {MOST_PANELS}. Group them."
        )
    return codes, list(labels)


def _modelled(posterior: Posterior, rows: IntArray, pair: list[int], curves: Curves) -> FloatArray:
    """The band's lower edge, the curves and its upper edge, for the items in those rows of the data."""
    model = posterior.model
    places = (np.arange(_SIMULATED) + 0.5) / _SIMULATED * model.counts[rows].sum()
    items = np.sort(model.row[rows[np.searchsorted(model.counts[rows].cumsum(), places)]])
    known, draws = model.trials[items] > 0, spread_draws(posterior, _STUDIES)
    trials = np.where(known, model.trials[items], np.median(model.pooled.ratings.trials))

    def simulate(chosen: IntArray) -> FloatArray:
        blocks = replicated_scores(posterior, chosen, items, trials=trials, clustered=False)
        scores = np.concatenate([own[..., pair] for _, own in blocks])
        return (scores / trials[:, pair] if model.in_proportions else scores).reshape(-1, 2)

    centre = curves.simulated(simulate(spread_draws(posterior, 2 * _STUDIES)))
    # Every draw gets the same random numbers, so that the curves differ only as the draws do.
    spread = np.std([curves.simulated(simulate(draws[[d]])) for d in range(_STUDIES)], axis=0, ddof=1)
    return centre + ndtri([(1 - _BAND) / 2, 0.5, (1 + _BAND) / 2])[:, None, None] * spread
