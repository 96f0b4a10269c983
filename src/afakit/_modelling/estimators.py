# ruff: noqa: N803, N806
"""The scikit-learn estimators."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from afakit._evaluation import evaluate
from afakit._modelling.case import Case
from afakit._modelling.fitted import Fitted
from afakit._modelling.intake import take_in
from afakit._modelling.model_file import as_json, from_json, read_model, write_model
from afakit._modelling.replay import Acquisition
from afakit._modelling.selection import check_choices, fit_model
from afakit._problem import Rows
from afakit._tables.names import Names, check_size
from afakit._training import running_on


def _as_frame(X: Any) -> pd.DataFrame:
    """An array's columns are named by their positions."""
    if not isinstance(X, pd.DataFrame):
        rows = np.array(X, dtype=object) if isinstance(X, list | tuple) else X
        X = pd.DataFrame(check_array(rows, dtype=None, ensure_all_finite=False))
    if X.empty:
        raise ValueError(
            f"X has {len(X)} samples and {X.shape[1]} features. It needs at least one of each."
        )
    return X


class _Acquirer(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[str]

    def __init__(
        self,
        method: str = "auto",
        *,
        costs: Any = None,
        feature_groups: Mapping[Any, Any] | None = None,
        alpha: float | None = None,
        max_budget: float | None = None,
        surrogate: str = "auto",
        categorical: Any = None,
        time_order: bool = False,
        image_shape: tuple[int, int] | None = None,
        class_weight: Any = None,
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        """
        Parameters
        ----------
        method : "auto", "greedy", "static", "random", "gsmrl", "genex", "eddi" or "jafa".
        costs : prices by feature or group, or a sequence. The default is 1; 0 is known at once.
        feature_groups : ``{"lipids": ["chol", "hdl"]}`` is bought together, at one price.
        alpha : the loss that one unit of cost is worth. It decides when the policy stops.
        max_budget : the largest budget to train for.
        surrogate : "auto", "mixture" or "acflow".
        categorical : numeric columns to read as categories. Text and booleans always are.
        time_order : the columns are in time order, and a step that was passed cannot be bought.
        image_shape : (height, width), if the columns are pixels.
        class_weight : for a classifier, "balanced" or a weight by class.
        device : a torch device.
        random_state : seeds the validation split and all training.
        """
        self.method = method
        self.costs = costs
        self.feature_groups = feature_groups
        self.alpha = alpha
        self.max_budget = max_budget
        self.surrogate = surrogate
        self.categorical = categorical
        self.time_order = time_order
        self.image_shape = image_shape
        self.class_weight = class_weight
        self.device = device
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked_target(self, y: Any) -> np.ndarray | None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        target = column_or_1d(y, warn=True)
        if pd.isna(target).any():
            raise ValueError("y contains NaN. Leave out the rows that have no target.")
        return check_array(
            target,
            ensure_2d=False,
            dtype=float if self._task == "regression" else None,
            input_name="y",
        )

    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, subjects: ArrayLike | None = None
    ) -> Self:
        """Learn what to buy and what to predict. NaN in ``X`` means "not measured".

        Rows with the same entry in ``subjects`` stay on one side of the validation split.
        """
        params, frame = self.get_params(), _as_frame(X)
        check_choices(params)
        check_size(*frame.shape)
        if self.class_weight is not None and self._task != "classification":
            raise ValueError("class_weight is only for a classifier.")
        target = self._checked_target(y)
        check_consistent_length(frame, target)
        seed = int(check_random_state(self.random_state).randint(2**31))
        with running_on(self.device, seed), torch.enable_grad():
            fitted = fit_model(
                *take_in(frame, target, subjects, self._task, params, seed), params, seed
            )
        named = all(isinstance(name, str) for name in frame.columns)
        return self._adopt(fitted, named, getattr(y, "name", None))

    def _adopt(self, fitted: Fitted, named: bool, target_name: Any) -> Self:
        layout = fitted.layout
        self._fitted, self._target_name = fitted, None if target_name is None else str(target_name)
        self.method_, self.alpha_, self.max_budget_ = (
            fitted.method,
            fitted.alpha,
            fitted.policy.goal.max_budget,
        )
        self.n_features_in_ = len(layout.columns)
        if named:
            self.feature_names_in_ = np.array(layout.names.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if layout.classes is not None:
            self.classes_ = layout.classes
        return self

    def _aligned(self, X: Any) -> pd.DataFrame:
        """Named columns may come in any order, and among others."""
        check_is_fitted(self)
        frame = _as_frame(X)
        if hasattr(self, "feature_names_in_") and any(
            isinstance(name, str) for name in frame.columns
        ):
            return frame.iloc[:, list(map(Names(frame.columns).position, self.feature_names_in_))]
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame

    def _free_groups(self, observed: Any, X: Any, rows: int) -> np.ndarray:
        layout = self._fitted.layout
        if not isinstance(observed, pd.DataFrame):
            mask, shape = np.asarray(observed), np.shape(X)
            if mask.dtype != bool or mask.shape not in (shape, shape[1:]):
                raise ValueError(f"observed must be a boolean mask of shape {shape}, like X.")
            observed = pd.DataFrame(
                np.broadcast_to(mask, shape), columns=getattr(X, "columns", None)
            )
        mask = self._aligned(observed).to_numpy(bool)
        if len(mask) != rows:
            raise ValueError(f"observed has {len(mask)} rows, and X has {rows}.")
        groups = layout.whole_groups(mask)
        for place in np.flatnonzero((mask & ~groups[:, layout.group_of_column]).any(0)):
            raise ValueError(
                f"observed holds {layout.names.names[place]!r} without the rest of its group."
            )
        return groups

    def acquire(
        self, X: ArrayLike, budget: float | None = None, observed: ArrayLike | None = None
    ) -> Acquisition:
        """Replay the policy on known rows. A NaN cannot be obtained, and asking for it is charged.

        ``budget`` caps each case's new spend. Without one, the policy decides when to stop.
        ``observed`` is a mask like ``X`` of what each row starts with, at no charge.
        """
        frame = self._aligned(X)
        fitted, (policy, cap) = self._fitted, self._fitted.acting(budget)
        with running_on(self.device, fitted.seed):
            free = (
                None
                if observed is None
                else torch.as_tensor(self._free_groups(observed, X, len(frame)))
            )
            rows = Rows(fitted.layout.features(frame), torch.zeros(len(frame)), free)
            return Acquisition(fitted.layout, evaluate(policy, rows, cap, fitted.seed), frame)

    def start(self, values: Mapping[Any, Any] | None = None, budget: float | None = None) -> Case:
        """Open one live case. ``values`` are known already, at no charge."""
        check_is_fitted(self)
        return Case(self._fitted, self.device, {} if values is None else values, budget)

    def _outputs(self, frame: pd.DataFrame) -> torch.Tensor:
        with running_on(self.device, self._fitted.seed):
            return self._fitted.predict(self._fitted.layout.features(frame))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict from whatever is not NaN. Nothing is bought."""
        frame = self._aligned(X)
        return self._fitted.layout.answers(self._outputs(frame), frame)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `afakit.load` reads. A failure leaves an old file as it was."""
        check_is_fitted(self)
        estimator = {
            "class": self._task,
            "params": {
                name: as_json(value)
                for name, value in self.get_params().items()
                if name != "device"
            },
            "named": hasattr(self, "feature_names_in_"),
            "target": self._target_name,
        }
        write_model(Path(path), estimator, self._fitted)


class AcquisitionClassifier(ClassifierMixin, _Acquirer):  # type: ignore[misc]
    """Learns which features to buy for each case, when to stop, and which class to predict."""

    _task = "classification"

    def _checked_target(self, y: Any) -> np.ndarray | None:
        target = super()._checked_target(y)
        check_classification_targets(target)
        return target

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities from whatever is not NaN. With ``class_weight``, they are weighted too."""
        frame = self._aligned(X)
        return np.asarray(self._fitted.layout.probabilities(self._outputs(frame)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `acquire` under ``max_budget``, or with the policy's own stop."""
        return float(
            accuracy_score(
                y, self.acquire(X, self.max_budget).prediction, sample_weight=sample_weight
            )
        )


class AcquisitionRegressor(RegressorMixin, _Acquirer):  # type: ignore[misc]
    """Learns which features to buy for each case, when to stop, and what number to predict."""

    _task = "regression"

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `acquire` under ``max_budget``, or with the policy's own stop."""
        return float(
            r2_score(y, self.acquire(X, self.max_budget).prediction, sample_weight=sample_weight)
        )


class InstanceRecognizer(_Acquirer):
    """Learns which features to buy so that the rest of the row can be filled in. It takes no y."""

    _task = "reconstruction"

    def _checked_target(self, y: Any) -> None:
        return None

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the mean squared error of `acquire`'s rows, with columns scaled to [0, 1]."""
        completed = self.acquire(X, self.max_budget)._trace.prediction
        with running_on(self.device, 0):
            truth = self._fitted.layout.features(self._aligned(X))
        return -float((completed - truth).square().nanmean())


ESTIMATORS: dict[str, type[_Acquirer]] = {
    kind._task: kind for kind in (AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer)
}


def load(path: str | os.PathLike[str], device: str = "cpu") -> Any:
    """Read an estimator that `save` wrote. No code in the file is run."""
    with running_on(device, 0):
        stored, fitted = read_model(Path(path))
    params = {name: from_json(value) for name, value in stored["params"].items()}
    return ESTIMATORS[stored["class"]](**params, device=device)._adopt(
        fitted, stored["named"], stored["target"]
    )
