"""A model's decision tree as plain data: what ``afakit protocol --json`` prints.

Limits are in the column's own unit, but a percentage is a fraction. In words, they are rounded down
to about four digits. The JSON never holds ``NaN`` or ``Infinity``.

``task``, ``targets``, ``classes``, ``method``
    What is predicted, and the name of the full policy.
``validation``
    For ``tree`` and ``policy``: the ``metric`` (``accuracy`` or ``rmse``), its ``value``, the mean
    ``cost``, the ``rows`` and each class's ``recall``.
``remarks``, ``full_price``
    How to read an answer and what is guaranteed, in words; the price of all features.
``time_order``
    Whether the groups can only be bought in the order in which they are listed.
``features``
    Each column's ``name``, ``label``, ``group``, ``categories``, ``unit``, numeric ``choices``,
    ``decimal`` mark, ``missing_codes``, ``missing_words`` and training ``low``, ``high`` and
    ``range``. ``>60`` is 60 plus its ``step``. ``unit_factors`` turn other units into its own.
    Unless it ``is_literal``, an absurd value is taken in a meaning that fits training. With
    ``is_date``, its numbers are days since 1899-12-30.
``groups``
    What is bought as one: ``name``, ``features``, ``price``; whether it is ``free`` from the start,
    or ``free_later`` in time order; the groups that it ``requires``, and its ``chain``: itself with
    all that it requires. A required group needs a value in each of its features that
    ``requires_values`` names, or else in any one. With ``gap_is_answer``, an order counts as
    answered even without a value.
``shared_costs``
    Each one's ``name``, ``price`` and ``groups``.
``steps``
    The tree. A case starts at the first. Steps and groups are numbered by their place, from 0.

A step has these keys:

``prediction``, ``answer``
    The answer at this step, as a value and in words.
``probabilities`` and ``set``, or ``interval``
    For a classifier, or a regressor. The last two are null without ``--coverage``. ``--balanced``
    makes a rare class's probability too high.
``exceptions``
    Under a guarantee, other answers with the keys above, since a case with an order that brought no
    value has the more cautious thresholds of an unfinished one. The first that applies replaces the
    step's. Its ``held`` is the least price of the orders that brought a value, or null for a case
    that ends here with all its orders answered. ``when`` says that in words.
``share``, ``spent``, ``may_spend_less``
    The share of validation cases that get here, what they have paid, and whether one that lacked a
    prerequisite may have paid less.
``feature``, ``measure``, ``price``, ``waits``
    Except at an end: the column to read, the groups to get first in that order, their price, and
    whether they are only waited for.
``branches``
    Empty at an end. Each has the next ``step``, its condition in words (``when``), and one of:
    ``above`` and ``at_most``, where null is no limit; ``categories``; ``no_value``.
"""

import math
from collections import deque
from decimal import Decimal
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from afakit._core.environment import ROUNDING, still_ahead
from afakit._core.problem import Problem
from afakit._model.decision import DecisionRule, Progress
from afakit._model.model import PROTOCOL, Model
from afakit._model.routes import Router
from afakit._preprocessing.transform import Scaler
from afakit._reports.interview import Pricing
from afakit._reports.wording import about_answers, about_the_tree, class_names, in_words, outcome
from afakit._sizes import is_tabular
from afakit._tables.cells import unit_factors
from afakit._tables.reading import missing_codes
from afakit._tables.schema import Schema
from afakit.policies._tree import LEFT, NO_VALUE, RIGHT, DecisionTree

SHOWN_DIGITS = 4

Protocol = dict[str, Any]
Step = dict[str, Any]
Condition = dict[str, Any]


class Possible(NamedTuple):
    """What a feature may still be, after the splits on a path."""

    above: float = -math.inf  # in scaled units
    at_most: float = math.inf


