"""One self-contained page about a model on a user's rows. All of the user's text is escaped."""

import base64
import io
from html import escape
from typing import Any

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from afakit._core.evaluator import Trace
from afakit._core.problem import Rows
from afakit._estimators.fitted import Fitted
from afakit._estimators.replay import Acquisition
from afakit._reports import figures
from afakit._reports.scoring import results_table
from afakit._reports.style import use_style

CASES = 3
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222 }
body { max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
img { max-width: 100% }
table { border-collapse: collapse; margin: .5rem 0 1rem }
th, td { padding: .2rem .8rem; border-bottom: 1px solid #ddd; text-align: left }
h2 { margin-top: 2.2rem } h3 { margin-bottom: 0; font-size: 1rem }
"""


def _image(figure: Figure, description: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=130)
    encoded = base64.b64encode(buffer.getvalue()).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{encoded}">'


def _table(table: pd.DataFrame) -> str:
    return table.to_html(
        index=False, border=0, escape=True, na_rep="", float_format="{:.4g}".format, justify="left"
    )


def _value(value: Any) -> str:
    if pd.isna(value):
        return "not available"
    return f"{value:g}" if isinstance(value, float) else str(value)


def _measured(fitted: Fitted, cells: pd.Series, bought: tuple[str, ...]) -> str:
    names = fitted.layout.names
    return ", ".join(f"{name} = {_value(cells.iloc[names.position(name)])}" for name in bought)


def _cases(
    fitted: Fitted, acquisition: Acquisition, frame: pd.DataFrame, y: pd.Series | None
) -> str:
    parts = []
    for row, steps in acquisition._steps(CASES).groupby("row"):
        measured = [_measured(fitted, frame.iloc[row], bought) for bought in steps.features]
        table = pd.DataFrame({"step": steps.step, "measured": measured, "spent": steps.cost})
        if y is not None:
            table["prediction"] = fitted.layout.spelled(steps.prediction.to_numpy())
        if acquisition.probabilities is not None:
            n_classes = acquisition.probabilities.shape[1]
            confidence = steps.iloc[:, -n_classes:].max(axis=1)
            table["confidence"] = confidence.map("{:.0%}".format)
        truth = "" if y is None else f", whose true answer is {escape(_value(y.iloc[row]))}"
        parts.append(f"<h3>Line {frame.index[row]}{truth}</h3>{_table(table)}")
    return "\n".join(parts)


def render(
    fitted: Fitted,
    source: str,
    frame: pd.DataFrame,
    y: pd.Series | None,
    rows: Rows,
    results: list[dict[str, Any]],
    trace: Trace,
) -> str:
    """``trace`` belongs to the first of the ``results``, and is the one looked at in detail."""
    acquisition = Acquisition(fitted.layout, trace, frame)
    table = results_table(results)
    budget = results[0]["budget"]
    setting = "With the model's own stop" if budget is None else f"With a budget of {budget:g}"
    names = fitted.layout.names.names
    with mpl.rc_context():
        use_style()
        curve = _image(figures.quality_against_spend(fitted, rows), "Quality against spend")
        bought = _image(figures.purchases(names, acquisition), "Purchases by feature")
        calibration = _image(figures.calibration(fitted, trace, rows), "Calibration")
    return f"""<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>afakit: {escape(source)}</title><style>{STYLE}</style></head><body>
<h1>What to measure: {escape(source)}</h1>
<p>Method: {escape(fitted.policy.label)}. {len(rows):,} rows.
If the model was fitted on these same rows, every figure here is too good.</p>
{_table(table.rename(columns=lambda name: name.replace("_", " ")))}
<h2>Quality against spend</h2>
<p>Each point caps every case's spend. Bands are 95% intervals over these rows.</p>
{curve}
<h2>What gets bought</h2>
<p>{setting}; at most the {figures.MOST_BARS} commonest features.</p>
{bought}
<h2>Calibration</h2>
<p>{setting}. Points are groups of equal size, with 95% intervals.</p>
{calibration}
<h2>The first cases, step by step</h2>
{_cases(fitted, acquisition, frame, y)}
</body></html>
"""
