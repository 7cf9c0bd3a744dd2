"""From each replicate's answer to bias, spread, width and coverage, with their Monte Carlo errors."""

import warnings
from collections.abc import Mapping

import numpy as np
import xarray as xr

from boundagree.studies.methods import FIGURES
from boundagree.studies.plan import Outcomes, Plan


def tabulate(
    plan: Plan, outcomes: Outcomes, replicates: int, truths: Mapping[str, Mapping[str, float]]
) -> xr.Dataset:
    each = _by_replicate(plan, outcomes, replicates)
    truth = xr.DataArray(
        [[truths[name].get(key, np.nan) for key in plan.estimands] for name in plan.scenarios],
        dims=("scenario", "estimand"),
    )
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # every fit may have failed
        summary = _performance(each, truth)
    counts = {
        "n_failed": (each["failure"] != "").sum("replicate"),
        "n_unconverged": each["unconverged"].sum("replicate"),
    }
    return xr.Dataset(
        {"truth": truth, **summary, **counts, **each},
        {"n_items": ("scenario", [scenario.n_items for scenario in plan.scenarios.values()])},
        {"seed": plan.seed, "engine": plan.engine, "level": plan.level, "replicates": replicates},
    )


def _by_replicate(plan: Plan, outcomes: Outcomes, replicates: int) -> xr.Dataset:
    shape = len(plan.scenarios), len(plan.methods), replicates
    answers = [outcomes[s, i][m] for s in plan.scenarios for m in plan.methods for i in range(replicates)]
    absent = [np.nan] * len(FIGURES)
    figures = np.array([[answer.figures.get(key, absent) for key in plan.estimands] for answer in answers])
    # Not "method", which `sel` takes for one of its own options.
    dims = ("scenario", "analysis", "replicate", "estimand")
    variables = {name: (dims, figures[..., i].reshape(*shape, -1)) for i, name in enumerate(FIGURES)} | {
        "unconverged": (dims[:3], np.reshape([not answer.converged for answer in answers], shape)),
        "failure": (dims[:3], np.array([answer.failure for answer in answers], dtype=object).reshape(shape)),
    }
    labels = list(plan.scenarios), list(plan.methods), np.arange(replicates), list(plan.estimands)
    return xr.Dataset(variables, dict(zip(dims, labels)))


def _performance(each: xr.Dataset, truth: xr.DataArray) -> dict[str, xr.DataArray]:
    n = each["estimate"].count("replicate")

    def mean(values: xr.DataArray) -> xr.DataArray:
        return values.mean("replicate")

    def mcse(values: xr.DataArray) -> xr.DataArray:
        return values.std("replicate", ddof=1) / n**0.5

    error, width = each["estimate"] - truth, each["upper"] - each["lower"]
    coverage = mean(((each["lower"] <= truth) & (truth <= each["upper"])).where(error.notnull()))
    sd, rmse = each["estimate"].std("replicate", ddof=1), mean(error**2) ** 0.5
    return {
        "bias": mean(error),
        "bias_mcse": mcse(error),
        "sd": sd,
        "sd_mcse": sd / (2 * (n - 1).clip(0)) ** 0.5,
        "rmse": rmse,
        "rmse_mcse": mcse(error**2) / (2 * rmse),
        "width": mean(width),
        "width_mcse": mcse(width),
        "coverage": coverage,
        "coverage_mcse": (coverage * (1 - coverage) / n) ** 0.5,
        **{f"mean_{name}": mean(each[name]) for name in ("estimate", "se", "median")},
        "n_used": n,
    }
