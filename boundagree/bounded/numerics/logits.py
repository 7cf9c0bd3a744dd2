"""Binomial counts with normal logits: the logits' posterior, and the exact marginal probability.

Arrays are (n, 2), with a rater on the last axis. A missing rating is no successes in no trials.
"""

import functools

import numpy as np
from scipy.special import expit, gammaln, roots_hermitenorm

from boundagree.arrays import FloatArray

_SIZES = (4, 7, 12, 20, 36, 64, 120, 240)
_NODES_PER_PASS = 30_000


@functools.cache
def hermite_rule(size: int) -> tuple[FloatArray, FloatArray]:
    """Nodes and weights for the integral of f / sqrt(2 pi), where f is nearly exp(-x^2 / 2)."""
    node, weight = roots_hermitenorm(size)
    return node, weight * np.exp(node**2 / 2) / np.sqrt(2 * np.pi)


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


def _log_binomial(successes: FloatArray, trials: FloatArray, logit: FloatArray) -> FloatArray:
    """Without the coefficient. In place, since this is where nearly all the time goes."""
    softplus = np.minimum(logit, 40)
    np.log1p(np.exp(softplus, out=softplus), out=softplus)
    np.maximum(softplus, logit, out=softplus)
    softplus *= trials
    return np.subtract(successes * logit, softplus, out=softplus)


def empirical_logit(successes: FloatArray, trials: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The empirical logit and its precision."""
    share = (successes + 0.5) / (trials + 1)
    return np.log(share / (1 - share)), trials * share * (1 - share)


def pseudo_score(
    successes: FloatArray, trials: FloatArray, logit: FloatArray
) -> tuple[FloatArray, FloatArray]:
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
        spread: FloatArray = np.sqrt(1 - cor**2)
        self.root = np.array([sigma[:, 0], sigma[:, 1] * cor, sigma[:, 1] * spread])
        centre, precision = (value.T for value in empirical_logit(successes, trials))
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

    def _logits(self, x: FloatArray) -> FloatArray:
        mu, root = self.mu, self.root
        return np.array([mu[0] + root[0] * x[0], mu[1] + root[1] * x[0] + root[2] * x[1]])

    def _log_joint(self, x: FloatArray) -> FloatArray:
        return (_log_binomial(self.successes, self.trials, self._logits(x)) - x**2 / 2).sum(axis=0)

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
        result, gap = np.full((2, len(self._peak)), np.inf)
        todo, paired = np.arange(len(result)), bool(self.trials[1].any())
        for size in _SIZES:
            before, step = result[todo], max(_NODES_PER_PASS // size ** (1 + paired), 1)
            for which in (todo[i : i + step] for i in range(0, len(todo), step)):
                result[which] = self._log_sum(size, which, paired)
            # The finer rule is far the closer. But two that agree right after a wide gap may do so by chance.
            allowed = tolerance * np.select([gap[todo] < 300 * tolerance, gap[todo] == np.inf], [10, 1], 0)
            gap[todo] = np.abs(result[todo] - before)
            todo = todo[gap[todo] > allowed]
        return result + np.log(self.spread[0] * self.spread[2])

    def _log_sum(self, size: int, which: np.ndarray, paired: bool) -> FloatArray:
        """A product rule over the first logit, which needs one row of nodes, and the second given it."""
        node, weight = hermite_rule(size)
        successes, trials, mu = self.successes[:, which], self.trials[:, which], self.mu[:, which]
        (first, shared, own), (s11, s12, s22) = self.root[:, which], self.spread[:, which]
        lean, peak = np.hypot(s11, s12), self._peak[which]
        x = self._x[0, which] + lean * node[:, None]
        log_height = _log_binomial(successes[0], trials[0], mu[0] + first * x) - x**2 / 2 - peak
        if not paired:
            return np.log(weight @ np.exp(log_height)) + peak
        y = (self._x[1, which] + s12 * s22 / lean * node[:, None]) + s11 * s22 / lean * node[:, None, None]
        logit = own * y
        logit += mu[1] + shared * x
        joint = _log_binomial(successes[1], trials[1], logit)
        y *= y
        y /= 2
        joint -= y
        joint += log_height
        np.maximum(joint, -700, out=joint)  # exp is slow where it underflows
        return (
            np.log(np.outer(weight, weight).ravel() @ np.exp(joint, out=joint).reshape(-1, len(which))) + peak
        )
