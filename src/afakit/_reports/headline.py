"""The three sentences that open a report: who is missed, what is saved, and what to spend."""

import numpy as np

from afakit._reports import summary
from afakit._reports.assessment import (
    OWN_STOP,
    SUGGESTED,
    Assessment,
    Curves,
    Scored,
    guarantees_agreement,
    price_of,
    suggested_point,
)
from afakit._reports.interview import Pricing
from afakit._reports.wording import class_names, percentage, short
from afakit._stats.intervals import share
from afakit._tables.schema import Schema

NEARLY_THE_SAME = 0.05  # a share of the spend, for which nobody would fit again


def headline(assessment: Assessment, curves: Curves, watched: int | None) -> list[str]:
    """About the first budget."""
    budget, scored = assessment.budgets[0], assessment.by_budget[0]
    price = Pricing.of(assessment.model.schema)
    who = "The model" if budget is None else f"With a budget of {price(budget)}, the model"
    return [
        f"{who} {_mistakes(assessment.model.schema, scored, watched, in_full=True)}.",
        _saving(assessment),
        _suggestion(assessment, curves, watched),
    ]


def _money(assessment: Assessment, spend: float) -> str:
    """To four digits, and in the price list's currency."""
    return Pricing.of(assessment.model.schema)(float(short(spend)))


def _how_many(marked: np.ndarray, unit: np.ndarray, what: str, with_interval: bool) -> str:
    counts = f"{marked.sum():,} of the {len(marked):,} {what}"
    value, interval = share(marked, unit)
    if not with_interval or value is None or interval is None:
        return counts
    low, high = map(percentage, interval)
    return f"{counts} ({percentage(value)}, with a 95% interval of {low} to {high})"


def _mistakes(schema: Schema, scored: Scored, watched: int | None, *, in_full: bool) -> str:
    if schema.classes is None:
        return _errors(schema, scored, in_full)
    is_wrong, among = scored.answer != scored.truth, scored.truth == watched
    said = []
    if scored.reference is not None:
        differs = _how_many(scored.answer != scored.reference, scored.unit, "cases", in_full)
        said.append(f"differs from the reference model in {differs}")
    if watched is not None:
        what = f"cases of “{class_names(schema)[watched]}”"
        missed = _how_many(is_wrong[among], scored.unit[among], what, in_full and not said)
        said.append(f"misses {missed}")
    if len(said) < 2 and not among.all():
        others = "others" if among.any() else "cases"
        said.append(f"is wrong about {is_wrong[~among].sum():,} of the {(~among).sum():,} {others}")
    return ", and ".join(said)


def _errors(schema: Schema, scored: Scored, in_full: bool) -> str:
    value, interval = summary.rmse(scored)
    task = schema.problem.task
    scale = "" if task.supervised else " of a column's range"
    about = (
        "the RMSE" if task.n_outputs == 1 or not task.supervised else "the RMSE over all targets"
    )
    if in_full and interval is not None:
        about += f", with a 95% interval of {' to '.join(map(short, interval))}"
    said = f"is typically off by {short(value)}{scale} ({about})"
    if scored.reference is None:
        return said
    apart = short(summary.rmse(summary.against_reference(scored)).value)
    if np.array_equal(scored.reference, scored.truth):
        return f"typically differs from the reference model by {apart} ({about})"
    return f"{said}, and differs from the reference model by {apart}"


def _saving(assessment: Assessment) -> str:
    spend, first = assessment.by_budget[0].spend, assessment.folds[0]
    if assessment.observed is None:
        with first.model.running_on(first.device):
            (other,), than = price_of(first.model.schema).tolist(), "measuring everything costs"
    else:
        other, than = assessment.observed.spend, "what was really measured in these rows cost"
    ours, theirs = _money(assessment, spend), _money(assessment, other)
    said = f"It spends {ours} a case on average, where {than} {theirs}"
    if not other:
        return f"{said}."
    change = percentage(abs(1 - spend / other))
    return f"{said}: a saving of {change}." if spend <= other else f"{said}: that is {change} more."


def keeps_own_stop(curves: Curves) -> bool:
    own, suggested = curves[OWN_STOP][0].spend, curves[SUGGESTED][0].spend
    return abs(suggested - own) <= NEARLY_THE_SAME * own


def _suggestion(assessment: Assessment, curves: Curves, watched: int | None) -> str:
    model = assessment.model
    spend = _money(assessment, curves[OWN_STOP][0].spend)
    own_stop = f"We suggest the model's own stop, with a mean spend of {spend}"
    if guarantees_agreement(model):
        return f"{own_stop}, since that is where the guaranteed agreement holds."
    if suggested_point(model) is None:
        return f"{own_stop}, which is the one that it was fitted for."
    if keeps_own_stop(curves):
        return f"{own_stop}, since more money gained little on validation rows."
    (suggested,) = curves[SUGGESTED]
    spend = _money(assessment, float(f"{suggested.spend:.3g}"))
    return (
        f"We suggest a mean spend of about {spend}, beyond which validation rows gained little: "
        "the model then "
        f"{_mistakes(model.schema, suggested, watched, in_full=False)}."
    )
