"""Draws of each item's latent distribution."""

from typing import Any

import numpy as np
import xarray as xr

from boundagree.arrays import FloatArray, blocks_of, check_memory
from boundagree.bounded.model.rows import item_labels
from boundagree.bounded.posterior import Posterior
from boundagree.errors import warn
from boundagree.inputs.table import as_frame
from boundagree.progress import tracked


def warn_outside_wall(share: float) -> None:
    if share > 0:
        warn(
            f"At some of these covariate values, {100 * share:.3g}% of the draws ask for a CCC that their "
            "means and variances do not allow. What depends on the correlation is NaN in those draws. Such "
            "combinations lie beyond what was fitted, so read the results with care."
        )


def predict(posterior: Posterior, newdata: Any = None) -> xr.Dataset:
    """Draws of each item's latent distribution.

    Parameters
    ----------
    newdata : DataFrame, optional
        Covariates of other items. By default, the rows that were fitted.

    Returns
    -------
    Dataset
        `mu` and `sigma` by `item` and `rater`; `cor`, `accuracy` and `ccc` = cor x accuracy by `item`. With
        three or more raters those are overall figures, and `loading` is each rater's correlation with the
        item's factor. `outside_wall` is the share of an item's draws whose CCC exceeds the accuracy, which
        only new covariate values can cause; `cor` and `ccc` are NaN in those draws.

        With random raters, `mu` and `sigma` are those of a rater drawn at random, and have no `rater`. If
        covariates differ between an item's ratings, `item` has an entry for each rating.
    """
    model, coefficients = posterior.model, posterior.coefficients
    frame = model.data if newdata is None else model.given.completed(as_frame(newdata))[0]
    predictors, at = model.predictors, np.arange(len(frame))
    if newdata is None and np.array_equal(predictors.pattern, model.pooled.pattern[model.row]):
        at = model.item_rows
    frame, n_raters = frame.iloc[at], len(predictors.mean.designs)
    by_rater = model.structure.by_rater
    check_memory(
        len(coefficients) * len(frame) * (3 + len(by_rater) * n_raters),
        "Pass newdata= with only the covariate values of interest, or use agreement() for whole groups.",
    )
    matrices, pattern = (
        (predictors.matrices, predictors.pattern[at]) if newdata is None else predictors.at(frame)
    )
    values: dict[str, FloatArray] = {
        name: np.empty((len(coefficients), len(frame), n_raters)) for name in by_rater
    }
    values |= {name: np.empty((len(coefficients), len(frame))) for name in ("cor", "accuracy", "ccc")}
    for draws in tracked(blocks_of(len(coefficients), len(frame) * n_raters), "Predicting"):
        latent = coefficients[draws].latent(matrices)
        for name, array in values.items():
            array[draws] = getattr(latent, name).take(pattern, axis=1)
    outside = np.isnan(values["cor"]).mean(axis=0)
    warn_outside_wall(outside.max(initial=0))
    variables = {name: (("item", "rater")[: array.ndim - 1], array) for name, array in values.items()}
    result = posterior.label(variables, {"item": item_labels(frame), "outside_wall": ("item", outside)})
    return (
        result.isel(rater=0)
        if model.structure.sampled
        else result.assign_coords(rater=posterior.draws["rater"])
    )
