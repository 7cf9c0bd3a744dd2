"""The sample's CCC against what the fitted model predicts for a sample like it."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from boundagree.arrays import FloatArray
from boundagree.bounded.checks.replication import replicated_scores, sample_items, spread_draws
from boundagree.bounded.measures.agreement import measure
from boundagree.bounded.measures.population import fitted_items
from boundagree.classical.sample import sample_ccc

if TYPE_CHECKING:
    from boundagree.bounded.fit import BoundedFit

_REPLICATES = 400
_MOST_WHOLE = 1_200  # items; larger samples' CCCs are normal enough to be scaled from smaller ones
_SCALED_FROM = 500
_MOST_ITEMS = 50_000
_MOST_RATINGS = 2_000_000  # over all replicates


def predictive_interval(fit: "BoundedFit", score_ccc: FloatArray) -> FloatArray:
    """The central 95% of the overall sample CCC in repeats of the study. `score_ccc` has the model's draws."""
    model, pooled = fit.model, fit.model.pooled
    paired = np.flatnonzero(pooled.rated.sum(axis=1) > 1)
    n_paired = pooled.count[paired].sum()
    if n_paired < 2:
        return np.full(2, np.nan)
    scalable = n_paired > _MOST_WHOLE and pooled.cluster is None and pooled.rated[paired].all()
    rows = sample_items(model, _SCALED_FROM * model.n_items // n_paired if scalable else _MOST_ITEMS)
    rows = rows[np.isin(rows, paired)]
    size = int(np.clip(_MOST_RATINGS // max(len(rows) * len(model.raters), 1), 40, _REPLICATES))
    draws, found = spread_draws(fit, size), np.empty(size)
    for block, scores in replicated_scores(fit, draws, rows):
        found[block] = sample_ccc(scores / pooled.ratings.trials[rows])
    if scalable:
        if n_paired < model.n_items:
            items = fitted_items(model).take(paired, pooled.count[paired].astype(float))
            score_ccc = measure(fit, [items], ["score_ccc"])[0]["score_ccc"][:, 0, 0]
        noise = found - score_ccc[draws]
        noise = noise[np.isfinite(noise)]
        found = (
            score_ccc + np.resize(noise - noise.mean(), len(score_ccc)) * np.sqrt(len(rows) / n_paired)
            if len(noise)
            else noise
        )
    found = found[np.isfinite(found)]
    if len(found) < 2:
        return np.full(2, np.nan)
    if size < _REPLICATES / 2:  # too few for their own quantiles, and of so many items that they are normal
        return found.mean() + found.std(ddof=1) * stdtrit(len(found) - 1, [0.025, 0.975])
    return np.quantile(found, [0.025, 0.975])
