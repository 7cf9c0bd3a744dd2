"""A normal approximation to the likelihood of sampled raters' effects, from Stan's own gradients.

It only decides how the sampler sees those effects (see stan/data/raters.stan), so a poor one costs speed and
never accuracy. Raters are nudged in a few groups, which keeps the work linear in the ratings.
"""

import numpy as np

from boundagree.arrays import FloatArray, IntArray, StanData
from boundagree.engines.engine import Engine

_KINDS = 3
_GROUPS = 10
_STEP = 1e-4


def flat(n_raters: int, size: int) -> StanData:
    """The approximation that leaves the raters at their prior. Without sampled raters it is empty."""
    n = _KINDS * n_raters
    shapes = {"centre": [n], "score": [n], "origin": [size * bool(n)], "overlap": [n_raters, 2]}
    shapes |= {"response": [n, size], "information": [n_raters, 6]}
    return {f"rater_{name}": np.zeros(shape) for name, shape in shapes.items()}


def centred(engine: Engine, data: StanData, free: FloatArray, innovation: FloatArray) -> StanData:
    """The approximation moved so that at `free`, innovations of 0 give the effects that these give now."""
    n = data["n_sampled"]
    (at,) = engine.call("natural_at", data, [{"free": free, "innovation": innovation}])
    each = [{"free": free, "innovation": np.full(_KINDS * n, z)} for z in (0.0, 1.0)]
    level, above = engine.call("natural_at", data | flat(n, len(free)), each)
    return {"rater_centre": at, "rater_score": (at - level) / (above - level) ** 2, "rater_origin": free}


def curvature(engine: Engine, data: StanData, n_parameters: int, nodes: FloatArray, scale: float) -> StanData:
    """The approximation's second derivatives, at the data's `origin` and `rater_centre`.

    Gradients are averaged over the other innovations at `nodes`. `scale` is the SD of the latent scores.
    """
    n, size = data["n_sampled"], len(data["origin"])
    group, unit = np.arange(n) % _GROUPS, np.array([scale, scale / 3, 1])
    raters, member = slice(size, size + _KINDS * n), np.eye(min(n, _GROUPS))[group].T
    others = nodes[: None if nodes.shape[1] > _KINDS * n else 1, _KINDS * n :]
    points = np.zeros((len(others), 1 + size + _KINDS * len(member), n_parameters))
    points[:, 1 : 1 + size, :size] = _STEP * np.eye(size)
    points[:, 1 + size :, raters] = _STEP * np.kron(np.diag(unit), member)
    points[..., raters] += data["rater_centre"]
    points[..., raters.stop : size + nodes.shape[1]] = others[:, None]
    each = engine.gradients(data | {"probing": 1}, points.reshape(-1, n_parameters))[:, raters]
    gradients = np.nan_to_num(each, posinf=0, neginf=0).reshape(*points.shape[:2], -1).mean(axis=0)
    change = (gradients[0] - gradients[1:]) / _STEP
    of_raters = change[size:].reshape(_KINDS, -1, _KINDS, n) / unit[:, None, None, None]
    response = np.linalg.solve(data["whitening"].T, change[:size]).T
    return {"rater_response": response} | _information(of_raters, group, unit)


def _information(curvature: FloatArray, group: IntArray, unit: FloatArray) -> StanData:
    """From the curvature along (kind moved, group moved, kind, rater)."""
    own = curvature[:, group, :, np.arange(len(group))]  # (rater, kind moved, kind)
    # Far from the mode a curvature may be negative, and its size then still limits the step.
    values, axes = np.linalg.eigh((own + own.mT) / 2 * np.outer(unit, unit))
    axes *= np.sqrt(np.abs(values) + 1e-9)[:, None] / unit[:, None]
    alone, together = (axes**2).sum(axis=-1).T, np.einsum("kgkr->kr", curvature)
    together = (together + alone - np.einsum("rkk->kr", own)).clip(0)
    overlap = apart = (alone - together).clip(0)
    for _ in range(3):  # what the rest of their own group shares with a rater did not show
        share = np.array([np.bincount(group, row)[group] / (row.sum() + 1e-300) for row in overlap])
        overlap = apart / (1 - share.clip(max=0.6))
    diagonal = alone + overlap - apart
    axes *= np.sqrt(diagonal / alone).T[..., None]
    information = axes @ axes.mT
    overlap[1] *= 1 - information[:, 0, 1] ** 2 / diagonal[0] / diagonal[1]
    return {"rater_information": information[:, *np.triu_indices(_KINDS)], "rater_overlap": overlap[:2].T}
