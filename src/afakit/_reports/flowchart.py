"""A protocol for people to follow: as text for a terminal, or as a page that asks questions."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rich.console import Group
from rich.text import Text
from rich.tree import Tree

from afakit._reports.interview import Pricing, form_of
from afakit._reports.pages import render
from afakit._reports.protocol import Protocol, Step
from afakit._reports.wording import as_json, labelled, short
from afakit._tables.schema import Schema

MAX_RECALLS = 5
MAX_ENDS_IN_ONE_PART = 12  # a larger chart comes in parts
LEVELS_IN_A_PART = 2


class Box(NamedTuple):
    """One step of the chart, with all that follows it in the same part."""

    step: int
    text: str
    notes: list[str]
    is_end: bool = False
    goes_to: int | None = None  # the number of the part in which the chart goes on
    arms: tuple[tuple[str, str, "Box"], ...] = ()  # each one's condition, share and next box


class Chart:
    """The protocol's tree, arranged for a reader. It gives the same answers.

    Splits on one feature in a row become one step. A branch for "no value" that no validation case
    took, and that ends at once, becomes a note. A large tree is cut into parts.
    """

    def __init__(self, protocol: Protocol, pricing: Pricing, *, shows_spend: bool) -> None:
        self._steps = protocol["steps"]
        self._labels = {feature["name"]: feature["label"] for feature in protocol["features"]}
        self._pricing = pricing
        self._shows_spend = shows_spend and pricing.is_shown
        self._starts = [0]
        self.parts: list[Box] = []
        for start in self._starts:  # the list grows
            is_small = self._ends(start) <= MAX_ENDS_IN_ONE_PART
            self.parts.append(self._box(start, len(self._steps) if is_small else LEVELS_IN_A_PART))

    def _branches(self, number: int) -> Iterator[dict[str, Any]]:
        step = self._steps[number]
        for branch in step["branches"]:
            child = self._steps[branch["step"]]
            if child.get("feature") == step["feature"] and "no_value" not in branch:
                yield from self._branches(branch["step"])
            else:
                yield branch

    def _is_note(self, branch: dict[str, Any]) -> bool:
        end = self._steps[branch["step"]]
        return "no_value" in branch and not (end["share"] or end["branches"] or end["exceptions"])

    def _ends(self, number: int) -> int:
        onward = [branch["step"] for branch in self._branches(number) if not self._is_note(branch)]
        return sum(map(self._ends, onward)) or 1

    def _box(self, number: int, levels: int) -> Box:
        step = self._steps[number]
        if not step["branches"]:
            return self._end(number)
        branches = list(self._branches(number))
        is_last = not any(self._steps[branch["step"]]["branches"] for branch in branches)
        if levels <= 0 and not is_last:
            self._starts.append(number)
            return Box(number, f"Go to part {len(self._starts)}", [], goes_to=len(self._starts))
        notes, arms = [], []
        for branch in branches:
            child = self._steps[branch["step"]]
            if self._is_note(branch):
                notes.append(f"With no value, predict {child['answer']}")
            else:
                condition = f"If {step['feature']} {branch['when']}"
                arms.append((condition, _share(child), self._box(branch["step"], levels - 1)))
        return Box(number, self._action(step), notes, arms=tuple(arms))

    def _end(self, number: int) -> Box:
        step = self._steps[number]
        text = f"Predict {step['answer']}"
        if self._shows_spend:
            text += f". Spent: {'at most ' * step['may_spend_less']}{self._pricing(step['spent'])}"
        notes = [
            f"{'Or else' if place else 'But'} if {other['when']}: {other['answer']}"
            for place, other in enumerate(step["exceptions"])
        ]
        return Box(number, text, notes, is_end=True)

    def _action(self, step: Step) -> str:
        if not step["measure"]:
            action = f"Look at {step['feature']}"
        elif step["waits"]:
            action = f"Wait for {', then '.join(step['measure'])}"
        elif self._pricing.is_shown:
            price = self._pricing(step["price"])
            action = f"Measure {', then '.join(step['measure'])}: price {price}"
        else:
            action = f"Ask for {', then '.join(step['measure'])}"
        return labelled(action, self._labels[step["feature"]])


def _share(step: Step) -> str:
    return "rare" if step["share"] < 0.001 else f"{step['share']:.1%} of cases"


def as_text(protocol: Protocol, schema: Schema, printable: Callable[[str], str]) -> Group:
    """The chart for a terminal. Every line may hold a user's text, so ``printable`` gets each."""

    def lines(*texts: str) -> Text:
        return Text("\n".join(map(printable, texts)))

    def tree(box: Box, *above: str) -> Tree:
        drawn = Tree(lines(*above, box.text, *box.notes))
        drawn.children = [tree(child, f"{when} ({share}):") for when, share, child in box.arms]
        return drawn

    pricing = Pricing.of(schema)
    first, *others = Chart(protocol, pricing, shows_spend=True).parts
    return Group(
        lines(title(protocol), ""),
        tree(first),
        *(tree(part, "", f"Part {number}") for number, part in enumerate(others, 2)),
        lines("", *figures(protocol, pricing), *notes(protocol, pricing)),
    )


