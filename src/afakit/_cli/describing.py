"""What ``afakit fit`` says of a table before it trains."""

import numpy as np
import pandas as pd

from afakit._cli.terminal import tell
from afakit._preprocessing.columns import Column
from afakit._preprocessing.layout import Layout
from afakit._preprocessing.notes import Note

MOST_LISTED = 5  # categories of a column
MOST_LISTED_CLASSES = 20


def _listed(items: list[str], most: int) -> str:
    return ", ".join(items[:most] + (["..."] if len(items) > most else []))


def _kind_of(column: Column) -> str:
    if column.reading.kind == "ignored":
        return "ignored: it is empty, or names the rows' owners"
    if column.levels is None:
        return f"number, {column.reading.range}"
    if not column.levels:
        return "text that never repeats, so it teaches nothing"
    names = sorted(str(level)[:20] for level in column.levels)
    noun = "category" if len(names) == 1 else "categories"
    return f"{len(names)} {noun} ({_listed(names, MOST_LISTED)})"


def _about_target(layout: Layout, y: pd.Series) -> str:
    if layout.classes is None:
        return f"from {layout.target.reading.range}"
    counts = y.value_counts()
    spelled = zip(layout.spelled(layout.classes), layout.classes, strict=True)
    classes = [f"{spelling} ({counts[label]:,})" for spelling, label in spelled]
    return f"with {len(classes)} classes: {_listed(classes, MOST_LISTED_CLASSES)}"


def _describe_rules(layout: Layout) -> None:
    names = np.array(layout.names.names, dtype=object)

    def members(*groups: int) -> str:
        return ", ".join(names[np.isin(layout.group_of_column, groups)])

    for name, fee, groups in layout.problem.shared_costs:
        tell(f"  {name}: {fee:g}, paid once with the first of {members(*groups)}")
    for group, prerequisite in layout.problem.requires:
        tell(f"  {members(group)} requires {members(prerequisite)}")


def describe(
    layout: Layout, rows: int, y: pd.Series | pd.DataFrame | None, notes: list[Note]
) -> None:
    def done_to(name: str) -> list[str]:
        return [note.text for note in notes if note.column == name and not note.is_doubt]

    task = layout.problem.task.name
    if isinstance(y, pd.DataFrame):
        targets = ["; ".join([repr(name), *done_to(name)]) for name in y]
        task += f" of {', '.join(targets)}"
    elif y is not None:
        task += "; ".join([f" of {y.name!r}, {_about_target(layout, y)}", *done_to(str(y.name))])
    tell(f"Read {rows:,} rows. Task: {task}.")

    width = min(max(map(len, layout.names.names)), 30)
    for column, group in zip(layout.columns, layout.group_of_column, strict=True):
        parts = [_kind_of(column), *done_to(column.name)]
        price = layout.problem.prices[group]
        tell(f"  {column.name:<{width}}  price {price:<7g} {'; '.join(parts)}")
    _describe_rules(layout)

    for note in notes:
        if note.is_doubt:
            tell(f"Warning: {note.text}")
