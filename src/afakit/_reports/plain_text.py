"""Users' text, made safe for a terminal and for a spreadsheet. Nothing slow is imported here."""

import re
from typing import Any

# Control characters, line separators, and the marks that reverse the direction of text.
STEERING = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(value: Any, keep: str = "") -> str:
    """A user's text, with a space for each character that would steer a terminal."""
    return STEERING.sub(lambda found: found[0] if found[0] in keep else " ", str(value))


def spreadsheet_safe(value: Any) -> str:
    """A cell as text that steers no terminal. What would run as a formula gets an apostrophe."""
    text = printable(value, keep="\t\n")
    is_formula = text.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula and not re.fullmatch(r"[+-][\d.,]+", text) else text
