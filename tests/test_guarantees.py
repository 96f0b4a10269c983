"""``min_recall`` and ``coverage``: the thresholds, the rows behind them, and that they hold."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import clinic, problem_of
from scipy.special import expit

from afakit import AcquisitionClassifier, AcquisitionRegressor, InstanceRecognizer, load
from afakit._core.tasks import Classification
from afakit._estimators.conformal import _bound, _for_classes, _States
from afakit._estimators.prepare import set_aside
from afakit._model.decision import DecisionRule
from afakit._model.guarantee import Guarantee, allowed_misses, fewest_rows
from afakit._preprocessing.split import TEST, TRAIN

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")


def simulated(rows, seed):
    """A label that a quarter of the cases have, and a skewed number."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    signal = x @ [1.2, 0.6]
    is_ill = rng.random(rows) < expit(signal - 1.4)
    return x, is_ill.astype(int), np.exp((signal + rng.normal(size=rows)) / 2)


@pytest.mark.parametrize(("level", "rows"), [(0.5, 1), (0.8, 4), (0.9, 9), (0.95, 19), (0.93, 14)])
def test_the_fewest_rows_for_a_level(level, rows):
    assert fewest_rows(level) == rows
    assert (allowed_misses(rows - 1, level), allowed_misses(rows, level)) == (-1, 0)


def states(predictions, y):
    return [_States(np.arange(len(y)), predictions, y)]


def with_cutoffs(guarantee, classes, probabilities, y):
    return _for_classes(guarantee, classes, states(probabilities, y))


def decided(thresholds, probabilities):
    classes = np.arange(probabilities.shape[1])
    problem = problem_of(Classification(tuple(map(str, classes))), 1)
    schema = SimpleNamespace(problem=problem, classes=classes)
    return (
        DecisionRule(at_own_stop=thresholds)
        .answers(schema, torch.as_tensor(probabilities))
        .prediction
    )


def test_thresholds_keep_exactly_their_level_when_each_row_is_left_out_in_turn():
    scores = np.arange(1, 41) / 100  # the class is never the likelier one
    probabilities = np.column_stack([1 - scores, scores])
    guarantee = Guarantee({1: 0.9}, coverage=0.8)
    found = in_set = in_interval = 0
    for row, score in enumerate(scores):
        others = np.delete(probabilities, row, axis=0)
        kept = with_cutoffs(guarantee, np.arange(2), others, np.ones(39, int))
        found += decided(kept, probabilities[[row]])[0]
        in_set += score >= kept.set_cutoff
        in_interval += score <= _bound(states(others, others[:, 1]), lambda own: own.y, 0.75)
    assert (found, in_set, in_interval) == (36, 32, 30)


def test_a_later_class_must_reach_its_recall_among_what_an_earlier_one_leaves():
    of_first = [[0.3, 0.1, 0.6]] * 4
    of_second = [[0.4, 0.5, 0.1], [0.1, 0.2, 0.7], [0.1, 0.3, 0.6], [0.1, 0.4, 0.5]]
    probabilities = np.array(of_first + of_second)
    y = np.repeat([0, 1], 4)
    kept = with_cutoffs(Guarantee({0: 0.8, 1: 0.6}), np.arange(3), probabilities, y)
    assert decided(kept, probabilities).tolist() == [0] * 5 + [1] * 3
    assert with_cutoffs(Guarantee({0: 0.8, 1: 0.8}), np.arange(3), probabilities, y).cutoffs is None


@pytest.mark.slow
def test_the_guarantees_hold_over_many_training_sets():
    new, new_y, new_amount = simulated(1500, seed=1000)
    shares = []
    for seed in range(16):
        x, y, amount = simulated(200, seed)
        model = AcquisitionClassifier(min_recall={1: 0.8}, coverage=0.9, random_state=seed)
        trace = model.fit(x, y).acquire(new)
        regressor = AcquisitionRegressor(coverage=0.8, random_state=seed).fit(x, amount)
        low, high = regressor.acquire(new).intervals.T
        shares.append(
            {
                "recall": trace.prediction[new_y == 1].mean(),
                "likeliest": trace.probabilities.argmax(1)[new_y == 1].mean(),
                "sets": trace.sets[np.arange(len(new)), new_y].mean(),
                "intervals": ((low <= new_amount) & (new_amount <= high)).mean(),
            }
        )
    frame = pd.DataFrame(shares)
    assert frame.likeliest.mean() < 0.6
    for name, level in {"recall": 0.8, "sets": 0.9, "intervals": 0.8}.items():
        assert level - 2.5 * frame[name].sem() < frame[name].mean() < level + 0.09


