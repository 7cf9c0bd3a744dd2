"""Raters as a sample."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import boundagree as ba
from boundagree.bounded.inference import sampler

OPTIONS = {"random_raters": True, "chains": 2, "draws": 500, "seed": 1}
RATERS = [f"r{number}" for number in range(20)]
WIDE = ba.simulate(
    "ccc ~ 1", pd.DataFrame({"g": ["u", "v"] * 40}), RATERS, ba.Normal(), {"ccc": 0.9},
    random_raters=(0.3, 0.05, 0.5), seed=1,
).rename_axis("patient")  # fmt: skip
LONG = WIDE.reset_index().melt(["patient", "g"], var_name="rater", value_name="score")


def ratings(frame=LONG):
    return ba.Ratings(frame, "patient", "rater", "score")


def holds(draws, value):
    return np.quantile(draws, 0.025) < value < np.quantile(draws, 0.975)


@pytest.fixture(scope="module")
def fit():
    return ba.bln("ccc ~ 1", WIDE, RATERS, ba.Normal(), **OPTIONS)


@pytest.mark.parametrize("robust", [True, False])
@pytest.mark.parametrize("k", [1, 3])
def test_the_ccc_is_the_icc_of_the_analysis_of_variance(fit, k, robust):
    scores = WIDE[RATERS].to_numpy()
    error = (
        (scores - scores.mean(0) - scores.mean(1, keepdims=True) + scores.mean()).var() * 80 * 20 / (79 * 19)
    )
    items, raters = scores.mean(1).var(ddof=1) - error / 20, scores.mean(0).var(ddof=1) - error / 80
    found = fit.agreement(k=k, robust=robust, within=0.5)
    middle = found.median(["chain", "draw"]).squeeze()
    assert found["pair"].values.tolist() == ["overall"] and not found["bias"].any() and found["n"] == 80
    for name in ("latent_ccc", "score_ccc"):
        assert middle[name] == pytest.approx(items / (items + (raters + error) / k), abs=0.02)
    chosen = np.argsort(np.random.default_rng(1).random((2000, 20)))[:, : 2 * k]
    apart = np.abs(scores[:, chosen[:, :k]].mean(-1) - scores[:, chosen[:, k:]].mean(-1))
    assert middle["tdi"] == pytest.approx(np.quantile(apart, 0.9), rel=0.06)
    assert middle["coverage"] == pytest.approx((apart <= 0.5).mean(), abs=0.03)


def test_few_raters_leave_the_population_less_certain_than_themselves():
    fixed, sampled = (
        ba.bln("ccc ~ 1", WIDE, RATERS[:4], ba.Normal(), **OPTIONS | {"random_raters": flag}).agreement()
        for flag in (False, True)
    )
    for name in ("latent_ccc", "score_ccc"):
        assert sampled[name].std() > 1.4 * fixed[name].sel(pair="overall").std()


def test_rater_effects_follow_each_raters_mean_and_spread(fit):
    scores, found = WIDE[RATERS], fit.rater_effects().median(["chain", "draw"])
    off = scores.sub(scores.mean(axis=1), axis=0)
    np.testing.assert_allclose(found["bias"] - found["bias"].mean(), off.mean(), atol=0.07)
    assert np.corrcoef(found["noise"], off.std())[0, 1] > 0.85 and (found["n"] == 80).all()
    assert len(fit.plot("raters").axes) >= 3


def test_long_data_give_the_same_fit_which_is_saved_without_the_items_names(fit, tmp_path):
    named = LONG.assign(patient=LONG.patient.map("Name {:02}".format), note="private")
    long = ba.bln("ccc ~ 1", ratings(named), RATERS, ba.Normal(), **OPTIONS)
    assert long.posterior.equals(fit.posterior) and long.predict()["item"].values[0] == "Name 00"
    long.save(tmp_path / "fit.nc")
    again, content = ba.load(tmp_path / "fit.nc"), (tmp_path / "fit.nc").read_bytes()
    assert b"Name 0" not in content and b"private" not in content
    assert again.agreement().identical(long.agreement()) and repr(again) == repr(long)
    assert "raters in general" in repr(long) and len(repr(long).splitlines()) < 40


def test_random_raters_compare_with_fixed_ones_item_by_item():
    fits = [
        ba.bln("ccc ~ 1", WIDE, RATERS[:5], ba.Normal(), **OPTIONS | {"random_raters": flag})
        for flag in (False, True)
    ]
    assert ba.compare(*fits)["elpd_diff"].abs().max() < 4


def test_a_covariate_of_the_raters_enters_the_mean_and_the_variance_but_not_the_ccc():
    novice = LONG.rater.isin(RATERS[:10])
    score = LONG.score.mask(novice, 2 + 2 * LONG.score)
    data, gap = ratings(LONG.assign(novice=novice, score=score)), score[novice].mean() - score[~novice].mean()
    found = ba.bln("mean ~ novice | var ~ novice | ccc ~ 1", data, family=ba.Normal(), **OPTIONS)
    assert holds(found.posterior["beta_mean"].isel(mean_term=1), gap)
    assert holds(found.posterior["beta_var"].isel(var_term=1), np.log(4))
    assert found.agreement()["latent_ccc"].median() < 0.5  # two raters at random are often one of each
    with pytest.raises(ba.FormulaError, match="can enter mean and var"):
        ba.bln("ccc ~ novice", data, family=ba.Normal(), **OPTIONS)


def test_two_groups_of_raters_need_no_item_in_common():
    apart = LONG[LONG.rater.isin(RATERS[:10]) == (LONG.patient < 40)]
    found = ba.bln("ccc ~ g", ratings(apart), family=ba.Normal(), **OPTIONS)
    within = [
        ba.ccc(half, RATERS[i : i + 10])["estimate"].item() for i, half in ((0, WIDE[:40]), (10, WIDE[40:]))
    ]
    assert found.diagnostics.passed and holds(found.agreement()["latent_ccc"], np.mean(within))


def test_a_row_with_a_count_is_that_many_items():
    few = WIDE[:12].assign(n=[1, 3] * 6)
    counted = ba.bln("ccc ~ 1", few, RATERS[:5], ba.Normal(), counts="n", **OPTIONS)
    repeated = ba.bln("ccc ~ 1", few.loc[few.index.repeat(few.n)], RATERS[:5], ba.Normal(), **OPTIONS)
    assert counted.n_items == 24 and counted.posterior.equals(repeated.posterior)


@pytest.mark.parametrize("family", [ba.Coarsened(0, 10), ba.Binomial(10), ba.Ordinal(range(4))], ids=repr)
def test_each_family_recovers_the_populations_ccc(family):
    scenario = ba.Scenario.simple(
        family, 60, 0.7, n_raters=8, sd=1.5, random_raters=(0.3, 0.05, 0.4), missing=0.3
    )
    found = ba.simulation_study(scenario, {"bln": ba.BlnMethod(draws=300)}, replicates=2, seed=1)
    assert found["truth"].item() == pytest.approx(0.7) and found["estimate"].mean().item() == pytest.approx(
        0.7, abs=0.15
    )


def test_emotion_has_the_components_of_lme4(real_data):
    data = ba.Ratings(real_data("crowd_emotion.csv"), "item", "rater", "score")
    draws = ba.bln("ccc ~ 1", data, family=ba.Normal(), **OPTIONS | {"draws": 300}).posterior
    total, ccc, share = (
        np.exp(draws["beta_var"].squeeze()),
        np.tanh(draws["beta_ccc"].squeeze()),
        draws["raters"][..., 0],
    )
    assert holds(total * ccc, 259.5) and holds(total * (1 - ccc) * share, 58.14)
    assert holds(total * (1 - ccc) * (1 - share), 454.0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: ba.bln("ccc ~ 1", WIDE, RATERS[:2], ba.Normal(), **OPTIONS),
            ba.DataError,
            "Two raters cannot",
        ),
        (
            lambda: ba.bln("mean[r1] ~ g | ccc ~ 1", WIDE, RATERS, ba.Normal(), **OPTIONS),
            ba.FormulaError,
            "share their",
        ),
        (
            lambda: ba.simulate("ccc ~ 1", 9, RATERS, ba.Normal(), {}, random_raters=True),
            ba.ArgumentError,
            "three numbers",
        ),
        (
            lambda: ba.bln("ccc ~ 1", WIDE, RATERS[:2], ba.Normal(), draws=200).agreement(k=2),
            ba.ArgumentError,
            "random_raters=True",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.filterwarnings("ignore::boundagree.ConvergenceWarning")
def test_a_sparse_crowd_on_a_short_scale_is_sampled_with_an_accurate_likelihood(real_data, monkeypatch):
    monkeypatch.setattr(sampler, "MAX_ATTEMPTS", 1)
    table = real_data("crowd_websites.csv").query("item % 100 == 0")
    data = ba.Ratings(table, "item", "rater", "label", repeats=True)
    found = ba.bln("ccc ~ 1", data, family=ba.Ordinal(list("GPRX")), **OPTIONS | {"draws": 20})
    assert len(data.raters) > 200 and found.diagnostics.sound and found.diagnostics.sampler == "split HMC"


def test_the_marks_of_a_plot_are_counted_as_pairs():
    simulated = ba.simulate("ccc ~ 1", 30, RATERS[:4], ba.Coarsened(0, 5), {"ccc": 1}, seed=1)
    found = ba.bln("ccc ~ 1", simulated, RATERS[:4], ba.Coarsened(0, 5), **OPTIONS | {"draws": 100})
    labels = " ".join(text.get_text() for text in found.plot("bland_altman").findobj(Text))
    assert " pairs" in labels and " items" not in labels
