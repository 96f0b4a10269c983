"""A mixture of products of categorical distributions, conditioned in closed form.

Features are binned, and each class has its own components. A belief is one log-weight per
component. All the bins of all the features lie along one axis of "cells".
"""

import itertools
import math
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn.functional import pad

from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, State, Surrogate, register_surrogate
from afakit._core.tasks import TINY, Classification, entropy, n_classes
from afakit._sizes import SMALL_TABLE, is_wide, too_small_to_tune
from afakit._training import randomness
from afakit._training.binning import class_edges, fixed_edges, quantile_edges, trust_in_features
from afakit._training.optimiser import BestCheckpoint
from afakit._training.sums import add_at
from afakit.surrogates._continuous import stratified_choice

MAX_ENTRIES = 250_000  # features times components, which the time of a step follows
# A floor on log-weights keeps denormal numbers, which are slow, out of the matrix products.
LOWEST_LOG_WEIGHT = -50
MIN_BLURRED_BINS = 6
IMAGINED_OUTCOMES = 24  # of an order that has no results yet


class MixtureSettings(Settings):
    """A tuple lists candidates. Validation rows choose among all their combinations."""

    # Components per class.
    components: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (1, 4, 16, 48)
    # Bins of about equal mass, per feature.
    bins: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (8,)
    # The most edges of those bins that move to where the classes change.
    class_cuts: NonNegativeInt = 0
    # Scales the log-likelihood in the E step. Below 1, components overlap and generalise.
    tempering: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)] = (0.5, 1.0)
    # The same bin edges for every feature, instead of ``bins``.
    edges: tuple[float, ...] | None = None
    # Rounds of EM.
    rounds: PositiveInt = 20
    # Independent fits, averaged into one mixture.
    restarts: PositiveInt = 4
    # Rows' worth of the class marginal that is given to each component.
    smoothing: PositiveFloat = 2.0
    # Times that each component's counts spread to the neighbouring bins of a measurement.
    blur: NonNegativeInt = 0
    # With one component a class, drops the effects of features that chance would explain.
    shrinks: bool = False
    # A group with more joint outcomes than this has this many sampled.
    group_outcomes: PositiveInt = 64


def _floor_outcomes(mixture: "CategoricalMixture", *_: Any) -> None:
    """So that no logarithm in the utilities meets a zero. A stored table may hold some."""
    mixture.outcomes.clamp_min_(TINY)


