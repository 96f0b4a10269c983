"""What a model promises, in words, and where that holds."""

from afakit._core.tasks import Classification
from afakit._model.decision import DecisionRule
from afakit._model.guarantee import Guarantee
from afakit._reports.outcomes import class_names
from afakit._tables.schema import Schema


def promised(schema: Schema, guarantee: Guarantee) -> str:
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
    return ", and ".join(parts)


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
    if task.error_costs or rule.cutoffs:
        said.append("To avoid misses, the predicted class need not be the likeliest.")
    return said


def about_answers(schema: Schema, rule: DecisionRule) -> list[str]:
    """How to read a class with its percentage."""
    if schema.classes is None:
        return []
    said = ["A percentage after a class is its probability.", *about_probabilities(schema, rule)]
    return [" ".join(said)]


def about_the_model(schema: Schema, guarantee: Guarantee | None) -> list[str]:
    if guarantee is None:
        return []
    return [
        f"Promise: with its own stop, the model {promised(schema, guarantee)}. That holds on "
        "average over fits, for new cases like those of training. It does not hold under a "
        "budget."
    ]


def about_the_tree(schema: Schema, rule: DecisionRule, guarantee: Guarantee | None) -> list[str]:
    if guarantee is None:
        return ["The model was fitted without a promise of recall or coverage, so this has none."]
    return [
        f"The model's promise holds for this tree too, which was calibrated for it on "
        f"{rule.calibration_rows:,} other rows: it {promised(schema, guarantee)}. That is on "
        "average over fits, for new cases like those of training that follow the chart to an end."
    ]
