"""Binomial counts with normal logits: the logits' posterior, and the exact marginal probability.

Arrays are (n, 2), with a rater on the last axis. A missing rating is no successes in no trials.
"""

import functools

import numpy as np
from scipy.special import expit, gammaln

from boundagree.arrays import FloatArray

_SIZES = (4, 7, 12, 20, 36, 64, 120, 240)
_NODES_PER_PASS = 100_000


@functools.cache
def hermite_grid(size: int, floor: float) -> tuple[FloatArray, FloatArray]:
    """Nodes (2, k) and weights for the integral of f / (2 pi) over the plane, where f is nearly exp(-r^2/2).

    Nodes whose share is below `floor` are left out.
    """
    node, weight = np.polynomial.hermite_e.hermegauss(size)
    log_weight = np.add.outer(*2 * [np.log(weight)]).ravel() - np.log(2 * np.pi)
    nodes = np.stack(np.meshgrid(node, node)).reshape(2, -1)
    keep = log_weight > np.log(floor)
    return nodes[:, keep], np.exp(log_weight + (nodes**2).sum(axis=0) / 2)[keep]


def log_choose(successes: FloatArray, trials: FloatArray) -> FloatArray:
    return (gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)).sum(axis=-1)


def empirical_site(successes: FloatArray, trials: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The empirical logit and its precision."""
    share = (successes + 0.5) / (trials + 1)
    return np.log(share / (1 - share)), trials * share * (1 - share)


def site(successes: FloatArray, trials: FloatArray, logit: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The centre and precision of the normal curve that matches the likelihood at `logit`."""
    share = expit(logit.clip(-15, 15))
    precision = trials * share * (1 - share)
    return logit + (successes - trials * share) / np.maximum(precision, 1e-300), precision


class Logits:
    """The posterior of a pair of logits, in terms of the two standard normals x behind them."""

    def __init__(
        self, successes: FloatArray, trials: FloatArray, mu: FloatArray, sigma: FloatArray, cor: FloatArray
    ) -> None:
        self.successes, self.trials, self.mu = successes.T, trials.T, mu.T
        self.root = np.array([sigma[:, 0], sigma[:, 1] * cor, sigma[:, 1] * np.sqrt(1 - cor**2)])
        centre, precision = (value.T for value in empirical_site(successes, trials))
        x = self._step(precision * (centre - self.mu), precision, np.zeros_like(self.mu))
        value = self._log_joint(x)
        for _ in range(100):
            share = expit(self._logits(x))
            step = self._step(self.successes - self.trials * share, self.trials * share * (1 - share), x)
            if not (np.abs(step) > 1e-4 * self.spread[[0, 2]]).any():
                break
            for _ in range(40):
                new = self._log_joint(x + step)
                if not (worse := new < value - 1e-9 * np.abs(value)).any():
                    break
                step[:, worse] /= 2
            x, value = x + step, new
        self._x, self._peak = x, value

    @property
    def mode(self) -> FloatArray:
        return self._logits(self._x).T

    def _logits(self, x: FloatArray, which: slice | np.ndarray = slice(None)) -> FloatArray:
        mu, root = self.mu[:, which], self.root[:, which]
        return np.array([mu[0] + root[0] * x[0], mu[1] + root[1] * x[0] + root[2] * x[1]])

    def _log_joint(self, x: FloatArray, which: slice | np.ndarray = slice(None)) -> FloatArray:
        return sum(
            self.successes[r, which] * logit
            - self.trials[r, which] * (np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit))))
            - x[r] ** 2 / 2
            for r, logit in enumerate(self._logits(x, which))
        )

    def _step(self, score: FloatArray, information: FloatArray, x: FloatArray) -> FloatArray:
        """Newton's step. `spread` becomes the upper triangular root of the posterior covariance."""
        first, shared, own = self.root
        p11 = 1 + information[0] * first**2 + information[1] * shared**2
        p12 = information[1] * shared * own
        p22 = 1 + information[1] * own**2 * (1 + information[0] * first**2) / p11
        self.spread = np.array([p11**-0.5, -p12 / p11 * p22**-0.5, p22**-0.5])
        s1, s2 = first * score[0] + shared * score[1] - x[0], own * score[1] - x[1]
        step2 = (s2 - p12 / p11 * s1) / p22
        return np.array([(s1 - p12 * step2) / p11, step2])

    def log_marginal(self, tolerance: float = 1e-6) -> FloatArray:
        """Adaptive Gauss-Hermite, with more nodes until two rules agree. Without binomial coefficients."""
        result = np.full(len(self._peak), np.inf)
        todo = np.arange(len(result))
        for size in _SIZES:
            node, weight = hermite_grid(size, 1e-250)
            before, step = result[todo], max(_NODES_PER_PASS // len(weight), 1)
            for which in (todo[i : i + step] for i in range(0, len(todo), step)):
                e1, e2, spread = node[0][:, None], node[1][:, None], self.spread[:, which]
                x = np.array(
                    [self._x[0, which] + spread[0] * e1 + spread[1] * e2, self._x[1, which] + spread[2] * e2]
                )
                result[which] = np.log(weight @ np.exp(self._log_joint(x, which) - self._peak[which]))
            todo = todo[np.abs(result[todo] - before) > 10 * tolerance]  # the finer rule is far the closer
        return result + self._peak + np.log(self.spread[0] * self.spread[2])
