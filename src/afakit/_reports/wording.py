"""A model's numbers, answers and guarantees, in the words that every command and page uses."""

import json
from typing import Any

import numpy as np

from afakit._core.tasks import Classification
from afakit._model.decision import Answers, DecisionRule
from afakit._model.guarantee import Guarantee
from afakit._model.model import Model
from afakit._tables.schema import Schema


def in_full(value: float) -> str:
    """A number with all the digits that could have been typed, and no exponent."""
    return np.format_float_positional(value + 0.0, precision=15, fractional=False, trim="-")


def amount(price: float) -> str:
    """A price in full, without the noise of the sums that it came from."""
    return in_full(round(price, 9))


def short(value: Any) -> str:
    """A float to four digits, but never with an exponent for its size."""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def percent(share: float) -> str:
    """Rounding must not make a probability look certain."""
    if share > 0.99:
        return "over 99%"
    return "under 1%" if share < 0.01 else f"{share:.0%}"


def proportion(share: float, decimals: int = 3, scale: int = 1) -> str:
    """With as many more decimals as it takes not to look like none, or like all."""
    while 1e-9 < share < 1 - 1e-9 and round(share * scale, decimals) in (0, scale):
        decimals += 1
    return f"{share * scale:.{decimals}f}"


def percentage(share: float) -> str:
    """A share of cases."""
    return f"{proportion(share, 1, 100)}%"


def as_json(data: Any) -> str:
    """Valid JSON, in ASCII. A number that is not finite becomes null."""
    return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None))


def labelled(name: str, label: str | None) -> str:
    """With the question's wording from the price list, if it has one."""
    return f"{name} ({label})" if label else name


def class_names(schema: Schema) -> list[str]:
    assert schema.classes is not None
    return list(map(str, schema.spelled(schema.classes)))


def outcome(schema: Schema, answers: Answers) -> dict[str, Any]:
    """The answers for one case, as plain data."""
    if answers.probabilities is None or answers.classes is None:
        return {
            "prediction": answers.prediction[0].tolist(),
            "interval": None if answers.intervals is None else answers.intervals[0].tolist(),
        }
    names = np.array(class_names(schema), dtype=object)
    deferral = {} if answers.deferred is None else {"deferred": bool(answers.deferred[0])}
    return deferral | {
        "prediction": names[answers.classes[0]],
        "probabilities": dict(zip(names, answers.probabilities[0].tolist(), strict=True)),
        "set": None if answers.sets is None else names[answers.sets[0]].tolist(),
    }


def in_words(found: dict[str, Any], targets: list[str]) -> str:
    """An `outcome` as a phrase."""
    if "probabilities" in found:
        label = found["prediction"]
        words = f"{label} ({percent(found['probabilities'][label])})"
        if found.get("deferred"):
            return f"deferred to the reference model. The best guess here is {words}"
        others = [other for other in found["set"] or () if other != label]
        return f"{words}, cannot rule out {' or '.join(others)}" if others else words
    values = list(map(short, np.ravel(found["prediction"])))
    if found["interval"] is not None:
        ranges = (" to ".join(map(short, ends)) for ends in np.reshape(found["interval"], (-1, 2)))
        values = [f"{value} ({ends})" for value, ends in zip(values, ranges, strict=True)]
    if len(values) == 1:
        return values[0]
    return ", ".join(f"{name} = {value}" for name, value in zip(targets, values, strict=True))


def case_in_words(schema: Schema, answers: Answers) -> str:
    """One case's prediction, or its completed row."""
    if schema.target_names:
        return in_words(outcome(schema, answers), schema.target_names)
    cells = zip(schema.names.names, answers.prediction[0].tolist(), strict=True)
    return ", ".join(f"{name} = {short(value)}" for name, value in cells)


def _guaranteed(schema: Schema, guarantee: Guarantee) -> str:
    parts = [
        f"finds at least {100 * level:g}% of the class {class_names(schema)[number]}"
        for number, level in guarantee.recall_by_number(schema.classes).items()
    ]
    if guarantee.coverage is not None:
        kind = "interval" if schema.classes is None else "set of classes"
        # For a recall the calibration rows are drawn class by class, and not as new cases are.
        bound = "about" if guarantee.min_recall else "at least"
        parts.append(
            f"has the truth in its {kind} in {bound} {100 * guarantee.coverage:g}% of cases"
        )
    truth = ", taking the reference model's answers for the truth" * guarantee.has_reference
    return ", and ".join(parts) + truth


def about_probabilities(schema: Schema, rule: DecisionRule) -> list[str]:
    """What would surprise a reader who sees a class beside its probability."""
    task = schema.problem.task
    if not isinstance(task, Classification):
        return []
    said = []
    if task.class_weight and not task.error_costs:
        said.append(
            "This model weights its classes, and its probabilities with them. They are too high "
            "for a class with a large weight, such as a rare one under --balanced."
        )
    if task.error_costs or rule.at_own_stop.cutoffs:
        said.append("To avoid misses, the predicted class need not be the likeliest.")
    return said


def about_answers(schema: Schema, rule: DecisionRule) -> list[str]:
    """How to read a class with its percentage."""
    if schema.classes is None:
        return []
    said = ["A percentage after a class is its probability.", *about_probabilities(schema, rule)]
    return [" ".join(said)]


def about_the_model(model: Model) -> list[str]:
    if model.guarantee is None:
        return []
    if level := model.guarantee.min_agreement:
        return [
            f"Guarantee: at least {100 * level:g}% of cases get the reference model's answer, if "
            "that model itself answers the deferred ones, which have bought everything. That holds "
            "on average over fits, for new cases like those of training."
        ]
    where = "with its own stop and under a budget"
    if not model.own_stop.decision.levels:
        where = "with its own stop, but not under a budget"  # it is from an earlier release
    return [
        f"Guarantee: {where}, the model {_guaranteed(model.schema, model.guarantee)}. That holds "
        "on average over fits, for new cases like those of training."
    ]


def about_the_tree(schema: Schema, rule: DecisionRule, guarantee: Guarantee | None) -> list[str]:
    if guarantee is None:
        return ["The model was fitted without a guarantee of recall or coverage, so this has none."]
    if guarantee.min_agreement:
        return ["The model's guarantee of agreement does not hold for this tree."]
    return [
        f"The model's guarantee holds for this tree too, which was calibrated for it on "
        f"{rule.calibration_rows:,} other rows: it {_guaranteed(schema, guarantee)}. That is on "
        "average over fits, for new cases like those of training that follow the chart to an end."
    ]
