"""Variance components by restricted maximum likelihood, for two crossed factors and those nested in one.

The covariance of the ratings is the residual variance times H = I + Z G Z' + g B B'. The effects Z lie
within the levels of one factor, so that part is inverted block by block. That leaves one equation for each
level B of the crossed factor. Steps use the average information (Gilmour, Thompson and Cullis 1995).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from boundagree.arrays import FloatArray, IntArray
from boundagree.progress import tracked

RESIDUAL = "residual"
MAX_DIRECT = 2500  # crossed levels; the cost of solving their equations directly is cubic
# Shares of the total variance. The floor stands for zero, and rounding sets the least residual.
_FLOOR, _LEAST_RESIDUAL, _CEILING = 1e-13, 1e-6, 1e2
_STEPS = 200
_DENSE = 0.1

type _Matrix = Any  # sparse, or dense where few entries are zero


@dataclass(frozen=True, eq=False)
class Components:
    """Each factor's `variance`, the residual's last, and the `information` about them.

    By factor and level, `effects` are the predicted ones and `scores` the parts of the likelihood's
    derivative with respect to that factor's variance.
    """

    variance: dict[str, float]
    information: FloatArray
    effects: dict[str, FloatArray]
    scores: dict[str, FloatArray]


def reml(
    y: FloatArray, nested: Mapping[str, IntArray], crossed: Mapping[str, IntArray] | None = None
) -> Components:
    """Fit a mean and a random effect for each factor, given as codes without gaps.

    All the `nested` factors lie within the first of them, and there is at most one `crossed` with it.
    """
    design, scale = _Design(nested, crossed or {}), y.std()
    y = (y - y.mean()) / scale
    theta = design.start(y)
    point = _Point(design, y, theta)
    for _ in tracked(iter(range(_STEPS)), "Fitting the variances"):
        step = point.step()
        if step @ point.gradient < 1e-8:
            break
        for length in 0.25 ** np.arange(6):
            trial = _Point(design, y, proposed := (theta + length * step).clip(_FLOOR, _CEILING))
            if not trial.deviance >= point.deviance:  # it is NaN where the equations are not solved directly
                break
        else:
            break
        theta, point = proposed, trial
    names, variance = [*design.codes, RESIDUAL], theta.copy()
    if theta[-1] < 1.01 * _LEAST_RESIDUAL:
        variance[-1] *= (point.totals[-1] ** 2).sum() / point.traces[-1]
    return Components(
        dict(zip(names, (np.where(variance > 100 * _FLOOR, variance, 0) * scale**2).tolist())),
        point.steadied(0.5) / scale**4,
        {name: total * own * scale for name, total, own in zip(names, point.totals, theta)},
        {name: score / scale**2 for name, score in zip(names, point.scores())},
    )


def _indicators(*factors: IntArray) -> _Matrix:
    """A row for each rating and a column for each level of each factor."""
    offsets = np.cumsum([0, *(codes.max() + 1 for codes in factors)])
    columns = (np.column_stack(factors) + offsets[:-1]).ravel()
    return scipy.sparse.csr_array(
        (np.ones(len(columns)), columns, np.arange(0, len(columns) + 1, len(factors)))
    )


class _Design:
    """What does not change with the variances."""

    def __init__(self, nested: Mapping[str, IntArray], crossed: Mapping[str, IntArray]) -> None:
        self.codes = {**nested, **crossed}
        self.sizes = [int(codes.max()) + 1 for codes in nested.values()]
        self.parts = [slice(end - size, end) for size, end in zip(self.sizes, np.cumsum(self.sizes))]
        self.z = _indicators(*nested.values())
        self.zt = self.z.T.tocsr()
        self.b = _indicators(*crossed.values()) if crossed else None
        if self.b is not None:
            self.zb, self.bb = self.zt @ self.b, self.b.sum(axis=0)
            if self.zb.nnz > _DENSE * np.prod(self.zb.shape):
                self.zb = self.zb.toarray()

        block = np.empty(sum(self.sizes), dtype=np.int64)
        block[self.z.indices] = next(iter(nested.values())).repeat(len(nested))
        order, width = np.argsort(block, kind="stable"), np.bincount(block)
        first = np.cumsum(width) - width
        self.blocks = [order[first[width == w, None] + np.arange(w)] for w in np.unique(width)]
        rows = np.concatenate([levels.repeat(levels.shape[1]) for levels in self.blocks])
        columns = np.concatenate([np.tile(levels, levels.shape[1]).ravel() for levels in self.blocks])
        entries = np.split(
            (self.zt @ self.z)[rows, columns], np.cumsum([b.size * b.shape[1] for b in self.blocks])
        )
        self.zz = [zz.reshape(*levels.shape, -1) for zz, levels in zip(entries, self.blocks)]
        self._pattern = scipy.sparse.csr_array((np.arange(len(rows)), (rows, columns)))

    def block_diagonal(self, blocks: list[FloatArray]) -> _Matrix:
        pattern, values = self._pattern, np.concatenate([block.ravel() for block in blocks])
        return scipy.sparse.csr_array((values[pattern.data], pattern.indices, pattern.indptr))

    def start(self, y: FloatArray) -> FloatArray:
        """The mean squares that each factor in turn takes out of the ratings."""
        theta = []
        for codes in self.codes.values():
            means = (np.bincount(codes, y) / np.bincount(codes))[codes]
            theta.append(means @ means)
            y = y - means
        left = 1 - max(self.sizes) / (len(y) + 1)
        return np.array(
            [*np.clip(np.array(theta) / len(y), 1e-3, None), max(y @ y / len(y) / left, _LEAST_RESIDUAL)]
        )


class _Point:
    """The likelihood, its gradient and the average information at the variances `theta`."""

    def __init__(self, design: _Design, y: FloatArray, theta: FloatArray) -> None:
        self.design, self.theta, self.ratios = design, theta, theta[:-1] / theta[-1]
        log_det = self._invert_blocks()
        self.traces = np.array([self.precision[part].sum() for part in design.parts])
        if design.b is not None:
            log_det += self._add_crossed()
        of_ones, of_y = self._solve(np.column_stack([np.ones(len(y)), y])).T
        weight = of_ones.sum()
        residual = (of_y - of_ones * of_y.sum() / weight) / theta[-1]
        codes = design.codes.values()
        self.traces -= [(np.bincount(factor, of_ones) ** 2).sum() / weight for factor in codes]
        self.traces = np.append(self.traces, len(y) - 1 - self.ratios @ self.traces) / theta[-1]
        self.totals = [*(np.bincount(factor, residual) for factor in codes), residual]
        self.gradient = (np.array([total @ total for total in self.totals]) - self.traces) / 2
        self.deviance = (len(y) - 1) * np.log(theta[-1]) + log_det + np.log(weight) + y @ residual
        working = np.column_stack([*(total[factor] for total, factor in zip(self.totals, codes)), residual])
        shift = of_ones @ working
        self.information = (working.T @ self._solve(working) - np.outer(shift, shift) / weight) / (
            2 * theta[-1]
        )

    def steadied(self, share: float) -> FloatArray:
        """The information, with a diagonal of at least this share of about its expected value.

        The average information is quadratic in the ratings, so it vanishes for a factor with no effect.
        """
        own, expected = np.diag(self.information), self.traces**2 / [2 * len(total) for total in self.totals]
        return self.information + np.diag(np.maximum(share * expected - own, 0) + 1e-9 * own)

    def step(self) -> FloatArray:
        """Newton's step, held to variances that are positive and a residual one that falls gradually."""
        least = np.append(np.full(len(self.ratios), _FLOOR), max(self.theta[-1] / 100, _LEAST_RESIDUAL))
        least -= self.theta
        information = self.steadied(0.01)
        size = np.sqrt(np.diag(information))
        values, vectors = np.linalg.eigh(information / np.outer(size, size))
        root = (vectors * np.sqrt(values.clip(1e-9))).T
        target = np.linalg.solve(root.T, self.gradient / size) - root @ (least * size)
        return least + scipy.optimize.nnls(root, target)[0] / size

    def _invert_blocks(self) -> float:
        """W = I - Z `shrink` Z' inverts the nested part. Z'W is `remain` Z', and diag(Z'WZ) `precision`."""
        design, log_det = self.design, 0.0
        root = np.sqrt(self.ratios[: len(design.sizes)]).repeat(design.sizes)
        self.precision, shrink, remain = np.empty(len(root)), [], []
        for levels, zz in zip(design.blocks, design.zz):
            left, right = root[levels][:, :, None], root[levels][:, None, :]
            block = np.eye(levels.shape[1]) + left * zz * right
            single = levels.shape[1] == 1
            inverse = 1 / block if single else np.linalg.inv(block)
            log_det += (np.log(block) if single else np.linalg.slogdet(block)[1]).sum()
            shrink.append(left * inverse * right)
            remain.append(inverse * right / left)
            self.precision[levels] = (remain[-1] * zz).sum(axis=-1)
        self.shrink, self.remain = design.block_diagonal(shrink), design.block_diagonal(remain)
        return log_det

    def _add_crossed(self) -> float:
        """Prepare to solve (I + g B'WB) x = v, and correct the traces for the crossed factor."""
        design, ratio = self.design, self.ratios[-1]
        shrunk, remains = self.shrink @ design.zb, self.remain @ design.zb
        self.crossed_precision = design.bb - (design.zb * shrunk).sum(axis=0)
        size = len(design.bb)
        self._solve_crossed: Callable[[FloatArray], FloatArray]
        if size <= MAX_DIRECT:
            bwb = np.diag(design.bb) - design.zb.T @ shrunk
            factor = scipy.linalg.cholesky(np.eye(size) + ratio * bwb, check_finite=False)
            upper = scipy.linalg.lapack.dpotri(factor)[0]
            inverse = upper + np.triu(upper, 1).T
            self._solve_crossed = inverse.__matmul__
            lost = [((remains[part].T @ remains[part]) * inverse).sum() for part in design.parts]
            self.traces = np.append(self.traces - ratio * np.array(lost), (bwb * inverse).sum())
            return 2 * np.log(np.diag(factor)).sum()

        def times_bwb(x: FloatArray) -> FloatArray:
            return (design.bb * x.T).T - design.zb.T @ (shrunk @ x)

        linalg = scipy.sparse.linalg
        system = linalg.LinearOperator((size, size), lambda x: x + ratio * times_bwb(x), dtype=float)
        scaling = scipy.sparse.diags_array(1 / (1 + ratio * self.crossed_precision))
        self._solve_crossed = lambda v: (
            np.array([linalg.cg(system, x, rtol=1e-8, M=scaling)[0] for x in v.T]).T
        )
        # Hutchinson's estimate of a trace. With so many levels its error is far below the sampling error.
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (size, 2 + 50_000 // size))
        solved = self._solve_crossed(probes)
        each = ((remains @ probes) * (remains @ solved)).mean(axis=1)
        lost = [each[part].sum() for part in design.parts]
        own = (times_bwb(probes) * solved).mean(axis=1).sum()
        self.traces = np.append(self.traces - ratio * np.array(lost), own)
        return np.nan

    def _solve(self, v: FloatArray) -> FloatArray:
        """The inverse of H, times these columns."""
        design = self.design

        def within(x: FloatArray) -> FloatArray:
            return x - design.z @ (self.shrink @ (design.zt @ x))

        v = within(v)
        if design.b is None:
            return v
        return v - within(design.b @ self._solve_crossed(self.ratios[-1] * (design.b.T @ v)))

    def scores(self) -> list[FloatArray]:
        """The gradient by level. Each trace is shared out as it would be without the other direction."""
        design = self.design
        shares = [self.precision[part] for part in design.parts]
        if design.b is not None:
            shares.append(self.crossed_precision / (1 + self.ratios[-1] * self.crossed_precision))
        shares.append(1 - ((design.z @ self.shrink) * design.z).sum(axis=1))
        return [
            (total**2 - share * trace / share.sum()) / 2
            for total, share, trace in zip(self.totals, shares, self.traces)
        ]
