"""The ledger in a reader's words and units. Its data become text here, and are never read back."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pandas as pd

from reproduction.claims.ledger import OTHER_SURROGATE, VERDICTS, Remark, by_claim, overall
from reproduction.claims.measures import Quantity
from reproduction.specs.report import Looks

Row = Any  # of the ledger, from `itertuples`

CURVES_CROSS = "The curves cross, so each method is clearly ahead at some cost"
STAND_IN = "A mixture model stands in for the paper's surrogate"
TRAINED_LESS = "Trained for less than by the authors"
UNFINISHED = "{subject} has not finished learning"
TIMES = "{value:,.0f} s, against {against:,.0f} s"
# The sentence for each kind of `Remark`.
REMARKS = {
    "fails_control": "{subject} does not beat its control",
    "still_learning": f"{UNFINISHED}: its validation curve is not flat after {TIMES}",
    "too_little_time": f"{UNFINISHED}: it trained for only {TIMES}",
    "differ": "The {subject} differ: {value} against {against}",
    "not_measured": "It needs a cost or an α in common, or more seeds",
    "nothing_in_common": "It needs a cost or an α in common",
    "not_run": "It needs a run of {subject}",
    "not_run_on_one_surrogate": "It needs a run of {subject} on one surrogate",
    "fails_own_control": (
        "{subject} does not beat its own control: a defeat may only show poor training"
    ),
    "own_curve_rising": "The validation curve of {subject} is not yet flat",
    "encoder": "{subject} has the faster {value} encoder",
    "loss_baseline": "{subject} has the loss baseline, which acts as a dense reward",
    "gaussian_utilities": "Greedy on ACFlow has the Gaussian utilities, and not the sampled ones",
    "loss_twice": "The paper's rewards count the loss twice, so at equal α its agent buys too much",
    "hard_budgets": "As in the paper, the rival has a hard budget, and no rule for stopping sooner",
    "imputed": (
        "Gaps were filled beforehand, as in the paper, so one filled value can tell of features "
        "that were never bought"
    ),
    "transitions": "{subject}: {value} transitions of {against}",
    "steps": "{subject}: {value} steps of {against}",
    "note": "{value}",
}
# Where several rows are summed up, these leave out what differs from row to row.
SHORT_REMARKS = REMARKS | {
    "still_learning": UNFINISHED,
    "too_little_time": UNFINISHED,
    "differ": "The {subject} differ",
    "encoder": "An agent has a simpler, faster encoder than in its paper (the ledger names it)",
    "transitions": TRAINED_LESS,
    "steps": TRAINED_LESS,
}
# How each kind of shortfall in training writes its amounts.
AMOUNTS: dict[str, Callable[[Any], str]] = {
    "transitions": lambda count: f"{count / 1000:,.0f}k",
    "steps": lambda count: f"{count:,.0f}",
}


class Scale(NamedTuple):
    """The unit in which the effects on one metric are shown."""

    stored_as: str  # the name of the effect itself, as claims.csv has it
    name: str
    unit: str = ""
    of: Callable[[float], float] = float
    decimals: int = 3
    sign: str = "+"

    def text(self, effect: float) -> str:
        shown = self.of(effect)
        decimals = self.decimals + (round(shown, self.decimals) == 0)  # its sign may decide
        return f"{shown:{self.sign}z.{decimals}f}"


def _in_points(name: str) -> Scale:
    # An interval over few seeds can be wider than what is possible, so it is cut there.
    return Scale(name, name, ", in points", lambda effect: 100 * min(max(effect, -1), 1), 1)


SCALES = {
    "accuracy": _in_points("accuracy"),
    "f1": _in_points("F1"),
    "auroc": _in_points("AUROC"),
    "rmse": Scale(
        "log of the RMSE ratio", "fall in RMSE", ", in %", lambda log: -100 * math.expm1(-log), 1
    ),
    "speed": Scale(
        "log2 of the ratio of scoring times", "times as fast", "", math.exp2, 1, sign=""
    ),
    "share": Scale("share", "share", of=lambda effect: min(max(effect, -0.5), 0.5)),
}


def scale_of(quantity: Quantity) -> Scale:
    return SCALES.get(quantity.metric, Scale(quantity.metric, quantity.metric))


def measure_name(quantity: Quantity) -> str:
    """What the stored effect is."""
    return quantity.phrase.format(scale_of(quantity).stored_as)


def shown_name(quantity: Quantity) -> str:
    """What the effect is as figures and pages show it, with its unit."""
    scale = scale_of(quantity)
    name = quantity.phrase.format(scale.name) + scale.unit
    return name[0].upper() + name[1:]


def effect_alone(row: Row) -> str:
    return scale_of(row.quantity).text(row.effect)


def with_interval(row: Row) -> str:
    text = scale_of(row.quantity).text
    return f"{text(row.effect)} ({text(row.low)} to {text(row.high)})"


def needed(row: Row) -> str:
    """The margin of a claim that is not simply one of a positive effect. Otherwise empty."""
    text = scale_of(row.quantity).text
    if math.isfinite(row.below):
        return f"The claim needs {text(row.above)} to {text(row.below)}"
    return f"The claim needs more than {text(row.above)}" if row.above else ""


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def datasets_of(row: Row, looks: Looks) -> str:
    """A pooled row has several. A row of the peer figures also says whom it met there."""
    titles = listed(map(looks.title, row.datasets))
    return f"{titles} ({row.peer})" if row.peer else titles


def sentences(remarks: Iterable[Remark], table: dict[str, str] = REMARKS) -> list[str]:
    """Each remark in words, once."""
    said = []
    for remark in remarks:
        fields = vars(remark)
        if amount := AMOUNTS.get(remark.kind):
            fields = fields | {"value": amount(remark.value), "against": amount(remark.against)}
        said.append(table[remark.kind].format(**fields))
    return list(dict.fromkeys(said))


def reasons_of(row: Row) -> list[str]:
    """Why a row is untested, or what qualifies its verdict."""
    return [CURVES_CROSS] if row.curves_cross else sentences(row.reasons)


def short_reasons(rows: pd.DataFrame) -> list[str]:
    return sentences((reason for own in rows.reasons for reason in own), SHORT_REMARKS)


def short_notes(rows: pd.DataFrame) -> list[str]:
    """Each note of these rows once. Shortfalls in training count as one, and so do encoders."""
    notes = sentences((note for own in rows.notes for note in own), SHORT_REMARKS)
    return [*notes, STAND_IN] if (rows.configuration == OTHER_SURROGATE).any() else notes


def shortfalls(rows: pd.DataFrame) -> list[str]:
    """How much less than by their authors the models were trained. Like ones share a line."""
    by_target: dict[tuple[str, object], list[Remark]] = {}
    for note in (note for own in rows.notes for note in own if note.kind in AMOUNTS):
        by_target.setdefault((note.kind, note.against), []).append(note)
    lines = []
    for (kind, target), alike in by_target.items():
        names = list(dict.fromkeys(note.subject for note in alike))
        who = listed(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} other agents"
        amounts = [note.value for note in alike]
        span = " to ".join(dict.fromkeys(map(AMOUNTS[kind], [min(amounts), max(amounts)])))
        lines.append(f"{who} had {span} of {AMOUNTS[kind](target)} {kind}")
    return lines


def in_detail(note: str, rows: pd.DataFrame) -> str:
    """One of the `short_notes` of these rows, with the amounts of any shortfalls."""
    return f"{note}: {'; '.join(shortfalls(rows))}" if note == TRAINED_LESS else note


def claims_table(ledger: pd.DataFrame) -> pd.DataFrame:
    """``claims.csv``: every row of the ledger."""
    table = ledger.assign(
        datasets=[" ".join(names) for names in ledger.datasets],
        reasons=["; ".join(reasons_of(row)) for row in ledger.itertuples()],
        quantity=[measure_name(quantity) for quantity in ledger.quantity],
        notes=["; ".join(sentences(notes)) for notes in ledger.notes],
    )
    names = {"datasets": "dataset", "reasons": "reason", "quantity": "measure", "notes": "note"}
    return table.drop(columns=["figure", "curves_cross", "peer"]).rename(columns=names)


def headlines(ledger: pd.DataFrame) -> pd.DataFrame:
    """``headlines.csv``: one verdict for each claim, with the counts of its rows' verdicts."""
    table = []
    for rows in map(claims_table, by_claim(ledger)):
        first = rows.iloc[0]
        counts = [int((rows.verdict == verdict).sum()) for verdict in VERDICTS]
        untested = rows[rows.verdict == "untested"].itertuples()
        reasons = ". ".join(f"{row.dataset}: {row.reason}" for row in untested)
        notes = ". ".join(f"{row.dataset}: {row.note}" for row in rows.itertuples() if row.note)
        about = [first.source, first.claim, overall(rows.verdict), first.configuration]
        table.append([*about, *counts, reasons, notes])
    columns = ["source", "claim", "verdict", "configuration", *VERDICTS, "reason", "note"]
    return pd.DataFrame(table, columns=columns)
