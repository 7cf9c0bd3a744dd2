"""What `bln` makes of its options, on simulated data."""

import dataclasses
import datetime
import itertools
import warnings

import numpy as np
import pandas as pd
import polars
import pytest
import xarray as xr

import boundagree as ba
from boundagree.bounded.inference import sampler, target

RATERS, SCALE = ["a", "b"], ba.Coarsened(0, 20)
ITEMS = pd.DataFrame({"x": np.tile(np.linspace(-1, 1, 5), 12), "g": np.repeat(["u", "v", "w"], 20)})
TRUTH = {
    "mean[a]": {"Intercept": 0.8, "x": 0.5},
    "mean[b]": {"Intercept": 0.4, "x": 0.5},
    "ccc": {"Intercept": 1},
}
SIMULATED = ba.simulate("ccc ~ x", ITEMS, RATERS, SCALE, TRUTH, seed=1)

UNLINKED = pd.concat([SIMULATED, SIMULATED.rename(columns={"a": "d", "b": "e"})])


def fit(formula="ccc ~ x", data=SIMULATED, raters=RATERS, family=SCALE, **options):
    return ba.bln(formula, data, raters, family, **{"seed": 1, "engine": "embedded", "chains": 2} | options)


def assert_same_posterior(first, second):
    """Means and SDs agree to within Monte Carlo error."""
    first, second = (np.reshape(draws.values, (-1, draws[0, 0].size)) for draws in (first, second))
    assert (np.abs(first.mean(axis=0) - second.mean(axis=0)) < 0.16 * first.std(axis=0)).all()
    np.testing.assert_allclose(first.std(axis=0), second.std(axis=0), rtol=0.13)


def assert_recovers(draws, truth):
    assert (
        np.abs(draws.mean(("chain", "draw")) - np.array(truth)) < 3.5 * draws.std(("chain", "draw"))
    ).all()


@pytest.fixture(scope="module")
def base():
    return fit()


def test_the_posterior_is_labelled_and_cannot_be_changed(base):
    assert {name: draws.dims[2:] for name, draws in base.posterior.items()} == {
        "beta_mean": ("rater", "mean_term"), "beta_var": ("rater", "var_term"), "beta_ccc": ("ccc_term",),
    }  # fmt: skip
    assert {"diverging", "energy", "lp", "n_steps"} <= set(base.sample_stats)
    base.posterior["beta_ccc"].values[:] = 0
    assert base.posterior["beta_ccc"].std() > 0
    with pytest.raises(dataclasses.FrozenInstanceError):
        base.seed = 2


def test_summary_gives_the_quantiles_of_the_draws(base):
    row = base.summary(level=0.9, robust=False).loc[("mean", "b", "x")]
    draws = base.posterior["beta_mean"].sel(rater="b", mean_term="x").values
    np.testing.assert_allclose(row[["lower", "median", "upper"]], np.quantile(draws, [0.05, 0.5, 0.95]))
    assert ba.summarize(base.posterior, 0.9).loc["beta_mean[b, x]"].tolist() == row.tolist()


def test_predictions_follow_the_links_and_are_nan_outside_the_wall(base):
    inside, beta = base.predict(pd.DataFrame({"x": [0.5]})).isel(item=0), base.posterior
    np.testing.assert_allclose(inside["ccc"], np.tanh(beta["beta_ccc"].values @ [1, 0.5]))
    np.testing.assert_allclose(inside["sigma"] ** 2, np.exp(beta["beta_var"].values @ [1, 0.5]))
    spread = (inside["sigma"] ** 2).sum("rater") + inside["mu"].diff("rater").squeeze(drop=True) ** 2
    np.testing.assert_allclose(2 * inside["cor"] * inside["sigma"].prod("rater") / spread, inside["ccc"])
    assert base.predict()["cor"].notnull().all()
    with pytest.warns(ba.DataWarning, match="% of the draws"):
        far = base.predict(pd.DataFrame({"x": [15.0]}))
    assert 0 < far["outside_wall"].item() == far["cor"].isnull().mean() < 1
    assert far["mu"].notnull().all()


