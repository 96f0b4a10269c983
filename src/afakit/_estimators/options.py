"""The estimators' settings that decide what is trained, checked before any work starts."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from afakit._core.settings import unknown_name
from afakit._core.surrogate import SURROGATES, Surrogate
from afakit._estimators.capabilities import RefitsForMeanBudget
from afakit._model.model import checked_amount
from afakit.policies._base import POLICIES, Policy

SURROGATE_CHOICES = ("auto", "mixture")  # besides the name of any one surrogate


@dataclass(frozen=True)
class Options:
    method: type[Policy] | None = None  # None is auto
    method_params: Mapping[str, Any] = field(default_factory=dict)
    surrogate: type[Surrogate] | str = "auto"  # or one of `SURROGATE_CHOICES`
    alpha: float | None = None
    max_budget: float | None = None
    mean_budget: float | None = None
    recalls: Mapping[int, float] = field(default_factory=dict)  # to be kept, by class number

    def __post_init__(self) -> None:
        if self.mean_budget is None:
            return
        if self.alpha is not None:
            raise ValueError("mean_budget and alpha both say when to stop. Give only one.")
        if self.max_budget is not None and self.mean_budget > self.max_budget:
            raise ValueError(
                f"mean_budget ({self.mean_budget:g}) cannot be above max_budget "
                f"({self.max_budget:g}), which is the most that one case may spend."
            )
        method = self.method
        if method and not (method.takes_stop_rule or issubclass(method, RefitsForMeanBudget)):
            raise ValueError(
                f"The method {method.name} has no stopping rule for mean_budget to set. "
                "Choose another method, such as auto."
            )

    @property
    def classes(self) -> list[type]:
        """The policy and surrogates that are asked for by class or by name."""
        fixed = None if self.method is None else self.method.fixed_surrogate
        return [part for part in (self.method, fixed, self.surrogate) if isinstance(part, type)]

    @classmethod
    def from_params(cls, params: Mapping[str, Any]) -> Self:
        """From an estimator's ``get_params``. One that is left out has its default."""
        _check_is_flag("time_order", params.get("time_order"))
        method = _policy_type(params.get("method", "auto"))
        return cls(
            method=method,
            method_params=_method_params(method, params.get("method_params")),
            surrogate=_surrogate_choice(params.get("surrogate", "auto")),
            alpha=checked_amount("alpha", params.get("alpha")),
            max_budget=checked_amount("max_budget", params.get("max_budget")),
            mean_budget=checked_amount("mean_budget", params.get("mean_budget")),
        )


def method_names() -> list[str]:
    """Those that the estimators offer."""
    offered = (name for name, policy in POLICIES.all().items() if not policy.reproduction_only)
    return ["auto", *sorted(offered)]


def _policy_type(method: Any) -> type[Policy] | None:
    if isinstance(method, str):
        if method == "auto":
            return None
        policy = POLICIES.get(method)
        if policy is None or policy.reproduction_only:
            raise unknown_name("method", method, method_names())
        return policy
    if not (isinstance(method, type) and issubclass(method, Policy)):
        raise ValueError(
            f"method must be a name or a subclass of afakit.policies.Policy, not {method!r}."
        )
    if inspect.isabstract(method):
        lacking = ", ".join(sorted(method.__abstractmethods__))
        raise ValueError(f"{method.__name__} must implement {lacking}.")
    POLICIES.check_name_is_free(method)
    return method


def _method_params(method: type[Policy] | None, values: Any) -> Mapping[str, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise ValueError(f"method_params must be a dict of settings, not {values!r}.")
    if method is not None:
        method.make_settings(values)
    elif values:
        raise ValueError("method_params are one method's settings, so method cannot be 'auto'.")
    return values


def _surrogate_choice(surrogate: Any) -> type[Surrogate] | str:
    if isinstance(surrogate, type) and issubclass(surrogate, Surrogate):
        SURROGATES.check_name_is_free(surrogate)
        return surrogate
    if surrogate in SURROGATE_CHOICES:
        return surrogate
    if known := SURROGATES.get(str(surrogate)):
        return known
    raise unknown_name("surrogate", str(surrogate), [*SURROGATE_CHOICES, *SURROGATES.all()])


def _check_is_flag(name: str, value: Any) -> None:
    if value is not None and not (np.isscalar(value) and value in (0, 1)):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
