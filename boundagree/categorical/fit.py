"""A formula fitted to a sample."""

from dataclasses import dataclass

from boundagree.arrays import FloatArray
from boundagree.categorical.design import Columns, find_aliasing, lay_out
from boundagree.categorical.formula import Formula
from boundagree.categorical.regressors import Regressors, build_regressors, pair_margins
from boundagree.categorical.sample import Sample
from boundagree.categorical.solution import Solution, solve


@dataclass(frozen=True, eq=False)
class Fit:
    """`to_user` turns coefficients of the `shared` columns into those that `regressors` names."""

    formula: Formula
    sample: Sample
    regressors: Regressors
    aliased: tuple[str, ...]
    shared: Columns
    own: Columns | None
    to_user: FloatArray
    solution: Solution

    @property
    def log_likelihood(self) -> float:
        return self.solution.maximum.log_likelihood

    @property
    def n_parameters(self) -> int:
        return self.solution.design.size


def fit_formula(formula: Formula, sample: Sample) -> Fit:
    """Drop the aliased columns, and maximise the likelihood of the rest."""
    regressors, own = build_regressors(formula, sample), pair_margins(formula, sample)
    parts = sample.parts(formula.by_pair)
    shared, to_user = regressors.conditioned()
    design = lay_out(sample.counts, parts, shared, own)
    kept = find_aliasing(design).kept
    named = kept[: design.n_shared]
    aliased = tuple(regressors.names[~named])
    if aliased:
        regressors = regressors.select(named)
        shared, to_user = regressors.conditioned()
        design = lay_out(sample.counts, parts, shared, own)
        kept = kept[len(aliased) :].copy()
        kept[: design.n_shared] = True
    return Fit(formula, sample, regressors, aliased, shared, own, to_user, solve(design.select(kept)))
