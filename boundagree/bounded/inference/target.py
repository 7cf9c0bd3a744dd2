"""The posterior as Stan data: whitened about its mode, with quadrature that is exact enough across it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from boundagree.arrays import FloatArray, StanData
from boundagree.bounded.inference import raters
from boundagree.bounded.model.parameters import Parameters
from boundagree.bounded.model.rows import Model
from boundagree.bounded.numerics.quadrature import Likelihood, Probes
from boundagree.bounded.structures.base import Layout
from boundagree.engines.engine import Engine, open_engine
from boundagree.engines.mode import Mode
from boundagree.engines.programs import empty_data

_TOLERANCE = 0.015
_WIDEST = 3.0  # in the start's units: the SD taken for a direction in which the posterior is flat


@dataclass(frozen=True)
class Points:
    """Values of the parameters that settle the latent moments, one row for each point."""

    free: FloatArray
    innovation: FloatArray


@dataclass(frozen=True)
class Target:
    """The sampler sees z, and the free values are `origin + root @ z`. `probes` span the posterior."""

    engine: Engine
    model: Model
    parameters: Parameters
    layout: Layout
    shared: StanData
    origin: FloatArray
    root: FloatArray
    probes: Points
    tolerance: float
    linearised: bool = False

    def moments(self, points: Points) -> FloatArray:
        """Stan's vector of latent moments at each point, followed by the family's own free values."""
        each = [{"free": free, "innovation": own} for free, own in zip(points.free, points.innovation)]
        own = [points.free[:, self.parameters.spans[block.name]] for block in self.model.family.blocks()]
        return np.hstack([self.engine.call("moments_at", self.shared, each), *own])

    @cached_property
    def likelihood(self) -> Likelihood:
        probes = Probes(self.engine.call, lambda: self.moments(self.probes), self.tolerance, self.linearised)
        return self.model.family.likelihood(self.layout.cells, probes)

    @cached_property
    def data(self) -> StanData:
        return self.shared | self.likelihood.data | {"origin": self.origin, "whitening": self.root}

    @property
    def sizes(self) -> dict[str, int]:
        """The program's parameters, in order."""
        sizes = {"whitened": len(self.origin), "innovation": self.shared["n_innovations"]}
        own = self.likelihood.n_innovations
        return sizes if own is None else sizes | {"own_innovation": own}

    @property
    def nodes(self) -> FloatArray:
        """The innovations over which the density is averaged, to find its centre.

        The effects' mode can be far from their mean, where a crowd's ratings say little and mostly agree. One
        SD either side of zero gives the mean of any quadratic.
        """
        n = self.shared["n_innovations"]
        if not self.shared["n_sampled"]:
            return np.zeros((1, n))
        return np.outer([1, -1], np.random.default_rng(0).choice([1.0, -1], n))

    def moved(self, origin: FloatArray, root: FloatArray, probes: Points) -> Target:
        """Whitened anew, with the pseudo-scores matched to the new centre."""
        target = replace(self, origin=origin, root=root, probes=probes)
        blocks, spans = self.model.family.blocks(), self.parameters.spans
        named = {
            own.name: own.label(origin[None, None, spans[own.name]])[own.name].values[0] for own in blocks
        }
        family = self.model.family.at(named)
        (evidence,) = family.drawn_evidence(self.layout.evidence)
        rated, n = ~np.isnan(evidence[:, 0]), len(evidence)
        # A reading that all but repeats its view is a box, which no tangent describes: take it as blurred.
        innovation, least = (
            self.nodes,
            np.sqrt(family.rough(evidence[rated])[1]) * bool(self.shared["n_views"]),
        )
        for _ in range(3 if n and family.discrete else 0):
            moments = target.moments(Points(np.tile(origin, (len(innovation), 1)), innovation))
            mu, sigma = moments[:, :n][:, rated], moments[:, n : 2 * n][:, rated]
            sigma = np.maximum(sigma, least)
            at, variance = np.stack(
                [family.pseudo_scores(evidence[rated], *own) for own in zip(mu, sigma)], axis=1
            )
            # One pseudo-score with their mean slope and curvature.
            weight, (centre, noise) = (
                1 / (sigma**2 + variance),
                (target.shared[name].copy() for name in ("centre", "noise")),
            )
            centre[rated] = mu.mean(axis=0) + np.average(at - mu, 0, weight)
            noise[rated] = np.average(variance, 0, weight)
            target = replace(target, shared=target.shared | {"centre": centre, "noise": noise})
        return target

    def about(self, origin: FloatArray, root: FloatArray) -> Target:
        """Moved to a normal approximation, and probed at its centre, typical points and extreme agreement."""
        random, (basis,) = np.random.default_rng(0), self.parameters.bases["agreement"]
        levels = root[self.parameters.spans["agreement"]]
        if not self.shared["n_groups"] and basis.constant is not None:
            levels = basis.constant[None] @ levels
        end = np.linalg.lstsq(levels, 3.5 * np.linalg.norm(levels, axis=1))[0]
        half = np.vstack([end, 1.3 * random.standard_normal((3, len(origin)))])
        steps = np.vstack([0 * end, half, -half])
        innovation = random.standard_normal((len(steps), self.shared["n_innovations"]))
        innovation[0] = 0
        return self.moved(origin, root, Points(origin + steps @ root.T, innovation))


