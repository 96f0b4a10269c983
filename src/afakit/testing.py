"""Check a policy or a surrogate of your own against the contract that the built-in ones keep."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from afakit._contracts import policies, surrogates
from afakit._contracts.setups import SETUPS, Setup, make_setup, require
from afakit._core.registry import Method
from afakit._core.surrogate import Surrogate
from afakit._core.tasks import TASKS
from afakit._training.runtime import running_on
from afakit.policies._base import Policy

__all__ = ["check_policy", "check_surrogate"]


def check_policy(policy: type[Policy], method_params: Mapping[str, Any] | None = None) -> None:
    """Fit a policy on small, easy problems, and raise ``AssertionError`` if it breaks a rule.

    The problems cover each task that it handles, time order, and each of ``shared_costs``,
    ``requires`` and ``max_rounds`` that it honours. On each, the policy must:

    - request only what is on offer, under every budget;
    - act the same when labels and unbought values are scrambled;
    - give a valid prediction at every step;
    - buy something, and clearly beat a guess from no features;
    - act the same when rebuilt from its state dict, and when fitted again with the same seed.

    Parameters
    ----------
    policy : subclass of `afakit.policies.Policy`
    method_params : dict, optional
        Its settings, for instance to shorten its training.

    Examples
    --------
    >>> from afakit.policies import Choice, RankingPolicy
    >>> from afakit.testing import check_policy
    >>> class LastFirst(RankingPolicy):
    ...     def choose(self, belief, view):
    ...         return Choice(self.by_rank(view.available.cumsum(1).float(), view))
    >>> check_policy(LastFirst)
    """
    _check_is_subclass(policy, Policy)
    _on_each_setup(
        policy, list(SETUPS), partial(policies.check_on_setup, policy, method_params or {})
    )


def check_surrogate(surrogate: type[Surrogate], settings: Mapping[str, Any] | None = None) -> None:
    """Fit a surrogate on small, easy problems, and raise ``AssertionError`` if it breaks a rule.

    On each task that it handles, the surrogate must:

    - give finite predictions, imputations and utilities of the right shapes;
    - read a case the same whatever the order of its purchases, and whatever its batch;
    - read the same when rebuilt from its state dict;
    - clearly beat a guess from no features.

    Parameters
    ----------
    surrogate : subclass of `afakit.surrogates.Surrogate`
    settings : dict, optional
        Its settings, for instance to shorten its training.

    Examples
    --------
    >>> from afakit.surrogates import Surrogate
    >>> from afakit.testing import check_surrogate
    >>> class Unfinished(Surrogate):
    ...     pass
    >>> check_surrogate(Unfinished)
    Traceback (most recent call last):
    TypeError: Unfinished offers no predictions. Choose another surrogate.
    """
    _check_is_subclass(surrogate, Surrogate)
    _on_each_setup(
        surrogate, list(TASKS), partial(surrogates.check_on_setup, surrogate, settings or {})
    )


def _check_is_subclass(method: Any, base: type) -> None:
    if not (isinstance(method, type) and issubclass(method, base)):
        raise TypeError(f"Pass a subclass of {base.__name__}, not {method!r}.")


def _on_each_setup(method: type[Method], names: list[str], check: Callable[[Setup], None]) -> None:
    require(
        method.tasks and set(method.tasks) <= TASKS.keys(),
        f"{method.__name__}.tasks must be a tuple of some of {tuple(TASKS)}.",
    )
    checked = 0
    for name in names:
        with running_on("cpu", 0, method):
            setup = make_setup(name, method.tasks)
            try:
                method.check_can_handle(setup.problem)
            except ValueError:
                continue  # it says so before training, which is all that is asked
            try:
                check(setup)
            except AssertionError as error:
                raise AssertionError(f"{method.__name__}, under {name}: {error}") from error
            checked += 1
    require(checked, f"{method.__name__} refuses every problem, so nothing could be checked.")
