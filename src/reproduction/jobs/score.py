"""Score a trained policy, or one for each fold, on the whole test set and against its control."""

import importlib
from collections.abc import Iterable
from functools import reduce
from pathlib import Path

from afakit._core.problem import Problem
from afakit._stats.metrics import headline_metric
from afakit._storage import arrays as storage
from afakit.policies._base import Policy
from reproduction.fitting.rows import load_problem
from reproduction.fitting.stored import TrainedPolicy, load_policy
from reproduction.fitting.training import running
from reproduction.fitting.usage import Stopwatch, Usage
from reproduction.scoring.folds import pool, score_fold
from reproduction.specs.fitting import AUTO, NONE, Inputs
from reproduction.specs.scoring import ScoreSpec


def _choice_of_auto(policy: Policy) -> str:
    return f"{policy.name} on {policy.surrogate.name}" if policy.needs_surrogate else policy.name


def _distinct(choices: Iterable[str]) -> str:
    """Each fold chooses for itself."""
    return " / ".join(dict.fromkeys(choices))


def _in_tier(file: Path) -> str:
    return file.relative_to(file.parents[2]).as_posix()


def _load(spec: ScoreSpec, file: Path, problem: Problem, surrogates: list[Path]) -> TrainedPolicy:
    if spec.fit.policy != AUTO:
        return load_policy(file, problem, surrogates)
    # By name, so that the default model's code stays out of the keys of other methods' scores.
    # It is in this score's key through that of the file.
    return importlib.import_module("reproduction.jobs.auto").load_default_model(file, problem)


def work(spec: ScoreSpec, inputs: Inputs, output: Path) -> None:
    watch = Stopwatch()
    per_fold = len(inputs["surrogate"]) // len(inputs["data"])
    folds, policies, usages, surrogate_files = [], [], [], []
    for number, data in enumerate(inputs["data"]):
        surrogates = inputs["surrogate"][number * per_fold : (number + 1) * per_fold]
        with running(spec.fit):
            trained = _load(spec, inputs["policy"][number], load_problem(data), surrogates)
            folds.append(score_fold(spec, trained, data))
        policies.append(trained.policy)
        usages.append(trained.usage)
        if trained.surrogate_number is not None:
            surrogate_files.append(surrogates[trained.surrogate_number])
    with running(spec.fit):
        rows, tensors = pool(folds)

    problem = policies[0].problem
    described = [policy.describe() for policy in policies]
    manifest = {
        "spec": spec.model_dump(),
        "policy_files": [_in_tier(file) for file in inputs["policy"]],
        "surrogate_files": [_in_tier(file) for file in surrogate_files],
        "problem": problem.to_json(),
        "headline": headline_metric(problem.task),
        "choices": {
            name: _distinct(choices.get(name, NONE) for choices in described)
            for name in described[0]
        },
        "chosen": _distinct(map(_choice_of_auto, policies)) if spec.fit.policy == AUTO else NONE,
        "rows": rows,
        "history": [
            {"fold": number, "alpha": policy.goal.alpha} | update
            for number, policy in enumerate(policies)
            for update in policy.history
        ],
        "usage": reduce(Usage.plus, usages, watch.usage()).model_dump(),
    }
    storage.write(output, manifest, {name: value.cpu().numpy() for name, value in tensors.items()})
