"""Sample, and check the draws. Go on if they are only too few, and otherwise start again with NUTS."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from boundagree.arrays import FloatArray
from boundagree.bounded.inference.diagnostics import MAX_ERROR, Diagnostics
from boundagree.bounded.inference.target import Points, Target
from boundagree.draws import convergence
from boundagree.engines.sampling import SPLIT, Draws, Run
from boundagree.errors import ArgumentError

MAX_ATTEMPTS = 5
MAX_BYTES = 4e9
_MOST_THINNED = 8  # split HMC goes on up to this many times as long before NUTS takes over
_CHAIN_BYTES = 3e9
_BYTES_PER_TERM = {"embedded": 250, "cmdstan": 1000}
_LONG = 30_000  # terms of a gradient, from which a run takes about ten seconds
_BUDGET = 1e9  # gradients times their terms: about a minute of one core


@dataclass(frozen=True)
class Sample:
    posterior: xr.Dataset
    sample_stats: xr.Dataset
    diagnostics: Diagnostics


def sample(target: Target, chains: int, draws: int, seed: int) -> Sample:
    random = np.random.default_rng(seed)
    run, best, effort = _first_run(target, chains, draws, random), None, 0.0
    target, result = _first_draws(target, run)
    for attempt in range(1, MAX_ATTEMPTS + 1):
        points = _telling_points(target, result)
        found = _check(target, result, points, attempt)
        if best is None or found.diagnostics.rank() < best.diagnostics.rank():
            best = found
        done, latest = best.diagnostics, found.diagnostics
        if (done.passed and done.ess >= done.ess_goal) or attempt == MAX_ATTEMPTS:
            break
        within_reach = run.thin < _MOST_THINNED and latest.ess * _MOST_THINNED >= latest.ess_goal * run.thin
        if result.sampler == SPLIT and not latest.divergences:
            if latest.sound and within_reach:
                result, run = result.then(target.engine.go_on(run)), replace(run, thin=2 * run.thin)
                continue
            worth_refining = not latest.sound and (latest.mixed or within_reach) and attempt < 4
            if worth_refining and (refined := _refined(target, run, points, target.tolerance / 10)):
                target, result = refined, target.engine.go_on(run)
                continue
        if result.sampler == SPLIT and latest.likelihood_error <= MAX_ERROR:
            run = replace(run, thin=1)
        else:
            effort += result.statistics["n_steps"].mean() * chains * run.iterations * _terms(target)
            if effort > _BUDGET and (done.passed or attempt > 1):
                break
            target, run = _with_more_care(target, run, result, points, latest, random)
        result = target.engine.sample(target.data, run)
    assert best is not None
    return replace(best, diagnostics=replace(best.diagnostics, attempts=attempt))


def _first_draws(target: Target, run: Run) -> tuple[Target, Draws]:
    """A long run first makes a few draws, and suits the quadrature to them if it errs there.

    So does one of sampled raters, who may differ much more than the normal approximation has it.
    """
    engine = target.engine
    if not engine.warm_up(target.data, run):
        return target, engine.sample(target.data, run)
    if not target.likelihood.nodes or (_terms(target) < _LONG and not target.shared["n_sampled"]):
        return target, engine.go_on(run)
    points = _telling_points(target, engine.go_on(replace(run, draws=16)))
    if _error(target, points) > MAX_ERROR / 4:
        target = _refined(target, run, points, target.tolerance) or target
    return target, engine.go_on(run)


def _refined(target: Target, run: Run, points: Points, tolerance: float) -> Target | None:
    """With its quadrature suited to those points, if split HMC's chains can go on with that."""
    refined = replace(target, probes=points, tolerance=tolerance)
    if refined.sizes != target.sizes:
        return None
    target.engine.bind(refined.data, run)
    return refined


def _error(target: Target, points: Points) -> float:
    """How far the error of the log likelihood strays from its median."""
    error = target.likelihood.error(target.moments(points)) if target.likelihood.nodes else np.zeros(1)
    return float(np.abs(error - np.median(error)).max()) if np.isfinite(error).all() else np.inf


def _first_run(target: Target, chains: int, draws: int, random: np.random.Generator) -> Run:
    """After whitening only the step size needs adapting. Few items call for smaller steps."""
    n_parameters, size = sum(target.sizes.values()), len(target.origin)
    if 8.0 * chains * draws * n_parameters > MAX_BYTES:
        raise ArgumentError(
            f"{chains} chains of {draws:,} draws of {n_parameters:,} parameters would need more than "
            f"{MAX_BYTES / 1e9:.0f} GB. Ask for draws={int(MAX_BYTES / 8 / chains / n_parameters)} or fewer, "
            "or fit fewer items."
        )
    model = target.model
    reliability = 1 / (1 + np.nanmean(model.rough[1]) / model.location_and_scale[1] ** 2)
    plenty = model.n_items * reliability**2 >= 8 * size
    inits = {name: 0.7 * random.standard_normal((chains, n)) for name, n in target.sizes.items()}
    warmup, acceptance = (75, 0.8) if plenty else (120, 0.9)
    run = Run(inits, _seed(random), warmup, draws, 1, acceptance, adapt_metric=False, max_depth=8)
    return replace(run, at_once=chains_at_once(target))


