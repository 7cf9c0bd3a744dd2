from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import boundagree as ba


@pytest.fixture(scope="session")
def hunt():
    """Fit a formula to Table 1 of Hunt et al."""
    data = ba.datasets.sensitizers()
    return lambda formula, **options: ba.loglinear(formula, data, ["expert1", "expert2"], **options)


@pytest.fixture(scope="session")
def ms():
    """Fit a right-hand side to the multiple sclerosis patients of two cities."""
    data, raters = ba.datasets.ms_patients(), ["new_orleans", "winnipeg"]
    return lambda terms, **options: ba.loglinear(f"n ~ {terms}", data, raters, **options)


@pytest.fixture(scope="session")
def simulated():
    """Ratings 1..K by a, b, c and d, with a factor g, a number x and 20 sites."""

    def simulate(n=300, n_levels=3, seed=0, noise=0.8):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=n)
        latent = (rng.normal(size=n) + 0.5 * x)[:, None] + noise * rng.normal(size=(n, 4)) + [0, 0.3, -0.3, 0]
        ratings = 1 + np.digitize(latent, np.linspace(-1.5, 1.5, n_levels + 1)[1:-1])
        data = pd.DataFrame(ratings, columns=list("abcd"))
        return data.assign(g=rng.choice(["u", "v"], n), x=x, site=rng.integers(20, size=n))

    return simulate


@pytest.fixture(scope="session")
def spelt_out():
    """One row for each item, pair of raters and cell, as a Poisson regression needs them."""

    def expand(data, raters="ab"):
        items = data.assign(item=range(len(data)))
        pairs = pd.concat(
            items.assign(u=items[p], v=items[q], pair=p + q) for p, q in combinations(raters, 2)
        )
        pairs = pairs.dropna(subset=["u", "v"])
        levels = sorted({*pairs.u, *pairs.v})
        cells = pd.DataFrame(product(levels, levels), columns=["i", "j"])
        rows = pairs.assign(unit=range(len(pairs))).merge(cells, how="cross")
        return rows.assign(
            y=1.0 * ((rows.i == rows.u) & (rows.j == rows.v)),
            exact=1.0 * (rows.i == rows.j),
            association=rows.i * rows.j,
            distance=abs(rows.i - rows.j),
        )

    return expand
