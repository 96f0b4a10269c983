"""The files of fitted surrogates and policies."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Protocol

from torch import Tensor

from afakit._core.environment import View
from afakit._core.evaluator import Decider
from afakit._core.problem import Goal, Problem
from afakit._core.surrogate import Belief, Surrogate
from afakit._storage import arrays as storage
from afakit._storage.methods import pack, unpack_policy, unpack_surrogate, with_prefix
from afakit.policies._base import Policy
from reproduction.fitting.usage import Usage
from reproduction.specs.fitting import SurrogateSpec


def save_surrogate(path: Path, spec: SurrogateSpec, surrogate: Surrogate, usage: Usage) -> None:
    entry, arrays = pack(surrogate)
    manifest = {
        "spec": spec.model_dump(),
        "surrogate": entry,
        "history": surrogate.history,
        "usage": usage.model_dump(),
    }
    storage.write(path, manifest, with_prefix("surrogate", arrays))


def load_surrogate(path: Path, problem: Problem) -> Surrogate:
    manifest, arrays = storage.read(path, "surrogate/")
    return unpack_surrogate(manifest["surrogate"], arrays, problem)


class Actor(Decider, Protocol):
    """What buys and predicts when a run is scored."""

    def predict(self, belief: Belief, view: View) -> Tensor: ...


@dataclass(frozen=True)
class TrainedPolicy:
    policy: Policy
    usage: Usage
    # Which of the job's `surrogate` inputs it was trained on. None if it has none.
    surrogate_number: int | None = None
    # The default model's routes, of which the policy is the first. They act in its place.
    router: Actor | None = None

    @property
    def actor(self) -> Actor:
        return self.router or self.policy


def save_policy(path: Path, trained: TrainedPolicy) -> None:
    policy = trained.policy
    entry, state = pack(policy)
    arrays = with_prefix("state", state)
    manifest = {
        "policy": entry,
        "goal": asdict(policy.goal),
        "history": policy.history,
        "usage": trained.usage.model_dump(),
        "surrogate_number": trained.surrogate_number,
    }
    storage.write(path, manifest, arrays)


def load_policy(path: Path, problem: Problem, surrogates: list[Path]) -> TrainedPolicy:
    manifest, state = storage.read(path, "state/")
    number = manifest["surrogate_number"]
    surrogate = None if number is None else load_surrogate(surrogates[number], problem)
    goal = Goal(**manifest["goal"] | {"budgets": tuple(manifest["goal"]["budgets"])})
    policy = unpack_policy(manifest["policy"], state, problem, goal, surrogate)
    policy.history = manifest["history"]
    return TrainedPolicy(policy, Usage(**manifest["usage"]), number)
