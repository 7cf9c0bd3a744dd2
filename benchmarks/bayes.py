"""Effective draws per second of the Bayesian fits, against JAGS and plain Stan."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import bayes_peers
import numpy as np
import pandas as pd
from cases import Case, scores
from record import HERE, duration, figure, timed, verdict

import boundagree as ba
from boundagree.draws import convergence
from boundagree.engines.engine import open_engine

REAL_DATA = HERE.parents[1] / "shared" / "data"
LABELS = {"embedded": "Embedded", "cmdstan": "CmdStan", "jags": "JAGS", "stan": "Plain Stan"}
_QUICK = {"jags": (16, 0.5), "stan": (20, 20)}


@dataclass(frozen=True)
class Plan:
    """How a peer is run, and how many times as fast boundagree aims to be.

    `length` is Stan's draws per chain, or the seconds that JAGS is given.
    """

    warmup: int
    length: float
    seeds: int
    target: float | None


@dataclass(frozen=True)
class Job:
    title: str
    case: Callable[[], Case]
    jags: Plan
    stan: Plan | None = None


def _coco():
    formula = "ccc ~ gender + tablets + duration + tolerance"
    return Case(formula, ba.datasets.coco(), ["physician", "patient"], ba.Coarsened(0, 100))


def _petra():
    return Case("ccc ~ das28", ba.datasets.petra(), ["pet", "ultrasound"], ba.Binomial(28))


def _real(name):
    entry = json.loads((HERE.parent / "tests" / "reference" / "posteriors.json").read_text())[name]
    data = pd.read_csv(REAL_DATA / entry["file"]).dropna(subset=entry["raters"])
    family = getattr(ba, entry["family"].pop("name"))(**entry["family"])
    return Case(
        entry["formula"], data.query(entry["query"]) if entry["query"] else data, entry["raters"], family
    )


def _clustered():
    data = pd.read_csv(REAL_DATA / "mlqe_translation_slider.csv").query("lang_pair == 'ro-en'")
    return Case("ccc ~ 1", data, ["rater1", "rater2", "rater3"], ba.Coarsened(1, 100), "doc")


JOBS = {
    "coco": Job(
        "COCO-sized: 1,025 simulated items, 0-100, 30 coefficients",
        _coco,
        Plan(60, 160, 1, 400),
        Plan(150, 500, 1, 80),
    ),
    "petra": Job(
        "PETRA-sized: 63 simulated items, 28 trials, 10 coefficients",
        _petra,
        Plan(300, 8, 3, 20),
        Plan(500, 2000, 3, None),
    ),
    "slider_en_de": Job(
        "Translations, en-de: 1,000 items, 1-100, by length",
        partial(_real, "slider_en_de"),
        Plan(100, 35, 1, 20),
        Plan(150, 450, 1, 2),
    ),
    "slider_ro_en": Job(
        "Translations, ro-en: 1,000 items, 1-100",
        partial(_real, "slider_ro_en"),
        Plan(100, 20, 1, 20),
        Plan(150, 450, 1, 2),
    ),
    "lymphocytes": Job(
        "Lymphocytes: 510 items, 0-100",
        partial(_real, "lymphocytes"),
        Plan(200, 15, 1, 20),
        Plan(150, 600, 1, 2),
    ),
    "skating": Job(
        "Skating: 1,726 items, 0-10 by quarters, by segment",
        partial(_real, "skating"),
        Plan(100, 40, 1, 20),
        Plan(150, 450, 1, 2),
    ),
    "leaf": Job(
        "Leaves: 30 items, continuous",
        partial(_real, "leaf_rater_2"),
        Plan(1000, 1.5, 3, 20),
        Plan(500, 2000, 3, 2),
    ),
    "mitoses": Job(
        "Mitoses: 190 items, 1-13 trials",
        partial(_real, "mitoses"),
        Plan(500, 20, 1, 20),
        Plan(500, 2000, 1, 2),
    ),
    "short_scale": Job(
        "0-10: 500 simulated items in two groups",
        partial(scores, 500, ba.Coarsened(0, 10), "group"),
        Plan(150, 15, 1, 20),
        Plan(200, 800, 1, 2),
    ),
    "many_trials": Job(
        "1,000 trials: 200 simulated items, a continuous covariate",
        partial(scores, 200, ba.Binomial(1000), "x"),
        Plan(150, 15, 1, 20),
        Plan(250, 1000, 3, 2),
    ),
    "continuous": Job(
        "Continuous: 1,000 simulated items, a continuous covariate",
        partial(scores, 1000, ba.Continuous(), "x"),
        Plan(60, 45, 1, 5),
        Plan(250, 1000, 2, 5),
    ),
    "clustered": Job(
        "Translations, ro-en: three annotators, clustered by document", _clustered, Plan(150, 70, 1, 10)
    ),
}


def measure(settings):
    for name, job in JOBS.items():
        if not settings.wants(name):
            continue
        try:
            case = job.case()
        except FileNotFoundError as error:
            print(f"Passing over {name}: {error.filename} is absent.")
            continue
        problem = bayes_peers.Problem(case, case.fit("embedded", seed=0))
        for engine in settings.engines:
            with open_engine(engine, case.family.program):  # compiling is timed apart
                pass
            yield [_ours(name, problem, engine, seed) for seed in range(1, settings.seeds + 1)]
        for peer in settings.among("jags", "stan"):
            if plan := getattr(job, peer):
                counts = _QUICK[peer] if settings.quick else (plan.warmup, plan.length)
                seeds = range(1, min(plan.seeds, settings.seeds) + 1)
                yield [_peer(name, problem, peer, *counts, seed) for seed in seeds]


def _ours(name, problem, engine, seed):
    seconds, fit = timed(lambda: problem.case.fit(engine, seed))
    found = _judge(problem, seconds, problem.centred(fit), fit.diagnostics.divergences)
    return {"job": name, "contender": engine, "seed": seed, **found}


def _peer(name, problem, peer, warmup, length, seed):
    row = {"job": name, "contender": peer, "seed": seed, "warmup": warmup}
    try:
        return row | _judge(problem, *getattr(bayes_peers, peer)(problem, warmup, length, seed))
    except TimeoutError:
        return row


def _judge(problem, seconds, draws, divergences):
    r_hat, ess = convergence(draws)
    reference = np.concatenate(problem.reference)
    gaps = np.abs(draws.mean(axis=(0, 1)) - reference.mean(axis=0)) / reference.std(axis=0)
    errors = np.sqrt(1 / ess + 1 / convergence(problem.reference)[1])
    return {
        "chains": len(draws),
        "draws": draws.shape[1],
        "seconds": seconds,
        "ess": ess.min(),
        "r_hat": r_hat.max(),
        "divergences": divergences,
        "gap": gaps.max(),
        "gap_in_errors": (gaps / errors).max(),
    }


def _doubts(runs):
    """Why these runs' figures cannot be relied on."""
    faults = {
        "timed out": runs["seconds"].isna(),
        "R-hat": runs["r_hat"] > 1.05,
        "divergences": runs["divergences"] > 0.01 * runs["chains"] * runs["draws"],
        "another posterior": (runs["gap"] > 0.1) & (runs["gap_in_errors"] > 4),
    }
    return ", ".join(fault for fault, found in faults.items() if found.any())


