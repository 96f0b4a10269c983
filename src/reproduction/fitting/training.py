"""Training the policy that a spec describes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from afakit._core.problem import Goal, Rows
from afakit._core.registry import Method
from afakit._core.surrogate import SURROGATES
from afakit._training.runtime import running_on
from afakit.policies._base import POLICIES, Policy
from afakit.policies._fitting import fit_policy
from reproduction.fitting.rows import load_problem, rows_for
from reproduction.fitting.stored import load_surrogate
from reproduction.specs.fitting import AUTO, NONE, PolicySpec


@contextmanager
def running(spec: PolicySpec) -> Iterator[None]:
    """On the run's device, and from its seed."""
    methods: list[type[Method]] = []
    if spec.policy != AUTO:
        methods.append(POLICIES[spec.policy])
    if spec.surrogate not in (AUTO, NONE):
        methods.append(SURROGATES[spec.surrogate])
    with running_on(spec.device, spec.seed, *methods):
        yield


def train_policy(spec: PolicySpec, data: Path, surrogate_file: Path | None) -> tuple[Policy, Rows]:
    """The policy, and its validation rows. Call it inside `running`."""
    problem = load_problem(data)
    surrogate = load_surrogate(surrogate_file, problem) if surrogate_file else None
    train = rows_for(spec, data, "train", surrogate)
    valid = rows_for(spec, data, "valid", surrogate)
    method = POLICIES[spec.policy]
    settings = method.make_settings(spec.settings)
    goal = Goal(spec.budgets[-1], spec.alpha, spec.budgets)
    return fit_policy(method, settings, problem, goal, train, valid, surrogate), valid
