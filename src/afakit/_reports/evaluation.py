"""The public result of judging a model: tables, a plot and the report."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from afakit._core.settings import unknown_name
from afakit._reports import summary
from afakit._reports.assessment import Fold, Scored, assess, checked_budgets, spend_curves
from afakit._reports.headline import headline
from afakit._reports.wording import about_the_model
from afakit._storage.files import write_text
from afakit._tables.schema import Schema

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from afakit._reports.report import Report

BASELINES = ["observed"]


class Question(NamedTuple):
    """What a user wants to know of a model. It is checked before any training."""

    budgets: list[float | None]
    subgroups: pd.DataFrame  # as `subgroups_of` gives them
    observed: bool
    positive: int | None
    targets: list[str]
    source: str | None = None  # the name of the file that the rows came from

    @classmethod
    def checked(
        cls, schema: Schema, budgets: Any, subgroups: pd.DataFrame, baseline: str | None
    ) -> "Question":
        if baseline is not None and baseline not in BASELINES:
            raise unknown_name("baseline", str(baseline), BASELINES)
        if baseline and not schema.problem.task.supervised:
            raise ValueError("The baseline 'observed' is only for a classifier or a regressor.")
        amounts = checked_budgets(budgets)
        return cls(amounts, subgroups, bool(baseline), schema.target.positive, schema.target_names)


class Evaluation:
    """What an estimator's ``evaluate`` and `cross_validate` return. A notebook shows it.

    The plot, the report and the headline replay the model at every level of spend, once, when
    the first of them is asked for.

    Attributes
    ----------
    summary : DataFrame
        A row for each budget, and one for ``baseline="observed"``. The columns are ``rows``,
        ``mean_cost``, ``max_cost`` and the task's figures, such as ``accuracy``, ``recall(CLASS)``,
        ``rmse`` or ``agreement``. ``accuracy_low`` and ``accuracy_high`` are the ends of a 95%
        interval, and likewise for the others. A figure that the rows do not define is NaN.
    subgroups : DataFrame
        With ``by``: a row for each budget, column and value, with its spend and quality.
    headline : list of str
        Three sentences on the first budget: who is missed, what is saved, and what to spend.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from afakit import AcquisitionClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = AcquisitionClassifier("greedy").fit(X[::2], y[::2])
    >>> result = model.evaluate(X[1::2], y[1::2], budgets=[1, 3], by=["alcohol"])
    >>> result.summary["max_cost"].to_dict()
    {1.0: 1.0, 3.0: 3.0}
    >>> int(result.subgroups.loc[3, "rows"].sum())
    89
    """

    def __init__(self, folds: Sequence[Fold], question: Question) -> None:
        self._assessment = found = assess(folds, question.budgets, question.observed)
        self._source = question.source
        schema, positive = found.model.schema, question.positive
        self._watched = summary.class_to_watch(found.model, found.by_budget[0].truth, positive)

        def entry(scored: Scored, budget: float | None) -> summary.Entry:
            subgroups = summary.subgroup_entries(schema, scored, question.subgroups, self._watched)
            whole = summary.entry_of(schema, question.targets, scored, budget, positive)
            return whole | {"subgroups": list(subgroups)}

        self._results = list(map(entry, found.by_budget, question.budgets))
        self._observed = None if found.observed is None else entry(found.observed, None)

    @property
    def summary(self) -> pd.DataFrame:
        """A row of figures for each budget."""
        budgets, entries = zip(*summary.by_setting(self._results, self._observed), strict=True)
        index = pd.Index(budgets, name="budget")
        return pd.DataFrame(map(summary.as_numbers, entries), index)

    @property
    def subgroups(self) -> pd.DataFrame:
        """A row for each budget, column and value. ``recall`` is that of ``class``."""
        keys = ["budget", "column", "value"]
        lines = [
            {"budget": budget}
            | {name: line[name] for name in (*keys, "class", "class_rows", "found") if name in line}
            | summary.as_numbers(line)
            for budget, entry in summary.by_setting(self._results, self._observed)
            for line in entry["subgroups"]
        ]
        return pd.DataFrame(lines or {key: [] for key in keys}).set_index(keys)

    @property
    def headline(self) -> list[str]:
        """The three sentences that open the report."""
        return headline(self._assessment, self._report.curves, self._watched)

    def to_dict(self) -> dict[str, Any]:
        """All figures as plain data: what ``afakit evaluate --json`` prints.

        It is ``{"results": [...], "observed": ...}``, with a result for each budget. A figure that
        the rows do not define is None. A result has these keys:

        ``budget``, ``mean_cost``, ``max_cost``, ``rows``
            ``budget`` is None for the model's own stop.
        ``accuracy``, ``f1``, ``auroc``
            With over two classes, the last two are means over them. An unknown label is wrong.
        ``rmse``, ``correlation``
            With several targets, ``rmse`` is over them all. In a reconstruction it is that of the
            values that were not bought, with each column's range scaled to 1.
        ``error_cost``, ``coverage``, ``mean_set_size``, ``mean_width``
            If the model has the setting.
        ``agreement``, ``rmse_to_reference``, ``deferred``
            With a reference model. ``deferred`` counts the cases that bought everything.
        ``positive``, ``positive_f1``
            The positive class and, with over two classes, its F1.
        ``intervals``
            For each of those figures, ``[low, high]`` or None. Shares have Wilson's 95% interval,
            which errs on the wide side for AUROC and error costs. RMSE has a chi-squared one, whose
            upper end allows for one more large error unless the errors look normal.
        ``failed_orders``
            None, or of the purchases that met a gap: their ``share``, the ``rows`` that had one,
            and the ``metric``'s value ``in_those_rows`` and ``in_the_others``.
        ``classes``
            For each: ``class``, ``rows``, ``recall``, ``precision`` and their ``intervals``.
        ``confusion``
            Counts, with a row for each true class. Unknown labels add a last row.
        ``targets``
            With several: each one's ``target``, figures and ``intervals``.
        ``subgroups``
            For each: ``column``, ``value``, ``rows``, ``mean_cost``, ``rmse`` or ``accuracy``, and
            ``intervals``. A classifier adds ``class``, ``class_rows``, ``found`` and ``recall``.
        """
        return copy.deepcopy({"results": self._results, "observed": self._observed})

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """Draw quality against spend, for the model and its baselines.

        Parameters
        ----------
        figure : matplotlib Figure, optional
            An empty one to draw on, such as ``plt.figure()`` for a window of pyplot's.

        Returns
        -------
        matplotlib Figure
        """
        return self._report.plot(self._report.measures, figure)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report, as one HTML page that needs no other file and no network."""
        write_text(Path(path), self._report.page())

    @cached_property
    def _report(self) -> "Report":
        from afakit._reports.report import Report  # matplotlib is slow to import

        found = self._assessment
        curves = spend_curves(found)
        return Report(found, curves, self._results, self._observed, self._watched, self._source)

    def _repr_html_(self) -> str:
        return self._report.for_notebook()

    def __repr__(self) -> str:
        return "\n".join(self._as_text(str))

    def _as_text(self, clean: Callable[[Any], str]) -> Iterator[str]:
        """For a terminal. Each sentence and each cell passes through ``clean``."""

        def as_text(table: pd.DataFrame) -> str:
            return table.map(clean).rename(columns=clean).to_string(index=False)

        first, model = self._results[0], self._assessment.model
        yield from map(clean, summary.cautions(first))
        yield as_text(summary.overview(self._results, self._observed))
        yield from map(clean, summary.notes(first, model.problem.task.name))
        yield from map(clean, about_the_model(model))
        for entry in self._results:
            yield f"\n{summary.setting(entry)}:"
            tables = [*summary.details(entry), *summary.subgroup_tables(entry)]
            yield "\n\n".join(map(as_text, tables))
