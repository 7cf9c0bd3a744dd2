"""Simulated data on which the sampler would labour are refused by their cause, before it starts."""

import numpy as np
import pandas as pd
import pytest

import boundagree as ba
from boundagree.bounded import fitting
from boundagree.bounded.inference import sampler

PAIR, SCALE = ["a", "b"], ba.Coarsened(0, 10)
ITEMS = pd.DataFrame({"x": np.random.default_rng(1).standard_normal(120), "g": np.repeat(list("uvw"), 40)})
IN_V = ITEMS["g"] == "v"


class Reached(Exception):
    """The data passed every check."""


@pytest.fixture
def no_sampler(monkeypatch):
    def reached(*arguments):
        raise Reached

    monkeypatch.setattr(fitting, "open_target", reached)


def simulated(family=SCALE, raters=PAIR):
    return ba.simulate("ccc ~ 1", ITEMS, raters, family, {"ccc": 1}, seed=1)


@pytest.mark.parametrize("raters", [PAIR, list("abc")], ids=len)
@pytest.mark.parametrize("family", [SCALE, ba.Normal(), ba.Binomial(28)], ids=repr)
def test_copies_of_items_are_no_clusters(no_sampler, family, raters):
    copies = pd.concat([simulated(family, raters)[:20].assign(id=range(20))] * 3)
    with pytest.raises(ba.DataError, match=r"copies of one item.*drop_duplicates\('id'\)"):
        ba.bln("ccc ~ 1", copies, raters, family, cluster="id")


def test_one_cluster_whose_grades_match_by_chance_is_fitted(no_sampler):
    data = simulated().assign(id=range(120))
    with pytest.raises(Reached):
        ba.bln("ccc ~ 1", pd.concat([data, data[:1]]), PAIR, SCALE, cluster="id")


@pytest.mark.parametrize(
    ("family", "top"), [(ba.Binomial(1), 1), (ba.Coarsened(0, 1), 1), (SCALE, 10)], ids=repr
)
def test_yes_or_no_is_sent_to_the_ordinal_family(no_sampler, family, top):
    with pytest.raises(ba.DataError, match=r"like a yes or a no.*ba\.Ordinal"):
        ba.bln("ccc ~ 1", (simulated()[PAIR] > 5) * top, PAIR, family)


@pytest.mark.parametrize("formula", ["ccc ~ x", "cor ~ g + x", "mean ~ 1 | var ~ x | cor ~ 1"])
@pytest.mark.parametrize("codes", [[9999], [-99, -99, -99], [999, 9999]], ids=str)
def test_codes_among_a_covariates_values_are_named(no_sampler, formula, codes):
    data = simulated()
    data.loc[7 : 6 + len(codes), "x"] = codes
    with pytest.raises(ba.DataError, match=rf"'x' has {len(codes)} values? far.*rows? 7.*: {codes[0]}"):
        ba.bln(formula, data, PAIR, SCALE)


@pytest.mark.parametrize(
    ("formula", "x"),
    [
        ("ccc ~ x", np.exp(ITEMS["x"])),
        ("ccc ~ x", np.resize([0, 1, 10, 100, 1000], 120)),
        ("ccc ~ x", 1.0 * (ITEMS.index < 5)),
        ("ccc ~ log(x)", np.append(np.exp(ITEMS["x"][1:]), 500)),
    ],
    ids=["skewed", "doses", "a rare trait", "a log"],
)
def test_covariates_that_are_only_uneven_are_fitted(no_sampler, formula, x):
    with pytest.raises(Reached):
        ba.bln(formula, simulated().assign(x=x), PAIR, SCALE)


def test_a_code_in_the_mean_alone_is_fitted_and_named():
    data = simulated().assign(x=ITEMS["x"].mask(ITEMS.index == 7, 9999))
    with pytest.warns(ba.DataWarning, match="'x' has 1 value far.*row 7: 9999"):
        ba.bln("mean ~ x | var ~ 1 | cor ~ 1", data, PAIR, SCALE, draws=100, seed=1)


def test_a_short_fit_that_fails_names_a_stray_value_and_the_limits_that_it_was_held_to(monkeypatch):
    monkeypatch.setattr(sampler, "convergence", lambda draws: (np.array([1.3]), np.array([5.0])))
    monkeypatch.setattr(sampler, "MAX_ATTEMPTS", 1)
    data = simulated().assign(x=ITEMS["x"].mask(ITEMS.index == 7, 10))
    with (
        pytest.warns(ba.DataWarning, match="row 7: 10"),
        pytest.warns(ba.ConvergenceWarning, match=r"at most 1\.075; 5 effective draws.* at least 20\)"),
    ):
        ba.bln("mean ~ x | var ~ 1 | cor ~ 1", data, PAIR, SCALE, chains=2, draws=100, seed=1)


@pytest.mark.parametrize("formula", ["ccc ~ g + x", "ccc ~ g", "mean ~ g | var ~ g | ccc ~ x"])
@pytest.mark.parametrize(("family", "bound"), [(SCALE, 0), (ba.Binomial(10), 10)], ids=repr)
def test_a_group_at_a_bound_is_named(no_sampler, formula, family, bound):
    data = simulated(family)
    data.loc[IN_V, PAIR] = bound
    with pytest.raises(ba.DataError, match=r"Every score where g is 'v' is at a bound.*rows 40, 41"):
        ba.bln(formula, data, PAIR, family)
    with pytest.raises(Reached):
        ba.bln("ccc ~ x", data, PAIR, family)


def test_one_rater_at_a_bound_is_refused_only_where_it_would_distort_other_groups(no_sampler):
    data = simulated()
    data.loc[IN_V, "b"] = 0
    with pytest.raises(ba.DataError, match="Every score of 'b' where g is 'v'"):
        ba.bln("ccc ~ g + x", data, PAIR, SCALE)
    with pytest.raises(Reached):
        ba.bln("ccc ~ g", data, PAIR, SCALE)


def test_scores_that_are_all_alike_are_refused(no_sampler):
    with pytest.raises(ba.DataError, match="All the scores are the same"):
        ba.bln("ccc ~ 1", ITEMS.assign(a=5, b=5), PAIR, SCALE)


def test_rounded_replicates_that_are_all_copies_are_refused():
    wide = ba.simulate("ccc ~ 1", 40, list("abd"), ba.Coarsened(0, 10), {"ccc": 1}, seed=1)
    long = wide.rename_axis("item").reset_index().melt("item", var_name="rater", value_name="score")
    twice = ba.Ratings(long.loc[long.index.repeat(2)], "item", "rater", "score", repeats=True)
    with pytest.raises(ba.DataError, match="look like copies of one rating"):
        ba.bln("ccc ~ 1", twice, family=ba.Coarsened(0, 10), random_raters=True)
