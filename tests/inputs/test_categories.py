import numpy as np
import pandas as pd
import pytest
import xarray as xr

import boundagree as ba
from boundagree.inputs.categories import read_categories, table_to_frame

SCALE = ["none", "likely", "high"]


def read(first, second, levels=None):
    return read_categories(pd.DataFrame({"a": first, "b": second}), ["a", "b"], levels)


def tally(data, levels=None):
    frame, raters, counts = table_to_frame(data, levels=levels)
    categories = read_categories(frame, raters, levels)
    square = np.zeros((len(categories.levels),) * 2)
    np.add.at(square, tuple(categories.codes.T), frame[counts])
    return categories, square.tolist()


def test_numbers_order_numerically_and_keep_their_spacing_in_any_dtype():
    found = read([10, 2, 3, None], [" 2", "10", "2.0", "3"])
    assert (found.levels, found.ordered, found.scores.tolist()) == ((2, 3, 10), True, [1, 2, 9])
    assert found.codes.tolist() == [[2, 0], [0, 2], [1, 0], [-1, 1]]


def test_booleans_are_zero_and_one():
    assert read([True, False], [1, 1]).codes.tolist() == [[1, 1], [0, 1]]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_plain_labels_have_no_order(dtype):
    labels = pd.Series(SCALE, dtype=dtype)
    with pytest.raises(ba.DataError, match=r"matters for weights.*levels="):
        read(labels, labels).require_order("weights")


def test_a_declared_scale_gives_the_order_and_keeps_unused_levels():
    first, second = ["high", "none"], ["none", "none"]
    for found in (read(first, second, SCALE), read(pd.Categorical(first, SCALE, ordered=True), second)):
        assert (found.levels, found.ordered, found.scores.tolist()) == (tuple(SCALE), True, [1, 2, 3])
        assert found.codes.tolist() == [[2, 0], [0, 0]]


def test_orders_that_contradict_each_other_give_none():
    assert not read(*(pd.Categorical(SCALE, order, ordered=True) for order in (SCALE, SCALE[::-1]))).ordered


def test_an_open_top_class_is_a_label_and_no_typo():
    assert read(["1", "2", "3+"], ["1", "2", "2"]).levels == (1, 2, "3+")


@pytest.mark.parametrize(
    ("first", "second", "levels", "message"),
    [
        (["High", "low"], ["high ", "low"], None, "case or spaces"),
        (["yes", "no"], ["Y", "N"], None, "no label in common"),
        (["1", "2", "n/a"], ["1", "2", "2"], None, "row 2: 'n/a'"),
        (["1,5", "2,5"], ["1,5", "2,5"], None, "decimal=','"),
        ([1, np.inf], [1, 1], None, "infinite"),
        (["none", "hihg"], ["none", "high"], SCALE, r"row 1.*Did you mean 'high'"),
        ([1, 2], [1, 2], [1, 2, 2.0], "twice"),
        ([1, 2], [1, 2], {1, 2}, "lowest to highest"),
        (np.arange(100) / 7, np.arange(100) / 7, None, "continuous scores"),
        (np.arange(2000), np.arange(2000), None, "limit is 1,000"),
    ],
)
def test_doubtful_labels_are_refused(first, second, levels, message):
    with pytest.raises(ba.BoundagreeError, match=message):
        read(first, second, levels)


@pytest.mark.parametrize("margins", [False, True])
def test_a_crosstab_is_aligned_by_label_without_its_totals(margins):
    crosstab = pd.crosstab(pd.Series([1, 2, 3, 3]), pd.Series([2, 2, 3, 4]), margins=margins)
    assert tally(crosstab)[1] == [[0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 0]]


def test_a_table_has_an_order_only_if_somebody_chose_one():
    assert not tally(pd.crosstab(pd.Series(SCALE), pd.Series(SCALE)))[0].ordered
    by_hand = tally(pd.DataFrame(np.eye(3), SCALE, SCALE))[0]
    assert (by_hand.ordered, by_hand.levels) == (True, tuple(SCALE))


def test_an_array_takes_its_labels_from_levels():
    categories, square = tally([[5, 1], [2, 7]], ["no", "maybe"])
    assert (categories.levels, square) == (("no", "maybe"), [[5, 1], [2, 7]])


@pytest.mark.parametrize("order", [("city", "a", "b"), ("a", "b", "city"), ("a", "city", "b")])
def test_a_stack_finds_its_raters_wherever_they_lie(order):
    stack = xr.DataArray(np.arange(8).reshape(2, 2, 2), {"city": ["W", "N"], "a": [1, 2], "b": [2, 1]})
    frame, raters, counts = table_to_frame(stack.transpose(*order))
    assert raters == ("a", "b")
    assert frame.query("city == 'N' and a == 1 and b == 1")[counts].item() == 5


@pytest.mark.parametrize("data", [np.ones((2, 3)), [1, 2], pd.DataFrame({"a": [1, 2], "b": [2, 1]}), "text"])
def test_what_is_not_a_table_points_to_raters(data):
    with pytest.raises(ba.DataError, match="raters="):
        table_to_frame(data)


def test_a_stack_whose_covariate_shares_the_raters_labels_needs_them_named():
    tables = [[[40, 10], [5, 45]], [[30, 20], [15, 35]]]
    stack = xr.DataArray(tables, {name: [0, 1] for name in ("sex", "a", "b")}).transpose("a", "b", "sex")
    with pytest.raises(ba.ArgumentError, match="unclear which two are the raters"):
        ba.kappa(stack)
    # Summed over sex, 150 of the 200 agree and 100 would by chance.
    assert ba.kappa(stack, ["a", "b"]).estimate == pytest.approx(0.5)
    odds = ba.loglinear("~ exact", stack, ["a", "b"]).odds_ratios().estimate
    assert odds.values[0, 1] == pytest.approx(70 * 80 / (30 * 20))
