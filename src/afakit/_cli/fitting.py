"""``afakit fit``."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afakit._cli.flags import parse_method_params, parse_requires, parse_shared_costs
from afakit._cli.terminal import check_output, progress_bar, tell
from afakit._preprocessing.columns import Column, infer_columns
from afakit._preprocessing.names import Names
from afakit._preprocessing.prices import PriceList, price_list
from afakit._preprocessing.suspects import suspects
from afakit._spreadsheets.price_file import Prices, read_prices
from afakit._spreadsheets.training_file import about, read_labelled

MOST_NUMERIC_CLASSES = 20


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
    balanced: bool
    time_order: bool
    seed: int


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
            prices = read_prices(command.costs, columns)
            price_list(columns, *prices)  # so that a mistake names the file
    known = [*columns, *(prices.feature_groups or ())]
    shared_costs = parse_shared_costs(command.shared_costs, known)
    requires = parse_requires(command.requires, known)
    return prices._replace(
        shared_costs=_merged("--shared-costs", prices.shared_costs, shared_costs),
        requires=_merged("--requires", prices.requires, requires),
    )


def _kind_of(column: Column, values: pd.Series) -> str:
    if values.isna().all():
        return "empty"
    if column.levels is None:
        return f"number, {values.min():g} to {values.max():g}"
    some = [str(level)[:20] for level in column.levels[:5]]
    if len(column.levels) > 5:
        some.append("...")
    return f"{len(column.levels)} categories ({', '.join(some)})"


def _describe(features: pd.DataFrame, prices: PriceList) -> None:
    width = min(max(map(len, features.columns)), 30)
    for column, group in zip(infer_columns(features), prices.group_of, strict=True):
        values = features[column.name]
        kind = _kind_of(column, values)
        if gaps := values.isna().sum():
            kind += f"; {gaps:,} missing"
        tell(f"  {column.name:<{width}}  price {prices.prices[group]:<7g} {kind}")

    def members(*groups: int) -> str:
        return ", ".join(features.columns[np.isin(prices.group_of, groups)])

    for name, fee, groups in prices.shared_costs:
        tell(f"  {name}: {fee:g}, paid once with the first of {members(*groups)}")
    for group, prerequisite in prices.requires:
        tell(f"  {members(group)} requires {members(prerequisite)}")


def fit_file(command: FitCommand) -> None:
    check_output(command.out, command.data, command.costs)
    method_params = parse_method_params(command.method_params)
    features, y, subjects = read_labelled(
        command.data,
        command.target,
        categorical=command.categorical,
        drop=command.drop,
        subject=command.subject,
    )
    prices = _prices(command, list(features.columns))
    by_group = price_list(list(features.columns), *prices)
    task = _task(command.task, y)
    if y is not None and y.nunique() == 1:
        raise ValueError(
            f"The target {y.name!r} has only one class or value: there is nothing to learn."
        )
    if task == "classification" and y is not None and y.dtype == float:
        y = y.astype(str)

    from afakit._estimators.estimators import ESTIMATORS  # torch loads once the files are sound
    from afakit._estimators.options import Options

    model = ESTIMATORS[task](
        method=command.method,
        method_params=method_params or None,
        max_rounds=command.max_rounds,
        max_budget=command.max_budget,
        alpha=command.alpha,
        time_order=command.time_order,
        class_weight="balanced" if command.balanced else None,
        random_state=command.seed,
        **prices._asdict(),
    )
    Options.from_params(model.get_params())  # a mistake comes before the description
    of_target = "" if y is None else f" of {y.name!r}, which has {y.nunique():,} values"
    tell(f"Read {len(features):,} rows. Task: {task}{of_target}.")
    _describe(features, by_group)
    for suspicion in suspects(features, y, task == "classification"):
        tell(f"Warning: {suspicion} Use --drop to leave it out.")
    with progress_bar("Training"):
        model.fit(features, y, subjects)
    model.save(command.out)
    tell(
        f"Saved {command.out}: method {model.method_}, alpha {model.alpha_:.3g}, "
        f"budgets up to {model.max_budget_:g}."
    )
