"""A table as a reader sees it, in HTML or LaTeX: words for code names, and blanks for gaps."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from reproduction.claims import wording
from reproduction.specs.fitting import NONE
from reproduction.specs.report import Looks

HEADINGS = {
    "alpha": "α",
    "dataset": "Data set",
    "distinct_u": "Distinct U",
    "fit_cpu_seconds": "Processor seconds of training",
    "high": "95% high",
    "low": "95% low",
    "mean_u": "Mean size of U",
    "mean_v": "Mean size of V",
    "sefa": "SEFA",
}
METRICS = {"auroc": "AUROC", "f1": "F1", "rmse": "RMSE"}
IN_LATEX = str.maketrans(
    {"α": r"$\alpha$", "Δ": r"$\Delta$", "×": r"$\times$"} | {sign: f"${sign}$" for sign in "<>|"}
)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _namers(looks: Looks) -> dict[str, Callable[[str], str]]:
    """By column. A setting keeps its name, which is how the configuration spells it."""

    def method(name: str) -> str:
        return looks.of(name).label

    def surrogate(name: str) -> str:
        return looks.surrogates.get(name, _words(name))

    def arm(name: str) -> str:
        return wording.ARMS.get(name, name)

    def metric(name: str) -> str:
        return METRICS.get(name, _words(name))

    return {
        **dict.fromkeys(["method", "rival", "policy"], method),
        **dict.fromkeys(["surrogate", "rival_surrogate"], surrogate),
        **dict.fromkeys(["arm", "rival_arm"], arm),
        **dict.fromkeys(["encoder", "predictor"], _words),
        "model": lambda name: method(name) if name in looks.methods else surrogate(name),
        "dataset": looks.title,
        "figure": wording.place,
        "metric": metric,
    }


def _cell(value: Any, namer: Callable[[str], str]) -> str:
    if pd.isna(value):
        return ""
    if pd.api.types.is_bool(value):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"
    text = namer(str(value))
    return "" if text == NONE else text


def readable(table: pd.DataFrame, looks: Looks) -> pd.DataFrame:
    """All of it as text."""
    if "method" in table:  # beside its label, a method's name is only for programs
        table = table.drop(columns="name", errors="ignore")
    namers = _namers(looks)
    shown = {}
    for name, values in table.items():
        words = _words(str(name))
        heading = HEADINGS.get(name, words[:1].upper() + words[1:])
        shown[heading] = [_cell(value, namers.get(name, str)) for value in values]
    return pd.DataFrame(shown, dtype=object)


def as_html(table: pd.DataFrame, looks: Looks) -> str:
    return readable(table, looks).to_html(index=False, border=0, justify="left")


def as_latex(table: pd.DataFrame, looks: Looks) -> str:
    """A ``tabular``, which needs the package booktabs."""
    styled = readable(table, looks).style.hide().format(escape="latex")
    return styled.format_index(escape="latex", axis=1).to_latex(hrules=True).translate(IN_LATEX)
