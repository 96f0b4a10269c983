"""The metrics of scored rows: as the entries of ``--json``, and as tables of text.

The terminal and the report show the same tables. docs/judging.md lists the JSON keys.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from afakit._core.tasks import Classification
from afakit._model.guarantee import about_missed_classes
from afakit._reports.assessment import Scored
from afakit._reports.wording import amount, class_names, short
from afakit._stats import intervals
from afakit._stats.intervals import Estimate, share
from afakit._tables.schema import Schema

Entry = dict[str, Any]

RECONSTRUCTION_SCALE = "RMSE is over the values not bought, with each column's range scaled to 1."


def accuracy(scored: Scored) -> Estimate:
    return share(scored.answer == scored.truth, scored.unit)


def recall(scored: Scored, label: int) -> Estimate:
    among = scored.truth == label
    return share(scored.answer[among] == label, scored.unit[among])


def precision(scored: Scored, label: int) -> Estimate:
    among = scored.answer == label
    return share(scored.truth[among] == label, scored.unit[among])


def error_cost(scored: Scored, costs: tuple[float, ...]) -> Estimate:
    """The mean over cases. A label that the model does not know costs 1, as an unnamed one does."""
    by_class = np.array([*costs, 1.0])
    lost = by_class[scored.truth] * (scored.answer != scored.truth)
    return share(lost, scored.unit, most=float(by_class.max()))


def rmse(scored: Scored, columns: slice = slice(None)) -> Estimate:
    return intervals.rmse((scored.answer - scored.truth)[:, columns], scored.unit)


def _f1(scored: Scored, n_classes: int, positive: int | None) -> dict[str, Estimate]:
    truth, answer, unit = scored.truth, scored.answer, scored.unit
    found = {} if n_classes == 2 else {"f1": intervals.macro_f1(truth, answer, unit)}
    if positive is not None:
        name = "f1" if n_classes == 2 else "positive_f1"
        found[name] = intervals.f1(truth == positive, answer == positive, unit)
    return found


def _entry(estimates: dict[str, Estimate]) -> Entry:
    values = {name: estimate.value for name, estimate in estimates.items()}
    return values | {"intervals": {name: estimate.interval for name, estimate in estimates.items()}}


def _of_classes(
    schema: Schema, task: Classification, scored: Scored, positive: int | None
) -> Entry:
    assert scored.probabilities is not None
    names = class_names(schema)
    if positive is None and len(names) == 2:
        positive = 1
    estimates = {
        "accuracy": accuracy(scored),
        **_f1(scored, len(names), positive),
        "auroc": intervals.auroc(scored.truth, scored.probabilities, scored.unit),
    }
    if task.error_costs:
        estimates["error_cost"] = error_cost(scored, task.error_costs)
    if scored.covered is not None and scored.size is not None:
        estimates["coverage"] = share(scored.covered, scored.unit)
        estimates["mean_set_size"] = Estimate(float(scored.size.mean()))
    counts = confusion_matrix(scored.truth, scored.answer, labels=[*range(len(names)), -1])[:, :-1]
    classes = [
        {"class": name, "rows": int(counts[label].sum())}
        | _entry({"recall": recall(scored, label), "precision": precision(scored, label)})
        for label, name in enumerate(names)
    ]
    return _entry(estimates) | {
        "positive": None if positive is None else names[positive],
        "classes": classes,
        "confusion": (counts if counts[-1].any() else counts[:-1]).tolist(),
    }


def _of_target(scored: Scored, place: int) -> dict[str, Estimate]:
    estimates = {
        "rmse": rmse(scored, slice(place, place + 1)),
        "correlation": intervals.correlation(scored.truth[:, place], scored.answer[:, place]),
    }
    if scored.covered is not None and scored.size is not None:
        estimates["coverage"] = share(scored.covered[:, place], scored.unit)
        estimates["mean_width"] = Estimate(float(scored.size[:, place].mean()))
    return estimates


def _failed_orders(schema: Schema, scored: Scored) -> Entry | None:
    """How many purchases met a gap in the rows, and the quality with and without such a case."""
    if scored.orders is None or not scored.orders[:, 0].any():
        return None
    failed, ordered = scored.orders.T
    metric = rmse if schema.classes is None else accuracy

    def among(rows: np.ndarray) -> float | None:
        own = Scored(scored.unit[rows], scored.cost[rows], scored.truth[rows], scored.answer[rows])
        return metric(own).value if rows.any() else None

    return {
        "share": float(failed.sum() / ordered.sum()),
        "rows": int((failed > 0).sum()),
        "metric": metric.__name__,
        "in_those_rows": among(failed > 0),
        "in_the_others": among(failed == 0),
    }


def entry_of(
    schema: Schema, targets: list[str], scored: Scored, budget: float | None, positive: int | None
) -> Entry:
    """One entry of ``--json``."""
    entry = {
        "budget": budget,
        "mean_cost": round(float(scored.cost.mean()), 9),
        "max_cost": round(float(scored.cost.max()), 9),
        "rows": len(scored.cost),
        "failed_orders": _failed_orders(schema, scored),
    }
    task = schema.problem.task
    if isinstance(task, Classification):
        return entry | _of_classes(schema, task, scored, positive)
    if len(targets) == 1:
        return entry | _entry(_of_target(scored, 0))
    entry |= _entry({"rmse": rmse(scored)})
    if not targets:
        return entry
    by_target = [
        {"target": name} | _entry(_of_target(scored, place)) for place, name in enumerate(targets)
    ]
    return entry | {"targets": by_target}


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
    return "With the model's own stop" if budget is None else f"With a budget of {amount(budget)}"


def overview(results: list[Entry]) -> pd.DataFrame:
    """A line for each budget, without intervals."""
    lines = [
        {"budget": "own stop" if entry["budget"] is None else amount(entry["budget"])}
        | {
            name: "-" if entry[name] is None else short(entry[name])
            for name in ("mean_cost", "max_cost", "rows", *entry["intervals"])
        }
        for entry in results
    ]
    return pd.DataFrame(lines)


def cautions(entry: Entry) -> Iterator[str]:
    """What a reader must know before the figures."""
    lines = entry.get("classes", ())
    yield from about_missed_classes(
        [line["class"] for line in lines],
        [line["rows"] for line in lines],
        [line["recall"] for line in lines],
    )
    if failed := entry["failed_orders"]:
        those, others = failed["in_those_rows"], failed["in_the_others"]
        rest = "" if others is None else f", and {short(others)} in the others"
        yield (
            f"{failed['share']:.1%} of the purchases, in {failed['rows']:,} rows, met a gap: they "
            f"are charged, and bring no value. The {failed['metric']} is {short(those)} in those "
            f"rows{rest}. Where every order comes back, the figures will differ."
        )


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
