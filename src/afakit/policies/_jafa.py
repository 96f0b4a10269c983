"""JAFA (Shim, Hwang and Yang 2018): n-step double Q-learning and a predictor on one set encoder."""

import copy
import math
from typing import Any, NamedTuple

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from afakit._core import networks, randomness
from afakit._core.environment import Environment, View, one_group
from afakit._core.evaluator import Decision
from afakit._core.networks import mlp
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.randomness import random_subsets
from afakit._core.settings import Settings
from afakit._core.sizes import jitter_for, transitions_for
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.training import BestCheckpoint, Optimizer, minimise
from afakit.policies._base import Policy, register


class JAFASettings(Settings):
    embedding: PositiveInt = 32  # of each observed feature, and of the LSTM
    reader: tuple[PositiveInt, ...] = (32, 32)  # hidden widths
    reading_rounds: PositiveInt = 5  # of attention
    q_network: tuple[PositiveInt, ...] = (64, 64)
    predictor: tuple[PositiveInt, ...] = (64, 64)
    pretraining_steps: NonNegativeInt = 600  # of the encoder and predictor, on random subsets
    transitions: PositiveInt = 120_000  # the training budget
    episodes: PositiveInt = 128  # played to their end between updates
    lookahead: PositiveInt = 4  # the n of n-step returns
    minibatch: PositiveInt = 128
    learning_rate: PositiveFloat = 2e-3
    target_period: PositiveInt = 20  # updates between copies to the target network
    jitter: NonNegativeFloat = (
        0.0  # noise on training rows, against learning a small table by heart
    )
    checks: PositiveInt = 10  # checkpoints scored on validation rows
    validation_rows: PositiveInt = 3000


class SetEncoder(nn.Module):
    """Read, then process: an LSTM attends to the observed features for several rounds."""

    def __init__(self, features: int, settings: JAFASettings) -> None:
        super().__init__()
        self.rounds, widths = settings.reading_rounds, (*settings.reader, settings.embedding)
        # Each index has its own slope and offset: a linear layer on (value, 1) x one-hot index.
        self.first = networks.Embedding(features, 2 * widths[0])
        self.reader = nn.Sequential(nn.ReLU(), mlp(widths)) if settings.reader else nn.Identity()
        self.process = networks.LSTMCell(settings.embedding, settings.embedding)

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        present, index = known.float().topk(max(int(known.sum(1).max()), 1), dim=1)
        slope, offset = self.first(index).chunk(2, dim=2)
        members = self.reader(values.gather(1, index)[..., None] * slope + offset)
        members = nn.functional.normalize(members, dim=2) * present[..., None]
        absent = 1e9 * (present - 1)
        query = cell = read = members.new_zeros(len(members), members.shape[2])
        for _ in range(self.rounds):
            attention = ((members * query[:, None]).sum(2) + absent).softmax(1)
            # Attention averages. The root of the count gives back the size of the set.
            read = (attention[..., None] * members).sum(1) * present.sum(1, keepdim=True).sqrt()
            query, cell = self.process(read, (query, cell))
        return torch.cat([read, query], dim=1) * present[:, :1]


