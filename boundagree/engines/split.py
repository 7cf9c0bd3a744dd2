"""Split Hamiltonian Monte Carlo (Shahbaba et al. 2014) on Stan's log density. These run in workers.

The posterior is taken as a normal distribution and a remainder. The normal part's motion is a rotation,
which is followed exactly, so only the remainder needs gradients. A Metropolis step keeps the posterior exact
however poor the normal is.
"""

import functools
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.engines import embedded
from boundagree.engines.sampling import Run
from boundagree.engines.tuning import Stage, Tuning, with_axes

WARMUP = (12, 24, 34)  # iterations of each stage, after which the chains pool what they have seen
STRETCHING = (12, 20)  # and of two more, if the tuning then gains axes
STATISTICS = ("lp", "acceptance_rate", "step_size", "n_steps", "diverging", "energy")
_PERSISTENCE = 0.5  # the share of the momentum that is kept (Horowitz 1991), which carries chains along tails
_ROUGH = 2.0  # the error in the energy from which a trajectory is taken again in shorter steps
_DIVERGENT = 1000.0  # as in Stan
_BATCH = 20_000  # random numbers that are drawn at once


@dataclass(frozen=True)
class Chain:
    position: FloatArray
    random: np.random.Generator


@functools.lru_cache(maxsize=64)
def _moves(angle: float, steps: int) -> tuple[list[FloatArray], FloatArray]:
    """For each step, the matrix that kicks a state and rotates it. Then the last kick, to the momentum."""
    cos, sin = math.cos(angle / steps), math.sin(angle / steps)
    half = sin / (1 + cos)  # a kick of this size, and not half the step, is exact if only the mean is wrong
    rotation = np.array([[cos, sin], [-sin, cos], [0, 0]])
    kicks = [half] + [2 * half] * (steps - 1)
    return [rotation @ [[1, 0, 0], [kick, 1, kick]] for kick in kicks], np.array([half, 1, half])


