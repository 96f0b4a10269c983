"""Fit one policy, and score it on the whole test set."""

import time
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from afakit import _storage
from afakit._datasets.prepared import Prepared
from afakit._evaluation import Trace
from afakit._experiments.fitted import load_surrogate, peak_memory_mb, state_arrays
from afakit._experiments.operating_points import operating_points, summarise
from afakit._policies.base import Policy, policy_type
from afakit._problem import Goal, Problem
from afakit._training import running_on, seeded

EXAMPLES = 32  # test rows kept whole, for figures


def new_policy(problem: Problem, spec: dict[str, Any], inputs: dict[str, Path]) -> Policy:
    surrogate = load_surrogate(problem, inputs["surrogate"]) if "surrogate" in inputs else None
    method = policy_type(spec["policy"])
    goal = Goal(max(spec["budgets"]), spec["alphas"][0] if method.trains_per_alpha else 0.0)
    return method(problem, goal, surrogate, method.settings_type(**spec["settings"]))


def _trace_tensors(trace: Trace) -> dict[str, Tensor]:
    # A completed row for every step of every case would fill gigabytes.
    kept = slice(None) if trace.problem.task.supervised else slice(EXAMPLES)
    return {"bought_at": trace.bought_at, "predictions": trace.predictions[kept].half()}


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    with running_on(spec["device"], spec["seed"]):
        data, started = Prepared.load(inputs["data"]), time.perf_counter()
        policy, test = new_policy(data.problem, spec, inputs), data.test
        policy.fit(data.train, data.valid)
        policy.eval()
        fit_seconds = time.perf_counter() - started

        with seeded(spec["seed"]):  # every method is compared on the same validation rows
            valid = data.valid.at_most(spec["validation_rows"])
        points = list(
            operating_points(policy, valid, test, spec["budgets"], spec["alphas"], spec["seed"])
        )
        rows, traces = [], list[Tensor]()
        tensors = {"examples/x": test.x[:EXAMPLES], "examples/y": test.y[:EXAMPLES]}
        for number, point in enumerate(points):
            summary, tallies = summarise(point, valid, test)
            # Points that are cuts of one replay share its stored steps.
            trace = next(
                (n for n, seen in enumerate(traces) if seen is point.test.bought_at), len(traces)
            )
            if trace == len(traces):
                traces.append(point.test.bought_at)
                tensors |= {f"trace{trace}/{k}": v for k, v in _trace_tensors(point.test).items()}
            rows += [row | {"point": number, "trace": trace} for row in summary]
            per_case = tallies | {
                "cost": point.test.cost,
                "rounds": point.test.rounds.to(torch.int16),
            }
            tensors |= {f"point{number}/{name}": values for name, values in per_case.items()}

    seconds = time.perf_counter() - started
    manifest = {
        "spec": spec,
        "problem": data.problem.to_json(),
        "headline": data.problem.task.headline,
        "choices": policy.describe(),
        "rows": rows,
        "history": policy.history,
        "usage": {
            "fit_seconds": fit_seconds,
            "seconds": seconds,
            "peak_memory_mb": peak_memory_mb(),
        },
    }
    arrays = {name: values.cpu().numpy() for name, values in tensors.items()}
    _storage.write(output, manifest, arrays | state_arrays(policy))