class JointNetwork(nn.Module):
    def __init__(self, problem: Problem, settings: JAFASettings) -> None:
        super().__init__()
        self.problem = problem
        self.encoder, size = SetEncoder(problem.n_features, settings), 2 * settings.embedding
        self.duel = mlp([size, *settings.q_network, problem.n_groups + 2], zero_output=True)
        self.predictor = mlp([size, *settings.predictor, problem.task.n_outputs])

    def forward(self, values: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
        """(cases, groups + 1) action values, the last for stopping, and the predictor's outputs."""
        encoding = self.encoder(self.problem.spread(values), known)
        duel = self.duel(encoding)
        value, advantage = duel[:, :1], duel[:, 1:]
        return value + advantage - advantage.mean(1, keepdim=True), self.predictor(encoding)


class Step(NamedTuple):
    """One time step of the cases that are still buying."""

    reward: Tensor
    bootstrap: Tensor  # the target network's value of the online network's best action
    going: Tensor  # the positions of those that go on


def n_step_returns(steps: list[Step], lookahead: int) -> list[Tensor]:
    """Undiscounted: the next ``lookahead`` rewards, and the bootstrap if the episode lasts."""
    returns = [step.bootstrap for step in steps]
    for _ in range(lookahead):
        later = [*returns[1:], torch.zeros(0)]
        returns = [
            s.reward.index_add(0, s.going, rest) for s, rest in zip(steps, later, strict=True)
        ]
    return returns


def _allowed(view: View) -> Tensor:
    """(cases, groups + 1). Stopping with nothing in hand is forbidden while there is a choice."""
    may_stop = view.asked.any(1) | ~view.available.any(1)
    return torch.cat([view.available, may_stop[:, None]], dim=1)


def _best(scores: Tensor, allowed: Tensor) -> Tensor:
    return scores.masked_fill(~allowed, -math.inf).argmax(1)


@register
class JAFA(Policy):
    name = "jafa"
    label = "JAFA"
    honours = ("shared_costs", "requires")  # it buys one group in each round
    settings_type = JAFASettings
    settings: JAFASettings
    needs_surrogate = False
    trains_per_alpha = True

    def __init__(
        self, problem: Problem, goal: Goal, surrogate: Surrogate | None = None, settings: Any = None
    ) -> None:
        super().__init__(problem, goal, surrogate, settings)
        self.network = JointNetwork(problem, self.settings)

    @classmethod
    def default_settings(cls, problem: Problem, rows: int) -> dict[str, Any]:
        return {
            "transitions": transitions_for(rows),
            "pretraining_steps": min(2 * rows, 800),
            "jitter": jitter_for(problem, rows),
        }

    @property
    def stops_itself(self) -> bool:
        return True

    def describe(self) -> dict[str, str]:
        return {"encoder": "set_lstm", "predictor": "network"}

    def decide(self, belief: Belief, view: View) -> Decision:
        q, outputs = self.network(view.values, view.known)
        request = one_group(_best(q, _allowed(view)), self.problem.n_groups)
        return Decision(request, self.problem.task.from_outputs(outputs, view.values, view.known))

    def fit(self, train: Rows, valid: Rows) -> None:
        settings, valid = self.settings, valid.at_most(self.settings.validation_rows)
        minimise(
            self.network,
            lambda: self._masked_loss(train.draw(settings.minibatch, settings.jitter)),
            lambda: self._masked_loss(valid),
            steps=settings.pretraining_steps,
            learning_rate=2 * settings.learning_rate,
        )
        best, target = BestCheckpoint(self), copy.deepcopy(self.network)
        optimizer = Optimizer("JAFA", self.network.parameters(), settings.learning_rate)
        # The untrained network is no candidate: it buys in column order, which is not JAFA.
        self.history.append({"transitions": 0, "validation_return": self.validation_return(valid)})
        seen = updates = checks = 0
        while seen < settings.transitions:
            progress = seen / settings.transitions
            optimizer.anneal(progress)
            played, mean_return = self._play(
                train.draw(settings.episodes, settings.jitter), target, progress
            )
            count = len(played[0])
            for rows in randomness.randperm(count).tensor_split(
                math.ceil(count / settings.minibatch)
            ):
                optimizer.step(self._joint_loss(*(part[rows] for part in played)))
                updates += 1
                if updates % settings.target_period == 0:
                    target.load_state_dict(self.network.state_dict())
            seen += count
            self.history.append({"transitions": seen, "training_return": mean_return})
            if (due := seen * settings.checks // settings.transitions) > checks:
                checks, score = due, self.validation_return(valid)
                self.history[-1]["validation_return"] = score
                best.offer(-score)
        best.restore()

    def _masked_loss(self, rows: Rows) -> Tensor:
        """On random subsets, up to twice as large as the budget buys at the mean price."""
        problem = self.problem
        most = min(problem.purchases(2 * self.goal.max_budget), problem.n_groups)
        shown = random_subsets(len(rows), problem.n_groups, math.ceil(most))
        view = Environment(problem, rows.x, shown if rows.free is None else shown | rows.free).view
        _, outputs = self.network(view.values, view.known)
        return problem.task.output_loss(outputs, rows.y, view.values, view.known).mean()

    def _joint_loss(
        self, values: Tensor, known: Tensor, y: Tensor, action: Tensor, target: Tensor
    ) -> Tensor:
        q, outputs = self.network(values, known)
        q_loss = nn.functional.smooth_l1_loss(q.gather(1, action[:, None])[:, 0], target)
        return q_loss + self.problem.task.output_loss(outputs, y, values, known).mean()

    @torch.no_grad()
    def _play(
        self, rows: Rows, target: JointNetwork, progress: float
    ) -> tuple[list[Tensor], float]:
        """One epsilon-greedy episode per row: `_joint_loss`'s arguments, and the mean return."""
        problem, task, y = self.problem, self.problem.task, rows.y
        epsilon = max(1 - 1.8 * progress, 0.1) * torch.linspace(0.1, 1, len(rows))
        env = Environment(problem, rows.x, rows.free, self.goal.max_budget)
        steps, taken = [], []
        while len(y):
            view = env.view
            allowed, (q, outputs) = _allowed(view), self.network(view.values, view.known)
            best = _best(q, allowed)
            action = _best(randomness.rand_like(q), allowed).where(
                randomness.rand(len(y)) < epsilon, best
            )
            request = one_group(action, problem.n_groups)
            loss = task.loss(task.from_outputs(outputs, view.values, view.known), y)
            reward = -self.goal.alpha * view.cost_of(request).float() - loss * ~request.any(1)
            bootstrap = target(view.values, view.known)[0].gather(1, best[:, None])[:, 0]
            going = env.step(request)
            steps.append(Step(reward, bootstrap, going))
            taken.append((view.values, view.known, y, action))
            y, epsilon = y[going], epsilon[going]
        returns = torch.cat(n_step_returns(steps, self.settings.lookahead))
        mean_return = sum(float(step.reward.sum()) for step in steps) / len(rows)
        return [*map(torch.cat, zip(*taken, strict=True)), returns], mean_return
