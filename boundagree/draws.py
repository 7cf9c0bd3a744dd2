"""Summaries and convergence diagnostics of posterior draws."""

import itertools
import warnings

import numpy as np
import pandas as pd
import scipy
import xarray as xr

from boundagree.arrays import FloatArray
from boundagree.errors import ArgumentError
from boundagree.inputs.table import check_level


def convergence(draws: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Rank-normalised R-hat and bulk ESS of (chain, draw, column) draws (Vehtari et al. 2021)."""
    from arviz_stats.base import array_stats

    # Left to rank the draws itself, ArviZ takes a quarter of a small fit's time.
    half = draws.shape[1] // 2
    split = np.concatenate([draws[:, :half], draws[:, -half:]])
    bulk, tails = map(_normal_scores, (split, np.abs(split - np.median(split, axis=(0, 1)))))
    with np.errstate(all="ignore"):
        r_hat = np.fmax(*(array_stats.rhat(z, 0, 1, method="identity") for z in (bulk, tails)))
        return r_hat, array_stats.ess(bulk, 0, 1, method="identity")


def _normal_scores(draws: FloatArray) -> FloatArray:
    """Blom's, from each column's ranks over all chains. Ties share their mean rank."""
    n = draws.shape[0] * draws.shape[1]
    scores = np.empty((draws.shape[2], n))
    for own, values in zip(scores, draws.reshape(n, -1).T):
        _, place, ties = np.unique(values, return_inverse=True, return_counts=True)
        own[:] = scipy.special.ndtri((ties.cumsum() - (ties - 1) / 2 - 3 / 8) / (n + 1 / 4))[place]
    return scores.T.reshape(draws.shape)


def describe(draws: FloatArray, level: float, index: pd.Index) -> pd.DataFrame:
    """One row for each column of (chain, draw, column) draws. NaN draws are left out of the estimates."""
    from arviz_stats.base import array_stats

    tail, pooled = (1 - check_level(level)) / 2, draws.reshape(-1, draws.shape[-1])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column may be wholly NaN
        lower, median, upper = np.nanquantile(pooled, [tail, 0.5, 1 - tail], axis=0)
        table = {"mean": np.nanmean(pooled, axis=0), "sd": np.nanstd(pooled, axis=0, ddof=1)}
    table |= {"lower": lower, "median": median, "upper": upper}
    checks = np.full((3, len(index)), np.nan)
    varies = np.isfinite(pooled).all(axis=0) & (pooled != pooled[0]).any(axis=0)
    if varies.any() and draws.shape[1] >= 8:
        checks[:2, varies] = convergence(draws[..., varies])
        checks[2, varies] = array_stats.ess(draws[..., varies], 0, 1, method="tail", prob=(0.05, 0.95))
    table |= dict(zip(("r_hat", "ess_bulk", "ess_tail"), checks))
    if np.isnan(pooled).any():
        table["undefined"] = np.isnan(pooled).mean(axis=0)
    return pd.DataFrame(table, index=index)


def summarize(draws: xr.Dataset | xr.DataArray, level: float = 0.95) -> pd.DataFrame:
    """Posterior means, SDs, medians and equal-tailed intervals, with R-hat and effective sample sizes.

    Parameters
    ----------
    draws : Dataset or DataArray
        Variables that lack the dimensions `chain` and `draw` are passed over.
    level : float
        The probability between `lower` and `upper`.

    Returns
    -------
    DataFrame
        One row for each element, labelled as in `beta_mean[patient, Intercept]`. Where some draws are NaN,
        the column `undefined` gives their share and the estimates come from the rest.

    Examples
    --------
    >>> import boundagree as ba, numpy as np, xarray as xr
    >>> draws = xr.Dataset({"x": (("chain", "draw"), np.arange(200.0).reshape(2, 100))})
    >>> float(ba.summarize(draws).loc["x", "median"])
    99.5
    """
    if isinstance(draws, xr.DataArray):
        draws = draws.to_dataset(name=draws.name or "value")
    names, columns = [], []
    for name, array in draws.data_vars.items() if isinstance(draws, xr.Dataset) else ():
        if {"chain", "draw"} <= set(array.dims):
            array = array.transpose("chain", "draw", ...)
            labels = itertools.product(*(array[dim].values.tolist() for dim in array.dims[2:]))
            names += [f"{name}[{', '.join(map(str, label))}]" if label else str(name) for label in labels]
            columns.append(array.values.reshape(*array.shape[:2], -1).astype(float))
    if not names:
        raise ArgumentError(
            "summarize() takes a Dataset of draws along `chain` and `draw`, such as fit.posterior."
        )
    return describe(np.concatenate(columns, axis=-1), level, pd.Index(names))
