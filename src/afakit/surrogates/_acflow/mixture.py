"""ACFlow's last transform and its mixture latent, whose moments have a closed form.

For each class, the latent z is a mixture of Gaussians that share one correlation matrix. The
context weighs the components by how well they explain the known values. An affine transform then
takes z to x: its shift is a linear regression on the known values, and its scale is what that
regression leaves. A network corrects the weights, the shift and the scale.

With equal components and no correction, this is exactly a linear Gaussian model. So training can
start there, where a network alone would need far longer to learn a regression for every subset.
The components start as k-means clusters of each class. Validation rows choose how far apart they
lie, and two ridges. Most of the model's quality comes from that start.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, one_hot

from afakit._training import layers, randomness
from afakit._training.sums import add_at
from afakit.surrogates._acflow.transforms import Context
from afakit.surrogates._continuous import LOG_2PI, normal_log_density

KMEANS_ROUNDS = 10
SMOOTHING = 5  # imaginary rows that pull a cluster's variances towards the pooled ones
MIN_VARIANCE = 1e-4
MAX_LOG_STRETCH = 3.0
MIN_LOG_WEIGHT = -30.0  # keeps denormal numbers, which are slow, out of matrix products


class Whitening(NamedTuple):
    """The linear map that decorrelates each case's masked columns.

    Those are packed leftwards and padded, so few known columns cost little. If all cases have the
    same mask, the first axis has length 1.
    """

    columns: Tensor  # (cases, size)
    held: Tensor  # (cases, size) 0 for padding, and otherwise 1
    matrix: Tensor  # (cases, size, size) the inverse Cholesky factor, and zero for padding
    log_det: Tensor  # (cases,)

    @classmethod
    def of(cls, covariance: Tensor, mask: Tensor) -> "Whitening":
        if bool((mask == mask[:1]).all()):
            mask = mask[:1]
        size = max(int(mask.sum(1).max()), 1) if len(mask) else 1
        held, columns = mask.float().topk(size, dim=1)
        block = covariance[columns[:, :, None], columns[:, None]] * held[:, :, None] * held[:, None]
        factor = torch.linalg.cholesky(block + (1 - held).diag_embed())
        matrix = torch.linalg.solve_triangular(factor, held.diag_embed(), upper=False)
        return cls(columns, held, matrix, -factor.diagonal(dim1=1, dim2=2).log().sum(1))

    def packed(self, values: Tensor) -> Tensor:
        """(cases, columns, ...) to (cases, size, ...)."""
        return values[torch.arange(len(values))[:, None], self.columns]

    def slopes(self, covariance: Tensor) -> Tensor:
        """(cases, size, columns) of every column's regression on the whitened ones."""
        return self.matrix @ embedding(self.columns, covariance)


class Clusters(NamedTuple):
    """Each class's rows, split by k-means."""

    sizes: Tensor  # (classes, components)
    class_centre: Tensor  # (classes, 1, columns)
    offset: Tensor  # (classes, components, columns) from the class's centre
    variance: Tensor  # (classes, components, columns)
    within_cluster: Tensor  # (columns, columns) pooled covariances
    within_class: Tensor

    @classmethod
    def of(cls, x: Tensor, labels: Tensor, classes: int, components: int) -> "Clusters":
        """``x`` is centred, and NaN is missing."""
        class_centre = group_means(x, labels, classes, imaginary_rows=1)
        from_class = x - class_centre[labels]
        cluster = labels * components
        for label in labels.unique():
            members = labels == label
            cluster[members] += _kmeans(from_class[members].nan_to_num(), components)
        count = classes * components
        offset = group_means(from_class, cluster, count, imaginary_rows=1)
        from_cluster = from_class - offset[cluster]
        within_cluster = covariance_of(from_cluster)
        pooled = within_cluster.diagonal()
        variance = pooled + group_means(from_cluster.square() - pooled, cluster, count, SMOOTHING)
        return cls(
            torch.bincount(cluster, minlength=count).view(classes, components),
            class_centre[:, None],
            offset.view(classes, components, -1),
            variance.view(classes, components, -1).clamp_min(0),
            within_cluster,
            covariance_of(from_class),
        )


