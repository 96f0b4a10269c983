"""ACFlow (Li, Akbar and Oliva 2020): one normalising flow for every p(x_u | x_o, y)."""

from typing import Any, Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Belief, register_surrogate
from afakit._core.tasks import Classification
from afakit._training import randomness
from afakit._training.optimiser import minimise
from afakit._training.subsets import mostly_small_subsets, random_subsets
from afakit.surrogates._acflow.images import MARGIN, image_stack
from afakit.surrogates._acflow.latents import AutoregressiveLatent, GaussianLatent
from afakit.surrogates._acflow.transforms import Context, table_stack
from afakit.surrogates._continuous import (
    ContinuousSettings,
    ContinuousSurrogate,
    Moments,
    balanced_noise,
    stratified_choice,
)

VALIDATION_CASES = 1024


class ACFlowSettings(ContinuousSettings):
    # The hidden width of every network in the flow.
    width: PositiveInt = 64
    # Blocks of transforms for a table, or scales for an image.
    blocks: PositiveInt = 2
    # For images: ResNets instead of perceptrons.
    convolutional: bool = False
    # The density of the flow's latent variables.
    latent: Literal["gaussian", "autoregressive"] = "gaussian"
    # Gaussians per column in the autoregressive density.
    latent_components: PositiveInt = 5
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
    # Training noise, in standard deviations of a column. It keeps ties and exact sums from
    # sending the density to infinity.
    jitter: NonNegativeFloat = 0.1


@register_surrogate
class ACFlow(ContinuousSurrogate):
    """A belief holds only the values: each reading runs the flow."""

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
        if self.image_shape:
            self.flow = image_stack(
                self.image_shape, classes, settings.width, settings.blocks, settings.convolutional
            )
        else:
            self.flow = table_stack(columns, classes, settings.width, settings.blocks)
        self.latent: GaussianLatent | AutoregressiveLatent
        if settings.latent == "gaussian":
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
        return [{"steps": min(5 * rows, 2000)}]

    # The flow

    def _context(self, x: Tensor, known: Tensor, query: Tensor, labels: Tensor | None) -> Context:
        """For the one class of each case in ``labels``, or for every class."""
        given = ((x - self.centre) / self.scale).where(known, 0)
        label = torch.arange(self.n_classes)[None] if labels is None else labels[:, None]
        given, known, query = (part.float()[:, None, None] for part in (given, known, query))
        return Context(given, known, query, label[..., None])

    def log_likelihood(
        self, x: Tensor, known: Tensor, query: Tensor, labels: Tensor | None = None
    ) -> Tensor:
        """(cases, classes) log p(x_query | x_known, y), for every class or for the given one."""
        context = self._context(x, known, query, labels)
        queried = ((x - self.centre) / self.scale).where(query, 0)[:, None, None]
        z, log_det = self.flow(queried, context)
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

    # Reading a belief

    def _samples(self, belief: Belief, of: Literal["all", "target"]) -> Tensor:
        if of not in belief.scratch:
            values = self.padded(belief.values)
            known = self.padded(belief.known)
            query = ~known if of == "all" else self._target_only(len(belief))
            belief.scratch[of] = self.sample(values, known, query, self.shared_noise)
        return belief.scratch[of]

    def _class_shares(self, belief: Belief) -> Tensor:
        return belief.prediction if self.classifies else torch.ones(len(belief), 1)

    def predict(self, belief: Belief) -> Tensor:
        if self.classifies:
            return self._class_logits(belief.values, belief.known).softmax(1)
        return self._samples(belief, "target")[:, 0, :, -1:].mean(1)

    def target_variance(self, belief: Belief) -> Tensor:
        return self._samples(belief, "target")[:, 0, :, -1].var(1, correction=0)

    def compute_moments(self, belief: Belief) -> Moments:
        samples = self._samples(belief, "all")
        mean = samples.mean(2, keepdim=True)
        variance = (samples - mean).square().mean(2)
        return Moments(self._class_shares(belief), mean[:, :, 0], variance)

    def target_covariance(self, belief: Belief) -> Tensor:
        offsets = self._samples(belief, "all")[:, 0] - self.moments(belief).mean
        return (offsets * offsets[..., -1:]).mean(1)

    def draws(self, belief: Belief) -> Tensor:
        """Eq. 5: a class from P(y | x_o), then the features given it."""
        labels = stratified_choice(self._class_shares(belief), self.settings.samples)
        return self._samples(belief, "all").take_along_dim(labels[:, None, :, None], dim=1)[:, 0]

    def target_log_density(self, belief: Belief, y: Tensor) -> Tensor:
        x = torch.cat([belief.values, y[:, None]], dim=1)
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

        def validation_loss() -> Tensor:
            batches = range(max(VALIDATION_CASES // settings.batch, 1))
            return torch.stack([self._loss(valid.draw(settings.batch)) for _ in batches]).mean()

        self.history = minimise(
            self,
            lambda: self._loss(train.draw(settings.batch)),
            validation_loss,
            steps=settings.steps,
            learning_rate=settings.learning_rate,
            weight_decay=0.05,
        )

    def _fit_scaling(self, columns: Tensor) -> None:
        mean = columns.nanmean(0).nan_to_num()
        filled = columns.where(~columns.isnan(), mean)
        self.limits = torch.stack(filled.aminmax(dim=0))
        if not self.image_shape:
            deviation = (columns - mean).square().nanmean(0).nan_to_num().sqrt()
            self.centre = mean
            self.scale = deviation.where(deviation > 0, 1)

    def _with_noise(self, x: Tensor) -> Tensor:
        if self.image_shape:
            # This stays inside the margin that the logit allows.
            return x + MARGIN * (randomness.rand_like(x) - 0.5)
        return x + self.settings.jitter * self.scale * randomness.randn_like(x)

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
