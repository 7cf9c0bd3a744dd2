import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import boundagree as ba
from boundagree.plots.style import INK

TABLE = np.array([[347, 44, 19], [43, 50, 30], [8, 29, 41]])
KINDS = ["agreement", "residuals", "odds_ratios"]


def independence_residuals(table):
    rows, columns, n = table.sum(axis=1, keepdims=True), table.sum(axis=0), table.sum()
    expected = rows * columns / n
    return (table - expected) / np.sqrt(expected * (1 - rows / n) * (1 - columns / n))


def test_chart_draws_the_diagonal_within_the_margins():
    patches = ba.loglinear("~ exact", TABLE).plot("agreement").axes[0].patches
    squares = [p.get_bbox().bounds for p in patches if to_hex(p.get_facecolor()) == INK]
    boxes = [p.get_bbox().bounds for p in patches if to_hex(p.get_facecolor()) == "#ffffff"]
    assert squares == [(0, 0, 347, 347), (442, 453, 50, 50), (570, 570, 41, 41)]
    assert boxes == [(0, 0, 398, 410), (398, 410, 123, 123), (521, 533, 90, 78)]


def test_heat_map_shows_habermans_residuals():
    image = ba.loglinear("~ 1", TABLE).plot("residuals").axes[0].images[0]
    np.testing.assert_allclose(image.get_array(), independence_residuals(TABLE), rtol=1e-6)


def test_heat_map_pools_the_patterns_of_a_continuous_covariate():
    data = ba.datasets.sensitizers().assign(x=range(611))
    ax = ba.loglinear("~ x + expert1 + expert2", data, ["expert1", "expert2"]).plot("residuals").axes[0]
    assert ax.get_title() == "Pooled over x"
    np.testing.assert_allclose(ax.images[0].get_array(), independence_residuals(TABLE), rtol=1e-6)


def test_forest_gives_each_interval_and_an_arrow_for_an_infinite_one():
    ax = (
        ba.loglinear("~ stratum * exact", [[[40, 10], [5, 45]], [[30, 0], [5, 35]]])
        .plot("odds_ratios")
        .axes[0]
    )
    finite, infinite = (text.get_text() for text in ax.texts)
    assert finite == "36 (11.3, 114)" and infinite.startswith("∞ (")
    assert [line.get_marker() for line in ax.lines if line.get_marker() != "None"] == ["s", ">"]


@pytest.mark.parametrize("kind", KINDS)
def test_dollar_signs_stay_text_and_global_state_is_untouched(kind):
    labels = [r"$\oops$", "$1 to $2", "_"]
    data = pd.DataFrame({"$a^$": np.repeat(labels, 3), "b": labels * 3, "n": TABLE.ravel()})
    data = pd.concat([data.assign(g="$x_$"), data.assign(g="y")])
    settings, open_figures = dict(mpl.rcParams), plt.get_fignums()
    figure = ba.loglinear("n ~ g * exact", data, ["$a^$", "b"], levels=labels).plot(kind)
    assert plt.imread(io.BytesIO(figure._repr_png_())).std() > 0
    assert dict(mpl.rcParams) == settings and plt.get_fignums() == open_figures


def test_unknown_kind_is_answered_with_the_nearest():
    with pytest.raises(ba.ArgumentError, match="Did you mean 'residuals'"):
        ba.loglinear("~ exact", TABLE).plot("residual")