def group_means(x: Tensor, group: Tensor, groups: int, imaginary_rows: float) -> Tensor:
    """(groups, columns). Each group also sees some rows of zeros."""
    sums, counts = (
        add_at(torch.zeros(groups, x.shape[1]), 0, group, values)
        for values in (x.nan_to_num(), (~x.isnan()).float())
    )
    return sums / (counts + imaginary_rows)


def _kmeans(x: Tensor, count: int) -> Tensor:
    """(rows,) each one's cluster."""
    centres = x[randomness.randperm(len(x)).repeat(count)[:count]]
    for _ in range(KMEANS_ROUNDS):
        nearest = (centres.square().sum(1) - 2 * x @ centres.T).argmin(1)
        members = one_hot(nearest, count).T.float()
        centres = members @ x / members.sum(1, keepdim=True).clamp_min(1)
    return nearest


def covariance_of(residuals: Tensor) -> Tensor:
    """Of centred rows with gaps. Each entry then has its own rows, so eigenvalues are clipped."""
    known, filled = (~residuals.isnan()).float(), residuals.nan_to_num()
    covariance = filled.T @ filled / (known.T @ known).clamp_min(1)
    variances, axes = torch.linalg.eigh(covariance.double())
    return (axes * variances.clamp_min(0) @ axes.T).float()


class Start(NamedTuple):
    """How `Clusters` become the mixture that training starts from."""

    separation: float  # at 1 the components are the clusters, and at 0 all are their class
    ridge: float  # added to the variances from which the correlations are taken
    floor: float  # added to the components' variances


class Evidence(NamedTuple):
    """What each component makes of some values."""

    whitening: Whitening
    residuals: Tensor  # (cases, size, classes, components), whitened
    log_joint: Tensor  # (cases, classes, components) log p(component, values | y)


class Conditional(NamedTuple):
    """p(x_u | x_o, y) for every u: x = mean + stretch (z - latent_mean), with z from the mixture.

    Unless noted, shapes are (cases, classes, columns).
    """

    log_weight: Tensor  # (cases, classes, components)
    latent_mean: Tensor
    mean: Tensor
    variance: Tensor
    stretch: Tensor
    slopes: Tensor  # (cases, size, columns) see `Whitening`
    unexplained: Tensor  # (cases, 1, columns) the deviation that they leave of a unit one


