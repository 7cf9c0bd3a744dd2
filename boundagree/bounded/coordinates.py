"""The coefficients as Stan sees them: one vector, on orthonormalised designs."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.special import ndtr

from boundagree.arrays import FloatArray
from boundagree.bounded.model import Model
from boundagree.bounded.predictors import Part
from boundagree.engines.sampling import StanData
from boundagree.inputs.distinct import distinct_rows


@dataclass(frozen=True)
class Block:
    """One design's coefficients, which `raters` share and which lie at `span` in the vector.

    `to_terms` takes them to the covariates' own units, and `matrix` is the design on them, as (rater,
    pattern, column). Its columns are orthogonal with unit mean square over the distinct design rows, so no
    coding of the covariates is special. `constant` gives 1 on every row, or is None if nothing does.
    """

    part: Part
    raters: tuple[int, ...]
    span: slice
    to_terms: FloatArray
    matrix: FloatArray
    constant: FloatArray | None

    @property
    def size(self) -> int:
        return len(self.to_terms)

    @property
    def names(self) -> tuple[str, ...]:
        return self.part.designs[self.raters[0]].names


def _block(part: Part, raters: tuple[int, ...], matrices: FloatArray, start: int) -> Block:
    design = matrices[list(raters)][..., part.places(raters[0])]
    rows = design.reshape(-1, design.shape[-1])
    first, inverse = distinct_rows(rows)
    units = np.abs(rows).max(axis=0)
    basis, triangle = np.linalg.qr(rows[first] / units)
    basis *= np.sqrt(len(first))
    to_terms = np.linalg.inv(triangle) * np.sqrt(len(first)) / units[:, None]
    constant = basis.mean(axis=0)
    spans = np.abs(basis @ constant - 1).max() < 1e-6
    span = slice(start, start + len(units))
    return Block(
        part, raters, span, to_terms, basis[inverse].reshape(design.shape), constant if spans else None
    )


class Coordinates:
    """In order: the agreement, the means, the variances, the precisions and two intracluster probits."""

    def __init__(self, model: Model) -> None:
        self.model = model
        predictors, n_raters = model.predictors, len(model.raters)
        self.agreement = _block(predictors.agreement, (0,), predictors.matrices.agreement[None], 0)
        self.blocks = [self.agreement]
        sharing = [tuple(range(n_raters))] if model.exchangeable else [(r,) for r in range(n_raters)]
        for part, matrices in (
            (predictors.mean, predictors.matrices.mean),
            (predictors.var, predictors.matrices.var),
        ):
            for raters in sharing:
                self.blocks.append(_block(part, raters, matrices, self.blocks[-1].span.stop))
        end = self.blocks[-1].span.stop
        self.precision = slice(end, end + (n_raters - 1) * (n_raters > 2 and not model.exchangeable))
        self.icc = slice(self.precision.stop, self.precision.stop + 2 * (model.pooled.cluster is not None))
        self.size = self.icc.stop
        self.precision_basis = np.zeros((n_raters, self.size))
        if self.precision.stop > end:  # orthonormal contrasts, so the precisions sum to zero
            self.precision_basis[:, self.precision] = np.linalg.qr(np.ones((n_raters, 1)), "complete")[0][
                :, 1:
            ]

    def of(self, part: str) -> list[Block]:
        return [block for block in self.blocks if block.part.name == part]

    def stan_data(self) -> StanData:
        n_raters, (_, n_patterns, size) = len(self.model.raters), self.agreement.matrix.shape
        data: StanData = {"K": self.size, "R": n_raters, "G": n_patterns, "P": size}
        for part in ("mean", "var"):
            width = max(block.size for block in self.of(part))
            design, index = np.zeros((n_raters, n_patterns, width)), np.ones((n_raters, width), dtype=int)
            for block in self.of(part):
                design[list(block.raters), :, : block.size] = block.matrix
                index[list(block.raters), : block.size] += np.arange(self.size)[block.span]
            data |= {f"P_{part}": width, f"X_{part}": design, f"{part}_index": index}
        return data | {
            "X_agreement": self.agreement.matrix[0],
            "models_ccc": int(self.agreement.part.name == "ccc"),
            "precision_basis": self.precision_basis,
        }

    def posterior(self, vectors: FloatArray) -> xr.Dataset:
        """Label (chain, draw, coefficient) draws, in the covariates' own units."""
        raters, sample = self.model.raters, ("chain", "draw")
        coords: dict[str, object] = {"chain": np.arange(len(vectors)), "draw": np.arange(vectors.shape[1])}
        plain = {type(rater) for rater in raters} in ({str}, {int})
        coords["rater"] = np.array(raters) if plain else np.fromiter(raters, object)
        variables = {}
        for part in self.model.predictors.parts:
            beta = np.zeros((*vectors.shape[:2], len(part.designs), len(part.terms)))
            for block in self.of(part.name):
                for r in block.raters:
                    beta[:, :, r, part.places(r)] = vectors[..., block.span] @ block.to_terms.T
            term = f"{part.name}_term"
            coords[term] = part.terms
            by_rater = part is not self.agreement.part
            variables[f"beta_{part.name}"] = (
                ((*sample, "rater", term), beta) if by_rater else ((*sample, term), beta[:, :, 0])
            )
        if len(raters) > 2:
            variables["precision"] = (*sample, "rater"), vectors @ self.precision_basis.T
        if self.model.pooled.cluster is not None:
            coords["component"] = ["sum", "difference"] if len(raters) == 2 else ["factor", "residual"]
            variables["icc"] = (*sample, "component"), ndtr(vectors[..., self.icc])
        return xr.Dataset(variables, coords)
