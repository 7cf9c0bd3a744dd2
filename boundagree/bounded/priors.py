"""Priors, all normal, in the coordinates that Stan sees."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.bounded.coordinates import Block, Coordinates
from boundagree.errors import ArgumentError, suggest

VAGUE_SD = 1000.0
PRECISION_SD = 1.5


@dataclass(frozen=True)
class Prior:
    """`root @ (coefficients - mean)` is standard normal, before the wall restricts it."""

    mean: FloatArray
    root: FloatArray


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
    return Prior(mean, root)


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
