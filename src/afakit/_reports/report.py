"""The HTML report on a model and a user's rows: the values for templates/report.html."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from afakit._reports import figures, summary
from afakit._reports.assessment import (
    MODEL,
    OWN_STOP,
    SUGGESTED,
    Assessment,
    Curves,
    Scored,
    fixed_order,
    guarantees_agreement,
    rival_of,
)
from afakit._reports.fixed_form import about_fixed_form
from afakit._reports.headline import headline, keeps_own_stop
from afakit._reports.pages import render
from afakit._reports.style import use_style
from afakit._reports.summary import Entry, Measure
from afakit._reports.wording import (
    about_probabilities,
    about_the_model,
    amount,
    class_names,
    in_full,
    labelled,
    percent,
    percentage,
    short,
)
from afakit._tables.columns import Column

MAX_BARS = 30


class Example(NamedTuple):
    line: int  # in the user's file, or the row's position in a table
    truth: str | None
    steps: pd.DataFrame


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
    values = assessment.folds[0].values
    for row, steps in assessment.first_steps.groupby("row"):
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


def _table(points: Sequence[Scored], shown: Sequence[Measure]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Mean spend": short(scored.spend)} | {each.label: each.text(scored) for each in shown}
        for scored in points
    )


def levels(curve: Sequence[Scored], shown: Sequence[Measure]) -> pd.DataFrame:
    """The points of a curve at which something changes, of which one can be chosen."""
    by_spend = {scored.spend: scored for scored in curve}
    table = _table([by_spend[spend] for spend in sorted(by_spend)], shown)
    quality = table.drop(columns="Mean spend")
    return table[(quality != quality.shift()).any(axis=1)]


def alternatives(found: Curves, rival: str, shown: Sequence[Measure]) -> pd.DataFrame:
    """The model at its own stop, its rival on either side of that, and every single point."""
    (own,) = found[OWN_STOP]
    points = [(f"{MODEL}, {OWN_STOP.lower()}", own)]
    if not keeps_own_stop(found):
        points.append((f"{MODEL}, {SUGGESTED.lower()}", found[SUGGESTED][0]))
    by_spend = {scored.spend: scored for scored in found[rival]}
    less = sorted(spend for spend in by_spend if spend <= own.spend)
    more = sorted(spend for spend in by_spend if spend >= own.spend)
    points += [(rival, by_spend[spend]) for spend in sorted({*less[-1:], *more[:1]})]
    for role, curve in found.items():
        if len(curve) == 1 and role not in (OWN_STOP, SUGGESTED, rival):
            points.append((role, curve[0]))
    roles, scored = zip(*points, strict=True)
    table = _table(scored, shown)
    table.insert(0, "Policy", roles)
    return table


def _purchases(assessment: Assessment) -> list[tuple[str, str]]:
    """The commonest first, with the share of cases that bought each."""
    shares, columns = assessment.bought.mean(0), assessment.model.schema.columns
    names = [labelled(each.name, each.label) for each in columns]
    places = np.argsort(-shares, kind="stable")[:MAX_BARS]
    return [(names[place], percentage(shares[place])) for place in places if shares[place]]


def _about_rows(assessment: Assessment) -> str:
    methods = " or ".join(sorted({fold.model.policy.label for fold in assessment.folds}))
    said = f"Method: {methods}. {len(assessment.bought):,} rows"
    if len(assessment.folds) == 1:
        return f"{said}. If the model was fitted on these same rows, every figure here is too good."
    return (
        f"{said} in {len(assessment.folds)} folds, each judged by a model that never saw it. "
        "The fixed order and the cases that are listed are those of the first fold."
    )


class Report(NamedTuple):
    assessment: Assessment
    curves: Curves
    results: list[Entry]  # the first is the one that is looked at in detail
    observed: Entry | None
    watched: int | None  # the class whose recall is followed
    source: str | None  # the name of the file that the rows came from

    @property
    def measures(self) -> list[Measure]:
        schema = self.assessment.model.schema
        return summary.measures(schema, self.curves[OWN_STOP][0], self.watched)

    def plot(self, shown: Sequence[Measure], figure: Figure | None = None) -> Figure:
        with mpl.rc_context():
            use_style()
            rival = rival_of(self.assessment.model)
            return figures.quality_against_spend(self.curves, shown, rival, figure)

    def _findings(self) -> dict[str, Any]:
        """The values for templates/findings.html."""
        model, shown, first = self.assessment.model, self.measures, self.results[0]
        rows = len(self.curves[OWN_STOP][0].cost)
        return {
            "headline": headline(self.assessment, self.curves, self.watched),
            "cautions": list(summary.cautions(first)),
            "remarks": [_about_rows(self.assessment), *about_the_model(model)],
            "rival": rival_of(model),
            "fixed_form": about_fixed_form(self.assessment),
            "alternatives": alternatives(self.curves, rival_of(model), shown),
            "sample": rows if rows < len(self.assessment.bought) else None,
            "curves": [(each.label, figures.in_base64(self.plot([each]))) for each in shown],
            "setting": summary.setting(first),
            "subgroups": list(summary.subgroup_tables(first)),
            "overview": summary.overview(self.results, self.observed).rename(
                columns=lambda name: name.replace("_", " ")
            ),
            "has_budgets": any(entry["budget"] is not None for entry in self.results),
        }

    def for_notebook(self) -> str:
        return render("notebook.html", **self._findings())

    def page(self) -> str:
        assessment, model = self.assessment, self.assessment.model
        scored = assessment.by_budget[0]
        if has_reference := scored.reference is not None:  # its answers are what was learned
            scored = summary.against_reference(scored)
        with mpl.rc_context():
            use_style()
            calibration = figures.calibration(model.schema, scored)
        return render(
            "report.html",
            **self._findings(),
            model=model,
            guarantees_agreement=guarantees_agreement(model),
            has_reference=has_reference,
            source=self.source,
            levels=levels(self.curves[MODEL], self.measures),
            fixed_order=[
                (at.features, amount(at.spent)) for at in fixed_order(assessment.folds[0])
            ],
            purchases=_purchases(assessment),
            max_bars=MAX_BARS,
            notes=summary.notes(self.results[0], model.problem.task.name),
            details=[(summary.setting(entry), summary.details(entry)) for entry in self.results],
            calibration=figures.in_base64(calibration),
            about_probabilities=about_probabilities(model.schema, model.own_stop.decision),
            cases=_examples(assessment),
        )
