"""The mode of a log density, and its curvature there. These run in a worker."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.engines import embedded
from boundagree.engines.sampling import StanData

type Objective = Callable[[FloatArray], tuple[float, FloatArray]]


@dataclass(frozen=True)
class Mode:
    """The density is roughly that of `point + root @ z`, with z standard normal."""

    point: FloatArray
    root: FloatArray


def _averaged(program: str, data: StanData, size: int, nodes: FloatArray) -> Objective:
    """The log density and its gradient, averaged over `nodes`, which shift the parameters after `size`.

    Parameters beyond the end of a point are 0.
    """
    model = embedded.model(program, data)
    offsets = np.zeros((len(nodes), model.n_unconstrained))
    offsets[:, size : size + nodes.shape[1]] = nodes

    def evaluate(point: FloatArray) -> tuple[float, FloatArray]:
        full, n = offsets.copy(), len(point)
        full[:, :n] += point
        try:
            value, gradient = (np.mean(own, axis=0) for own in zip(*map(model.log_prob_grad, full)))
        except RuntimeError:
            return -np.inf, np.zeros(n)
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return (value, gradient[:n]) if finite else (-np.inf, np.zeros(n))

    return evaluate


def find_mode(
    program: str, data: StanData, size: int, widest: FloatArray, settled: float, nodes: FloatArray, steps: int
) -> Mode | None:
    """Maximise over the first `size` parameters from zero, averaging over the next at rows of `nodes`.

    `widest` is a precision added to the curvature, for directions in which the density is flat. The result
    is None if the gradient at zero is already shorter than `settled`.
    """
    evaluate, point, root = _averaged(program, data, size, nodes), np.zeros(size), np.eye(size)
    value, gradient = evaluate(point)
    if np.isfinite(value) and np.linalg.norm(gradient) < settled:
        return None
    for _ in range(steps):
        # Differences are taken along the last step's axes, where the curvature is near 1.
        change = np.array([gradient - evaluate(point + 1e-4 * axis)[1] for axis in root.T]) @ root / 1e-4
        curvature, axes = np.linalg.eigh((change + change.T) / 2)
        precision = (axes * np.abs(curvature)) @ axes.T + root.T @ widest @ root
        curvature, axes = np.linalg.eigh(precision)
        root = root @ (axes / np.sqrt(np.maximum(curvature, 1e-12))) @ axes.T
        step = root @ (root.T @ gradient)
        if step @ gradient < 0.05:
            break
        step /= max(1, np.sqrt(step @ widest @ step))
        for _ in range(30):
            trial = evaluate(point + step)
            if trial[0] > value:
                break
            step /= 2
        else:
            break
        point, (value, gradient) = point + step, trial
    return Mode(point, root)


def find_centre(program: str, data: StanData, size: int, nodes: FloatArray) -> FloatArray:
    """The same maximum over the innovations too, roughly, by L-BFGS."""
    from scipy.optimize import minimize

    evaluate, start = _averaged(program, data, size, nodes), np.zeros(size + nodes.shape[1])
    first = evaluate(start)[0]

    def loss(point: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = evaluate(point)
        return min(first - value, 1e3), -gradient  # the line search cannot step back from infinity

    found = minimize(
        loss, start, jac=True, method="L-BFGS-B", options={"maxfun": 40, "gtol": 0.1, "ftol": 1e-4}
    )
    return found.x