class MixtureLatent(nn.Module):
    """The affine transform and the mixture are one module, as they share most of their work."""

    correlation: Tensor  # (columns, columns)

    def __init__(self, columns: int, classes: int, width: int, components: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(classes, components))
        self.centre = nn.Parameter(torch.zeros(columns, classes, components))
        self.log_scale = nn.Parameter(torch.zeros(columns, classes, components))
        self.register_buffer("correlation", torch.eye(columns))
        self.context = layers.Linear(2 * columns, width)
        self.label = nn.Parameter(0.5 * randomness.randn(classes, width))
        self.hidden = layers.Linear(width, width)
        self.output = nn.Parameter(torch.zeros(width, components + 2 * columns))

    @torch.no_grad()
    def start_from(self, clusters: Clusters, start: Start) -> None:
        separation, ridge, floor = start
        share = separation**2  # which keeps the data's covariance
        covariance = torch.lerp(clusters.within_class, clusters.within_cluster, share)
        covariance = covariance + ridge * torch.eye(len(covariance))
        deviation = covariance.diagonal().sqrt()
        variance = torch.lerp(clusters.within_class.diagonal(), clusters.variance, share) + floor
        self.correlation = covariance / deviation / deviation[:, None]
        self.logits.copy_((clusters.sizes + 0.1).log())
        self.centre.copy_((clusters.class_centre + separation * clusters.offset).permute(2, 0, 1))
        self.log_scale.copy_(0.5 * variance.log().permute(2, 0, 1))

    def _components_at(self, columns: Tensor) -> tuple[Tensor, Tensor]:
        """The centres and the log-scales, each (*columns.shape, classes, components)."""
        centre, log_scale = (
            embedding(columns, table.flatten(1)).unflatten(-1, self.logits.shape)
            for table in (self.centre, self.log_scale)
        )
        return centre, log_scale

    def _weighed(
        self, whitening: Whitening, mask: Tensor, standardised: Tensor, log_weight: Tensor
    ) -> Evidence:
        """From packed residuals, which the components' scales divide in the masked columns."""
        residuals = (whitening.matrix @ standardised.flatten(2)).view(standardised.shape)
        normaliser = mask.float() @ (self.log_scale.flatten(1) + LOG_2PI / 2)
        normaliser = normaliser - whitening.log_det[:, None]
        log_density = -0.5 * residuals.square().sum(1) - normaliser.unflatten(1, self.logits.shape)
        return Evidence(whitening, residuals, log_weight + log_density)

    def evidence(self, given: Tensor, known: Tensor) -> Evidence:
        """Of (cases, columns) values given nothing, where the transform is the identity."""
        whitening = Whitening.of(self.correlation, known)
        centre, log_scale = self._components_at(whitening.columns)
        standardised = (whitening.packed(given)[..., None, None] - centre) * (-log_scale).exp()
        return self._weighed(whitening, known, standardised, self.logits.log_softmax(1))

    def _corrections(self, given: Tensor, known: Tensor) -> tuple[Tensor, ...]:
        """To the log-weights, the shift and the log-scale. They are zero if nothing is known."""
        count = known.sum(1, keepdim=True)
        # Long rows are scaled down, so that the first layer's sums keep their size.
        inputs = torch.cat([given, known], dim=1) * (1 + count / 16).rsqrt()
        hidden = self.hidden((self.context(inputs)[:, None] + self.label).relu()).relu()
        outputs = hidden * (count > 0)[:, None] @ self.output
        return outputs.split_with_sizes([self.logits.shape[1], *2 * [given.shape[1]]], dim=2)

    def conditional(self, given: Tensor, known: Tensor, evidence: Evidence) -> Conditional:
        to_weight, to_shift, to_scale = self._corrections(given, known)
        log_weight = (evidence.log_joint + to_weight).log_softmax(2)
        weight = log_weight.clamp_min(MIN_LOG_WEIGHT).exp()

        scale = self.log_scale.exp()
        square = torch.addcmul(self.centre.square(), scale, scale)
        latent_mean, latent_scale, latent_square = (
            torch.einsum("nck,dck->ncd", weight, table) for table in (self.centre, scale, square)
        )
        latent_variance = torch.addcmul(latent_square, latent_mean, latent_mean, value=-1)

        slopes = evidence.whitening.slopes(self.correlation)
        unexplained = (1 - slopes.square().sum(1, keepdim=True)).clamp_min(MIN_VARIANCE).sqrt()
        regression = (evidence.residuals * weight[:, None]).sum(3).mT @ slopes
        shift = torch.addcmul(regression, unexplained, to_shift)
        mean = torch.addcmul(latent_mean, latent_scale, shift)
        stretch = unexplained * to_scale.clamp(-MAX_LOG_STRETCH, MAX_LOG_STRETCH).exp()
        variance = stretch.square() * latent_variance
        return Conditional(log_weight, latent_mean, mean, variance, stretch, slopes, unexplained)

    def column_log_densities(
        self, x: Tensor, columns: Tensor, conditional: Conditional, labels: Tensor
    ) -> Tensor:
        """(cases, count) log p(x_j | x_o, y), for each of the ``columns`` as a query of its own."""
        cases, labels = torch.arange(len(x))[:, None], labels[:, None]
        mean, stretch, latent_mean = (
            part[cases, labels, columns]
            for part in (conditional.mean, conditional.stretch, conditional.latent_mean)
        )
        z = (x[:, columns] - mean) / stretch + latent_mean
        rows = columns * len(self.logits) + labels
        centre, log_scale = (
            embedding(rows, t.flatten(0, 1)) for t in (self.centre, self.log_scale)
        )
        per_component = normal_log_density(z[..., None], centre, log_scale)
        return (conditional.log_weight[cases, labels] + per_component).logsumexp(2) - stretch.log()

    def covariance_with_last(self, conditional: Conditional) -> Tensor:
        """(cases, columns) each column's covariance with the last, if there is one class."""
        weight, slopes = conditional.log_weight[:, 0].exp(), conditional.slopes
        centre, scale = self.centre[:, 0], self.log_scale[:, 0].exp()
        latent_mean, stretch = conditional.latent_mean[:, 0], conditional.stretch[:, 0]
        unexplained = conditional.unexplained[:, 0]
        correlation = self.correlation[-1] - (slopes * slopes[..., -1:]).sum(1)
        correlation = correlation / (unexplained * unexplained[:, -1:])
        between = weight @ (centre * centre[-1]).T - latent_mean * latent_mean[:, -1:]
        within = weight @ (scale * scale[-1]).T * correlation
        return (between + within) * stretch * stretch[:, -1:]

    # As the other latents, for any query. Shapes are as in `transforms`.

    def _given(self, context: Context) -> tuple[Whitening, Conditional]:
        given, known = context.given[:, 0, 0], context.known[:, 0, 0] > 0
        evidence = self.evidence(given, known)
        return evidence.whitening, self.conditional(given, known, evidence)

    def log_density(self, x: Tensor, context: Context) -> Tensor:
        of_known, conditional = self._given(context)
        query = context.query[:, 0]
        z = (x[:, :, 0] - conditional.mean) / conditional.stretch + conditional.latent_mean
        # A residual's density given x_o is that of u and o together, with zeros in o, over o's.
        both = Whitening.of(self.correlation, (context.known + context.query)[:, 0, 0] > 0)
        centre, log_scale = self._components_at(both.columns)
        residuals = (both.packed(z.mT)[..., None] - centre) * (-log_scale).exp()
        residuals = residuals * both.packed((conditional.unexplained * query).mT)[..., None]
        log_joint = self._weighed(both, query[:, 0], residuals, conditional.log_weight).log_joint
        log_det = (query * (conditional.unexplained / conditional.stretch).log()).sum(2)
        density = log_joint.logsumexp(2) + log_det - of_known.log_det[:, None]
        return density[..., None].take_along_dim(context.label, dim=1)

    def sample(self, context: Context, noise: Tensor, choice_noise: Tensor) -> Tensor:
        """The first column of ``choice_noise`` picks the component."""
        of_known, conditional = self._given(context)
        log_weight, latent_mean, mean, stretch = (
            part.take_along_dim(context.label, dim=1)[:, :, None]
            for part in (
                conditional.log_weight,
                conditional.latent_mean,
                conditional.mean,
                conditional.stretch,
            )
        )
        # A draw of all columns, less its regression on the known ones, is a conditional draw.
        drawn = (noise[:, 0] @ torch.linalg.cholesky(self.correlation).T).expand(len(mean), -1, -1)
        explained = (of_known.matrix @ of_known.packed(drawn.mT)).mT @ conditional.slopes
        unit = ((drawn - explained) / conditional.unexplained)[:, None]

        cumulative = log_weight.exp().cumsum(3)[..., :-1]
        component = (cumulative < torch.special.ndtr(choice_noise[..., :1])).sum(3)
        centre, log_scale = (
            table.permute(1, 2, 0)[context.label, component]
            for table in (self.centre, self.log_scale)
        )
        z = centre + log_scale.exp() * unit
        return (mean + stretch * (z - latent_mean)) * context.query
