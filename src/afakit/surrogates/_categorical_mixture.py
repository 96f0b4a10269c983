"""A mixture of products of categorical distributions, conditioned in closed form.

Features are binned, and each class has its own components. A belief is one log-weight per
component. All the bins of all the features lie along one axis of "cells".
"""

import itertools
import math
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core import randomness
from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.sizes import SMALL_TABLE, n_classes, too_small_to_tune
from afakit._core.surrogate import Belief, State, Surrogate, register_surrogate
from afakit._core.tasks import TINY, Classification, entropy
from afakit._core.training import BestCheckpoint
from afakit.surrogates._binning import fixed_edges, quantile_edges

MOST_ENTRIES = 250_000  # features times components, which the time of a step follows


class MixtureSettings(Settings):
    """A tuple lists candidates. Validation rows choose among all their combinations."""

    components: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (
        1,
        4,
        16,
        48,
    )  # per class
    bins: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (8,)  # of equal mass
    # Scales the log-likelihood in the E step. Below 1, components overlap and generalise.
    tempering: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.5, 1.0)
    edges: tuple[float, ...] | None = None  # the same bin edges for every feature, instead
    rounds: PositiveInt = 20  # of EM
    restarts: PositiveInt = 4  # independent fits, averaged into one mixture
    smoothing: PositiveFloat = 2.0  # rows' worth of the class marginal given to each component
    group_outcomes: PositiveInt = 64  # a group with more joint outcomes has this many sampled


def _floor_outcomes(mixture: "CategoricalMixture", *_: Any) -> None:
    """So that no logarithm in the utilities meets a zero. A stored table may hold some."""
    mixture.outcomes.clamp_min_(TINY)


