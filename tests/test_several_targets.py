"""A regressor whose ``y`` has several columns."""

import numpy as np
import pandas as pd
import pytest

from afakit import AcquisitionRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore:.*far outside")

BRIEF = {
    "planner": {"judge_steps": 60, "value_steps": 60, "stacked": False},
    "forward": {"scoring_rounds": 3, "tree_rounds": 20, "scored_rows": 1},
    "gsmrl": {"transitions": 1000},
    "gdfs": {"most_epochs": 10},
    "tree": None,
}


def questionnaire(rows, seed=0):
    """Items 0 and 1 say the same about one score, and item 2 gives a score on a tiny scale."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    x[:, 1] = x[:, 0] + 0.2 * x[:, 1]
    scores = x[:, [0, 2]] + 0.1 * rng.normal(size=(rows, 2))
    return x, pd.DataFrame(scores * [100, 0.01] + [500, 0], columns=["large", "tiny"])


X, Y = questionnaire(500)
NEW, NEW_Y = questionnaire(1000, seed=1)


@pytest.mark.slow
def test_auto_buys_an_item_for_each_score_and_a_reloaded_model_agrees(tmp_path):
    model = AcquisitionRegressor(max_budget=2, coverage=0.9).fit(X, Y)
    trace = model.acquire(NEW)
    assert trace.bought[:, 2].mean() > 0.95
    assert model.score(NEW, NEW_Y) > 0.95
    covered = (trace.intervals[..., 0] <= NEW_Y) & (trace.intervals[..., 1] >= NEW_Y)
    np.testing.assert_allclose(covered.mean(), 0.9, atol=0.07)

    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert again._model.schema.target.names == ("large", "tiny")
    np.testing.assert_array_equal(again.acquire(NEW).intervals, trace.intervals)
    case = again.start()
    while request := case.next():
        case.observe({name: NEW[0, int(name)] for name in request.features})
    assert case.prediction == pytest.approx(trace.prediction[0].tolist(), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("method", BRIEF)
def test_other_methods_learn_every_score(method):
    model = AcquisitionRegressor(method, method_params=BRIEF[method]).fit(X[:300], Y[:300])
    predicted = pd.DataFrame(model.acquire(NEW, budget=4).prediction, columns=Y.columns)
    assert NEW_Y.corrwith(predicted).min() > 0.8


@pytest.mark.parametrize("settings", [{"surrogate": "acflow"}, {"method": "eddi"}])
def test_a_method_for_one_target_refuses(settings):
    with pytest.raises(ValueError, match="several targets"):
        AcquisitionRegressor(**settings).fit(X[:100], Y[:100])


def test_a_gap_in_any_target_is_refused():
    with pytest.raises(ValueError, match="y contains NaN"):
        AcquisitionRegressor().fit(X, Y.assign(tiny=Y.tiny.shift()))
