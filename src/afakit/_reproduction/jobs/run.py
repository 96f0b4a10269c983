"""Fit one policy, and score it on the whole test set."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from afakit import _storage
from afakit._evaluation import Trace
from afakit._experiments.fitted import state_arrays
from afakit._experiments.operating_points import operating_points, summarise
from afakit._experiments.training import train_policy
from afakit._training import running_on

EXAMPLES = 32  # test rows kept whole, for figures


def _with_best_trial(
    spec: dict[str, Any], inputs: dict[str, Path]
) -> tuple[dict[str, Any], dict[str, Path]]:
    """After a search, take the settings and the surrogate of the best trial."""
    trials = [
        _storage.read(path, None)[0] for name, path in inputs.items() if name.startswith("trial")
    ]
    if not trials:
        return spec, inputs
    best = max(trials, key=lambda trial: trial["validation_return"])["spec"]
    surrogate = inputs.get(f"surrogate{best['trial']}")
    return spec | {"settings": best["settings"]}, inputs | (
        {"surrogate": surrogate} if surrogate else {}
    )


def _trace_tensors(trace: Trace) -> dict[str, Tensor]:
    # A completed row for every step of every case would fill gigabytes.
    kept = slice(None) if trace.problem.task.supervised else slice(EXAMPLES)
    return {"bought_at": trace.bought_at, "predictions": trace.predictions[kept].half()}


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    spec, inputs = _with_best_trial(spec, inputs)
    with running_on(spec["device"], spec["seed"]):
        policy, data, usage = train_policy(spec, inputs)
        valid, test = data.valid, data.test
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

    manifest = {
        "spec": spec,
        "problem": data.problem.to_json(),
        "headline": data.problem.task.headline,
        "choices": policy.describe(),
        "rows": rows,
        "history": policy.history,
        "usage": usage(),
    }
    arrays = {name: values.cpu().numpy() for name, values in tensors.items()}
    _storage.write(output, manifest, arrays | state_arrays(policy))
