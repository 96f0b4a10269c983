"""The names of a model's targets, and the class that a flag means."""

from typing import TYPE_CHECKING

from afakit._tables.names import plain

if TYPE_CHECKING:
    from afakit._estimators.base import Acquirer


def target_names(model: "Acquirer") -> list[str]:
    """Those that the model was not told are numbered. Reconstruction has none."""
    schema = model._fitted.schema
    task = schema.problem.task
    if not task.supervised:
        return []
    if schema.classes is not None or task.n_outputs == 1:
        return [model._target_name or "target"]
    return list(schema.target.names) or [f"target {n + 1}" for n in range(task.n_outputs)]


def class_place(flag: str, typed: str, classes: list[str]) -> int:
    """The closest match counts: as spelled, and then in any case."""
    for match_case in (True, False):
        keys = [plain(name, match_case=match_case) for name in classes]
        if keys.count(key := plain(typed, match_case=match_case)) == 1:
            return keys.index(key)
    raise ValueError(f"{flag} names {typed!r}, which is not among the classes {classes}.")