def as_page(protocol: Protocol, schema: Schema) -> str:
    """Only the interview states a spend: that of the case in hand."""
    pricing = Pricing.of(schema)
    return render(
        "protocol.html",
        scripts=["reader.js", "tree.js", "interview.js"],
        form=as_json(form_of(schema)),
        protocol=as_json(protocol),
        title=title(protocol),
        parts=Chart(protocol, pricing, shows_spend=False).parts,
        notes=[*figures(protocol, pricing), *notes(protocol, pricing)],
    )


def title(protocol: Protocol) -> str:
    targets = ", ".join(protocol["targets"])
    return f"Protocol for {targets}" if targets else "Protocol"


def _overall(found: dict[str, Any]) -> str:
    if found["metric"] == "rmse":  # it is in the target's unit, and may be of any size
        return f"RMSE {short(found['value'])}"
    return f"{found['metric']} {found['value']:.3f}"


def _recalls(protocol: Protocol, found: dict[str, Any]) -> list[str]:
    pairs = zip(protocol["classes"] or (), found.get("recall") or (), strict=False)
    recalls = [f"recall of {name} {value:.3f}" for name, value in pairs if value is not None]
    return recalls if len(recalls) <= MAX_RECALLS else []


def figures(protocol: Protocol, pricing: Pricing) -> Iterator[str]:
    names = {"tree": "This tree", "policy": f"The full policy ({protocol['method']})"}
    for key, name in names.items():
        if found := protocol["validation"][key]:
            quality = ", ".join([_overall(found), *_recalls(protocol, found)])
            spend = f"{pricing.currency}{short(found['cost'])}"
            yield f"{name}: {quality}, for a mean spend of {spend}."
    yield f"All features together cost {pricing(protocol['full_price'])}."


def _required_values(protocol: Protocol, group: dict[str, Any]) -> Iterator[str]:
    """What must be in hand of each prerequisite: the features that are named, or else any one."""
    for number in group["requires"]:
        members = protocol["groups"][number]["features"]
        if named := [name for name in members if name in group["requires_values"]]:
            yield from named
        else:
            yield members[0] if len(members) == 1 else f"one of {', '.join(members)}"


def notes(protocol: Protocol, pricing: Pricing) -> Iterator[str]:
    if found := protocol["validation"]["tree"]:
        yield (
            f"Figures and shares are from {found['rows']:,} validation rows. Those also chose "
            "the tree's size, so the figures are a little optimistic."
        )
    if pricing.is_shown:
        yield "A price is per case. Nothing is paid for twice, and a step that only looks is free."
    if protocol["time_order"]:
        yield (
            "The columns are in time order: once one is measured or waited for, no earlier one can "
            "be bought. A step that would need such a purchase ends the case."
        )
    for group in protocol["groups"]:
        if group["requires"]:
            needed = " and ".join(_required_values(protocol, group))
            yield f"{group['name']} requires {needed}. Without that, it counts as having no value."
    for shared in protocol["shared_costs"]:
        fee = pricing(shared["price"])
        yield f"Prices include {shared['name']} ({fee}) where it is first due."
    yield from protocol["remarks"]
