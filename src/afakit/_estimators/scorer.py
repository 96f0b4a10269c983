# ruff: noqa: N803
"""Scorers for scikit-learn's model selection, which judge what a policy bought."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from afakit._core.settings import unknown_name
from afakit._estimators.base import Acquirer
from afakit._model.acquisition import Acquisition
from afakit._model.model import checked_amount

COST_SIGNS = {"cost": 1, "neg_cost": -1}


def make_scorer(
    metric: str | Callable[..., float], *, budget: float | None = None, **options: Any
) -> Callable[..., float]:
    """A ``scoring`` argument for scikit-learn that scores what ``acquire`` bought.

    scikit-learn's own scorers call ``predict``, which gets every feature for nothing.

    Parameters
    ----------
    metric : str or callable
        The name of a scikit-learn scorer, such as "roc_auc", or a function of the true and the
        predicted values. "cost" is the mean spend, and "neg_cost" is minus that, for a search
        that should prefer less.
    budget : float, optional
        A cap on each case's spend. The default is the estimator's ``max_budget`` if that is
        stated, as in ``score``. Otherwise the policy decides when to stop.
    **options
        With a function: as for `sklearn.metrics.make_scorer`.

    Returns
    -------
    callable
        ``scorer(estimator, X, y)``. The estimator may be the last step of a pipeline.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.model_selection import cross_val_score
    >>> from afakit import AcquisitionClassifier, make_scorer
    >>> X, y = load_wine(return_X_y=True)
    >>> model = AcquisitionClassifier(max_budget=2)
    >>> spends = cross_val_score(model, X, y, cv=2, scoring=make_scorer("cost"))
    >>> spends.round().tolist()
    [2.0, 2.0]
    """
    budget = checked_amount("The budget", budget, may_be_infinite=True)
    if callable(metric):
        return _Scorer(metrics.make_scorer(metric, **options), budget)
    names = [*COST_SIGNS, *metrics.get_scorer_names()]
    if metric not in names:
        raise unknown_name("metric", str(metric), names)
    if options:
        raise ValueError(
            f"The metric {metric!r} is a name, so it takes no {min(options)}. Give a function, "
            "such as sklearn.metrics.recall_score."
        )
    return _Scorer(metric if metric in COST_SIGNS else metrics.get_scorer(metric), budget)


@dataclass(frozen=True)
class _Scorer:
    metric: str | Callable[..., float]  # a key of `COST_SIGNS`, or a scorer of scikit-learn
    budget: float | None

    def __call__(self, estimator: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        model, table = _unwrapped(estimator, X)
        trace = model.acquire(table, model.max_budget if self.budget is None else self.budget)
        if isinstance(self.metric, str):
            return COST_SIGNS[self.metric] * float(np.average(trace.cost, weights=sample_weight))
        truth = table if y is None else y  # `InstanceRecognizer` predicts the row itself
        return float(self.metric(_Replayed(model, trace), X, truth, sample_weight=sample_weight))


def _unwrapped(estimator: Any, X: Any) -> tuple[Acquirer, Any]:
    """The afakit estimator inside any pipeline or search, and the table that reaches it."""
    if isinstance(estimator, Acquirer):
        return estimator, X
    if isinstance(estimator, Pipeline):
        return _unwrapped(estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X)
    if hasattr(estimator, "best_estimator_"):
        return _unwrapped(estimator.best_estimator_, X)
    raise TypeError(f"afakit.make_scorer scores afakit's estimators, not {estimator!r}.")


class _Replayed(BaseEstimator):  # type: ignore[misc]
    """Stands in for a model, and gives a scorer the answers of one replay."""

    def __init__(self, model: Acquirer, trace: Acquisition) -> None:
        self.model = model
        self.trace = trace

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)

    @property
    def classes_(self) -> np.ndarray:
        return self.model.classes_

    def predict(self, X: Any) -> np.ndarray:
        return self.trace.prediction

    @available_if(lambda self: self.trace.probabilities is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray | None:
        return self.trace.probabilities
