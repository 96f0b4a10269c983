"""``afakit fit``."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from afakit._cli.flags import parse_method_params, parse_requires, parse_shared_costs
from afakit._cli.outputs import check_output, is_model
from afakit._cli.terminal import progress_bar, tell
from afakit._preprocessing.names import Names
from afakit._preprocessing.prices import price_list
from afakit._spreadsheets.price_file import Prices, read_prices
from afakit._spreadsheets.training_file import (
    MOST_NUMERIC_CLASSES,
    TargetColumn,
    about,
    read_training_file,
)

if TYPE_CHECKING:
    from afakit._estimators.base import Acquirer
    from afakit._preprocessing.layout import Layout
    from afakit._preprocessing.preparing import Prepared


@dataclass(frozen=True)
class FitCommand:
    """The command's options, as they were typed."""

    data: Path
    out: Path
    target: str | None
    costs: Path | None
    shared_costs: list[str]
    requires: list[str]
    max_rounds: int | None
    method: str
    method_params: list[str]
    max_budget: float | None
    alpha: float | None
    task: str
    categorical: list[str]
    drop: list[str]
    subject: str | None
    missing: list[str] | None
    decimal: str | None
    sheet: str | None
    balanced: bool
    time_order: bool
    seed: int


class ReadyToTrain(NamedTuple):
    model: "Acquirer"
    layout: "Layout"
    data: "Prepared"
    seed: int
    target_name: str | None


def _task(choice: str, y: pd.Series | None) -> str:
    if y is None:
        return "reconstruction"
    numeric = pd.api.types.is_numeric_dtype(y)
    if choice == "regression" and not numeric:
        raise ValueError(
            f"Regression needs numbers, and {y.name!r} holds text such as {y.iloc[0]!r}."
        )
    if choice != "auto":
        return choice
    many = numeric and (y.nunique() > MOST_NUMERIC_CLASSES or (y % 1 != 0).any())
    return "regression" if many else "classification"


def _merged(flag: str, listed: dict[str, Any] | None, typed: dict[str, Any]) -> Any:
    """What the price list says, and what a flag adds to it."""
    listed = listed or {}
    if repeated := [name for name in typed if name in Names(listed)]:
        raise ValueError(f"{flag} gives {repeated[0]!r}, and so does the price list.")
    return (listed | typed) or None


def _prices(command: FitCommand, columns: list[str]) -> Prices:
    prices = Prices()
    if command.costs:
        with about(command.costs):
            prices = read_prices(command.costs, columns, command.decimal)
            price_list(columns, *prices)  # so that a mistake names the file
    known = [*columns, *(prices.feature_groups or ())]
    shared_costs = parse_shared_costs(command.shared_costs, known)
    requires = parse_requires(command.requires, known)
    return prices._replace(
        shared_costs=_merged("--shared-costs", prices.shared_costs, shared_costs),
        requires=_merged("--requires", prices.requires, requires),
    )


def _with_target(layout: "Layout", target: TargetColumn, y: pd.Series) -> "Layout":
    """So that other files' targets are read as this one's, and labels are printed as spelled."""
    spellings = None
    if layout.classes is not None:
        written = target.cells.astype(str).str.strip()
        commonest = written.groupby(y.to_numpy()).agg(lambda texts: texts.value_counts().idxmax())
        spellings = tuple(commonest[label] for label in layout.classes)
    return replace(
        layout, target=replace(layout.target, reading=target.reading, spellings=spellings)
    )


def read_and_describe(command: FitCommand) -> ReadyToTrain:
    """All that comes before training. The file's cells are let go of on return."""
    check_output(command.out, "a saved model", is_model, command.data, command.costs)
    method_params = parse_method_params(command.method_params)
    features, target, subjects = read_training_file(
        command.data,
        command.target,
        categorical=command.categorical,
        drop=command.drop,
        subject=command.subject,
        missing=command.missing,
        decimal=command.decimal,
        sheet=command.sheet,
    )
    prices = _prices(command, list(features.columns))
    price_list(list(features.columns), *prices)  # a mistake in a flag is not the table's
    y = None if target is None else target.values
    task = _task(command.task, y)
    if y is not None and y.nunique() == 1:
        raise ValueError(
            f"The target {y.name!r} has only one class or value: there is nothing to learn."
        )
    if task == "classification" and y is not None and y.dtype == float:
        y = y.astype(str)

    from afakit._cli.describing import describe  # torch loads once the files are sound
    from afakit._estimators.estimators import ESTIMATORS
    from afakit._estimators.options import Options

    model = ESTIMATORS[task](
        method=command.method,
        method_params=method_params or None,
        max_rounds=command.max_rounds,
        max_budget=command.max_budget,
        alpha=command.alpha,
        categorical=[name for name in command.categorical if name in Names(features.columns)]
        or None,
        missing=command.missing,
        decimal=command.decimal,
        time_order=command.time_order,
        class_weight="balanced" if command.balanced else None,
        random_state=command.seed,
        **prices._asdict(),
    )
    Options.from_params(model.get_params())  # nor is a mistake in these
    seed = model._draw_seed()
    notes = [] if target is None else list(target.notes)
    with about(command.data):
        layout, data = model._prepare(features, y, subjects, seed, report=notes.extend)
    if target is not None and y is not None:
        layout = _with_target(layout, target, y)
    describe(layout, len(features), y, notes)
    return ReadyToTrain(model, layout, data, seed, None if y is None else str(y.name))


def fit_file(command: FitCommand) -> None:
    model, layout, data, seed, target_name = read_and_describe(command)
    with progress_bar("Training"):
        fitted = model._train(layout, data, seed)
    model._adopt(fitted, has_feature_names=True, target_name=target_name)
    model.save(command.out)
    tell(
        f"Saved {command.out}: method {model.method_}, alpha {model.alpha_:.3g}, "
        f"budgets up to {model.max_budget_:g}."
    )
