import numpy as np
import pandas as pd
import pytest
from scipy import stats

import boundagree as ba

PERCENT = ba.Coarsened(0, 100)


def test_j_shaped_scores_pass_as_continuous_and_fail_as_normal(j_shaped):
    right, wrong = (fit.check() for fit in j_shaped)
    assert right["passed"] and right["p_value"] > 0.05
    assert not wrong["passed"] and (wrong["chi_square_p"] < 0.01).all()
    assert "'a', 'b' are not distributed" in wrong["verdict"].item()


@pytest.mark.parametrize("family", [PERCENT, ba.Normal()])
def test_heaping_on_fives_is_blamed_on_the_rater_who_rounds(known_fit, simulated, family):
    scale = {} if family is PERCENT else {"mean": 50, "var": 5.5}
    data = simulated(150, family, **scale)
    data["b"] = (data["b"] / 5).round() * 5
    assert "scores of 'b' pile up" in known_fit(data, family, **scale).check()["verdict"].item()


def test_the_same_call_gives_the_same_check(j_shaped):
    assert j_shaped[0].check().identical(j_shaped[0].check())


def test_the_ks_test_is_of_the_mann_whitney_p_values(j_shaped):
    check = j_shaped[0].check()
    assert check.sizes["repeat"] == 100
    assert check["ks_p"] == pytest.approx(stats.kstest(check["mann_whitney_p"], "uniform").pvalue)


def test_mann_whitney_p_is_small_where_items_lie_far_from_their_replicates(known_fit, simulated):
    data = simulated(200, ba.Normal(), var=2)
    assert known_fit(data, ba.Normal(), var=0).check()["mann_whitney_p"].max() < 0.01


def test_chi_square_and_margins_match_pearsons_on_known_probabilities(known_fit):
    data = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "w": [80, 32, 20, 68]})
    check = known_fit(data, ba.Coarsened(0, 1), mean=0, counts="w").check().sel(rater="a")
    assert check["score"].values.tolist() == [0, 1] and check["observed"].values.tolist() == [112, 88]
    assert check["expected"].values == pytest.approx([100, 100], abs=1)
    assert check["lower"].values == pytest.approx([stats.binom.ppf(0.025, 200, 0.5)] * 2, abs=2)
    assert check["chi_square"] == pytest.approx(2.88, abs=0.5)
    assert check["chi_square_p"] == pytest.approx(stats.binomtest(112, 200).pvalue, abs=0.04)


def test_counts_give_the_check_of_expanded_rows(known_fit, simulated):
    family = ba.Coarsened(0, 4)
    data = simulated(80, family)
    table = data.value_counts().reset_index(name="w")
    assert known_fit(table, family, counts="w").check().identical(known_fit(data, family).check())


def test_clustered_scores_pass_only_if_the_fit_has_the_clusters(known_fit, simulated):
    data = simulated(pd.DataFrame({"g": np.arange(300) // 30}), PERCENT, cluster="g", icc=(0.9, 0.5))
    assert known_fit(data, PERCENT, cluster="g", icc=(0.9, 0.5)).check()["passed"]
    assert not known_fit(data, PERCENT).check()["passed"]


@pytest.mark.parametrize(
    ("cor", "passes"),
    [
        (np.full((4, 4), 0.7), True),
        (np.where(np.kron(np.eye(2), np.ones((2, 2))), 0.85, 0.62), False),
        (np.full((3, 3), 0.7), True),
        (np.outer([1, 1, -1], [1, 1, -1]) * 0.7, False),
    ],
)
def test_one_factor_is_rejected_for_two_camps_or_a_reversed_rater(known_fit, cor, passes):
    np.fill_diagonal(cor, 1)
    random = np.random.default_rng(3)
    data = pd.DataFrame(
        random.multivariate_normal(np.zeros(len(cor)), cor, 200), columns=list("abcd")[: len(cor)]
    )
    data = data.mask(np.eye(8, len(cor), dtype=bool)[random.integers(8, size=200)])
    check = known_fit(data, ba.Normal(), mean=0, var=0).check()
    assert (check["factor_p"] > 0.05) == passes == ("one factor" not in check["verdict"].item())
    assert check["observed_cor"].values == pytest.approx(data.corr().values, abs=0.02)


def test_ratings_with_their_own_limits_are_not_mistaken_for_heaping(known_fit, simulated):
    data = simulated(200, ba.Coarsened(0, 100, step=20), cor=0.9)
    for rater in "ab":
        data[f"lo[{rater}]"], data[f"hi[{rater}]"] = ((data[rater] + half).clip(0, 100) for half in (-10, 10))
    family = ba.Coarsened(0, 100, limits=("lo", "hi"))
    assert known_fit(data, family, cor=0.9).check()["passed"]
    assert not known_fit(data, family, cor=0.9, mean=-0.5).check()["passed"]


def test_unequal_trials_are_checked_as_proportions(known_fit, simulated):
    family = ba.Binomial("n")
    check = known_fit(
        simulated(pd.DataFrame({"n": [0, 2, 5, 40] * 30}), family).dropna().query("n > 0"), family
    ).check()
    assert check["passed"] and check["score"].values[[0, -1]].tolist() == [0, 1]


def test_a_sample_of_very_many_items_is_checked_even_if_it_misses_a_rater(known_fit):
    data = pd.DataFrame({"a": [0, 0, 1, 1, 1], "b": [0, 1, 0, 1, 1], "c": [np.nan] * 4 + [1]})
    data["w"] = [2 * 10**9, 10**9, 10**9, 2 * 10**9, 1]
    check = known_fit(data, ba.Coarsened(0, 1), mean=0, cor=0.5, counts="w").check()
    assert check["observed"].sum("score").values.tolist() == [10_000, 10_000, 0]
    assert check["passed"]