@pytest.mark.parametrize(("unit", "origin"), [(1e6, 0), (1e-6, 0), (-1, 2020)])
def test_recoding_a_covariate_changes_only_its_coefficients(base, unit, origin):
    recoded = fit(data=SIMULATED.assign(x=origin + unit * SIMULATED["x"]))
    for name in ("mu", "sigma", "ccc"):
        assert_same_posterior(base.predict()[name], recoded.predict()[name])


def test_the_reference_level_and_the_intercept_do_not_matter():
    few = SIMULATED[15:]
    first, *others = (
        fit(f"ccc ~ {terms}", few, draws=4000).predict() for terms in ("g", "relevel(g, 'w')", "0 + g")
    )
    for other in others:
        assert_same_posterior(first["mu"], other["mu"])
        assert_same_posterior(np.arctanh(first["ccc"]), np.arctanh(other["ccc"]))


def test_swapping_the_raters_and_reflecting_the_scale_do_as_the_algebra_says(base):
    swapped = fit(raters=["b", "a"]).posterior.sel(rater=RATERS)
    reflected = fit(data=SIMULATED.assign(a=20 - SIMULATED["a"], b=20 - SIMULATED["b"])).posterior
    for other in (swapped, reflected.assign(beta_mean=-reflected["beta_mean"])):
        for name, draws in base.posterior.items():
            assert_same_posterior(draws, other[name])


@pytest.mark.parametrize("family", [SCALE, ba.Binomial(20), ba.Normal()], ids=repr)
def test_row_order_dtype_and_counts_give_the_very_same_draws(family):
    rows = pd.concat([SIMULATED, SIMULATED[:25]])
    expected = fit(data=rows, family=family, draws=100).posterior
    shuffled = rows.sample(frac=1, random_state=1).convert_dtypes().assign(unused=np.nan)
    assert fit(data=shuffled, family=family, draws=100).posterior.equals(expected)
    counted = fit(data=rows.value_counts().reset_index(), family=family, counts="count", draws=100)
    assert counted.posterior.equals(expected) and counted.n_items == 85


def test_a_missing_rating_leaves_the_other_and_a_missing_covariate_drops_the_row():
    data = SIMULATED.copy()
    data.loc[:9, "a"], data.loc[[20, 21], "x"] = np.nan, np.nan
    before = data.copy()
    with pytest.warns(ba.DataWarning, match="Left out 2 of 60 items"):
        found = fit("mean ~ x | ccc ~ 1", data)
    assert found.n_items == 58 and "Left out 2 of 60" in repr(found)
    pd.testing.assert_frame_equal(data, before)


def test_one_rater_may_have_other_terms_or_their_own_covariate():
    data = SIMULATED.assign(**{"w[a]": SIMULATED["x"], "w[b]": -SIMULATED["x"]})
    own = fit("mean ~ w | var[b] ~ x | cor ~ 1", data)
    assert (own.posterior["beta_var"].sel(rater="a", var_term="x") == 0).all()
    assert ("var", "a", "x") not in own.summary(robust=False).index
    assert_recovers(own.posterior["beta_mean"].sel(mean_term="w"), [0.5, -0.5])


def test_exchangeable_raters_do_not_depend_on_who_is_first():
    mixed = SIMULATED.copy()
    mixed.loc[::2, RATERS] = SIMULATED.loc[::2, ["b", "a"]].to_numpy()
    first, second = (fit(data=data, exchangeable=True).posterior for data in (SIMULATED, mixed))
    assert (first["beta_mean"].diff("rater") == 0).all()
    assert_same_posterior(first["beta_ccc"], second["beta_ccc"])


def test_a_users_prior_is_in_the_covariates_own_units():
    data = SIMULATED.assign(x=100 * SIMULATED["x"] + 50)
    found = fit(data=data, priors={"mean[b]": {"x": (0.004, 1e-5)}}).summary(robust=False)
    assert found.loc[("mean", "b", "x"), ["mean", "sd"]].tolist() == pytest.approx([0.004, 1e-5], rel=0.06)
    assert found.loc[("mean", "a", "x"), "sd"] > 1e-4


