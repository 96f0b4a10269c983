"""Training the student, on cases that it plays itself.

At each step every case buys one more group, mostly the one that the network now thinks best. The
network learns to predict the lesson's label from what the case holds, and from that with a random
share of the other groups. A lesson holds every answer, so some next purchases are also tried, and
the network learns how far each moved its prediction. That is the expected fall in the loss.

A `Sampler` cannot stand in for this play, since each case goes on from its last step, by the gains
that are being learned.
"""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import kl_div

from afakit._core.tasks import TINY, Classification
from afakit._training import randomness
from afakit._training.muon import Muon
from afakit._training.optimiser import Optimizer
from afakit._training.sums import add_at
from afakit.surrogates._student.lessons import Lessons, TrainingData
from afakit.surrogates._student.network import Network

LEARNING_RATE = 0.01
MUON_RATE = 0.04
WEIGHT_DECAY = 0.05
WARM_UP = 20  # steps
BLIND_SHARE = 0.5  # of the steps, before the validation rows join the lessons
AVERAGED_SHARE = 0.04  # of the steps, over which the blind copy's weights are averaged
PROBED_SHARE = 1 / 4  # of the cases, which try next purchases and random subsets at each step
CANDIDATES = 6  # purchases that each of those tries
# Of the estimates' losses, beside the prediction's.
GAIN_WEIGHT, GUIDANCE_WEIGHT, VARIANCE_WEIGHT = 2.0, 0.3, 0.1
EXPLORING_SHARE = 0.25  # of the purchases, which are drawn in proportion to their gains
IN_ORDER_SHARE = 0.2  # of the cases, which follow the fixed order
ORDER_FITS = 6  # times that it is renewed
ORDER_ROWS = 512
BATCHES = 4  # of cases, which take turns, so that successive steps do not learn the same rows
# A case that has no more than this to gain counts each purchase as several, and so ends sooner.
LITTLE_GAIN, HURRY = 0.002, 4
MAX_BOOST = 10  # by which a surprising lesson is drawn more often
NEVER = 1e5  # taken from a score, it rules a group out
GOLDEN_RATIO = (1 + 5**0.5) / 2
MIN_CUT_SHARE = 0.01  # of the trees' gain, for a threshold to get a step of its own
MIN_CUT_ROWS = 25  # and that share of the rows must come to so many


