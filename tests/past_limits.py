"""Input past each limit, tried under a cap on memory and processor time. test_limits.py runs this file."""

import json
import resource
import signal
import sys

import numpy as np
import pandas as pd

import boundagree as ba

MEMORY, SECONDS = 2 * 2**30, 10
AB, RNG = ["a", "b"], np.random.default_rng(0)


def rows(n=300, levels=3, **more):
    ratings = {name: RNG.permutation(n) % levels for name in AB}
    return pd.DataFrame(ratings | {"x": RNG.normal(size=n)} | more)


def labels(n, size):
    return pd.Categorical(RNG.permutation(n) % size)


def long(n_items, n_raters, each, levels=3):
    """Each item is rated by `each` raters in a row."""
    item, turn = np.divmod(np.arange(n_items * each), each)
    return pd.DataFrame({"i": item, "r": (item + turn) % n_raters, "y": RNG.integers(levels, size=len(item))})


def ratings(*design, **options):
    return ba.Ratings(long(*design), "i", "r", "y", **options)


def bln(terms, data, raters=AB, **options):
    return ba.bln(f"cor ~ {terms}", data, raters, ba.Normal(), **options)


def loglinear(terms, data):
    return ba.loglinear(f"~ {terms}", data, AB)


# What is tried, and words that its refusal must hold.
CASES = {
    "formula length": (lambda: bln("x + " * 10**6, rows()), "limit is 10,000"),
    "nesting": (lambda: bln("(" * 4000, rows()), "limit is 20"),
    "expression": (lambda: bln("I(" + "x + " * 2000, rows()), "too long"),
    "terms": (lambda: bln("*".join(f"x{k}" for k in range(60)), rows()), "500 terms"),
    "products": (lambda: bln("(c*d*e*f*g*h*i*j):" * 400 + "c", rows()), "100,000 products"),
    "degree": (lambda: bln("poly(x, 1000000000)", rows()), "from 1 to 50"),
    "spline": (lambda: bln("bs(x, 1000000000)", rows()), "to 50"),
    "knots": (lambda: bln(f"ns(x, knots=c({'0.1, ' * 1000}1))", rows()), "too long"),
    "design columns": (
        lambda: bln("g * h", rows(10**4, g=labels(10**4, 400), h=labels(10**4, 400))),
        "limit of 500",
    ),
    "design cells": (lambda: bln("g + x", rows(300_000, g=labels(300_000, 450))), "100,000,000 cells"),
    "factor of numbers": (lambda: bln("factor(x)", rows(10**5)), "limit is 500"),
    "covariate labels": (lambda: bln("g", rows(10**5, g=labels(10**5, 10**5))), "limit of 10,000"),
    "coefficients": (lambda: bln("g", rows(6000, 100, g=labels(6000, 300))), "limit of 1,000"),
    "panel items": (
        lambda: bln("1", rows(g=labels(300, 30)).assign(n=10**6), [*AB, "x"], counts="n", cluster="g"),
        "200,000 items",
    ),
    "draws": (lambda: bln("1", rows(), draws=10**9), "draws"),
    "classes": (lambda: ba.Coarsened(0, 10**12), "1,000,000"),
    "trials": (lambda: ba.bln("cor ~ 1", rows(), AB, ba.Binomial(10**12)), "10,000,000"),
    "categories": (lambda: ba.kappa(rows(10**5, 10**5), AB), "limit is 1,000"),
    "declared categories": (lambda: ba.kappa(rows(), AB, levels=range(10**9)), "limit is 1,000"),
    "table size": (lambda: ba.kappa(np.ones((2000, 2000))), "limit is 1,000"),
    "fractions": (lambda: ba.kappa(rows(), ["a", "x"]), "continuous"),
    "count": (lambda: ba.kappa(rows().assign(n=10**15), AB, counts="n"), "1e+12"),
    "groups": (lambda: ba.ccc(rows(10**5), AB, by="x"), "limit for `by`"),
    "widened cells": (lambda: ba.widen(long(10**5, 10**5, 2), "i", "r", "y"), "100,000,000 cells"),
    "log-linear categories": (lambda: loglinear("exact", rows(2000, 900)), "is 150"),
    "log-linear parameters": (lambda: loglinear("symmetry", rows(2000, 150)), "limit is 3,000"),
    "log-linear products": (lambda: loglinear("a:b", rows(2000, 150)), "limit is 3,000"),
    "log-linear cells": (lambda: loglinear("x * exact", rows(10**5, 100)), "100,000,000 cells"),
    "log-linear items": (lambda: ba.loglinear("n ~ exact", rows().assign(n=10**11), AB), "1e+10"),
    "pairs of ratings": (lambda: ba.loglinear("~ exact", ratings(3, 10**5, 10**5)), "50,000,000"),
    "cells of pairs": (lambda: ba.loglinear("~ exact", ratings(20, 300, 300, 100)), "100,000,000 cells"),
}


def out_of_time(*_):
    raise TimeoutError(f"It took over {SECONDS} s.")


def attempt(call):
    signal.setitimer(signal.ITIMER_PROF, SECONDS)
    try:
        call()
    except Exception as error:
        return isinstance(error, ba.BoundagreeError), f"{type(error).__name__}: {error}"[:1000]
    return False, "It was accepted."


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (10 * SECONDS, 10 * SECONDS))  # for code that no signal stops
    signal.signal(signal.SIGPROF, out_of_time)
    json.dump({name: [*attempt(call), words] for name, (call, words) in CASES.items()}, sys.stdout)
