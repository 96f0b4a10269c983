"""JAFA (Shim, Hwang and Yang 2018): n-step double Q-learning and a predictor on one set encoder."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core.environment import Environment, View, one_group
from afakit._core.evaluator import Decision
from afakit._core.gaps import GAP
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import TINY
from afakit._predictors.sampler import PartialRows, Sampler, uniform_sizes
from afakit._sizes import jitter_for, transitions_for
from afakit._training import layers, randomness
from afakit._training.layers import mlp
from afakit._training.optimiser import Optimizer, minimise
from afakit.policies._base import register
from afakit.policies._papers.agent import (
    Advice,
    Agent,
    AgentSettings,
    Follower,
    Iteration,
    concatenated,
    minibatches,
    rows_of,
    untrained_logits,
)

PRETRAINING_BATCH = 128  # rows, as in its authors' code


class JointNetworkSettings(Settings):
    # What reads the features: JAFA's attention and LSTM, or one summed layer, which is faster.
    encoder: Literal["set_lstm", "summed"] = "set_lstm"
    # The size of each observed feature's embedding, and of the LSTM. The encoding is twice this.
    embedding: PositiveInt = 32
    # The hidden widths of the network that embeds a feature.
    reader: tuple[PositiveInt, ...] = (32, 32)
    # Rounds of attention over the observed features.
    reading_rounds: PositiveInt = 5
    # The hidden widths of the Q-network.
    q_network: tuple[PositiveInt, ...] = (64, 64)
    # The hidden widths of the predictor.
    predictor: tuple[PositiveInt, ...] = (64, 64)


class SetEncoder(nn.Module):
    """Read, then process: an LSTM attends to the observed features for several rounds."""

    def __init__(self, features: int, settings: JointNetworkSettings) -> None:
        super().__init__()
        self.rounds = settings.reading_rounds
        widths = (*settings.reader, settings.embedding)
        # Each index has its own slope and offset: a linear layer on (value, 1) x one-hot index.
        self.first = layers.Embedding(features, 2 * widths[0])
        self.reader = nn.Sequential(nn.ReLU(), mlp(widths)) if settings.reader else nn.Identity()
        self.process = layers.LSTMCell(settings.embedding, settings.embedding)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases, 2 * embedding), which is zero for a case that knows nothing."""
        # Only the known features are read. Each set is padded to the size of the largest.
        largest_set = max(int(known.sum(1).max()), 1)
        present, index = known.float().topk(largest_set, dim=1)
        slope, offset = self.first(index).chunk(2, dim=2)
        members = self.reader(values.gather(1, index)[..., None] * slope + offset)
        members = nn.functional.normalize(members, dim=2) * present[..., None]

        padding_penalty = 1e9 * (present - 1)
        # Attention averages. The root of the count gives back the size of the set.
        root_of_count = present.sum(1, keepdim=True).sqrt()
        query = cell = read = members.new_zeros(len(members), members.shape[2])
        for _ in range(self.rounds):
            scores = (members * query[:, None]).sum(2) + padding_penalty
            attention = scores.softmax(1)
            read = (attention[..., None] * members).sum(1) * root_of_count
            query, cell = self.process(read, (query, cell))
        knows_something = present[:, :1]
        return torch.cat([read, query], dim=1) * knows_something


class SummedEncoder(nn.Module):
    """Each observed feature adds a learned linear function of its value."""

    def __init__(self, features: int, settings: JointNetworkSettings) -> None:
        super().__init__()
        self.layer = layers.Linear(2 * features, 2 * settings.embedding)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        return self.layer(torch.cat([values * known, known.float()], dim=1)).relu()


ENCODERS = {"set_lstm": SetEncoder, "summed": SummedEncoder}


class JointNetwork(nn.Module):
    def __init__(self, problem: Problem, settings: JointNetworkSettings, advice_size: int) -> None:
        super().__init__()
        self.problem = problem
        self.encoder = ENCODERS[settings.encoder](problem.n_features, settings)
        size = 2 * settings.embedding + advice_size
        # The duelling head gives the state's value, then an advantage for each group and for stop.
        self.duel = mlp([size, *settings.q_network, problem.n_groups + 2], zero_output=True)
        self.predictor = mlp([size, *settings.predictor, problem.task.n_outputs])

    def forward(self, values: Tensor, known: Tensor, advice: Advice) -> tuple[Tensor, Tensor]:
        """(cases, groups + 1) action values, the last for stopping, and the predictor's outputs."""
        encoding = self.encoder(self.problem.spread(values), known)
        encoding = torch.cat([encoding, advice.summary], dim=1)
        head = self.duel(encoding)
        state_value = head[:, :1]
        advantage = head[:, 1:]
        q = state_value + advantage - advantage.mean(1, keepdim=True)
        return q, self.predictor(encoding) + advice.outputs


