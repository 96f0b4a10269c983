"""The categorical mixture for images: many components, fitted on freshly warped copies.

A mixture that sees each image once learns those images by heart. Here every round of EM draws
new warps, so that a class can have hundreds of components.
"""

import math
from typing import Annotated, Any

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional

from afakit._core.problem import Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, register_surrogate
from afakit._core.tasks import Classification, n_classes
from afakit._training import randomness
from afakit._training.binning import fixed_edges
from afakit._training.optimiser import report_progress
from afakit._training.sums import add_at
from afakit.surrogates._categorical_mixture import CategoricalMixture

MAX_ENTRIES = 4_500_000  # pixels times components, which memory and the time per step follow
MAX_FINE_PIXELS = 450  # a larger image gets coarser bins
MAX_COARSE_ENTRIES = 8000 * 784  # pixels times components, with those bins
CHUNK = 1024  # images whose responsibilities stay in the cache


class ImageMixtureSettings(Settings):
    # Components per class. By default, as many as the rows and the memory allow.
    per_class: PositiveInt | None = None
    # The edges of every pixel's bins.
    edges: Annotated[tuple[float, ...], Field(min_length=1)] = (0.004, 0.15, 0.4, 0.7)
    # Rounds of EM.
    rounds: PositiveInt = 5
    # Warped images per component in a round. The last round has four times as many.
    copies: PositiveInt = 10
    # Scales every distortion. 0 leaves the images as they are.
    warp: NonNegativeFloat = 0.7
    # Scales the log-likelihood in the E step, at 16 x 16 pixels.
    tempering: PositiveFloat = 0.3
    # Images' worth of the class marginal that is given to each component.
    smoothing: PositiveFloat = 0.5
    # Utilities leave out the classes that hold less than this share of the remaining doubt.
    negligible: float = Field(0.04, ge=0, lt=1)
    # Only the least predictable groups, which hold this share of all groups' entropy, get a
    # utility. The tables for that are not saved, so the model is quicker and far smaller.
    shortlist_share: float | None = Field(None, gt=0, le=1)
    # A group with more joint outcomes than this has this many sampled.
    group_outcomes: PositiveInt = 16


def _interpolation(size: int) -> Tensor:
    """(4, size) weights that stretch four evenly spaced points linearly over ``size`` pixels."""
    return functional.interpolate(torch.eye(4)[None], size, mode="linear", align_corners=True)[0]


def warped(images: Tensor, strength: float) -> Tensor:
    """(cases, height, width) images, each slightly turned, stretched, sheared, moved and bent."""
    if not strength:
        return images
    cases, height, width = images.shape
    spread = strength * torch.tensor([0.06, 0.06, 0.025])
    affine = torch.eye(2, 3) + spread * randomness.randn(cases, 2, 3)
    # The affine map is exact on a coarse grid, to which the bends are added.
    coarse = functional.affine_grid(affine, [cases, 1, 4, 4], align_corners=True)
    coarse = coarse + 0.04 * strength * randomness.randn_like(coarse)
    grid = torch.einsum("nabc,ah,bw->nhwc", coarse, _interpolation(height), _interpolation(width))
    moved = functional.grid_sample(images[:, None], grid, "bicubic", "border", align_corners=True)
    return moved[:, 0].clamp(0, 1)


def _sums_by(owner: Tensor, owners: int, rows: Tensor, table: Tensor) -> Tensor:
    """For each owner, the sum of its ``rows`` of the table. ``owner`` must be sorted."""
    starts = torch.searchsorted(owner.contiguous(), torch.arange(owners))
    return functional.embedding_bag(rows, table.contiguous(), starts, mode="sum")


