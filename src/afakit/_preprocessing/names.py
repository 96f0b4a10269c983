"""Matching names and labels whatever their case or spacing."""

import difflib
import unicodedata
from collections.abc import Iterable
from typing import Any


def plain(value: Any, *, match_case: bool = False) -> str:
    """The form in which two spellings of one thing are equal: ' Yes' and 'YES', 1.0 and '1'."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).split())
    if not match_case:
        text = text.casefold()
    whole, _, zeros = text.partition(".")
    return whole if whole.lstrip("-").isdigit() and not zeros.strip("0") else text


def as_list(names: Any) -> list[Any]:
    """A setting that takes several names also takes one, or None."""
    if names is None:
        return []
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


class Names:
    """Finds a name's position."""

    def __init__(self, names: Iterable[Any], kind: str = "column") -> None:
        self.names, self._kind = [str(name) for name in names], kind
        self._positions: dict[str, int] = {}
        for position, name in enumerate(self.names):
            if self._positions.setdefault(plain(name), position) != position:
                raise ValueError(f"More than one {kind} is named {name!r}. Rename or remove one.")

    def __contains__(self, name: Any) -> bool:
        return plain(name) in self._positions

    def position(self, name: Any) -> int:
        if name in self:
            return self._positions[plain(name)]
        message = f"There is no {self._kind} {str(name)!r}."
        if nearest := difflib.get_close_matches(plain(name), self._positions, n=1, cutoff=0.5):
            raise ValueError(f"{message} Did you mean {self.spelling(nearest[0])!r}?")
        some = ", ".join(map(repr, self.names[:15])) + (", ..." if len(self.names) > 15 else "")
        raise ValueError(f"{message} There are: {some}.")

    def spelling(self, name: Any) -> str:
        return self.names[self.position(name)]
