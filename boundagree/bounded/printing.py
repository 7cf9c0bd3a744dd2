"""The printed fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from boundagree.bounded.cautions import convergence_caution
from boundagree.report import Block

if TYPE_CHECKING:
    from boundagree.bounded.fit import BoundedFit


def report(fit: "BoundedFit") -> list[Block]:
    found = fit.diagnostics
    return [
        "Bayesian model of agreement between "
        + ("two" if len(fit.raters) == 2 else str(len(fit.raters)))
        + " raters",
        _outline(fit),
        "Coefficients, with 95% intervals (var is the log variance; ccc and cor are Fisher's z):",
        _coefficients(fit.summary()),
        f"Largest R-hat {found.r_hat:.3f}, least effective sample size {found.ess:,.0f}, {found.divergences} divergences.",
        *filter(None, (convergence_caution(found), *fit.notes)),
    ]


def _outline(fit: "BoundedFit") -> dict[str, str]:
    model, pooled = fit.model, fit.model.pooled
    items = f"{fit.n_items:,}"
    if incomplete := pooled.count @ ~pooled.rated.all(axis=1):
        items += f" ({incomplete:,} with a rating missing)"
    if pooled.cluster is not None:
        items += f", in {pooled.cluster.max() + 1:,} clusters of {model.cluster_column!r}"
    if model.data.attrs.get("simulated"):
        items += ", simulated"
    chains, draws = fit._sample_stats["lp"].shape
    return {
        "Formula": fit.formula,
        "Family": repr(fit.family),
        "Raters": ", ".join(map(str, fit.raters)) + " (exchangeable)" * model.exchangeable,
        "Items": items,
        "Priors": fit.priors if isinstance(fit.priors, str) else f"{fit.priors}; default for any other terms",
        "Draws": f"{chains} chains of {draws:,}, seed {fit.seed}, {fit.engine} engine",
    }


def _coefficients(summary: pd.DataFrame) -> pd.DataFrame:
    """Each row to two significant digits of its SD, and at least two decimals."""
    estimates = summary[["mean", "sd", "lower", "median", "upper"]]
    places = 1 - np.floor(np.log10(summary["sd"].clip(1e-300))).astype(int)
    rows = [
        [f"{v:.{max(p, 2)}f}" if -6 < p < 7 else f"{v:.3e}" for v in row]
        for row, p in zip(estimates.values, places)
    ]
    table = pd.DataFrame(rows, summary.index, estimates.columns)
    return table.assign(
        r_hat=summary["r_hat"].map("{:.3f}".format), ess=summary["ess_bulk"].map("{:.0f}".format)
    )
