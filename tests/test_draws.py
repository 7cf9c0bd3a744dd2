import numpy as np
import pytest
from arviz_stats.base import array_stats

from boundagree.draws import convergence


@pytest.mark.parametrize(("length", "digits"), [(200, 12), (201, 0)], ids=["distinct", "odd and tied"])
def test_convergence_matches_arviz(length, digits):
    draws = np.random.default_rng(1).standard_normal((3, length, 4)).round(digits)
    draws[0, :, 1] += 1
    draws[1, :, 2] *= 4
    draws[..., 3] = draws[..., 3].cumsum(axis=1)
    np.testing.assert_allclose(
        convergence(draws), [array_stats.rhat(draws, 0, 1), array_stats.ess(draws, 0, 1)]
    )


def test_one_chain_that_drifts_is_caught():
    draws = np.random.default_rng(1).standard_normal((1, 400, 2)) + np.linspace(0, 1, 400)[:, None] * [0, 3]
    steady, drifting = convergence(draws)[0]
    assert steady < 1.02 < 1.2 < drifting
