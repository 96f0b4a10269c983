"""The entries of ``--json`` as tables of text, which the terminal and the report share."""

from collections.abc import Iterator

import pandas as pd

from afakit._reports.measures import Entry
from afakit._reports.outcomes import short

RECONSTRUCTION_SCALE = "RMSE is over the values not bought, with each column's range scaled to 1."


def _cell(entry: Entry, name: str) -> str:
    if entry[name] is None:
        return "-"
    is_share = name not in ("rmse", "mean_width", "error_cost")
    show = "{:.3f}".format if is_share else short
    interval = entry["intervals"][name]
    ends = "" if interval is None else f" ({' to '.join(map(show, interval))})"
    return f"{show(entry[name])}{ends}"


def _estimates(entry: Entry) -> dict[str, str]:
    return {name: _cell(entry, name) for name in entry["intervals"]}


def setting(entry: Entry) -> str:
    budget = entry["budget"]
    return "With the model's own stop" if budget is None else f"With a budget of {budget:g}"


def overview(results: list[Entry]) -> pd.DataFrame:
    """A line for each budget, without intervals."""
    lines = [
        {"budget": "own stop" if entry["budget"] is None else f"{entry['budget']:g}"}
        | {
            name: "-" if entry[name] is None else short(entry[name])
            for name in ("mean_cost", "max_cost", "rows", *entry["intervals"])
        }
        for entry in results
    ]
    return pd.DataFrame(lines)


def notes(entry: Entry, task: str) -> Iterator[str]:
    if task == "reconstruction":
        yield RECONSTRUCTION_SCALE
    elif len(entry.get("classes", ())) == 2:
        yield f"F1 is that of the positive class, {entry['positive']}. --positive names another."
    elif "classes" in entry:
        yield "F1 and AUROC are means over the classes."
        if entry["positive"] is not None:
            yield f"The positive F1 is that of the class {entry['positive']} against the rest."


def _confusion(entry: Entry) -> pd.DataFrame:
    names = [line["class"] for line in entry["classes"]]
    table = pd.DataFrame(entry["confusion"], columns=[f"said {name}" for name in names])
    table.insert(0, "true class", [*names, "(unknown label)"][: len(table)])
    return table


def details(entry: Entry) -> Iterator[pd.DataFrame]:
    """All that there is to say of one budget, with 95% intervals."""
    yield pd.DataFrame(_estimates(entry).items(), columns=["measure", "value (95% interval)"])
    if "targets" in entry:
        yield pd.DataFrame(
            {"target": line["target"]} | _estimates(line) for line in entry["targets"]
        )
    if "classes" in entry:
        yield pd.DataFrame(
            {"class": line["class"], "rows": line["rows"]} | _estimates(line)
            for line in entry["classes"]
        )
        yield _confusion(entry)
