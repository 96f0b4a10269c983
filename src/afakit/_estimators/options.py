"""The estimators' settings that decide what is trained, checked before any work starts."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from afakit._core.settings import unknown_name
from afakit._core.surrogate import SURROGATES, Surrogate
from afakit.policies._base import POLICIES, Policy
from afakit.policies._stop_search import PolicyWithStopRule
from afakit.policies._tree import DecisionTree

SURROGATE_CHOICES = ("auto", "mixture")  # besides the name of any one surrogate


@dataclass(frozen=True)
class Options:
    method: type[Policy] | None = None  # None is auto
    method_params: Mapping[str, Any] = field(default_factory=dict)
    surrogate: type[Surrogate] | str = "auto"  # or one of `SURROGATE_CHOICES`
    alpha: float | None = None
    max_budget: float | None = None
    mean_budget: float | None = None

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
        if self.method and not issubclass(self.method, PolicyWithStopRule | DecisionTree):
            raise ValueError(
                f"The method {self.method.name} has no stopping rule for mean_budget to set. "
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
        if method not in method_names():
            raise unknown_name("method", method, method_names())
        return None if method == "auto" else POLICIES[method]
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
    names = [*SURROGATE_CHOICES, *SURROGATES.all()]
    if surrogate not in names:
        raise unknown_name("surrogate", str(surrogate), names)
    return surrogate if surrogate in SURROGATE_CHOICES else SURROGATES[surrogate]


def checked_amount(name: str, value: Any, *, may_be_infinite: bool = False) -> float | None:
    if value is None:
        return None
    if not hasattr(value, "__float__") or isinstance(value, str) or np.size(value) != 1:
        raise ValueError(f"{name} must be a number or None, not {value!r}.")
    amount = float(np.asarray(value).item())
    if not amount >= 0 or (amount == math.inf and not may_be_infinite):
        finite = "" if may_be_infinite else "finite and "
        raise ValueError(f"{name} must be {finite}zero or more, not {value}.")
    return amount


def _check_is_flag(name: str, value: Any) -> None:
    if value is not None and not (np.isscalar(value) and value in (0, 1)):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
