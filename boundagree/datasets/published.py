"""Published square tables of counts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from boundagree.errors import ArgumentError


def sensitizers() -> pd.DataFrame:
    """Two experts' ratings of 611 occupational exposures to sensitizers, one row per item.

    Returns
    -------
    DataFrame
        `expert1` and `expert2`, ordered as "none" (low or no exposure), "likely" (likely or moderate) and
        "high" (highly likely or significant).

    References
    ----------
    Hunt et al. (2015), Table 1. https://doi.org/10.1093/annhyg/mev011

    Examples
    --------
    >>> import boundagree as ba
    >>> ba.datasets.sensitizers().shape
    (611, 2)
    """
    counts = [[347, 44, 19], [43, 50, 30], [8, 29, 41]]
    cells = _cells(counts, ["expert1", "expert2"], ["none", "likely", "high"])
    return _cite(_items(cells), "Hunt et al. (2015), Table 1, doi:10.1093/annhyg/mev011")


def pathologists(grades: int = 5) -> pd.DataFrame:
    """Two pathologists' grades of 118 slides of the uterine cervix, one row per slide.

    Parameters
    ----------
    grades : {5, 4}
        With 4, the top two grades are merged.

    Returns
    -------
    DataFrame
        `A` and `B`, ordered from "negative" to invasive carcinoma.

    References
    ----------
    Holmquist et al. (1967), pathologists A and B.

    Examples
    --------
    >>> import boundagree as ba
    >>> ba.datasets.pathologists(grades=4)["A"].nunique()
    4
    """
    levels = ["negative", "atypical squamous hyperplasia", "carcinoma in situ"]
    counts = np.array(
        [[22, 2, 2, 0, 0], [5, 7, 14, 0, 0], [0, 2, 36, 0, 0], [0, 1, 14, 7, 0], [0, 0, 3, 0, 3]]
    )
    if grades == 5:
        levels += ["early stromal invasion", "invasive carcinoma"]
    elif grades == 4:
        levels += ["squamous or invasive carcinoma"]
        counts = np.add.reduceat(np.add.reduceat(counts, np.arange(4), axis=0), np.arange(4), axis=1)
    else:
        raise ArgumentError(f"`grades` must be 5 or 4, not {grades!r}.")
    return _cite(_items(_cells(counts, ["A", "B"], levels)), "Holmquist et al. (1967)")


def ms_patients() -> pd.DataFrame:
    """Two neurologists' diagnoses of multiple sclerosis in 218 patients, one row per cell.

    Returns
    -------
    DataFrame
        The patients' `city`; the diagnoses of the `new_orleans` and `winnipeg` neurologists, ordered from
        "Certain" to "Doubtful"; and the count `n`.

    References
    ----------
    Westlund and Kurland (1953).

    Examples
    --------
    >>> import boundagree as ba
    >>> int(ba.datasets.ms_patients()["n"].sum())
    218
    """
    tables = {
        "Winnipeg": [[38, 5, 0, 1], [33, 11, 3, 0], [10, 14, 5, 6], [3, 7, 3, 10]],
        "New Orleans": [[5, 3, 0, 0], [3, 11, 4, 0], [2, 13, 3, 4], [1, 2, 4, 14]],
    }
    levels = ["Certain", "Probable", "Possible", "Doubtful"]
    return _cite(_strata("city", tables, ["new_orleans", "winnipeg"], levels), "Westlund and Kurland (1953)")


def vision() -> pd.DataFrame:
    """Grades of vision in the two eyes of 7,477 women and 3,242 men, one row per cell.

    Returns
    -------
    DataFrame
        `gender`; the grades of the `right` and `left` eye, ordered from 1 to 4; and the count `n`.

    References
    ----------
    Kendall and Stuart (1961).

    Examples
    --------
    >>> import boundagree as ba
    >>> ba.datasets.vision().groupby("gender", observed=True)["n"].sum().tolist()
    [7477, 3242]
    """
    tables = {
        "female": [[1520, 266, 124, 66], [234, 1512, 432, 78], [117, 362, 1772, 205], [36, 82, 179, 492]],
        "male": [[821, 112, 85, 35], [116, 494, 145, 27], [72, 151, 583, 87], [43, 34, 106, 331]],
    }
    return _cite(_strata("gender", tables, ["right", "left"], [1, 2, 3, 4]), "Kendall and Stuart (1961)")


def _cells(counts: ArrayLike, raters: list[str], levels: Sequence) -> pd.DataFrame:
    scale = pd.CategoricalIndex(levels, levels, ordered=True)
    return (
        pd.MultiIndex.from_product([scale, scale], names=raters)
        .to_frame(index=False)
        .assign(n=np.ravel(counts))
    )


def _items(cells: pd.DataFrame) -> pd.DataFrame:
    return cells.loc[cells.index.repeat(cells["n"])].drop(columns="n").reset_index(drop=True)


def _strata(name: str, tables: dict[str, list], raters: list[str], levels: Sequence) -> pd.DataFrame:
    frame = pd.concat([_cells(counts, raters, levels) for counts in tables.values()], ignore_index=True)
    frame.insert(0, name, pd.Categorical(np.repeat(list(tables), len(levels) ** 2), list(tables)))
    return frame


def _cite(frame: pd.DataFrame, source: str) -> pd.DataFrame:
    frame.attrs = {"source": source, "simulated": False}
    return frame
