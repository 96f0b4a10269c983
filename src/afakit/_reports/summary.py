"""The metrics of scored rows: as the entries of ``--json``, and as tables of text.

The terminal and the report show the same tables. `Evaluation.to_dict` lists the JSON keys.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from afakit._core.tasks import Classification
from afakit._model.decision import joined
from afakit._model.guarantee import about_missed_classes
from afakit._model.model import Model
from afakit._reports.assessment import Scored
from afakit._reports.wording import amount, class_names, percentage, proportion, short
from afakit._stats import intervals
from afakit._stats.intervals import Estimate, share
from afakit._tables.schema import Schema

Entry = dict[str, Any]

RECONSTRUCTION_SCALE = "RMSE is over the values not bought, with each column's range scaled to 1."
AMOUNTS = ("rmse", "rmse_to_reference", "mean_width", "error_cost", "mean_cost")  # and no shares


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


def against_reference(scored: Scored) -> Scored:
    """The same rows, with the reference model's answers as their truth."""
    assert scored.reference is not None
    return scored._replace(truth=scored.reference)


def mean_cost(scored: Scored) -> Estimate:
    value, interval = intervals.mean(scored.cost, scored.unit)
    return Estimate(value, interval and (max(interval[0], 0.0), interval[1]))


class Measure(NamedTuple):
    """A metric that the report follows across policies, spends and subgroups."""

    label: str
    estimate: Callable[[Scored], Estimate]
    hits: Callable[[Scored], np.ndarray] | None = None  # the mask whose mean it is, for a share

    @classmethod
    def share_of(cls, label: str, judged: Callable[[Scored], Scored]) -> "Measure":
        """The accuracy of what ``judged`` makes of the rows."""

        def hits(scored: Scored) -> np.ndarray:
            own = judged(scored)
            return own.answer == own.truth

        return cls(label, lambda scored: accuracy(judged(scored)), hits)

    def text(self, scored: Scored) -> str:
        """A share comes with its counts, so that no rounding can hide a case."""
        if self.hits is None:
            return short(self.estimate(scored).value)
        hits = self.hits(scored)
        return f"{hits.sum():,} of {len(hits):,} ({percentage(hits.mean())})"


def class_to_watch(model: Model, truth: np.ndarray, positive: int | None) -> int | None:
    """The positive class, or else a guaranteed one, the costliest to miss, or the rarest."""
    task = model.problem.task
    if not isinstance(task, Classification):
        return None
    present, counts = np.unique(truth[truth >= 0], return_counts=True)
    rarest_first = present[counts.argsort(kind="stable")].tolist()
    costs = task.error_costs or (1.0,) * task.n_outputs
    costliest_first = sorted(rarest_first, key=lambda label: -costs[label])
    guaranteed = [label for label, _ in model.own_stop.decision.at_own_stop.cutoffs or ()]
    return next(
        (label for label in (positive, *guaranteed, *costliest_first) if label in rarest_first),
        None,
    )


def measures(schema: Schema, scored: Scored, watched: int | None) -> list[Measure]:
    """Those to follow. Accuracy hides a rare class, so the ``watched`` one's recall comes too."""
    task = schema.problem.task
    if not task.supervised:
        return [Measure("RMSE of unbought values (range = 1)", rmse)]
    if not isinstance(task, Classification):
        scale = "in the target's unit" if task.n_outputs == 1 else "over all targets"
        return [Measure(f"RMSE ({scale})", rmse)]
    shown = [Measure.share_of("Accuracy", lambda scored: scored)]
    if task.error_costs:
        shown = [Measure("Mean error cost", partial(error_cost, costs=task.error_costs))]
    if scored.reference is not None:
        is_own_truth = np.array_equal(scored.reference, scored.truth) and not task.error_costs
        shown[: int(is_own_truth)] = [Measure.share_of("Agreement", against_reference)]
    if watched is not None:
        label = f"Recall of {class_names(schema)[watched][:30]}"
        shown.append(Measure.share_of(label, lambda each: joined([each], each.truth == watched)))
    return shown


def _of_reference(scored: Scored) -> dict[str, Estimate]:
    if scored.reference is None:
        return {}
    if scored.truth.ndim == 1:
        return {"agreement": accuracy(against_reference(scored))}
    return {"rmse_to_reference": rmse(against_reference(scored))}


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
        **_of_reference(scored),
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
        return metric(joined([scored], rows)).value if rows.any() else None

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
        "deferred": None if scored.deferred is None else int(scored.deferred.sum()),
    }
    task = schema.problem.task
    if isinstance(task, Classification):
        return entry | _of_classes(schema, task, scored, positive)
    if len(targets) == 1:
        return entry | _entry(_of_target(scored, 0) | _of_reference(scored))
    entry |= _entry({"rmse": rmse(scored)} | _of_reference(scored))
    if not targets:
        return entry
    by_target = [
        {"target": name} | _entry(_of_target(scored, place)) for place, name in enumerate(targets)
    ]
    return entry | {"targets": by_target}