@register_surrogate
class CategoricalMixture(Surrogate):
    name = "categorical_mixture"
    label = "categorical mixture"
    most_training_rows: ClassVar[int | None] = 20_000
    settings_type: ClassVar[type[Settings]] = MixtureSettings
    settings: MixtureSettings
    tasks = ("classification",)

    edges: Tensor  # (features, edges)
    first_cell: Tensor  # (features,)
    feature_of_cell: Tensor  # (cells,)
    log_weight: Tensor  # (classes, components): log p(y, component)
    log_table: Tensor  # (cells, classes * components): log p(cell | component)
    moments: Tensor  # (classes * components, 2 * features): E[x] and E[x^2]
    outcomes: Tensor  # (classes, components, outcomes): p(a group's outcome | component)
    group_of_outcome: Tensor  # (outcomes,)

    def __init__(self, problem: Problem, settings: MixtureSettings | None = None) -> None:
        super().__init__(problem, settings)
        for name in ("edges", "first_cell", "feature_of_cell", "log_weight", "log_table"):
            self.register_buffer(name, torch.empty(0))
        for name in ("moments", "outcomes", "group_of_outcome"):
            self.register_buffer(name, torch.empty(0))
        self.register_load_state_dict_post_hook(_floor_outcomes)

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        classes = n_classes(problem)
        bins = 6 if rows < SMALL_TABLE else 8
        if problem.image_shape:
            bins = 4
        bins_for_categories = min(max([bins, *problem.n_categories]), 32)
        counts = (1, 4, 16, 48) if too_small_to_tune(rows) else (1, 16)
        few: dict[str, Any] = {
            "components": [count for count in counts if count == 1 or 5 * count * classes <= rows],
            "bins": sorted({bins, bins_for_categories}),
            "restarts": 1 if rows < 150 or problem.n_features > 100 else 4,
        }
        if too_small_to_tune(rows):
            return [few]
        # Many rough fits of many components, averaged, vary less than one that has converged.
        total = MOST_ENTRIES // (max(problem.n_features, 40) * classes)
        size = max(min(rows // (6 * classes), 200, total), 1)
        many = {
            "components": [size],
            "restarts": max(total // size, 1),
            "rounds": 3,
            "smoothing": 1.5,
            "tempering": [1.0],
        }
        return [few | {"rounds": 10}, few | many]

    def prior_state(self) -> State:
        return (self.log_weight.reshape(1, -1),)

    def absorb(self, belief: Belief, values: Tensor, known: Tensor) -> State:
        """Buying a feature adds its cell's row of the table to the log-weights."""
        new = known & ~belief.known
        cases, features = new.nonzero(as_tuple=True)
        bins = (values[cases, features, None] > self.edges[features]).sum(1)
        counts = new.sum(1)
        evidence = torch.nn.functional.embedding_bag(
            self.first_cell[features] + bins, self.log_table, counts.cumsum(0) - counts, mode="sum"
        )
        return ((belief.state[0] + evidence).log_softmax(1),)

    def _weights(self, belief: Belief) -> Tensor:
        """(cases, classes, components) p(y, component | x_o)."""
        if "weights" not in belief.scratch:
            # The floor keeps denormal numbers, which are slow, out of the matrix products.
            belief.scratch["weights"] = belief.state[0].clamp_min(-50).exp()
        weights: Tensor = belief.scratch["weights"]
        return weights.unflatten(1, self.log_weight.shape)

    def predict(self, belief: Belief) -> Tensor:
        """Eq. 7."""
        return self._weights(belief).sum(2)

    def impute(self, belief: Belief) -> tuple[Tensor, Tensor]:
        mean, square = (self._weights(belief).flatten(1) @ self.moments).chunk(2, dim=1)
        return mean, square - mean.square()

    def plausible(self, prediction: Tensor) -> Tensor | None:
        """The (cases, classes) that utilities take into account, or None for all."""
        return None

    def utilities(self, belief: Belief) -> Tensor:
        """Eq. 4, exactly: I(x_j; y) = H(y) + H(x_j) - H(x_j, y), all given x_o."""
        weights, prediction = self._weights(belief), belief.prediction
        kept = self.plausible(prediction)
        marginal = weights.new_zeros(len(belief), self.outcomes.shape[2])
        terms, joint, logs = (torch.zeros_like(marginal) for _ in range(3))
        for label, table in enumerate(self.outcomes):  # one class at a time stays in the cache
            if kept is None or kept[:, label].all():
                torch.mm(weights[:, label], table, out=joint)  # eq. 5
                marginal += joint
                terms.addcmul_(joint, torch.log(joint, out=logs))
            elif len(cases := kept[:, label].nonzero()[:, 0]):
                part = torch.mm(weights[cases, label], table, out=joint[: len(cases)])
                marginal.index_add_(0, cases, part)
                terms.index_add_(0, cases, torch.log(part, out=logs[: len(cases)]).mul_(part))
        terms.addcmul_(marginal, torch.log(marginal, out=logs), value=-1)
        if kept is not None:  # the kept classes sum to less than one, as does the marginal
            prediction = prediction * kept
        offset = entropy(prediction) - entropy(prediction.sum(1, keepdim=True))
        sums = offset.expand(self.problem.n_groups, -1).clone()
        return sums.index_add_(0, self.group_of_outcome, terms.T.contiguous()).T

    def synthesise(self, count: int) -> Rows:
        """Each feature is its component's mean plus Gaussian noise of the matching variance."""
        component = randomness.multinomial(self.log_weight.flatten().exp(), count, replacement=True)
        mean, square = self.moments[component].chunk(2, dim=1)
        x = mean + (square - mean.square()).clamp_min(0).sqrt() * randomness.randn_like(mean)
        return Rows(x, component // self.log_weight.shape[1])

    def fit(self, train: Rows, valid: Rows) -> None:
        settings, best = self.settings, BestCheckpoint(self)
        for bins in settings.bins:
            self._cut(train.x, bins)
            cells = self._cells(train.x)
            for components, tempering in itertools.product(settings.components, settings.tempering):
                self._fit_classes(cells, train.y, components, tempering)
                best.offer(self.masked_loss(valid))
        best.restore()
        self._tabulate_moments(train.x)
        self._tabulate_outcomes()

    def _cut(self, x: Tensor, bins: int) -> None:
        fixed = self.settings.edges
        self.edges = quantile_edges(x, bins) if fixed is None else fixed_edges(x, fixed)
        sizes = self.edges.isfinite().sum(1) + 1
        self.first_cell = sizes.cumsum(0) - sizes
        self.feature_of_cell = torch.repeat_interleave(sizes)

    def _cells(self, x: Tensor) -> Tensor:
        """(cases, features) cell numbers. A missing value gets the spare one after the last."""
        if self.edges.shape[1] > 4:
            bins = torch.searchsorted(self.edges.contiguous(), x.T.contiguous()).T
        else:  # comparing with each of a few edges is quicker
            bins = torch.zeros_like(x, dtype=torch.uint8)
            for edge in self.edges.T.contiguous():
                bins += (x > edge).view(torch.uint8)
        return (self.first_cell + bins).masked_fill(x.isnan(), len(self.feature_of_cell))

    def _one_hot(self, cells: Tensor) -> Tensor:
        hot = torch.zeros(len(cells), len(self.feature_of_cell) + 1)
        return hot.scatter_(1, cells, 1.0)[:, :-1]

    def _normalised(self, counts: Tensor) -> Tensor:
        """(rows, cells) counts, scaled to sum to one over each feature's cells."""
        totals = counts.new_zeros(len(counts), self.problem.n_features)
        return counts / totals.index_add_(1, self.feature_of_cell, counts)[:, self.feature_of_cell]

    def _fit_classes(self, cells: Tensor, y: Tensor, components: int, tempering: float) -> None:
        task, restarts = self.problem.task, self.settings.restarts
        assert isinstance(task, Classification)
        counts = torch.bincount(cells.flatten(), minlength=len(self.feature_of_cell) + 1)
        overall = self._normalised(counts[None, :-1] + 1.0)
        shares, tables = [], []
        for label in range(task.n_outputs):
            hot = self._one_hot(cells[y == label])
            marginal = self._normalised(hot.sum(0, keepdim=True) + overall)
            fits = [self._em(hot, marginal, components, tempering) for _ in range(restarts)]
            shares.append(torch.cat([share for share, _ in fits]) / restarts)
            tables.append(torch.cat([table for _, table in fits]))
        self.log_weight = (task.prior(y)[:, None] * torch.stack(shares)).log()
        self.log_table = torch.cat(tables).log().T.contiguous()

    def _em(
        self, hot: Tensor, marginal: Tensor, components: int, tempering: float
    ) -> tuple[Tensor, Tensor]:
        """One class's (components,) shares and (components, cells) probabilities."""
        share, table = torch.full((components,), 1 / components), marginal.expand(components, -1)
        if not len(hot):
            return share, table
        seeds = randomness.randperm(len(hot)).repeat(math.ceil(components / len(hot)))[:components]
        table = self._normalised(hot[seeds] + marginal)
        for _ in range(self.settings.rounds if components > 1 else 1):
            scores = (tempering * hot @ table.log().T + share.log()).log_softmax(1)
            responsibility = scores.clamp_min_(-50).exp_()
            share = (responsibility.sum(0) + 1 / components) / (len(hot) + 1)
            table = self._normalised(responsibility.T @ hot + self.settings.smoothing * marginal)
        return share, table

    def _tabulate_moments(self, x: Tensor) -> None:
        cells, size = self._cells(x).flatten(), len(self.feature_of_cell) + 1
        counts = torch.bincount(cells, minlength=size).clamp_min(1)
        table, moments = self.log_table.exp().T, []
        for power in (1, 2):
            sums = torch.bincount(cells, x.nan_to_num().flatten().double() ** power, size)
            per_cell = table * (sums / counts)[:-1].float()
            per_feature = torch.zeros(len(table), self.problem.n_features)
            moments.append(per_feature.index_add_(1, self.feature_of_cell, per_cell))
        self.moments = torch.cat(moments, dim=1)

    def _tabulate_outcomes(self) -> None:
        group_of = torch.tensor(self.problem.group_of)
        tables = [
            self._group_table((group_of == group).nonzero()[:, 0])
            for group in range(self.problem.n_groups)
        ]
        self.group_of_outcome = torch.repeat_interleave(torch.tensor([len(t) for t in tables]))
        self.outcomes = torch.cat(tables).T.unflatten(0, self.log_weight.shape).contiguous()
        _floor_outcomes(self)

    def _group_table(self, features: Tensor) -> Tensor:
        """(outcomes, components): a group's joint outcomes, or an importance sample of them."""
        parts = [self.log_table[self.feature_of_cell == feature] for feature in features]
        most = self.settings.group_outcomes
        if len(parts) == 1 or math.prod(len(part) for part in parts) <= most:
            joint = parts[0]
            for part in parts[1:]:
                joint = (joint[:, None] + part[None]).flatten(0, 1)
            return joint.exp()
        prior = self.log_weight.flatten()
        source = randomness.multinomial(prior.exp(), most, replacement=True)
        drawn = [part[randomness.multinomial(part[:, source].T.exp(), 1)[:, 0]] for part in parts]
        joint = torch.stack(drawn).sum(0)
        return (joint - (joint + prior).logsumexp(1, keepdim=True)).softmax(0).clamp_min(TINY)