def knots_for(data: TrainingData, pieces: int) -> np.ndarray:
    """(features read, knots) quantiles, and the values on both sides of the trees' main cuts."""
    rows = data.real[:: -(-len(data.real) // 20_000)]
    least = max(MIN_CUT_SHARE, MIN_CUT_ROWS / len(data.real))
    columns = []
    for place, column in enumerate(rows.T):
        column = column[~np.isnan(column)]
        knots = np.unique(column) if len(column) else np.zeros(1, np.float32)
        if len(knots) > pieces + 1:
            cuts = [cut for at, cut, share in data.cuts if at == place and share > least]
            above = np.searchsorted(knots, cuts[: pieces // 4], "right").clip(1, len(knots) - 1)
            levels = np.linspace(0, 1, pieces + 1 - 2 * len(above))
            quantiles = np.quantile(column, levels, method="nearest")
            knots = np.unique(np.r_[quantiles, knots[above - 1], knots[above]])
        columns.append(knots)
    most = max(map(len, columns))
    return np.array([np.pad(knots, (0, most - len(knots)), "edge") for knots in columns])


class _WeightedLessons:
    """Lessons as tensors, drawn in proportion to their chances.

    Those with a surprising label, such as a rare class, are drawn more often and weigh less.
    """

    def __init__(self, network: Network, lessons: Lessons) -> None:
        x, self._y, chance = map(torch.as_tensor, lessons)
        boost = torch.ones_like(chance)
        if isinstance(task := network.problem.task, Classification):
            # Class weights make a class as much more common, and tilt each label towards it.
            weighted = self._y * task.weights()
            mass = weighted.sum(1).clamp_min(TINY)
            self._y, chance = weighted / mass[:, None], chance * mass / (chance @ mass)
            usual = (chance @ self._y).clamp_min(TINY)
            surprise = kl_div(usual.log(), self._y, reduction="none").sum(1)
            boost += (surprise / (chance @ surprise).clamp_min(TINY)).clamp(0, MAX_BOOST)
        self._weight = (chance @ boost) / boost
        self._values, self._has_value = x.nan_to_num(), (~x.isnan()).float()
        self._network, self._drawn = network, 0
        self._running = (chance * boost).double().cumsum(0)

    def draw(self, count: int) -> Tensor:
        """By steps of the golden ratio, so that every lesson gets its share and none by luck."""
        places = (self._drawn + torch.arange(count, dtype=torch.float64)) * GOLDEN_RATIO % 1
        self._drawn += count
        return torch.searchsorted(self._running[:-1], places * self._running[-1])

    def __getitem__(self, numbers: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The code of the whole rows, their labels and their weights."""
        parts = (self._values, self._has_value, self._y, self._weight)
        values, has_value, y, weight = (part.index_select(0, numbers) for part in parts)
        return self._network.code(values, has_value), y, weight

    def fit_order(self, network: Network, purchases: int) -> None:
        code, _, weight = self[self.draw(ORDER_ROWS)]
        network.fit_order(code, weight, purchases)


class _Cases(NamedTuple):
    lesson: Tensor  # (cases,)
    left: Tensor  # (cases,) purchases before it makes way for another
    held: Tensor  # (cases, groups) 1 where chosen
    seen: Tensor  # (cases, groups) those of them whose results are in
    # (cases, 1) each case's own way of buying:
    price_power: Tensor  # 1 if it goes by gain for the price, and 0 if by gain alone
    in_order: Tensor
    result_chance: Tensor  # the chance that results come in after a purchase


class _Trainer:
    def __init__(self, network: Network, noise: float, purchases: int, size: int) -> None:
        problem = network.problem
        self.network, self.noise, self.purchases, self.size = network, noise, purchases, size
        self.probed = round(PROBED_SHARE * size)
        self.groups = network.groups
        self.is_free = problem.is_free.float()
        self.is_unread = torch.ones(problem.n_groups).index_fill_(0, self.groups, 0)
        self.per_price = problem.per_price(torch.ones(()), problem.first_price)
        self.popularity = torch.zeros(problem.n_groups)
        self.classifies = isinstance(problem.task, Classification)

    def fresh(self, pool: _WeightedLessons, count: int) -> _Cases:
        nothing = self.is_free.expand(count, -1)
        price_power, in_order, result_chance = randomness.rand(3, count, 1)
        shortest = min(self.purchases // 2, 6)
        left = shortest + randomness.randint(self.purchases + 1 - shortest, (count,))
        ways = (2 * price_power).clamp_max(1), in_order < IN_ORDER_SHARE, result_chance.square()
        return _Cases(pool.draw(count), left, nothing, nothing, *ways)

    def loss(self, pool: _WeightedLessons, cases: _Cases) -> tuple[Tensor, Tensor]:
        """With the (cases, 2, groups) logarithms of the gains, by which the cases then buy."""
        network, probed = self.network, self.probed
        code, y, weight = pool[cases.lesson]
        rates = 1.1 * randomness.rand(probed, 1) ** 1.5  # mostly low, and sometimes all
        others = randomness.rand(probed, len(self.is_free)) < rates
        # The probed cases come twice: first with a random share of the other groups.
        held = torch.cat([cases.held[:probed].maximum(others), cases.held])
        code, y = torch.cat([code[:probed], code]), torch.cat([y[:probed], y])
        first = network.first((code * held[:, self.groups, None]).flatten(1))
        top = network.top(first)
        outputs = network.outputs(top)
        if self.classifies:
            errors = -(y * outputs.log_softmax(1)).sum(1)
        else:
            errors = (outputs - y).square().sum(1)
        loss = (errors * torch.cat([weight[:probed], weight])).mean()

        own_top, own_outputs = top[probed:], outputs[probed:].detach()
        if network.pending is not None:
            seen = network.first((code[probed:] * cases.seen[:, self.groups, None]).flatten(1))
            own_top = network.top(network.with_pending(seen, cases.held - cases.seen))
            own_outputs = network.outputs(own_top).detach()
        estimates = network.estimates(own_top)
        log_gains = estimates[:, :-1].unflatten(1, (2, -1))

        with torch.no_grad():
            tried = self.candidates()
            both = slice(2 * probed)
            changed = self.tops_after(tried, code[both], held[both], first[both])
            gains = self.moves(network.outputs(changed), outputs[both], held[both][:, tried])
            guided = probed // 2  # this costs the most, and needs the least precision
            own = slice(probed, probed + guided)
            rises = self.rises(tried, changed[:, own], top[own], held[own])
            doubt = network.doubt(own_outputs, estimates)[..., None]
            shares = torch.stack([gains[probed:], gains[:probed]], dim=1) / doubt[:probed]
            counts = (1 - cases.held[:probed, None, tried]) * weight[:probed, None, None]
        deviances = _deviance(log_gains[:probed, :, tried], shares) * counts
        misses = (network.guidance(own_top[:guided])[:, tried] - rises).square()
        loss = loss + GAIN_WEIGHT * deviances.mean()
        loss = loss + GUIDANCE_WEIGHT * (misses * counts[:guided, 0]).mean()
        if not self.classifies:
            missed = (own_outputs - y[probed:]).square().sum(1) + self.noise
            loss = loss + VARIANCE_WEIGHT * _deviance(estimates[:, -1], missed).mean()
        return loss, log_gains.detach() + doubt.log()

    def candidates(self) -> Tensor:
        """The groups to try. Those that cases often buy are tried more often."""
        is_read = 1 - self.is_unread
        chance = (self.popularity + 0.5 * (1 - 0.999 * self.is_free) / is_read.sum()) * is_read
        return randomness.multinomial(chance, min(CANDIDATES, int(is_read.sum())))

    def tops_after(self, tried: Tensor, code: Tensor, held: Tensor, first: Tensor) -> Tensor:
        """(tried, cases, width) with each group bought or, if it is held, taken away.

        The first layer sums a term for each feature, so a group only adds or removes its own.
        """
        of_tried, places = (tried[:, None] == self.groups).nonzero(as_tuple=True)
        weights = self.network.first.weight.unflatten(1, code.shape[1:])[:, places]
        signs = 1 - 2 * held[:, tried[of_tried], None]
        terms = (code[:, places] * signs).transpose(0, 1) @ weights.permute(1, 2, 0).contiguous()
        if len(places) > len(tried):
            terms = add_at(terms.new_zeros(len(tried), *first.shape), 0, of_tried, terms)
        return self.network.top(terms.add_(first))

    def moves(self, changed: Tensor, outputs: Tensor, is_held: Tensor) -> Tensor:
        """(cases, tried) how far each group moves the prediction, beside the others held."""
        # A softmax over a short last axis is slow, so the cases come last.
        other, own = changed.mT.contiguous(), outputs.T[None]
        if not self.classifies:
            return (other - own).square().sum(1).T
        other, own = other.log_softmax(1), own.log_softmax(1)
        with_group = torch.where(is_held.T[:, None] > 0, own, other)
        return (with_group.exp() * (other - own)).sum(1).abs().T

    def rises(self, tried: Tensor, changed: Tensor, top: Tensor, held: Tensor) -> Tensor:
        """(cases, tried) how far each group raises the value of the best other purchase."""
        gains = self.network.gains(torch.cat([top[None], changed]).flatten(0, 1))
        values = (
            (gains.now + gains.synergy).unflatten(0, (-1, len(top))) * (1 - held) * self.per_price
        )
        is_other = (tried[:, None] != torch.arange(held.shape[1]))[:, None]
        before, after = ((part * is_other).amax(2) for part in (values[:1], values[1:]))
        return ((after - before) / values[0].amax(1).clamp_min(1e-12)).clamp_max(3).T

    def advanced(self, pool: _WeightedLessons, cases: _Cases, log_gains: Tensor) -> _Cases:
        """Each case buys one group, or ends. The next ones then take their turn to be probed."""
        scores = torch.logaddexp(log_gains[:, 0], log_gains[:, 1] - math.log(2))
        scores += cases.price_power * self.per_price.log()
        scores = scores.where(~cases.in_order, 3 * self.network.priority)
        temperature = 0.1 + (randomness.rand(self.size, 1) < EXPLORING_SHARE)
        scores -= temperature * randomness.rand_like(scores).log_().neg_().log_()  # Gumbel's noise
        choice = (scores - NEVER * (cases.held + self.is_unread)).argmax(1, keepdim=True)
        bought = torch.zeros_like(cases.held).scatter_(1, choice, 1.0)
        self.popularity.lerp_(bought.mean(0), 0.1)
        held = seen = cases.held.maximum(bought)
        if self.network.pending is not None:
            seen = held.where(randomness.rand(self.size, 1) < cases.result_chance, cases.seen)
        best = (log_gains - NEVER * cases.held[:, None]).amax((1, 2))
        left = cases.left - 1 - HURRY * (best < math.log(LITTLE_GAIN))
        cases = cases._replace(left=left, held=held, seen=seen)
        ended = (cases.left < 0).nonzero()[:, 0]
        pairs = zip(cases, self.fresh(pool, len(ended)), strict=True)
        return _Cases(*(old.index_copy(0, ended, new).roll(self.probed, 0) for old, new in pairs))


def _deviance(log_mean: Tensor, amount: Tensor) -> Tensor:
    """Poisson's loss. It is least at the mean amount, and tells small means apart."""
    return log_mean.exp() - amount * log_mean


def train(network: Network, data: TrainingData, steps: int, size: int, purchases: int) -> Network:
    """Returns a copy from halfway, which has not seen the validation rows."""
    matrices = network.matrices
    rest = (part for part in network.parameters() if not any(part is each for each in matrices))
    adam, muon = Optimizer("the student", rest, LEARNING_RATE, WEIGHT_DECAY), Muon(matrices)
    trainer = _Trainer(network, data.noise, purchases, size)
    blind = copy.deepcopy(network).requires_grad_(False)
    last_blind = round(BLIND_SHARE * steps)
    order_fits = {(steps - 1) * (number + 1) // ORDER_FITS for number in range(ORDER_FITS)}
    halves = (data.blind, range(last_blind)), (data.whole, range(last_blind, steps))
    for lessons, numbers in halves:
        pool = _WeightedLessons(network, lessons)
        batches = [
            trainer.fresh(pool, size)._replace(left=randomness.randint(purchases + 1, (size,)))
            for _ in range(BATCHES)
        ]
        for step in numbers:
            adam.anneal(step / steps)  # for its report of progress
            pace = min((step + 1) / WARM_UP, 1 - step / steps)
            adam.learning_rate = LEARNING_RATE * pace
            cases = batches.pop(0)
            loss, log_gains = trainer.loss(pool, cases)
            adam.step(loss)
            muon.step(MUON_RATE * pace, WEIGHT_DECAY * adam.learning_rate)
            if step in order_fits:
                pool.fit_order(network, purchases)
            if last_blind / 2 <= step < last_blind:
                for mean, part in zip(blind.parameters(), network.parameters(), strict=True):
                    mean.lerp_(part.detach(), min(1 / (AVERAGED_SHARE * steps), 1))
            batches.append(trainer.advanced(pool, cases, log_gains))
        if lessons is data.blind:
            pool.fit_order(blind, purchases)
    return blind
