"""Agents that start from scratch: the help for their predictor, and what they learn with it."""

import pytest
import torch
from helpers import TWO_CLASSES, correlated_rows, fitted_surrogate, problem_of, quick

from afakit._core.environment import Environment
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.tasks import entropy
from afakit._predictors.network import MaskedNetwork
from afakit._training import randomness
from afakit._training.optimiser import Optimizer
from afakit._training.randomness import seeded
from afakit.policies._base import POLICIES
from afakit.policies._papers.agent import AgentPredictorSettings, Check, Follower
from afakit.policies._papers.gsmrl_paper import PaperGSMRL
from afakit.policies._papers.ppo_networks import stop_entropy

FEATURES = 6
PROBLEM = problem_of(TWO_CLASSES, FEATURES)


def two_clues(count):
    """Column 4 is right 78% of the time, and column 1 always, but it is 0 in half of the rows.

    Column 1 saves 0.35 nats. Column 4, where that was 0, saves 0.17 more. The rest is noise.
    """
    y = randomness.randint(2, (count,))
    sign = 2.0 * y - 1
    x = randomness.randn(count, FEATURES)
    x[:, 1] = sign * (randomness.rand(count) < 0.5)
    x[:, 4] = torch.where(randomness.rand(count) < 0.78, sign, -sign)
    return Rows(x, y)


SMALL = {"network_steps": 200, "following_steps": 100, "network_width": 32, "checks": 2}
FROM_SCRATCH = {
    "ppo": {"encoder": "flat", "transitions": 25_000, "episodes": 96, "learning_rate": 0.005},
    "jafa": {"encoder": "summed", "transitions": 25_000, "pretraining_steps": 0},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FROM_SCRATCH)
@pytest.mark.parametrize(("alpha", "best_spend"), [(0.08, 1.5), (0.26, 1.0)])
def test_an_agent_from_scratch_stops_where_the_next_clue_is_not_worth_alpha(
    name, alpha, best_spend
):
    method = POLICIES[name]
    settings = method.make_settings(SMALL | FROM_SCRATCH[name])
    agent = method(PROBLEM, Goal(FEATURES, alpha), None, settings)
    agent.fit(two_clues(4000), two_clues(1000))
    trace = evaluate(agent, two_clues(2000))
    assert float(trace.cost.mean()) == pytest.approx(best_spend, abs=0.1)
    assert trace.asked[:, [0, 2, 3, 5]].float().mean() < 0.01


def test_the_pretrained_predictor_gives_the_true_probabilities():
    settings = quick(
        POLICIES["ppo"], network_steps=400, network_width=32, network_learning_rate=0.01
    )
    agent = POLICIES["ppo"](PROBLEM, Goal(2, 0.05), None, settings)
    agent.pretrain_predictor(two_clues(8000), two_clues(2000))
    shown = torch.zeros(3, FEATURES, dtype=torch.bool)
    shown[1, 4] = shown[2, 1] = True
    summary = agent.advice(shown.float(), shown).summary
    assert summary[:, 1].tolist() == pytest.approx([0.5, 0.78, 1.0], abs=0.04)
    assert summary[0, 2].item() == pytest.approx(0.693, abs=0.01)  # the entropy


@pytest.mark.parametrize("progress", [(0.3, 0.31, 0.9, 1.2), (1.0,), (0.01,) * 5 + (1.0,)])
def test_the_predictor_gets_the_same_steps_however_the_episodes_fall(progress, monkeypatch):
    steps = []
    monkeypatch.setattr(Optimizer, "step", lambda _, loss: steps.append(loss))
    settings = AgentPredictorSettings(following_steps=17)
    follower = Follower(MaskedNetwork(PROBLEM, settings), Goal(2), two_clues(50))
    for share in progress:
        follower.follow(torch.eye(FEATURES, dtype=torch.bool), share, settings)
    assert len(steps) == 17


def paper_agent(**settings):
    with seeded(0):
        rows = correlated_rows("classification", 400, FEATURES)
        surrogate = fitted_surrogate("gaussian_mixture", PROBLEM, rows)
        settings = quick(PaperGSMRL, **settings)
        return PaperGSMRL(PROBLEM, Goal(3, 0.05), surrogate, settings), rows


