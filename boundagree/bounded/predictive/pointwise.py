"""The log-likelihood of each independent unit, and cross-validation from it."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from boundagree.arrays import FloatArray, IntArray, blocks_of, check_memory
from boundagree.bounded.model.coefficients import Coefficients
from boundagree.bounded.model.rows import Model, item_labels
from boundagree.bounded.numerics import psis
from boundagree.bounded.numerics.clusters import Clustered, log_cluster
from boundagree.bounded.numerics.factor import Observed
from boundagree.bounded.posterior import Posterior
from boundagree.bounded.predictive import ratings
from boundagree.bounded.predictive.replication import thinned
from boundagree.errors import ArgumentError, warn
from boundagree.inputs.distinct import distinct_rows
from boundagree.inputs.labels import groups
from boundagree.inputs.table import plural
from boundagree.progress import tracked
from boundagree.threads import one_blas_thread

_BLOCK = 48_000  # items x draws
_MOST_THREADS = 8


@dataclass(frozen=True)
class Groups:
    """Sets of items. Between two `edges` lie the pooled `rows` of one set, with its `count` of each."""

    rows: IntArray
    count: IntArray
    edges: IntArray

    @classmethod
    def of(cls, group: IntArray, rows: IntArray, count: IntArray) -> Groups:
        first, inverse = distinct_rows(group, rows)
        edges = np.cumsum([0, *np.bincount(group[first])])
        return cls(rows[first], np.bincount(inverse, count).astype(np.int64), edges)


def own_clusters(model: Model) -> Groups | None:
    pooled = model.pooled
    return (
        None
        if pooled.cluster is None
        else Groups.of(pooled.cluster, np.arange(len(pooled.count)), pooled.count)
    )


def _log_items(model: Model, coefficients: Coefficients, rows: Any) -> FloatArray:
    """(item, draw) for independent items."""
    if model.structure.long:
        return ratings.log_items(model, coefficients, np.arange(len(model.pooled.count))[rows])
    observed = Observed(model.family.at(coefficients.named), model.pooled.evidence[rows])
    return coefficients.latent(model.predictors.matrices[model.pooled.pattern[rows]]).log_items(observed)


def _log_group(model: Model, coefficients: Coefficients, rows: IntArray, count: IntArray) -> FloatArray:
    if "icc" not in coefficients.named:
        blocks = blocks_of(len(rows), len(coefficients), _BLOCK)
        return np.sum([count[b] @ _log_items(model, coefficients, rows[b]) for b in blocks], axis=0)
    if model.structure.long:
        return ratings.log_items(model, coefficients, rows, together=True)[0]
    observed = Observed(model.family.at(coefficients.named), model.pooled.evidence[rows])
    matrices = model.predictors.matrices[model.pooled.pattern[rows]]

    def at(draws: Any) -> Clustered:
        return coefficients[draws].latent(matrices).clustered(coefficients.named["icc"][draws])

    return log_cluster(observed, count, at, len(coefficients))


def map_units(
    model: Model,
    coefficients: Coefficients,
    clusters: Groups | None,
    use: Callable[[slice, FloatArray], None],
) -> None:
    """Hand `use` each block of the log-likelihood (unit, draw), for the clusters or else pooled rows."""

    def work(block: slice) -> None:
        if clusters is None:
            use(block, _log_items(model, coefficients, block))
        else:
            members = slice(*clusters.edges[[block.start, block.stop]])
            use(block, _log_group(model, coefficients, clusters.rows[members], clusters.count[members])[None])

    if clusters is None:
        blocks = blocks_of(len(model.pooled.count), len(coefficients), _BLOCK)
    else:
        blocks = blocks_of(len(clusters.edges) - 1, 1, 1)
    with (
        one_blas_thread(),
        ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MOST_THREADS)) as pool,
    ):
        list(tracked(pool.map(work, blocks), "Log likelihood", len(blocks)))


def _cluster_labels(model: Model) -> np.ndarray:
    assert model.pooled.cluster is not None
    codes, labels = groups(model.data, model.cluster_column)
    return np.asarray(labels)[codes[distinct_rows(model.pooled.cluster[model.row])[0]]]


def log_likelihood(posterior: Posterior, draws: int | None = None) -> xr.Dataset:
    """Draws of the log probability of each item's scores, or their log density on a continuous scale.

    The latent scores are integrated out. In a fit with clusters the unit is the cluster, whose effects are
    integrated out as well. Densities are in the units of the scores, so `Continuous` compares with `Normal`.

    Parameters
    ----------
    draws : int, optional
        Use only this many evenly spaced draws of each chain.

    Returns
    -------
    Dataset
        `score` by `chain`, `draw` and `item` or `cluster`, as ArviZ's `log_likelihood` group has it. A row
        with `counts` is repeated that many times.

    Examples
    --------
    >>> import boundagree as ba
    >>> fit = ba.bln("ccc ~ 1", ba.datasets.petra(), ["pet", "ultrasound"], ba.Binomial(28), seed=1)
    >>> fit.log_likelihood(draws=5)["score"].shape
    (4, 5, 63)
    """
    model, clusters = posterior.model, own_clusters(posterior.model)
    positions, coords = thinned(posterior, draws)
    n_units = model.n_items if clusters is None else len(clusters.edges) - 1
    check_memory(
        positions.size * n_units,
        "Ask for fewer draws, as in log_likelihood(draws=10), or use loo(), which keeps none.",
    )
    if clusters is None:
        at = model.item_rows
        dim, labels = "item", np.repeat(item_labels(model.data)[at], model.counts[at])
        order, repeats = np.argsort(np.repeat(model.row[at], model.counts[at])), model.pooled.count
    else:
        dim, labels = "cluster", _cluster_labels(model)
        order, repeats = np.arange(n_units), np.ones(n_units, dtype=np.int64)
    values, starts = np.empty((n_units, positions.size)), repeats.cumsum() - repeats

    def store(block: slice, own: FloatArray) -> None:
        for start, n, row in zip(starts[block], repeats[block], own):
            values[order[start : start + n]] = row

    map_units(model, posterior.coefficients[positions.ravel()], clusters, store)
    variable = ("chain", "draw", dim), values.T.reshape(*positions.shape, -1)
    return xr.Dataset({"score": variable}, {**coords, dim: labels})


def cross_validate(posterior: Posterior, clusters: Groups | None) -> FloatArray:
    """The rows of `psis.leave_one_out`, for the units of `map_units`."""
    if (n_draws := len(posterior.coefficients)) < psis.LEAST_DRAWS:
        raise ArgumentError(
            f"Cross-validation needs {psis.LEAST_DRAWS} draws or more. Refit with more than {n_draws}."
        )
    result = np.empty((3, len(posterior.model.pooled.count) if clusters is None else len(clusters.edges) - 1))

    def smooth(block: slice, own: FloatArray) -> None:
        result[:, block] = psis.leave_one_out(own)

    map_units(posterior.model, posterior.coefficients, clusters, smooth)
    return result


def total(values: FloatArray, count: IntArray) -> tuple[float, float]:
    """The sum over units, and its standard error."""
    n, summed = count.sum(), float(count @ values)
    return summed, float(np.sqrt(n / (n - 1) * (count @ (values - summed / n) ** 2)))


def unreliable(
    posterior: Posterior, k: FloatArray, count: IntArray, unit: str, name: str = "this fit"
) -> int:
    """The number of units with too high a Pareto k, with a warning if there are any."""
    limit = psis.reliable_below(len(posterior.coefficients))
    if n := int(count @ (k > limit)):
        warn(
            f"In {name}, Pareto k is above {limit:.2g} for {plural(n, unit)} of {count.sum():,} (at worst "
            f"{k.max():.2f}). Each moves the posterior so far that its part of elpd_loo is unreliable, and "
            "probably too high. Look at loo()['pareto_k'] to find them: "
            "they are outliers, or nearly alone in deciding a coefficient."
        )
    return n


def loo(posterior: Posterior) -> xr.Dataset:
    """Leave-one-out cross-validation, by Pareto-smoothed importance sampling.

    elpd_loo is the sum of log p(y_i | all other units), where a unit is an item, or a cluster if the fit has
    clusters. Higher is better, and `ba.compare` gives the differences between fits. A unit is left out with
    all its ratings and replicates. Random raters are never left out, so the question is how well the model
    predicts these raters' scores of a new unit.

    Returns
    -------
    Dataset
        `elpd_loo` with its `se`, and `p_loo`, the effective number of parameters. By `item` or `cluster`:
        `elpd_i` and `pareto_k`. `n_unreliable` units have a k above `good_k`. A row with `counts` appears
        once, with the values of one of its `count` items.

    References
    ----------
    Vehtari, Gelman and Gabry (2017). https://doi.org/10.1007/s11222-016-9696-4

    Examples
    --------
    >>> import boundagree as ba
    >>> fit = ba.bln("ccc ~ 1", ba.datasets.coco(), ["physician", "patient"], ba.Coarsened(0, 100), seed=1)
    >>> round(float(fit.loo()["p_loo"]))
    5
    """
    model, clusters = posterior.model, own_clusters(posterior.model)
    values = cross_validate(posterior, clusters)
    if clusters is None:
        at = model.item_rows
        dim, labels, count, values = (
            "item",
            item_labels(model.data)[at],
            model.counts[at],
            values[:, model.row[at]],
        )
    else:
        dim, labels, count = "cluster", _cluster_labels(model), np.ones(values.shape[1], dtype=np.int64)
    elpd, effective, k = values
    variables: dict[str, Any] = dict(zip(("elpd_loo", "se"), total(elpd, count)))
    variables |= {"p_loo": count @ effective, "n_unreliable": unreliable(posterior, k, count, dim)}
    variables |= {
        "good_k": psis.reliable_below(len(posterior.coefficients)),
        "elpd_i": (dim, elpd),
        "pareto_k": (dim, k),
    }
    return xr.Dataset(variables, {dim: labels, "count": (dim, count)})
