"""Split HMC draws from the exact distribution, however far that is from the normal that it assumes."""

import numpy as np
import pytest
from scipy import stats

from boundagree.draws import convergence
from boundagree.engines import split
from boundagree.engines.sampling import Run
from boundagree.engines.tuning import Tuning, retune


class Skewed:
    """The log of a gamma variable, a normal about it, and a wide normal. It generates the gamma variable."""

    names = ("x[1]", "x[2]", "other[1]", "gamma[1]")

    def __init__(self):
        self.position, self.gradient = np.zeros((2, 3))

    def evaluate(self):
        a, b, c = self.position
        self.gradient[:] = 1.5 - np.exp(a) + 4 * (b - a), 4 * (a - b), (2 - c) / 9
        return 1.5 * a - np.exp(a) - 2 * (a - b) ** 2 - (c - 2) ** 2 / 18

    def outputs(self, position):
        return np.append(position, np.exp(position[0]))


@pytest.fixture(autouse=True)
def skewed(monkeypatch):
    monkeypatch.setattr(split.embedded, "bound", Skewed)


def chain(seed):
    return split.Chain(np.zeros(3), np.random.default_rng(seed))


@pytest.mark.parametrize("n_axes", [0, 1])
def test_steps_so_long_that_many_are_taken_again_still_give_the_exact_distribution(n_axes):
    axes, stretch = np.array([[0.6, 0, 0.8]])[:n_axes], 1.2 * np.eye(n_axes)
    tuning = Tuning(np.zeros(3), np.array([[1.3, 0], [0.7, 1]]), np.ones(3), 0.9, axes, stretch)
    _, found = split.sample(chain(1), tuning, Run({"x": np.zeros((1, 2))}, 1, 0, 30_000, 1, 0.9, False))
    assert (found["n_steps"] > 2).mean() > 0.2
    gamma, gap = found["generated"][:, 0], np.diff(found["leading"])[:, 0]
    shares = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
    for draws, exact in ((gamma, stats.gamma(1.5)), (gap, stats.norm(0, 0.5))):
        ess = convergence(draws[None, :, None])[1]
        error = (draws[:, None] < exact.ppf(shares)).mean(axis=0) - shares
        assert ess > 1500 and (np.abs(error) < 3.5 * np.sqrt(shares * (1 - shares) / ess)).all()
    assert found["others"].shape == (8, 1)


def test_the_warm_up_finds_the_scales_and_a_step_that_is_accepted():
    tuning, chains, stages = Tuning.standard(2, 3), [chain(seed) for seed in range(4)], []
    for iterations in split.WARMUP:
        chains, seen = zip(*(split.warm_up(own, tuning, iterations) for own in chains))
        stages.append(seen)
        tuning = retune(tuning, stages, 0.9)
    assert (tuning.mean[2], tuning.scale[2]) == pytest.approx((2, 3), rel=0.15)
    assert np.linalg.norm([1, -1] @ tuning.root) == pytest.approx(0.5, rel=0.15)
    assert split.warm_up(chains[0], tuning, 500)[1].acceptance > 0.85


class CommonLevel:
    """200 standard normals, but that their sum has five times its SD."""

    direction = np.full(200, 200**-0.5)

    def __init__(self):
        self.position, self.gradient = np.zeros((2, 200))

    def evaluate(self):
        self.gradient[:] = 24 / 25 * self.direction * (self.direction @ self.position) - self.position
        return self.gradient @ self.position / 2


def test_a_wide_direction_that_no_one_parameter_shows_is_found_and_stretched(monkeypatch):
    monkeypatch.setattr(split.embedded, "bound", CommonLevel)
    start = split.Chain(np.zeros(200), np.random.default_rng(1))
    tuning = split.stretched(start, Tuning.standard(2, 200))
    assert np.abs(tuning.axes @ CommonLevel.direction) == pytest.approx([1])
    _, stage = split.warm_up(start, tuning, 200)
    assert retune(tuning, [[], [stage]], 0.9).stretch.item() == pytest.approx(5, rel=0.1)
