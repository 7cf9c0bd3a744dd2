import numpy as np
import pandas as pd
import pytest
from scipy import special

import boundagree as ba

TEN = ba.Coarsened(0, 10)
SPREAD = {"jitter": 0.01, "draws": 200}


def test_loo_prefers_continuous_to_normal_on_j_shaped_scores(j_shaped):
    table = ba.compare(*j_shaped)
    right, wrong = (fit.loo()["elpd_i"].values for fit in j_shaped)
    assert table["rank"].tolist() == [1, 2] and table.loc[2, "elpd_diff"] < -4 * table.loc[2, "se_diff"]
    assert table["elpd_diff"].tolist() == pytest.approx([0, (wrong - right).sum()])
    assert table["se_diff"].tolist() == pytest.approx([0, 10 * (wrong - right).std(ddof=1)])


def test_items_are_paired_whatever_the_order_of_rows_and_raters_or_the_use_of_counts(known_fit, simulated):
    table = simulated(80, TEN).value_counts().reset_index(name="w")
    data = table.loc[table.index.repeat(table["w"]), ["a", "b"]].reset_index(drop=True)
    first = known_fit(data, TEN, jitter=0)
    same = [
        known_fit(data.sample(frac=1, random_state=1), TEN),
        known_fit(data[["b", "a"]], TEN),
        known_fit(table, TEN, counts="w"),
    ]
    for other in same:
        assert ba.compare(first, other)[["elpd_diff", "se_diff"]].values == pytest.approx(0, abs=1e-6)


def test_counts_compare_with_classes_of_the_same_whole_numbers(known_fit, simulated):
    data = simulated(400, ba.Binomial(10))
    assert ba.compare(known_fit(data, TEN), known_fit(data, ba.Binomial(10)))["rank"].tolist() == [2, 1]


def test_a_fit_without_clusters_is_judged_on_the_clusters_of_the_other(known_fit, simulated):
    structure = {"cluster": "g", "icc": (0.7, 0.5)}
    data = simulated(pd.DataFrame({"g": np.arange(60) % 10}), ba.Normal(), **structure)
    plain = known_fit(data, ba.Normal(), **SPREAD)
    table = ba.compare(plain, known_fit(data, ba.Normal(), **structure, **SPREAD))
    of_clusters = plain.log_likelihood()["score"].values.reshape(400, 6, 10).sum(axis=1)
    expected = (np.log(400) - special.logsumexp(-of_clusters, axis=0)).sum()
    assert table["rank"].tolist() == [2, 1] and table.loc[1, "elpd_loo"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("change", "family", "message"),
    [
        (lambda data: data, ba.Normal(), "gives probabilities and Normal"),
        (lambda data: data[1:], TEN, "different items, 40 and 39"),
        (lambda data: data.assign(a=data["a"].values[::-1]), TEN, "different items"),
        (lambda data: data.assign(a=data["a"].mask(data.index == 3)), TEN, "different items"),
        (lambda data: data.rename(columns={"b": "c"}), TEN, "different raters"),
        (lambda data: data, ba.Coarsened(0, 10, step=0.5), "different classes"),
        (lambda data: data, ba.Coarsened(0, 10, step=2, snap=True), "different classes"),
        (lambda data: data, [TEN, ba.Coarsened(0, 10, step=0.5)], "different classes"),
    ],
)
def test_likelihoods_of_different_events_are_refused(known_fit, simulated, change, family, message):
    data = simulated(40, TEN)
    with pytest.raises(ba.DataError, match=message):
        ba.compare(known_fit(data, TEN), known_fit(change(data), family))


def test_densities_in_other_units_are_refused(known_fit, simulated):
    data = simulated(40, ba.Continuous())
    with pytest.raises(ba.DataError, match="other units"):
        ba.compare(known_fit(data, ba.Continuous()), known_fit(100 * data, ba.Continuous(0, 100)))


def test_different_clusters_are_refused(known_fit, simulated):
    data = simulated(pd.DataFrame({"g": np.arange(40) % 4, "h": np.arange(40) % 8}), TEN)
    with pytest.raises(ba.DataError, match="different clusters"):
        ba.compare(*(known_fit(data, TEN, icc=(0.3, 0.3), cluster=name) for name in "gh"))
