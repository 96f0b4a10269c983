"""Made-up scores for every run that a real tier plans, to try its figures without training."""

import math
import zlib

import numpy as np
from made_up import FLAT, NOISE, MadeUp, point

from afakit.policies._base import POLICIES


def _points(spec, alphas):
    """Of the kinds that the real policy is scored at. Quality rises with cost, and nears 1."""
    fit = spec.fit
    run = f"{fit.dataset} {spec.arm} {fit.method} {fit.surrogate}"
    skill = 2 + zlib.crc32(run.encode()) % 30 / 10 + 0.3 * fit.seed
    cap = fit.budgets[-1]

    def at(cost, **more):
        value = 1 - 0.5 * math.exp(-skill * cost / cap)
        cases = value + 0.1 * NOISE[:100]  # few, as a tier has a thousand runs
        return point(cases, cost, mean_return=value - 1 - (more.get("alpha") or 0) * cost, **more)

    def stop(alpha):
        return at(
            cap / (1 + skill * (alpha - min(alphas)) / max(alphas)),
            kind="soft",
            alpha=alpha,
            budget=cap,
        )

    if fit.method == "all_features":
        return [at(3 * cap, kind="all")]
    if fit.method == "gsmrl_no_stop":
        return [at(cap, alpha=fit.alpha)]
    if fit.method == "auto_stop" or (
        fit.policy != "auto" and POLICIES[fit.policy].trains_per_alpha
    ):
        return [stop(spec.alphas[0])]
    hard = [at(budget) for budget in fit.budgets]
    if fit.policy == "genex":
        return hard + [at(1.1 * budget, kind="soft", budget=budget) for budget in fit.budgets]
    return hard + [stop(alpha) for alpha in spec.alphas]


def made_up_report(plan, folder):
    results = MadeUp(folder)
    alphas = {(run.dataset, run.arm, run.method): run.alphas for run in plan.runs}
    for job in plan.scores:
        fit = job.spec.fit
        points = _points(job.spec, alphas[fit.dataset, job.spec.arm, fit.method])
        plays = fit.method.startswith(("gsmrl", "ppo", "jafa"))
        results.run(
            fit.method,
            *points,
            surrogate=fit.surrogate,
            dataset=fit.dataset,
            arm=job.spec.arm,
            metrics=job.spec.metrics,
            seed=fit.seed,
            curve=np.array(FLAT) - 0.1 * fit.seed - 0.02 * len(fit.method) if plays else (),
            buckets=[50, 10 * len(fit.method)],
            groups=784 if "28" in fit.dataset else 256,
            missing=fit.missing,
        )
    return results.report(plan.tables.spec.looks)
