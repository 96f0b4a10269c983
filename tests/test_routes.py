"""Who answers a case: routers worked out by hand, and a fitted tree with its backup."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import TWO_CLASSES, problem_of

from afakit import AcquisitionClassifier, load
from afakit._core.environment import Environment
from afakit._core.stop import StopRule
from afakit._model.decision import Calibration
from afakit._model.file import USES
from afakit._model.routes import Route, Router
from afakit._reports import assessment
from afakit.evaluation import Decision, Goal, Rows, evaluate
from afakit.policies import Policy


class Specialist(Policy):
    """Buys one column and always gives one risk. It serves while the free column is high enough."""

    needs_surrogate = False

    def __init__(self, buys, says, serves_from=torch.inf):
        super().__init__(problem_of(TWO_CLASSES, 4, prices=[0, 1, 1, 1]), Goal(3))
        self.buys, self.says, self.serves_from = buys, says, serves_from

    def fit(self, train, valid):
        pass

    def can_serve(self, view):
        came_back_empty = view.asked[:, self.buys] & ~view.known[:, self.buys]
        return (view.values[:, 0] >= self.serves_from) & ~came_back_empty

    def decide(self, belief, view):
        prediction = torch.tensor([1 - self.says, self.says]).expand(len(belief), -1)
        request = view.available & (torch.arange(4) == self.buys)
        return Decision(request, prediction, risk=prediction.amin(1))


FIRST, SECOND, LAST = Specialist(1, 0.9, 2), Specialist(2, 0.6, 1), Specialist(3, 0.2)


def served(routes, x):
    """The priced columns that each case buys, and its risk."""
    x = torch.tensor(x)
    trace = evaluate(Router(routes), Rows(x, torch.zeros(len(x))))
    bought = [row.nonzero()[1:, 0].tolist() for row in trace.asked]
    return bought, pytest.approx(trace.prediction[:, 1].tolist())


def test_the_first_route_that_can_serve_a_case_takes_it_and_the_last_takes_the_rest():
    routes = (Route(FIRST), Route(SECOND), Route(LAST))
    x = [[0.0, 1, 1, 1], [2, 1, 1, 1], [1, 1, 1, 1]]
    assert served(routes, x) == ([[3], [1], [2]], [0.2, 0.9, 0.6])
    assert served(routes, x[:1]) == ([[3]], [0.2])

    router = Router(routes)
    view = Environment(router.problem, torch.tensor(x)).view
    predicted = router.predict(router.surrogate.start(3).seeing(view), view)
    assert predicted[:, 1].tolist() == pytest.approx([0.2, 0.9, 0.6])


def test_a_case_changes_route_midway_with_what_it_has_bought():
    routes = (Route(FIRST), Route(SECOND), Route(LAST))
    x = [[2, np.nan, 1, 1], [2, np.nan, np.nan, 1]]
    assert served(routes, x) == ([[1, 2], [1, 2, 3]], [0.6, 0.2])


def test_each_route_has_its_own_stop_and_calibration():
    halved = Calibration(inverse_temperature=0.5, class_shares=(0.5, 0.5))  # odds of 9 become 3
    x = [[2.0, 1, 1, 1], [0, 1, 1, 1]]
    stopped_first = (Route(FIRST, StopRule(risk=0.22), halved), Route(LAST))
    assert served(stopped_first, x) == ([[], [3]], [0.75, 0.2])
    stopped_last = (Route(FIRST), Route(LAST, StopRule(risk=0.22), halved))
    assert served(stopped_last, x) == ([[1], []], [0.9, 1 / 3])


def near_copy_table(rows=1300):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, 5))
    x[:, 3] = x[:, 0] + 0.15 * rng.normal(size=rows)
    return x, (x[:, 0] > -0.5) & (x[:, 1] > -0.6)


def tree_with_backup(x, y, **rules):
    """As in the saved models of format 2 whose policy is a tree."""
    model, backup = (AcquisitionClassifier(name, **rules).fit(x, y) for name in ("tree", "greedy"))
    routers = {
        use: Router(getattr(model._model, use).routes + getattr(backup._model, use).routes)
        for use in USES
    }
    model._model = replace(model._model, **routers)
    return model


@pytest.fixture(scope="module")
def with_a_near_copy(tmp_path_factory):
    """The tree needs column 0, and column 3 could stand in for it."""
    x, y = near_copy_table()
    file = tmp_path_factory.mktemp("tree") / "model"
    tree_with_backup(x[:300], y[:300]).save(file)
    return load(file), x[300:], y[300:]


@pytest.mark.slow
@pytest.mark.parametrize("budget", [None, 5])
def test_a_case_that_lacks_the_trees_test_gets_another(with_a_near_copy, budget):
    model, x, y = with_a_near_copy
    assert not model.acquire(x, budget).bought[:, 3].any()
    trace = model.acquire(x * [np.nan, 1, 1, 1, 1], budget)
    assert np.mean(trace.prediction == y) > 0.9


def test_values_off_the_trees_path_are_used_when_it_cannot_go_on(with_a_near_copy):
    model, x, y = with_a_near_copy
    trace = model.acquire(x, budget=0, observed=np.array([False, True, True, True, True]))
    assert np.mean(trace.prediction == y) > 0.9
    case = model.start({"1": 2.0, "3": -2.0}, budget=0)
    predicted = model.predict_proba([[np.nan, 2, np.nan, -2, np.nan]])
    np.testing.assert_allclose(case.probabilities, predicted[0], atol=1e-5)


def test_the_reports_curve_has_the_backup_too(with_a_near_copy):
    model, x, y = with_a_near_copy
    judged = model.evaluate(x * [np.nan, 1, 1, 1, 1], y)._assessment
    at_most_spend = assessment.spend_curves(judged)[assessment.MODEL][-1]
    assert np.mean(at_most_spend.answer == y) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        {"requires": {0: [4], 3: [4]}},
        {"max_rounds": 3},
        {"time_order": True},
        {"costs": [2, 1, 1, 3, 1]},
    ],
    ids=lambda rules: next(iter(rules)),
)
def test_the_backup_takes_over_under_every_price_rule(rules):
    x, y = near_copy_table()
    model = tree_with_backup(x[:300], y[:300], **rules)
    trace = model.acquire(x[300:] * [np.nan, 1, 1, 1, 1], budget=7)
    assert trace.cost.max() <= 7
    assert np.mean(trace.prediction == y[300:]) > 0.9
