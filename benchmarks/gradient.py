"""Runs in an engine's worker."""

import time

import numpy as np
import psutil

from boundagree.engines import embedded


def cost(program, data):
    """The median seconds of one gradient near the posterior's centre, and the model's megabytes."""
    embedded.prepare()
    before = psutil.Process().memory_info().rss
    model, random, times = embedded.model(program, data), np.random.default_rng(0), []
    while len(times) < 3 or (sum(times) < 0.15 and len(times) < 2000):
        point = 0.5 * random.standard_normal(model.n_unconstrained)
        start = time.perf_counter()
        model.log_prob_grad(point)
        times.append(time.perf_counter() - start)
    return float(np.median(times)), (psutil.Process().memory_info().rss - before) / 1e6