def test_default_priors_do_not_pull_a_high_ccc_down():
    data = ba.simulate("ccc ~ 1", 25, RATERS, ba.Continuous(), {"ccc": np.arctanh(0.995)}, seed=2)
    default, vague = (
        fit("ccc ~ 1", data, family=ba.Continuous(), priors=p).posterior["beta_ccc"]
        for p in ("default", "vague")
    )
    assert abs(default.mean() - vague.mean()) < 0.2 * vague.std()


def test_raters_may_have_different_grids():
    family = [ba.Coarsened(0, 20, step=0.5), ba.Coarsened(0, 20, breaks=[5, 12, 17])]
    data = ba.simulate("ccc ~ x", pd.concat([ITEMS] * 10), RATERS, family, TRUTH, seed=1)
    assert set(data["b"]) == {2.5, 8.5, 14.5, 18.5}
    posterior = fit(data=data, family=family, draws=300).posterior
    assert_recovers(posterior["beta_mean"], [[0.8, 0.5], [0.4, 0.5]])
    assert_recovers(posterior["beta_ccc"], [1, 0])


@pytest.mark.parametrize("family", [SCALE, ba.Binomial(50), ba.Continuous()], ids=repr)
def test_a_clustered_panel_recovers_its_precisions_and_intracluster_correlations(family):
    items, raters, options = pd.DataFrame({"c": np.arange(200) % 40}), list("abde"), {"cluster": "c"}
    data = ba.simulate(
        "ccc ~ 1",
        items,
        raters,
        family,
        {"ccc": 0.9},
        precision=[1, 0, 0, -1],
        icc=(0.6, 0.2),
        seed=1,
        **options,
    )
    data[raters] = data[raters].mask(np.eye(5, 4, dtype=bool)[np.arange(200) % 5])
    posterior = fit("ccc ~ 1", data, raters, family, draws=200, **options).posterior
    for name, truth in {"beta_ccc": [0.9], "precision": [1, 0, 0, -1], "icc": [0.6, 0.2]}.items():
        assert_recovers(posterior[name], truth)
    assert posterior["precision"].mean(("chain", "draw")).argmin("rater") == 3


