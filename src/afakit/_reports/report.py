"""The HTML report on a model and a user's rows: the values for templates/report.html."""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afakit._reports import figures, summary
from afakit._reports.assessment import (
    EVERYTHING,
    MODEL,
    OWN_STOP,
    TREE,
    Assessment,
    Curves,
    fixed_order,
)
from afakit._reports.pages import render
from afakit._reports.style import use_style
from afakit._reports.wording import (
    about_probabilities,
    amount,
    class_names,
    in_full,
    percent,
    short,
)
from afakit._tables.columns import Column


class Example(NamedTuple):
    line: int  # in the user's file
    truth: str | None
    steps: pd.DataFrame


def _png(figure: Figure) -> str:
    """The picture, in base 64."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    return base64.b64encode(buffer.getvalue()).decode()


def _value(column: Column, value: Any) -> str:
    if pd.isna(value):
        return "not available"
    if column.levels is not None and not column.knows(value):
        return "a rare category"  # which may tell who this is
    if column.reading.dates:
        return column.reading.show(value)[:7]  # the month
    return in_full(value) if isinstance(value, float) else str(value)


def _truth(assessment: Assessment, row: int) -> str:
    schema = assessment.model.schema
    truth = assessment.by_budget[0].truth[row]
    if schema.classes is None:
        return ", ".join(map(in_full, truth.tolist()))
    return [*class_names(schema), "a label that the model does not know"][truth]


def _examples(assessment: Assessment) -> Iterator[Example]:
    schema = assessment.model.schema
    values = assessment.examples.values
    for row, steps in assessment.examples.steps.groupby("row"):
        cells = zip(schema.columns, values.iloc[row], strict=True)
        shown = {column.name: _value(column, value) for column, value in cells}
        measured = [", ".join(f"{name} = {shown[name]}" for name in new) for new in steps.features]
        spent = steps.cost.map(amount)
        table = pd.DataFrame({"step": steps.step, "measured": measured, "spent": spent})
        truth = None
        if schema.problem.task.supervised:
            answers = schema.spelled(steps.prediction.to_numpy())
            table["prediction"] = [", ".join(map(short, np.ravel(answer))) for answer in answers]
            truth = _truth(assessment, row)
        if schema.classes is not None:
            probabilities = steps.iloc[:, -len(schema.classes) :].to_numpy()
            decided = schema.classes.searchsorted(steps.prediction.to_numpy())
            table["its probability"] = list(map(percent, probabilities[range(len(steps)), decided]))
        yield Example(values.index[row], truth, table)


def levels(found: Curves, shown: dict[str, figures.Measure]) -> pd.DataFrame:
    """The points of the model's curve and its rivals as numbers, of which one can be chosen."""
    roles = [OWN_STOP, TREE, EVERYTHING]
    points = [(role, found[role][0]) for role in roles if role in found]
    by_spend = {float(scored.cost.mean()): scored for scored in found[MODEL]}
    points += [(MODEL, by_spend[spend]) for spend in sorted(by_spend)]
    lines = [
        {"policy": role, "mean spend": float(scored.cost.mean())}
        | {label: measure(scored).value for label, measure in shown.items()}
        for role, scored in points
    ]
    table = pd.DataFrame(lines)
    quality = table.drop(columns="mean spend")
    changes = table[(quality != quality.shift()).any(axis=1)]
    return changes.map(short, na_action="ignore").fillna("")


def report_page(
    assessment: Assessment,
    results: list[summary.Entry],
    source: str,
    remarks: list[str],
    positive: int | None,
) -> str:
    """The whole page. The first of the ``results`` is the one looked at in detail."""
    model, curves = assessment.model, assessment.curves
    schema = model.schema
    (own_stop,) = curves[OWN_STOP]
    shown = figures.curve_measures(model, own_stop, positive)
    with mpl.rc_context():
        use_style()
        curves_png = _png(figures.quality_against_spend(curves, shown))
        purchases_png = _png(figures.purchases(schema.names.names, assessment.bought))
        calibration_png = _png(figures.calibration(schema, assessment.by_budget[0]))
    with model.running_on("cpu"):
        order = [(place.features, amount(place.spent)) for place in fixed_order(model)]
    return render(
        "report.html",
        model=model,
        source=source,
        remarks=[*summary.cautions(results[0]), *remarks],
        overview=summary.overview(results).rename(columns=lambda name: name.replace("_", " ")),
        notes=summary.notes(results[0], schema.problem.task.name),
        details=[(summary.setting(entry), summary.details(entry)) for entry in results],
        setting=summary.setting(results[0]),
        curves=curves_png,
        curve_rows=len(own_stop.cost),
        is_sample=len(own_stop.cost) < len(assessment.bought),
        levels=levels(curves, shown),
        fixed_order=order,
        purchases=purchases_png,
        max_bars=figures.MAX_BARS,
        calibration=calibration_png,
        about_probabilities=about_probabilities(schema, model.own_stop.decision),
        cases=_examples(assessment),
    )
