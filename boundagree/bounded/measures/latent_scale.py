"""The CCC of a population's latent scores, from their pooled moments."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.bounded.measures.population import Group
from boundagree.bounded.measures.representatives import Sketch
from boundagree.bounded.model.coefficients import Coefficients
from boundagree.bounded.structures.latent import Latent
from boundagree.inputs.distinct import distinct_rows

LATENT_MEASURES = ("latent_ccc", "latent_ccc_within", "latent_ccc_between", "latent_cor")


def latent_measures(
    items: Group, rows: Sketch, coefficients: Coefficients, by_pair: bool = True
) -> dict[str, FloatArray]:
    """Draws along (draw, pair). Each CCC is 1 - E(difference^2) / what chance would give."""

    def over_items(parts: Callable[[Latent, FloatArray, bool], FloatArray]) -> FloatArray:
        found = parts(rows.latent, rows.few.share, by_pair)
        if rows.centre is not None:
            whole, few = (
                parts(rows.centre.latent(p.matrices, inside=True), p.share, by_pair)
                for p in (rows.whole, rows.few)
            )
            found *= np.divide(whole, few, out=np.ones_like(few), where=few > 0)
        return found

    shift, explained = _explained(coefficients.mean, rows.whole.matrices.mean, rows.whole.share, by_pair)
    spread, apart = over_items(_total) + explained
    result = {"latent_ccc": _ccc(apart + shift, spread + shift)}
    if not coefficients.var.size:
        sd = _unit_sds(coefficients.mean, rows.whole.matrices.mean, rows.whole.share)
        product = np.subtract(*_pairs(sd**2, sd[:, None], by_pair))
        result["latent_cor"] = _ccc(product - (spread - apart), product)
    if "icc" in coefficients.named:
        by_cluster = _explained(coefficients.mean, *_cluster_means(items), by_pair)[1]
        spread_between, apart_between = over_items(_between_clusters) + by_cluster
        # Within a cluster, chance pairs the ratings of two different items of that cluster.
        result["latent_ccc_within"] = _ccc(apart + shift, spread - spread_between + apart_between + shift)
        result["latent_ccc_between"] = _ccc(apart_between + shift, spread_between + shift)
    return result


def _ccc(observed: FloatArray, by_chance: FloatArray) -> FloatArray:
    with np.errstate(invalid="ignore"):
        ratio = observed / by_chance
        if len(ratio) > 1:
            ratio = np.vstack([observed.mean(axis=0) / by_chance.mean(axis=0), ratio])
    return np.subtract(1, ratio, out=ratio).T


def _pairs(variance: FloatArray, shared: FloatArray, by_pair: bool) -> FloatArray:
    """var1 + var2 and var(difference), as (2, pair, draw); without `by_pair`, their means over the pairs.

    `variance` is (draw, rater), and the covariances are sums of products over the middle axis of `shared`.
    """
    n_draws, n = variance.shape
    if not by_pair:
        products = (shared.sum(axis=2) ** 2 - (shared**2).sum(axis=2)).sum(axis=1) / (n * (n - 1))
        return 2 * np.array([variance.mean(axis=1), variance.mean(axis=1) - products])[:, None]
    variance, shared, result = variance.T.copy(), shared.T.copy(), np.empty((2, n * (n - 1) // 2, n_draws))
    for r, (spread, apart) in enumerate(np.split(result, np.arange(n - 1, 1, -1).cumsum(), axis=1)):
        np.add(variance[r], variance[r + 1 :], out=spread)
        twice_covariance: FloatArray = np.einsum("kd,skd->sd", 2 * shared[r], shared[r + 1 :])
        np.subtract(spread, twice_covariance, out=apart)
    return result


def _total(latent: Latent, share: FloatArray, by_pair: bool) -> FloatArray:
    """As `_pairs`, of the scores around their means."""
    return _pairs(
        share @ latent.sigma**2, np.sqrt(share)[:, None] * latent.sigma * latent.loadings(), by_pair
    )


def _between_clusters(latent: Latent, share: FloatArray, by_pair: bool) -> FloatArray:
    """As `_pairs`, of the clusters' effects."""
    assert latent.icc is not None
    sigma, found = latent.sigma, []
    for r, s in combinations(range(sigma.shape[-1]), 2):
        first, second, shared = latent.between(r, s, latent.icc)
        spread = first * sigma[..., r] ** 2 + second * sigma[..., s] ** 2
        found.append([spread @ share, (spread - 2 * shared * sigma[..., r] * sigma[..., s]) @ share])
    result = np.array(found, dtype=float).swapaxes(0, 1)
    return result if by_pair else result.mean(axis=1, keepdims=True)


def _explained(
    beta: FloatArray, design: FloatArray, share: FloatArray, by_pair: bool
) -> tuple[FloatArray, FloatArray | float]:
    """The squared shift along (pair, draw), and as `_pairs`, what the items' means add."""
    centre = share @ design
    mean = (beta * centre).sum(axis=-1)
    mean -= mean.mean(axis=1, keepdims=True)
    shift = _pairs(mean**2, mean[:, None], by_pair)[1]
    if not np.ptp(design, axis=1).any():
        return shift, 0.0
    centred = np.sqrt(share)[:, None] * (design - centre[:, None])
    basis = np.linalg.qr(
        np.column_stack([*{own.tobytes(): own for part in centred for own in part.T}.values()])
    )[0]
    parts = np.einsum("drt,rkt->dkr", beta, basis.T @ centred, optimize=True)
    return shift, _pairs((parts**2).sum(axis=1), parts, by_pair)


def _unit_sds(beta: FloatArray, design: FloatArray, share: FloatArray) -> FloatArray:
    """Each rater's SD over all items, along (draw, rater), where each item's variance is 1."""
    centred = design - (share @ design)[:, None]
    return np.sqrt(1 + np.einsum("drt,rtu,dru->dr", beta, (centred.mT * share) @ centred, beta))


def _cluster_means(items: Group) -> tuple[FloatArray, FloatArray]:
    """Each cluster's mean design and its share. Without clusters, all covariates vary within them."""
    cluster = np.zeros_like(items.pattern) if items.cluster is None else distinct_rows(items.cluster)[1]
    size = np.bincount(cluster, items.count)
    sums = [
        [np.bincount(cluster, items.count * term[items.pattern]) for term in own.T]
        for own in items.matrices.mean
    ]
    return (np.array(sums) / size).transpose(0, 2, 1), size / size.sum()