class Feature:
    """Turns the splits on one feature from scaled units back into what a user writes."""

    def __init__(self, schema: Schema, feature: int) -> None:
        place = schema.names.position(schema.problem.feature_names[feature])
        self.column = schema.columns[place]
        self._offset = feature - int(schema.first_feature[place])
        self._scaler = Scaler(schema.scaler.raw[[feature]], schema.scaler.scaled[[feature]])
        self._knots = schema.scaler.raw[feature]

    def _scaled(self, values: Any) -> np.ndarray:
        return self._scaler(np.array(values, float)[:, None])[:, 0].astype(float)

    def sides(self, threshold: float, possible: Possible) -> dict[int, tuple[Condition, Possible]]:
        """The sides of a split that some value can reach."""
        sides = {
            LEFT: possible._replace(at_most=min(threshold, possible.at_most)),
            RIGHT: possible._replace(above=max(threshold, possible.above)),
        }
        describe = self._numbers if self.column.levels is None else self._categories
        conditions = {side: describe(values) for side, values in sides.items()}
        return {side: (found, sides[side]) for side, found in conditions.items() if found}

    def _categories(self, possible: Possible) -> Condition | None:
        levels = np.array(self.column.levels, dtype=object)
        scaled = self._scaled(self.column.encode(levels)[:, self._offset])
        inside = (scaled > possible.above) & (scaled <= possible.at_most)
        names = sorted(map(str, levels[inside]))
        return {"when": f"is {' or '.join(names)}", "categories": names} if names else None

    def _numbers(self, possible: Possible) -> Condition | None:
        above, at_most = self._cut(possible.above), self._cut(possible.at_most)
        if above >= at_most:
            return None
        words = []
        if self._is_whole and math.isfinite(above) and math.floor(above) + 1 == at_most // 1:
            return {"when": f"is {self._shown(at_most)}", "above": above, "at_most": at_most}
        if math.isfinite(above):
            # Between two whole numbers, the training rows say nothing of where the cut lies.
            lowest = f"at least {self._shown(above + 1)}"
            words.append(lowest if self._is_whole else f"above {self._shown(above)}")
        if math.isfinite(at_most):
            words.append(f"at most {self._shown(at_most)}")
        return {
            "when": f"is {' and '.join(words)}" if words else "has a value",
            "above": above if math.isfinite(above) else None,
            "at_most": at_most if math.isfinite(at_most) else None,
        }

    def _cut(self, threshold: float) -> float:
        """The largest value that is scaled to at most ``threshold``."""
        low, high = float(self._knots[0]), float(self._knots[-1])
        lowest, highest = self._scaled([low, high])
        if threshold >= highest:
            return math.inf
        if threshold < lowest:
            return -math.inf
        # Scaling rounds to single precision, so only a search finds the very same cut.
        while low < (middle := (low + high) / 2) < high:
            if self._scaled([middle])[0] <= threshold:
                low = middle
            else:
                high = middle
        return low

    @property
    def _is_whole(self) -> bool:
        return self.column.reading.unit != "%" and bool((self._knots % 1 == 0).all())

    def _shown(self, cut: float) -> str:
        """Rounded down, so that a value with no more decimals falls on the same side."""
        if self.column.reading.dates:
            return self.column.reading.show(cut)
        unit = self.column.reading.unit
        factor = 100 if unit == "%" else 1
        width = float(self._knots[-1] - self._knots[0])
        size = factor * max(min(abs(cut), width), width / 1000)
        decimals = max(SHOWN_DIGITS - 1 - math.floor(math.log10(size)), 0)
        if self._is_whole:
            decimals = 0
        steps = math.floor(Decimal(repr(cut)) * factor * 10**decimals)
        number = f"{Decimal(steps).scaleb(-decimals).normalize():f}"
        return f"{number}%" if unit == "%" else f"{number} {unit}".strip()


