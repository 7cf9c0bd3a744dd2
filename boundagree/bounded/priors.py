"""Priors, in the coordinates that Stan sees."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.bounded.coordinates import Block, Coordinates
from boundagree.engines.sampling import StanData
from boundagree.errors import ArgumentError, suggest

VAGUE_SD = 1000.0
PRECISION_SD = 1.5
# The scales of the Cauchy priors that draw three or more raters together; the mean's is in latent SDs.
SHRINKAGE = {"mean": 0.1, "var": 0.15, "precision": 0.3}


@dataclass(frozen=True)
class Prior:
    """`root @ (coefficients - mean)` is standard normal, before the wall restricts it.

    That density is multiplied by a standard multivariate Cauchy one of each `deviations[k] @ coefficients`.
    """

    mean: FloatArray
    root: FloatArray
    deviations: list[FloatArray]

    def stan_data(self) -> StanData:
        sizes = np.array([len(rows) for rows in self.deviations], dtype=np.int64)
        return {
            "prior_mean": self.mean,
            "prior_root": self.root,
            "n_sets": len(sizes),
            "set_edge": np.cumsum(np.append(0, sizes)),
            "deviations": np.vstack([self.root[:0], *self.deviations]),
            "set_power": (1 + sizes) / 2,
        }


def build_prior(priors: Any, coordinates: Coordinates) -> Prior:
    model = coordinates.model
    if isinstance(priors, str):
        if priors not in ("default", "vague"):
            raise ArgumentError(f"There are no {priors!r} priors. {suggest(priors, ['default', 'vague'])}")
        priors = {part.name: (0, VAGUE_SD) for part in model.predictors.parts if priors == "vague"}
    given = model.predictors.by_term(priors, "priors")
    # A standard normal probit makes an intracluster correlation uniform.
    mean, root = np.zeros(coordinates.size), np.eye(coordinates.size)
    root[coordinates.precision] /= PRECISION_SD
    for block in coordinates.blocks:
        own, *others = (given.get((block.part.name, r), {}) for r in block.raters)
        if any(other != own for other in others):
            raise ArgumentError(
                "Exchangeable raters share their coefficients, so none can have their own prior."
            )
        default = _default(block, *model.location_and_scale)
        mean[block.span], root[block.span, block.span] = _override(block, *default, own)
    return Prior(mean, root, _deviations(coordinates, {part for (part, _), own in given.items() if own}))


def _deviations(coordinates: Coordinates, users_own: set[str]) -> list[FloatArray]:
    """Contrasts between three or more raters: of their precisions, and of their levels and other directions.

    Noise in a rater's own mean and variance counts as disagreement. Under independent wide priors, many
    raters with few ratings each would therefore get an overall CCC that is far too low.
    """
    model, identity = coordinates.model, np.eye(coordinates.size)
    if len(model.raters) == 2 or model.exchangeable:
        return []
    contrasts = coordinates.precision_basis[:, coordinates.precision].T
    sets = [identity[coordinates.precision] / SHRINKAGE["precision"]]
    for part, unit in (("mean", model.location_and_scale[1]), ("var", 1)):
        blocks = coordinates.of(part)
        constants = [block.constant for block in blocks if block.constant is not None]
        if part in users_own or len(constants) < len(blocks):
            continue
        directions = [[constant[None] for constant in constants]]
        if blocks[0].size > 1 and all(np.array_equal(block.matrix, blocks[0].matrix) for block in blocks):
            directions.append([np.linalg.qr(constants[0][:, None], "complete")[0][:, 1:].T] * len(blocks))
        for each in directions:
            by_rater = [own @ identity[block.span] for own, block in zip(each, blocks)]
            sets.append(np.vstack(list(np.tensordot(contrasts, by_rater, 1))) / (SHRINKAGE[part] * unit))
    return sets


def _default(block: Block, location: float, scale: float) -> tuple[FloatArray, FloatArray]:
    """The mean and a root of the covariance: one SD for the level, and one for every other direction."""
    level, level_sd, other_sd = {
        "mean": (location, 5 * scale, 2.5 * scale),
        "var": (2 * np.log(scale), 2.5, 1.5),
    }.get(block.part.name, (0, 2.5, 1))
    if block.constant is None:  # the formula fixes an origin, so any direction may have to carry the level
        return np.zeros(block.size), np.hypot(level, level_sd) * np.eye(block.size)
    along = np.outer(block.constant, block.constant)
    return level * block.constant, level_sd * along + other_sd * (np.eye(block.size) - along)


def _override(
    block: Block, mean: FloatArray, spread: FloatArray, given: dict[str, Any]
) -> tuple[FloatArray, FloatArray]:
    """Independent priors on the given terms, with the default's marginal on the rest."""
    for term, value in given.items():
        numbers = isinstance(value, tuple | list) and all(
            isinstance(v, Real) and np.isfinite(float(v)) for v in value
        )
        if not numbers or len(value) != 2 or value[1] <= 0:
            raise ArgumentError(
                f"The prior for {term!r} in {block.part.name} must be (mean, SD) with a positive SD, not "
                f"{value!r}."
            )
    named = [block.names.index(term) for term in given]
    centres, sds = np.reshape(list(given.values()), (-1, 2)).T
    rest = np.linalg.qr((np.delete(block.to_terms, named, axis=0) @ spread).T)[0].T @ np.linalg.inv(spread)
    root = np.vstack([block.to_terms[named] / sds[:, None], rest])
    return np.linalg.solve(root, np.concatenate([centres / sds, rest @ mean])), root
