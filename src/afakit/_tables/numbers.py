"""What one cell's text says as a number."""

import math
import re
from typing import NamedTuple

POINT = "."
COMMA = ","

_BOUND = re.compile(r"[<>≤≥]=?")
_CURRENCY = re.compile(r"^[a-z]{0,3}\$|[$€£¥₹]|\b(usd|eur|gbp|cad|chf)\b")
_CURRENCY_SIGNS = {"usd": "$", "cad": "$", "eur": "€", "gbp": "£"}
CURRENCIES = {"$", "€", "£", "¥", "₹", "chf"}
_BETWEEN_THOUSANDS = re.compile(r"(?<=\d)[\s'\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}\b)")
# Such as %, kg, mg/dl, kg/m2, °c or mm hg. The e of an exponent is none.
_UNIT = re.compile(r"(?<=[\d)])\s*(?!e[+-]?\d)(%|(?:[^\W\d_]|°|/(?!\d))[\w/^°.]*(?: [^\W\d_]+)?)$")
_EXPONENT = r"(e[+-]?\d+)?"
_WITH_POINT = re.compile(
    rf"[+-]?(([1-9]\d{{0,2}}(,\d{{3}})+|\d+)(\.\d*)?|\.\d+){_EXPONENT}|[+-]?(inf|infinity|∞)"
)
_WITH_COMMA = re.compile(rf"[+-]?(([1-9]\d{{0,2}}(\.\d{{3}})+|\d+)(,\d+)?|,\d+){_EXPONENT}")


class Number(NamedTuple):
    """A text such as 1,234 has two values. One that a decimal mark rules out is NaN."""

    with_point: float
    with_comma: float
    unit: str  # or a currency sign; empty if there is none
    is_bound: bool  # as in <0.5


def parse_number(text: str) -> Number | None:
    """None if the text is no number. A percentage is a fraction, and <x is half of x."""
    text = text.strip().casefold().replace("\N{MINUS SIGN}", "-")
    bound = _BOUND.match(text)
    if bound:
        text = text[bound.end() :].strip()
    text, unit = _split_off_unit(_BETWEEN_THOUSANDS.sub("", text))
    if text.startswith("(") and text.endswith(")"):  # an accountant's minus
        text = f"-{text[1:-1]}"

    with_point = with_comma = math.nan
    if _WITH_POINT.fullmatch(text):
        with_point = float(text.replace(",", "").replace("∞", "inf"))
    if _WITH_COMMA.fullmatch(text):
        with_comma = float(text.replace(".", "").replace(",", "."))
    if math.isnan(with_point) and math.isnan(with_comma):
        return None

    divisor = 100 if unit == "%" else 1
    if bound and bound[0][0] in "<≤" and not text.startswith("-"):
        divisor *= 2  # the usual stand-in for a result below the limit of detection
    return Number(with_point / divisor, with_comma / divisor, unit, bool(bound))


def _split_off_unit(text: str) -> tuple[str, str]:
    if currency := _CURRENCY.search(text):
        sign = "$" if currency[0].endswith("$") else _CURRENCY_SIGNS.get(currency[0], currency[0])
        return _CURRENCY.sub("", text).strip(), sign
    if unit := _UNIT.search(text):
        return text[: unit.start()], unit[1]
    return text, ""


def same_unit(first: str, second: str) -> bool:
    """Year and years are the same. Metres and milliseconds are not."""
    shorter, longer = sorted([first, second], key=len)
    return longer == shorter or (len(shorter) > 1 and longer == f"{shorter}s")
