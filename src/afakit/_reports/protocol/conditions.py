"""A tree's splits, from scaled units back to the numbers and categories that a user writes."""

import math
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from afakit._preprocessing.transform import Scaler
from afakit._tables.schema import Schema
from afakit.policies._tree import LEFT, RIGHT

SHOWN_DIGITS = 4

Condition = dict[str, Any]


class Possible(NamedTuple):
    """What a feature may still be, after the splits on a path."""

    above: float = -math.inf  # in scaled units
    at_most: float = math.inf


class Feature:
    """One feature of a problem, as its column is written."""

    def __init__(self, schema: Schema, feature: int) -> None:
        place = int(schema.first_feature.searchsorted(feature, "right")) - 1
        self.column = schema.columns[place]
        self._offset = feature - int(schema.first_feature[place])
        self._scaler = Scaler(schema.scaler.raw[[feature]], schema.scaler.scaled[[feature]])
        self._knots = schema.scaler.raw[feature]

    def _scaled(self, values: Any) -> np.ndarray:
        return self._scaler(np.array(values, float)[:, None])[:, 0].astype(float)

    def sides(self, threshold: float, possible: Possible) -> dict[int, tuple[Condition, Possible]]:
        """The sides of a split that some value can reach."""
        sides = {
            LEFT: possible._replace(at_most=min(threshold, possible.at_most)),
            RIGHT: possible._replace(above=max(threshold, possible.above)),
        }
        describe = self._numbers if self.column.levels is None else self._categories
        conditions = {side: describe(values) for side, values in sides.items()}
        return {side: (found, sides[side]) for side, found in conditions.items() if found}

    def _categories(self, possible: Possible) -> Condition | None:
        levels = np.array(self.column.levels, dtype=object)
        scaled = self._scaled(self.column.encode(levels)[:, self._offset])
        inside = (scaled > possible.above) & (scaled <= possible.at_most)
        names = sorted(map(str, levels[inside]))
        return {"when": f"is {' or '.join(names)}", "categories": names} if names else None

    def _numbers(self, possible: Possible) -> Condition | None:
        above, at_most = self._cut(possible.above), self._cut(possible.at_most)
        if above >= at_most:
            return None
        words = []
        if math.isfinite(above):
            # Between two whole numbers, the training rows say nothing of where the cut lies.
            lowest = f"at least {self._shown(above + 1)}"
            words.append(lowest if self._is_whole else f"above {self._shown(above)}")
        if math.isfinite(at_most):
            words.append(f"at most {self._shown(at_most)}")
        return {
            "when": f"is {' and '.join(words)}" if words else "has a value",
            "above": above if math.isfinite(above) else None,
            "at_most": at_most if math.isfinite(at_most) else None,
        }

    def _cut(self, threshold: float) -> float:
        """The largest value that is scaled to at most ``threshold``."""
        low, high = float(self._knots[0]), float(self._knots[-1])
        lowest, highest = self._scaled([low, high])
        if threshold >= highest:
            return math.inf
        if threshold < lowest:
            return -math.inf
        # Scaling rounds to single precision, so only a search finds the very same cut.
        while low < (middle := (low + high) / 2) < high:
            if self._scaled([middle])[0] <= threshold:
                low = middle
            else:
                high = middle
        return low

    @property
    def _is_whole(self) -> bool:
        return self.column.reading.unit != "%" and bool((self._knots % 1 == 0).all())

    def _shown(self, cut: float) -> str:
        """Rounded down, so that a value with no more decimals falls on the same side."""
        unit = self.column.reading.unit
        factor = 100 if unit == "%" else 1
        width = float(self._knots[-1] - self._knots[0])
        size = factor * max(min(abs(cut), width), width / 1000)
        decimals = max(SHOWN_DIGITS - 1 - math.floor(math.log10(size)), 0)
        if self._is_whole:
            decimals = 0
        steps = math.floor(Decimal(repr(cut)) * factor * 10**decimals)
        number = f"{Decimal(steps).scaleb(-decimals).normalize():f}"
        return f"{number}%" if unit == "%" else f"{number} {unit}".strip()
