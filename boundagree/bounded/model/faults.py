"""Data whose posterior is a spike or a plateau, on which a sampler would labour and then fail."""

import numpy as np
import scipy

from boundagree.arrays import BoolArray, FloatArray
from boundagree.bounded.model.predictors import Part
from boundagree.bounded.model.rows import Model
from boundagree.errors import DataError
from boundagree.inputs.distinct import distinct_rows
from boundagree.inputs.table import describe_rows, plural

_ABSURD = 8  # times as far from the median as all the rest
_STRAY = 2.5


def refuse_faults(model: Model) -> None:
    _check_copies(model)
    _check_replicates(model)
    if not model.family.unit_variance:
        _check_bounds(model)
    for part in (model.predictors.agreement, model.predictors.var):
        if found := _far_values(model, part, _ABSURD, share=0.5):
            raise DataError(
                f"{found} That alone would decide its coefficient in {part.name}. Replace any code for a "
                "missing value with NaN. If the values are real, use the covariate's log, or cut it into "
                "groups."
            )


def far_covariate(model: Model, stray: bool) -> str:
    """A note on values of a covariate that are absurdly far from the rest, or else only `stray` from them."""
    notes = (_far_values(model, part, _STRAY if stray else _ABSURD) for part in model.predictors.parts)
    found = next(filter(None, notes), "")
    return found and f"{found} If that is no mistake, consider using the covariate's log."


def _far_values(model: Model, part: Part, gap: float, share: float = 0) -> str:
    """Up to a tenth of the items, beyond a `gap`, with at least that `share` of a term's sum of squares."""
    predictors = model.predictors
    matrices = predictors.matrices
    own = {"mean": matrices.mean, "var": matrices.var}.get(part.name, matrices.agreement[None])
    count = np.bincount(predictors.pattern, model.counts)
    for matrix in {matrix.tobytes(): matrix for matrix in own}.values():
        for term, values in zip(part.terms, matrix.T):
            if (far := _beyond_a_gap(values, count, gap, share)).any():
                rows, rest = far[predictors.pattern], values[~far]
                return (
                    f"{term!r} has {plural(int(count[far].sum()), 'value')} far from the rest, which "
                    f"run from {rest.min():.3g} to {rest.max():.3g} "
                    f"({describe_rows(model.data, rows, values[predictors.pattern])})."
                )
    return ""


def _beyond_a_gap(values: FloatArray, count: FloatArray, gap: float, share: float) -> BoolArray:
    distinct, which = np.unique(values, return_inverse=True)
    distance = np.abs(distinct - np.median(distinct))
    order = np.argsort(-distance)
    distance, items = distance[order], np.bincount(which, count)[order]
    squares = (items * distance**2).cumsum()
    # The rest must have a spread of their own, which takes three values.
    gaps = (distance[:-1] > gap * distance[1:]) & (items.cumsum()[:-1] <= items.sum() / 10)
    ends = np.flatnonzero((gaps & (squares[:-1] >= share * squares[-1]))[:-2])
    return np.isin(which, order[: ends[-1] + 1 if len(ends) else 0])


def _check_copies(model: Model) -> None:
    """Ratings that never vary within a cluster put the intracluster correlations at 1."""
    pooled, ratings = model.pooled, model.pooled.ratings
    if pooled.cluster is None:
        return
    first, own = distinct_rows(pooled.cluster[ratings.item], ratings.rater)
    if (ratings.score != ratings.score[first][own]).any():
        return
    if (pooled.weight.sum() - len(first)) * _log_chance(ratings.score[first]) < -10:  # far beyond chance
        name = model.cluster_column
        raise DataError(
            f"All the items that share a value of {name!r} have the very same scores, so they look like "
            f"copies of one item. Keep one of each, as with data.drop_duplicates({name!r}), and leave out "
            "cluster=."
        )


def _log_chance(scores: FloatArray) -> float:
    """That two of these scores, drawn at random, are the same."""
    shares = np.bincount(distinct_rows(scores)[1]) / len(scores)
    return float(np.log(shares @ shares))


def _check_replicates(model: Model) -> None:
    """Scores that are always repeated leave no noise of one reading. Rounding can explain some dozens."""
    ratings, discrete = model.pooled.ratings, model.family.discrete
    if not model.structure.long:
        return
    first, view = distinct_rows(ratings.item, ratings.rater)
    later, column = (
        np.arange(len(view)) != first[view],
        model.structure.columns(ratings.rater) * (not discrete),
    )
    repeats, changes = (
        np.bincount(column, own) for own in (later, ratings.score != ratings.score[first][view])
    )
    beyond_chance = repeats * _log_chance(ratings.score[first]) < -100 if discrete else repeats > 0
    if (copied := np.flatnonzero(beyond_chance & (changes == 0))).size:
        whose = "" if model.structure.sampled or discrete else f" by {model.raters[copied[0]]!r}"
        raise DataError(
            f"All replicates{whose} repeat the very same score, so they look like copies of one rating. Keep "
            "one of each, as with drop_duplicates()."
            + " If scores were rounded, use ba.Coarsened."
            * (not discrete)
        )


def _check_bounds(model: Model) -> None:
    """A score at a bound limits its latent score from one side only, which says nothing of the spread."""
    pooled, matrices = model.pooled, model.predictors.matrices
    inside = ~model.family.at_bound(pooled.ratings.evidence)
    if not inside.any():
        raise DataError(
            "Every score is at one end of the scale or the other, like a yes or a no. Such scores say "
            "nothing of the latent variances, on which the latent CCC depends. Use family=ba.Ordinal() with "
            "'cor ~' in the formula, or ba.kappa or ba.loglinear."
        )
    sets = {"": (0, np.ones_like(inside))}
    # One of two raters at a bound is a finding. It distorts the rest only if groups share their agreement.
    if len(model.raters) == 2 and len(matrices) > matrices.agreement.shape[1]:
        sets |= {f" of {rater!r}": (r, pooled.ratings.rater == r) for r, rater in enumerate(model.raters)}
    pattern = pooled.rating_pattern
    for whose, (r, own) in sets.items():
        rated, informed = (np.bincount(pattern, own & kind, len(matrices)) > 0 for kind in (True, inside))
        design = matrices.mean[r] / np.maximum(np.abs(matrices.mean[r]).max(axis=0), 1e-300)
        free = scipy.linalg.null_space(np.linalg.qr(design * informed[:, None], "r"), rcond=1e-9)
        rows = (rated & (np.linalg.norm(design @ free, axis=1) > 1e-6))[model.predictors.pattern]
        if rows.any():
            raise DataError(
                f"Every score{whose}{_group(model, rows)} is at a bound of the scale "
                f"({describe_rows(model.data, rows)}). Their latent mean and variance could then be "
                "anything, and so could their agreement. Leave those items out and report them apart, or "
                "merge their group with another."
            )


def _group(model: Model, rows: BoolArray) -> str:
    """The covariate whose values pick out those rows."""
    for name, values in model.covariates.items():
        own = values[rows].drop_duplicates()
        if len(own) <= 5 and not rows.all() and np.array_equal(values.isin(own), rows):
            return f" where {name} is {' or '.join(map(repr, own.tolist()))}"
    return "" if rows.all() else " in one group"
