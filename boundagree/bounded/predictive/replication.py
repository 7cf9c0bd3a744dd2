"""Scores drawn from the posterior predictive distribution of the fitted items."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import xarray as xr

from boundagree.arrays import FloatArray, IntArray, blocks_of, check_memory
from boundagree.bounded.model.rows import Model, item_labels, rating_labels
from boundagree.bounded.posterior import Posterior
from boundagree.bounded.predictive.ratings import new_scores
from boundagree.inputs.arguments import choose_seed, whole_number
from boundagree.progress import tracked


def spread_draws(posterior: Posterior, n: int) -> IntArray:
    """`n` evenly spaced draws, with the chains end to end. They repeat if the fit has fewer."""
    return np.arange(n) * len(posterior.coefficients) // n


def sample_items(model: Model, most: int) -> IntArray:
    """The pooled row of each item, or of a fixed random sample if there are more than `most`."""
    count = model.pooled.count
    if model.n_items <= most:
        return np.repeat(np.arange(len(count)), count)
    chosen = np.random.default_rng(0).choice(model.n_items, most, replace=False)
    return np.searchsorted(count.cumsum(), np.sort(chosen), side="right")


def replicated_scores(
    posterior: Posterior,
    draws: IntArray,
    rows: IntArray,
    seed: int | None = None,
    trials: FloatArray | None = None,
    clustered: bool = True,
) -> Iterator[tuple[slice, FloatArray]]:
    """Blocks of new scores (draw, item, rater), each with its place in `draws`.

    `rows` is the pooled row of each item. An item keeps its covariates, trials and missing ratings, and
    clusters keep their members but get new effects. The seed is by default the fit's. Given `trials` for
    every item and rater, no rating is missing. Unless `clustered`, every item is a cluster of its own.
    """
    model, pooled = posterior.model, posterior.model.pooled
    random = np.random.default_rng(
        [posterior.seed if seed is None else seed, 1]
    )  # 1: not simulate()'s stream
    patterns, pattern = np.unique(pooled.pattern[rows], return_inverse=True)
    item, rater = np.nonzero(~pooled.rated[rows] & (trials is None))
    matrices, trials = model.predictors.matrices[patterns], model.trials[rows] if trials is None else trials
    pooled = pooled if clustered else replace(pooled, cluster=None)
    for block in tracked(blocks_of(len(draws), trials.size, 60_000), "Replicating"):
        coefficients = posterior.coefficients[draws[block]]
        latent = model.structure.draw(
            coefficients.latent(matrices), pattern, rows, pooled, coefficients.named, random
        )
        scores = model.family.at(coefficients.named).observe(latent, trials, random)
        scores[:, item, rater] = np.nan
        yield block, scores


def thinned(posterior: Posterior, draws: int | None) -> tuple[IntArray, xr.Coordinates]:
    """The positions (chain, draw) of `draws` evenly spaced draws from each chain, and their labels."""
    chains, length = posterior.shape
    n = length if draws is None else whole_number("draws", draws, 1, length)
    kept = np.arange(n) * length // n
    return kept + length * np.arange(chains)[:, None], xr.Coordinates(
        {"chain": posterior.draws["chain"], "draw": posterior.draws["draw"][kept]}
    )


def replicate(posterior: Posterior, draws: int | None = None, seed: int | None = None) -> xr.Dataset:
    """Posterior predictive scores: the data that the fitted model would give if the study were repeated.

    Items keep their covariates, trials and missing ratings, and get new latent scores. Clusters keep their
    members and get new effects.

    Parameters
    ----------
    draws : int, optional
        Use only this many evenly spaced draws of each chain.
    seed : int, optional
        By default the fit's, so that the same call gives the same answer.

    Returns
    -------
    Dataset
        `score` by `chain`, `draw`, `item` and `rater`. A row with `counts` is repeated that many times.
        With random raters or replicates, `score` lies along `rating`, and the raters keep their own effects.

    Examples
    --------
    >>> import boundagree as ba
    >>> fit = ba.bln("ccc ~ 1", ba.datasets.petra(), ["pet", "ultrasound"], ba.Binomial(28), seed=1)
    >>> fit.replicate(draws=5)["score"].shape
    (4, 5, 63, 2)
    """
    model = posterior.model
    positions, coords = thinned(posterior, draws)
    shape = (len(model.data), 1) if model.structure.long else (model.n_items, len(model.raters))
    check_memory(positions.size * shape[0] * shape[1], "Ask for fewer draws, as in replicate(draws=10).")
    if model.structure.long:
        random = np.random.default_rng([posterior.seed if seed is None else choose_seed(seed), 1])
        scores = new_scores(model, posterior.coefficients[positions.ravel()], random).reshape(
            *positions.shape, -1
        )
        return xr.Dataset(
            {"score": (("chain", "draw", "rating"), scores)}, {**coords, **rating_labels(model)}
        )
    scores = np.empty((positions.size, *shape))
    rows, seed = np.repeat(model.row, model.counts), None if seed is None else choose_seed(seed)
    for block, values in replicated_scores(posterior, positions.ravel(), rows, seed):
        scores[block] = values
    labels = {"item": np.repeat(item_labels(model.data), model.counts), "rater": posterior.draws["rater"]}
    variable = ("chain", "draw", "item", "rater"), scores.reshape(*positions.shape, *shape)
    return xr.Dataset({"score": variable}, {**coords, **labels})
