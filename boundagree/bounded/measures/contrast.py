"""`fit.contrast`: how agreement changes with one covariate, the others staying as they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from boundagree.arrays import FloatArray
from boundagree.bounded.measures import measuring
from boundagree.bounded.measures.latent_scale import LATENT_MEASURES
from boundagree.bounded.measures.population import Group, fitted_items
from boundagree.bounded.model.rows import Model
from boundagree.bounded.posterior import Posterior
from boundagree.errors import ArgumentError, suggest, warn
from boundagree.inputs.distinct import distinct_rows

_FEW_VALUES = 6
TOLERATED = 0.01  # of the items; so few outside the wall are put against it, and change nothing visible


def contrast(
    posterior: Posterior,
    variable: str,
    measure: str | None = None,
    values: Sequence[Any] | None = None,
    weights: Any = None,
    margin: float | None = None,
    *,
    tdi: float = 0.9,
    within: float | None = None,
    robust: bool = True,
) -> xr.Dataset:
    """Draws of the difference in agreement between values of a covariate, adjusted for the others.

    `variable` is set to each value in turn for all the fitted items, which keep their other covariates, and
    `measure` is taken on each of those populations. `agreement(by=variable)` compares the groups as they are.

    Parameters
    ----------
    variable : str
        A covariate in the formula.
    measure : str, optional
        One of the variables of `agreement`, such as "score_ccc" or "tdi". By default "latent_ccc", or for
        ratings with two levels "latent_cor".
    values : list, optional
        The first is the reference. By default a factor's levels; a number's values if it has at most six, and
        otherwise its lower and upper quartiles.
    weights : list or dict, optional
        Instead of each value against the first: one weight for each value, as in `[-1, 0.5, 0.5]`, or a dict
        of weights by value. Several go in a list, or in a dict by name.
    margin : float, optional
        The largest difference that does not matter, in the measure's units.
    tdi, within, robust
        As in `agreement`.

    Returns
    -------
    Dataset
        `difference` along `chain`, `draw` and `contrast`, and with three or more raters `pair`.
        `probability_positive`, `probability_negative` and, with `margin`, `probability_within`.
        `joint_statistic` is the squared Mahalanobis distance of no difference at all from the posterior mean;
        `joint_p_value` refers it to a chi-square on `joint_df` degrees of freedom. `outside_wall` is the
        share of draws that are NaN, because over 1% of the changed items ask for a CCC that they cannot have.

    Examples
    --------
    >>> import boundagree as ba
    >>> simulated = ba.datasets.coco()
    >>> fit = ba.bln("ccc ~ tablets", simulated, ["physician", "patient"], ba.Coarsened(0, 100), seed=1)
    >>> fit.contrast("tablets")["contrast"].values.tolist()
    ['1 - 3', '2 - 3']
    """
    model, names = posterior.model, measuring.measure_names(posterior)
    measure = names[0] if measure is None else measure
    if not isinstance(measure, str) or measure not in names:
        raise ArgumentError(f"This fit has no measure {measure!r}. {suggest(measure, names)}")
    measuring.check_thresholds(tdi, within)
    measuring.check_distance("margin", margin)
    columns = columns_of(model, variable)
    settings = _values(model, columns, values)
    labels, matrix = _weights(settings, weights)
    repeats, groups = measuring.repeats_if(robust, posterior), set_to(model, columns, settings)
    draws, outside = measuring.measure(posterior, groups, [measure], tdi, within, TOLERATED, repeats)
    if robust and measure in LATENT_MEASURES and not groups[0].told_apart:
        _question_latent(posterior, draws[measure], variable)
    if measure == "coverage" and within is None and np.isnan(draws[measure]).all():
        raise ArgumentError("Continuous scores never agree exactly. Say how close is enough, with within=.")
    # A value with no weight must not pass on its undefined draws, and a tie must stay exactly 0.
    measured: FloatArray = draws[measure]
    weighted: list[FloatArray] = [np.tensordot(measured[:, w != 0], w[w != 0], (1, 0)) for w in matrix]
    difference = np.stack(weighted, axis=1)
    difference[np.abs(difference) < 1e-12 * np.abs(np.nan_to_num(measured)).max()] = 0

    dims = ("contrast", "pair")
    result = posterior.label(
        {"difference": (dims, difference)},
        {"contrast": labels, "pair": posterior.model.structure.pair_labels},
    )
    events = {"positive": difference > 0, "negative": difference < 0}
    if margin is not None:
        events["within"] = np.abs(difference) <= margin * (1 + 1e-9)
    with np.errstate(invalid="ignore"):
        for name, event in events.items():
            result[f"probability_{name}"] = dims, event.sum(axis=0) / np.isfinite(difference).sum(axis=0)
    tests = np.array([_joint_test(own) for own in np.moveaxis(difference, -1, 0)])
    for name, figures in zip(("joint_statistic", "joint_df", "joint_p_value"), tests.T):
        result[name] = "pair", figures
    result = result.assign_coords(outside_wall=("contrast", ((matrix != 0) * outside).max(axis=1)))
    result.attrs = {"variable": str(variable), "measure": measure}
    if margin is not None:
        result.attrs["margin"] = float(margin)
    return result if model.structure.has_overall else result.isel(pair=0, drop=True)


def _question_latent(posterior: Posterior, draws: FloatArray, variable: str) -> None:
    """For a covariate that is not in the agreement's part. A difference that is 0 by design becomes NaN."""
    tied = np.allclose(draws, draws[:, :1], rtol=0, atol=1e-12)
    if tied or posterior.coefficients.link == "ccc":
        warn(
            f"The formula does not let an item's CCC depend on {variable!r}, so this contrast "
            f"{'is NaN' if tied else 'shows only its effect through the means and variances'}. Add "
            f"{variable!r} to the formula's `ccc` or `cor` part, or contrast 'score_ccc'."
        )
    if tied:
        draws[:] = np.nan


