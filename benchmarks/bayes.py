"""Effective draws per second of the Bayesian fits, against JAGS, plain Stan and an earlier commit."""

import pickle
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import bayes_peers
import numpy as np
from bayes_jobs import JOBS
from bayes_peers import Run
from record import HERE, checkout, duration, figure, output, timed, verdict

from boundagree.draws import convergence

OURS = "boundagree"
LABELS = {OURS: OURS, "jags": "JAGS", "stan": "Plain Stan", "earlier": "Earlier commit"}
_PATIENCE = 240  # seconds, after which a run of Stan or of the earlier commit is stopped


def measure(settings):
    short = {"draws": 30, "chains": 2} if settings.quick else {}
    for name in filter(settings.wants, JOBS):
        job = JOBS[name]
        try:
            case = job.case()
        except FileNotFoundError as error:
            print(f"Passing over {name}: {error.filename} is absent.")
            continue
        case = replace(case, options=case.options | short)
        case.fit(0, draws=10, chains=2)  # starts the workers and compiles the program
        fits = [timed(partial(case.fit, seed)) for seed in range(1, settings.seeds + 1)]
        problem = bayes_peers.Problem(case, fits[0][1])
        ours = [Run(problem.centred(fit.posterior), 0, s, fit.diagnostics.divergences) for s, fit in fits]
        judge = partial(_judge, name, np.concatenate([run.draws for run in ours]))
        yield [judge(OURS, ours) | {"method": fits[0][1].diagnostics.sampler}]
        for peer in settings.among("jags", "stan", "earlier"):
            if plan := getattr(job, peer):
                if settings.quick:
                    plan = replace(plan, warmup=16, length=20 if peer == "stan" else 0.2)
                seeds = range(1, min(plan.seeds, settings.seeds) + 1)
                yield _PEERS[peer](problem, plan, seeds, partial(judge, peer), settings)


def _jags(problem, plan, seeds, judge, settings):
    return [judge([bayes_peers.jags(problem, plan.warmup, plan.length, seed) for seed in seeds])]


def _stan(problem, plan, seeds, judge, settings):
    """A dense metric is given up once it has taken twice as long as the diagonal one."""
    rows, limit = [], _PATIENCE
    for metric in ("diag_e", "dense_e")[: 1 + plan.dense]:
        try:
            runs = [bayes_peers.stan(problem, plan.warmup, plan.length, s, metric, limit) for s in seeds]
        except TimeoutError:
            rows.append(judge([]) | {"method": metric, "sampling": limit})
        else:
            rows.append(judge(runs) | {"method": metric})
            limit = 1 + 2 * max(run.preparing + run.sampling for run in runs)
    return rows


def _earlier(problem, plan, seeds, judge, settings):
    case, runs = problem.case, []
    with checkout(settings.earlier) as environment, tempfile.TemporaryDirectory() as folder:
        request, reply = Path(folder, "request"), Path(folder, "reply")
        for seed in seeds:
            arguments = case.formula, case.data, case.raters, repr(case.family), case.options | {"seed": seed}
            request.write_bytes(pickle.dumps(arguments))
            try:
                output(
                    sys.executable, HERE / "earlier.py", request, reply, env=environment, timeout=_PATIENCE
                )
            except subprocess.TimeoutExpired:
                return [judge([]) | {"method": settings.earlier, "sampling": _PATIENCE}]
            seconds, posterior, divergences = pickle.loads(reply.read_bytes())
            runs.append(Run(problem.centred(posterior), 0, seconds, divergences))
    return [judge(runs) | {"method": settings.earlier}]


_PEERS = {"jags": _jags, "stan": _stan, "earlier": _earlier}


def _judge(name, reference, contender, runs):
    """Figures for one run. The chains of all seeds are pooled, since the least of noisy ESSs is too low."""
    row = {"job": name, "contender": contender, "seeds": len(runs)}
    if not runs:
        return row
    length = min(run.draws.shape[1] for run in runs)
    draws = np.concatenate([run.draws[:, :length] for run in runs])
    r_hat, ess = convergence(draws)
    gaps = np.abs(draws.mean(axis=(0, 1)) - reference.mean(axis=(0, 1))) / reference.std(axis=(0, 1))
    return row | {
        "chains": len(runs[0].draws),
        "draws": length,
        "preparing": np.mean([run.preparing for run in runs]),
        "sampling": np.mean([run.sampling * length / run.draws.shape[1] for run in runs]),
        "ess": ess.min() / len(runs),
        "r_hat": r_hat.max(),
        "divergences": np.mean([run.divergences for run in runs]),
        "gap": gaps.max(),
        "gap_in_errors": (gaps / np.sqrt(1 / ess + 1 / convergence(reference)[1])).max(),
    }


def _doubts(run):
    """Why a run's figures cannot be relied on."""
    faults = {
        "stopped": not run["seeds"],
        "R-hat": run["r_hat"] > 1.05,
        "divergences": run["divergences"] > 0.01 * run["chains"] * run["draws"],
        "another posterior": run["gap"] > 0.1 and run["gap_in_errors"] > 4,
    }
    return ", ".join(fault for fault, found in faults.items() if found)


def _lead(ours, runs):
    """How many times as long the best of a peer's runs would take to reach our ESS, and that as text."""
    needed = (runs["preparing"] + runs["sampling"] * ours["ess"] / runs["ess"]) / ours["sampling"]
    if needed.isna().all():
        ratio = runs["sampling"].min() / ours["sampling"]
        return ratio, f"unfinished at {figure(ratio)}x"
    return needed.min(), f"{figure(needed.min())}x" + " †" * bool(_doubts(runs.loc[needed.idxmin()]))


def tables(results):
    summary, targets = [], []
    columns = (
        "job contender method seeds chains draws preparing sampling ess r_hat divergences gap gap_in_errors"
    )
    results = results.reindex(columns=columns.split())
    for name, job in JOBS.items():
        found = dict(iter(results[results["job"] == name].groupby("contender")))
        if OURS not in found:
            continue
        ours = found[OURS].iloc[0]
        row = {"Data": job.title, "Whole fit": duration(ours["sampling"]), "ESS": figure(ours["ess"])}
        summary.append(row := row | {LABELS["jags"]: "", LABELS["stan"]: ""})
        for peer in filter(found.__contains__, _PEERS):
            (ratio, text), target = _lead(ours, found[peer]), getattr(job, peer).target
            row |= {LABELS[peer]: text} if peer != "earlier" else {}
            met = verdict(ratio >= (target or 0) and not ours["divergences"] and not _doubts(ours))
            own = {"Job": f"`{name}`", "Against": LABELS[peer], "Speed-up": text}
            targets.append(own | {"Target": f"{target}x, {met}" if target else ""})
    runs = [_detail(run) for run in results.to_dict("records")]
    return {"bayes": summary, "bayes-targets": targets, "bayes-runs": runs}


def _detail(run):
    return {
        "Job": f"`{run['job']}`",
        "Contender": LABELS[run["contender"]],
        "Method": run["method"],
        "Seeds x chains x draws": f"{run['seeds']} x {run['chains']:.0f} x {run['draws']:,.0f}"
        * bool(run["seeds"]),
        "Preparing": duration(run["preparing"]) * (run["preparing"] > 0),
        "Sampling": duration(run["sampling"]),
        "Least ESS": figure(run["ess"]),
        "R-hat": f"{run['r_hat']:.3f}".replace("nan", ""),
        "Divergences": figure(run["divergences"]),
        "Gap": f"{run['gap']:.2f}".replace("nan", ""),
        "Doubts": _doubts(run),
    }
