"""A protocol for people to follow: as text for a terminal, or as a page that asks questions."""

from collections.abc import Callable, Iterator
from typing import Any

from rich.console import Group
from rich.text import Text
from rich.tree import Tree

from afakit._reports.pages import render
from afakit._reports.protocol import Protocol, Step
from afakit._reports.wording import amount, as_json, short

MAX_RECALLS = 5


def as_text(protocol: Protocol, printable: Callable[[str], str]) -> Group:
    """The chart for a terminal. Every line may hold a user's text, so ``printable`` gets each."""
    steps = protocol["steps"]
    trees = {0: Tree(Text(printable(_does(steps[0]))))}
    for number, step in enumerate(steps):  # a step comes before those that it leads to
        for branch in step["branches"]:
            child = steps[branch["step"]]
            lines = [f"{condition(step, branch)} ({share(child)}):", _does(child)]
            trees[branch["step"]] = trees[number].add(Text("\n".join(map(printable, lines))))
    above = [title(protocol), ""]
    below = ["", *figures(protocol), *notes(protocol)]
    return Group(
        *(Text(printable(line)) for line in above),
        trees[0],
        *(Text(printable(line)) for line in below),
    )


def as_page(protocol: Protocol) -> str:
    return render(
        "protocol.html",
        script="interview.js",
        json=as_json(protocol),
        title=title(protocol),
        figures=figures(protocol),
        notes=notes(protocol),
        steps=protocol["steps"],
        action=action,
        condition=condition,
        share=share,
        amount=amount,
    )


def _does(step: Step) -> str:
    if step["branches"]:
        return action(step)
    return f"Predict {step['answer']}. Spent: {amount(step['spent'])}"


def title(protocol: Protocol) -> str:
    targets = ", ".join(protocol["targets"])
    return f"Protocol for {targets}" if targets else "Protocol"


def action(step: Step) -> str:
    """What to do at a step that is not an end."""
    feature = step["feature"]
    if not step["measure"]:
        return f"Look at {feature}"
    groups = ", then ".join(step["measure"])
    if step["waits"]:
        return f"Wait for {groups}"
    return f"Measure {groups}: price {amount(step['price'])}"


def condition(step: Step, branch: dict[str, Any]) -> str:
    return f"If {step['feature']} {branch['when']}"


def share(step: Step) -> str:
    if 0 < step["share"] < 0.001:
        return "under 0.1% of cases"
    return f"{step['share']:.1%} of cases"


def _overall(found: dict[str, Any]) -> str:
    if found["metric"] == "rmse":  # it is in the target's unit, and may be of any size
        return f"RMSE {short(found['value'])}"
    return f"{found['metric']} {found['value']:.3f}"


def _recalls(protocol: Protocol, found: dict[str, Any]) -> list[str]:
    pairs = zip(protocol["classes"] or (), found.get("recall") or (), strict=False)
    recalls = [f"recall of {name} {value:.3f}" for name, value in pairs if value is not None]
    return recalls if len(recalls) <= MAX_RECALLS else []


def figures(protocol: Protocol) -> Iterator[str]:
    names = {"tree": "This tree", "policy": f"The full policy ({protocol['method']})"}
    for key, name in names.items():
        if found := protocol["validation"][key]:
            quality = ", ".join([_overall(found), *_recalls(protocol, found)])
            yield f"{name}: {quality}, for a mean spend of {short(found['cost'])}."
    yield f"All features together cost {amount(protocol['full_price'])}."


def _required_values(protocol: Protocol, group: dict[str, Any]) -> Iterator[str]:
    """What must be in hand of each prerequisite: the features that are named, or else any one."""
    for number in group["requires"]:
        members = protocol["groups"][number]["features"]
        if named := [name for name in members if name in group["requires_values"]]:
            yield from named
        else:
            yield members[0] if len(members) == 1 else f"one of {', '.join(members)}"


def notes(protocol: Protocol) -> Iterator[str]:
    if found := protocol["validation"]["tree"]:
        yield (
            f"Figures and shares are from {found['rows']:,} validation rows. Those also chose "
            "the tree's size, so the figures are a little optimistic."
        )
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
        fee = amount(shared["price"])
        yield f"Prices include {shared['name']} ({fee}) where it is first due."
    yield from protocol["remarks"]
