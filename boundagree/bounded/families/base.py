"""What the rest of the package needs from a family."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, partial
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from boundagree.arrays import BoolArray, FloatArray, IntArray
from boundagree.bounded.numerics.block import Block
from boundagree.bounded.numerics.cells import Cells
from boundagree.bounded.numerics.quadrature import Likelihood, Probes
from boundagree.bounded.numerics.scales import Scale, Smooth
from boundagree.errors import ArgumentError, ScoreError
from boundagree.inputs.table import describe_rows, numbers, plural


@dataclass(frozen=True)
class Recorded:
    """Items by raters, with NaN for a missing rating.

    `evidence` has a last axis of two numbers, which mean what the family likes and are all that its
    likelihood sees. `trials` is 1 outside the binomial family.
    """

    scores: FloatArray
    evidence: FloatArray
    trials: FloatArray


class Family(ABC):
    """A way of observing latent normal scores. Subclasses are frozen dataclasses."""

    program: ClassVar[str]
    linearises_from: ClassVar[float] = np.inf
    """The number of items from which it pays to subtract the quadrature's linear error."""
    discrete: ClassVar[bool] = True
    """Whether `log_prob` is a probability, and not a density."""
    why_raters_agree_more: ClassVar[str] = ""
    """What the family itself assumes, that can make raters agree more than it predicts."""

    def columns(self, raters: Sequence[Hashable]) -> list[Hashable]:
        """The columns besides the scores that the family may read."""
        return []

    def of(self, rater: int) -> Family:
        """The family of one rater."""
        return self

    def suited(self, frame: pd.DataFrame, raters: Sequence[Hashable], counts: IntArray) -> Family:
        """The family with what it takes from the ratings, such as their levels. A model keeps this one."""
        return self

    def apart(self, raters: Sequence[Hashable]) -> Sequence[Family] | None:
        """A family for each of those raters, if they differ."""
        return None

    def blocks(self) -> list[Block]:
        """The family's own parameters. Their free values end each vector of moments in `likelihood`."""
        return []

    def at(self, named: Mapping[str, FloatArray]) -> Family:
        """The family at some draws of its blocks.

        Its `observe` takes those draws on the first axis, unless there is one, and `scale` is at their mean.
        """
        return self

    def with_known(self, coefficients: Any) -> tuple[Family, Any]:
        """The family at the values that a user's `coefficients` give its parameters, and the other values."""
        return self, coefficients

    def of_draws(self, draws: Any) -> Family:
        """At some of the draws that `at` was given."""
        return self

    def drawn_evidence(self, evidence: FloatArray) -> FloatArray:
        """What `log_pair`, `log_single` and `pseudo_scores` take in each draw, along a new first axis."""
        return evidence[None]

    def drawn_limits(self) -> FloatArray | None:
        """The latent limits (draw, limit) between the points of `scale`, if they vary with the draws."""
        return None

    def given_scores(self, frame: pd.DataFrame, name: Hashable) -> FloatArray:
        """A column of ratings as numbers, before any is put in a class."""
        return numbers(frame, name)

    def as_recorded(self, scores: FloatArray) -> Any:
        """A column that `read` takes for these scores."""
        return scores

    def has_own_limits(self, raters: Sequence[Hashable]) -> bool:
        """Whether some ratings bring their own interval. The evidence is then latent limits."""
        return False

    def score_limits(self, scores: FloatArray, evidence: FloatArray) -> FloatArray:
        """The class whose probability a discrete family gives, along a last axis; NaN for an open end."""
        return scores[..., None] + [-0.5, 0.5]

    def read_trials(self, frame: pd.DataFrame, raters: Sequence[Hashable]) -> FloatArray:
        """What each score is a count out of."""
        return np.broadcast_to(1.0, (len(frame), len(raters)))

    @abstractmethod
    def read(self, frame: pd.DataFrame, raters: Sequence[Hashable]) -> Recorded:
        """The ratings, checked against the scale."""

    @abstractmethod
    def observe(self, latent: FloatArray, trials: FloatArray, random: np.random.Generator) -> FloatArray:
        """The scores that latent scores give rise to; the last axis is the rater."""

    @abstractmethod
    def scale(self, rater: int, trials: int, as_proportion: bool) -> Scale:
        """The distribution that `observe` draws one rater's scores from."""

    @property
    def snaps(self) -> bool:
        """Whether `read` may move a score to its class."""
        return False

    @property
    def unit_variance(self) -> bool:
        """Whether the ratings say nothing of the latent variances, which are then held at 1."""
        return False

    def on_grid(self, scores: FloatArray, random: np.random.Generator) -> FloatArray:
        """Scores from `read`, by rater, as `observe` could give them."""
        return scores

    def grid(self, rater: int) -> tuple[float, float, float] | None:
        """The bounds and the step, which is 0 for exact scores. None if the steps are unequal."""
        return None

    @abstractmethod
    def log_pair(
        self, evidence: FloatArray, mu: FloatArray, sigma: FloatArray, cor: FloatArray
    ) -> FloatArray:
        """The exact log probability of complete pairs; shapes are (n, 2, 2), (n, 2), (n, 2) and (n,)."""

    @abstractmethod
    def log_single(self, evidence: FloatArray, mu: FloatArray, sigma: FloatArray) -> FloatArray:
        """The exact log probability of single ratings; shapes are (n, 2), (n,) and (n,)."""

    @abstractmethod
    def rough(self, evidence: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A latent score for each rating and the variance of its error, from the rating alone."""

    def pseudo_scores(
        self, evidence: FloatArray, mu: FloatArray, sigma: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """As `rough`, but matched to the likelihood where the latent score is N(mu, sigma^2)."""
        return self.rough(evidence)

    def at_bound(self, evidence: FloatArray) -> BoolArray:
        """Which ratings limit their latent score from one side only."""
        return np.zeros(evidence.shape[:-1], dtype=bool)

    def sums_out_factors(self, cells: Cells, sampled: bool) -> bool:
        """Whether it is quicker to sum out the factor that these cells share than to sample it.

        `sampled` says that their raters are a sample.
        """
        return False

    @abstractmethod
    def likelihood(self, cells: Cells, probes: Probes) -> Likelihood:
        """The data that the family's Stan program adds to the shared ones."""

    def log_evidence(
        self, evidence: FloatArray, mu: FloatArray, sigma: FloatArray, cor: FloatArray
    ) -> FloatArray:
        """`log_pair`, or the marginal where a rating is missing. Leading axes broadcast."""
        shape = np.broadcast_shapes(evidence.shape[:-2], mu.shape[:-1], sigma.shape[:-1], cor.shape)
        evidence = np.broadcast_to(evidence, (*shape, 2, 2)).reshape(-1, 2, 2)
        mu, sigma = (np.broadcast_to(value, (*shape, 2)).reshape(-1, 2) for value in (mu, sigma))
        cor = np.broadcast_to(cor, shape).ravel()
        rated = ~np.isnan(evidence[..., 0])
        both = rated[:, 0] & rated[:, 1]
        if both.all():
            return self.log_pair(evidence, mu, sigma, cor).reshape(shape)
        result = np.zeros(len(cor))
        result[both] = self.log_pair(evidence[both], mu[both], sigma[both], cor[both])
        alone = rated & ~both[:, None]
        result[alone.any(axis=1)] = self.log_single(evidence[alone], mu[alone], sigma[alone])
        return result.reshape(shape)

    def log_prob(
        self, scores: ArrayLike, mu: ArrayLike, sigma: ArrayLike, cor: ArrayLike, **columns: ArrayLike
    ) -> FloatArray:
        """The log probability of pairs of scores, or their log density on a continuous scale.

        Parameters
        ----------
        scores : (n, 2) array
            A missing score (NaN) leaves the other's marginal.
        mu, sigma : (n, 2) arrays
            The latent means and standard deviations.
        cor : (n,) array
            The latent correlations.
        **columns : (n,) arrays
            Any columns that the family names, such as its trials.

        Examples
        --------
        >>> import boundagree as ba
        >>> ba.Coarsened(0, 1).log_prob([[0, 0]], [[0, 0]], [[1, 1]], [0.5]).round(4)  # log(1/3)
        array([-1.0986])
        """
        try:
            pairs, means, sds, cors = (np.asarray(value, dtype=float) for value in (scores, mu, sigma, cor))
            frame = pd.DataFrame(np.atleast_2d(pairs), columns=["first", "second"]).assign(**columns)
            means, sds = (np.broadcast_to(value, (len(frame), 2)) for value in (means, sds))
            cors = np.broadcast_to(cors, len(frame))
        except TypeError, ValueError:
            raise ArgumentError(
                "`scores`, `mu` and `sigma` must be (n, 2) numbers, and `cor` (n,)."
            ) from None
        if not (np.isfinite(means + sds).all() and (sds > 0).all() and (np.abs(cors) < 1).all()):
            raise ArgumentError("`mu` must be finite, `sigma` positive and `cor` strictly between -1 and 1.")
        return self.log_evidence(self.read(frame, ["first", "second"]).evidence, means, sds, cors)

    def arguments(self) -> dict[str, Any]:
        """What the constructor needs to make this family again."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


def check_bounds(lower: float, upper: float) -> None:
    if not all(isinstance(bound, Real) and np.isfinite(bound) for bound in (lower, upper)) or lower >= upper:
        raise ArgumentError(
            f"The bounds must be finite numbers with lower < upper, not {lower!r} and {upper!r}."
        )


def bounded_scores(frame: pd.DataFrame, name: Hashable, lower: float, upper: float) -> FloatArray:
    """A column that lies within the bounds, but for rounding error."""
    scores, slack = numbers(frame, name), 1e-9 * (upper - lower)
    refuse(
        frame, name, (scores < lower - slack) | (scores > upper + slack), scores,
        f"outside {lower:g} to {upper:g}",
        "If these are codes for a missing score, replace them with NaN. If not, correct the family's bounds.",
    )  # fmt: skip
    return scores.clip(lower, upper)


def refuse(
    frame: pd.DataFrame, name: Hashable, bad: BoolArray, scores: FloatArray, fault: str, remedy: str
) -> None:
    if bad.any():
        where = describe_rows(frame, bad, scores)
        raise ScoreError(f"{name!r} has {plural(bad.sum(), 'score')} {fault} ({where}).\n{remedy}")


def to_latent(scores: FloatArray, lower: float, upper: float) -> FloatArray:
    """The logit of a score's place between the bounds, which are themselves infinite."""
    with np.errstate(divide="ignore"):
        inside = scores.clip(lower, upper)
        return np.log(inside - lower) - np.log(upper - inside)


@cache
def logistic_scale(lower: float, upper: float) -> Scale:
    """Scores between the bounds that are not rounded."""
    return Smooth(*(partial(map_, lower=lower, upper=upper) for map_ in (from_latent, to_latent)))


def from_latent(latent: FloatArray, lower: float, upper: float) -> FloatArray:
    return lower + (upper - lower) * (0.5 + 0.5 * np.tanh(latent / 2))
