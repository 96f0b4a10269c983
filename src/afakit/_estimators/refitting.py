"""A small table's mixture is refitted on every row, so validation rows would flatter it."""

import copy

from afakit._core.gaps import with_gaps_marked
from afakit._core.problem import Rows
from afakit._core.surrogate import Surrogate
from afakit._estimators.surrogate_choice import recipe_of
from afakit._sizes import MIN_ROWS_TO_STACK
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import fit_surrogate
from afakit.surrogates._categorical_mixture import CategoricalMixture
from afakit.surrogates._gaussian_mixture import GaussianMixture
from afakit.surrogates._single_gaussian import SingleGaussian


def allows_refit(method: type[Policy], rows: int) -> bool:
    """A checkpoint or a stack is chosen on validation rows, which the mixture must not see."""
    return not method.trains_per_alpha and rows < MIN_ROWS_TO_STACK


def fitted_again(surrogate: Surrogate, train: Rows, valid: Rows) -> Surrogate:
    """The same settings, on other rows."""
    problem, telling_gaps = surrogate.problem, surrogate.telling_gaps
    train, valid = (with_gaps_marked(problem, rows, telling_gaps) for rows in (train, valid))
    twin = fit_surrogate(recipe_of(surrogate), problem, train, valid)
    twin.telling_gaps = telling_gaps
    return twin


def before_refit(policy: Policy, train: Rows, valid: Rows) -> Policy:
    """The policy to judge on ``valid``: itself, or a twin whose mixture learned only ``train``."""
    is_mixture = type(policy.surrogate) in (CategoricalMixture, GaussianMixture, SingleGaussian)
    if not is_mixture or not allows_refit(type(policy), len(train)):
        return policy
    twin = copy.copy(policy)
    twin._buffers = dict(policy._buffers)
    with seeded(0):
        twin._surrogate = (fitted_again(policy.surrogate, train, valid),)
    return twin