def _terms(target: Target) -> int:
    """The size of one gradient. Effort is not counted in time, so that a seed fixes the draws."""
    cells = len(target.layout.cells) + target.likelihood.nodes + target.shared["G"]
    return 200 + cells + 2 * sum(target.sizes.values())


def chains_at_once(target: Target) -> int:
    """How many chains fit in memory together."""
    return max(int(_CHAIN_BYTES / _BYTES_PER_TERM[target.engine.name] / _terms(target)), 1)


def _seed(random: np.random.Generator) -> int:
    return int(random.integers(1, 2**31))


def _free(target: Target, result: Draws) -> FloatArray:
    return target.origin + result.values["whitened"] @ target.root.T


def _telling_points(target: Target, result: Draws) -> Points:
    """The mean, an even spread of the draws, the least probable one, and those of extreme agreement."""
    free = _free(target, result).reshape(-1, len(target.origin))
    n, agreement = len(free), free[:, target.parameters.spans["agreement"]][:, :4]
    # Few draws of the innovations are kept. They hardly depend on the coefficients, so the nearest will do.
    innovation = np.concatenate(result.values.get("innovation", np.zeros((1, 1, 0))))
    ends = [result.statistics["lp"].argmin(), *agreement.argmin(axis=0), *agreement.argmax(axis=0)]
    chosen = np.unique([*np.linspace(0, n - 1, 12, dtype=int), *ends])
    return Points(*(np.vstack([v.mean(axis=0), v[chosen * len(v) // n]]) for v in (free, innovation)))


def _check(target: Target, result: Draws, points: Points, attempt: int) -> Sample:
    vectors = result.values["reported"]
    posterior = target.parameters.labelled(vectors)
    effects = target.parameters.effects(vectors[..., len(target.origin) :])
    columns = np.concatenate(
        [own.values.reshape(*own.shape[:2], -1) for name, own in posterior.items() if name not in effects],
        axis=-1,
    )
    stuck = np.ptp(vectors, axis=(0, 1)).min() == 0
    columns = columns[..., np.ptp(columns, axis=(0, 1)) > 0]
    whole = {"diverging": bool, "tree_depth": int, "n_steps": int}
    stats: dict[str, tuple] = {
        name: (("chain", "draw"), v.astype(whole.get(name, float))) for name, v in result.statistics.items()
    }
    r_hat, ess = np.array([[np.inf], [0.0]]) if stuck else convergence(columns)
    diagnostics = Diagnostics(
        float(r_hat.max()),
        float(ess.min()),
        int(result.statistics["diverging"].sum()),
        _error(target, points),
        result.statistics["lp"].size,
        attempt,
        result.sampler,
    )
    return Sample(
        posterior, xr.Dataset(stats, {name: posterior[name] for name in ("chain", "draw")}), diagnostics
    )


def _with_more_care(
    target: Target, run: Run, result: Draws, points: Points, found: Diagnostics, random: np.random.Generator
) -> tuple[Target, Run]:
    """Whiten by the draws, refine the quadrature at them, and take smaller steps or more of them."""
    whitened = result.values["whitened"].reshape(-1, len(target.origin))
    trust = max(found.ess, 20) / (max(found.ess, 20) + len(target.origin))
    covariance = np.atleast_2d(np.cov(whitened.T))
    covariance = trust * covariance + (1 - trust) * np.diag(covariance.diagonal().clip(1e-2))
    tolerance = target.tolerance / (1 if found.likelihood_error <= MAX_ERROR else 5)
    last = _free(target, result)[:, -1]
    target = replace(target, tolerance=tolerance).moved(
        points.free[0], target.root @ np.linalg.cholesky(covariance), points
    )

    inits = {name: 0.5 * random.standard_normal((run.chains, n)) for name, n in target.sizes.items()}
    inits["whitened"] = (last - target.origin) @ np.linalg.inv(target.root).T
    acceptance = min(1 - (1 - run.acceptance) / 4, 0.998) if found.divergences else run.acceptance
    shortfall = max(1.3 * found.ess_goal / max(found.ess, 1), 1 if found.mixed else 2)
    # Better whitening alone often makes up the first shortfall.
    thin = (
        min(int(np.ceil(run.thin * shortfall)), 2 if found.attempts == 1 else 8)
        if shortfall > 1.3
        else run.thin
    )
    sampled = sum(target.sizes.values()) > len(target.origin)
    run = Run(
        inits, _seed(random), 400 if sampled else 250, run.draws, thin, acceptance, adapt_metric=sampled
    )
    depth = np.clip(np.log2(_BUDGET / (run.chains * run.iterations * _terms(target))), 6, 10)
    return target, replace(run, max_depth=int(depth), at_once=chains_at_once(target))