def subgroup_entries(
    schema: Schema, scored: Scored, subgroups: pd.DataFrame, watched: int | None
) -> Iterator[Entry]:
    """The spend and the quality of each subgroup, with the recall of the ``watched`` class."""
    for column, names in subgroups.items():
        for name in names.cat.categories:
            own = joined([scored], (names == name).to_numpy())
            entry: Entry = {"column": column, "value": name, "rows": len(own.cost)}
            estimates = {"mean_cost": mean_cost(own)}
            estimates |= (
                {"rmse": rmse(own)} if schema.classes is None else {"accuracy": accuracy(own)}
            )
            if watched is not None:
                is_right = own.answer[own.truth == watched] == watched
                entry |= {"class": class_names(schema)[watched], "class_rows": len(is_right)}
                entry["found"] = int(is_right.sum())
                estimates["recall"] = recall(own, watched)
            yield entry | _entry(estimates | _of_reference(own))


def _cell(entry: Entry, name: str) -> str:
    if entry[name] is None:
        return "-"
    show = short if name in AMOUNTS else proportion
    interval = entry["intervals"][name]
    ends = "" if interval is None else f" ({' to '.join(map(show, interval))})"
    return f"{show(entry[name])}{ends}"


def _estimates(entry: Entry) -> dict[str, str]:
    return {name: _cell(entry, name) for name in entry["intervals"]}


def setting(entry: Entry) -> str:
    budget = entry["budget"]
    return "With the model's own stop" if budget is None else f"With a budget of {amount(budget)}"


def by_setting(results: list[Entry], observed: Entry | None) -> Iterator[tuple[Any, Entry]]:
    """Each entry, under the name of its line in a table."""
    for entry in results:
        yield "own stop" if entry["budget"] is None else entry["budget"], entry
    if observed is not None:
        yield "observed", observed


def overview(results: list[Entry], observed: Entry | None) -> pd.DataFrame:
    """A line for each budget, without intervals."""
    lines = [
        {"budget": budget if isinstance(budget, str) else amount(budget)}
        | {
            name: "-" if entry[name] is None else short(entry[name])
            for name in ("mean_cost", "max_cost", "rows", *entry["intervals"])
        }
        for budget, entry in by_setting(results, observed)
    ]
    return pd.DataFrame(lines)


def cautions(entry: Entry) -> Iterator[str]:
    """What a reader must know before the figures."""
    lines = entry.get("classes", ())
    yield from about_missed_classes(
        [line["class"] for line in lines],
        [line["rows"] for line in lines],
        [line["recall"] for line in lines],
        for_agreement=entry["deferred"] is not None,
    )
    if entry["deferred"] and "agreement" not in entry:
        yield (
            f"{entry['deferred']:,} cases are deferred to the reference model, which a saved file "
            "does not hold. They are judged here by this model's own guess."
        )
    if failed := entry["failed_orders"]:
        those, others = failed["in_those_rows"], failed["in_the_others"]
        rest = "" if others is None else f", and {short(others)} in the others"
        yield (
            f"{percentage(failed['share'])} of the purchases met a gap, in {failed['rows']:,} of "
            f"the rows: they are charged, and bring no value. The {failed['metric']} is "
            f"{short(those)} there{rest}. Where every order comes back, the figures will differ."
        )


def notes(entry: Entry, task: str) -> Iterator[str]:
    if entry["deferred"] and "agreement" in entry:
        yield f"{entry['deferred']:,} cases bought everything, so the reference model answered."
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


def subgroup_tables(entry: Entry) -> Iterator[pd.DataFrame]:
    """One for each column that divides the rows, with 95% intervals."""
    by_column: dict[str, list[dict[str, Any]]] = {}
    for line in entry["subgroups"]:
        cells: dict[str, Any] = {f"by {line['column']}": line["value"], "rows": line["rows"]}
        estimates = _estimates(line)
        spend = estimates.pop("mean_cost")
        if "class" in line:
            cells[f"{line['class']} found"] = f"{line['found']:,} of {line['class_rows']:,}"
            del estimates["accuracy"]  # which leaves room on a phone
        by_column.setdefault(line["column"], []).append(cells | estimates | {"mean spend": spend})
    return map(pd.DataFrame, by_column.values())


def as_numbers(entry: Entry) -> dict[str, Any]:
    """An entry as a line of a data frame. A figure is followed by the ends of its interval."""
    names = ("rows", "deferred", "mean_cost", "max_cost")
    line = {name: entry[name] for name in names if entry.get(name) is not None}
    parts = [("", entry)]
    for kind, key in (("classes", "class"), ("targets", "target")):
        parts += [(f"({part[key]})", part) for part in entry.get(kind, ())]
    for suffix, part in parts:
        for name, interval in part["intervals"].items():
            values = (part[name], *(interval or (None, None)))
            for end, value in zip(("", "_low", "_high"), values, strict=True):
                line[f"{name}{suffix}{end}"] = np.nan if value is None else value
    return line
