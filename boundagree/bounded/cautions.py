"""What the reader of a fit must be told: failed checks, and estimates that the data do not decide."""

import numpy as np
import xarray as xr

from boundagree.bounded.coordinates import Block, Coordinates
from boundagree.bounded.priors import Prior
from boundagree.bounded.sampler import MAX_ERROR, Diagnostics

_PRIOR_SHARE = 0.5  # of the prior's SD; above it the prior gives over a quarter of the posterior's precision


def convergence_caution(found: Diagnostics) -> str:
    """Empty if the checks passed."""
    faults = []
    if not found.mixed:
        faults.append(
            f"its runs disagree or moved too slowly (R-hat {found.r_hat:.3f}, which should be at most 1.01; "
            f"{found.ess:,.0f} effective draws, which should be at least 400)"
        )
    if found.divergences:
        faults.append(
            f"it could not explore some of the plausible values ({found.divergences:,} of {found.draws:,} "
            "steps diverged), so intervals may be too narrow"
        )
    if found.likelihood_error > MAX_ERROR:
        faults.append("it could not compute the probabilities of some extreme scores accurately")
    if not faults:
        return ""
    return (
        f"Do not report these estimates yet. After {found.attempts} attempts the sampler still has trouble: "
        f"{'; and '.join(faults)}. The usual cause is too little information for the formula: a small group, "
        "a group whose scores are all alike, or vague priors. Merge small groups, remove terms (var ~ 1 "
        "first), or use the default priors."
    )


def prior_caution(coordinates: Coordinates, prior: Prior, posterior: xr.Dataset) -> str:
    """Empty if the data decide every coefficient."""
    model, spread = coordinates.model, np.linalg.inv(prior.root)
    decided = []
    for block in coordinates.blocks:
        by_rater = block is not coordinates.agreement
        draws = posterior[f"beta_{block.part.name}"].values
        own = draws[:, :, block.raters[0], block.part.places(block.raters[0])] if by_rater else draws
        weak = own.std(axis=(0, 1)) > _PRIOR_SHARE * np.linalg.norm(
            block.to_terms @ spread[block.span], axis=1
        )
        part = block.part.name + (
            f"[{model.raters[block.raters[0]]}]" if by_rater and not model.exchangeable else ""
        )
        if terms := [name for name, flag in zip(block.names, weak | _uninformed(coordinates, block)) if flag]:
            decided.append(f"{part}: {', '.join(terms[:6])}{', ...' * (len(terms) > 6)}")
    if "icc" in posterior:
        weak = posterior["icc"].std(("chain", "draw")) > 0.8 * 12**-0.5  # a bounded prior is already narrow
        decided += [f"icc: {', '.join(posterior['component'][weak].values)}"] * bool(weak.any())
    if not decided:
        return ""
    rated = model.pooled.rated
    binary = (
        len(np.unique(model.pooled.ratings.scores[rated])) == 2
        and model.family.at_bound(model.pooled.ratings.evidence[rated]).all()
    )
    cause = (
        "Scores with only two values say nothing of the latent variances, on which the latent CCC depends. "
        "Use agreement in score units, or ba.kappa and ba.loglinear."
        if binary
        else "The data say little about them, as when a group is small, has no ratings from one rater, or "
        "has all its scores alike or at a bound. Other priors would give other estimates."
    )
    return f"The prior largely decides these coefficients: {'; '.join(decided)}. {cause}"


def _uninformed(coordinates: Coordinates, block: Block) -> np.ndarray:
    """The coefficients that can move without changing any rating that says something of them.

    A rating at a bound does not, nor do those of a rater who never varies. Spread and agreement also need
    more than one or two items to each coefficient.
    """
    pooled = coordinates.model.pooled
    inside = pooled.rated & ~coordinates.model.family.at_bound(pooled.ratings.evidence)
    is_mean, scores = block.part.name == "mean", pooled.ratings.scores
    if not is_mean:
        inside &= np.nanmax(scores, axis=0) > np.nanmin(scores, axis=0)
    if block is coordinates.agreement:
        seen = (inside.any(axis=1) & (pooled.rated.sum(axis=1) > 1))[None]
    else:
        seen = inside.T[list(block.raters)]
    rows = block.matrix.reshape(-1, block.size)
    count = np.concatenate([np.bincount(pooled.pattern, pooled.count * own) for own in seen])
    if not is_mean:
        leverage = ((rows @ np.linalg.pinv((rows.T * count) @ rows, hermitian=True)) * rows).sum(axis=1)
        count = count * ((leverage * count < 1 - 1e-6) | (count > 2))
    information, directions = np.linalg.eigh(rows[count > 0].T @ rows[count > 0])
    free = directions[:, information < 1e-9 * max(information[-1], 1)]
    return np.linalg.norm(block.to_terms @ free, axis=1) > 1e-4 * np.linalg.norm(block.to_terms, axis=1)
