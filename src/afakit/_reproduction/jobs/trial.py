"""Fit one sample of a hyperparameter search, and score it on validation rows alone."""

from pathlib import Path
from typing import Any

from afakit import _storage
from afakit._evaluation import evaluate
from afakit._experiments.training import train_policy
from afakit._policies.stopping import tune_stop
from afakit._training import running_on


def work(spec: dict[str, Any], inputs: dict[str, Path], output: Path) -> None:
    with running_on(spec["device"], spec["seed"]):
        policy, data, usage = train_policy(spec, inputs)
        trace = evaluate(policy, data.valid, policy.goal.max_budget, spec["seed"])
        # A policy with a stop of its own reports no risk or gain, so no rule applies to it.
        _, score = tune_stop(trace, lambda cut: cut.returns(data.valid.y, spec["alphas"][0]))
    _storage.write(output, {"spec": spec, "validation_return": score, "usage": usage()}, {})