class _Sampler:
    """A state's rows are position, momentum and gradient, in units in which the normal is standard.

    NumPy's cost for each call rivals that of a small model's gradient, so all is written in place.
    """

    def __init__(self, chain: Chain, tuning: Tuning) -> None:
        self.density, self.tuning, self.random = embedded.bound(), tuning, chain.random
        self.position, k = chain.position.copy(), len(tuning.root)
        self.here, self.there, *spare = np.zeros((4, 3, len(tuning.mean)))
        self.spare = [(state, state[0], state[0, :k], state[2], state[2, :k]) for state in spare]
        x, g, self.extra = self.density.position, self.density.gradient, tuning.along(tuning.stretch)
        self.fixed = x, x[:k], g, g[:k], tuning.mean, tuning.root, len(x) > k, len(tuning.axes)
        (z,) = tuning.z(chain.position[None])
        self.here[0] = z + (tuning.axes @ z) @ tuning.along(np.linalg.inv(tuning.stretch))
        self.here[:], self.lp, _ = self.trajectory(self.here, 0.0, 0.0, 1)
        self.moved = True

    def trajectory(
        self, start: FloatArray, energy: float, angle: float, steps: int
    ) -> tuple[FloatArray, float, float]:
        """The last state, with its log density and what it adds to the `energy` of the start."""
        x, x_leading, g, g_leading, mean, root, others, stretched = self.fixed
        (moves, last), (ahead, behind), state = _moves(angle, steps), self.spare, start
        for move in moves:
            new, z, z_leading, pull, pull_leading = ahead
            state, ahead, behind = move.dot(state, new), behind, ahead
            if stretched:
                z = z + self.tuning.axes.dot(z).dot(self.extra)
                z_leading = z[: len(root)]
            if others:
                np.multiply(z, self.tuning.scale, x)
            root.dot(z_leading, x_leading)
            x += mean
            lp = self.density.evaluate()
            if others:
                np.multiply(g, self.tuning.scale, pull)
            g_leading.dot(root, pull_leading)
            if stretched:
                pull += self.tuning.axes.dot(pull).dot(self.extra)
        state[1] = after = last.dot(state)
        gain = float(after.dot(after)) / 2 - lp - energy
        return state, lp, gain if math.isfinite(gain) else math.inf

    def _random(self, n: int) -> Iterator[tuple[float, int, float, FloatArray]]:
        """For each transition its angle and steps, a uniform number, and what is added to the momentum."""
        usual, size = self.tuning.angle, len(self.position)
        for first in range(0, n, batch := _BATCH // size + 1):
            length, rounding, chance = self.random.random((3, min(batch, n - first)))
            angles = usual * (0.9 + 0.05 * np.floor(5 * length))
            steps = (usual / self.tuning.step + rounding).astype(int).clip(1 + (usual > self.tuning.step))
            fresh = self.random.normal(0, math.sqrt(1 - _PERSISTENCE**2), (len(steps), size))
            yield from zip(angles.tolist(), steps.tolist(), chance.tolist(), fresh)

    def transitions(self, n: int) -> Iterator[tuple[float, ...]]:
        """Move or stay, `n` times, and give the `STATISTICS`."""
        here, momentum, kept = self.here, self.here[1], np.array(_PERSISTENCE)
        self.random.standard_normal(out=momentum)
        for angle, steps, chance, fresh in self._random(n):
            momentum *= kept
            momentum += fresh
            energy = float(momentum.dot(momentum)) / 2 - self.lp
            end, lp, gain = self.trajectory(here, energy, angle, steps)
            position, reversible, rough = self.density.position, True, abs(gain) > _ROUGH
            if rough:  # then it may be accepted only if the way back calls for the shorter steps too
                self.there[:], lp, gain = self.trajectory(here, energy, angle, 3 * steps)
                end, position = self.there, position.copy()
                reversible = (
                    abs(self.trajectory(end * [[1], [-1], [1]], energy + gain, angle, steps)[2]) > _ROUGH
                )
            acceptance = (math.exp(-gain) if gain > 0 else 1.0) * reversible
            if chance < acceptance:
                here[...], self.position[...], self.lp, self.moved = end, position, lp, True
                energy += gain
            else:
                momentum *= -1
            yield self.lp, acceptance, angle / steps, steps * (1 + 4 * rough), gain > _DIVERGENT, energy


@np.errstate(all="ignore")
def warm_up(chain: Chain, tuning: Tuning, iterations: int) -> tuple[Chain, Stage]:
    sampler, k, accepted = _Sampler(chain, tuning), len(tuning.root), 0.0
    positions, gradients = np.empty((2, iterations, len(tuning.mean)))
    for i, (_, acceptance, step, spent, *_) in enumerate(sampler.transitions(iterations)):
        accepted += acceptance * (step * spent < 2 * tuning.angle)  # a second try counts as a rejection
        positions[i], gradients[i] = sampler.position, sampler.here[2]
    print(iterations)
    gradients += gradients @ tuning.axes.T @ tuning.along(np.linalg.inv(tuning.stretch))
    gradients[:, :k] = np.linalg.solve(tuning.root.T, gradients[:, :k].T).T
    gradients[:, k:] /= tuning.scale[k:]
    return Chain(sampler.position, chain.random), Stage(positions, gradients, accepted / iterations)


@np.errstate(all="ignore")
def stretched(chain: Chain, tuning: Tuning) -> Tuning:
    """See `with_axes`."""
    sampler = _Sampler(chain, tuning)
    return with_axes(tuning, lambda z: sampler.trajectory(np.outer([1, 0, 0], z), 0.0, 0.0, 1)[0][2].copy())


@np.errstate(all="ignore")
def sample(chain: Chain, tuning: Tuning, run: Run) -> tuple[Chain, dict[str, FloatArray]]:
    """Where the chain ends, its `STATISTICS` and its outputs. Of the other parameters, the sparse draws."""
    sampler, k, n = _Sampler(chain, tuning), run.n_leading, run.draws * run.thin
    kept, thin = np.r_[:k, len(tuning.mean) : len(sampler.density.names)], run.thin
    rows: list[FloatArray] = []
    statistics, others, sparse, shown = [], [], range(run.draws)[run.sparse], (0, time.monotonic())
    for i, own in enumerate(sampler.transitions(n), 1):
        statistics.append(own)
        if i % thin == 0:
            if sampler.moved:
                row, sampler.moved = sampler.density.outputs(sampler.position).take(kept), False
            if len(rows) in sparse:
                others.append(sampler.position[k:].copy())
            rows.append(row)
        if i == n or time.monotonic() > shown[1] + 0.1:
            print(i - shown[0])
            shown = i, time.monotonic()
    table, outputs = np.array(statistics).reshape(run.draws, thin, -1), np.array(rows)
    columns = dict(zip(STATISTICS, table[:, -1].T))
    columns["diverging"] = table[..., STATISTICS.index("diverging")].max(axis=1)
    columns |= {"leading": outputs[:, :k], "others": np.array(others), "generated": outputs[:, k:]}
    return Chain(sampler.position, chain.random), columns
