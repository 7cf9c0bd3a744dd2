"""Split HMC goes on when its draws are only too few, and otherwise hands over to NUTS."""

import numpy as np
import pytest

import boundagree as ba
from boundagree.bounded.inference import sampler

SIMULATED = ba.simulate("ccc ~ 1", 60, ["a", "b"], ba.Normal(), {"ccc": 1}, seed=1)


def fit(monkeypatch, *effective, draws=200):
    """A fit whose attempts are found to have that many effective draws, in turn."""
    found = iter(effective)
    monkeypatch.setattr(sampler, "convergence", lambda draws: (np.ones(1), np.array([next(found)])))
    return ba.bln("ccc ~ 1", SIMULATED, ["a", "b"], ba.Normal(), chains=2, draws=draws, seed=1)


def test_too_few_effective_draws_are_made_up_by_the_same_chains(monkeypatch):
    once, twice = fit(monkeypatch, 400), fit(monkeypatch, 60, 400)
    assert (twice.diagnostics.sampler, twice.diagnostics.attempts) == ("split HMC", 2)
    first, longer = (own.posterior["beta_ccc"].values for own in (once, twice))
    assert longer.shape == first.shape and np.array_equal(longer[:, :100], first[:, 1::2])
    assert not np.isin(longer[:, 110:], first).any()


def test_nuts_takes_over_from_chains_that_hardly_move_and_finds_the_same_posterior(monkeypatch):
    split, nuts = fit(monkeypatch, 4000, draws=2000), fit(monkeypatch, 5, 4000, draws=2000)
    assert (split.diagnostics.sampler, nuts.diagnostics.sampler) == ("split HMC", "NUTS")
    for name, draws in nuts.posterior.items():
        ends = [
            own.quantile([0.025, 0.5, 0.975], ("chain", "draw")) for own in (draws, split.posterior[name])
        ]
        assert ((ends[0] - ends[1]) / draws.std(("chain", "draw"))).values == pytest.approx(0, abs=0.25)


@pytest.mark.parametrize(("long", "attempts"), [(0, 1), (np.inf, 2)])
def test_the_same_chains_go_on_with_finer_quadrature(monkeypatch, long, attempts):
    """A long run finds the error in its first few draws, and a short one at its end."""
    family, errors, bound = ba.Coarsened(0, 5), iter([1.0, 0.0]), []
    simulated = ba.simulate("ccc ~ 1", 200, ["a", "b"], family, {"ccc": 1}, seed=1)
    monkeypatch.setattr(sampler, "_LONG", long)
    monkeypatch.setattr(sampler, "_error", lambda target, points: bound.append(target) or next(errors))
    found = ba.bln("ccc ~ 1", simulated, ["a", "b"], family, chains=2, draws=300, seed=1)
    assert (found.diagnostics.sampler, found.diagnostics.attempts) == ("split HMC", attempts)
    assert found.diagnostics.passed and found.posterior.sizes["draw"] == 300
    assert len(bound[1].probes.free) > len(bound[0].probes.free)
