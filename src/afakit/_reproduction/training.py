"""Training the policy that a job's spec describes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from afakit._datasets.prepared import Prepared
from afakit._experiments.fitted import Stopwatch, load_surrogate
from afakit._policies.base import Policy, policy_type
from afakit._problem import Goal
from afakit._training import seeded


def train_policy(
    spec: dict[str, Any], inputs: dict[str, Path]
) -> tuple[Policy, Prepared, Callable[[], dict[str, float]]]:
    """The policy, the rows to score it on, and a function that gives the time and memory used."""
    data, watch, method = Prepared.load(inputs["data"]), Stopwatch(), policy_type(spec["policy"])
    surrogate = load_surrogate(data.problem, inputs["surrogate"]) if "surrogate" in inputs else None
    goal = Goal(
        max(spec["budgets"]),
        spec["alphas"][0] if method.trains_per_alpha else 0.0,
        tuple(spec["budgets"]),
    )
    policy = method(data.problem, goal, surrogate, method.settings_type(**spec["settings"]))
    with seeded(spec["seed"]):  # every method gets the same validation rows
        sides = [data.train, data.valid.at_most(spec["validation_rows"]), data.test]
    if spec["missing"] == "imputed":
        sides = [replace(rows, x=policy.imputed(rows.x)) for rows in sides]
    policy.fit(*sides[:2])
    watch.fitted()
    return policy.eval(), Prepared(data.problem, *sides), watch.usage