class _Path(NamedTuple):
    node: int
    ordered: Tensor  # (groups,) paid for, or waited for
    measured: dict[int, Possible]  # by feature, for those that had a value
    lacking: tuple[int, ...] = ()  # the features that had none


def _tree_of(model: Model) -> Router:
    if tree := {model.policy.name: model.own_stop, **model.baselines}.get(PROTOCOL):
        return tree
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
    gap_is_answer = problem.any_in_group(problem.gap_is_informative[None])[0]
    groups = []
    for group, chain in enumerate(problem.chains):
        members = names[schema.group_of_column == group].tolist()
        groups.append(
            {
                "name": ", ".join(members),
                "features": members,
                "price": problem.prices[group],
                "free": bool(problem.is_free[group]),
                "free_later": bool(problem.costs_nothing[group] & ~problem.is_free[group]),
                "gap_is_answer": bool(gap_is_answer[group]),
                "requires": _places(problem.prerequisites[group]),
                "requires_values": [
                    problem.feature_names[feature]
                    for owner, feature in problem.required_values
                    if owner == group
                ],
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
            "label": column.label,
            "unit": column.reading.unit,
            "unit_factors": unit_factors(column.reading.unit),
            "is_date": bool(column.reading.dates),
            "choices": None if column.levels else missing_codes(column.reading.choices) or None,
            "step": column.reading.step,
            "decimal": column.reading.mark,
            "low": column.reading.low,
            "high": column.reading.high,
            "range": column.reading.range,
            "missing_codes": list(filter(math.isfinite, missing_codes(column.reading.missing))),
            "missing_words": list(column.reading.missing),
            "is_literal": column.reading.is_literal,
        }
        for column, group in zip(schema.columns, schema.group_of_column, strict=True)
    ]


def _branches(
    tree: DecisionTree, feature: Feature, path: _Path, ordered: Tensor
) -> list[tuple[Condition, _Path]]:
    """The branches that a case can take, given what the path has shown already."""
    number = int(tree.feature[path.node])
    children = tree.branches[path.node].tolist()
    sides = feature.sides(float(tree.threshold[path.node]), path.measured.get(number, Possible()))
    onward = path._replace(ordered=ordered)
    branches = [
        (condition, onward._replace(node=children[side], measured=path.measured | {number: values}))
        for side, (condition, values) in sides.items()
    ]
    if number not in path.measured:
        without = onward._replace(node=children[NO_VALUE], lacking=(*path.lacking, number))
        branches.append(({"when": "has no value", "no_value": True}, without))
    return branches


def _answered(problem: Problem, path: _Path) -> tuple[Tensor, Tensor]:
    """(groups,) of the path's orders: those that surely brought an answer, and those that may have.

    "No value" leaves open whether the rest of the group came back, and which prerequisites did.
    """
    sure = problem.costs_nothing.clone()
    for feature in path.measured:
        sure |= problem.chains[problem.group_of[feature]]
    possible = path.ordered.clone()
    gap_is_answer = problem.any_in_group(problem.gap_is_informative[None])[0]
    for group in {problem.group_of[feature] for feature in path.lacking}:
        if problem.prerequisites[group].any():
            continue  # it may never have been ordered
        sure[group] |= gap_is_answer[group]
        members = {feature for feature, own in enumerate(problem.group_of) if own == group}
        possible[group] &= bool(sure[group]) or not members <= set(path.lacking)
    return sure & path.ordered, possible


