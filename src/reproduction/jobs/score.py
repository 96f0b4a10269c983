"""Score a trained policy, or one for each fold, on the test rows and against its control.

The file holds all that the report needs of the run, so a report can be made from such files alone.
"""

import importlib
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from afakit._core.problem import Problem
from afakit._stats.metrics import headline_metric
from afakit._storage import arrays as storage
from afakit.policies._base import Policy
from reproduction import score_file
from reproduction.fitting.rows import load_problem
from reproduction.fitting.stored import TrainedPolicy, load_policy
from reproduction.fitting.training import running
from reproduction.fitting.usage import Stopwatch, Usage
from reproduction.scoring.folds import pool, score_fold
from reproduction.specs.fitting import AUTO, NONE, Inputs
from reproduction.specs.scoring import ScoreSpec

HISTORY_POINTS = 30  # of an agent's training return, at least
MAX_STRETCH = 10_000  # transitions behind one of them. Longer ones would hide how rough it is

Entry = dict[str, Any]


def _choice_of_auto(policy: Policy) -> str:
    return f"{policy.name} on {policy.surrogate.name}" if policy.needs_surrogate else policy.name


def _distinct(choices: Iterable[str]) -> str:
    """Each fold chooses for itself."""
    return " / ".join(dict.fromkeys(choices))


def _load(spec: ScoreSpec, file: Path, problem: Problem, surrogates: list[Path]) -> TrainedPolicy:
    if spec.fit.policy != AUTO:
        return load_policy(file, problem, surrogates)
    # By name, so that the default model's code stays out of the keys of other methods' scores.
    # It is in this score's key through that of the file.
    return importlib.import_module("reproduction.jobs.auto").load_default_model(file, problem)


def shortened(history: list[Entry]) -> list[Entry]:
    """Every validation check, and the mean training return of each stretch of updates."""
    updates = [entry for entry in history if "training_return" in entry]
    played = updates[-1]["transitions"] if updates else 0
    stretches = np.array_split(np.arange(len(updates)), max(HISTORY_POINTS, played // MAX_STRETCH))
    training = [
        {
            "transitions": updates[stretch[-1]]["transitions"],
            "training_return": round(np.mean([updates[n]["training_return"] for n in stretch]), 3),
        }
        for stretch in stretches
        if len(stretch)
    ]
    checks = [entry for entry in history if "validation_return" in entry]
    names = ("transitions", "validation_return")
    return training + [{name: check[name] for name in names} for check in checks]


def _buckets(policy: Policy) -> Entry | None:
    """GENEX's buckets, with the sizes of U and V at the largest budget."""
    state = policy.state_dict()
    if "generated" not in state:
        return None
    chosen, generated = state["chosen"][:, -1], state["generated"][:, -1]
    return {
        "sizes": state["buckets.sizes"].tolist(),
        "distinct_u": len(chosen.unique(dim=0)),
        "mean_u": float(chosen.sum(1).float().mean()),
        "mean_v": float(generated.sum(1).float().mean()),
        "threshold": float(state["thresholds"][-1]),
    }


def _surrogate(file: Path) -> Entry:
    return {"name": file.stem, "usage": storage.read(file, None)[0]["usage"]}


def _trial(file: Path) -> Entry:
    manifest, _ = storage.read(file, None)
    spec = manifest["spec"]
    about = {"fold": spec["fit"]["fold"], "trial": spec["number"], "sample": spec["sample"]}
    return {"name": file.stem, **about, **{n: manifest[n] for n in ("validation_return", "usage")}}


def work(spec: ScoreSpec, inputs: Inputs, output: Path) -> None:
    watch = Stopwatch()
    per_fold = len(inputs["surrogate"]) // len(inputs["data"])
    folds, policies, usages = [], [], []
    for number, data in enumerate(inputs["data"]):
        surrogates = inputs["surrogate"][number * per_fold : (number + 1) * per_fold]
        with running(spec.fit):
            trained = _load(spec, inputs["policy"][number], load_problem(data), surrogates)
            folds.append(score_fold(spec, trained, data))
        policies.append(trained.policy)
        usages.append(trained.usage)
    problem = policies[0].problem
    headline = headline_metric(problem.task)
    with running(spec.fit):
        rows, arrays = pool(folds, headline, spec)

    described = [policy.describe() for policy in policies]
    manifest = {
        "spec": spec.model_dump(),
        "task": problem.task.name,
        "classes": getattr(problem.task, "classes", None),
        "image_shape": problem.image_shape,
        "groups": problem.n_groups,
        "full_price": problem.full_price,
        "headline": headline,
        "choices": {
            name: _distinct(choices.get(name, NONE) for choices in described)
            for name in described[0]
        },
        "chosen": _distinct(map(_choice_of_auto, policies)) if spec.fit.policy == AUTO else NONE,
        "rows": rows,
        "histories": [shortened(policy.history) for policy in policies],
        "buckets": list(filter(None, map(_buckets, policies))),
        "surrogates": list(map(_surrogate, inputs["surrogate"])),
        "trials": list(map(_trial, inputs["trials"])),
        "usage": reduce(Usage.plus, usages, watch.usage()).model_dump(),
    }
    score_file.write(output, manifest, arrays)
