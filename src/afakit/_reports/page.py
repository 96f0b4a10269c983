"""One self-contained page about a model on a user's rows. All of the user's text is escaped."""

import base64
import io
from html import escape
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afakit._reports import curves, figures, tables
from afakit._reports.assessment import Assessment
from afakit._reports.document import document, paragraphs
from afakit._reports.guarantees import about_probabilities
from afakit._reports.measures import Entry
from afakit._reports.outcomes import class_names, percent, short
from afakit._reports.style import use_style

STYLE = """
img { max-width: 100% }
.table { overflow-x: auto; break-inside: avoid }
table { border-collapse: collapse; margin: .5rem 0 1rem; font-size: .95rem }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
h3 { margin-bottom: 0; font-size: 1rem }
"""


def _image(figure: Figure, description: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'


def _table(table: pd.DataFrame) -> str:
    html = table.to_html(index=False, border=0, na_rep="", float_format=short, justify="left")
    return f'<div class="table">{html}</div>'


def _value(value: Any) -> str:
    if pd.isna(value):
        return "not available"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _truth(assessment: Assessment, row: int) -> str:
    schema = assessment.model.schema
    truth = assessment.by_budget[0].truth[row]
    if schema.classes is None:
        return ", ".join(map(_value, truth))
    return [*class_names(schema), "a label that the model does not know"][truth]


def _cases(assessment: Assessment) -> str:
    schema = assessment.model.schema
    values = assessment.examples.values
    parts = []
    for row, steps in assessment.examples.steps.groupby("row"):
        cells = values.iloc[row]
        measured = [
            ", ".join(f"{name} = {_value(cells.iloc[schema.names.position(name)])}" for name in new)
            for new in steps.features
        ]
        table = pd.DataFrame({"step": steps.step, "measured": measured, "spent": steps.cost})
        title = f"Line {values.index[row]}"
        if schema.problem.task.supervised:
            answers = schema.spelled(steps.prediction.to_numpy())
            table["prediction"] = [", ".join(map(short, np.ravel(answer))) for answer in answers]
            title += f", whose true answer is {_truth(assessment, row)}"
        if schema.classes is not None:
            probabilities = steps.iloc[:, -len(schema.classes) :].to_numpy()
            decided = schema.classes.searchsorted(steps.prediction.to_numpy())
            table["its probability"] = list(map(percent, probabilities[range(len(steps)), decided]))
        parts.append(f"<h3>{escape(title)}</h3>{_table(table)}")
    return "\n".join(parts)


def _levels(found: curves.Curves, shown: dict[str, figures.Measure]) -> str:
    """The points of the model's curve and its rivals as numbers, of which one can be chosen."""
    roles = [curves.OWN_STOP, curves.TREE, curves.EVERYTHING]
    points = [(role, found[role][0]) for role in roles if role in found]
    by_spend = {float(scored.cost.mean()): scored for scored in found[curves.MODEL]}
    points += [(curves.MODEL, by_spend[spend]) for spend in sorted(by_spend)]
    lines = [
        {"policy": role, "mean spend": float(scored.cost.mean())}
        | {label: measure(scored).value for label, measure in shown.items()}
        for role, scored in points
    ]
    table = pd.DataFrame(lines)
    quality = table.drop(columns="mean spend")
    return _table(table[(quality != quality.shift()).any(axis=1)])


def _about_curves(assessment: Assessment) -> list[str]:
    said = ["Each point of this model stops every case before it passes a cap."]
    if assessment.model.curve:
        said = [
            "Each point of this model is a stopping rule that was chosen on validation rows. To "
            "get one, fit again with --mean-budget set to its mean spend."
        ]
    rows = len(assessment.curves[curves.OWN_STOP][0].cost)
    sample = "" if rows == len(assessment.bought) else "a sample of "
    if assessment.model.guarantee:
        said.append(
            "The promise is calibrated only for the model's own stop and for the tree. Every other "
            "point borrows the thresholds of that stop, so a new fit for its spend will differ."
        )
    said.append("A line stays level up to its next point. The table lists where it changes.")
    return [*said, f"Bands and bars are 95% intervals, over {sample}{rows:,} rows."]


def _results(results: list[Entry], task: str) -> str:
    parts = [_table(tables.overview(results).rename(columns=lambda name: name.replace("_", " ")))]
    parts.append(paragraphs(tables.notes(results[0], task)))
    for entry in results:
        parts.append(f"<h2>{tables.setting(entry)}</h2>")
        parts += map(_table, tables.details(entry))
    return "\n".join(parts)


def render(
    assessment: Assessment,
    results: list[Entry],
    source: str,
    remarks: list[str],
    positive: int | None,
) -> str:
    """The first of the ``results`` is the one looked at in detail."""
    model = assessment.model
    schema = model.schema
    found = assessment.curves
    shown = figures.curve_measures(model, found[curves.OWN_STOP][0], positive)
    with mpl.rc_context():
        use_style()
        curve = _image(figures.quality_against_spend(found, shown), "Quality against spend")
        bought = _image(figures.purchases(schema.names.names, assessment.bought), "Purchases")
        calibration = _image(figures.calibration(schema, assessment.by_budget[0]), "Calibration")
    with model.running_on("cpu"):
        order = [f"{place.features} ({place.spent:g})" for place in curves.fixed_order(model)]
    setting = tables.setting(results[0])
    body = f"""<h1>What to measure: {escape(source)}</h1>
{paragraphs(remarks)}
{_results(results, schema.problem.task.name)}
<h2>What each level of spend buys</h2>
{paragraphs([" ".join(_about_curves(assessment))])}
{curve}
{_levels(found, shown)}
<h3>The fixed order, with the spend so far</h3>
{paragraphs(["; ".join(order) or "It buys nothing."])}
<h2>What gets bought</h2>
<p>{setting}; at most the {figures.MAX_BARS} commonest features.</p>
{bought}
<h2>Calibration</h2>
<p>{setting}. Points are groups of about equal size, with 95% intervals.</p>
{paragraphs(about_probabilities(schema, model.own_stop.decision))}
{calibration}
<h2>The first cases, step by step</h2>
{_cases(assessment)}"""
    return document(f"afakit: {source}", body, STYLE)
