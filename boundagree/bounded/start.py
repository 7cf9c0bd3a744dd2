"""Rough coefficients to start from, and the map of the wall that suits them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from boundagree.arrays import FloatArray
from boundagree.bounded.coordinates import Block, Coordinates
from boundagree.bounded.latent import accuracy
from boundagree.engines.sampling import StanData
from boundagree.errors import DataError, FormulaError
from boundagree.inputs.distinct import distinct_rows


@dataclass(frozen=True)
class Start:
    """Free values, the size of a large change in each, and the wall's data."""

    origin: FloatArray
    unit: FloatArray
    wall: StanData


def rough_start(coordinates: Coordinates) -> Start:
    """Least squares for the means, and a constant variance and correlation of what is left."""
    model = coordinates.model
    pooled, (scores, noise), (location, scale) = model.pooled, model.rough, model.location_and_scale
    weight = pooled.count[:, None] * pooled.rated
    origin, unit = np.zeros(coordinates.size), np.ones(coordinates.size)
    mu, sigma = np.empty((2, len(model.predictors.matrices), len(model.raters)))
    for mean, var in zip(coordinates.of("mean"), coordinates.of("var")):
        raters = list(mean.raters)
        own, target = weight[:, raters].T, np.nan_to_num(scores[:, raters].T)
        design = mean.matrix[:, pooled.pattern]
        origin[mean.span], unit[mean.span] = _regress(mean, design, target, own, location), scale
        mu[:, raters] = (mean.matrix @ origin[mean.span]).T
        residual = np.average((target - design @ origin[mean.span]) ** 2, weights=own)
        floor = np.average(np.nan_to_num(noise[:, raters].T), weights=own) / 4
        if residual + floor <= (1e-12 * max(scale, abs(location))) ** 2:
            raise DataError(
                f"The scores of {model.raters[raters[0]]!r} are constant, or follow exactly from the "
                "covariates, so there is no variation to agree on. If they were rounded, use ba.Coarsened."
            )
        origin[var.span] = (
            np.log(max(residual, floor)) * var.matrix.mean(axis=(0, 1))
            if var.constant is None
            else np.log(max(residual, floor)) * var.constant
        )
        sigma[:, raters] = np.exp(var.matrix @ origin[var.span] / 2).T
    cor = _correlation(coordinates, np.nan_to_num(scores - mu[pooled.pattern]))
    origin[coordinates.icc] = -0.5
    most = accuracy(mu, sigma) if coordinates.agreement.part.name == "ccc" else np.ones(len(mu))
    origin[coordinates.agreement.span], wall = _wall(coordinates, cor, most * (1 - 1e-12))
    return Start(origin, unit, wall)


def _regress(
    block: Block, design: FloatArray, target: FloatArray, weight: np.ndarray, level: float
) -> FloatArray:
    """Weighted least squares, which stays at `level` in directions that no rating informs."""
    base = np.zeros(block.size) if block.constant is None else level * block.constant
    rows = (design * np.sqrt(weight)[..., None]).reshape(-1, block.size)
    return base + np.linalg.lstsq(rows, ((target - design @ base) * np.sqrt(weight)).ravel(), rcond=1e-9)[0]


def _correlation(coordinates: Coordinates, residual: FloatArray) -> float:
    """The mean correlation over the pairs of raters."""
    model = coordinates.model
    weight = model.pooled.count[:, None] * model.pooled.rated
    squares, common = (weight * residual**2).T @ model.pooled.rated, weight.T @ model.pooled.rated
    pairs = np.triu(common > 0, 1)
    cor = ((weight * residual).T @ (residual * model.pooled.rated))[pairs] / (
        np.sqrt(squares * squares.T)[pairs] + 1e-300
    )
    exact = (np.abs(cor) > 1 - 1e-11) & (common[pairs] > 2)
    if exact.any() and not model.family.discrete:
        first, second = (model.raters[r] for r in np.argwhere(pairs)[np.argmax(exact)])
        raise DataError(
            f"The scores of {first!r} and {second!r} are identical or perfectly correlated, which leaves no "
            "error to model. Check that the columns are the right ones. If scores were rounded, use "
            "ba.Coarsened."
        )
    limit = 0.995 if model.family.discrete else 1 - 1e-9
    return float(
        np.clip(np.average(cor, weights=common[pairs]), -limit if len(model.raters) == 2 else 0.05, limit)
    )


def _wall(coordinates: Coordinates, cor: float, most: FloatArray) -> tuple[FloatArray, StanData]:
    """Free agreement values for that correlation, and the map: see stan/functions/wall.stan."""
    block, positive = coordinates.agreement, len(coordinates.model.raters) > 2
    if positive and block.constant is None:
        raise FormulaError(
            f"With three or more raters, {block.part.name} needs an intercept. Remove '0 +' or '- 1'."
        )
    first, group = distinct_rows(coordinates.model.predictors.matrices.agreement)
    # The radial map should leave the bulk of the posterior alone, and bend over a few of its SDs.
    onset = float(np.clip(1 - 2.5 * np.sqrt(block.size / coordinates.model.n_items), 0.3, 0.9))
    near = np.arctanh(abs(cor) * np.median(most)) > onset * np.arctanh(most.min())
    if len(first) == block.size and (len(first) == len(most) or near):
        wall = {"n_groups": block.size, "group_edge": np.cumsum([0, *np.bincount(group)])}
        wall["wall_basis"] = np.linalg.inv(block.matrix[0, first])
        return np.full(block.size, logit(cor) / 2 if positive else np.arctanh(cor)), wall | {"onset": onset}
    constant = np.zeros(block.size) if block.constant is None else block.constant
    wall = {
        "n_groups": 0,
        "group_edge": np.zeros(1, dtype=int),
        "wall_basis": np.outer(constant, np.eye(block.size)[0]),
    }
    return np.arctanh(cor * most.min()) * constant, wall | {"onset": onset}
