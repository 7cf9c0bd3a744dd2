"""Data simulated from the estimates of Vanbelle and Lesaffre, whose own data are not available.

The draws use NumPy's RandomState, because it alone promises the same numbers in every release.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from boundagree.arrays import FloatArray

_SOURCE = "Simulated from Tables {} of Vanbelle and Lesaffre (2018), doi:10.1177/0962280217705709"


def coco() -> pd.DataFrame:
    """Simulated compliance scores of 1,025 patients, from 0 to 100, by physician and patient.

    These are not the COCO study's data. Scores are drawn from the posterior means of the paper's Table 6.
    The covariates are independent of each other, with the group sizes of Table 5 for gender and tablets,
    and with distributions chosen to resemble its splits for duration and tolerance. Table 6 as printed
    puts the patients' scores slightly above the physicians', where Table 5 has the reverse.

    Returns
    -------
    DataFrame
        `physician`, `patient`; `gender` ("F", "M"); `tablets` (categorical, with 3 as the reference);
        `duration` of the disease in years; `tolerance` from 0 to 10. Always the same.

    References
    ----------
    Vanbelle and Lesaffre (2018). https://doi.org/10.1177/0962280217705709

    Examples
    --------
    >>> import boundagree as ba
    >>> data = ba.datasets.coco()
    >>> len(data), data.attrs["simulated"]
    (1025, True)
    """
    random, n = np.random.RandomState(2018), 1025
    gender = random.permutation(np.repeat(["F", "M"], [523, 502]))
    tablets = random.permutation(np.repeat([1, 2, 3], [363, 382, 280]))
    duration = (0.5 + random.gamma(1.5, 3.8, n)).round(1)
    tolerance = (10 * random.beta(4.5, 2.3, n)).round(1)
    design = np.column_stack([np.ones(n), gender == "M", tablets == 1, tablets == 2, duration, tolerance])
    latent = _latent_proportions(
        random,
        design,
        mean=[[-0.99, -0.044, 0.047, -0.013, 0.014, 0.31], [-0.93, -0.084, 0.16, 0.081, 0.0091, 0.32]],
        var=[[0.013, -0.13, 0.077, 0.17, 0.010, -0.031], [-0.047, 0.11, 0.38, 0.18, 0.0059, -0.050]],
        ccc=[0.81, -0.082, 0.17, 0.21, -0.0070, -0.019],
    )
    frame = pd.DataFrame(np.rint(100 * latent).astype(np.int64), columns=["physician", "patient"]).assign(
        gender=pd.Categorical(gender, ["F", "M"]),
        tablets=pd.Categorical(tablets, [3, 1, 2]),
        duration=duration,
        tolerance=tolerance,
    )
    frame.attrs = {"source": _SOURCE.format("5 and 6"), "simulated": True}
    return frame


def petra() -> pd.DataFrame:
    """Simulated counts of inflamed joints out of 28, by PET and ultrasound, in 63 patients.

    These are not the PETRA study's data. Counts are drawn from the posterior means of the paper's Table 8,
    with its two columns exchanged, since Table 7 gives PET the larger mean and spread. Disease activity is
    uniform within the three bands of Table 7, with their sizes.

    Returns
    -------
    DataFrame
        `pet`, `ultrasound`, and the disease activity score `das28`. Always the same.

    References
    ----------
    Vanbelle and Lesaffre (2018). https://doi.org/10.1177/0962280217705709

    Examples
    --------
    >>> import boundagree as ba
    >>> list(ba.datasets.petra())
    ['pet', 'ultrasound', 'das28']
    """
    random = np.random.RandomState(2018)
    bands = [
        random.uniform(low, high, n) for low, high, n in ((1.2, 2.59, 22), (2.6, 5.1, 31), (5.11, 7, 10))
    ]
    das28 = random.permutation(np.concatenate(bands)).round(2)
    latent = _latent_proportions(
        random,
        np.column_stack([np.ones_like(das28), das28]),
        mean=[[-3.7, 0.43], [-3.8, 0.28]],
        var=[[0.94, 0.15], [-1.5, 0.31]],
        ccc=[0.14, 0.056],
    )
    frame = pd.DataFrame(random.binomial(28, latent).astype(np.int64), columns=["pet", "ultrasound"])
    frame["das28"] = das28
    frame.attrs = {"source": _SOURCE.format("7 and 8"), "simulated": True}
    return frame


def _latent_proportions(
    random: np.random.RandomState, design: FloatArray, mean: ArrayLike, var: ArrayLike, ccc: ArrayLike
) -> FloatArray:
    mu, sigma = design @ np.transpose(mean), np.exp(design @ np.transpose(var) / 2)
    covariance = np.tanh(design @ np.asarray(ccc)) * ((mu[:, 0] - mu[:, 1]) ** 2 + (sigma**2).sum(axis=1)) / 2
    cor = covariance / sigma.prod(axis=1)
    first, other = random.standard_normal((2, len(design)))
    standard = np.column_stack([first, cor * first + np.sqrt(1 - cor**2) * other])
    return 1 / (1 + np.exp(-mu - sigma * standard))