@pytest.mark.slow
def test_calibration_rows_shape_nothing_but_the_thresholds():
    x, _, skewed = simulated(200, seed=0)
    amount = np.log(skewed)
    model = AcquisitionRegressor(coverage=0.9)
    side = set_aside(Guarantee(coverage=0.9), np.zeros(200), None, None, model._draw_seed())
    first = model.fit(x, amount).acquire(x)
    aside = side == TEST
    second = model.fit(x + 50 * aside[:, None], amount + 1000 * aside).acquire(x)
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame(), check_exact=True)
    assert np.ptp(first.intervals[0]) < 10 < 1000 < np.ptp(second.intervals[0])


def test_a_subject_calibrates_with_one_row_and_trains_with_none():
    subjects = np.repeat(np.arange(50), 4)
    side = set_aside(Guarantee(coverage=0.9), np.zeros(200), None, subjects, seed=0)
    assert len(set(subjects[side == TEST])) == (side == TEST).sum() == 10
    assert not set(subjects[side == TEST]) & set(subjects[side == TRAIN])


def test_fit_says_how_many_rows_a_guarantee_needs_and_that_many_suffice():
    x = simulated(150, seed=0)[0]
    model = AcquisitionClassifier(min_recall={"ill": 0.95})
    with pytest.raises(ValueError, match=r"38 rows .*'ill'.* 37"):
        model.fit(x, np.where(np.arange(150) < 37, "ill", "well"))
    model.fit(x, np.where(np.arange(150) < 38, "ill", "well"))
    assert model._model.own_stop.decision.calibration_rows == 75
    with pytest.raises(ValueError, match=r"18 subjects.* 15"):
        AcquisitionRegressor(coverage=0.9).fit(x, x[:, 0], subjects=np.arange(150) // 10)


@pytest.mark.slow
def test_a_live_case_and_a_reloaded_model_decide_as_acquire_does(tmp_path):
    model = AcquisitionClassifier(min_recall={"ill": 0.97}, coverage=0.95).fit(*clinic(350))
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    new, _ = clinic(40, seed=1)
    trace = model.acquire(new)
    assert (trace.prediction != model.classes_[trace.probabilities.argmax(1)]).any()
    np.testing.assert_array_equal(again.acquire(new).sets, trace.sets)
    assert trace.sets[np.arange(40), model.classes_.searchsorted(trace.prediction)].all()
    for (_, row), label in zip(new.iterrows(), trace.prediction, strict=True):
        case = again.start()
        while request := case.next():
            case.observe(row[list(request.features)])
        assert case.prediction == label


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AcquisitionClassifier(min_recall=0.9), "by class"),
        (AcquisitionClassifier(min_recall={1: 95}), "below 1"),
        (AcquisitionClassifier(min_recall={"ill": 0.9}), r"names 'ill', .* classes \[0, 1\]"),
        (AcquisitionClassifier(coverage=1), "below 1"),
        (AcquisitionRegressor(min_recall={1: 0.9}), "min_recall .* classifier"),
        (InstanceRecognizer(coverage=0.9), "coverage .* regressor"),
    ],
)
def test_a_bad_guarantee_is_named(model, message):
    x, y, _ = simulated(200, seed=0)
    with pytest.raises(ValueError, match=message):
        model.fit(x, y)


@pytest.mark.slow
def test_a_word_that_only_a_calibration_row_holds_does_not_stop_the_fit():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(
        {"marker": rng.normal(size=100), "falls": rng.integers(3, size=100).astype(str)}
    )
    y = x.marker > 0
    for row in range(8):  # some of these rows are set aside
        with_word = x.assign(falls=x.falls.mask(x.index == row, "refused"))
        model = AcquisitionClassifier(coverage=0.9).fit(with_word, y)
        assert model.score(with_word, y) > 0.85
