"""``afakit fit``."""

from pathlib import Path
from typing import Any

import pandas as pd

from afakit._cli.terminal import check_output, progress_bar, tell
from afakit._tables.columns import infer_columns
from afakit._tables.prices import price_list, read_costs
from afakit._tables.suspects import suspects
from afakit._tables.training_file import about, read_labelled

MOST_NUMERIC_CLASSES = 20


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


def _describe(features: pd.DataFrame, prices: list[float]) -> None:
    width = min(max(map(len, features.columns)), 30)
    for column, price in zip(infer_columns(features), prices, strict=True):
        values = features[column.name]
        if values.isna().all():
            kind = "empty"
        elif column.levels is None:
            kind = f"number, {values.min():g} to {values.max():g}"
        else:
            some = ", ".join(str(level)[:20] for level in column.levels[:5])
            kind = f"{len(column.levels)} categories ({some}{', ...' * (len(column.levels) > 5)})"
        gaps = f"; {values.isna().sum():,} missing" * bool(values.isna().any())
        tell(f"  {column.name:<{width}}  price {price:<7g} {kind}{gaps}")


def fit_file(
    data: Path,
    out: Path,
    target: str | None,
    costs_file: Path | None,
    task: str,
    settings: dict[str, Any],
    categorical: list[str],
    drop: list[str],
    subject: str | None,
) -> None:
    check_output(out, data, costs_file)
    features, y, subjects = read_labelled(
        data, target, categorical=categorical, drop=drop, subject=subject
    )
    with about(costs_file or data):
        costs, groups = read_costs(costs_file) if costs_file else (None, None)
        group_of, prices = price_list(list(features.columns), costs, groups)
    task = _task(task, y)
    if y is not None and y.nunique() == 1:
        raise ValueError(
            f"The target {y.name!r} has only one class or value: there is nothing to learn."
        )
    if task == "classification" and y is not None and y.dtype == float:
        y = y.astype(str)

    from afakit._modelling.estimators import ESTIMATORS  # torch loads once the files are sound
    from afakit._modelling.selection import check_choices

    model = ESTIMATORS[task](costs=costs, feature_groups=groups, **settings)
    check_choices(model.get_params())
    tell(
        f"Read {len(features):,} rows. Task: {task}"
        + ("." if y is None else f" of {y.name!r}, which has {y.nunique():,} values.")
    )
    _describe(features, [prices[group] for group in group_of])
    for suspicion in suspects(features, y, task == "classification"):
        tell(f"Warning: {suspicion} Use --drop to leave it out.")
    with progress_bar("Training"):
        model.fit(features, y, subjects)
    model.save(out)
    tell(
        f"Saved {out}: method {model.method_}, alpha {model.alpha_:.3g}, "
        f"budgets up to {model.max_budget_:g}."
    )
