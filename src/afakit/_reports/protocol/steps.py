"""A model's decision tree as plain data, in the user's units. docs/protocol.md lists the keys."""

from collections import deque
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from afakit._model.model import Model
from afakit._model.routes import Router
from afakit._reports.guarantees import about_answers, about_the_tree
from afakit._reports.outcomes import class_names, in_words, outcome
from afakit._reports.protocol.conditions import Condition, Feature, Possible
from afakit._sizes import is_tabular
from afakit._tables.reading import missing_codes
from afakit._tables.schema import Schema
from afakit.policies._tree import LEFT, NO_VALUE, DecisionTree

Protocol = dict[str, Any]
Step = dict[str, Any]


class _Path(NamedTuple):
    node: int
    held: Tensor  # (groups,) free or paid for
    measured: dict[int, Possible]  # by feature, for those that had a value


def _tree_of(model: Model) -> Router:
    if DecisionTree.name in model.baselines:
        return model.baselines[DecisionTree.name]
    if is_tabular(model.schema.problem):
        raise ValueError("This model is from an earlier release, and has no tree. Fit it again.")
    raise ValueError(
        "This model has no tree: a protocol needs a target, and columns that are not pixels."
    )


def _places(mask: Tensor) -> list[int]:
    return mask.nonzero()[:, 0].tolist()


def _groups(schema: Schema) -> list[dict[str, Any]]:
    problem = schema.problem
    names = np.array(schema.names.names, dtype=object)
    groups = []
    for group, chain in enumerate(problem.chains):
        members = names[schema.group_of_column == group].tolist()
        groups.append(
            {
                "name": ", ".join(members),
                "features": members,
                "price": problem.prices[group],
                "free": bool(problem.is_free[group]),
                "requires": _places(problem.prerequisites[group]),
                "chain": _places(chain),
            }
        )
    return groups


def _features(schema: Schema) -> list[dict[str, Any]]:
    return [
        {
            "name": column.name,
            "group": int(group),
            "categories": None if column.levels is None else sorted(map(str, column.levels)),
            "unit": column.reading.unit,
            "decimal": column.reading.mark,
            "low": column.reading.low,
            "high": column.reading.high,
            "range": column.reading.range,
            "missing_codes": missing_codes(column.reading.missing),
        }
        for column, group in zip(schema.columns, schema.group_of_column, strict=True)
    ]


def _branches(
    tree: DecisionTree, feature: Feature, path: _Path, held: Tensor
) -> list[tuple[Condition, _Path]]:
    """Those that a case can take, given what the path has shown already."""
    number = int(tree.feature[path.node])
    children = tree.branches[path.node].tolist()
    sides = feature.sides(float(tree.threshold[path.node]), path.measured.get(number, Possible()))
    branches = [
        (condition, _Path(children[side], held, path.measured | {number: possible}))
        for side, (condition, possible) in sides.items()
    ]
    if number not in path.measured:
        condition = {"when": "has no value", "no_value": True}
        branches.append((condition, _Path(children[NO_VALUE], held, path.measured)))
    return branches


def _steps(
    schema: Schema, router: Router, groups: list[dict[str, Any]], targets: list[str]
) -> list[Step]:
    problem, (route,) = schema.problem, router.routes
    tree = cast(DecisionTree, route.policy)
    predictions = route.calibration(problem.task, tree.predictions)
    steps: list[Step] = []
    waiting = deque([_Path(0, problem.is_free, {})])
    while waiting:
        path = waiting.popleft()
        spent = float(problem.cost_of(path.held))
        found = outcome(schema, router.decision, predictions[[path.node]])
        step: Step = {
            "share": round(float(tree.shares[path.node]), 6),
            "spent": round(spent, 9),
            **found,
            "answer": in_words(found, targets),
            "branches": [],
        }
        steps.append(step)
        if tree.branches[path.node, LEFT] == path.node:
            continue
        number = int(tree.feature[path.node])
        feature = Feature(schema, number)
        needed = problem.chains[problem.group_of[number]] & ~path.held
        # A prerequisite has a shorter chain than whatever requires it.
        in_order = sorted(_places(needed), key=lambda group: len(groups[group]["chain"]))
        step["feature"] = feature.column.name
        step["measure"] = [groups[group]["name"] for group in in_order]
        step["price"] = round(float(problem.cost_of(path.held | needed)) - spent, 9)
        for condition, onward in _branches(tree, feature, path, path.held | needed):
            step["branches"].append(condition | {"step": len(steps) + len(waiting)})
            waiting.append(onward)
    return steps


@torch.no_grad()
def protocol_of(model: Model) -> Protocol:
    tree = _tree_of(model)
    schema, rule = model.schema, tree.decision
    targets = schema.target_names
    problem = schema.problem
    groups = _groups(schema)
    return {
        "task": problem.task.name,
        "targets": targets,
        "classes": None if schema.classes is None else class_names(schema),
        "method": model.policy.name,
        "validation": {
            "tree": model.validation.get(tree.policy.name),
            "policy": model.validation.get(model.policy.name),
        },
        "remarks": [*about_answers(schema, rule), *about_the_tree(schema, rule, model.guarantee)],
        "full_price": round(problem.full_price, 9),
        "features": _features(schema),
        "groups": groups,
        "shared_costs": [
            {"name": name, "price": fee, "groups": list(members)}
            for name, fee, members in problem.shared_costs
        ],
        "steps": _steps(schema, tree, groups, targets),
    }
