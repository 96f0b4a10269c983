"""ACFlow (Li, Akbar and Oliva 2020): one normalising flow for every p(x_u | x_o, y)."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Belief, register_surrogate
from afakit._core.tasks import Classification, n_classes
from afakit._training import randomness
from afakit._training.optimiser import BestCheckpoint, minimise
from afakit._training.randomness import seeded
from afakit._training.subsets import mostly_small_subsets, random_subsets
from afakit.surrogates._acflow.images import MARGIN, image_stack
from afakit.surrogates._acflow.latents import AutoregressiveLatent, GaussianLatent
from afakit.surrogates._acflow.mixture import Clusters, Conditional, Evidence, MixtureLatent, Start
from afakit.surrogates._acflow.transforms import Context, Stack, table_stack
from afakit.surrogates._continuous import (
    ContinuousSettings,
    ContinuousSurrogate,
    Moments,
    balanced_noise,
    stratified_choice,
)

VALIDATION_CASES = 2048
# Validation rows choose each part of the mixture's start in turn.
FIRST_START = Start(separation=0.7, ridge=0.01, floor=0.03)
START_CHOICES = {
    "separation": (0.0, 0.5, 0.7, 0.85, 0.95, 1.0),
    "floor": (0.01, 0.03, 0.1, 0.3),
    "ridge": (0.001, 0.01, 0.03, 0.1, 0.3),
}
ROWS_PER_COMPONENT = 10
MAX_COMPONENTS = 32
QUERIES = 32  # the most columns of a training row whose densities are computed
FEW_KNOWN = 16  # groups. Training batches that know more than twice as many get fewer rows


class ACFlowSettings(ContinuousSettings):
    # The hidden width of every network in the flow.
    width: PositiveInt = 64
    # Blocks of couplings for a table, or scales for an image. With none and the mixture latent,
    # moments have a closed form. Otherwise they are taken from samples, which is far slower.
    blocks: NonNegativeInt = 0
    # For images: ResNets instead of perceptrons.
    convolutional: bool = False
    # The density of the flow's latent variables.
    latent: Literal["mixture", "gaussian", "autoregressive"] = "mixture"
    # Gaussians per class in the mixture, or per column in the autoregressive density.
    latent_components: PositiveInt = 16
    # Layers of its GRU.
    latent_layers: PositiveInt = 1
    # Steps of gradient descent.
    steps: PositiveInt = 1500
    # Rows per step.
    batch: PositiveInt = 128
    # At the first step. It then falls along a cosine.
    learning_rate: PositiveFloat = 3e-3
    # The weight of log p(y | x_o) in the loss, against the likelihood per feature.
    target_weight: PositiveFloat = 2.0
    # The weight of the imputations' squared error, where they have a closed form.
    imputation_weight: NonNegativeFloat = 20.0
    # Training noise, in standard deviations of a column, or in the range of a pixel. It keeps ties
    # and exact sums from sending the density to infinity.
    jitter: NonNegativeFloat = 0.1


@register_surrogate
class ACFlow(ContinuousSurrogate):
    """A belief holds only the values: each reading runs the flow, or its closed form."""

    name = "acflow"
    label = "ACFlow"
    settings_type = ACFlowSettings
    settings: ACFlowSettings
    cases_per_batch = 128

    log_prior: Tensor  # (classes,)
    centre: Tensor  # (columns,) the flow sees (x - centre) / scale
    scale: Tensor
    limits: Tensor  # (2, columns) samples are held to the range seen in training
    shared_noise: Tensor  # (2, 1, 1, samples, columns)

    def __init__(self, problem: Problem, settings: ACFlowSettings | None = None) -> None:
        super().__init__(problem, settings)
        settings = self.settings
        columns = self.n_columns
        classes = self.n_classes
        self.image_shape = None if self.regresses else problem.image_shape
        # The mixture regresses queried values on known ones, so both must keep one scale.
        self.takes_logits = bool(self.image_shape) and settings.latent != "mixture"
        self.has_closed_form = settings.latent == "mixture" and not settings.blocks
        if self.image_shape:
            sizes = (classes, settings.width, settings.blocks, settings.convolutional)
            self.flow = image_stack(self.image_shape, *sizes, logits=self.takes_logits)
        elif not settings.blocks:
            self.flow = Stack([])
        else:
            self.flow = table_stack(columns, classes, settings.width, settings.blocks)
        self.latent: MixtureLatent | GaussianLatent | AutoregressiveLatent
        if settings.latent == "mixture":
            self.latent = MixtureLatent(
                columns, classes, settings.width, settings.latent_components
            )
        elif settings.latent == "gaussian":
            self.latent = GaussianLatent(columns, classes, settings.width)
        else:
            self.latent = AutoregressiveLatent(
                columns, classes, settings.width, settings.latent_components, settings.latent_layers
            )
        self.register_buffer("log_prior", torch.zeros(self.n_classes))
        self.register_buffer("centre", torch.zeros(columns))
        self.register_buffer("scale", torch.ones(columns))
        self.register_buffer("limits", torch.tensor([[-torch.inf], [torch.inf]]))
        noise = [balanced_noise(settings.samples, columns) for _ in range(2)]
        self.register_buffer("shared_noise", torch.stack(noise)[:, None, None])

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        supported = rows // (ROWS_PER_COMPONENT * n_classes(problem.task))
        components = min(max(supported, 1), MAX_COMPONENTS)
        values: dict[str, Any] = {"steps": min(2 * rows, 1000), "latent_components": components}
        if isinstance(problem.task, Classification):
            # A finer one lets a feature that is almost always the same seem to tell much.
            values["resolution"] = 0.05 if problem.image_shape else 0.3
        return [values]

    # The flow

    @property
    def mixture(self) -> MixtureLatent:
        assert isinstance(self.latent, MixtureLatent)
        return self.latent

    def _scaled(self, x: Tensor, mask: Tensor) -> Tensor:
        return ((x - self.centre) / self.scale).where(mask, 0)

    def _context(self, x: Tensor, known: Tensor, query: Tensor, labels: Tensor | None) -> Context:
        """For the one class of each case in ``labels``, or for every class."""
        given = self._scaled(x, known)
        label = torch.arange(self.n_classes)[None] if labels is None else labels[:, None]
        given, known, query = (part.float()[:, None, None] for part in (given, known, query))
        return Context(given, known, query, label[..., None])

    def log_likelihood(
        self, x: Tensor, known: Tensor, query: Tensor, labels: Tensor | None = None
    ) -> Tensor:
        """(cases, classes) log p(x_query | x_known, y), for every class or for the given one."""
        context = self._context(x, known, query, labels)
        z, log_det = self.flow(self._scaled(x, query)[:, None, None], context)
        density = (self.latent.log_density(z, context) + log_det)[..., 0]
        log_det_of_scaling = (query * self.scale.log()).sum(1, keepdim=True)
        return density - log_det_of_scaling

    def sample(
        self, x: Tensor, known: Tensor, query: Tensor, noise: Tensor, labels: Tensor | None = None
    ) -> Tensor:
        """(cases, classes, samples, columns) from p(x_query | x_known, y)."""
        context = self._context(x, known, query, labels)
        z = self.latent.sample(context, *noise)
        drawn = self.flow.inverse(z, context)
        return (drawn * self.scale + self.centre).clamp(*self.limits)

    def _class_logits(self, x: Tensor, known: Tensor) -> Tensor:
        """log p(x_o | y) + log P(y), the argument of eq. 7."""
        return self.log_likelihood(x, torch.zeros_like(known), known) + self.log_prior

    def _target_only(self, cases: int) -> Tensor:
        """The query for a numeric target, which is the last column."""
        return (torch.arange(self.n_columns) == self.n_columns - 1).expand(cases, -1)

    # The same in closed form

    def _logits_from(self, evidence: Evidence) -> Tensor:
        """`_class_logits`, up to a constant of each case."""
        return evidence.log_joint.logsumexp(2) + self.log_prior

    def _imputed(self, conditional: Conditional) -> Tensor:
        return torch.addcmul(self.centre, conditional.mean, self.scale).clamp(*self.limits)

    def _target_log_density(self, scaled: Tensor, conditional: Conditional) -> Tensor:
        last, labels = (
            torch.tensor([self.n_columns - 1]),
            torch.zeros(len(scaled), dtype=torch.long),
        )
        density = self.mixture.column_log_densities(scaled, last, conditional, labels)
        return density[:, 0] - self.scale[-1].log()

    # Reading a belief

    def _samples(self, belief: Belief, of: Literal["all", "target"]) -> Tensor:
        if of not in belief.scratch:
            values = self.padded(belief.values)
            known = self.padded(belief.known)
            query = ~known if of == "all" else self._target_only(len(belief))
            belief.scratch[of] = self.sample(values, known, query, self.shared_noise)
        return belief.scratch[of]

    def _evidence(self, belief: Belief) -> tuple[Tensor, Tensor, Evidence]:
        """The scaled values, their mask, and what the mixture makes of them."""
        if "evidence" not in belief.scratch:
            known = self.padded(belief.known)
            given = self._scaled(self.padded(belief.values), known)
            belief.scratch["evidence"] = given, known, self.mixture.evidence(given, known)
        return belief.scratch["evidence"]

    def _conditional(self, belief: Belief) -> Conditional:
        if "conditional" not in belief.scratch:
            belief.scratch["conditional"] = self.mixture.conditional(*self._evidence(belief))
        return belief.scratch["conditional"]

    def _class_shares(self, belief: Belief) -> Tensor:
        return belief.prediction if self.classifies else torch.ones(len(belief), 1)

    def predict(self, belief: Belief) -> Tensor:
        if self.classifies and self.has_closed_form:
            _, _, evidence = self._evidence(belief)
            return self._logits_from(evidence).softmax(1)
        if self.classifies:
            return self._class_logits(belief.values, belief.known).softmax(1)
        if self.has_closed_form:
            return super().predict(belief)
        return self._samples(belief, "target")[:, 0, :, -1:].mean(1)

    def target_variance(self, belief: Belief) -> Tensor:
        if self.has_closed_form:
            return super().target_variance(belief)
        return self._samples(belief, "target")[:, 0, :, -1].var(1, correction=0)

    def compute_moments(self, belief: Belief) -> Moments:
        if self.has_closed_form:
            conditional = self._conditional(belief)
            variance = conditional.variance * self.scale.square()
            return Moments(self._class_shares(belief), self._imputed(conditional), variance)
        samples = self._samples(belief, "all")
        mean = samples.mean(2, keepdim=True)
        variance = (samples - mean).square().mean(2)
        return Moments(self._class_shares(belief), mean[:, :, 0], variance)

    def target_covariance(self, belief: Belief) -> Tensor:
        if self.has_closed_form:
            covariance = self.mixture.covariance_with_last(self._conditional(belief))
            return covariance * self.scale * self.scale[-1]
        offsets = self._samples(belief, "all")[:, 0] - self.moments(belief).mean
        return (offsets * offsets[..., -1:]).mean(1)

    def draws(self, belief: Belief) -> Tensor:
        """Eq. 5: a class from P(y | x_o), then the features given it."""
        labels = stratified_choice(self._class_shares(belief), self.settings.samples)
        return self._samples(belief, "all").take_along_dim(labels[:, None, :, None], dim=1)[:, 0]

    def target_log_density(self, belief: Belief, y: Tensor) -> Tensor:
        x = torch.cat([belief.values, y[:, None]], dim=1)
        if self.has_closed_form:
            return self._target_log_density(
                (x - self.centre) / self.scale, self._conditional(belief)
            )
        return self.log_likelihood(x, self.padded(belief.known), self._target_only(len(y)))[:, 0]

    def log_density(self, belief: Belief, x: Tensor) -> Tensor:
        query = ~belief.known & ~x.isnan()
        filled = belief.values.where(belief.known, x)
        per_class = self.log_likelihood(
            self.padded(filled), self.padded(belief.known), self.padded(query)
        )
        return (per_class + self._class_shares(belief).log()).logsumexp(1)

    def synthesise(self, count: int) -> Rows:
        labels = randomness.multinomial(self.log_prior.exp(), count, replacement=True)
        blank = torch.zeros(count, self.n_columns)
        known = blank.bool()
        noise = randomness.randn(2, count, 1, 1, self.n_columns)
        drawn = self.sample(blank, known, ~known, noise, labels)
        return self.as_rows(drawn[:, 0, 0], labels)

    # Training

    def fit(self, train: Rows, valid: Rows) -> None:
        settings = self.settings
        if isinstance(self.problem.task, Classification):
            self.log_prior = self.problem.task.prior(train.y).log()
        self._fit_scaling(self.columns(train))

        loss = self._closed_form_loss if self.has_closed_form else self._loss

        def validation_loss() -> Tensor:
            batches = range(max(VALIDATION_CASES // settings.batch, 1))
            return torch.stack([loss(valid.draw(settings.batch)) for _ in batches]).mean()

        best = BestCheckpoint(self)

        @torch.no_grad()
        def validated() -> float:
            with seeded(0):  # the masks and the noise of `minimise`'s checks
                value = float(validation_loss())
            best.offer(value)
            return value

        if isinstance(self.latent, MixtureLatent):
            self._choose_start(train, validated)
            best.restore()
        self.history = minimise(
            self,
            lambda: loss(train.draw(settings.batch)),
            validation_loss,
            steps=settings.steps,
            learning_rate=settings.learning_rate,
            # Decay would pull the mixture away from its start.
            weight_decay=0 if isinstance(self.latent, MixtureLatent) else 0.05,
        )
        validated()
        best.restore()  # on a small table, no step may improve on the start

    def _choose_start(self, train: Rows, validated: Callable[[], float]) -> None:
        """Offer the mixture's starts for validation, by two rounds of coordinate search."""
        x = (self.columns(train) - self.centre) / self.scale
        clusters = Clusters.of(
            x, self._labels(train), self.n_classes, self.settings.latent_components
        )

        @functools.cache
        def loss_from(start: Start) -> float:
            self.mixture.start_from(clusters, start)
            return validated()

        start = FIRST_START
        for part, choices in 2 * list(START_CHOICES.items()):
            start = min((start._replace(**{part: choice}) for choice in choices), key=loss_from)

    def _labels(self, rows: Rows) -> Tensor:
        return rows.y if self.classifies else torch.zeros(len(rows), dtype=torch.long)

    def _fit_scaling(self, columns: Tensor) -> None:
        mean = columns.nanmean(0).nan_to_num()
        filled = columns.where(~columns.isnan(), mean)
        self.limits = torch.stack(filled.aminmax(dim=0))
        if not self.takes_logits:
            variance = (columns - mean).square().nanmean(0).nan_to_num()
            if self.image_shape:  # one scale for all pixels, since some hardly vary
                variance = variance.mean().expand_as(variance)
            self.centre = mean
            self.scale = variance.sqrt().where(variance > 0, 1)

    def _with_noise(self, x: Tensor) -> Tensor:
        if self.takes_logits:
            # This stays inside the margin that the logit allows.
            return x + MARGIN * (randomness.rand_like(x) - 0.5)
        unit = 1 if self.image_shape else self.scale
        return x + self.settings.jitter * unit * randomness.randn_like(x)

    def _closed_form_loss(self, rows: Rows) -> Tensor:
        """Eq. B.2 with each hidden feature as a query of its own, and the imputations' error."""
        problem, settings, mixture = self.problem, self.settings, self.mixture
        # A batch costs what its largest subset does, so its subsets are of like sizes.
        few = min(FEW_KNOWN, problem.n_groups)
        most = round(few * (problem.n_groups / few) ** float(randomness.rand(1)))
        batch = len(rows)
        rows = rows[: math.ceil(batch * min(2 * FEW_KNOWN / most, 1))]
        exact = self.columns(rows)
        measured = ~exact.isnan()
        known = problem.per_feature(random_subsets(len(rows), problem.n_groups, most))
        hidden = self.padded(~known) & measured
        known = self.padded(known) & measured

        given = self._scaled(exact, known)
        evidence = mixture.evidence(given, known)
        conditional = mixture.conditional(given, known, evidence)
        logits = self._logits_from(evidence)
        imputed = (logits.softmax(1)[:, None] @ self._imputed(conditional))[:, 0]
        errors = ((imputed - exact.nan_to_num()) / self.scale).square()

        x = self._scaled(self._with_noise(exact), measured)
        labels = self._labels(rows)
        queries = randomness.randperm(problem.n_features)[:QUERIES]
        densities = mixture.column_log_densities(x, queries, conditional, labels)
        loss = settings.imputation_weight * _mean_where(errors, hidden)
        loss = loss - _mean_where(densities, hidden[:, queries])
        if self.classifies:
            target_loss = problem.task.output_loss(logits, rows.y, x, known)
        elif self.regresses:
            target_loss = errors[:, -1] - self._target_log_density(x, conditional)
        else:
            return loss.sum() / batch
        return (loss + settings.target_weight * target_loss).sum() / batch

    def _random_masks(self, measured: Tensor) -> tuple[Tensor, Tensor]:
        """Disjoint (cases, columns) masks of what is known and what is queried."""
        problem = self.problem
        cases = len(measured)
        known_groups = mostly_small_subsets(cases, problem.n_groups)
        known = self.padded(problem.per_feature(known_groups)) & measured
        # Half of the queries are all the rest, as when sampling. The others are any subset of it.
        subset = self.padded(problem.per_feature(random_subsets(cases, problem.n_groups)))
        takes_all = randomness.rand(cases, 1) < 0.5
        query = (subset | takes_all) & ~known & measured
        return known, query

    def _loss(self, rows: Rows) -> Tensor:
        """Eq. B.2 on random disjoint o and u, as log p(x_u | x_o, y) + log p(y | x_o)."""
        exact = self.columns(rows)
        x = self._with_noise(exact)
        known, query = self._random_masks(~exact.isnan())
        labels = rows.y if self.classifies else None
        likelihood = self.log_likelihood(x, known, query, labels)[:, 0]
        loss = -likelihood / query.sum(1).clamp_min(1)
        if self.classifies:
            # The class is judged on exact values, as it will be when a policy asks.
            logits = self._class_logits(exact, known)
            target_loss = self.problem.task.output_loss(logits, rows.y, x, known)
        elif self.regresses:
            target_loss = -self.log_likelihood(x, known, self._target_only(len(rows)))[:, 0]
        else:
            return loss.mean()
        return (loss + self.settings.target_weight * target_loss).mean()


def _mean_where(values: Tensor, mask: Tensor) -> Tensor:
    """(cases,) over the masked columns, or zero if there are none."""
    return values.where(mask, 0).sum(1) / mask.sum(1).clamp_min(1)
