"""Train what the estimators would: ``auto`` chooses the policy, the surrogate and their sizes.

It is apart from `policy`, so that the methods it may choose are in no other job's key.
"""

from pathlib import Path

from afakit._estimators.auto import fit_auto
from reproduction.fitting.rows import load_problem, rows_for
from reproduction.fitting.stored import TrainedPolicy, save_policy
from reproduction.fitting.training import running
from reproduction.fitting.usage import Stopwatch
from reproduction.specs.fitting import OWN_STOP, Inputs, PolicySpec


def work(spec: PolicySpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    own_stop = bool(spec.settings.get(OWN_STOP))
    watch = Stopwatch()
    with running(spec):
        train = rows_for(spec, data, "train", surrogate=None)
        valid = rows_for(spec, data, "valid", surrogate=None)
        policy = fit_auto(load_problem(data), train, valid, spec.budgets[-1], spec.seed, own_stop)
    watch.fitted()
    save_policy(output, TrainedPolicy(policy, watch.usage()))
