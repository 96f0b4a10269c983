"""Sorting cases into buckets by what they start with."""

from typing import Literal

import torch
from torch import Tensor, nn

from afakit._core import randomness

Clustering = Literal["hyperplanes", "kmeans", "gaussian_mixture", "single"]
MOST_CLUSTERED_ROWS = 5000


class Buckets(nn.Module):
    """Only buckets with enough training rows exist. Any other case joins the nearest of them."""

    centre: Tensor  # (features,)
    planes: Tensor  # (features, bits)
    prototypes: Tensor  # (buckets, bits) codes, or (buckets, features) means
    precisions: Tensor  # like the prototypes
    log_weight: Tensor  # (buckets,)
    sizes: Tensor  # (buckets,) training rows

    def __init__(self, clustering: Clustering, bits: int) -> None:
        super().__init__()
        self.clustering = clustering
        self.uses_codes = clustering in ("hyperplanes", "single")
        self.bits = 0 if clustering == "single" else bits
        for name in ("centre", "planes", "prototypes", "precisions", "log_weight", "sizes"):
            self.register_buffer(name, torch.empty(0))

    def __len__(self) -> int:
        return len(self.prototypes)

    def _points(self, values: Tensor, known: Tensor) -> Tensor:
        """Centred starts or, with codes, the side of each hyperplane on which they lie."""
        centred = (values - self.centre) * known
        if self.uses_codes:
            return (centred @ self.planes >= 0).float()
        return centred

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases,) bucket numbers. Between codes, the squared distance is the Hamming distance."""
        points = self._points(values, known)
        scaled_prototypes = self.prototypes * self.precisions
        distance = (
            points.square() @ self.precisions.T
            - 2 * points @ scaled_prototypes.T
            + (self.prototypes * scaled_prototypes).sum(1)
        )
        return (self.log_weight - 0.5 * distance).argmax(1)

    def fit(self, values: Tensor, known: Tensor, fewest_rows: int) -> None:
        self.centre = values.sum(0) / known.sum(0).clamp_min(1)
        self.planes = randomness.randn(values.shape[1], self.bits)
        points = self._points(values, known)
        if self.uses_codes:
            self._weigh_equally(points.unique(dim=0) if self.bits else points[:1])
        else:
            sample = randomness.randperm(len(points))[:MOST_CLUSTERED_ROWS]
            self._cluster(points[sample])

        sizes = torch.bincount(self(values, known), minlength=len(self))
        large_enough = int((sizes >= fewest_rows).sum())
        # The fullest come first, so that they win ties.
        kept = sizes.argsort(descending=True, stable=True)[: max(large_enough, 1)]
        self.prototypes = self.prototypes[kept]
        self.precisions = self.precisions[kept]
        self.log_weight = self.log_weight[kept]
        self.sizes = torch.bincount(self(values, known), minlength=len(self))

    def _weigh_equally(self, prototypes: Tensor) -> None:
        """Take these prototypes, of which a case joins the nearest by plain distance."""
        self.prototypes = prototypes
        self.precisions = torch.ones_like(prototypes)
        self.log_weight = torch.zeros(len(prototypes))

    def _cluster(self, points: Tensor) -> None:
        # Slow to import, and only ablations need them.
        from sklearn.cluster import KMeans
        from sklearn.mixture import GaussianMixture

        count = min(2**self.bits, len(points.unique(dim=0)))
        rows = points.double().cpu().numpy()
        seed = int(randomness.randint(2**31, ()))
        if self.clustering == "kmeans":
            means = KMeans(count, n_init=3, random_state=seed).fit(rows).cluster_centers_
            self._weigh_equally(torch.as_tensor(means).float())
            return
        mixture = GaussianMixture(count, covariance_type="diag", reg_covar=0.01, random_state=seed)
        mixture.fit(rows)
        self.prototypes = torch.as_tensor(mixture.means_).float()
        self.precisions = torch.as_tensor(mixture.precisions_).float()
        weight = torch.as_tensor(mixture.weights_).float()
        self.log_weight = weight.log() + 0.5 * self.precisions.log().sum(1)
