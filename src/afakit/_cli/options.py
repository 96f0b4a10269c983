"""The options that several commands share. Nothing slow is imported, so that help is instant."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

Model = Annotated[Path, typer.Argument(help="A model that `afakit fit` saved.")]
Data = Annotated[
    Path, typer.Argument(help="A CSV, .xlsx or Parquet file with a header, one case a row.")
]
Sheet = Annotated[
    str | None,
    typer.Option(help="The sheet of a workbook. By default, the one that holds the columns."),
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="The class to be found, whose F1 and recall are shown."),
]
Budgets = Annotated[
    list[float] | None,
    typer.Option(
        min=0, help="A cap on each case's spend. Repeatable. By default the policy decides."
    ),
]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="Also judge each subgroup by this column. Repeatable."),
]
Baseline = Annotated[
    str | None,
    typer.Option(
        metavar="observed", help="Compare with what the values in these rows really cost."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs.")]
Report = Annotated[Path | None, typer.Option(help="Also write a self-contained HTML page here.")]


class TaskChoice(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"
    reconstruction = "reconstruction"


@dataclass(frozen=True)
class Training:
    """The options of ``fit`` and ``cross-validate``, as they were typed."""

    data: Data
    target: Annotated[
        list[str] | None,
        typer.Option(
            help="The column to predict. Only reconstruction has none. Repeat it to predict "
            "several numbers at once."
        ),
    ] = None
    positive: Positive = None
    costs: Annotated[
        Path | None,
        typer.Option(
            help="A price list, with the columns feature and cost, and optionally group, shared, "
            "shared_cost, requires, label, unit, choices and missing. Unlisted features cost 1."
        ),
    ] = None
    shared_costs: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=PRICE:A,B",
            help="A cost that is paid once, with the first of these features. Repeatable.",
        ),
    ] = None
    requires: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FEATURE=A,B",
            help="A feature that is only on offer once these are in hand. Repeatable.",
        ),
    ] = None
    max_rounds: Annotated[
        int | None,
        typer.Option(min=1, help="The most orders per case. Each may hold several features."),
    ] = None
    method: Annotated[
        str,
        typer.Option(
            help="auto, adaptive, cascade, greedy, static, random, planner, tree, forward, gdfs, "
            "gsmrl, genex, eddi or jafa."
        ),
    ] = "auto"
    method_params: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="One of that method's own settings. Repeatable."),
    ] = None
    max_budget: Annotated[
        float | None, typer.Option(min=0, help="The largest budget to train for.")
    ] = None
    alpha: Annotated[
        float | None,
        typer.Option(min=0, help="The loss that one unit of cost is worth. Higher stops sooner."),
    ] = None
    mean_budget: Annotated[
        float | None,
        typer.Option(min=0, help="Instead of --alpha: the average spend at which to aim."),
    ] = None
    error_costs: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=COST",
            help="What a mistake on a case of this class costs. Others cost 1. Repeatable.",
        ),
    ] = None
    min_recall: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=SHARE",
            help="Guarantee to find at least this share of a class, such as 0.95. Repeatable.",
        ),
    ] = None
    coverage: Annotated[
        float | None,
        typer.Option(
            help="Guarantee a set of classes, or an interval, that holds the truth in this share "
            "of cases, such as 0.9."
        ),
    ] = None
    task: Annotated[
        TaskChoice,
        typer.Option(help="auto: regression for fractions, over 20 numbers, or a sum score."),
    ] = TaskChoice.auto
    categorical: Annotated[
        list[str] | None,
        typer.Option(help="A column whose numbers are category codes. Repeatable."),
    ] = None
    informative_gaps: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL",
            help="A column in which no value is itself an answer, such as a refusal. Repeatable.",
        ),
    ] = None
    drop: Annotated[list[str] | None, typer.Option(help="A column to ignore. Repeatable.")] = None
    subject: Annotated[
        str | None, typer.Option(help="A column that says which rows are the same person's.")
    ] = None
    missing: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[COL=]TEXT",
            help="A word or code that means not measured, in one column or in all: pain=99, or "
            "999. Repeatable. With no text, as in region=, NA stays an answer.",
        ),
    ] = None
    decimal: Annotated[
        str | None,
        typer.Option(
            metavar="MARK", help="The decimal mark, . or , where the file does not show it."
        ),
    ] = None
    sheet: Sheet = None
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Weigh rare classes as much as common ones.")
    ] = False
    time_order: Annotated[
        bool, typer.Option("--time-order", help="Columns can only be bought from left to right.")
    ] = False
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, help="Seeds the validation split and the training.")
    ] = 0

    def __post_init__(self) -> None:
        if (not self.target) != (self.task == TaskChoice.reconstruction):
            raise typer.BadParameter("give --target, or --task reconstruction without it.")


def with_training_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of `Training` in place of the command's first parameter."""
    shared = inspect.signature(Training).parameters
    _, *own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**typed: Any) -> None:
        command(Training(**{name: typed.pop(name) for name in shared}), **typed)

    parameters = [item.replace(kind=item.KEYWORD_ONLY) for item in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in parameters}
    return run