def tables(results):
    rates, targets, details = [], [], []
    columns = ["warmup", "chains", "draws", "seconds", "ess", "r_hat", "divergences", "gap", "gap_in_errors"]
    results = results.reindex(columns=["job", "contender", *columns]).eval("rate = ess / seconds")
    for name, job in JOBS.items():
        found = dict(iter(results[results["job"] == name].groupby("contender")))
        runs = {contender: found[contender] for contender in LABELS if contender in found}
        if not runs:
            continue
        rate = {contender: own["rate"].median() for contender, own in runs.items()}
        mark = {contender: " †" * bool(_doubts(own)) for contender, own in runs.items()}
        cells = {label: figure(rate[c]) + mark[c] if c in runs else "" for c, label in LABELS.items()}
        rates.append({"Job": f"`{name}`", "Data": job.title, **cells})
        details += [_detail(name, contender, own) for contender, own in runs.items()]
        for peer in ("jags", "stan"):
            if peer in runs and (target := getattr(job, peer).target):
                row = {"Job": f"`{name}`", "Against": LABELS[peer] + mark[peer], "Target": f"{target}x"}
                for engine in filter(runs.__contains__, ("embedded", "cmdstan")):
                    ratio, diverged = rate[engine] / rate[peer], runs[engine]["divergences"].any()
                    met = verdict(ratio >= target and not diverged and not mark[engine])
                    text = f"{figure(ratio)}x, {met}{' (divergences)' * bool(diverged)}"
                    row[LABELS[engine]] = text if np.isfinite(ratio) else "no figure"
                targets.append(row)
    return {"bayes-rates": rates, "bayes-targets": targets, "bayes-runs": details}


def _detail(name, contender, runs):
    usual, rates = runs[["warmup", "chains", "draws"]].median(), runs["rate"]
    warmup = f"{usual['warmup']:,.0f} + " if np.isfinite(usual["warmup"]) else ""
    return {
        "Job": f"`{name}`",
        "Contender": LABELS[contender],
        "Seeds": len(runs),
        "Chains x iterations": f"{usual['chains']:.0f} x ({warmup}{usual['draws']:,.0f})"
        * bool(usual["draws"] > 0),
        "Time": duration(runs["seconds"].median()),
        "Least ESS": figure(runs["ess"].median()),
        "ESS per second": " to ".join(dict.fromkeys(map(figure, (rates.min(), rates.max())))),
        "R-hat": f"{runs['r_hat'].max():.3f}".replace("nan", ""),
        "Divergences": f"{runs['divergences'].sum():,.0f}",
        "Gap": f"{runs['gap'].max():.2f}".replace("nan", ""),
        "Doubts": _doubts(runs),
    }