class JAFASettings(JointNetworkSettings, AgentSettings):
    # Steps that first train the encoder and the predictor on random subsets.
    pretraining_steps: NonNegativeInt = 600
    # The training budget, in purchases and stops.
    transitions: PositiveInt = 120_000
    # Episodes that are played to their end between updates.
    episodes: PositiveInt = 128
    # The n of n-step returns.
    lookahead: PositiveInt = 4
    # Transitions per step of gradient descent.
    minibatch: PositiveInt = 128
    # At the first step. It then falls along a cosine. Pretraining takes twice this.
    learning_rate: PositiveFloat = 2e-3
    # The share of that rate at which the encoder and the predictor go on after their pretraining.
    # A batch of episodes holds few rows and subsets, and at the full rate they forget all others.
    fine_tuning_share: float = Field(1.0, gt=0, le=1)
    # Steps of gradient descent between copies to the target network.
    target_period: PositiveInt = 20


class Transitions(NamedTuple):
    """One row per action taken."""

    values: Tensor
    known: Tensor
    asked: Tensor
    free: Tensor
    advised_outputs: Tensor
    advised_summary: Tensor
    y: Tensor
    action: Tensor

    @property
    def advice(self) -> Advice:
        return Advice(self.advised_outputs, self.advised_summary)


class Step(NamedTuple):
    """One time step of the cases that are still buying."""

    reward: Tensor
    bootstrap: Tensor  # the target network's value of the online network's best action
    going: Tensor  # the positions of those that go on


def n_step_returns(steps: list[Step], lookahead: int) -> list[Tensor]:
    """Undiscounted: the next ``lookahead`` rewards, and the bootstrap if the episode lasts."""
    returns = [step.bootstrap for step in steps]
    for _ in range(lookahead):
        next_returns = [*returns[1:], torch.zeros(0)]
        returns = [
            step.reward.index_add(0, step.going, next_return)
            for step, next_return in zip(steps, next_returns, strict=True)
        ]
    return returns


@contextmanager
def _slowed(parameters: Sequence[nn.Parameter], share: float) -> Iterator[None]:
    """The parameters keep only this share of how far they move inside the block."""
    before = [parameter.detach().clone() for parameter in parameters]
    yield
    with torch.no_grad():
        for parameter, old in zip(parameters, before, strict=True):
            parameter.lerp_(old, 1 - share)


def _best(scores: Tensor, allowed: Tensor) -> Tensor:
    return scores.masked_fill(~allowed, -math.inf).argmax(1)


