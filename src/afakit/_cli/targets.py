"""The class that a flag means."""

from afakit._preprocessing.names import plain


def class_place(flag: str, typed: str, classes: list[str]) -> int:
    """The closest match counts: as spelled, and then in any case."""
    for match_case in (True, False):
        keys = [plain(name, match_case=match_case) for name in classes]
        if keys.count(key := plain(typed, match_case=match_case)) == 1:
            return keys.index(key)
    raise ValueError(f"{flag} names {typed!r}, which is not among the classes {classes}.")
