"""What ``fit`` and ``cross-validate`` do before training: read the table, and describe it.

Torch is imported only once the files are sound, so that a mistake in them is named at once.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from afakit._cli.flags import (
    class_place,
    parse_by_class,
    parse_method_params,
    parse_requires,
    parse_shared_costs,
)
from afakit._cli.options import Training
from afakit._cli.output import tell
from afakit._preprocessing.names import Names
from afakit._tables.columns import Column
from afakit._tables.notes import Note, about
from afakit._tables.price_file import Prices, read_prices
from afakit._tables.training_file import MAX_NUMERIC_CLASSES, TargetColumn, read_training_file

if TYPE_CHECKING:
    from afakit._estimators.base import Acquirer
    from afakit._preprocessing.prepare import Prepared
    from afakit._tables.schema import Schema

MAX_LISTED = 5  # categories of a column
MAX_LISTED_CLASSES = 20
MIN_SCORES = 6  # a target with fewer different whole numbers holds classes
MAX_PLAIN_CLASSES = 10  # as digits are


class Table(NamedTuple):
    features: pd.DataFrame
    y: Any  # a Series; a frame for several targets; None for reconstruction
    subjects: pd.Series | None
    notes: list[Note]
    about_target: dict[str, Any]  # the fields of the schema's `Target`
    currency: str

    @property
    def targets(self) -> list[str]:
        return [] if self.y is None else list(map(str, pd.DataFrame(self.y).columns))


def read_and_describe(command: Training) -> tuple["Acquirer", Table, "Schema", "Prepared"]:
    """All that comes before training: the estimator, its table, and that table prepared."""
    model, table = _read_table(command)
    notes = list(table.notes)
    with about(command.data):
        schema, data = prepared(model, table, notes.extend)
    _describe(schema, len(table.features), table.y, notes)
    return model, table, schema, data


def prepared(
    model: "Acquirer", table: Table, report: Callable[[list[Note]], None]
) -> tuple["Schema", "Prepared"]:
    """The table's schema, and its rows split and scaled. ``report`` gets the notes on them."""
    seed = model._draw_seed()
    schema, data = model._prepare(table.features, table.y, table.subjects, seed, report)
    target = replace(schema.target, **table.about_target)
    return replace(schema, target=target, currency=table.currency), data


def _read_table(command: Training) -> tuple["Acquirer", Table]:
    """An estimator that is not fitted yet, and its rows."""
    method_params = parse_method_params(command.method_params or [])
    categorical = command.categorical or []
    features, target, subjects, missing = read_training_file(
        command.data,
        command.target,
        categorical=categorical,
        drop=command.drop or [],
        subject=command.subject,
        missing=command.missing or None,
        decimal=command.decimal,
        sheet=command.sheet,
        classifies=command.task.value == "classification",
    )
    prices = _prices(command, list(features.columns)).with_missing(missing)
    prices.check(features.columns)  # a mistake in a flag is not the table's
    y = None if target is None else target.values
    task = _task(command.task.value, y)
    _check_varies(y)

    # So that other files' targets are read as this one's, and labels are printed as spelled.
    about_target: dict[str, Any] = {} if target is None else {"reading": target.reading}
    spellings = None
    if task == "classification" and target is not None:
        y = target.values.astype(str) if target.values.dtype == float else target.values
        spellings = _spellings(target, y)
        about_target["spellings"] = tuple(spellings)
    if command.positive is not None:
        about_target["positive"] = _place("--positive", command.positive, spellings)
    if y is not None:
        about_target["names"] = tuple(map(str, pd.DataFrame(y).columns))
    error_costs = _by_class("--error-costs", command.error_costs, spellings)
    min_recall = _by_class("--min-recall", command.min_recall, spellings)

    from afakit._estimators.estimators import ESTIMATORS
    from afakit._estimators.options import Options

    model = ESTIMATORS[task](
        method=command.method,
        method_params=method_params or None,
        max_rounds=command.max_rounds,
        max_budget=command.max_budget,
        alpha=command.alpha,
        mean_budget=command.mean_budget,
        error_costs=error_costs,
        min_recall=min_recall,
        coverage=command.coverage,
        categorical=[name for name in categorical if name in Names(features.columns)] or None,
        informative_gaps=command.informative_gaps or None,
        decimal=command.decimal,
        time_order=command.time_order,
        class_weight="balanced" if command.balanced else None,
        random_state=command.seed,
        **prices.settings,
    )
    Options.from_params(model.get_params())  # nor is a mistake in these
    model._guarantee()
    notes = [] if target is None else target.notes
    return model, Table(features, y, subjects, notes, about_target, prices.currency)


def _task(choice: str, y: Any) -> str:
    if y is None:
        return "reconstruction"
    if isinstance(y, pd.DataFrame):
        if choice == "classification":
            raise ValueError("A classifier has one target. Only regression takes several.")
        return "regression"
    numeric = pd.api.types.is_numeric_dtype(y)
    if choice == "regression" and not numeric:
        raise ValueError(
            f"Regression needs numbers, and {y.name!r} holds text such as {y.iloc[0]!r}."
        )
    if choice != "auto":
        return choice
    if not numeric or y.nunique() < MIN_SCORES:
        return "regression" if numeric and (y % 1 != 0).any() else "classification"
    if y.nunique() > MAX_NUMERIC_CLASSES or (y % 1 != 0).any():
        return "regression"
    task, other = "classification", "regression"
    if y.nunique() > MAX_PLAIN_CLASSES and _is_score(y):
        task, other = other, task
    warnings.warn(
        f"The target {y.name!r} holds {y.nunique()} different whole numbers, and is taken for "
        f"{task}. If that is wrong, give --task {other}.",
        stacklevel=2,
    )
    return task


