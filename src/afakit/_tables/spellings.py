"""Which spellings of a category are the same one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from afakit._tables.names import plain

# Short enough to be codes, but usually answers that were typed carelessly.
SHORT_ANSWERS = {"y", "n", "no", "m", "f", "t", "ok", "ja", "si", "sí", "na", "us", "uk"}
LEAST_SHARE_OF_A_CODE = 0.1


def category_key(value: Any, match_case: bool) -> str:
    return plain(value, match_case=match_case)


def _could_be_codes(spellings: Iterable[str]) -> bool:
    """Like AA, B or AaBb, and unlike Yes or NEW YORK."""
    for text in spellings:
        letters = "".join(filter(str.isalpha, text))
        if len(letters) <= 2 and letters.casefold() not in SHORT_ANSWERS:
            return True
        if re.fullmatch(r"(?i)((\w)\2)+", letters):  # pairs of alleles
            return True
    return False


def case_matters(counts: Mapping[Any, int]) -> bool:
    """Whether values that differ only in case are different categories, as genotypes are.

    They must look like codes. And they must not be rare slips, unless they are all there is.
    """
    clusters: dict[str, Counter[str]] = defaultdict(Counter)
    for value, count in counts.items():
        clusters[category_key(value, False)][category_key(value, True)] += count
    for spellings in clusters.values():
        if len(spellings) > 1 and _could_be_codes(spellings):
            others = spellings.total() - max(spellings.values())
            if len(clusters) == 1 or others >= max(LEAST_SHARE_OF_A_CODE * spellings.total(), 2):
                return True
    return False


def commonest_spellings(counts: Mapping[Any, int], match_case: bool) -> dict[Any, Any]:
    """For each value, the spelling that stands for its category."""
    totals: Counter[Any] = Counter()
    for value, count in counts.items():
        totals[_tidy(value)] += count
    chosen: dict[str, Any] = {}
    for value, _ in totals.most_common():
        chosen.setdefault(category_key(value, match_case), value)
    return {value: chosen[category_key(value, match_case)] for value in counts}


def _tidy(value: Any) -> Any:
    """What JSON can hold."""
    value = value.item() if hasattr(value, "item") else value
    return value if isinstance(value, int | float) else str(value).strip()
