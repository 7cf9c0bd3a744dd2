"""The density of random raters and replicates, against the joint normal of their definition."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import boundagree as ba
from boundagree.bounded.inference.target import open_target
from boundagree.bounded.model.parameters import build_parameters
from boundagree.bounded.model.reading import read_model
from boundagree.bounded.numerics import panel_sums
from boundagree.bounded.posterior import Posterior
from boundagree.bounded.predictive.pointwise import log_likelihood
from boundagree.engines import embedded
from boundagree.engines.engine import open_engine
from boundagree.engines.worker import borrow

# Raters, whether they are a sample, the kind of replicates, the cluster and the formula.
DESIGNS = [
    (2, False, "unlinked", None, "ccc ~ x"),
    (3, False, "linked", "c", "ccc ~ x"),
    (4, True, None, None, "mean ~ x | var ~ x | ccc ~ 1"),
    (4, True, "linked", "c", "ccc ~ x"),
]


def make(family, n_raters, sampled, kind, cluster, formula):
    """Simulated ratings with gaps, and the target for them."""
    items = pd.DataFrame({"x": np.linspace(-1, 1, 12), "c": np.arange(12) % 3})
    options = {"replicates": 2, "lasting": 0.5, "occasion": 0.2, "seed": 3}
    frame = ba.simulate("ccc ~ 1", items, list("abde"[:n_raters]), family, {"ccc": 1.0}, **options)
    frame = frame[(frame.replicate == 1) | (kind is not None)].sample(frac=0.85, random_state=1)
    occasion = "replicate" if kind == "linked" else None
    ratings = ba.Ratings(frame, "item", "rater", "score", repeats=kind == "unlinked", occasion=occasion)
    model = read_model(formula, ratings, None, family, cluster=cluster, random_raters=sampled)
    parameters = build_parameters(model, dict.fromkeys(("mean", "var", "ccc"), (0, 2.0)))
    with open_target(model, parameters, "embedded") as target:
        assert target.data
    return frame, target


def density(target, points):
    with borrow() as worker:
        return worker.run(embedded.log_density, target.engine.program, target.data, np.asarray(points))


def variables(target, leading):
    """The posterior's variables at a point, and the log of their prior density in the sampler's space."""
    size, steps = (
        len(target.origin),
        1e-6 * np.vstack([0 * leading, *(s * np.eye(len(leading)) for s in (1, -1))]),
    )
    rest = np.zeros(sum(target.sizes.values()) - len(leading))
    each = [{"whitened": own[:size], "innovation": np.append(own[size:], rest)} for own in leading + steps]
    with open_engine("embedded", target.engine.program) as stan:
        draws = target.parameters.labelled(stan.call("reported_at", target.data, each)[None])
    # Each on the scale where its prior is normal, with that prior's mean and SD.
    normal = {
        "lasting": (special.logit, 0, 1.75),
        "occasion": (special.logit, -1, 1.75),
        "icc": (special.ndtri, 0, 1),
        "raters": (lambda v: special.logit(v / [1, 1, 2.5]), [-1, -2.5, -1], [1.5, 1.25, 1.25]),
        "precision": (lambda v: v @ np.linalg.qr(np.ones((3, 1)), "complete")[0][:, 1:], 0, 1.5),
    }
    columns, log_prior = [], 0
    for name, own in draws.drop_vars("thresholds", errors="ignore").items():  # two limits are fixed
        to, mean, sd = normal.get(name, (np.asarray, 0, 2 if name.startswith("beta") else 1))
        columns.append(to(own.values[0].reshape(len(steps), -1)))
        log_prior += stats.norm.logpdf(columns[-1][0], mean, sd).sum()
        if name == "precision":
            log_prior += stats.multivariate_t(np.zeros(2), 0.3**2, df=1).logpdf(columns[-1][0])
    log_jacobian = np.linalg.slogdet(np.subtract(*np.split(np.hstack(columns)[1:], 2)))[1]
    return draws.isel(draw=[0]), log_prior + log_jacobian


def fixed_raters(point, x):
    """Each one's mean, and the SDs of the factor's part and of the rest."""
    mu, sigma = point["beta_mean"] @ [1, x], np.exp(point["beta_var"] @ [1, x] / 2)
    precision = point.get("precision", np.log(point["lasting"]))
    chance = (len(mu) - 1) * (sigma**2).sum() + (np.subtract.outer(mu, mu) ** 2).sum() / 2

    def load(level):
        return sigma * np.sqrt(special.expit(level + precision))

    def gap(level):
        return (load(level).sum() ** 2 - (load(level) ** 2).sum()) / chance - np.tanh(
            point["beta_ccc"] @ [1, x]
        )

    own = load(optimize.brentq(gap, -40, 40, xtol=1e-14))
    return mu, own, np.sqrt(sigma**2 - own**2)


def random_raters(point, x):
    mu, sigma = point["beta_mean"] @ [1, x], np.exp(point["beta_var"] @ [1, x] / 2)
    ccc, (bias, slope, omega) = np.tanh(point["beta_ccc"] @ [1, x][: len(point["beta_ccc"])]), point["raters"]
    left, noise = sigma**2 * (1 - ccc), np.exp(omega * point["noise_score"] - omega**2 / 2)
    return (
        mu + np.sqrt(left * bias) * point["bias_score"],
        sigma * np.sqrt(ccc) + np.sqrt(left * (1 - bias) * slope) * point["slope_score"],
        np.sqrt(left * (1 - bias) * (1 - slope) * noise),
    )


def joint_normal(draws, frame):
    point = {name: own.values[0, 0] for name, own in draws.items()}
    rater, of = frame.rater.cat.codes.to_numpy(), random_raters if "raters" in point else fixed_raters
    mean, load, rest = np.array([np.array(of(point, x))[:, r] for x, r in zip(frame.x, rater)]).T
    item, who, when, cluster = (
        np.equal.outer(v, v) for v in (frame.item.values, rater, frame.replicate.values, frame.c.values)
    )
    (common, leans), (occasion,) = point.get("icc", (0, 0)), point.get("occasion", (0,))
    lasting = np.broadcast_to(point.get("lasting", 1.0), rater.max() + 1)[rater]
    factor = (1 - occasion) * (common * cluster + (1 - common) * item) + occasion * (item & when)
    own = lasting * who * (leans * cluster + (1 - leans) * item) + np.diag(1 - lasting)
    return mean, np.outer(load, load) * factor + np.outer(rest, rest) * own


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_density_integrates_to_the_joint_normal_as_does_the_log_likelihood(design):
    frame, target = make(ba.Normal(), *design)
    size = len(target.origin) + 3 * design[0] * design[1]
    n, found, expected = sum(target.sizes.values()) - size, [], []
    for leading in 0.6 * np.random.default_rng(5).standard_normal((3, size)):
        # The density is exactly quadratic in the other innovations, so its gradients give the integral.
        values, gradients = density(target, np.hstack([np.tile(leading, (n + 1, 1)), np.eye(n + 1, n, -1)]))
        score, information = gradients[0, size:], gradients[0, size:] - gradients[1:, size:]
        found.append(
            values[0] + (score @ np.linalg.solve(information, score) - np.linalg.slogdet(information)[1]) / 2
        )
        draws, log_prior = variables(target, leading)
        likelihood = stats.multivariate_normal.logpdf(frame.score, *joint_normal(draws, frame))
        expected.append(log_prior + likelihood)
        pointwise = log_likelihood(Posterior(target.model, draws, 1))
        assert pointwise["score"].sum() == pytest.approx(likelihood, abs=1e-5)
    assert np.ptp(expected) > 0.5 and np.ptp(np.subtract(found, expected)) < 1e-4


@pytest.mark.parametrize("design", DESIGNS[2:], ids=str)
def test_gradient_is_the_slope_of_the_density(design):
    target = make(ba.Coarsened(0, 10), *design)[1]
    point, direction = 0.5 * np.random.default_rng(1).standard_normal((2, sum(target.sizes.values())))
    values, gradients = density(target, [point + step * direction for step in (0, -1e-6, 1e-6)])
    assert gradients[0] @ direction == pytest.approx((values[2] - values[1]) / 2e-6, rel=1e-5)


def test_log_likelihood_of_rounded_replicates_is_close_to_the_probability_of_their_box():
    frame, target = make(ba.Coarsened(0, 10), *DESIGNS[0])
    draws = variables(target, np.zeros(len(target.origin)))[0]
    mean, covariance = joint_normal(draws, frame)
    low, high = (
        special.logit(np.clip((frame.score.values + side) / 10, 0, 1)).clip(-40, 40) for side in (-0.5, 0.5)
    )
    found = log_likelihood(Posterior(target.model, draws, 1))["score"].squeeze()
    for item in found["item"].values:
        at = frame.item.values == item
        box = stats.multivariate_normal(mean[at], covariance[at][:, at], seed=1, abseps=1e-8, maxpts=20_000)
        assert found.sel(item=item) == pytest.approx(np.log(box.cdf(high[at], lower_limit=low[at])), abs=0.01)


@pytest.mark.cmdstan
@pytest.mark.parametrize(
    "family", [ba.Normal(), ba.Coarsened(0, 10), ba.Binomial(12), ba.Ordinal(range(5))], ids=repr
)
@pytest.mark.parametrize("design", DESIGNS[::3], ids=str)
def test_engines_agree_on_density_and_gradient(engines_agree, family, design):
    engines_agree(make(family, *design)[1])


@pytest.mark.cmdstan
@pytest.mark.parametrize("family", [ba.Normal(), ba.Ordinal(range(4))], ids=repr)
def test_engines_agree_where_the_factors_are_summed_out(engines_agree, family):
    target = make(family, 4, True, "unlinked" if family.discrete else None, None, "ccc ~ 1")[1]
    assert target.layout.cells.item is not None
    engines_agree(target)


@pytest.mark.parametrize("thinned", [False, True])
def test_density_of_ordered_replicates_is_the_probability_of_their_boxes(monkeypatch, thinned):
    monkeypatch.setattr(panel_sums, "_WORTH_THINNING", 0 if thinned else np.inf)
    frame, target = make(ba.Ordinal(range(3)), 3, True, "unlinked", None, "ccc ~ x")
    size = sum(target.sizes.values())
    assert size == len(target.origin) + 9 and target.data["n_view_blocks"]
    assert (np.diff(target.data["used_edge"]) < target.data["Q"]).any() == thinned
    points, expected = 0.6 * np.random.default_rng(5).standard_normal((3, size)), []
    factor = np.linspace(-7, 7, 281)
    weight = 0.05 * stats.norm.pdf(factor)
    for leading in points:
        draws, total = variables(target, leading)
        point = {name: own.values[0, 0] for name, own in draws.items()}
        limits, (lasting,) = np.array([-np.inf, *point["thresholds"], np.inf]), point["lasting"]
        for _, item in frame.groupby("item"):
            given, (mean, load, rest) = weight, random_raters(point, item.x.iloc[0])
            for r, levels in item.score.groupby(item.rater.cat.codes):
                view = mean[r] + load[r] * factor[:, None] + rest[r] * np.sqrt(lasting) * factor
                below = stats.norm.cdf(limits[:, None, None], view, rest[r] * np.sqrt(1 - lasting))
                given = given * (np.diff(below, axis=0)[levels.astype(int)].prod(axis=0) @ weight)
            total += np.log(given.sum())
        expected.append(total)
    assert np.ptp(expected) > 0.5 and np.ptp(density(target, points)[0] - expected) < 0.025


@pytest.mark.cmdstan
@pytest.mark.parametrize("used", [(0, 4), (1, 2, 3)], ids=["only open classes", "only closed classes"])
def test_engines_agree_on_summed_replicates_with_one_kind_of_class(engines_agree, used):
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {"item": np.arange(80) // 8, "rater": np.arange(80) % 4, "y": random.choice(used, 80)}
    )
    ratings = ba.Ratings(frame, "item", "rater", "y", repeats=True)
    family = ba.Ordinal(used if len(used) == 2 else range(5))
    model = read_model("cor ~ 1", ratings, None, family, random_raters=True)
    with open_target(model, build_parameters(model), "embedded") as target:
        assert target.data["n_view_blocks"] and target.data["n_open"] in (0, target.data["N"])
    engines_agree(target)
