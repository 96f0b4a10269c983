"""The files of fitted surrogates and policies."""

from dataclasses import asdict, dataclass
from pathlib import Path

from afakit._core.problem import Goal, Problem
from afakit._core.surrogate import Surrogate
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


@dataclass(frozen=True)
class TrainedPolicy:
    policy: Policy
    usage: Usage
    # Which of the job's `surrogate` inputs it was trained on. None if it has none, or its own.
    surrogate_number: int | None = None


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
    if policy.needs_surrogate and trained.surrogate_number is None:
        manifest["surrogate"], surrogate_state = pack(policy.surrogate)
        arrays |= with_prefix("surrogate", surrogate_state)
    storage.write(path, manifest, arrays)


def load_policy(path: Path, problem: Problem, surrogates: list[Path]) -> TrainedPolicy:
    manifest, state = storage.read(path, "state/")
    number = manifest["surrogate_number"]
    surrogate = None
    if number is not None:
        surrogate = load_surrogate(surrogates[number], problem)
    elif "surrogate" in manifest:
        surrogate = load_surrogate(path, problem)
    goal = Goal(**manifest["goal"] | {"budgets": tuple(manifest["goal"]["budgets"])})
    policy = unpack_policy(manifest["policy"], state, problem, goal, surrogate)
    policy.history = manifest["history"]
    return TrainedPolicy(policy, Usage(**manifest["usage"]), number)
