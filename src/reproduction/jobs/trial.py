"""Train one sample of a hyperparameter search, and rate it on validation rows alone."""

from pathlib import Path

from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._storage import arrays as storage
from afakit.policies._base import Policy
from afakit.policies._stop_search import stop_for_alpha
from reproduction.fitting.training import running, train_policy
from reproduction.fitting.usage import Stopwatch
from reproduction.specs.fitting import Inputs, TrialSpec


def _validation_return(policy: Policy, valid: Rows, alpha: float, seed: int) -> float:
    budget = policy.goal.max_budget
    trace = evaluate(policy, valid, budget, seed)
    if policy.takes_stop_rule:
        traces = {budget: trace}
        trace = stop_for_alpha(policy, traces, valid.y, alpha).applied(traces)
    return float(trace.returns(valid.y, alpha).mean())


def work(spec: TrialSpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    surrogate = next(iter(inputs["surrogate"]), None)
    watch = Stopwatch()
    with running(spec.fit):
        policy, valid = train_policy(spec.fit, data, surrogate)
        watch.fitted()
        validation_return = _validation_return(policy, valid, spec.alpha, spec.fit.seed)
    manifest = {
        "spec": spec.model_dump(),
        "validation_return": validation_return,
        "usage": watch.usage().model_dump(),
    }
    storage.write(output, manifest, {})