@register_surrogate
class ImageMixture(CategoricalMixture):
    name = "image_mixture"
    label = "image mixture"
    most_training_rows = None
    is_quick_to_fit = False
    settings_type = ImageMixtureSettings
    settings: ImageMixtureSettings  # type: ignore[assignment]

    # With a `shortlist_share`, `outcomes` and `moments` are derived from these.
    shortlist: Tensor | None  # (groups,)
    cell_moments: Tensor | None

    def __init__(self, problem: Problem, settings: Any = None) -> None:
        super().__init__(problem, settings)
        self.register_buffer("shortlist", None)
        self.register_buffer("cell_moments", None)
        if self.settings.shortlist_share is not None:
            for name in ("outcomes", "group_of_outcome", "moments"):
                self.register_buffer(name, torch.empty(0), persistent=False)
            self.register_load_state_dict_post_hook(ImageMixture._derive_tables)

    @classmethod
    def candidate_settings(cls, problem: Problem, rows: int) -> list[dict[str, Any]]:
        if problem.n_features <= MAX_FINE_PIXELS:
            return [{}]
        # On a large image, memory is better spent on more components than on finer bins.
        components = min(rows // 5, MAX_COARSE_ENTRIES // problem.n_features)
        coarse = {
            "per_class": max(components // n_classes(problem.task), 1),
            "edges": (0.02, 0.25, 0.6),
            "tempering": 0.27,
            "negligible": 0.05,
            "shortlist_share": 0.85,
        }
        return [coarse]

    def fit(self, train: Rows, valid: Rows) -> None:
        task = self.problem.task
        assert isinstance(task, Classification)
        self._adopt_edges(fixed_edges(train.x, self.settings.edges))
        affordable = min(len(train) // 5, MAX_ENTRIES // self.problem.n_features)
        components = self.settings.per_class or max(affordable // task.n_outputs, 1)
        fits = []
        for label in range(task.n_outputs):
            report_progress(type(self).__name__, label / task.n_outputs)
            images = train.x[train.y == label]
            fits.append(self._fit_class(images if len(images) else train.x, components))
        shares, tables = zip(*fits, strict=True)
        self.log_weight = (task.prior(train.y)[:, None] * torch.stack(shares)).log()
        self.log_table = torch.cat(tables, dim=1).log().contiguous()
        cell_moments = self._cell_moments(train.at_most(5000).x)
        if self.settings.shortlist_share is None:
            self.moments = self._component_moments(cell_moments)
            self._tabulate_outcomes(torch.arange(self.problem.n_groups))
            return
        self.log_table = self.log_table.half().float()  # so that a model file is half the size
        self.cell_moments = cell_moments
        self.shortlist = self._least_predictable(self.settings.shortlist_share)
        self._derive_tables()

    def _least_predictable(self, share: float) -> Tensor:
        """(groups,). A group tells no more than its own entropy, so a blank border tells little."""
        problem = self.problem
        marginal = self.log_table.exp() @ self.log_weight.flatten().exp()
        per_feature = self._per_feature(-torch.xlogy(marginal, marginal)[:, None])
        entropies = problem.group_sums(per_feature.T)[0]
        order = problem.per_price(entropies, problem.first_price).argsort(descending=True)
        shortlist = torch.zeros(problem.n_groups, dtype=torch.bool)
        shortlist[order] = entropies[order].cumsum(0) - entropies[order] < share * entropies.sum()
        return shortlist

    def _derive_tables(self, *_: Any) -> None:
        assert self.shortlist is not None
        assert self.cell_moments is not None
        self.moments = self._component_moments(self.cell_moments)
        with randomness.seeded(0):  # a large group's outcomes are sampled
            self._tabulate_outcomes(self.shortlist.nonzero()[:, 0])

    def utilities(self, belief: Belief) -> Tensor:
        """Cases that have seen the same share the work. Over the first purchases, most have."""
        examples, kind = self._alike(belief)
        if len(examples) < len(belief):
            weights = self._weights(belief).flatten(1)[examples]
            belief = Belief(self, belief.values[examples], belief.known[examples], state=())
            belief.scratch["weights"] = weights  # all that utilities need of the state
        utilities = super().utilities(belief)[kind]
        return utilities if self.shortlist is None else utilities * self.shortlist

    def _alike(self, belief: Belief) -> tuple[Tensor, Tensor]:
        """(kinds,) the first case of each kind, and (cases,) each case's kind."""
        cases = torch.arange(len(belief))
        if len(belief) < 2:
            return cases, cases
        cells = self._cells(belief.values.where(belief.known, math.nan))
        kinds, kind = cells.unique(dim=0, return_inverse=True)
        if len(kinds) == len(belief):
            return cases, cases
        first = cases.new_full((len(kinds),), len(belief))
        return first.scatter_reduce(0, kind, cases, "amin"), kind

    def _copies(self, x: Tensor, count: int) -> Tensor:
        """So many random rows of ``x``, each with a warp of its own."""
        drawn = x[randomness.randint(len(x), (count,))]
        shape = self.problem.image_shape
        if shape is None:
            return drawn
        return warped(drawn.unflatten(1, shape), self.settings.warp).flatten(1)

    def _per_feature(self, per_cell: Tensor) -> Tensor:
        """(cells, components) summed to (features, components)."""
        totals = per_cell.new_zeros(self.problem.n_features, per_cell.shape[1])
        return add_at(totals, 0, self.feature_of_cell, per_cell)

    def _fit_class(self, x: Tensor, components: int) -> tuple[Tensor, Tensor]:
        """(components,) shares and (cells, components) probabilities."""
        settings = self.settings

        def normalised(counts: Tensor) -> Tensor:
            return counts / self._per_feature(counts)[self.feature_of_cell]

        sample = self._one_hot(self._cells(self._copies(x, 2000)))
        marginal = normalised(sample.sum(0)[:, None] + 0.5)
        seeds = self._one_hot(self._cells(self._copies(x, components)))
        share = torch.full((components,), 1 / components)
        table = normalised(seeds.T.contiguous() + 2 * marginal)
        for number in range(settings.rounds):
            count = components * settings.copies
            if number == settings.rounds - 1:
                count *= 4
            count = CHUNK * math.ceil(count / CHUNK)
            members, counts = self._expected_counts(x, count, share, table)
            share = (members + 1) / (count + components)
            table = normalised(counts + settings.smoothing * marginal)
        return share, table

    def _expected_counts(
        self, x: Tensor, count: int, share: Tensor, table: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The E step on ``count`` copies: (components,) images and (cells, components) counts.

        Most pixels lie in their first bin. So an image starts from the score of a blank one, and
        only its other pixels are visited.
        """
        tempering = min(self.settings.tempering * 16 / math.sqrt(self.problem.n_features), 1)
        log_table = table.log() * tempering
        first_bin = log_table[self.first_cell]
        blank_score = first_bin.sum(0) + share.log()
        change = log_table - first_bin[self.feature_of_cell]
        # The row of a first bin stands for "missing", which takes that bin's evidence back.
        change.index_copy_(0, self.first_cell, -first_bin)

        lowest_edge = self.edges[:, 0].clone()
        members = torch.zeros_like(share)
        counts = torch.zeros_like(table)
        for _ in range(count // CHUNK):
            images = self._copies(x, CHUNK)
            in_first_bin = images <= lowest_edge  # false for a missing pixel
            cases, pixels = (~in_first_bin).nonzero(as_tuple=True)
            bins = (images[cases, pixels, None] > self.edges[pixels]).sum(1)
            cells = self.first_cell[pixels] + bins
            scores = _sums_by(cases, len(images), cells, change).add_(blank_score)
            responsibility = scores.log_softmax(1).clamp_min_(-30).exp_()
            members += responsibility.sum(0)
            cells, order = cells.sort()
            counts += _sums_by(cells, len(table), cases[order], responsibility)
        # What was neither missing nor in another bin was in the first.
        counts[self.first_cell] = (members - self._per_feature(counts)).clamp_min(0)
        return members, counts

    def plausible(self, prediction: Tensor) -> Tensor | None:
        likeliest = prediction.argmax(1, keepdim=True)
        doubt = prediction.scatter(1, likeliest, 0).sum(1, keepdim=True)
        return prediction >= self.settings.negligible * doubt
