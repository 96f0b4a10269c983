"""The student network and its teacher, against known answers."""

import math

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit import AcquisitionClassifier, load
from afakit._core.problem import Rows
from afakit._core.tasks import Classification, Regression
from afakit._training.muon import whitener
from afakit._training.randomness import seeded
from afakit.policies._fitting import fit_surrogate
from afakit.surrogates._student import lessons
from afakit.surrogates._student.model import Student
from afakit.surrogates._student.teacher import Table, fit_teacher


def student_of(task, x, y, held_out=5):
    rows = Rows(torch.as_tensor(x).float(), torch.as_tensor(y))
    last = len(rows) // held_out
    with seeded(0):
        problem = problem_of(task, x.shape[1])
        return fit_surrogate(Student, Student.make_settings({}), problem, rows[last:], rows[:last])


def bits(rows, columns):
    return np.random.default_rng(0).integers(2, size=(rows, columns))


def entropy_of(share):
    return -share * math.log(share) - (1 - share) * math.log(1 - share)


@pytest.mark.slow
@pytest.mark.trained
def test_a_gain_is_the_mutual_information_and_a_copy_gains_nothing_once_one_is_known():
    x = bits(3000, 4)
    x[:, 1] = x[:, 0]
    y = x[:, 0] ^ (np.random.default_rng(1).random(3000) < 0.1)
    student = student_of(TWO_CLASSES, x, y)
    information = math.log(2) - entropy_of(0.1)
    assert student.start(1).utilities[0].tolist() == pytest.approx(
        [information] * 2 + [0, 0], abs=0.05
    )
    after = student.given(torch.tensor([[1, math.nan, math.nan, math.nan]]))
    assert float(after.prediction[0, 1]) == pytest.approx(0.9, abs=0.03)
    assert float(after.utilities.max()) < 0.02


@pytest.mark.slow
@pytest.mark.trained
def test_for_a_number_the_gains_and_the_doubt_are_variances():
    x = np.random.default_rng(0).normal(size=(2000, 4))
    y = x @ np.sqrt([0.5, 0.3, 0, 0.2])
    student = student_of(Regression(), x[:, :3], y.astype(np.float32))
    belief = student.start(1)
    gains = student.gains(belief, torch.zeros(1, 3, dtype=torch.bool))
    assert gains.now[0].tolist() == pytest.approx([0.5, 0.3, 0], abs=0.07)
    whole = student.given(torch.as_tensor(x[:200, :3]).float())
    assert float(whole.target_variance.mean()) == pytest.approx(0.2, abs=0.05)


def test_class_weights_tilt_the_prediction_to_the_least_weighted_loss():
    x = bits(1000, 2)
    y = (np.arange(1000) % 5 == 0).astype(int)
    student = student_of(Classification(("no", "yes"), (1.0, 4.0)), x, y)
    assert float(student.start(1).prediction[0, 1]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.slow
@pytest.mark.trained
def test_the_blind_copy_knows_nothing_that_only_the_validation_rows_show():
    x = bits(1000, 3).astype(float)
    y = x[:, 0].astype(int)
    x[:200, 2] += 5  # only the validation rows have such values, and there the rule is reversed
    y[:200] = 1 - y[:200]
    student = student_of(TWO_CLASSES, x, y)
    right = [
        (
            each.given(torch.as_tensor(x[:200]).float()).prediction.argmax(1).numpy() == y[:200]
        ).mean()
        for each in (student, student.blind())
    ]
    assert right == pytest.approx([1, 0], abs=0.05)


def test_the_teacher_is_not_sure_of_noise():
    rng = np.random.default_rng(0)
    x, y = (
        rng.normal(size=(150, 40)).astype(np.float32),
        np.eye(2, dtype=np.float32)[bits(150, 1)[:, 0]],
    )
    teacher = fit_teacher(Table(x, y, np.arange(150) % 5, classifies=True), rng)
    new = teacher.predict(0, rng.normal(size=(1000, 40)).astype(np.float32))
    assert abs(new[:, 0] - 0.5).mean() < 0.1
    assert teacher.nats < 0.05


def test_a_unit_stays_in_one_fold_and_a_rare_class_is_in_all():
    unit = torch.arange(400) // 4
    train = Rows(torch.zeros(400, 1), (unit < 4).long(), unit=unit)
    fold = lessons._folds(train, train[:10], np.random.default_rng(0))
    assert (fold[400:] == 0).all()
    assert (fold[:400].reshape(100, 4) == fold[:400:4, None]).all()
    assert sorted(fold[:16:4]) == [1, 2, 3, 4]


def test_visits_of_a_few_people_do_not_make_the_model_sure_of_random_labels():
    rng = np.random.default_rng(0)
    person = np.arange(600) // 10
    x = rng.normal(size=(60, 6))[person] + 0.05 * rng.normal(size=(600, 6))
    model = AcquisitionClassifier().fit(x, (np.arange(60) % 2)[person], subjects=person)
    assert model.predict_proba(rng.normal(size=(500, 6))).max(1).mean() < 0.65


def test_of_too_many_columns_the_useful_and_the_cheap_are_read(monkeypatch):
    monkeypatch.setattr(lessons, "MAX_FEATURES", 2)
    problem = problem_of(TWO_CLASSES, 4, prices=[100.0, 100.0, 1.0, 1.0])
    read = lessons._features_to_read(problem, np.array([0.4, 0.5, 0.07, 0.03]))
    assert read.tolist() == [1, 2]


def test_whitening_brings_unequal_singular_values_near_one():
    left, _, right = torch.linalg.svd(torch.randn(4, 9), full_matrices=False)
    matrix = left * torch.tensor([10, 3, 1, 0.5]) @ right
    values = torch.linalg.svdvals(whitener(matrix) @ matrix)
    assert 0.6 < values.min() < values.max() < 1.3


def test_a_mixture_that_helps_joins_the_student_and_is_saved_with_it(tmp_path):
    """The brief training of these tests leaves it much to add."""
    rng = np.random.default_rng(0)
    cluster = rng.integers(40, size=1500)
    x = rng.normal(size=(40, 5))[cluster] + 0.1 * rng.normal(size=(1500, 5))
    model = AcquisitionClassifier(max_budget=3).fit(x[:1200], cluster[:1200] % 4)
    assert model._model.policy.surrogate.settings.partner == "categorical_mixture"
    model.save(tmp_path / "model")
    traces = [each.acquire(x[1200:]) for each in (model, load(tmp_path / "model"))]
    np.testing.assert_array_equal(traces[0].probabilities, traces[1].probabilities)
    assert np.mean(traces[0].prediction == cluster[1200:] % 4) > 0.8


@pytest.mark.slow
def test_a_mean_budget_holds_on_new_rows_beside_a_mixture_that_learns_rows_by_heart():
    rng = np.random.default_rng(0)
    cluster = rng.integers(100, size=3000)
    x = ((rng.random((100, 24))[cluster] > 0.5) ^ (rng.random((3000, 24)) < 0.12)).astype(float)
    model = AcquisitionClassifier(mean_budget=14).fit(x[:2000], cluster[:2000] % 4)
    assert model._model.policy.surrogate.settings.partner == "categorical_mixture"
    assert model.acquire(x[2000:]).cost.mean() == pytest.approx(14, abs=0.7)