def test_the_papers_agent_starts_with_no_preference_and_keeps_its_potential_on_stopping():
    agent, rows = paper_agent()
    belief = agent.surrogate.start(4)
    outputs = agent.network(agent.inputs(belief, Environment(PROBLEM, rows.x[:4]).view))
    purchases = outputs.log_policy[:, :-1]
    assert belief.utilities.std(1).min() > 0.01
    assert torch.equal(purchases, purchases[:, :1].expand(-1, FEATURES))
    potential, on_stopping = agent.potentials(belief, rows.y[:4])
    assert potential.max() < -0.6
    assert torch.equal(on_stopping, potential)
    assert agent.describe()["encoder"] == "set_transformer"


@pytest.mark.parametrize(
    ("may_predict", "predictor"), [(True, "surrogate"), (False, "pretrained network")]
)
def test_a_better_surrogate_predicts_only_where_it_may(may_predict, predictor):
    agent, rows = paper_agent(surrogate_may_predict=may_predict, stop_action=False)
    agent.check(rows)  # the agent's network is untrained
    assert agent.describe()["predictor"] == predictor


@pytest.mark.parametrize("corrected", [False, True])
def test_a_checkpoint_is_chosen_by_what_its_training_pays(corrected):
    agent, rows = paper_agent(terminal_correction=corrected)
    check = agent.check(rows)
    trace = evaluate(agent, rows, 3)
    doubt = entropy(agent.surrogate.given(rows.x.where(trace.asked, torch.nan)).prediction).mean()
    assert check.validation_return == pytest.approx(agent.validation_return(rows), abs=1e-5)
    assert doubt > 0.1
    unpaid = 0 if corrected else float(doubt)
    assert check.objective == pytest.approx(check.validation_return - unpaid, abs=1e-5)


def played_with_and_without_the_loss_baseline(name, play, **settings):
    """The same episodes of the same untrained agent, and each case's loss at the first step."""
    rows = two_clues(40)
    method = POLICIES[name]
    results = []
    for baseline in (True, False):
        with seeded(0):
            chosen = quick(method, loss_baseline=baseline, **settings)
            agent = method(PROBLEM, Goal(4, 0.05), None, chosen)
            results.append(play(agent, rows)[: len(rows)])
    blind = evaluate(agent, rows, budget=0).prediction
    return *results, TWO_CLASSES.loss(blind, rows.y)


def test_the_loss_baseline_changes_whole_returns_only_by_the_loss_before_the_action():
    with_it, without, loss = played_with_and_without_the_loss_baseline(
        "ppo", lambda agent, rows: agent.play(rows)[1].advantage, gae_lambda=1, encoder="flat"
    )
    torch.testing.assert_close(with_it, without + loss)
    with_it, without, loss = played_with_and_without_the_loss_baseline(
        "jafa", lambda agent, rows: agent._play(rows, agent.network, 0)[1], lookahead=5
    )
    torch.testing.assert_close(with_it, without + loss)


def test_the_entropy_of_the_stop_ignores_the_choice_among_purchases():
    policies = torch.tensor([[0.25, 0.25, 0.5], [0.49, 0.01, 0.5], [0.5, 0.5, 1e-30]])
    assert stop_entropy(policies.log()).tolist() == pytest.approx([0.6931, 0.6931, 0], abs=1e-4)


def test_an_agent_from_scratch_never_ends_as_it_started(monkeypatch):
    agent, rows = paper_agent()
    scores = iter(range(0, -10, -1))  # every check is worse than the one before
    monkeypatch.setattr(agent, "check", lambda _: Check(0, next(scores)))
    agent.fit(rows, rows)
    assert agent.network.actor[-1].weight.abs().max() > 0


@pytest.mark.parametrize("name", FROM_SCRATCH)
def test_without_its_head_an_agent_predicts_as_its_network_does(name):
    method, rows = POLICIES[name], two_clues(200)
    agent = method(PROBLEM, Goal(3, 0.05), None, quick(method, head_corrects=False))
    agent.fit(rows, rows)
    trace = evaluate(agent, rows, 3)
    alone = agent.predictor(rows.x * trace.asked, trace.asked).softmax(1)
    torch.testing.assert_close(trace.prediction, alone)
