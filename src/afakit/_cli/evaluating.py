"""``afakit evaluate``."""

import json
import math
from pathlib import Path

from afakit._cli.outputs import check_output, is_page
from afakit._cli.terminal import progress_bar, tell
from afakit._core.evaluator import evaluate
from afakit._core.files import write_text
from afakit._core.training import report_progress
from afakit._estimators.estimators import load
from afakit._reports.scoring import labelled_rows, results_table, summary
from afakit._spreadsheets.case_file import read_labelled_cases
from afakit._spreadsheets.training_file import about


def evaluate_file(
    model_file: Path,
    data: Path,
    budgets: list[float],
    as_json: bool,
    report: Path | None,
    target: str | None,
    sheet: str | None,
) -> None:
    if report:
        check_output(report, "an HTML page", is_page, model_file, data)
    if not all(map(math.isfinite, budgets)):
        raise ValueError("A budget must be a finite number.")
    model = load(model_file)
    fitted = model._fitted
    layout = fitted.layout
    target = (target or model._target_name) if layout.problem.task.supervised else None
    if layout.problem.task.supervised and target is None:
        raise ValueError("This model does not know its target's name. Give it with --target.")
    with about(data):
        frame, y, answers = read_labelled_cases(data, layout, target, sheet)
        rows = labelled_rows(layout, frame, answers)

    asked: list[float | None] = [*budgets] or [None]
    results = []
    traces = []
    with progress_bar("Evaluating"), fitted.running_on("cpu"):
        for number, budget in enumerate(asked):
            report_progress("budgets", number / len(asked))
            policy, cap = fitted.acting(budget)
            traces.append(evaluate(policy, rows, cap, fitted.seed))
            results.append(summary(layout, traces[-1], rows, budget))
        if report:
            from afakit._reports.page import render

            write_text(report, render(fitted, data.name, frame, y, rows, results, traces[0]))
    if as_json:
        print(json.dumps({"results": results}))
    else:
        table = results_table(results)
        print(table.to_string(index=False, float_format="{:.4g}".format))
    if report:
        tell(f"Wrote {report}.")
