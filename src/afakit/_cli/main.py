"""The commands and their options. Each imports its work only when run, so that help is instant."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from afakit import __version__
from afakit._cli.options import (
    AsJson,
    Baseline,
    Budgets,
    By,
    Data,
    Model,
    Positive,
    Report,
    Sheet,
    Training,
    with_training_options,
)
from afakit._cli.output import reporting_errors

app = typer.Typer(
    help="Decide, case by case, what to measure next, when to stop and what to predict.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    """The program ``afakit``.

    Imports make many objects that live to the end. The garbage collector would spend much of a
    short command's time on them, so it waits for the imports and never looks at what they made.
    """
    gc.disable()
    try:
        app(prog_name="afakit")
    finally:
        gc.freeze()


@contextmanager
def _working() -> Iterator[None]:
    """Around a command's work, after its imports."""
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
    with reporting_errors():
        yield


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"afakit {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
@with_training_options
def fit(
    training: Training, out: Annotated[Path, typer.Option(help="Where to save the model.")]
) -> None:
    """Learn a policy from a table and a price list, and save it."""
    from afakit._cli.fit import fit_file

    with _working():
        fit_file(training, out)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    budget: Budgets = None,
    by: By = None,
    baseline: Baseline = None,
    json: AsJson = False,
    report: Report = None,
    target: Annotated[
        list[str] | None,
        typer.Option(help="The true answers. By default, the column or columns that were fitted."),
    ] = None,
    positive: Positive = None,
    sheet: Sheet = None,
) -> None:
    """Replay a policy on rows with known answers: what it spends, and how good it is."""
    from afakit._cli.evaluate import evaluate_file
    from afakit._cli.results import Wanted

    with _working():
        evaluate_file(
            model, data, Wanted(budget, by, baseline, json, report), target, positive, sheet
        )


@app.command()
@with_training_options
def cross_validate(
    training: Training,
    folds: Annotated[int, typer.Option(min=2, help="How many parts to divide the rows into.")] = 5,
    budget: Budgets = None,
    by: By = None,
    baseline: Baseline = None,
    json: AsJson = False,
    report: Report = None,
) -> None:
    """Judge what `fit` would learn from one file, each row by a model that never saw it."""
    from afakit._cli.cross_validate import cross_validate_file
    from afakit._cli.results import Wanted

    with _working():
        cross_validate_file(training, folds, Wanted(budget, by, baseline, json, report))


@app.command()
def protocol(
    model: Model,
    out: Annotated[
        Path | None,
        typer.Option(help="Write a page that shows the chart and asks the questions, offline."),
    ] = None,
    json: AsJson = False,
) -> None:
    """Print the model's decision tree as a flowchart that a person can follow."""
    if out and json:
        raise typer.BadParameter("give --out or --json, and not both.")
    from afakit._cli.protocol import chart

    with _working():
        chart(model, out, as_json=json)


@app.command(name="next")
def next_(
    model: Model,
    cases: Annotated[
        Path, typer.Argument(help="One case a row. An empty cell is not measured yet.")
    ],
    budget: Annotated[
        float | None,
        typer.Option(min=0, help="What each case may still spend. By default the policy decides."),
    ] = None,
    unavailable: Annotated[
        str, typer.Option(help="The cell text that means: cannot be had.")
    ] = "!",
    sheet: Sheet = None,
) -> None:
    """Print, as CSV, what to measure next for each case, and the prediction so far."""
    from afakit._cli.next import advise_file

    with _working():
        advise_file(model, cases, budget, unavailable, sheet, sys.stdout)


@app.command()
def ask(
    model: Model,
    budget: Annotated[
        float | None,
        typer.Option(min=0, help="The most that a case may spend. By default the policy decides."),
    ] = None,
) -> None:
    """Go through one case, question by question."""
    from afakit._cli.ask import interview

    with _working():
        interview(model, budget)


@app.command()
def serve(
    model: Model,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs a secret in AFAKIT_TOKEN.")
    ] = "127.0.0.1",
    log: Annotated[
        Path | None, typer.Option(help="Append finished cases to this CSV file.")
    ] = None,
) -> None:
    """Answer other programs in JSON, and ask people the questions in a browser."""
    from afakit._cli.serve import serve_file

    with _working():
        serve_file(model, host, port, log)