def _is_score(y: pd.Series) -> bool:
    """Whether the counts rise and fall smoothly, as a sum's do.

    Those of classes that are numbered by their size only fall, or only rise.
    """
    counts = y.value_counts().sort_index()
    is_smooth = counts.diff().pow(2).mean() < counts.var()
    rarer_end, commoner_end = sorted(counts.iloc[[0, -1]])
    thins_out = max(4 * rarer_end, 2 * commoner_end) <= counts.max()
    return bool(is_smooth and thins_out)


def _merged(flag: str, listed: dict[str, Any] | None, typed: dict[str, Any]) -> Any:
    """What the price list says, and what a flag adds to it."""
    listed = listed or {}
    if repeated := [name for name in typed if name in Names(listed)]:
        raise ValueError(f"{flag} gives {repeated[0]!r}, and so does the price list.")
    return (listed | typed) or None


def _prices(command: Training, columns: list[str]) -> Prices:
    prices = Prices()
    if command.costs:
        with about(command.costs):
            prices = read_prices(command.costs, columns, command.decimal)
            prices.check(columns)  # so that a mistake names the file
    known = [*columns, *(prices.feature_groups or ())]
    shared_costs = parse_shared_costs(command.shared_costs or [], known)
    requires = parse_requires(command.requires or [], known)
    return prices._replace(
        shared_costs=_merged("--shared-costs", prices.shared_costs, shared_costs),
        requires=_merged("--requires", prices.requires, requires),
    )


def _spellings(target: TargetColumn, y: pd.Series) -> pd.Series:
    """By class, in sorted order: how the file most often writes it."""
    written = target.cells.astype(str).str.strip()
    return written.groupby(y.to_numpy()).agg(lambda texts: texts.value_counts().idxmax())


def _place(flag: str, typed: str, spellings: pd.Series | None) -> int:
    if spellings is None:
        raise ValueError(f"{flag} is only for a classifier.")
    return class_place(flag, typed, spellings.tolist())


def _by_class(flag: str, texts: list[str] | None, spellings: pd.Series | None) -> Any:
    """The setting, with each class as the model knows it."""
    typed = parse_by_class(flag, texts or [])
    places = [_place(flag, name, spellings) for name in typed]
    if len(set(places)) < len(places):
        raise ValueError(f"{flag} gives one class twice.")
    if spellings is None or not places:
        return None
    return dict(zip(spellings.index[places].tolist(), typed.values(), strict=True))


def _check_varies(y: Any) -> None:
    for name, values in pd.DataFrame(y).items():
        if values.nunique() == 1:
            raise ValueError(
                f"The target {name!r} has only one class or value: there is nothing to learn."
            )


def _describe(
    schema: "Schema", rows: int, y: pd.Series | pd.DataFrame | None, notes: list[Note]
) -> None:
    def done_to(name: str) -> list[str]:
        return [note.text for note in notes if note.column == name and not note.is_warning]

    task = schema.problem.task.name
    if isinstance(y, pd.DataFrame):
        targets = ["; ".join([repr(name), *done_to(name)]) for name in y]
        task += f" of {', '.join(targets)}"
    elif y is not None:
        task += "; ".join([f" of {y.name!r}, {_about_target(schema, y)}", *done_to(str(y.name))])
    tell(f"Read {rows:,} rows. Task: {task}.")

    width = min(max(map(len, schema.names.names)), 30)
    for column, group in zip(schema.columns, schema.group_of_column, strict=True):
        parts = [_kind_of(column), *done_to(column.name)]
        price = schema.problem.prices[group]
        tell(f"  {column.name:<{width}}  price {price:<7.12g} {'; '.join(parts)}")
    _describe_rules(schema)

    for note in notes:
        if note.is_warning:
            tell(f"Warning: {note.text}")


def _listed(items: list[str], most: int) -> str:
    return ", ".join(items[:most] + (["..."] if len(items) > most else []))


def _kind_of(column: Column) -> str:
    if column.reading.kind == "ignored":
        return "ignored: it is empty, or an identifier"
    if column.levels is None:
        return f"{'date' if column.reading.dates else 'number'}, {column.reading.range}"
    if not column.levels:
        return "text that seldom repeats, so it teaches nothing"
    names = sorted(str(level)[:20] for level in column.levels)
    noun = "category" if len(names) == 1 else "categories"
    return f"{len(names)} {noun} ({_listed(names, MAX_LISTED)})"


def _about_target(schema: "Schema", y: pd.Series) -> str:
    if schema.classes is None:
        return f"from {schema.target.reading.range}"
    counts = y.value_counts()
    spelled = zip(schema.spelled(schema.classes), schema.classes, strict=True)
    classes = [f"{spelling} ({counts[label]:,})" for spelling, label in spelled]
    return f"with {len(classes)} classes: {_listed(classes, MAX_LISTED_CLASSES)}"


def _describe_rules(schema: "Schema") -> None:
    problem = schema.problem
    names = np.array(schema.names.names, dtype=object)

    def members(*groups: int) -> str:
        return ", ".join(names[np.isin(schema.group_of_column, groups)])

    for name, fee, groups in problem.shared_costs:
        tell(f"  {name}: {fee:.12g}, paid once with the first of {members(*groups)}")
    for group, prerequisite in problem.requires:
        named = [
            problem.feature_names[feature]
            for owner, feature in problem.required_values
            if owner == group and problem.group_of[feature] == prerequisite
        ]
        tell(f"  {members(group)} requires {', '.join(named) or members(prerequisite)}")
