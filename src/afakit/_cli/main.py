"""The commands and their options. Each imports its work only when run, so that help is instant."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from afakit import __version__
from afakit._cli.terminal import reporting_errors

app = typer.Typer(
    help="Decide, case by case, what to measure next, when to stop and what to predict.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Model = Annotated[Path, typer.Argument(help="A model that `afakit fit` saved.")]
Data = Annotated[
    Path, typer.Argument(help="A CSV, .xlsx or Parquet file with a header, one case a row.")
]
Sheet = Annotated[
    str | None,
    typer.Option(help="The sheet of a workbook. By default, the one that holds the columns."),
]
Budget = Annotated[
    float | None,
    typer.Option(min=0, help="The most that a case may spend. By default the policy decides."),
]


class TaskChoice(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"
    reconstruction = "reconstruction"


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
def fit(
    data: Data,
    out: Annotated[Path, typer.Option(help="Where to save the model.")],
    target: Annotated[
        str | None, typer.Option(help="The column to predict. Only reconstruction has none.")
    ] = None,
    costs: Annotated[
        Path | None,
        typer.Option(
            help="A price list, with the columns feature and cost, and optionally group, shared, "
            "shared_cost and requires. Unlisted features cost 1."
        ),
    ] = None,
    shared_costs: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=PRICE:A,B",
            help="A cost that is paid once, with the first of these features. Repeatable.",
        ),
    ] = None,
    requires: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FEATURE=A,B",
            help="A feature that is only on offer once these are in hand. Repeatable.",
        ),
    ] = None,
    max_rounds: Annotated[
        int | None,
        typer.Option(min=1, help="The most orders per case. Each may hold several features."),
    ] = None,
    method: Annotated[
        str,
        typer.Option(
            help="auto, greedy, static, random, planner, tree, forward, gdfs, gsmrl, genex, eddi "
            "or jafa."
        ),
    ] = "auto",
    method_params: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="One of that method's own settings. Repeatable."),
    ] = None,
    max_budget: Annotated[
        float | None, typer.Option(min=0, help="The largest budget to train for.")
    ] = None,
    alpha: Annotated[
        float | None,
        typer.Option(min=0, help="The loss that one unit of cost is worth. Higher stops sooner."),
    ] = None,
    task: Annotated[
        TaskChoice,
        typer.Option(help="auto: regression if the target has fractions or over 20 numbers."),
    ] = TaskChoice.auto,
    categorical: Annotated[
        list[str] | None,
        typer.Option(help="A column whose numbers are category codes. Repeatable."),
    ] = None,
    drop: Annotated[list[str] | None, typer.Option(help="A column to ignore. Repeatable.")] = None,
    subject: Annotated[
        str | None, typer.Option(help="A column that says which rows are the same person's.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT",
            help="A word or code that means not measured, such as 999. Repeatable. "
            'In columns of text, words replace the usual ones, so "" keeps NA as an answer.',
        ),
    ] = None,
    decimal: Annotated[
        str | None,
        typer.Option(
            metavar="MARK", help="The decimal mark, . or , where the file does not show it."
        ),
    ] = None,
    sheet: Sheet = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Weigh rare classes as much as common ones.")
    ] = False,
    time_order: Annotated[
        bool, typer.Option("--time-order", help="Columns can only be bought from left to right.")
    ] = False,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Seeds the validation split and the training.")
    ] = 0,
) -> None:
    """Learn a policy from a table and a price list, and save it."""
    if (target is None) != (task == TaskChoice.reconstruction):
        raise typer.BadParameter("give --target, or --task reconstruction without it.")
    with reporting_errors():
        from afakit._cli.fitting import FitCommand, fit_file

        command = FitCommand(
            data=data,
            out=out,
            target=target,
            costs=costs,
            shared_costs=shared_costs or [],
            requires=requires or [],
            max_rounds=max_rounds,
            method=method,
            method_params=method_params or [],
            max_budget=max_budget,
            alpha=alpha,
            task=task.value,
            categorical=categorical or [],
            drop=drop or [],
            subject=subject,
            missing=missing or None,
            decimal=decimal,
            sheet=sheet,
            balanced=balanced,
            time_order=time_order,
            seed=seed,
        )
        fit_file(command)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    budget: Annotated[
        list[float] | None,
        typer.Option(
            min=0, help="A cap on each case's spend. Repeatable. By default the policy decides."
        ),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
    report: Annotated[
        Path | None, typer.Option(help="Also write a self-contained HTML page here.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(help="The true answers. By default, the column that was fitted.")
    ] = None,
    sheet: Sheet = None,
) -> None:
    """Replay a policy on rows with known answers: what it spends, and how good it is."""
    with reporting_errors():
        from afakit._cli.evaluating import evaluate_file

        evaluate_file(model, data, budget or [], json, report, target, sheet)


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
    with reporting_errors():
        from afakit._cli.advising import advise_file

        advise_file(model, cases, budget, unavailable, sheet, sys.stdout)


@app.command()
def ask(model: Model, budget: Budget = None) -> None:
    """Go through one case, question by question."""
    with reporting_errors():
        from afakit._cli.asking import interview

        interview(model, budget)
