# ruff: noqa: N803
"""What the three estimators share. `estimators` documents their settings."""

import copy
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d

from afakit._core.environment import ROUNDING
from afakit._core.evaluator import evaluate
from afakit._core.problem import Rows
from afakit._core.surrogate import Surrogate
from afakit._core.tasks import has_several_targets
from afakit._estimators.options import Options
from afakit._estimators.reference import (
    answers_of,
    check_agreement_settings,
    check_reads_only_features,
    deferred_answers,
    fit_agreeing_model,
    with_gaps_as_inputs,
)
from afakit._model.acquisition import Acquisition
from afakit._model.advice import UNAVAILABLE, advice_table
from afakit._model.case import Case
from afakit._model.decision import Answers
from afakit._model.file import SavedModel, write_model
from afakit._model.guarantee import Guarantee
from afakit._model.model import Model
from afakit._preprocessing.dataset import ESTIMATOR_SETTINGS, Dataset
from afakit._preprocessing.names import Names
from afakit._preprocessing.split import subject_numbers
from afakit._preprocessing.targets import class_number
from afakit._tables.case_file import UNKNOWN_LABEL, class_places, open_cases, subject_units
from afakit._tables.cells import Cells
from afakit._tables.formats import check_size
from afakit._tables.frames import as_frame, from_any_frame, unmasked
from afakit._tables.notes import Note, warn_of
from afakit._tables.schema import Schema
from afakit._training.runtime import running_on
from afakit.policies._base import Policy

if TYPE_CHECKING:
    from afakit._preprocessing.prepare import Prepared
    from afakit._reports.evaluation import Evaluation, Question

VALIDATION_SHARE = 0.2
MAX_VALIDATION_ROWS = 5000


