"""Long tables are counted before they are read, which must change nothing."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import boundagree as ba

RATERS = ["a", "b"]


@pytest.fixture(scope="module")
def rows():
    random, n = np.random.default_rng(1), 30_000
    first = random.integers(3, size=n)
    frame = pd.DataFrame(
        {"a": first, "b": np.where(random.random(n) < 0.5, first, random.integers(3, size=n))}
    )
    frame["site"] = pd.Categorical.from_codes(random.integers(2, size=n), ["north", "south", " ", "unused"])
    frame["clinic"] = random.integers(20, size=n)
    frame.loc[[1, 7], "site"] = " "
    return frame


@pytest.mark.parametrize("cluster", [None, "clinic"])
@pytest.mark.parametrize(
    "analyse",
    [
        lambda data, **more: ba.kappa(data, RATERS, by="site", **more)[["estimate", "se", "n"]],
        lambda data, **more: ba.loglinear("~ site * exact", data, RATERS, **more).coefficients,
    ],
    ids=["kappa", "loglinear"],
)
def test_many_rows_give_what_their_counts_give(rows, analyse, cluster):
    counted = rows[rows.site != " "].value_counts().reset_index(name="n")
    with pytest.warns(ba.DataWarning, match=r"2 of 30,000.*rows 1, 7\)"):
        found = analyse(rows, cluster=cluster)
    xr.testing.assert_allclose(found, analyse(counted[counted.n > 0], counts="n", cluster=cluster))


def test_an_error_counts_every_row_at_fault(rows):
    with pytest.raises(ba.DataError, match="15,000 infinite values"):
        ba.loglinear("~ dose * exact", rows.assign(dose=[1, np.inf] * 15_000), RATERS)
