"""A smooth function of a few parameters at thousands of draws, from its exact values at some of them."""

from itertools import combinations_with_replacement

import numpy as np

from boundagree.arrays import FloatArray

N_ANCHORS = 160
_TOLERANCE = 0.05  # of the posterior SD


class Cubic:
    """A cubic in (draw, parameter) values, fitted at `anchors`: the extreme draws and a spread of others."""

    def __init__(self, parameters: FloatArray) -> None:
        centred = parameters - parameters.mean(axis=0)
        centred /= np.maximum(np.sqrt(np.einsum("dk,dk->k", centred, centred) / len(centred)), 1e-9)
        values, vectors = np.linalg.eigh(centred.T @ centred / len(centred))
        white = (vectors[:, values > 1e-8] / np.sqrt(values[values > 1e-8])).T @ centred.T
        order, extreme = np.argsort(-(white**2).sum(axis=0)), N_ANCHORS // 3
        others = np.linspace(extreme, len(order) - 1, N_ANCHORS - extreme).astype(np.int64)
        self.anchors = order[np.append(np.arange(extreme), others)]
        terms = [t for degree in range(4) for t in combinations_with_replacement(range(len(white)), degree)]
        place, white = {term: i for i, term in enumerate(terms)}, white.astype(np.float32)
        self._basis = np.ones((len(terms), len(centred)), dtype=np.float32)
        for i, term in enumerate(terms[1:], 1):
            np.multiply(self._basis[place[term[:-1]]], white[term[-1]], out=self._basis[i])

    def extend(self, exact: FloatArray, floor: FloatArray) -> tuple[FloatArray, np.ndarray] | None:
        """From (anchor, column) values, their centre and each draw's departure from it.

        None if the cubic misses some column by more than a small share of its SD, plus `floor`.
        """
        basis, centre = self._basis[:, self.anchors].astype(float), exact.mean(axis=0)
        departures = exact - centre
        weights = np.linalg.solve(basis @ basis.T + 1e-9 * np.eye(len(basis)), basis @ departures)
        error = np.sqrt(((departures - basis.T @ weights) ** 2).sum(axis=0) / (N_ANCHORS - len(basis)))
        if (error > _TOLERANCE * departures[N_ANCHORS // 3 :].std(axis=0) + floor).any():
            return None
        return centre, self._basis.T @ weights.astype(np.float32)
