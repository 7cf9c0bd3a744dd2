"""What a model of single ratings says of them: new scores, and their likelihood.

Sampled raters keep their own effects. Everything that belongs to an item or a cluster is new, or unknown.
"""

import numpy as np

from boundagree.arrays import FloatArray, IntArray, blocks_of
from boundagree.bounded.families.base import Family
from boundagree.bounded.model.coefficients import Coefficients
from boundagree.bounded.model.rows import Model
from boundagree.bounded.numerics.factor import Observed
from boundagree.bounded.numerics.terms import Terms, log_units
from boundagree.bounded.structures.replicates import Members, Replicated
from boundagree.errors import DataError
from boundagree.progress import tracked

MOST_TOGETHER = 1_500  # ratings of one cluster, whose effects are integrated out in one matrix


def rating_terms(model: Model, coefficients: Coefficients, rows: IntArray) -> Terms:
    """For those rows of the table of ratings."""
    structure, who = model.structure, Members.of(model.pooled, rows)
    assert isinstance(structure, Replicated)
    patterns, pattern = np.unique(model.pooled.rating_pattern[rows], return_inverse=True)
    latent = coefficients.latent(model.predictors.matrices[patterns])
    return structure.terms(latent, (pattern, structure.columns(who.rater)), who, coefficients.named)


def new_scores(model: Model, coefficients: Coefficients, random: np.random.Generator) -> FloatArray:
    """(draw, rating), in the order of the model's data."""
    ratings, scores = model.pooled.ratings, np.empty((len(coefficients), len(model.data)))
    for draws in tracked(blocks_of(len(coefficients), len(ratings)), "Replicating"):
        own = coefficients[draws]
        latent = rating_terms(model, own, np.arange(len(ratings))).draw(random)
        for columns, family in _families(model):
            trials = ratings.trials[columns, None]
            latent[:, columns] = family.at(own.named).observe(latent[:, columns, None], trials, random)[
                ..., 0
            ]
        scores[draws] = latent[:, model.position]
    return scores


def _families(model: Model) -> list[tuple[IntArray, Family]]:
    """Each family, with the ratings that it records."""
    rater, each = model.pooled.ratings.rater, model.family.apart(model.raters)
    if each is None:
        return [(np.arange(len(rater)), model.family)]
    return [(np.flatnonzero(rater == r), family) for r, family in enumerate(each)]


def log_items(
    model: Model, coefficients: Coefficients, items: IntArray, together: bool = False
) -> FloatArray:
    """(item, draw) for independent items; or one row for them all, if they are `together` in a cluster."""
    rows, place = model.pooled.ratings.of_items(items)
    if together and len(rows) > MOST_TOGETHER:
        raise DataError(
            f"A cluster has {len(rows):,} ratings, and with random raters or replicates one that is left out "
            f"can have at most {MOST_TOGETHER:,}. Compare fits that have no cluster=."
        )
    unit = 0 * place if together else place
    size, centre = np.bincount(unit), coefficients.centre()
    result = np.empty((len(size), len(coefficients)))
    for n in np.unique(size):
        own = rows[size[unit] == n]
        evidence = model.pooled.ratings.evidence[own].reshape(-1, n, 2)
        start = log_units(
            rating_terms(model, centre, own), Observed(model.family.at(centre.named), evidence)
        )[1]
        for draws in blocks_of(len(coefficients), len(own) * int(n)):
            some = coefficients[draws]
            observed = Observed(model.family.at(some.named), evidence)
            result[size == n, draws] = log_units(rating_terms(model, some, own), observed, start)[0]
    return result
