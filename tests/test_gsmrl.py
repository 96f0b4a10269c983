"""PPO's arithmetic, GSMRL's rewards, and the task that greedy cannot solve."""

import numpy as np
import pytest
import torch
from helpers import correlated_rows, fitted_surrogate, problem_of, quick, task_of
from torch.testing import assert_close

from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal
from afakit._core.tasks import entropy
from afakit._estimators.prepare import prepare
from afakit._training.randomness import seeded
from afakit.datasets._readers.synthetic import gate
from afakit.policies._fitting import fit_policy
from afakit.policies._greedy import Greedy
from afakit.policies._gsmrl import GSMRL
from afakit.policies._papers.ppo import Step, advantages
from afakit.policies._papers.ppo_networks import SetTransformer
from afakit.policies._stop_search import choose_stop


def test_advantages_match_a_hand_calculation():
    steps = [
        Step(torch.tensor([1.0, 2.0]), torch.tensor([0.5, 1.0]), torch.tensor([1])),
        Step(torch.tensor([4.0]), torch.tensor([3.0]), torch.tensor([], dtype=torch.long)),
    ]
    first, second = advantages(steps, discount=0.9, gae_lambda=0.5)
    assert second.tolist() == [1.0]
    assert_close(first, torch.tensor([0.5, (2 + 0.9 * 3 - 1) + 0.9 * 0.5 * 1.0]))


def agent(task="classification", **settings):
    with seeded(0):
        problem, rows = problem_of(task_of(task, 5), 5), correlated_rows(task, 300, 5)
        model = fitted_surrogate("gaussian_mixture", problem, rows)
        return GSMRL(problem, Goal(3, 0.05), model, quick(GSMRL, **settings)), rows[:40]


def episode_returns(task, **settings):
    """With lambda = 1, the first step's value target is the episode's whole shaped return."""
    policy, rows = agent(task, gae_lambda=1.0, greedy_start=0, **settings)
    with seeded(1):
        return policy.play(rows)[1].value_target[: len(rows)], policy, rows


@pytest.mark.parametrize("task", ["classification", "regression", "reconstruction"])
def test_corrected_shaping_only_adds_the_first_potential(task):
    plain, policy, rows = episode_returns(task, discount=0.9, intermediate_reward=False)
    shaped, *_ = episode_returns(task, discount=0.9)
    first = policy.problem.task.potential(policy.surrogate.start(len(rows)), rows.y)
    assert_close(shaped, plain - first, atol=1e-4, rtol=0)


def test_the_papers_shaping_adds_the_fall_in_entropy():
    same = {"discount": 1.0, "stop_action": False}
    plain, policy, rows = episode_returns("classification", intermediate_reward=False, **same)
    shaped, *_ = episode_returns("classification", terminal_correction=False, **same)
    with seeded(1):
        last = policy.play(rows)[1]
    end = policy.surrogate.start(40).updated(last.values[-40:], last.known[-40:])
    fall = entropy(policy.surrogate.start(40).prediction) - entropy(end.prediction)
    assert_close(shaped, plain + fall, atol=1e-4, rtol=0)


def test_the_untrained_agent_without_a_stop_is_greedy():
    policy, rows = agent(stop_action=False)
    greedy = Greedy(policy.problem, policy.goal, policy.surrogate)
    assert torch.equal(evaluate(policy, rows, 3).bought_at, evaluate(greedy, rows, 3).bought_at)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "prices", "missing"),
    [
        ("classification", [1, 1, 1, 1, 1], 0.0),
        ("regression", [0.1, 3, 0.2, 0.1, 3], 0.0),  # greedy saves up for one of the two clues
        ("classification", [1, 1, 1, 1, 1], torch.tensor([0, 0.8, 0, 0, 0])),
    ],
    ids=["plain", "saving", "gaps"],
)
def test_untrained_it_buys_stops_and_predicts_as_a_fitted_greedy_policy(task, prices, missing):
    problem, goal = problem_of(task_of(task, 5), 5, prices=prices), Goal(3, 0.03, (1, 2, 3))
    start = quick(Greedy, expects_gaps=True)
    with seeded(0):
        train, valid, rows = (correlated_rows(task, 300, 5, missing) for _ in range(3))
        model = fitted_surrogate("gaussian_mixture", problem, train)
        settings = quick(GSMRL, start=start, transitions=0, network_steps=0)
        policy = fit_policy(GSMRL, settings, problem, goal, train, valid, model)
    greedy = policy.start
    greedy.stop_rule = choose_stop(greedy, model, valid)
    ours, theirs = evaluate(policy, rows, 3), evaluate(greedy, rows, 3)
    assert not greedy.stack.is_surrogate_alone
    assert torch.equal(ours.bought_at, theirs.bought_at)
    assert_close(ours.prediction, theirs.prediction, atol=1e-5, rtol=0)


def test_training_that_does_harm_leaves_it_at_its_start():
    policy, rows = agent(learning_rate=0.2, warm_up=0, network_steps=0)
    with seeded(0):
        policy.fit(correlated_rows("classification", 300, 5), rows)
    start, *later = [e["validation_return"] for e in policy.history if "validation_return" in e]
    assert max(later) < start
    assert policy.validation_return(rows) == pytest.approx(start, abs=1e-5)


def test_the_set_transformer_ignores_the_order_of_its_tokens():
    encoder, tokens, summary = (
        SetTransformer(6, 3, 2, 16, 2, 8),
        torch.randn(4, 6, 3),
        torch.randn(4, 2),
    )
    before, order = encoder(tokens, summary), torch.randperm(6)
    encoder.index.data = encoder.index.data[order]
    assert_close(encoder(tokens[:, order], summary), before, atol=1e-5, rtol=0)


@pytest.mark.slow
def test_gsmrl_solves_gate_with_three_features_where_greedy_cannot():
    _, data = prepare(gate(6000, np.random.default_rng(0)), "classification")
    settings = {"components": (32,), "rounds": 20, "restarts": 3}
    model = fitted_surrogate("categorical_mixture", data.problem, data.train, **settings)
    settings = GSMRL.settings_type(
        encoder="flat", greedy_start=0, entropy_bonus=0.02, transitions=120_000
    )
    policy = GSMRL(data.problem, Goal(12, 0.05), model, settings)
    policy.fit(data.train, data.valid)
    trace, greedy = (
        evaluate(policy, data.test),
        evaluate(Greedy(data.problem, Goal(12), model), data.test, 3),
    )
    assert (trace.prediction.argmax(1) == data.test.y).float().mean() >= 0.99
    assert trace.cost.mean() <= 3.2
    assert (greedy.prediction.argmax(1) == data.test.y).float().mean() < 0.8