def test_many_raters_with_few_ratings_each_are_not_taken_to_disagree():
    raters, gaps = list(range(16)), []
    rated = np.zeros((80, 16), dtype=bool)
    rated[np.arange(80), np.arange(80) % 16] = rated[
        np.arange(80), (np.arange(80) + 1 + np.arange(80) // 16) % 16
    ] = True
    for seed in range(3):
        data = ba.simulate("ccc ~ 1", 80, raters, ba.Normal(), {"ccc": np.arctanh(0.8)}, seed=seed).where(
            rated
        )
        with warnings.catch_warnings(action="ignore", category=ba.ConvergenceWarning):
            draws = fit("ccc ~ 1", data, raters, ba.Normal(), draws=100).posterior["beta_ccc"]
        gaps.append(np.tanh(draws.mean()) - ba.ccc(data, raters)["estimate"])
    assert abs(np.mean(gaps)) < 0.04  # independent priors on the raters leave it 0.13 short


def test_pairs_in_a_joint_fit_agree_with_fits_of_each_pair_alone():
    raters, truth = list("abde"), {"mean[a]": 0.4, "var[b]": 0.5, "ccc": 0.8}
    data = ba.simulate(
        "ccc ~ 1", 400, raters, ba.Continuous(), truth, precision=[1.5, 0.5, -0.5, -1.5], seed=1
    )
    joint = fit("ccc ~ 1", data, raters, ba.Continuous(), draws=300).agreement()["latent_ccc"]
    assert np.ptp(joint.mean(("chain", "draw")).values) > 0.25
    for pair in itertools.combinations(raters, 2):
        alone = np.tanh(fit("ccc ~ 1", data, pair, ba.Continuous(), draws=300).posterior["beta_ccc"])
        assert abs(joint.sel(pair=" - ".join(pair)).mean() - alone.mean()) < alone.std()


def test_a_polars_table_with_dates_and_pivoted_rater_names_are_taken(base):
    table = polars.DataFrame(SIMULATED.to_dict("list")).with_columns(visit=datetime.date(2020, 1, 1))
    assert fit(data=table).posterior.equals(base.posterior)
    names = [("score", "a"), ("score", "b")]
    pivoted = SIMULATED[RATERS].set_axis(pd.MultiIndex.from_tuples(names), axis=1)
    assert fit("ccc ~ 1", pivoted, names, draws=100).posterior["rater"].values.tolist() == names


def test_a_formula_without_agreement_finds_a_bias_in_one_small_group():
    random, group = np.random.default_rng(1), np.arange(100) >= 90
    a, b = random.multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 100).T
    data = pd.DataFrame({"a": a, "b": b + group, "g": np.where(group, "few", "many")})
    found = fit("mean ~ g", data, family=ba.Normal(), draws=300)
    assert found.formula == "mean ~ g | var ~ g | cor ~ g"
    mean = found.posterior["beta_mean"].sel(mean_term="Intercept")
    bias = (mean.sel(rater="a") - mean.sel(rater="b")).median()
    assert bias == pytest.approx((data.a - data.b)[group].mean(), abs=0.1)


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_stray_spellings_warn_when_fitted_and_never_again(dtype):
    clean = SIMULATED.assign(g=["husky", "pug"] * 30, ward=[f"ward {k // 5}" for k in range(60)])
    typed = clean.assign(g=["HUSKY", *clean.g[1:]], ward=["Ward 0 ", *clean.ward[1:]])
    typed = typed.astype({"g": dtype, "ward": dtype})
    with pytest.warns(ba.DataWarning, match="Merged"):
        found = fit("ccc ~ g", typed, cluster="ward", draws=100)
    assert found.predict(typed).equals(found.predict(clean)) and found.predict().equals(found.predict(clean))
    assert found.log_likelihood(2)["cluster"].values[0] == "ward 0"


def test_new_rows_may_lack_a_raters_covariate_where_they_lack_the_rating():
    data = SIMULATED.assign(**{"w[a]": SIMULATED["x"], "w[b]": SIMULATED["x"]})
    data.loc[:4, ["a", "w[a]"]] = np.nan
    found = fit("mean ~ w", data, draws=100)
    assert found.predict(data).equals(found.predict())


def test_a_quadrature_that_is_too_coarse_is_refined_unasked(monkeypatch):
    family = ba.Coarsened(0, 4)
    data = ba.simulate("ccc ~ 1", 2000, RATERS, family, {"ccc": 1.7}, seed=1)
    expected = fit("ccc ~ 1", data, family=family)
    monkeypatch.setattr(target, "_TOLERANCE", 3.0)
    found = fit("ccc ~ 1", data, family=family)
    assert found.diagnostics.attempts > 1
    assert_same_posterior(expected.posterior["beta_ccc"], found.posterior["beta_ccc"])


def test_a_fit_that_cannot_converge_tries_again_and_only_then_warns(monkeypatch):
    monkeypatch.setattr(sampler, "convergence", lambda draws: (np.array([1.3]), np.array([500.0])))
    with pytest.warns(ba.ConvergenceWarning, match=r"After 5 attempts.*R-hat 1\.300.*Merge small groups"):
        found = fit(draws=100)
    assert found.posterior.sizes["draw"] == 100 and "Do not report" in repr(found)


