"""The base of every settings class, and messages for mistakes in settings and names."""

import difflib
from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Immutable, typed settings that refuse unknown keys.

    A method declares its settings as a subclass, with a default for each. They are what
    ``method_params`` and the pipeline's configuration set, and they are saved with a model.

    Examples
    --------
    >>> from afakit.policies import Settings
    >>> class MySettings(Settings):
    ...     depth: int = 3
    >>> MySettings(depth=5).depth
    5
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> ValueError:
    """An error that offers the nearest valid name, or all of them."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Choose from: {', '.join(names)}."
    return ValueError(f"Unknown {kind} {name!r}. {hint}")
