"""Exact log probabilities of intervals and rectangles under standard normal distributions."""

import functools

import numpy as np
from scipy.special import log_ndtr, ndtr

from boundagree.arrays import FloatArray

_LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
_CHUNK = 16_384  # keeps the node arrays in the processor's cache

# Gauss-Legendre node counts, and the change in the log integrand up to which each is good to about 1e-7.
_SIZES = np.array([2, 3, 4, 6, 10])
_REACH = np.array([0.1, 0.5, 1.2, 3.2, 8.0])


@functools.cache
def legendre(size: int) -> tuple[FloatArray, FloatArray]:
    """Gauss-Legendre nodes and weights on (0, 1)."""
    node, weight = np.polynomial.legendre.leggauss(size)
    return (node + 1) / 2, weight / 2


def log_interval(low: FloatArray, high: FloatArray) -> FloatArray:
    """log P(low < Z < high). The interval is mirrored into the lower tail, where nothing cancels."""
    top = log_ndtr(np.minimum(high, -low))
    with np.errstate(divide="ignore"):
        return top + np.log(-np.expm1(log_ndtr(np.minimum(low, -high)) - top))


def truncated_moments(low: FloatArray, high: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The mean and variance of Z given low < Z < high."""
    log_mass = log_interval(low, high)
    low, high = low.clip(-1e8), high.clip(None, 1e8)
    at_low, at_high = (np.exp(-0.5 * limit**2 - _LOG_ROOT_2PI - log_mass) for limit in (low, high))
    mean = at_low - at_high
    return mean, 1 + low * at_low - high * at_high - mean**2


def log_rectangle(low: FloatArray, high: FloatArray, cor: FloatArray) -> FloatArray:
    """log P(low < Z < high) for pairs; limits are (n, 2) and may be infinite."""
    result = np.empty(len(cor))
    for start in range(0, len(cor), _CHUNK):
        part = slice(start, start + _CHUNK)
        result[part] = _log_rectangle(low[part].clip(-1e8, 1e8), high[part].clip(-1e8, 1e8), cor[part])
    return result


@functools.cache
def _square(size: int) -> tuple[FloatArray, FloatArray]:
    """The terms of a quadratic at each node of a product rule on the unit square about 0, and the weights."""
    node, weight = legendre(size)
    x, y = np.reshape(np.meshgrid(node - 0.5, node - 0.5), (2, -1))
    return -np.column_stack([x, y, x**2 / 2, y**2 / 2, -x * y]), np.outer(weight, weight).ravel()


def _log_rectangle(low: FloatArray, high: FloatArray, cor: FloatArray) -> FloatArray:
    """A small rectangle needs only the density at a few nodes, and exp costs a tenth as much as ndtr."""
    middle, width = (low.T + high.T) / 2, high.T - low.T
    inverse = 1 / ((1 - cor) * (1 + cor))
    gradient = (middle - cor * middle[::-1]) * inverse
    area = width[0] * width[1]
    terms = np.vstack([gradient * width, width**2 * inverse, area * cor * inverse])
    change = np.maximum(*(np.abs(terms[:2]) + 2.5 * np.sqrt(terms[2:4])))
    mean, before = np.ones(len(cor)), -1.0
    for size, reach in zip(_SIZES[1:4], _REACH[1:4]):
        which = np.flatnonzero((change > before) & (change <= reach))
        basis, weight = _square(size)
        exponent = basis @ terms.take(which, axis=1)
        mean[which], before = weight @ np.exp(exponent, out=exponent), reach
    with np.errstate(divide="ignore"):
        result = (
            np.log(mean * area * np.sqrt(inverse)) - (gradient * middle).sum(axis=0) / 2 - 2 * _LOG_ROOT_2PI
        )
    if (large := np.flatnonzero(~(change <= before))).size:
        result[large] = _log_strips(low.T.take(large, axis=1).T, high.T.take(large, axis=1).T, cor[large])
    return result


def _log_strips(low: FloatArray, high: FloatArray, cor: FloatArray) -> FloatArray:
    """Integrate, over the narrower interval (a, b), the density times P(c < other < d | this one)."""
    swap = high[:, 0] - low[:, 0] > high[:, 1] - low[:, 1]
    a, b, c, d = (np.where(swap, limit[:, 1 - i], limit[:, i]) for i in (0, 1) for limit in (low, high))
    spread = np.sqrt((1 - cor) * (1 + cor))
    middle = (a + b) / 2
    outside: FloatArray = np.maximum(c - cor * middle, cor * middle - d)
    distance = np.maximum(outside, 0) / spread
    change = (b - a) * (np.abs(middle) + (np.abs(cor) * distance + 1.5) / spread)
    level = np.where(np.abs(middle) + distance < 25, np.searchsorted(_REACH, change), len(_SIZES))
    result = np.empty(len(cor))
    for number in np.flatnonzero(np.bincount(level)):
        which = np.flatnonzero(level == number)
        arguments = (value[which] for value in (a, b, c, d, cor, spread))
        result[which] = (
            _smooth(int(_SIZES[number]), *arguments) if number < len(_SIZES) else _rugged(*arguments)
        )
    return result


def _smooth(size: int, *arguments: FloatArray) -> FloatArray:
    a, b, c, d, cor, spread = arguments
    node, weight = legendre(size)
    z = a + (b - a) * node[:, None]
    side = np.where(c + d > cor * (a + b), -1, 1) / spread
    mass = np.abs(ndtr((d - cor * z) * side) - ndtr((c - cor * z) * side))
    return np.log((b - a) * (weight @ (np.exp(-0.5 * z**2) * mass))) - _LOG_ROOT_2PI


def _rugged(*arguments: FloatArray) -> FloatArray:
    """In logs, on panels that end at the integrand's peak and around the steps that c and d make in it."""
    a, b, c, d, cor, spread = arguments
    peak = np.clip(cor * np.clip(0, c, d), a, b)
    least = peak**2 + ((np.clip(cor * peak, c, d) - cor * peak) / spread) ** 2
    # Beyond this Mahalanobis radius the density is under e^-22 of its greatest value in the rectangle.
    radius = np.sqrt(least + 44)
    ends = []
    for side in (-1, 1):
        other = np.clip(side * cor * radius, c, d)
        reach = cor * other + side * spread * np.sqrt(np.maximum(radius**2 - other**2, 0))
        ends.append(np.clip(reach, a, b))
    slope = np.where(np.abs(cor) > 0.5, cor, 1e-9)  # at a low correlation the steps are too gentle to matter
    steps = [(limit + side * 4.5 * spread) / slope for limit in (c, d) for side in (-1, 1)]
    edges = np.sort(np.clip([*ends, peak, *steps], *ends).T, axis=1)
    cell, panel = np.nonzero(np.diff(edges, axis=1) > 0)
    start, width = edges[cell, panel], edges[cell, panel + 1] - edges[cell, panel]
    node, weight = legendre(16)
    z = start + width * node[:, None]
    shift = cor[cell] * z
    log_height = log_interval((c[cell] - shift) / spread[cell], (d[cell] - shift) / spread[cell]) - 0.5 * z**2
    total = np.bincount(cell, width * (weight @ np.exp(log_height + least[cell] / 2)), len(a))
    with np.errstate(divide="ignore"):
        return np.log(total) - least / 2 - _LOG_ROOT_2PI
