"""Choosing a surrogate, and its sizes, on validation rows."""

from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from afakit._core.gaps import with_gaps_marked
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.settings import Settings
from afakit._core.surrogate import Surrogate, masked_losses
from afakit._core.tasks import TINY, Classification, Task, n_classes
from afakit._estimators.held_out import winner
from afakit._sizes import MIN_ROWS_TO_TUNE, has_many_labelled_images, is_tabular
from afakit._training.randomness import seeded
from afakit.policies._fitting import fit_surrogate
from afakit.policies._greedy import Greedy
from afakit.surrogates._categorical_mixture import CategoricalMixture
from afakit.surrogates._gaussian_mixture import GaussianMixture
from afakit.surrogates._image_mixture import ImageMixture
from afakit.surrogates._single_gaussian import SingleGaussian

# The Gaussian mixture's cost per step grows with the classes times the features.
MAX_GAUSSIAN_CLASS_FEATURES = 500
MAX_FULL_RANK_FEATURES = 64  # a step of the single Gaussian grows with their square
JUDGED_PURCHASES = 10
MAX_JUDGED_ROWS = 2000
TEMPERATURES = (0.8, 1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5)


class _Candidate(NamedTuple):
    surrogate: type[Surrogate]
    settings: Settings


def mixture_for(task: Task) -> type[Surrogate]:
    return CategoricalMixture if isinstance(task, Classification) else GaussianMixture


def choose_surrogate(
    choice: type[Surrogate] | str, problem: Problem, train: Rows, valid: Rows, *, may_refit: bool
) -> Surrogate:
    """``choice`` is as in `Options`. ``may_refit`` lets a small table's mixture see ``valid``."""
    train, valid = with_gaps_marked(problem, train), with_gaps_marked(problem, valid)
    if not isinstance(choice, str):
        return best_surrogate([choice], problem, train, valid)
    if has_many_labelled_images(problem, len(train)):
        return best_surrogate([ImageMixture], problem, train, valid)
    mixtures = [mixture_for(problem.task)]
    affordable = n_classes(problem.task) * problem.n_features <= MAX_GAUSSIAN_CLASS_FEATURES
    if choice == "auto" and isinstance(problem.task, Classification) and affordable:
        mixtures.append(GaussianMixture)
    linear: list[type[Surrogate]] = []
    if choice == "auto" and affordable and _suits_single_gaussian(problem):
        linear.append(SingleGaussian)
    if len(valid) >= MIN_ROWS_TO_TUNE:
        candidates = _fitted_candidates(mixtures + linear, problem, train, valid)
        best = _better(candidates, valid)
        if type(best) not in linear or not isinstance(problem.task, Classification):
            return best
        # Random subsets are large, and there a mixture is overconfident, which the stack mends.
        # It may still choose the better purchases, and nothing mends those.
        return min(candidates, key=lambda candidate: _loss_as_buyer(candidate, train, valid))

    # On a small table, a richer model must win by more than chance would give it.
    choices = [_Candidate(single, single.make_settings({})) for single in linear]
    choices += _by_size(mixtures, problem, len(train))
    fitted = [_fit_on_sample(candidate, problem, train, valid) for candidate in choices]
    best = winner(fitted, lambda surrogate: _scores(surrogate, valid))
    if not may_refit:
        return best
    refitted = _fit_on_sample(
        _Candidate(type(best), best.settings), problem, train.joined(valid), valid
    )
    refitted.blind_twin = (best,)
    # EM may end in a poorer optimum this time. Even rows that it has seen then show that.
    return _better([refitted, best], valid)


@torch.no_grad()
def _scores(surrogate: Surrogate, valid: Rows) -> Tensor:
    """(rows,). Whole rows count too: on random subsets, what is hidden drowns a model's faults."""
    whole = surrogate.problem.task.loss(surrogate.given(valid.x).prediction, valid.y)
    return -(masked_losses(surrogate, valid) + whole)


def _loss_as_buyer(surrogate: Surrogate, train: Rows, valid: Rows) -> float:
    """The mean loss along the first purchases that greedy makes with it, once calibrated."""
    problem = _priced_by_count(surrogate.problem)
    budgets = tuple(range(1, JUDGED_PURCHASES + 1))
    goal = Goal(max(budgets), budgets=budgets)
    greedy = Greedy(problem, goal, surrogate, Greedy.make_settings({"expects_gaps": True}))
    with seeded(0):
        rows = valid.at_most(MAX_JUDGED_ROWS)
        greedy.fit(train, rows)
    traces = greedy.per_budget(rows, budgets).values()
    return fmean(_calibrated_loss(problem.task, trace.prediction, rows.y) for trace in traces)


def _priced_by_count(problem: Problem) -> Problem:
    """Every purchase costs 1, so that a budget of k holds the first k, whatever the real prices."""
    prices = tuple((problem.first_price > 0).double().tolist())
    return replace(problem, prices=prices, shared_costs=(), max_rounds=None)


def _calibrated_loss(task: Task, probabilities: Tensor, y: Tensor) -> float:
    logits = probabilities.clamp_min(TINY).log()
    tempered = [(logits / temperature).softmax(1) for temperature in TEMPERATURES]
    return min(float(task.loss(prediction, y).mean()) for prediction in tempered)


def _suits_single_gaussian(problem: Problem) -> bool:
    return is_tabular(problem) and problem.n_features <= MAX_FULL_RANK_FEATURES


def _better(surrogates: list[Surrogate], valid: Rows) -> Surrogate:
    if len(surrogates) == 1:
        return surrogates[0]
    return min(surrogates, key=lambda surrogate: surrogate.masked_loss(valid))


def best_surrogate(
    surrogates: list[type[Surrogate]], problem: Problem, train: Rows, valid: Rows
) -> Surrogate:
    """Of all their candidate settings, the fit with the lowest validation loss."""
    return _better(_fitted_candidates(surrogates, problem, train, valid), valid)


def _fitted_candidates(
    surrogates: list[type[Surrogate]], problem: Problem, train: Rows, valid: Rows
) -> list[Surrogate]:
    choices = [
        _Candidate(surrogate, surrogate.make_settings(values))
        for surrogate in surrogates
        for values in surrogate.candidate_settings(problem, len(train))
    ]
    return [_fit_on_sample(candidate, problem, train, valid) for candidate in choices]


def _fit_on_sample(candidate: _Candidate, problem: Problem, train: Rows, valid: Rows) -> Surrogate:
    sample = train.at_most(candidate.surrogate.most_training_rows or len(train))
    return fit_surrogate(*candidate, problem, sample, valid)


def _by_size(mixtures: list[type[Surrogate]], problem: Problem, rows: int) -> list[_Candidate]:
    """One for each number of components, fewest first. None chooses anything else itself."""
    sized = []
    for mixture in mixtures:
        candidates = mixture.make_settings(
            mixture.candidate_settings(problem, rows)[0]
        ).model_dump()
        last_of_each = {
            name: value[-1:] if isinstance(value, tuple) else value
            for name, value in candidates.items()
        }
        for count in candidates["components"]:
            settings = mixture.make_settings(last_of_each | {"components": (count,)})
            sized.append((count, _Candidate(mixture, settings)))
    return [candidate for _, candidate in sorted(sized, key=lambda pair: pair[0])]
