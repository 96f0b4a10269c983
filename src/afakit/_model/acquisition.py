"""The public record of a policy's purchases on known rows."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.evaluator import Trace
from afakit._model.decision import Answers, DecisionRule, Progress
from afakit._tables.schema import Schema
from afakit._training.runtime import running_on

SHOWN_CASES = 10


class Acquisition:
    """What an estimator's ``acquire`` returns: the policy's purchases and answers on known rows.

    Attributes
    ----------
    bought : bool ndarray of shape (rows, columns)
        What was paid for, whether or not a value came back.
    known : bool ndarray of shape (rows, columns)
        The values in hand at the end, the free ones included.
    cost : ndarray of shape (rows,)
        The spend.
    rounds : ndarray of shape (rows,)
        The number of requests.
    prediction : ndarray of shape (rows,), (rows, targets) or (rows, columns)
        Labels or targets, or completed rows. A label is the decided one, which under
        ``error_costs`` or ``min_recall`` need not be the likeliest.
    probabilities : ndarray of shape (rows, classes) or None
        For a classifier.
    sets : bool ndarray of shape (rows, classes) or None
        For a classifier with ``coverage``: the classes that cannot be ruled out.
    intervals : ndarray of shape (rows, 2) or (rows, targets, 2), or None
        For a regressor with ``coverage``: the lower and the upper end.
    deferred : bool ndarray of shape (rows,) or None
        With ``min_agreement``: the cases that bought everything, which the reference model answers.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from afakit import AcquisitionClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> trace = AcquisitionClassifier().fit(X, y).acquire(X, budget=2)
    >>> float(trace.cost.max()), list(trace.to_frame().columns[:4])
    (2.0, ['row', 'step', 'features', 'cost'])
    """

    def __init__(
        self,
        schema: Schema,
        rule: DecisionRule,
        trace: Trace,
        frame: pd.DataFrame,
        x: Tensor,
        budget: float | None,
        reference: Callable[[np.ndarray], np.ndarray | None] = lambda _: None,
    ) -> None:
        # ``reference`` gives the reference model's labels for a mask of rows, if it is at hand.
        self._schema = schema
        self._rule = rule
        self._trace = trace
        self._x = x
        self._budget = budget
        self._bought_at = trace.bought_at.cpu().numpy()[:, schema.group_of_column]
        self.rounds: np.ndarray = trace.rounds.cpu().numpy()
        is_free = schema.problem.costs_nothing.cpu().numpy()[schema.group_of_column]
        asked = self._bought_at <= self.rounds[:, None]
        self.bought: np.ndarray = asked & (self._bought_at > 0) & ~is_free
        self.known: np.ndarray = asked & frame.notna().to_numpy()
        self.cost: np.ndarray = trace.cost.cpu().numpy()
        held = None if schema.classes is not None else frame.where(self.known)
        answers = rule.answers(schema, trace.prediction, Progress.at_end(trace, x, budget), held)
        self.deferred: np.ndarray | None = answers.deferred
        self._referred = None
        if self.deferred is not None and self.deferred.any():
            self._referred = reference(self.deferred)
        answers = self._with_reference(answers)
        self.prediction: np.ndarray = answers.prediction
        self.probabilities: np.ndarray | None = answers.probabilities
        self.sets: np.ndarray | None = answers.sets
        self.intervals: np.ndarray | None = answers.intervals

    def _with_reference(self, answers: Answers) -> Answers:
        """The ``answers`` are those of the first rows, at any of their steps."""
        if self._referred is None or answers.deferred is None:
            return answers
        return answers.with_reference(self._schema, self._referred[: answers.deferred.sum()])

    def __repr__(self) -> str:
        return f"{self._headline()}\n{self._first_cases().to_string()}"

    def _repr_html_(self) -> str:
        table = self._first_cases().to_html(classes="tex2jax_ignore mathjax_ignore")
        return f"<p>{self._headline()}</p>{table}"

    def _headline(self) -> str:
        rows = len(self.cost)
        first = f" These are the first {SHOWN_CASES}." if rows > SHOWN_CASES else ""
        spend = f"{self.cost.mean():.6g} on average, and at most {self.cost.max():.6g}"
        return f"{rows:,} cases spent {spend}.{first}"

    def _first_cases(self) -> pd.DataFrame:
        """A line for each: what it bought, in that order, and where it ended."""
        names = np.array(self._schema.names.names, dtype=object)
        lines = []
        for row, bought in enumerate(self.bought[:SHOWN_CASES]):
            in_order = names[bought][self._bought_at[row, bought].argsort(kind="stable")]
            lines.append({"bought": ", ".join(in_order), "cost": self.cost[row]})
        table = pd.DataFrame(lines)
        if self._schema.problem.task.supervised:
            table["prediction"] = list(self.prediction[:SHOWN_CASES])
        if self.deferred is not None:
            table["deferred"] = self.deferred[:SHOWN_CASES]
        return table

    def to_frame(self) -> pd.DataFrame:
        """One line per row and step. Step 0 is before any purchase.

        The columns are ``row``, ``step``, ``features`` (the tuple just bought), ``cost`` (so far),
        ``prediction`` and, for a classifier, ``p(CLASS)``.
        """
        return self._steps(len(self.rounds))

    def _steps(self, first_rows: int) -> pd.DataFrame:
        schema, trace = self._schema, self._trace
        reached = np.arange(trace.spent.shape[1]) <= self.rounds[:first_rows, None]
        rows, steps = np.nonzero(reached)
        names = np.array(schema.names.names, dtype=object)
        just_bought = (self._bought_at[rows] == steps[:, None]) & (steps[:, None] > 0)
        predictions = torch.from_numpy(trace.predictions.cpu().numpy()[rows, steps])
        with running_on(self._x.device):
            row, step = torch.as_tensor(rows), torch.as_tensor(steps)
            left = None if self._budget is None else self._budget - trace.spent[row, step]
            asked, stopped = trace.bought_at[row] <= step[:, None], step == trace.rounds[row]
            progress = Progress.of(schema.problem, asked, self._x[row], left, stopped)
        answers = self._with_reference(self._rule.answers(schema, predictions, progress))
        table = {
            "row": rows,
            "step": steps,
            "features": [tuple(names[new]) for new in just_bought],
            "cost": trace.spent.cpu().numpy()[rows, steps],
            "prediction": list(answers.prediction),
        }
        if answers.probabilities is not None and schema.classes is not None:
            for label, column in zip(schema.classes, answers.probabilities.T, strict=True):
                table[f"p({label})"] = column
        return pd.DataFrame(table)
