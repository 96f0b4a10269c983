"""The base of every settings class, and the look-up of methods by name."""

import difflib
import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache
from types import ModuleType
from typing import Any

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Immutable, typed settings that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> ValueError:
    """An error that offers the nearest valid name, or all of them."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return ValueError(f"Unknown {kind} {name!r}. {hint}")


@cache
def _modules(package: str) -> list[str]:
    path = importlib.import_module(package).__path__
    return [module.name for module in pkgutil.iter_modules(path)]


def _module(package: str, name: str) -> ModuleType:
    return importlib.import_module(f"{package}.{name}")


def exports(package: str, attribute: str) -> dict[str, Any]:
    """What each module of ``package`` offers as ``attribute``, by module name."""
    found = {name: getattr(_module(package, name), attribute, None) for name in _modules(package)}
    return {name: value for name, value in found.items() if value is not None}


def look_up(package: str, attribute: str, name: str) -> Any:
    """One entry of `exports`, importing only its module.

    There is no central list, so adding a method changes no file that other jobs depend on.
    """
    if name in _modules(package) and hasattr(module := _module(package, name), attribute):
        return getattr(module, attribute)
    raise unknown_name(attribute.lower(), name, exports(package, attribute))