@contextlib.contextmanager
def open_target(
    model: Model, parameters: Parameters, engine: str, progress: bool = False, chains: int = 1
) -> Iterator[Target]:
    with open_engine(engine, model.family.program, progress, chains) as stan:
        yield build_target(stan, model, parameters)


def build_target(engine: Engine, model: Model, parameters: Parameters) -> Target:
    """Alternate between finding the mode and suiting pseudo-scores and quadrature to it."""
    rows = model.pooled, len(model.predictors.matrices)
    summed = model.structure.summed_layout(*rows)
    summed = (
        summed if summed and model.family.sums_out_factors(summed.cells, model.structure.sampled) else None
    )
    layout = summed or model.structure.layout(*rows, not model.family.discrete)
    (centre, noise), (location, scale) = model.family.rough(layout.evidence), model.location_and_scale
    missing = np.isnan(centre)
    shared = empty_data("data/shared") | parameters.stan_data() | layout.data
    shared |= raters.flat(int(shared["n_sampled"]), parameters.size)
    shared |= {
        "centre": np.where(missing, location, centre),
        "noise": np.where(missing, 1e8 * scale**2, noise),
    }
    root = np.diag(parameters.unit) / np.sqrt(model.n_items)
    nowhere = Points(np.empty(0), np.empty(0))
    # Many items first get rough rules, since only the mode shows where the error can be taken as linear.
    many = bool(shared["n_pairs"]) and not summed and model.n_items >= model.family.linearises_from
    target = Target(
        engine,
        model,
        parameters,
        layout,
        shared,
        parameters.start,
        root,
        nowhere,
        _TOLERANCE * (100 if many else 1),
    )
    if shared["n_sampled"]:
        return _with_raters(target)
    target = target.about(parameters.start, root)
    for number in range(6 if model.family.discrete else 1):  # exact scores have nothing to suit
        if (mode := _mode(target, target.data, 0.7 * (number > 0))) is None:
            break
        target = replace(target, tolerance=_TOLERANCE, linearised=many)
        target = target.about(target.origin + target.root @ mode.point, target.root @ mode.root)
    return target


def _mode(target: Target, data: StanData, settled: float, steps: int = 50) -> Mode | None:
    scaled = target.root / (_WIDEST * target.parameters.unit[:, None])
    # In many dimensions a Cauchy density has a sharp peak with little mass, which would mislead.
    data = data | {"set_power": np.ones(data["n_sets"])}
    return target.engine.mode(data, len(scaled), scaled.T @ scaled, settled, target.nodes, steps)


def _with_raters(target: Target) -> Target:
    """Alternate between approximating sampled raters' likelihood, and moving them and the coefficients."""
    engine, origin, root, size = target.engine, target.origin, target.root, len(target.origin)
    shared, scale = target.shared, target.model.location_and_scale[1]
    shared = shared | raters.centred(engine, shared, origin, np.zeros(shared["n_innovations"]))
    for _ in range(12):
        target = replace(target, shared=shared, tolerance=_TOLERANCE * 30).about(origin, root)
        found = raters.curvature(engine, target.data, sum(target.sizes.values()), target.nodes, scale)
        mode = _mode(target, target.data | found, 0, steps=1)
        assert mode is not None
        shared, root = target.shared | found, root @ mode.root
        point = engine.centre(target.data | found | {"whitening": root}, size, target.nodes)
        origin = origin + root @ point[:size]
        shared |= raters.centred(engine, shared, origin, point[size:])
        if np.sum(point[: size + 3 * shared["n_sampled"]] ** 2) < 2 + shared["n_sampled"] / 10:
            break
    return replace(target, shared=shared, tolerance=_TOLERANCE).about(origin, root)
