"""The normal distribution and the step that split HMC uses, and how its warm-up improves them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from boundagree.arrays import FloatArray

_LONGEST_STEP = 0.28 * math.pi  # two of these make a trajectory
_ONLY_STEP = 0.5 * math.pi  # or one of these, if the posterior is all but normal
_SHORTEST_STEP = 0.06 * math.pi  # a posterior that needs shorter ones is too far from normal to gain
_MOST_CORRELATED = 64  # a warm-up cannot learn the correlations of more parameters
_MANY = 500
_LANCZOS_STEPS = 40
_FLAT = 0.25  # the curvature, where the normal's is 1, under which a direction holds the chains back


@dataclass(frozen=True)
class Tuning:
    """The normal distribution, and the angle of one step.

    The leading parameters are `mean + root @ z` and the others `mean + scale * z`. z is standard normal, but
    that its coordinates along the orthonormal rows of `axes` are multiplied by the symmetric `stretch`.
    """

    mean: FloatArray
    root: FloatArray
    scale: FloatArray
    step: float
    axes: FloatArray
    stretch: FloatArray

    @classmethod
    def standard(cls, leading: int, size: int) -> Tuning:
        leading *= leading <= _MOST_CORRELATED
        return cls(
            np.zeros(size), np.eye(leading), np.ones(size), _LONGEST_STEP / 2, np.eye(0, size), np.eye(0)
        )

    @property
    def angle(self) -> float:
        """Of a trajectory. A quarter turn gives independent draws of a normal, and other shapes need more.

        Many parameters need short steps whatever their shape, and a few of those give enough effective draws.
        """
        usual = max(0.7 * (math.pi - self.step), self.step)
        return usual if len(self.mean) < _MANY else min(usual, max(5 * self.step, 1.25))

    def z(self, positions: FloatArray) -> FloatArray:
        offset, k = positions - self.mean, len(self.root)
        return np.hstack([np.linalg.solve(self.root, offset[:, :k].T).T, (offset / self.scale)[:, k:]])

    def along(self, factor: FloatArray) -> FloatArray:
        """What takes coordinates along the axes to the change that multiplying them by `factor` makes."""
        return (factor - np.eye(len(factor))) @ self.axes


@dataclass(frozen=True)
class Stage:
    """A chain's positions in a stage of warm-up, the gradients there, and its rate of acceptance."""

    positions: FloatArray
    gradients: FloatArray
    acceptance: float


def retune(tuning: Tuning, stages: list[list[Stage]], acceptance: float) -> Tuning | None:
    """Suit the step to that acceptance, and the normal to the warm-up so far. None if it is hopeless.

    The normal is the one whose gradients are closest to the posterior's (Seyboldt et al., as in nutpie).
    That takes far fewer draws than their covariance would. Once there are axes, only their stretch changes.
    """
    rejected = max(1 - float(np.mean([stage.acceptance for stage in stages[-1]])), 1e-3)
    step = float(min(tuning.step * np.clip(((1 - acceptance) / rejected) ** 0.45, 0.4, 2), _LONGEST_STEP))
    if rejected < {_LONGEST_STEP: 0.007, _ONLY_STEP: 0.07}.get(tuning.step, 0):
        step = _ONLY_STEP
    # The first draws still show where the chains started.
    seen = [(stage, 4 * (each is stages[0])) for each in stages[-bool(len(tuning.axes)) :] for stage in each]
    x = np.vstack([stage.positions[skip:] for stage, skip in seen])
    g = np.vstack([stage.gradients[skip:] for stage, skip in seen])
    shortest = _SHORTEST_STEP * min((50 / x.shape[1]) ** 0.25, 1)  # as the steps of NUTS would shrink
    if step < shortest or not np.isfinite(g).all() or np.abs(g).max() > 1e4:
        return None
    k, centre, pull = len(tuning.root), x.mean(axis=0), g.mean(axis=0)
    if len(tuning.axes):
        x, g = tuning.z(x), np.hstack([g[:, :k] @ tuning.root, (g * tuning.scale)[:, k:]])
        x, g = ((own - own.mean(axis=0)) @ tuning.axes.T for own in (x, g))
        left, values, _ = np.linalg.svd(_matching(x, g, tuning.stretch @ tuning.stretch, 4))
        return replace(tuning, step=step, stretch=(left * values) @ left.T)
    x, g = x - centre, g - pull
    scale = (((x**2).sum(axis=0) + 4) / ((g**2).sum(axis=0) + 4)) ** 0.25
    # Few draws cannot tell many correlations, so some more are imagined that have none.
    root = _matching(x[:, :k], g[:, :k], np.diag(scale[:k] ** 2), 4 + k / 4 + k**2 / len(x))
    mean = centre + np.append(root @ (pull[:k] @ root), (scale**2 * pull)[k:])
    return replace(tuning, mean=mean, root=root, scale=scale, step=step)


def _matching(x: FloatArray, g: FloatArray, covariance: FloatArray, imagined: float) -> FloatArray:
    """The root of the covariance for centred draws and gradients, and `imagined` more with `covariance`."""
    lower = np.linalg.cholesky(g.T @ g + imagined * np.linalg.inv(covariance))
    values, axes = np.linalg.eigh(lower.T @ (x.T @ x + imagined * covariance) @ lower)
    return np.linalg.solve(lower.T, axes * values**0.25)


def with_axes(tuning: Tuning, gradient: Callable[[FloatArray], FloatArray]) -> Tuning:
    """If some direction is much flatter than the normal, stretched along all that are far from it.

    Such directions move many parameters together, as the raters' common level does. A warm-up is too short to
    show them, but Lanczos's method finds them in a few `gradient`s at values of z.
    """
    size = len(tuning.mean)
    basis, images = np.zeros((2, min(_LANCZOS_STEPS, size), size))
    centre, new, random = gradient(basis[0]), np.zeros(size), np.random.default_rng(0)
    for i in range(len(basis)):
        new = new + 1e-5 * random.standard_normal(size)  # a start, and another if the space found is closed
        for _ in range(2):  # once leaves too much rounding error
            new = new - (basis @ new) @ basis
        basis[i] = new / np.linalg.norm(new)
        images[i] = new = (centre - gradient(1e-3 * basis[i])) / 1e-3
    curvature = basis @ images.T
    if not np.isfinite(curvature).all():
        return tuning
    values, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    far = ((values < 0.5) | (values > 2)) & (values[0] < _FLAT)
    stretch = np.diag(np.abs(values[far]).clip(0.15) ** -0.5)
    return replace(tuning, axes=axes[:, far].T @ basis, stretch=stretch)
