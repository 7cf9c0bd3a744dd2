"""Against Hunt et al. (2015), and against R's Poisson glm on published tables."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import boundagree as ba

REFERENCE = Path(__file__).parents[1] / "reference"
TABLES, FITS, COEFFICIENTS = (
    pd.read_csv(REFERENCE / f"{name}.csv") for name in ("tables", "loglinear_fits", "loglinear_coefs")
)
TERMS = {
    "independence": "1",
    "agreement": "exact",
    "uniform": "association",
    "agreement_uniform": "exact + association",
    "quasi_independence": "exact_by_level",
    "quasi_uniform": "exact_by_level + association",
    "quasi_symmetry": "symmetry",
    "stratum_delta_common_beta": "stratum:exact + association",
    "common_delta_stratum_beta": "exact + stratum:association",
    "stratum_delta_stratum_beta": "stratum:(exact + association)",
}
MARGINS = {"homog_": "margins", "common_": "stratum * (row + col)", "sharedmargins_": "stratum + row + col"}


def formula_of(name, stratum):
    if name == "symmetry":
        return "symmetry"
    if name in TERMS:
        return f"{MARGINS['common_'] if stratum == 'joint' else 'row + col'} + {TERMS[name]}"
    prefix, rest = name.split("_", 1)
    return f"{MARGINS[prefix + '_']} + {TERMS[rest]}"


def our_name(term):
    term = re.sub(r"(\w+)\[(.+)\]", r"stratum[\2]:\1", term)
    term = re.sub(r"delta_(\d)", r"exact_by_level[\1]", term)
    return term.replace("delta", "exact").replace("beta", "association")


@pytest.mark.parametrize(
    "expected", list(FITS.itertuples()), ids=lambda r: f"{r.table}-{r.stratum}-{r.model}"
)
def test_fit_matches_r(expected):
    data = TABLES[
        (TABLES.table == expected.table)
        & ((TABLES.stratum == expected.stratum) | (expected.stratum == "joint"))
    ]
    model = ba.loglinear(f"count ~ {formula_of(expected.model, expected.stratum)}", data, ["row", "col"])
    assert model.deviance == pytest.approx(expected.deviance, abs=1e-5)
    assert model.df_resid == expected.df
    assert model.goodness_of_fit.pearson == pytest.approx(expected.pearson, abs=1e-4)
    assert (model.cells.expected == 0).sum() == expected.zero_fitted_cells
    keys = [expected.table, expected.stratum, expected.model]
    for term in COEFFICIENTS[(COEFFICIENTS[["table", "stratum", "model"]] == keys).all(axis=1)].itertuples():
        found = model.coefficients.sel(term=our_name(term.term))
        if term.diverged:
            assert np.isinf(found.estimate) and np.isnan(found.se)
        else:
            assert [found.estimate, found.se] == pytest.approx([term.estimate, term.se], abs=1e-4)


def test_every_reference_coefficient_belongs_to_a_reference_fit():
    assert len(COEFFICIENTS.merge(FITS, on=["table", "stratum", "model"])) == len(COEFFICIENTS)


def interval(ratios, row, column, digits=1):
    found = ratios.isel(row=row, column=column)
    return [round(float(found[name]), digits) for name in ("estimate", "lower", "upper")]


def test_odds_ratios_match_hunt_table_3(hunt):
    model = hunt("~ margins + exact + association")
    assert model.coefficients.estimate.sel(term=["exact", "association"]).round(4).values.tolist() == [
        0.4483,
        0.9091,
    ]
    assert interval(model.odds_ratios(), 0, 1) == [6.1, 3.9, 9.4]
    assert interval(model.odds_ratios("local"), 0, 1) == [1.6, 0.9, 2.8]


def test_odds_ratios_by_level_match_hunt(hunt):
    ratios = hunt("~ margins + exact_by_level").odds_ratios()
    assert interval(ratios, 0, 1) == [9.2, 5.5, 15.3]
    assert interval(ratios, 0, 2, digits=0) == [78, 34, 177]
    assert interval(ratios, 1, 2) == [2.4, 1.2, 4.5]


@pytest.mark.parametrize(
    ("terms", "expected"), [("exact + association", 1900.48), ("exact", 1944.99), ("association", 1908.21)]
)
def test_likelihood_is_that_of_hunt_table_2(hunt, terms, expected):
    assert -2 * hunt(f"~ margins + {terms}").log_likelihood == pytest.approx(expected, abs=0.005)


def test_hunts_choice_prints_as_moderate_and_as_a_bad_fit(hunt):
    chosen = repr(hunt("~ margins + exact + association"))
    assert re.search(r"none vs likely +6\.08 +3\.92 +9\.45 +moderate", chosen)
    assert "17.38 on 4 df" in chosen and "fits badly" in chosen
    by_level = repr(hunt("~ margins + exact_by_level"))
    assert re.search(r"likely vs high .* poor", by_level) and "fits badly" not in by_level
