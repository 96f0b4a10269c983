# ruff: noqa: N803
"""The scikit-learn estimators."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets

from afakit._estimators.base import Acquirer
from afakit._model.file import read_model
from afakit._training.runtime import running_on


class AcquisitionClassifier(ClassifierMixin, Acquirer):  # type: ignore[misc]
    """Learns which features to buy for each case, when to stop, and which class to predict.

    Parameters
    ----------
    method : str or subclass of `afakit.policies.Policy`, default="auto"
        On a table, "auto" is "adaptive": a network that an ensemble has taught values each
        purchase. The others are "cascade", "greedy", "static", "random", "planner", "tree",
        "forward", "gdfs", "gsmrl", "genex", "eddi" and "jafa".
    method_params : dict, optional
        That method's own settings, in place of the sizes that it would choose for the table.
    costs : dict or sequence, optional
        Prices by feature or group. The default is 1, and price 0 is known from the start.
    feature_groups : dict, optional
        ``{"lipids": ["chol", "hdl"]}`` is bought together, at one price.
    shared_costs : dict, optional
        ``{"blood draw": (2.10, ["chol", "fbs"])}`` is paid once, with the first of these features,
        on top of its own cost. A case that starts with one of them has paid it. A feature with a
        shared cost or a prerequisite is not known from the start, even at price 0.
    requires : dict, optional
        With ``{"biopsy": ["scan"]}``, the biopsy is only on offer once the scan has a value. If a
        group is named, any of its values will do. "forward" and "genex" refuse it.
    max_rounds : int, optional
        The most orders that one case may place. Each may hold several features, and gets an equal
        share of the money left. "planner", "forward", "gdfs", "gsmrl" and "jafa" refuse it.
    alpha : float, optional
        The loss that one unit of cost is worth. It decides when the policy stops. By default, a
        purchase of average price must remove 1.5% to 4% of the loss of a blind guess, or as little
        as a quarter of that where many weak features add up.
    max_budget : float, optional
        The largest budget to train for, and the cap where no budget is given.
    mean_budget : float, optional
        Instead of ``alpha``: the stop is the one whose mean spend on the validation rows comes
        closest to this from below. "gsmrl", "jafa" and "genex" refuse it.
    error_costs : dict, optional
        What a mistake on each true class costs: ``{"ill": 10}``. Other classes cost 1. It changes
        what is bought and what is decided. Probabilities stay calibrated.
    min_recall : dict, optional
        With ``{"ill": 0.95}``, the model finds at least that share of the class among
        new cases, in expectation. Some rows are set aside to calibrate this. The default policy
        stops later if stopping would add many false alarms. Of several classes, the first takes a
        case that both claim, and a fit or a budget that cannot keep them all is refused.
    coverage : float, optional
        At every step and budget, ``acquire(X).sets`` holds the true class for at least this share
        of new cases, in expectation. Some rows are set aside to calibrate this.
    reference_model : fitted model or pipeline, optional
        The policy learns to give the answers of its ``predict``, in place of ``y``. It is never
        fitted again, ``clone`` shares it, and `save` leaves it out. A gap is an input of it, so
        every column with gaps counts among the ``informative_gaps``. With it, ``min_recall`` and
        ``coverage`` take its answers for the truth, and defer nothing.
    min_agreement : float, optional
        At least this share of new cases, in expectation, gets the answer of ``reference_model``.
        Some rows are set aside to choose the stop. A case that stays unsure buys everything, and
        the reference model answers it. `predict` defers each row that has no NaN. This setting
        cannot be combined with other stops, caps, ``max_rounds``, ``time_order`` or identifiers.
    surrogate : str or subclass of `afakit.surrogates.Surrogate`, default="auto"
        The model of what is unknown given what was bought: "auto", "mixture" or "acflow".
    categorical : list, optional
        Columns to read as categories, though they hold numbers. Text that is all numbers is
        otherwise read as numbers, as on the command line.
    informative_gaps : list, optional
        Columns in which "no value" is itself an answer, such as a question that people refuse to
        answer. A gap in any other column that has a price says nothing about the target.
    feature_info : dict, optional
        What is known of some columns: ``{"pain": {"label": "How bad is it?", "unit": "points",
        "choices": [1, 2, 3]}}``. Each key may be left out. A value that is no choice is refused.
    missing : list or dict, optional
        The words and codes that mean "not measured", such as ``["NA", 999]``. Words replace
        the usual ones in columns of text. Codes add to them. ``{"pain": [99]}`` adds to those of
        one column, and the key None stands for every column.
    decimal : "." or ",", optional
        The decimal mark, for text such as "5.800" where the table does not show which it is.
    time_order : bool, default=False
        The columns are in time order, and a step that was passed cannot be bought. A free one is
        known when nothing before it is still for sale, and may be waited for.
    image_shape : (height, width), optional
        If the columns are pixels.
    class_weight : "balanced" or dict, optional
        A weight for each class. Probabilities are then weighted too.
    device : str, default="cpu"
        A torch device.
    random_state : int, RandomState or None, default=0
        Seeds the validation split and all training.

    Attributes
    ----------
    method_ : str
        The name of the method that was fitted.
    alpha_, max_budget_ : float
        As given, or as chosen for the table.
    classes_ : ndarray of shape (classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if the columns were named by strings.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from afakit import AcquisitionClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = AcquisitionClassifier(costs={"alcohol": 0, "proline": 4}).fit(X, y)
    >>> trace = model.acquire(X, budget=3)
    >>> float(trace.cost.max()), bool((trace.prediction == y).mean() > 0.9)
    (3.0, True)
    """

    _task = "classification"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.reference_model is None
        return tags

    def _checked_target(self, y: Any) -> np.ndarray | None:
        target = super()._checked_target(y)
        check_classification_targets(target)
        return target

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Probabilities from whatever is not NaN. With ``class_weight``, they are weighted too."""
        return np.asarray(self._answers(X).probabilities)

    def score(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The accuracy of `acquire` under ``max_budget``, or with the policy's own stop.

        Without ``y``, it is the agreement with the ``reference_model``.
        """
        labels = self.acquire(X, self.max_budget).prediction
        return float(accuracy_score(self._or_reference(X, y), labels, sample_weight=sample_weight))


class AcquisitionRegressor(RegressorMixin, Acquirer):  # type: ignore[misc]
    """Learns which features to buy for each case, when to stop, and what number to predict.

    ``y`` may have several columns. Each is standardised, so they count alike. "eddi" and "acflow"
    refuse that. A positive target with a long tail is learned on a logarithmic scale, and its
    predictions are scaled back to the mean. An interval is wider where errors were larger in
    training, and where a value lies beyond its column's training range. It never passes zero if no
    target did, nor the end of a scale.

    Parameters
    ----------
    method, method_params, costs, feature_groups, shared_costs, requires, max_rounds, alpha
        As for `AcquisitionClassifier`.
    max_budget, surrogate, categorical, missing, decimal, time_order, image_shape, device
        Likewise.
    feature_info, informative_gaps, mean_budget, reference_model, random_state
        Likewise. ``class_weight``, ``error_costs``, ``min_recall`` and ``min_agreement`` must stay
        None.
    coverage : float, optional
        At every step and budget, ``acquire(X).intervals`` holds the true value for at least this
        share of new cases, in expectation. With several targets, that holds for each on its own.

    Attributes
    ----------
    method_, alpha_, max_budget_, n_features_in_, feature_names_in_
        As for `AcquisitionClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from afakit import AcquisitionRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> blood = {"blood draw": (5, ["s1", "s2", "s3", "s4", "s5", "s6"])}
    >>> model = AcquisitionRegressor(shared_costs=blood).fit(X[:300], y[:300])
    >>> model.start(budget=1).next().features
    ('bmi',)
    """

    _task = "regression"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.required = self.reference_model is None
        return tags

    def _shaped_target(self, y: Any) -> np.ndarray:
        """A single column is a single target, and is predicted as a flat array."""
        target = np.asarray(y)
        if target.ndim != 2 or not target.shape[1]:
            return super()._shaped_target(y)
        return target[:, 0] if target.shape[1] == 1 else target

    def score(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """The R² of `acquire` under ``max_budget``, or with the policy's own stop.

        Without ``y``, the answers of the ``reference_model`` stand in.
        """
        predictions = self.acquire(X, self.max_budget).prediction
        return float(r2_score(self._or_reference(X, y), predictions, sample_weight=sample_weight))


class InstanceRecognizer(Acquirer):
    """Learns which features to buy so that the rest of the row can be filled in. It takes no y.

    Parameters
    ----------
    method, method_params, costs, feature_groups, shared_costs, requires, max_rounds, alpha
        As for `AcquisitionClassifier`.
    max_budget, surrogate, categorical, missing, decimal, time_order, image_shape, device
        Likewise.
    feature_info, mean_budget, random_state
        Likewise. ``class_weight``, ``error_costs``, ``min_recall``, ``coverage``,
        ``reference_model``, ``min_agreement`` and ``informative_gaps`` must stay None.

    Attributes
    ----------
    method_, alpha_, max_budget_, n_features_in_, feature_names_in_
        As for `AcquisitionClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from afakit import InstanceRecognizer
    >>> X = load_iris().data
    >>> trace = InstanceRecognizer().fit(X).acquire(X, budget=2)
    >>> trace.prediction.shape, bool(abs(trace.prediction - X).mean() < 0.2)
    ((150, 4), True)
    """

    _task = "reconstruction"

    def _checked_target(self, y: Any) -> None:
        return None

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the mean squared error of `acquire`'s rows, with columns scaled to [0, 1]."""
        completed = self.acquire(X, self.max_budget)._trace.prediction
        with self._model.running_on(self.device):
            truth = self._model.schema.features(self._read(X))
        errors = (completed - truth).square().cpu().numpy()
        check_consistent_length(errors, sample_weight)
        rows, columns = np.nonzero(~np.isnan(errors))
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return -float(np.average(errors[rows, columns], weights=weights))


ESTIMATORS: dict[str, type[Acquirer]] = {
    kind._task: kind for kind in (AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer)
}


def load(path: str | os.PathLike[str], device: str = "cpu") -> Any:
    """Read an estimator that ``save`` wrote, in this release or an earlier one.

    No code in the file is run. A method of your own must be registered first.

    Parameters
    ----------
    path : str or path
    device : str, default="cpu"
        The torch device to run it on.

    Returns
    -------
    AcquisitionClassifier, AcquisitionRegressor or InstanceRecognizer

    Raises
    ------
    ValueError
        If the file is damaged, is from a newer release, or names a method that is not registered.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from sklearn.datasets import load_iris
    >>> import afakit
    >>> X, y = load_iris(return_X_y=True)
    >>> with TemporaryDirectory() as folder:
    ...     afakit.AcquisitionClassifier().fit(X, y).save(f"{folder}/iris.afakit")
    ...     model = afakit.load(f"{folder}/iris.afakit")
    >>> model.predict(X[::50]).tolist()
    [0, 1, 2]
    """
    with running_on(device):
        saved = read_model(Path(path))
    estimator = ESTIMATORS[saved.model.problem.task.name](**saved.params, device=device)
    return estimator._adopt(saved.model, saved.has_feature_names)
