"""Sorting cases into buckets: first by which features they start with, then by their values."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from afakit._training import randomness

Clustering = Literal["hyperplanes", "kmeans", "gaussian_mixture", "single"]
MAX_CLUSTERED_ROWS = 5000
RAREST_START = 1 / 32  # the share of training rows that a start needs, to get buckets of its own


class _Clusters(NamedTuple):
    """A point belongs to the cluster under whose diagonal Gaussian it is likeliest."""

    prototypes: Tensor  # (clusters, bits) codes, or (clusters, features) means
    precisions: Tensor  # like the prototypes
    log_weight: Tensor  # (clusters,)

    @classmethod
    def nearest_of(cls, prototypes: Tensor) -> "_Clusters":
        """By plain distance. Between codes, its square is the Hamming distance."""
        return cls(prototypes, torch.ones_like(prototypes), torch.zeros(len(prototypes)))

    def scores(self, points: Tensor) -> Tensor:
        """(points, clusters); the highest wins."""
        scaled_prototypes = self.prototypes * self.precisions
        distance = (
            points.square() @ self.precisions.T
            - 2 * points @ scaled_prototypes.T
            + (self.prototypes * scaled_prototypes).sum(1)
        )
        return self.log_weight - 0.5 * distance

    def sizes(self, points: Tensor) -> Tensor:
        return torch.bincount(self.scores(points).argmax(1), minlength=len(self.prototypes))

    def without_small(self, points: Tensor, fewest_rows: int) -> "_Clusters":
        """The fullest come first, so that they win ties."""
        sizes = self.sizes(points)
        large_enough = int((sizes >= fewest_rows).sum())
        kept = sizes.argsort(descending=True, stable=True)[: max(large_enough, 1)]
        return _Clusters(*(part[kept] for part in self))


def _common_starts(starts: Tensor) -> Tensor:
    """The distinct masks that many cases have. If there are none, what all cases share."""
    distinct, counts = starts.unique(dim=0, return_counts=True)
    common = counts >= RAREST_START * len(starts)
    return distinct[common] if common.any() else starts.all(0, keepdim=True)


class Buckets(nn.Module):
    """Each bucket has one start. A case that fits no bucket joins the nearest."""

    centre: Tensor  # (features,)
    planes: Tensor  # (features, bits)
    starts: Tensor  # (buckets, features) O; the buckets of one start are neighbours
    prototypes: Tensor  # these three are those of `_Clusters`
    precisions: Tensor
    log_weight: Tensor
    sizes: Tensor  # (buckets,) training rows, of which each is paired with every start

    def __init__(self, clustering: Clustering, bits: int) -> None:
        super().__init__()
        self.clustering = clustering
        self.uses_codes = clustering in ("hyperplanes", "single")
        self.bits = 0 if clustering == "single" else bits
        for name in ("centre", "planes", "starts", *_Clusters._fields, "sizes"):
            self.register_buffer(name, torch.empty(0))

    def __len__(self) -> int:
        return len(self.prototypes)

    def _points(self, values: Tensor, known: Tensor) -> Tensor:
        """Centred starts or, with codes, the side of each hyperplane on which they lie."""
        centred = (values - self.centre).masked_fill_(~known, 0)
        if self.uses_codes:
            return (centred @ self.planes >= 0).float()
        return centred

    def forward(self, values: Tensor, known: Tensor, start: Tensor) -> Tensor:
        """(cases,) bucket numbers. A ``start`` of one row stands for every case's."""
        likeness = _Clusters.nearest_of(self.starts.float()).scores(start.float())
        nearest = likeness.argmax(1)
        same_start = (self.starts[:, None] == self.starts).all(2)
        points = self._points(values, known & (start & self.starts[nearest]))
        scores = _Clusters(self.prototypes, self.precisions, self.log_weight).scores(points)
        return scores.where(same_start[nearest], -torch.inf).argmax(1)

    def by_start(self) -> Iterator[tuple[Tensor, list[int]]]:
        """Each (features,) start, with the numbers of its buckets."""
        for start in self.starts.unique_consecutive(dim=0):
            yield start, (self.starts == start).all(1).nonzero()[:, 0].tolist()

    def fit(self, x: Tensor, starts: Tensor, fewest_rows: int = 1) -> None:
        """From whole training rows, in which NaN was never measured, and their own starts."""
        measured = ~x.isnan()
        self.centre = x.nanmean(0).nan_to_num()
        self.planes = randomness.randn(x.shape[1], self.bits)
        found = []
        for start in _common_starts(starts):
            points = self._points(x, measured & start)
            clusters = self._cluster(points, start).without_small(points, fewest_rows)
            sizes = clusters.sizes(points)
            found.append((start.expand(len(sizes), -1), sizes, *clusters))
        self.starts, self.sizes, self.prototypes, self.precisions, self.log_weight = (
            torch.cat(parts) for parts in zip(*found, strict=True)
        )

    def _cluster(self, points: Tensor, start: Tensor) -> _Clusters:
        sample = points[randomness.randperm(len(points))[:MAX_CLUSTERED_ROWS]]
        if not self.bits or not start.any():
            return _Clusters.nearest_of(sample[:1])
        if self.uses_codes:
            return _Clusters.nearest_of(sample.unique(dim=0))

        clusters = self._fitted_clusters(sample[:, start])
        prototypes = torch.zeros(len(clusters.prototypes), len(start))
        precisions = torch.zeros_like(prototypes)
        prototypes[:, start] = clusters.prototypes
        precisions[:, start] = clusters.precisions
        return _Clusters(prototypes, precisions, clusters.log_weight)

    def _fitted_clusters(self, points: Tensor) -> _Clusters:
        # Slow to import, and only ablations need them.
        from sklearn.cluster import KMeans
        from sklearn.mixture import GaussianMixture

        count = min(2**self.bits, len(points.unique(dim=0)))
        rows = points.double().cpu().numpy()
        seed = int(randomness.randint(2**31, ()))
        if self.clustering == "kmeans":
            means = KMeans(count, n_init=3, random_state=seed).fit(rows).cluster_centers_
            return _Clusters.nearest_of(torch.as_tensor(means).float())
        mixture = GaussianMixture(count, covariance_type="diag", reg_covar=0.01, random_state=seed)
        mixture.fit(rows)
        precisions = torch.as_tensor(mixture.precisions_).float()
        weight = torch.as_tensor(mixture.weights_).float()
        log_weight = weight.log() + 0.5 * precisions.log().sum(1)
        return _Clusters(torch.as_tensor(mixture.means_).float(), precisions, log_weight)
