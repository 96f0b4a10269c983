"""How questions and prices are put to a person, in ``afakit ask`` and on both pages."""

from typing import Any, NamedTuple, Self

import numpy as np

from afakit._reports.wording import amount
from afakit._tables.columns import Column
from afakit._tables.schema import Schema

NOTHING_MEASURED = "Nothing was measured. This is no test result, only where every case starts."


class Pricing(NamedTuple):
    is_shown: bool
    currency: str

    @classmethod
    def of(cls, schema: Schema) -> Self:
        """Prices that are all alike, or that only count the questions, tell a person nothing."""
        problem = schema.problem
        groups = set(schema.group_of_column[~schema.is_ignored])
        prices = {problem.prices[group] for group in groups}
        are_equal = len(prices) == 1 and len(groups) > 1
        only_count = prices <= {0, 1} and not schema.currency
        currency = schema.currency.upper() + " " * schema.currency.isalpha()
        return cls(bool(problem.shared_costs) or not (are_equal or only_count), currency)

    def __call__(self, price: float) -> str:
        number = amount(price)
        lacks_a_digit = self.currency and len(number.partition(".")[2]) == 1
        return f"{self.currency}{number}{'0' if lacks_a_digit else ''}"


def choices_of(column: Column) -> list[str]:
    """In their owner's order, if they have one. Empty for a number that may be any."""
    if column.reading.choices:
        return list(column.reading.choices)
    levels = list(map(str, column.levels or ()))
    return levels if column.is_ordered else sorted(levels, key=lambda level: level.casefold())


def unit_of(column: Column) -> str:
    return "%" if column.reading.unit == "percent" else column.reading.unit


def form_of(schema: Schema) -> dict[str, Any]:
    """What ``interview.js`` needs to put the questions."""
    pricing = Pricing.of(schema)
    names = np.array(schema.names.names, dtype=object)
    return {
        "questions": [
            {
                "name": column.name,
                "label": column.label or column.name,
                "group": names[schema.group_of_column == group].tolist(),
                "unit": unit_of(column),
                "choices": choices_of(column),
                "is_date": bool(column.reading.dates),
                "range": column.reading.range,
            }
            for column, group in zip(schema.columns, schema.group_of_column, strict=True)
        ],
        "shows_prices": pricing.is_shown,
        "currency": pricing.currency,
        "nothing_measured": NOTHING_MEASURED,
    }
