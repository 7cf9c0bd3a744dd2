"""The printed fit."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from boundagree.arrays import FloatArray
from boundagree.bounded.cautions import convergence_caution
from boundagree.bounded.measures.agreement import measure, measure_names, observed_ccc
from boundagree.bounded.measures.heaping import heaping_caution
from boundagree.bounded.measures.misfit import predictive_interval
from boundagree.bounded.measures.population import fitted_items, pair_labels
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
        *filter(None, (convergence_caution(found), *_agreement(fit), heaping_caution(fit), *fit.notes)),
    ]


def _agreement(fit: "BoundedFit") -> list[str | dict[str, str]]:
    items, panel = fitted_items(fit.model), len(fit.raters) > 2
    by_pair = measure(fit, [items], [name for name in measure_names(fit) if "ccc" in name])[0]
    draws = {name: values[:, 0, 0] for name, values in by_pair.items()}
    sample, (low, high) = observed_ccc(items)[0], predictive_interval(fit, draws["score_ccc"])
    places = int(np.clip(-np.floor(np.log10(max(draws["score_ccc"].std(), 1e-6) * 2)), 2, 6))

    def interval(values: FloatArray) -> str:
        return "{1:.{0}f} ({2:.{0}f} to {3:.{0}f})".format(places, *np.quantile(values, [0.5, 0.025, 0.975]))

    predicted = f"{low:.{places}f} to {high:.{places}f}"
    units = "as proportions" if fit.model.in_proportions else "in score units"
    lines = {
        "Latent CCC": interval(draws["latent_ccc"]),
        f"Model's CCC {units}": interval(draws["score_ccc"]),
        "Sample CCC": "undefined"
        if np.isnan(sample)
        else f"{sample:.{places}f} (the model predicts {predicted})",
    }
    blocks: list[str | dict[str, str]] = [
        f"{'Overall agreement' if panel else 'Agreement'} on all items, as posterior medians with 95% intervals:",
        lines,
    ]
    if sample < low - 1e-9 or sample > high + 1e-9:
        blocks.append(_misfit(fit, f"{sample:.{places}f}", predicted, higher=sample > high))
    if (icc := fit._coefficients.icc) is not None:
        parts = (
            ("the items' common factor", "the raters' errors")
            if panel
            else ("the raters' sum", "their difference")
        )
        blocks += [
            f"Clusters of {fit.model.cluster_column!r}, on the latent scale:",
            {
                "CCC within a cluster": interval(draws["latent_ccc_within"]),
                "CCC between clusters' means": interval(draws["latent_ccc_between"]),
                **{f"ICC of {part}": interval(values) for part, values in zip(parts, icc.T)},
            },
        ]
    if panel:
        medians, labels = np.median(by_pair["latent_ccc"][:, 0, 1:], axis=0), pair_labels(fit.raters)[1:]
        least, most = (f"{medians[i]:.{places}f} ({labels[i]})" for i in (medians.argmin(), medians.argmax()))
        blocks.append(
            "The model assumes that the raters share one factor per item: each pair's latent correlation is positive, "
            "and is the product of the two raters' loadings, so no two raters share errors of their own. check() tests this. "
            + (
                "Exchangeable raters all have the same loading."
                if fit.model.exchangeable
                else f"The pairs' latent CCCs run from {least} to {most}; agreement() gives them all."
            )
        )
    return blocks


def _misfit(fit: "BoundedFit", sample: str, predicted: str, higher: bool) -> str:
    cause = (higher and fit.family.why_raters_agree_more) or (
        "The usual causes are outliers, heaps of scores at a bound or on round numbers, and a missing covariate."
    )
    return (
        f"The model does not fit these scores: the sample CCC, {sample}, is outside its 95% predictive interval, "
        f"{predicted}. The raters agree {'more' if higher else 'less'} than the {type(fit.family).__name__} model says. "
        f"{cause} Run check(), and report the sample CCC (ba.ccc) beside any figure from this model."
    )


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
