"""Lin's concordance correlation coefficient, and the overall CCC of several raters."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from boundagree.arrays import FloatArray
from boundagree.classical.estimates import Estimate, Measured, chance_corrected, fisher, why_no_interval
from boundagree.classical.items import Items, Trials, read_scores
from boundagree.classical.results import tabulate
from boundagree.classical.sample import squared_disagreement
from boundagree.inputs.table import check_level


def ccc(
    data: Any,
    raters: Sequence[Hashable],
    by: Hashable | None = None,
    counts: Hashable | None = None,
    cluster: str | Sequence[str] | None = None,
    level: float = 0.95,
    *,
    trials: Trials = None,
    pairs: bool = False,
    robust: bool = False,
    reference: Any = None,
) -> xr.Dataset:
    """Lin's concordance correlation coefficient, or the overall CCC of more than two raters.

    CCC = 2 cov / (var1 + var2 + (mean1 - mean2)²), with moments divided by N. The overall CCC sums
    the numerator and the denominator over the pairs of raters. Intervals are on Fisher's z scale.

    Parameters
    ----------
    data : DataFrame
        One row per item. An item needs two ratings; the others may be missing.
    raters : list of str
        The columns of scores.
    by : str, optional
        A column of groups, each of which gets its own estimate.
    counts : str, optional
        A column with the number of items that each row stands for.
    cluster : str or list of two str, optional
        A column of clusters, or two crossed ones. It changes the intervals, not the estimates.
    level : float
        The coverage of the intervals.
    trials : int, str, or a list with one per rater, optional
        The scores are counts out of this number or column, and are compared as proportions.
    pairs : bool
        Give the result along `pair`: "overall", then each two raters.
    robust : bool
        Use the sandwich variance for two raters' independent items, as for clusters and for more
        raters. The default is Lin's variance, as corrected in 2000, which assumes normal scores.
    reference : optional
        The group that the others are compared with; by default the first.

    Returns
    -------
    xarray.Dataset
        `estimate`, `se`, `lower`, `upper` and `n`. For two raters also `precision` (Pearson's r),
        `accuracy` (CCC / r), `location_shift` ((mean1 - mean2) / sqrt(sd1 sd2)) and `scale_shift`
        (sd1 / sd2). With `by`, `difference` and its `_se`, `_lower`, `_upper` and `_p_value` along
        `contrast`. The attribute `inference` says what the intervals generalise to.

    References
    ----------
    Lin (1989), doi:10.2307/2532051. Barnhart, Haber and Song (2002),
    doi:10.1111/j.0006-341X.2002.01020.x.

    Examples
    --------
    >>> import boundagree as ba
    >>> scores = {"a": [1, 2, 3, 4, 5], "b": [2, 3, 4, 5, 6]}
    >>> round(float(ba.ccc(scores, ["a", "b"]).estimate), 3)
    0.8
    """
    level = check_level(level)
    study = read_scores(data, raters, by, counts, cluster, trials)
    name = "Lin's CCC" if len(study.raters) == 2 else "overall CCC"
    return tabulate(study, partial(_ccc, level=level, robust=robust), name, level, reference, pairs=pairs)


def _ccc(items: Items, level: float, robust: bool) -> Measured:
    lowest, highest = np.fmin.reduce(items.ratings), np.fmax.reduce(items.ratings)
    if np.nanmin(lowest) == np.nanmax(highest):
        return Measured(
            {"estimate": Estimate()}, caveat="The CCC is undefined (0/0), because every score is the same."
        )
    varies = highest > lowest
    figures: dict[str, float] = {}
    if len(varies) == 2:
        value, influence, figures = _two_raters(items, varies, robust or bool(items.clusters))
    else:
        value, influence = chance_corrected(*squared_disagreement(items.ratings, items.counts), items.counts)
    if why_no_interval(items):
        return Measured({"estimate": Estimate(value if items.n > 1 else np.nan)}, figures)
    if varies.sum() < 2:
        caveat = "A rater's scores are all equal, so the CCC is 0 whatever the other did, with no interval."
        return Measured({"estimate": Estimate(value)}, figures, caveat)
    if influence is None:
        se = _lin_se(figures["precision"], figures["accuracy"], figures["location_shift"], items.n)
        df = np.inf
    else:
        se, df = items.standard_error(influence)
    caveat = "The scores are identical, so the CCC is 1 and its interval has no width." if value == 1 else ""
    return Measured({"estimate": fisher(value, se, level, df, influence)}, figures, caveat)


def _two_raters(
    items: Items, varies: np.ndarray, with_influence: bool
) -> tuple[float, FloatArray | None, dict[str, float]]:
    scores, share = items.ratings.T, items.counts / items.n
    mean = np.where(varies, scores @ share, scores[:, 0])
    x, y = deviations = scores - mean[:, None]
    (var_x, covariance), (_, var_y) = (deviations * share) @ deviations.T
    shift = mean[0] - mean[1]
    spread = var_x + var_y + shift**2
    value = float(np.clip(2 * covariance / spread, -1, 1))
    sd_product = np.sqrt(var_x) * np.sqrt(var_y) if varies.all() else np.nan
    figures = {
        "precision": np.clip(covariance / sd_product, -1, 1),
        "accuracy": np.minimum(2 * sd_product / spread, 1),
        "location_shift": shift / np.sqrt(sd_product),
        "scale_shift": var_x / sd_product,
    }
    if not with_influence:
        return value, None, figures
    influence = 2 * x * y - value * (x**2 + y**2 + shift**2 + 2 * shift * (x - y))
    return value, influence / (spread * items.n), figures


def _lin_se(r: float, accuracy: float, u: float, n: float) -> float:
    """Lin's corrected variance, with the accuracy written for CCC / r so that r may be 0."""
    c = r * accuracy
    variance = (
        (1 - r**2) * accuracy**2 * (1 - c**2)
        + 2 * c**2 * accuracy * (1 - c) * u**2
        - c**2 * accuracy**2 * u**4 / 2
    )
    return np.sqrt(max(variance, 0) / (n - 2))
