"""Closed-form surrogates that may join the student, where validation rows show that one helps.

A network only ever approximates. A single Gaussian states a linear law exactly, and a mixture knows
better what to ask next where the classes form many clusters, as handwritten digits do.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import torch

from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.tasks import TINY, Classification, n_classes
from afakit._predictors.sampler import RandomSubsets, Sampler
from afakit._stats.standard_errors import standard_error
from afakit._training import randomness
from afakit.surrogates._categorical_mixture import MAX_ENTRIES, CategoricalMixture, MixtureSettings
from afakit.surrogates._single_gaussian import SingleGaussian

SHARES = (0.5, 1.0)  # that a partner may have in a prediction
MAX_GAUSSIAN_ENTRIES = 10_000  # classes times features squared, which the time of a step follows
MIN_MIXTURE_ROWS = 800
MAX_RESTARTS = 3
WIDE = 128  # features
MAX_FITTED_ROWS = 60_000
JUDGED_COPIES = 3000  # partial ones, of the validation rows
WHOLE_SHARE = 0.25  # of those copies
CLEAR_LEAD = 2.0  # standard errors
NOTABLE_LEAD = 0.01  # of the loss


class Partner(NamedTuple):
    surrogate: Surrogate
    share: float


def _candidates(problem: Problem, rows: int) -> Iterator[Surrogate]:
    if n_classes(problem.task) * problem.n_features**2 <= MAX_GAUSSIAN_ENTRIES:
        yield SingleGaussian(problem)
    if isinstance(problem.task, Classification) and rows >= MIN_MIXTURE_ROWS:
        yield from (CategoricalMixture(problem, each) for each in _mixture_settings(problem, rows))


def _mixture_settings(problem: Problem, rows: int) -> list[MixtureSettings]:
    """Several rough fits of many components, averaged, vary less than one that has converged."""
    classes, features = problem.task.n_outputs, problem.n_features
    total = MAX_ENTRIES // (max(features, 40) * classes)
    size = max(min(rows // (6 * classes), 200, total), 1)
    rough = partial(
        MixtureSettings,
        components=(size,),
        restarts=min(max(total // size, 1), MAX_RESTARTS),
        rounds=8,
        smoothing=0.7,
        blur=1,
        shrinks=True,
    )
    if features > WIDE:  # then the E step is overconfident, and fine bins take too long
        return [rough(bins=(4,), tempering=(4 / math.sqrt(features),))]
    counts = sorted({8, min(max([8, *problem.n_categories]), 32)})
    return [rough(bins=(bins,), class_cuts=4, tempering=(1.0,)) for bins in counts]


def blended(own: torch.Tensor, other: Belief, share: float) -> torch.Tensor:
    """A prediction, from the network's raw outputs and the partner's belief."""
    task = other.model.problem.task
    outputs = own.lerp(task.to_outputs(other.prediction), share)
    return task.from_outputs(outputs, other.values, other.known)


def _clearly_lower(losses: torch.Tensor, others: torch.Tensor, are_squares: bool) -> bool:
    """Squared errors may also show it as ratios, since one huge gain widens the standard error."""
    lead = others - losses
    if len(lead) < 2 or lead.mean() <= NOTABLE_LEAD * others.mean():
        return False
    measures = [lead, lead / (others + losses).clamp_min(TINY)] if are_squares else [lead]
    arrays = (each.numpy(force=True) for each in measures)
    return any(each.mean() > CLEAR_LEAD * standard_error(each) for each in arrays)


def _starts_of(priority: torch.Tensor, purchases: int) -> RandomSubsets:
    """Fewer than so many of the first groups in this order, or sometimes the whole row."""

    def draw(rows: Rows) -> torch.Tensor:
        is_shown = priority >= -randomness.randint(purchases, (len(rows), 1))
        return is_shown | (randomness.rand(len(rows), 1) < WHOLE_SHARE)

    return draw


@torch.no_grad()
def choose_partner(
    blind: Surrogate, priority: torch.Tensor, purchases: int, train: Rows, valid: Rows
) -> Partner | None:
    """Each validation row is judged whole, and with starts of the order of this ``priority``.

    A partner never learns those rows: a mixture would know them by heart, and they also set stops.
    """
    problem, task = blind.problem, blind.problem.task
    valid = valid.at_most(JUDGED_COPIES // 4)
    copies = valid[torch.arange(len(valid)).repeat(JUDGED_COPIES // len(valid))]
    sampler = Sampler(problem, valid, random=_starts_of(priority, purchases))
    x = sampler.hide(copies).with_rest_hidden().x
    belief = blind.given(x)
    # A squared error counts against what was expected, or what is hidden would drown all else.
    classifies = isinstance(task, Classification)
    scale = 1 if classifies else belief.target_variance

    def losses(prediction: torch.Tensor) -> torch.Tensor:
        return (task.loss(prediction, copies.y) / scale).view(-1, len(valid)).mean(0)

    best, lowest = None, losses(belief.prediction)
    for surrogate in _candidates(problem, len(train)):
        surrogate.fit(train.at_most(MAX_FITTED_ROWS), valid)
        other = surrogate.given(x)
        own = task.to_outputs(belief.prediction)
        by_share = {share: losses(blended(own, other, share)) for share in SHARES}
        if _clearly_lower(by_share[SHARES[0]], lowest, are_squares=not classifies):
            share, lowest = min(by_share.items(), key=lambda item: float(item[1].mean()))
            best = Partner(surrogate, share)
    return best
