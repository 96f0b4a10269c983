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
        self.hashes, self.clustering = clustering in ("hyperplanes", "single"), clustering
        self.bits = 0 if clustering == "single" else bits
        for name in ("centre", "planes", "prototypes", "precisions", "log_weight", "sizes"):
            self.register_buffer(name, torch.empty(0))

    def __len__(self) -> int:
        return len(self.prototypes)

    def _points(self, values: Tensor, known: Tensor) -> Tensor:
        centred = (values - self.centre) * known
        return (centred @ self.planes >= 0).float() if self.hashes else centred

    def forward(self, values: Tensor, known: Tensor) -> Tensor:
        """(cases,) bucket numbers. Between codes, the squared distance is the Hamming distance."""
        points, pull = self._points(values, known), self.prototypes * self.precisions
        distance = (
            points.square() @ self.precisions.T
            - 2 * points @ pull.T
            + (self.prototypes * pull).sum(1)
        )
        return (self.log_weight - 0.5 * distance).argmax(1)

    def fit(self, values: Tensor, known: Tensor, fewest_rows: int) -> None:
        self.centre = values.sum(0) / known.sum(0).clamp_min(1)
        self.planes = randomness.randn(values.shape[1], self.bits)
        points = self._points(values, known)
        if self.hashes:
            self.prototypes = points.unique(dim=0) if self.bits else points[:1]
            self.precisions, self.log_weight = (
                torch.ones_like(self.prototypes),
                torch.zeros(len(self)),
            )
        else:
            self._cluster(points[randomness.randperm(len(points))[:MOST_CLUSTERED_ROWS]])
        sizes = torch.bincount(self(values, known), minlength=len(self))
        # The fullest come first, so that they win ties.
        kept = sizes.argsort(descending=True, stable=True)[
            : max(int((sizes >= fewest_rows).sum()), 1)
        ]
        for name in ("prototypes", "precisions", "log_weight"):
            setattr(self, name, getattr(self, name)[kept])
        self.sizes = torch.bincount(self(values, known), minlength=len(self))

    def _cluster(self, points: Tensor) -> None:
        from sklearn.cluster import KMeans  # slow to import, and only ablations need them
        from sklearn.mixture import GaussianMixture

        count = min(2**self.bits, len(points.unique(dim=0)))
        rows, seed = points.double().cpu().numpy(), int(randomness.randint(2**31, ()))
        if self.clustering == "kmeans":
            means = KMeans(count, n_init=3, random_state=seed).fit(rows).cluster_centers_
            self.prototypes = torch.as_tensor(means).float()
            self.precisions, self.log_weight = torch.ones_like(self.prototypes), torch.zeros(count)
            return
        mixture = GaussianMixture(
            count, covariance_type="diag", reg_covar=0.01, random_state=seed
        ).fit(rows)
        fitted = (mixture.means_, mixture.precisions_, mixture.weights_)
        self.prototypes, self.precisions, weight = (
            torch.as_tensor(part).float() for part in fitted
        )
        self.log_weight = weight.log() + 0.5 * self.precisions.log().sum(1)
