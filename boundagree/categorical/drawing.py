"""A model's results, arranged for its plots."""

from typing import Any

from matplotlib.figure import Figure

from boundagree.arrays import FloatArray
from boundagree.categorical import odds
from boundagree.categorical.fit import Fit
from boundagree.categorical.goodness import adjusted_residuals, pooled_residuals
from boundagree.categorical.labels import describe, describe_rows
from boundagree.categorical.printing import telling_pairs
from boundagree.categorical.sample import Sample
from boundagree.errors import ArgumentError
from boundagree.plots import tables

MAX_PANELS = 36
MAX_FOREST_ROWS = 200


def chart(fit: Fit) -> Figure:
    sample = fit.sample
    pooled = len(sample.patterns) > MAX_PANELS
    counts = sample.counts.sum(axis=1, keepdims=True) if pooled else sample.counts
    return tables.agreement_chart(_panels(sample, counts), sample.scale.declared.ordered)


def heat_map(fit: Fit) -> Figure:
    sample = fit.sample
    pooled = len(sample.patterns) > MAX_PANELS
    residuals = pooled_residuals(fit)[:, None] if pooled else adjusted_residuals(fit)
    dependent = sample.items.clusters or (pooled and not sample.independent)
    label = "Adjusted residual" + "\n(clusters ignored)" * bool(dependent)
    return tables.residual_heat_map(_panels(sample, residuals), label)


def _panels(sample: Sample, values: FloatArray) -> tables.Panels:
    size, split = sample.scale.size, values.shape[1] == len(sample.patterns)
    return tables.Panels(
        values.T.reshape(-1, size, size),
        describe_rows(sample.patterns) if split else [f"Pooled over {', '.join(sample.patterns.columns)}"],
        describe(sample.scale.levels),
        sample.raters if len(sample.raters) == 2 else ("First rater", "Second rater"),
    )


def forest(fit: Fit, at: Any, level: float) -> Figure:
    rows = odds.choose_setting(fit, at).rows
    i, j, pairs = telling_pairs(fit.sample.scale)
    if not 0 < len(rows) * len(pairs) <= MAX_FOREST_ROWS:
        raise ArgumentError(
            f"The plot would have {len(rows) * len(pairs):,} rows, and can have from 1 to {MAX_FOREST_ROWS}. "
            "Choose the covariates' values with at={...}, or draw a part of odds_ratios()."
        )
    found = odds.ratios(
        fit, fit.regressors.agreement_covariates(rows), odds.cell_contrasts(fit, i, j, i, j), level
    )
    groups = describe_rows(rows[[name for name in rows.columns if str(name) in fit.formula.variables]])
    return tables.odds_ratio_forest(found["estimate"], found["lower"], found["upper"], groups, pairs, level)
