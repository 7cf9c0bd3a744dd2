import pytest

import boundagree as ba

TABLE = [[347, 44, 19], [43, 50, 30], [8, 29, 41]]


@pytest.fixture(scope="module")
def bayesian():
    options = {"chains": 2, "draws": 400, "seed": 1, "engine": "embedded"}
    return ba.bln(
        "ccc ~ 1", ba.datasets.coco()[:100], ["physician", "patient"], ba.Coarsened(0, 100), **options
    )


def test_log_linear_models_are_compared_as_in_hunt_table_2():
    models = [ba.loglinear(f"~ margins + {terms}", TABLE) for terms in ("exact + association", "exact")]
    table = ba.compare(*models)
    assert table.loc[2, ["against", "df"]].tolist() == [1, 1]
    assert (-2 * table["log_likelihood"]).tolist() == pytest.approx([1900.5, 1944.9], abs=0.1)


def test_a_loaded_fit_compares_and_checks_as_the_original(bayesian, tmp_path):
    bayesian.save(tmp_path / "fit.nc")
    loaded = ba.load(tmp_path / "fit.nc")
    assert ba.compare(bayesian, loaded)["elpd_diff"].tolist() == [0, 0]
    assert loaded.check().identical(bayesian.check())


def test_compare_needs_two_fits_of_one_kind(bayesian):
    for fits in (), (bayesian,), ([bayesian, bayesian],), (bayesian, ba.loglinear("~ exact", TABLE)):
        with pytest.raises(ba.ArgumentError, match="two or more fits as separate arguments"):
            ba.compare(*fits)
