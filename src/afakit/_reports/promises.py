"""What a model promises, in words, and where that holds."""

from afakit._core.tasks import Classification
from afakit._estimators.outcomes import class_names
from afakit._preprocessing.layout import Layout
from afakit._preprocessing.promises import Promise


def promised(layout: Layout, promise: Promise) -> str:
    parts = [
        f"finds at least {100 * level:g}% of the class {class_names(layout)[number]}"
        for number, level in promise.recall_by_number(layout.classes).items()
    ]
    if promise.coverage is not None:
        kind = "interval" if layout.classes is None else "set of classes"
        # For a recall the calibration rows are drawn class by class, and not as new cases are.
        bound = "about" if promise.min_recall else "at least"
        parts.append(f"has the truth in its {kind} in {bound} {100 * promise.coverage:g}% of cases")
    return ", and ".join(parts)


def about_probabilities(layout: Layout) -> list[str]:
    """What would surprise a reader who sees a class beside its probability."""
    task = layout.problem.task
    if not isinstance(task, Classification):
        return []
    said = []
    if task.class_weight and not task.error_costs:
        said.append(
            "This model weights its classes, and its probabilities with them. They are too high "
            "for a class with a large weight, such as a rare one under --balanced."
        )
    if task.error_costs or layout.calibration.cutoffs:
        said.append("To avoid misses, the predicted class need not be the likeliest.")
    return said


def about_answers(layout: Layout) -> list[str]:
    """How to read a class with its percentage."""
    if layout.classes is None:
        return []
    said = ["A percentage after a class is its probability.", *about_probabilities(layout)]
    return [" ".join(said)]


def about_the_model(layout: Layout, promise: Promise | None) -> list[str]:
    if promise is None:
        return []
    return [
        f"Promise: with its own stop, the model {promised(layout, promise)}. That holds on average "
        "over fits, for new cases like those of training. It does not hold under a budget."
    ]


def about_the_tree(layout: Layout, promise: Promise | None) -> list[str]:
    """``layout`` has the tree's own calibration."""
    if promise is None:
        return ["The model was fitted without a promise of recall or coverage, so this has none."]
    return [
        f"The model's promise holds for this tree too, which was calibrated for it on "
        f"{layout.calibration.rows:,} other rows: it {promised(layout, promise)}. That is on "
        "average over fits, for new cases like those of training that follow the chart to an end."
    ]