@register
class JAFA(Agent):
    name = "jafa"
    label = "JAFA"
    settings_type = JAFASettings
    settings: JAFASettings

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.network = JointNetwork(problem, self.settings, self.advice_size)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {
            "transitions": transitions_for(rows),
            "pretraining_steps": min(2 * rows, 800),
            "network_steps": 0,
            "jitter": jitter_for(problem, rows),
        }

    def describe(self) -> dict[str, str]:
        return super().describe() | {"encoder": self.settings.encoder}

    def decide(self, belief: Belief, view: View) -> Decision:
        view = self.seen(belief, view)
        q, outputs = self.network(*self._read(view), self.advice(view.values, view.known))
        request = one_group(_best(q, self._allowed(view)), self.problem.n_groups)
        return Decision(request, self.predicted(outputs, view.values, view.known))

    def _allowed(self, view: View) -> Tensor:
        """(cases, groups + 1). It may not stop with nothing in hand, while there is a choice."""
        may_stop = (view.asked.any(1) & self.settings.stop_action) | ~view.available.any(1)
        return torch.cat([view.available, may_stop[:, None]], dim=1)

    def _read(self, state: View | Transitions) -> tuple[Tensor, Tensor]:
        """The (cases, features) values that the encoder is given, and which of them it reads."""
        if not self.settings.marks_gaps:
            return state.values, state.known
        is_gap = self.problem.per_feature(state.asked & ~state.free) & ~state.known
        return state.values.masked_fill(is_gap, GAP), state.known | is_gap

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        valid = valid.at_most(settings.validation_rows)
        follower = self.pretrain_predictor(train, valid)
        # On subsets up to twice as large as the budget buys at the mean price.
        most = self.problem.purchases(2 * self.goal.max_budget)
        sampler = Sampler(self.problem, train, random=uniform_sizes(self.problem, most))
        minimise(
            self.network,
            lambda: self._loss(sampler.hide(train.draw(PRETRAINING_BATCH, settings.jitter))),
            lambda: self._loss(sampler.hide(valid)),
            steps=settings.pretraining_steps,
            learning_rate=2 * settings.learning_rate,
        )
        self._learn_q(train, valid, follower)

    def _learn_q(self, train: Rows, valid: Rows, follower: Follower | None) -> None:
        settings = self.settings
        target_network = copy.deepcopy(self.network)
        optimizer = Optimizer("JAFA", self.network.parameters(), settings.learning_rate)
        pretrained = [*self.network.encoder.parameters(), *self.network.predictor.parameters()]
        updates = 0

        def iterate(played: int) -> Iteration:
            nonlocal updates
            progress = played / settings.transitions
            optimizer.anneal(progress)
            cases = train.draw(settings.episodes, settings.jitter)
            transitions, returns, mean_return = self._play(cases, target_network, progress)
            for rows in minibatches(len(returns), settings.minibatch):
                with _slowed(pretrained, settings.fine_tuning_share):
                    optimizer.step(self._joint_loss(rows_of(transitions, rows), returns[rows]))
                updates += 1
                if updates % settings.target_period == 0:
                    target_network.load_state_dict(self.network.state_dict())
            return Iteration(transitions.asked, mean_return)

        self.train_by_playing(iterate, follower, valid)

    def _loss(self, batch: PartialRows) -> Tensor:
        values, known = batch.values, batch.known
        _, outputs = self.network(values, known, self.advice(values, known))
        return self.problem.task.output_loss(outputs, batch.rows.y, values, known).mean()

    def _joint_loss(self, batch: Transitions, returns: Tensor) -> Tensor:
        q, outputs = self.network(*self._read(batch), batch.advice)
        q_taken = q.gather(1, batch.action[:, None])[:, 0]
        # What stopping pays is known in every state. Learned only where the agent stopped, it is
        # overrated elsewhere, and an agent that then stops early never sees that more would pay.
        q_loss = nn.functional.smooth_l1_loss(q_taken, returns)
        q_loss = q_loss + nn.functional.smooth_l1_loss(q[:, -1], self._stop_reward(outputs, batch))
        prediction_loss = self.problem.task.output_loss(outputs, batch.y, batch.values, batch.known)
        return q_loss + prediction_loss.mean()

    @torch.no_grad()
    def _stop_reward(self, outputs: Tensor, batch: Transitions) -> Tensor:
        loss = self.problem.task.loss(self.predicted(outputs, batch.values, batch.known), batch.y)
        return torch.zeros_like(loss) if self.settings.loss_baseline else -loss

    def _random_action(self, view: View, allowed: Tensor) -> Tensor:
        """Any allowed one. In time order it takes short strides, as an untrained PPO agent does."""
        draws = randomness.rand(*allowed.shape)
        if not self.problem.time_order:
            return _best(draws, allowed)
        group_logits, stop_logit = untrained_logits(self.problem, self.goal.max_budget)
        gumbel = -(-draws[:, :-1].clamp_min(TINY).log()).log()
        purchase = _best(group_logits + gumbel, view.available)
        stops = allowed[:, -1] & (draws[:, -1].logit() < stop_logit)
        return purchase.masked_fill(stops | ~view.available.any(1), self.problem.n_groups)

    @torch.no_grad()
    def _play(
        self, rows: Rows, target_network: JointNetwork, progress: float
    ) -> tuple[Transitions, Tensor, float]:
        """An epsilon-greedy episode per row: transitions, their n-step returns, the mean return."""
        task = self.problem.task
        env = Environment(self.problem, rows.x, rows.free, self.goal.max_budget)
        y = rows.y
        # Each episode explores at a rate of its own. All fall over the first half of training.
        epsilon = max(1 - 1.8 * progress, 0.1) * torch.linspace(0.1, 1, len(rows))
        total_reward = 0.0
        rewards: list[Tensor] = []
        goings: list[Tensor] = []
        taken, best_actions = [], []
        while len(y):
            view = env.view
            allowed = self._allowed(view)
            advice = self.advice(view.values, view.known)
            q, outputs = self.network(*self._read(view), advice)
            best_action = _best(q, allowed)
            random_action = self._random_action(view, allowed)
            explores = randomness.rand(len(y)) < epsilon
            action = torch.where(explores, random_action, best_action)
            state = (view.values, view.known, view.asked, view.free)
            taken.append(Transitions(*state, *advice, y, action))
            best_actions.append(best_action)

            request = one_group(action, self.problem.n_groups)
            stops = ~request.any(1)
            loss = task.loss(self.predicted(outputs, view.values, view.known), y)
            reward = -self.goal.alpha * view.cost_of(request).float() - loss * stops
            total_reward += float(reward.sum())
            if self.settings.loss_baseline:  # action values are then relative to stopping now
                reward = reward + loss
                if rewards:
                    rewards[-1].index_add_(0, goings[-1], -loss)

            going = env.step(request)
            rewards.append(reward)
            goings.append(going)
            y = y[going]
            epsilon = epsilon[going]

        transitions = concatenated(taken)
        target_q, _ = target_network(*self._read(transitions), transitions.advice)
        bootstraps = target_q.gather(1, torch.cat(best_actions)[:, None])[:, 0]
        steps = list(map(Step, rewards, bootstraps.split(list(map(len, rewards))), goings))
        returns = torch.cat(n_step_returns(steps, self.settings.lookahead))
        return transitions, returns, total_reward / len(rows)