class Acquirer(BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[str]

    def __init__(
        self,
        method: str | type[Policy] = "auto",
        *,
        method_params: Mapping[str, Any] | None = None,
        costs: Any = None,
        feature_groups: Mapping[Any, Any] | None = None,
        shared_costs: Mapping[Any, Any] | None = None,
        requires: Mapping[Any, Any] | None = None,
        max_rounds: int | None = None,
        alpha: float | None = None,
        max_budget: float | None = None,
        mean_budget: float | None = None,
        error_costs: Mapping[Any, float] | None = None,
        min_recall: Mapping[Any, float] | None = None,
        coverage: float | None = None,
        reference_model: Any = None,
        min_agreement: float | None = None,
        surrogate: str | type[Surrogate] = "auto",
        categorical: Any = None,
        informative_gaps: Any = None,
        feature_info: Mapping[Any, Mapping[str, Any]] | None = None,
        missing: Any = None,
        decimal: str | None = None,
        time_order: bool = False,
        image_shape: tuple[int, int] | None = None,
        class_weight: Any = None,
        device: str = "cpu",
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.method_params = method_params
        self.costs = costs
        self.feature_groups = feature_groups
        self.shared_costs = shared_costs
        self.requires = requires
        self.max_rounds = max_rounds
        self.alpha = alpha
        self.max_budget = max_budget
        self.mean_budget = mean_budget
        self.error_costs = error_costs
        self.min_recall = min_recall
        self.coverage = coverage
        self.reference_model = reference_model
        self.min_agreement = min_agreement
        self.surrogate = surrogate
        self.categorical = categorical
        self.informative_gaps = informative_gaps
        self.feature_info = feature_info
        self.missing = missing
        self.decimal = decimal
        self.time_order = time_order
        self.image_shape = image_shape
        self.class_weight = class_weight
        self.device = device
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __sklearn_clone__(self) -> Self:
        """A clone shares the reference model, which would be of no use without its fit."""
        bare = copy.copy(self)
        bare.reference_model = None
        twin = BaseEstimator.__sklearn_clone__(bare)
        twin.reference_model = self.reference_model
        return twin

    def _shaped_target(self, y: Any) -> np.ndarray:
        return column_or_1d(y, warn=True)

    def _checked_target(self, y: Any) -> np.ndarray | None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        target = self._shaped_target(unmasked(y))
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
        """Learn what to buy, when to stop and what to predict.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
            NaN means "not measured". An array's columns are named "0", "1" and so on.
        y : array of shape (rows,)
            The labels or targets. A regressor also takes several, of shape (rows, targets).
            `InstanceRecognizer` takes none, and with a ``reference_model`` they are not used.
        subjects : array of shape (rows,), optional
            Rows with the same entry stay on one side of the validation split.

        Returns
        -------
        self
        """
        frame = as_frame(X)
        seed = self._draw_seed()
        schema, data = self._prepare(frame, y, subjects, seed)
        has_feature_names = all(isinstance(name, str) for name in frame.columns)
        return self._adopt(self._train(schema, data, seed), has_feature_names)

    # The command line takes these steps one by one, and describes the table in between.
    # Each imports its own code, which a loaded model does without.

    def _draw_seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    def _prepare(
        self,
        frame: pd.DataFrame,
        y: Any,
        subjects: Any,
        seed: int,
        report: Callable[[list[Note]], None] = warn_of,
    ) -> tuple[Schema, "Prepared"]:
        self._guarantee()  # a mistake in the settings is found before any work
        if self.reference_model is None:
            target = y
        else:
            target = answers_of(self.reference_model, frame, self._task)
            own = target if y is None else self._checked_target(y)
            check_consistent_length(frame, own)
            if y is None or own is None or own.shape != target.shape:
                y = target  # otherwise y lends its names
        schema, data = self._prepare_target(frame, target, subjects, seed, report)
        if self.min_agreement is not None:
            check_reads_only_features(self.reference_model, frame, schema)
        return replace(schema, target=replace(schema.target, names=_target_names(schema, y))), data

    def _prepare_target(
        self,
        frame: pd.DataFrame,
        y: Any,
        subjects: Any,
        seed: int,
        report: Callable[[list[Note]], None],
    ) -> tuple[Schema, "Prepared"]:
        from afakit._estimators.prepare import prepare

        params = self.get_params(deep=False)
        options = Options.from_params(params)  # a mistake is found before the table is read
        guarantee = self._guarantee()
        check_size(*frame.shape)
        target = self._checked_target(y)
        check_consistent_length(frame, target)
        settings = {name: params[name] for name in ESTIMATOR_SETTINGS}
        dataset = Dataset(frame, target, subjects=subjects, **settings)
        shares = (min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(frame)), 0.0)
        with running_on(self.device):
            schema, data = prepare(
                dataset,
                self._task,
                shares,
                seed,
                self.class_weight,
                report,
                error_costs=self.error_costs,
                guarantee=guarantee,
                shrink_tails=True,
                informative_gaps=self.informative_gaps,
                feature_info=self.feature_info,
                target_names=list(map(str, pd.DataFrame(y)))
                if isinstance(y, pd.Series | pd.DataFrame)
                else (),
                # A method from outside the package may rely on the features' positions.
                any_order=all(kind.__module__.startswith("afakit.") for kind in options.classes),
            )
            if self.reference_model is not None and self.informative_gaps is None:
                return with_gaps_as_inputs(schema, data)
            return schema, data

    def _guarantee(self) -> Guarantee | None:
        has_reference = self.reference_model is not None
        guarantee = Guarantee.checked(
            self.min_recall, self.coverage, self._task, self.min_agreement, has_reference
        )
        if self.min_agreement is not None:
            check_agreement_settings(self.get_params(deep=False))
        return guarantee

    def _train(self, schema: Schema, data: "Prepared", seed: int) -> Model:
        from afakit._estimators.fit import fit_model, warn_of_missed_classes

        options = Options.from_params(self.get_params(deep=False))
        with running_on(self.device, seed, *options.classes):
            if (guarantee := self._guarantee()) and guarantee.min_agreement:
                model = fit_agreeing_model(schema, data, options, guarantee, seed)
            else:
                model = fit_model(schema, data, options, guarantee, seed)
            warn_of_missed_classes(model, data)
        return model

    def _adopt(self, model: Model, has_feature_names: bool) -> Self:
        schema = model.schema
        self._model = model
        self.method_ = model.policy.name
        self.alpha_ = model.goal.alpha
        self.max_budget_ = model.goal.max_budget
        self.n_features_in_ = len(schema.columns)
        if has_feature_names:
            self.feature_names_in_ = np.array(schema.names.names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if schema.classes is not None:
            self.classes_ = schema.classes
        return self

    def _aligned(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Named columns may come in any order, and among others."""
        own = self._model.schema.names.names
        if not (frame.attrs.get("is_array") or self._model.schema.by_position):
            names = Names(frame.columns)
            is_numbered = (each == list(map(str, range(len(each)))) for each in (own, names.names))
            if all(name in names for name in own) or not any(is_numbered):
                return frame.iloc[:, list(map(names.position, own))]
        if frame.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame

    def _read(self, X: Any) -> pd.DataFrame:
        """The model's columns, each read as it was in training."""
        check_is_fitted(self)
        return self._model.schema.read(self._aligned(as_frame(X)))

    def _free_groups(self, observed: Any, table: pd.DataFrame) -> np.ndarray:
        schema = self._model.schema
        by_name = from_any_frame(observed)
        if by_name is None:
            mask = np.asarray(observed)
            if mask.dtype != bool or mask.shape not in (table.shape, table.shape[1:]):
                raise ValueError(f"observed must be a boolean mask of shape {table.shape}, like X.")
            by_name = pd.DataFrame(np.broadcast_to(mask, table.shape), columns=table.columns)
            by_name.attrs = table.attrs
        mask = self._aligned(by_name).to_numpy(bool)
        if len(mask) != len(table):
            raise ValueError(f"observed has {len(mask)} rows, and X has {len(table)}.")
        groups = schema.whole_groups(mask)
        alone = (mask & ~groups[:, schema.group_of_column]).any(0)
        if alone.any():
            name = schema.names.names[int(alone.argmax())]
            raise ValueError(f"observed holds {name!r} without the rest of its group.")
        return groups

    def acquire(
        self, X: ArrayLike, budget: float | None = None, observed: ArrayLike | None = None
    ) -> Acquisition:
        """Replay the policy on known rows.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
            A NaN cannot be obtained, and asking for it is charged.
        budget : float, optional
            A cap on each case's new spend. Without one, the policy decides when to stop.
        observed : boolean mask like ``X``, optional
            What each row starts with, at no charge.

        Returns
        -------
        Acquisition
        """
        table = as_frame(X)
        frame = self._read(table)
        model = self._model
        with model.running_on(self.device):
            router, cap = model.router_for(budget)
            stated = None if budget is None else cap
            router.decision.check_budget(stated)
            free = None
            if observed is not None:
                free = torch.as_tensor(self._free_groups(observed, table))
            rows = Rows(model.schema.features(frame), torch.zeros(len(frame)), free)
            trace = evaluate(router, rows, cap, model.seed)
            reference = partial(deferred_answers, self.reference_model, self._aligned(table))
            return Acquisition(
                model.schema, router.decision, trace, frame, rows.x, stated, reference
            )

    def evaluate(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        budgets: Sequence[float | None] | None = None,
        by: Any = None,
        baseline: str | None = None,
        positive: Any = None,
        subjects: ArrayLike | None = None,
    ) -> "Evaluation":
        """Replay the policy on rows that it did not learn: what it spends, and how good it is.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
            As for `acquire`. A frame may have other columns too.
        y : array of shape (rows,) or (rows, targets)
            The true answers. With a ``reference_model``, its answers stand in if there are none.
        budgets : list of float or None, optional
            Each is a cap on every case's spend, and None is the policy's own stop: the default.
        by : list of str, Series or DataFrame, optional
            Columns of ``X``, or others with as many rows, whose subgroups are judged too. One
            with over 10 different numbers is cut at its quartiles, and values with under five rows
            are shown together. An identifier is refused, and so are over 30 subgroups.
        baseline : "observed", optional
            Compares with what the values in these rows really cost, and the answers from those.
        positive : label, optional
            The class to be found. By default the report follows one with a guaranteed recall, or
            else the costliest to miss, or else the rarest.
        subjects : array of shape (rows,), optional
            Rows with the same entry count as one case in the intervals. By default, the column of
            ``X`` that held the subjects in training.

        Returns
        -------
        Evaluation
        """
        from afakit._reports.assessment import Fold
        from afakit._reports.evaluation import Evaluation

        check_is_fitted(self)
        table, schema = as_frame(X), self._model.schema
        question = self._question(schema, table, budgets, by, baseline, positive)
        truth, reference = self._truth_and_reference(schema, self._aligned(table), y)
        units = subject_numbers(subjects, len(table))
        if units is None:
            units = subject_units(table, schema)
        # An index may name people, so the report goes by position.
        values = self._read(table).reset_index(drop=True)
        return Evaluation(
            [Fold(self._model, values, truth, units, reference, self.device)], question
        )

    def _question(
        self,
        schema: Schema,
        table: pd.DataFrame,
        budgets: Any,
        by: Any,
        baseline: str | None,
        positive: Any,
    ) -> "Question":
        from afakit._reports.evaluation import Question
        from afakit._reports.subgroups import columns_for, subgroups_of

        subgroups = subgroups_of(columns_for(by, table), schema)
        question = Question.checked(schema, budgets, subgroups, baseline)
        if positive is None:
            return question
        if schema.classes is None:
            raise ValueError("positive is only for a classifier.")
        return question._replace(positive=class_number("positive", positive, schema.classes))

    def _truth_and_reference(
        self, schema: Schema, frame: pd.DataFrame, y: Any
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The rows' true answers, and the reference model's. A label becomes its class's number."""
        if self.reference_model is None:
            return self._as_learned(schema, frame, y), None
        answers = answers_of(self.reference_model, frame, self._task)
        reference = self._as_learned(schema, frame, answers)
        return reference if y is None else self._as_learned(schema, frame, y), reference

    def _or_reference(self, X: Any, y: Any) -> Any:
        """What ``score`` compares with."""
        if y is not None or self.reference_model is None:
            return y
        return answers_of(self.reference_model, self._aligned(as_frame(X)), self._task)

    def _as_learned(self, schema: Schema, frame: pd.DataFrame, y: Any) -> np.ndarray | None:
        if (target := self._checked_target(y)) is None:
            return None
        check_consistent_length(frame, target)
        if schema.classes is not None:
            places = class_places(Cells("y", target.astype(object)), schema)
            return np.nan_to_num(places, nan=UNKNOWN_LABEL).astype(int)
        if target.size != len(frame) * (count := schema.problem.task.n_outputs):
            raise ValueError(f"y has the shape {target.shape}, and the model predicts {count}.")
        if isinstance(y, pd.DataFrame) and set(map(str, y)) == set(schema.target.names):
            return target.reshape(len(y), -1)[:, list(map(Names(y).position, schema.target.names))]
        return target

    def start(self, values: Mapping[Any, Any] | None = None, budget: float | None = None) -> Case:
        """Open one live case.

        Parameters
        ----------
        values : dict, optional
            What is known already, at no charge.
        budget : float, optional
            A cap on the case's new spend. Without one, the policy decides when to stop.

        Returns
        -------
        Case
        """
        check_is_fitted(self)
        return Case(self._model, self.device, {} if values is None else values, budget)

    def resume(self, state: Mapping[str, Any]) -> Case:
        """Take up a live case again, with the same spend, skips and next request.

        Parameters
        ----------
        state : dict
            What `Case.to_dict` returned for a case of this model.

        Returns
        -------
        Case
        """
        check_is_fitted(self)
        return Case.from_dict(self._model, self.device, state)

    def next(self, frame: ArrayLike, budget: float | None = None) -> pd.DataFrame:
        """What to measure next for each of many open cases, and the prediction so far.

        Parameters
        ----------
        frame : DataFrame or array of shape (cases, columns)
            NaN is not measured yet, and "!" cannot be had. A frame may lack any column.
        budget : float, optional
            What each case may still spend. Without one, the policy decides when to stop.

        Returns
        -------
        DataFrame
            With the index of ``frame``, and the columns of ``afakit next``. An empty ``next``
            means stop.
        """
        check_is_fitted(self)
        schema = self._model.schema
        table = from_any_frame(frame)
        if table is None or not len(table) or (schema.by_position and not table.empty):
            table = self._aligned(as_frame(frame)).set_axis(schema.names.names, axis=1)
        cases = open_cases(table.rename(columns=str), schema, schema.target_names, UNAVAILABLE)
        advice = advice_table(self._model, self.device, cases, budget, spelled=False)
        return advice.set_axis(table.index)

    def _answers(self, X: Any) -> Answers:
        check_is_fitted(self)
        table = self._aligned(as_frame(X))
        model = self._model
        frame = model.schema.read(table)
        with model.running_on(self.device):
            x = model.schema.features(frame)
            self._warn_if_beyond_budget(x)
            answers = model.answers(x, frame)
        if answers.deferred is None or not (is_whole := table.notna().all(axis=1).to_numpy()).any():
            return answers
        labels = deferred_answers(self.reference_model, table, is_whole)
        answers = answers._replace(deferred=is_whole)
        return answers if labels is None else answers.with_reference(model.schema, labels)

    def _warn_if_beyond_budget(self, x: torch.Tensor) -> None:
        """scikit-learn's scorers hand over whole rows, so every budget would score alike."""
        if self.max_budget is None:
            return
        problem = self._model.schema.problem
        most = float(problem.cost_of(problem.any_in_group(~x.isnan())).max())
        if most > self.max_budget_ + ROUNDING:
            warnings.warn(
                f"X holds rows whose values cost more than max_budget ({self.max_budget_:g}), and "
                "predict uses them all for nothing. To keep to the budget, use acquire, or "
                "scoring=afakit.make_scorer(...) in scikit-learn.",
                stacklevel=4,
            )

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict from whatever is not NaN. Nothing is bought."""
        return self._answers(X).prediction

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted model says what it does, above scikit-learn's diagram."""
        bundle = super()._repr_mimebundle_(**options)
        if hasattr(self, "_model") and "text/html" in bundle:
            from afakit._reports.model_card import model_card

            bundle["text/html"] = model_card(self._model) + bundle["text/html"]
        return bundle

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, which `afakit.load` reads. A failure leaves an old file as it was."""
        check_is_fitted(self)
        params = self.get_params(deep=False)
        del params["device"]  # whoever loads the model chooses that
        params["reference_model"] = None  # a file holds no foreign object
        has_feature_names = hasattr(self, "feature_names_in_")
        write_model(Path(path), SavedModel(self._model, params, has_feature_names))


def _target_names(schema: Schema, y: Any) -> tuple[str, ...]:
    if has_several_targets(schema.problem.task):
        return tuple(map(str, as_frame(y).columns))
    name = getattr(y, "name", None)
    return () if name is None or not schema.problem.task.supervised else (str(name),)
