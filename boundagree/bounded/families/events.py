"""What a recorded score says in the units of the scale, where results must look across families."""

from collections.abc import Hashable, Sequence

import numpy as np

from boundagree.arrays import FloatArray
from boundagree.bounded.families.base import Family, Ratings, from_latent
from boundagree.bounded.families.coarsened import Coarsened, CoarsenedByRater


def has_own_limits(family: Family, raters: Sequence[Hashable]) -> bool:
    """Whether some ratings bring their own interval. The evidence is then every rating's latent limits."""
    return isinstance(family, Coarsened | CoarsenedByRater) and bool(family.columns(raters))


def score_limits(family: Family, ratings: Ratings) -> FloatArray:
    """The class (item, rater, 2) whose probability a discrete family gives, with NaN for an open end."""
    if not isinstance(family, Coarsened | CoarsenedByRater):
        return ratings.scores[..., None] + [-0.5, 0.5]
    limits = from_latent(ratings.evidence, family.of(0).lower, family.of(0).upper)
    return np.where(np.isinf(ratings.evidence), np.nan, limits)