def _answers(
    schema: Schema, rule: DecisionRule, prediction: Tensor, path: _Path, is_leaf: bool
) -> dict[str, Any]:
    """A step's answer, and any other that a guarantee's thresholds give to some of its cases."""
    problem, pricing = schema.problem, Pricing.of(schema)

    def answer(held: float, is_finished: bool) -> dict[str, Any]:
        progress = Progress(np.array([held]), np.array([np.nan]), np.array([is_finished]))
        found = outcome(schema, rule.answers(schema, prediction[None], progress))
        return found | {"answer": in_words(found, schema.target_names)}

    sure, possible = _answered(problem, path)
    least, most = float(problem.cost_of(sure)), float(problem.cost_of(possible))
    usual = last = answer(least, is_leaf and torch.equal(sure, path.ordered))
    exceptions: list[dict[str, Any]] = []
    if torch.equal(sure, possible):
        return usual | {"exceptions": exceptions}
    for level in rule.levels:
        if least + ROUNDING < level <= most + ROUNDING and (found := answer(level, False)) != last:
            when = f"the values in hand cost at least {pricing(level)}"
            exceptions.insert(0, {"when": when, "held": round(level, 9), **found})
            last = found
    finished = answer(most, True)
    if torch.equal(possible, path.ordered) and (exceptions or finished != usual):
        exceptions.insert(0, {"when": "every order brought some value", "held": None, **finished})
    return usual | {"exceptions": exceptions}


def _to_order(problem: Problem, group: int, ordered: Tensor) -> list[int]:
    """The groups that a path still needs to read ``group``, in the order in which the tree asks."""
    held = ordered | problem.free_after(~still_ahead(ordered[None])[0])
    needed = problem.chains[group] & ~held
    in_order = []
    while ready := _places(needed & problem.unlocked_by(~needed)):
        in_order.append(ready[0])
        needed[ready[0]] = False
    return in_order


def _steps(schema: Schema, router: Router, groups: list[dict[str, Any]]) -> list[Step]:
    problem, (route,) = schema.problem, router.routes
    tree = cast(DecisionTree, route.policy)
    predictions = route.calibration(problem.task, tree.predictions)
    steps: list[Step] = []
    waiting = deque([_Path(0, torch.zeros_like(problem.is_free), {})])
    while waiting:
        path = waiting.popleft()
        spent = float(problem.cost_of(path.ordered))
        is_leaf = bool(tree.branches[path.node, LEFT] == path.node)
        step: Step = {
            "share": round(float(tree.shares[path.node]), 6),
            "spent": round(spent, 9),
            "may_spend_less": any(groups[problem.group_of[f]]["requires"] for f in path.lacking),
            **_answers(schema, router.decision, predictions[path.node], path, is_leaf),
            "branches": [],
        }
        steps.append(step)
        if is_leaf:
            continue
        number = int(tree.feature[path.node])
        feature = Feature(schema, number)
        needed = _to_order(problem, problem.group_of[number], path.ordered)
        ordered = path.ordered.clone()
        ordered[needed] = True
        step["feature"] = feature.column.name
        step["measure"] = [groups[group]["name"] for group in needed]
        step["waits"] = bool(needed) and bool(problem.costs_nothing[needed].all())
        step["price"] = round(float(problem.cost_of(ordered)) - spent, 9)
        for condition, onward in _branches(tree, feature, path, ordered):
            step["branches"].append(condition | {"step": len(steps) + len(waiting)})
            waiting.append(onward)
    return steps


@torch.no_grad()
def protocol_of(model: Model) -> Protocol:
    tree = _tree_of(model)
    schema, rule = model.schema, tree.decision
    problem = schema.problem
    groups = _groups(schema)
    return {
        "task": problem.task.name,
        "targets": schema.target_names,
        "classes": None if schema.classes is None else class_names(schema),
        "method": model.policy.name,
        "validation": {
            "tree": model.validation.get(tree.policy.name),
            "policy": model.validation.get(model.policy.name),
        },
        "remarks": [*about_answers(schema, rule), *about_the_tree(schema, rule, model.guarantee)],
        "full_price": round(problem.full_price, 9),
        "time_order": problem.time_order,
        "features": _features(schema),
        "groups": groups,
        "shared_costs": [
            {"name": name, "price": fee, "groups": list(members)}
            for name, fee, members in problem.shared_costs
        ],
        "steps": _steps(schema, tree, groups),
    }