def test_chains_run_in_batches_differ_from_each_other(monkeypatch):
    monkeypatch.setattr(sampler, "_CHAIN_BYTES", 1)
    energy = fit(chains=3, draws=200).sample_stats["energy"].values
    assert energy.shape == (3, 200) and np.abs(np.corrcoef(energy) - np.eye(3)).max() < 0.4


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"formula": "a ~ x"}, ba.FormulaError, "raters="),
        ({"formula": "ccc ~ (1 | g)"}, ba.FormulaError, "cluster="),
        ({"formula": "ccc ~ a"}, ba.FormulaError, "rater's scores"),
        ({"formula": "ccc ~ x + I(2 * x)"}, ba.DataError, "collinear"),
        ({"formula": "mean[a] ~ x | ccc ~ 1", "exchangeable": True}, ba.FormulaError, "Exchangeable"),
        ({"exchangeable": "False"}, ba.ArgumentError, "True or False"),
        ({"cluster": SIMULATED["g"]}, ba.ArgumentError, "names of columns"),
        ({"data": SIMULATED.assign(a=7, b=7), "family": ba.Normal()}, ba.DataError, "scores are the same"),
        (
            {"data": UNLINKED, "raters": list("abde")},
            ba.DataError,
            "links the raters 'a', 'b' to .* 'd', 'e'",
        ),
        ({"raters": ["a", "a"]}, ba.ArgumentError, "twice"),
        ({"family": "binomail"}, ba.ArgumentError, "Did you mean 'Binomial'"),
        ({"family": [SCALE, ba.Coarsened(0, 10)]}, ba.ArgumentError, "same bounds"),
        ({"priors": "vauge"}, ba.ArgumentError, "Did you mean 'vague'"),
        ({"priors": {"cc": {}}}, ba.ArgumentError, "Did you mean 'ccc'"),
        ({"priors": {"ccc": {"intercept": (0, 1)}}}, ba.ArgumentError, "Did you mean 'Intercept'"),
        ({"priors": {"ccc": {"x": (0, -1)}}}, ba.ArgumentError, "positive SD"),
        ({"data": SIMULATED[:4]}, ba.DataError, "too few items"),
        ({"data": SIMULATED.assign(b=np.nan)}, ba.DataError, "no complete pair"),
        ({"data": SIMULATED.assign(c=1), "cluster": "c"}, ba.DataError, "no clusters"),
        ({"data": SIMULATED.assign(b=SIMULATED["a"]), "family": ba.Normal()}, ba.DataError, "identical"),
        ({"data": SIMULATED.assign(b=7), "family": ba.Normal()}, ba.DataError, "'b' are constant"),
    ],
)
def test_a_model_that_cannot_be_fitted_is_refused_with_its_cause(options, error, message):
    with pytest.raises(error, match=message):
        fit(**options)


def test_simulate_refuses_a_ccc_past_the_wall():
    with pytest.raises(ba.ArgumentError, match=r"accuracy.*0\.333"):
        ba.simulate("ccc ~ 1", 10, RATERS, SCALE, {"mean[a]": 2, "ccc": 1})


def test_simulated_scores_have_the_stated_moments():
    truth = {"mean[a]": 1, "var[b]": np.log(4), "ccc": np.arctanh(0.5)}
    scores = ba.simulate("ccc ~ 1", 200_000, RATERS, ba.Normal(), truth, seed=1)
    np.testing.assert_allclose(scores.mean(), [1, 0], atol=0.02)
    np.testing.assert_allclose(scores.cov(), [[1, 1.5], [1.5, 4]], atol=0.04)


def test_summarize_passes_over_what_is_not_draws_and_counts_nan():
    draws = xr.Dataset({"x": (("chain", "draw"), [[1, 2, 3, np.nan]]), "n": 5})
    assert ba.summarize(draws).loc[:, ["mean", "undefined"]].to_dict("index") == {
        "x": {"mean": 2, "undefined": 0.25}
    }


def test_a_normal_panel_of_millions_of_items_has_the_ccc_of_its_distinct_rows():
    raters = list("abd")
    simulated = ba.simulate("ccc ~ 1", 300, raters, ba.Normal(), {"ccc": 1}, seed=1)
    fit = ba.bln("ccc ~ 1", simulated.assign(n=10**4), raters, ba.Normal(), counts="n", draws=200, seed=1)
    covariance, means = np.cov(simulated[raters].T, ddof=0), simulated[raters].mean().to_numpy()
    overall = (covariance.sum() - covariance.trace()) / (2 * covariance.trace() + 9 * means.var())
    assert np.tanh(fit.posterior["beta_ccc"]).mean().item() == pytest.approx(overall, abs=1e-4)
    assert fit.diagnostics.passed and "3,000,000" in repr(fit)