def columns_of(model: Model, variable: Any) -> list[str]:
    """The covariate's column, or each rater's own."""
    names = list(model.covariates.columns)
    if found := [name for name in names if name == str(variable) or name.startswith(f"{variable}[")]:
        return found
    remedy = suggest(variable, names) if names else "The formula has none."
    raise ArgumentError(
        f"{variable!r} is not a covariate of the model, so changing it changes nothing. {remedy}"
    )


def _values(model: Model, columns: list[str], values: Any) -> list[Any]:
    if values is not None:
        listed = list(values) if pd.api.types.is_list_like(values) else []
        if len(listed) < 2 or not all(map(pd.api.types.is_scalar, listed)) or len(set(listed)) < len(listed):
            raise ArgumentError(
                f"`values` must list two or more different values to compare, not {values!r}."
            )
        return listed
    seen = pd.concat([model.covariates[name] for name in columns])
    if isinstance(seen.dtype, pd.CategoricalDtype):
        return seen.cat.remove_unused_categories().cat.categories.tolist()
    if len(distinct := np.unique(seen)) <= _FEW_VALUES:
        return distinct.tolist()
    low, high = np.quantile(
        seen, [0.25, 0.75], weights=np.tile(model.counts, len(columns)), method="inverted_cdf"
    )
    if low == high:
        return distinct[[0, -1]].tolist()
    return np.round([low, high], max(2 - int(np.floor(np.log10(high - low))), 0)).tolist()


def _show(value: Any) -> str:
    return f"{value:.10g}" if isinstance(value, float | bool | np.bool_) else str(value)


def _weights(values: list[Any], weights: Any) -> tuple[list[str], FloatArray]:
    """The contrasts' labels, and their weights along (contrast, value)."""
    shown = list(map(_show, values))
    if weights is None:
        identity = np.eye(len(values))
        return [f"{value} - {shown[0]}" for value in shown[1:]], identity[1:] - identity[0]
    entries = (
        list(weights.values() if isinstance(weights, Mapping) else weights) if np.iterable(weights) else []
    )
    several = bool(entries) and all(map(pd.api.types.is_list_like, entries))
    rows = []
    for row in entries if several else [weights]:
        if isinstance(row, Mapping):
            by_label = {_show(value): weight for value, weight in row.items()}
            if unknown := [value for value in by_label if value not in shown]:
                raise ArgumentError(
                    f"`weights` names {unknown[0]!r}, which is not among the values. "
                    f"{suggest(unknown[0], shown)}"
                )
            row = [by_label.get(value, 0) for value in shown]
        row = pd.Series(list(row) if np.iterable(row) else row).to_numpy()
        if (
            row.shape != (len(values),)
            or row.dtype.kind not in "iuf"
            or not np.isfinite(row).all()
            or not row.any()
        ):
            raise ArgumentError(
                f"`weights` needs one number for each of {', '.join(shown)}, not all of them 0."
            )
        rows.append(row)
    if several and isinstance(weights, Mapping):
        labels = list(map(str, weights))
    else:
        labels = [" ".join(f"{w:+.3g}*[{value}]" for w, value in zip(row, shown) if w) for row in rows]
    return labels, np.array(rows, dtype=float)


def set_to(model: Model, columns: list[str], values: list[Any]) -> list[Group]:
    """The fitted items with those columns set to each value."""
    others = [
        own.cat.codes if isinstance(own.dtype, pd.CategoricalDtype) else own
        for name, own in model.covariates.items()
        if name not in columns
    ]
    first, row = distinct_rows(model.row, *others)
    items = fitted_items(model).take(model.row[first], np.bincount(row, model.counts).astype(float))
    frame = model.covariates.iloc[first].set_axis(model.data.index[first])
    designs = (model.predictors.at(frame.assign(**dict.fromkeys(columns, value))) for value in values)
    told = any(name.partition("[")[0] in model.predictors.formula.agreement.variables for name in columns)
    items = replace(items, table=None, is_part=True, told_apart=told)
    return [replace(items, matrices=matrices, pattern=pattern) for matrices, pattern in designs]


def _joint_test(draws: FloatArray) -> tuple[float, float, float]:
    """Wald's test on (draw, contrast) draws. Contrasts that others imply add no degree of freedom."""
    draws = draws[np.isfinite(draws).all(axis=1)]
    if len(draws) <= draws.shape[1] + 1:
        return np.nan, np.nan, np.nan
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(draws.T)))
    free = variances > 1e-10 * max(variances[-1], 1e-10 * (draws**2).max())
    along = draws.mean(axis=0) @ directions
    # A whole-number measure can differ by the same amount in every draw.
    certain = (np.abs(along[~free]) > 1e-4 * np.abs(draws).max()).any()
    statistic = np.inf if certain else (along[free] ** 2 / variances[free]).sum()
    return statistic, int(free.sum()), chdtrc(max(free.sum(), 1), statistic)
