"""A protocol as a flowchart for a terminal."""

from collections.abc import Callable

from rich.console import Group
from rich.text import Text
from rich.tree import Tree

from afakit._reports.protocol import wording
from afakit._reports.protocol.steps import Protocol, Step


def _does(step: Step) -> str:
    if step["branches"]:
        return wording.action(step)
    return f"Predict {step['answer']}. Spent: {step['spent']:g}"


def flowchart(protocol: Protocol, printable: Callable[[str], str]) -> Group:
    """``printable`` is applied to every line, since each may hold a user's text."""
    steps = protocol["steps"]
    trees = {0: Tree(Text(printable(_does(steps[0]))))}
    for number, step in enumerate(steps):  # a step comes before those that it leads to
        for branch in step["branches"]:
            child = steps[branch["step"]]
            lines = [f"{wording.condition(step, branch)} ({wording.share(child)}):", _does(child)]
            trees[branch["step"]] = trees[number].add(Text("\n".join(map(printable, lines))))
    above = [wording.title(protocol), ""]
    below = ["", *wording.figures(protocol), *wording.notes(protocol)]
    return Group(
        *(Text(printable(line)) for line in above),
        trees[0],
        *(Text(printable(line)) for line in below),
    )