@register_surrogate
class CategoricalMixture(Surrogate):
    name = "categorical_mixture"
    label = "categorical mixture"
    most_training_rows: ClassVar[int | None] = 60_000
    is_quick_to_fit: ClassVar[bool] = True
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
        classes = n_classes(problem.task)
        bins = 6 if rows < SMALL_TABLE else 8
        if problem.image_shape:
            bins = 4
        bins_for_categories = min(max([bins, *problem.n_categories]), 32)
        counts = (1, 4, 16, 48) if too_small_to_tune(rows) else (1, 16)
        few: dict[str, Any] = {
            "components": [count for count in counts if count == 1 or 5 * count * classes <= rows],
            "bins": sorted({bins, bins_for_categories}),
            "class_cuts": bins // 2,
            "shrinks": True,
            "restarts": 1 if rows < 150 or problem.n_features > 100 else 4,
        }
        if too_small_to_tune(rows):
            return [few]
        # Many rough fits of many components, averaged, vary less than one that has converged.
        total = MAX_ENTRIES // (max(problem.n_features, 40) * classes)
        size = max(min(rows // (6 * classes), 200, total), 1)
        many = {
            "components": [size],
            "restarts": max(total // size, 1),
            "rounds": 3,
            "smoothing": 1.5,
            "blur": 1,
            "tempering": [0.5, 1.0],  # a rare class may have too few rows for sharp components
        }
        if not is_wide(problem):
            return [few | {"rounds": 10}, few | many]
        # Many features make the E step overconfident, and leave no time for fine bins.
        tempered = {"bins": [4], "class_cuts": 0, "tempering": [4 / math.sqrt(problem.n_features)]}
        return [few | {"rounds": 10, "components": [1]}, few | many | tempered | {"rounds": 10}]

    # Updating and reading a belief

    def prior_state(self) -> State:
        return (self.log_weight.reshape(1, -1),)

    def absorb(self, belief: Belief, values: Tensor, known: Tensor) -> State:
        """Buying a feature adds its cell's row of the table to the log-weights."""
        new = known & ~belief.known
        cases, features = new.nonzero(as_tuple=True)
        bins = (values[cases, features, None] > self.edges[features]).sum(1)
        cells = self.first_cell[features] + bins
        counts = new.sum(1)
        starts = counts.cumsum(0) - counts
        evidence = torch.nn.functional.embedding_bag(cells, self.log_table, starts, mode="sum")
        return ((belief.state[0] + evidence).log_softmax(1),)

    def _weights(self, belief: Belief) -> Tensor:
        """(cases, classes, components) p(y, component | x_o)."""
        if "weights" not in belief.scratch:
            belief.scratch["weights"] = belief.state[0].clamp_min(LOWEST_LOG_WEIGHT).exp()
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
        prediction = belief.prediction
        kept = self.plausible(prediction)
        per_outcome = self._entropy_differences(self._weights(belief), kept)
        if kept is not None:
            prediction = prediction * kept
        # The kept classes may sum to less than one, as does the marginal of x_j then.
        class_entropy = entropy(prediction) - entropy(prediction.sum(1, keepdim=True))
        sums = class_entropy.expand(self.problem.n_groups, -1).clone()
        return add_at(sums, 0, self.group_of_outcome, per_outcome.T.contiguous()).T

    def _entropy_differences(self, weights: Tensor, kept: Tensor | None) -> Tensor:
        """(cases, outcomes) each outcome's term of H(x_j) - H(x_j, y), with the joint of eq. 5.

        This is where a step spends its time. One class at a time, in buffers that are used again,
        stays in the cache.
        """
        marginal = weights.new_zeros(len(weights), self.outcomes.shape[2])
        terms = torch.zeros_like(marginal)
        joint_buffer = torch.zeros_like(marginal)
        log_buffer = torch.zeros_like(marginal)
        for label, table in enumerate(self.outcomes):
            if kept is None or kept[:, label].all():
                joint = torch.mm(weights[:, label], table, out=joint_buffer)
                marginal += joint
                terms.addcmul_(joint, torch.log(joint, out=log_buffer))
                continue
            cases = kept[:, label].nonzero()[:, 0]
            if len(cases):
                joint = torch.mm(weights[cases, label], table, out=joint_buffer[: len(cases)])
                marginal.index_add_(0, cases, joint)
                log_joint = torch.log(joint, out=log_buffer[: len(cases)])
                terms.index_add_(0, cases, log_joint.mul_(joint))
        return terms.addcmul_(marginal, torch.log(marginal, out=log_buffer), value=-1)

    def imagine(self, belief: Belief, features: Tensor) -> Tensor:
        """Each draw takes a component, and then a bin of each feature. Cases share the noise."""
        cases, asked = features.nonzero(as_tuple=True)
        components = stratified_choice(self._weights(belief).flatten(1), IMAGINED_OUTCOMES)
        # A bin's upper edge lies within it. A feature's last bin has none, and any high value does.
        tops = pad(self.edges[asked], (0, 1), value=math.inf)
        cells = self.first_cell[asked, None] + torch.arange(tops.shape[1] - 1)
        cells = cells.clamp_max(len(self.log_table) - 1)
        shares = self.log_table[cells[:, None], components[cases][..., None]].exp()
        with randomness.seeded(0):
            levels = randomness.rand(self.problem.n_features, IMAGINED_OUTCOMES)
        passed = (shares.cumsum(2) < levels[asked, :, None]) & tops[:, None, :-1].isfinite()
        drawn = torch.zeros(len(belief), IMAGINED_OUTCOMES, self.problem.n_features)
        drawn[cases, :, asked] = tops.gather(1, passed.sum(2)).nan_to_num()
        return drawn

    def synthesise(self, count: int) -> Rows:
        """Each feature is its component's mean plus Gaussian noise of the matching variance."""
        component = randomness.multinomial(self.log_weight.flatten().exp(), count, replacement=True)
        mean, square = self.moments[component].chunk(2, dim=1)
        deviation = (square - mean.square()).clamp_min(0).sqrt()
        x = mean + deviation * randomness.randn_like(mean)
        labels = component // self.log_weight.shape[1]
        return Rows(x, labels)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        best = BestCheckpoint(self)
        for bins in settings.bins:
            self._adopt_edges(self._edges_for(train, bins))
            cells = self._cells(train.x)
            for components, tempering in itertools.product(settings.components, settings.tempering):
                self._fit_classes(cells, train.y, components, tempering)
                best.offer(self.masked_loss(valid))
        best.restore()
        self.moments = self._component_moments(self._cell_moments(train.x))
        self._tabulate_outcomes(torch.arange(self.problem.n_groups))

    def _edges_for(self, train: Rows, bins: int) -> Tensor:
        settings = self.settings
        if settings.edges is not None:
            return fixed_edges(train.x, settings.edges)
        if not settings.class_cuts:
            return quantile_edges(train.x, bins)
        return class_edges(
            train.x, train.y, n_classes(self.problem.task), bins, settings.class_cuts
        )

    def _adopt_edges(self, edges: Tensor) -> None:
        self.edges = edges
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
        """(cases, cells). A missing value has no one."""
        one_hot = torch.zeros(len(cells), len(self.feature_of_cell) + 1)
        return one_hot.scatter_(1, cells, 1.0)[:, :-1]

    def _normalised(self, counts: Tensor) -> Tensor:
        """(rows, cells) counts, scaled to sum to one over each feature's cells."""
        totals = counts.new_zeros(len(counts), self.problem.n_features)
        add_at(totals, 1, self.feature_of_cell, counts)
        return counts / totals[:, self.feature_of_cell]

    def _fit_classes(self, cells: Tensor, y: Tensor, components: int, tempering: float) -> None:
        task = self.problem.task
        restarts = self.settings.restarts
        assert isinstance(task, Classification)
        counts = torch.bincount(cells.flatten(), minlength=len(self.feature_of_cell) + 1)
        overall = self._normalised(counts[None, :-1] + 1.0)
        shares = []
        tables = []
        class_counts = []
        for label in range(task.n_outputs):
            one_hot = self._one_hot(cells[y == label])
            class_counts.append(one_hot.sum(0))
            marginal = self._normalised(class_counts[-1] + overall)
            fits = [self._em(one_hot, marginal, components, tempering) for _ in range(restarts)]
            shares.append(torch.cat([share for share, _ in fits]) / restarts)
            tables.append(torch.cat([table for _, table in fits]))
        self.log_weight = (task.prior(y)[:, None] * torch.stack(shares)).log()
        table = torch.cat(tables)
        if self.settings.shrinks and components == 1:
            trust = trust_in_features(torch.stack(class_counts), self.feature_of_cell)
            table = overall.lerp(table, trust[self.feature_of_cell])
        self.log_table = table.log().T.contiguous()

    def _em(
        self, one_hot: Tensor, marginal: Tensor, components: int, tempering: float
    ) -> tuple[Tensor, Tensor]:
        """One class's (components,) shares and (components, cells) probabilities."""
        share = torch.full((components,), 1 / components)
        rows = len(one_hot)
        if not rows:
            return share, marginal.expand(components, -1)
        # Each component starts halfway between one row and the class marginal.
        seeds = randomness.randperm(rows).repeat(math.ceil(components / rows))[:components]
        table = self._normalised(one_hot[seeds] + marginal)
        rounds = self.settings.rounds if components > 1 else 1
        for _ in range(rounds):
            scores = tempering * one_hot @ table.log().T + share.log()
            responsibility = scores.log_softmax(1).clamp_min_(LOWEST_LOG_WEIGHT).exp_()
            share = (responsibility.sum(0) + 1 / components) / (rows + 1)
            counts = self._blurred(responsibility.T @ one_hot, marginal)
            table = self._normalised(counts + self.settings.smoothing * marginal)
        return share, table

    def _blurred(self, counts: Tensor, marginal: Tensor) -> Tensor:
        """(components, cells). A component of a few rows should also expect values near theirs.

        Little passes between bins that the class fills unequally, so a sharp edge stays sharp.
        """
        if not self.settings.blur:
            return counts
        feature = self.feature_of_cell
        is_measurement = torch.bincount(feature) >= MIN_BLURRED_BINS
        if self.problem.n_categories:
            is_measurement &= torch.tensor(self.problem.n_categories) == 0
        are_neighbours = (feature[1:] == feature[:-1]) & is_measurement[feature[1:]]
        lower, upper = marginal[:, :-1], marginal[:, 1:]
        rate = are_neighbours * torch.minimum(lower / upper, upper / lower) / 3
        for _ in range(self.settings.blur):
            flow = rate * counts.diff(dim=1)
            counts = counts + pad(flow, (0, 1)) - pad(flow, (1, 0))
        return counts

    def _cell_moments(self, x: Tensor) -> Tensor:
        """(2, cells) E[x] and E[x^2] of the training values in each cell."""
        cells = self._cells(x).flatten()
        values = x.nan_to_num().flatten().double()
        size = len(self.feature_of_cell) + 1
        counts = torch.bincount(cells, minlength=size).clamp_min(1)
        sums = torch.stack([torch.bincount(cells, values**power, size) for power in (1, 2)])
        return (sums / counts)[:, :-1].float()

    def _component_moments(self, cell_moments: Tensor) -> Tensor:
        """Within a cell, every component takes the moments of the training values there."""
        table = self.log_table.exp().T
        zeros = torch.zeros(len(table), self.problem.n_features)
        moments = [add_at(zeros.clone(), 1, self.feature_of_cell, table * m) for m in cell_moments]
        return torch.cat(moments, dim=1)

    def _tabulate_outcomes(self, groups: Tensor) -> None:
        group_of = torch.tensor(self.problem.group_of)
        tables = [self._group_table((group_of == group).nonzero()[:, 0]) for group in groups]
        sizes = torch.tensor([len(table) for table in tables])
        self.group_of_outcome = groups.repeat_interleave(sizes)
        self.outcomes = torch.cat(tables).T.unflatten(0, self.log_weight.shape).contiguous()
        _floor_outcomes(self)

    def _group_table(self, features: Tensor) -> Tensor:
        """(outcomes, components): a group's joint outcomes, or an importance sample of them."""
        log_tables = [self.log_table[self.feature_of_cell == feature] for feature in features]
        n_outcomes = math.prod(len(log_table) for log_table in log_tables)
        if len(features) > 1 and n_outcomes > self.settings.group_outcomes:
            return self._sampled_outcomes(log_tables)
        log_joint = log_tables[0]
        for log_table in log_tables[1:]:
            log_joint = (log_joint[:, None] + log_table[None]).flatten(0, 1)
        return log_joint.exp()

    def _sampled_outcomes(self, log_tables: list[Tensor]) -> Tensor:
        """Outcomes drawn from the whole mixture, and weighted to stand for each component."""
        log_prior = self.log_weight.flatten()
        count = self.settings.group_outcomes
        components = randomness.multinomial(log_prior.exp(), count, replacement=True)
        per_feature = []
        for log_table in log_tables:
            bins = randomness.multinomial(log_table[:, components].T.exp(), 1)[:, 0]
            per_feature.append(log_table[bins])
        log_joint = torch.stack(per_feature).sum(0)
        log_proposal = (log_joint + log_prior).logsumexp(1, keepdim=True)
        return (log_joint - log_proposal).softmax(0).clamp_min(TINY)
