"""The rules of evaluation, for every policy that the package holds, on every kind of task."""

from dataclasses import replace

import pytest
import torch
from helpers import correlated_rows, fitted_surrogate, problem_of, quick, task_of

from afakit._evaluation import evaluate
from afakit._problem import Goal, Rows
from afakit._settings import exports
from afakit._training import load_state, seeded

POLICIES = exports("afakit._policies", "POLICY")
FEATURES, BUDGET = 7, 4.5
SHOP = {"group_of": [0, 1, 1, 2, 3, 4, 5], "prices": [0.0, 2.0, 0.5, 1.0, 6.0, 1.5]}
SETUPS = {
    "classification": ("classification", "categorical_mixture", SHOP),
    "regression": ("regression", "gaussian_mixture", SHOP),
    "reconstruction": ("reconstruction", "gaussian_mixture", SHOP),
    "time": ("classification", "categorical_mixture", SHOP | {"time_order": True}),
}
CASES = [
    (name, setup)
    for name in POLICIES
    for setup in SETUPS
    if SETUPS[setup][0] in POLICIES[name].tasks
]


def fit(name, setup, seed=0):
    task, surrogate, shop = SETUPS[setup]
    method, problem = POLICIES[name], problem_of(task_of(task, FEATURES), FEATURES, **shop)
    with seeded(seed):
        train, valid, test = (
            correlated_rows(task, n, FEATURES, missing=0.1) for n in (200, 60, 80)
        )
        model = None
        if method.needs_surrogate:
            model = fitted_surrogate(method.fixed_surrogate or surrogate, problem, train, valid)
        policy = method(problem, Goal(BUDGET, 0.002), model, quick(method))
        policy.fit(train, valid)
        test = replace(test, free=torch.rand(len(test), problem.n_groups) < 0.1)
    return policy.eval(), test


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request):
    return (*fit(*request.param), request.param)


def assert_same(first, second):
    for field in ("bought_at", "rounds", "predictions", "spent"):
        assert torch.equal(getattr(first, field), getattr(second, field)), field


def test_unbought_values_and_labels_change_nothing(case):
    policy, test, _ = case
    trace = evaluate(policy, test, BUDGET)
    held = policy.problem.per_feature(trace.asked)
    noise = (9 * torch.randn_like(test.x)).masked_fill(torch.rand_like(test.x) < 0.3, torch.nan)
    scrambled = Rows(test.x.where(held, noise), test.y.flip(0), test.free)
    assert not held.all()
    assert_same(trace, evaluate(policy, scrambled, BUDGET))


@pytest.mark.parametrize("budget", [0, 0.5, 2.9, BUDGET, 100])
def test_every_query_is_charged_and_the_budget_holds(case, budget):
    policy, test, _ = case
    trace, problem = evaluate(policy, test, budget), policy.problem
    free = test.free | (problem.price == 0)
    assert torch.equal(trace.bought_at == 0, free)
    assert torch.equal(trace.cost, (trace.asked & ~free).double() @ problem.price)
    assert trace.cost.max() <= budget
    if problem.time_order:
        paid_at = trace.bought_at.long() * trace.asked
        assert ((paid_at == paid_at.cummax(1).values) | (paid_at == 0)).all()


def test_every_step_of_every_case_has_a_prediction(case):
    policy, test, _ = case
    trace = evaluate(policy, test, BUDGET)
    reached = torch.arange(trace.predictions.shape[1]) <= trace.rounds[:, None]
    assert trace.prediction.shape == (len(test), policy.problem.task.n_outputs)
    if policy.problem.task.name == "classification":
        assert (trace.predictions[reached].sum(1) - 1).abs().max() < 1e-4
    if policy.problem.task.name == "reconstruction":
        known = policy.problem.per_feature(trace.asked) & ~test.x.isnan()
        assert torch.equal(trace.prediction[known], test.x[known])


def test_the_state_dict_holds_all_that_was_learned(case):
    policy, test, _ = case
    fresh = type(policy)(policy.problem, policy.goal, policy.surrogate, policy.settings)
    load_state(fresh, policy.state_dict())
    assert_same(evaluate(policy, test, BUDGET), evaluate(fresh.eval(), test, BUDGET))


@pytest.mark.parametrize("name", POLICIES)
def test_the_same_seed_gives_the_same_policy(name):
    (first, test), (second, _) = fit(name, "classification", 3), fit(name, "classification", 3)
    assert_same(evaluate(first, test, BUDGET), evaluate(second, test, BUDGET))
