"""The settings of each model, from the shape of the table alone."""

from typing import Any

from afakit._modelling.layout import Layout
from afakit._problem import Problem
from afakit._tasks import Classification

FEWEST_ROWS_TO_TUNE = 200  # with fewer validation rows, a close contest is decided by noise
FEWEST_ROWS_TO_STACK = 300  # training rows
FEWEST_IMAGES = 1000  # for the mixture that warps them
MOST_FINE_PIXELS = 450
MOST_TREE_OUTPUTS = 10  # boosting grows a tree for each class in every round
MOST_MIXTURE_ENTRIES = 250_000  # features times components, which the time of a step follows
MOST_GAUSSIAN_CELLS = 200_000  # rows times features times restarts

Values = dict[str, Any]


def suits_image_mixture(problem: Problem, rows: int) -> bool:
    classifies = isinstance(problem.task, Classification)
    return classifies and problem.image_shape is not None and rows >= FEWEST_IMAGES


def surrogate_settings(name: str, layout: Layout, rows: int) -> list[Values]:
    """The settings to try. Each may list candidates of its own."""
    problem = layout.problem
    classes = 1 if layout.classes is None else len(layout.classes)
    if name == "categorical_mixture":
        return _categorical_mixtures(layout, rows, classes)
    if name == "gaussian_mixture":
        # A classifier's is the rival of the categorical mixture, and is kept cheap.
        rival = layout.classes is not None and rows >= 4 * FEWEST_ROWS_TO_TUNE
        counts = (4,) if rival else (1, 3, 8)
        tabular = problem.task.supervised and not problem.image_shape
        if tabular and layout.classes is None and rows >= FEWEST_ROWS_TO_STACK:
            restarts = max(min(MOST_GAUSSIAN_CELLS // (rows * problem.n_features), 8), 1)
            return [{"components": [8], "noise_floor": [0.1], "restarts": restarts, "rounds": 15}]
        return [
            {
                "components": [count for count in counts if 30 * count * classes <= rows] or [1],
                "noise_floor": ((0.05,) if rival else (0.02, 0.1)) if tabular else (0.001,),
                "restarts": 1 if rival or rows < 150 or rows > 5000 else 2,
                "rounds": 15,
            }
        ]
    if name == "image_mixture" and problem.n_features > MOST_FINE_PIXELS:
        # On a large image, memory is better spent on more components than on finer bins.
        size = max(min(rows // 5, 8000 * 784 // problem.n_features) // classes, 1)
        return [
            {"per_class": size, "edges": (0.02, 0.25, 0.6), "tempering": 0.27, "negligible": 0.03}
        ]
    return [{} if name == "image_mixture" else {"steps": min(5 * rows, 2000)}]


def _categorical_mixtures(layout: Layout, rows: int, classes: int) -> list[Values]:
    problem, small = layout.problem, rows < 1000
    levels = max(len(column.levels or ()) for column in layout.columns)
    bins = 4 if problem.image_shape else 6 if small else 8
    counts = (1, 4, 16, 48) if rows < 4 * FEWEST_ROWS_TO_TUNE else (1, 16)
    few: Values = {
        "components": [count for count in counts if count == 1 or 5 * count * classes <= rows],
        "bins": sorted({bins, min(max(levels, bins), 32)}),
        "restarts": 1 if rows < 150 or problem.n_features > 100 else 4,
    }
    if rows < 4 * FEWEST_ROWS_TO_TUNE:
        return [few]
    # Many rough fits of many components, averaged, vary less than one that has converged.
    total = MOST_MIXTURE_ENTRIES // (max(problem.n_features, 40) * classes)
    size = max(min(rows // (6 * classes), 200, total), 1)
    many = {"components": [size], "restarts": max(total // size, 1), "rounds": 3, "smoothing": 1.5}
    return [few | {"rounds": 10}, few | many | {"tempering": [1.0]}]


def policy_settings(name: str, problem: Problem, rows: int, *, contender: bool) -> Values:
    """A policy that is no ``contender`` is a baseline for reports, and does without the stack."""
    tabular = problem.task.supervised and not problem.image_shape
    jitter = 0.2 * (rows < 1000 and tabular)
    if name in ("gsmrl", "jafa"):
        own = {"encoder": "flat"} if name == "gsmrl" else {"pretraining_steps": min(2 * rows, 800)}
        return {"transitions": min(200 * rows, 100_000), "jitter": jitter, **own}
    network = {"network_width": 256 if problem.n_features > 100 else 128, "jitter": jitter}
    if name == "genex":
        return network | {
            "network_steps": min(300 + rows // 2, 3000),
            "generator_steps": min(2 * rows, 1500),
            "final_steps": min(rows, 600),
            "fewest_rows": max(50, rows // 16),
        }
    if name == "greedy" and suits_image_mixture(problem, rows):
        return {"stacked": True, "mask_rows": 1000}  # it is calibrated, and needs no other help
    steps = 0 if rows < 4 * FEWEST_ROWS_TO_TUNE else min(300 + rows // 3, 5000)
    plain = network | {"network_steps": steps, "random_share": 0.3, "network_dropout": 0}
    if not (contender and tabular and rows >= FEWEST_ROWS_TO_STACK and name != "eddi"):
        return plain | {"network_rate": 0.006}
    return plain | {
        "stacked": True,
        "network_steps": min(300 + rows // 3, 5000),
        "network_rate": 0.01,
        "jitter": jitter or 0.05,
        "random_share": 0.15,
        "tree_rounds": 100 * (problem.task.n_outputs <= MOST_TREE_OUTPUTS),
        "tree_rows": min(max(16_000, 4 * rows), 100_000),
        **(
            {"expects_gaps": True}
            if name == "greedy"
            else {"order_rows": 1000}
            if name == "static"
            else {}
        ),
    }
