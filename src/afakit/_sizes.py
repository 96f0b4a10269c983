"""How the estimators size each method for the shape of a table.

Only ``default_settings`` and ``candidate_settings`` read this. Training reads the settings.
"""

from typing import Any

from afakit._core.problem import Problem
from afakit._core.tasks import Classification

MIN_ROWS_TO_TUNE = 200  # with fewer validation rows, a close contest is decided by noise
MIN_ROWS_TO_STACK = 300  # training rows
MIN_IMAGES = 1000  # for the mixture that warps them
SMALL_TABLE = 1000  # training rows that a network would learn by heart
LARGE_TABLE = 20_000  # training rows that repay a deeper one
WIDE_TABLE = 128  # features, beyond which each row and each step is expensive


def too_small_to_tune(rows: int) -> bool:
    """From the number of training rows, of which there are four for each validation row."""
    return rows < 4 * MIN_ROWS_TO_TUNE


def is_wide(problem: Problem) -> bool:
    return problem.n_features > WIDE_TABLE


def is_tabular(problem: Problem) -> bool:
    """Whether a target is predicted from columns that are not pixels."""
    return problem.task.supervised and not problem.image_shape


def has_many_labelled_images(problem: Problem, rows: int) -> bool:
    classifies = isinstance(problem.task, Classification)
    return classifies and problem.image_shape is not None and rows >= MIN_IMAGES


def jitter_for(problem: Problem, rows: int) -> float:
    """The noise to add to training rows."""
    return 0.2 if rows < SMALL_TABLE and is_tabular(problem) else 0.0


def network_width_for(problem: Problem) -> int:
    return 256 if problem.n_features > 100 else 128


def transitions_for(rows: int) -> int:
    """The training budget of an agent."""
    return min(200 * rows, 100_000)


def network_bins_for(problem: Problem, rows: int) -> int:
    """Bins per feature in a network's input. Few rows cannot fill them, and many columns cost."""
    if rows < SMALL_TABLE or is_wide(problem):
        return 0
    return 8 if problem.n_features <= WIDE_TABLE // 2 else 4


# The predictor of a ranking policy

MAX_TREE_CELLS = 10_000_000  # rows times features times trees per round
MIN_TREE_ROWS = 12_000
LARGE_NETWORK = {
    "network_layers": 3,
    "network_width": 192,
    "network_batch": 512,
    "mask_rows": 30_000,
    "random_share": 0.4,
}


def plain_predictor(problem: Problem, rows: int) -> dict[str, Any]:
    # The mixtures for images, and for completing wide rows, need no network's help.
    completes_wide_rows = is_wide(problem) and not problem.task.supervised
    mixture_suffices = completes_wide_rows or has_many_labelled_images(problem, rows)
    needs_network = not (too_small_to_tune(rows) or mixture_suffices)
    return {
        "network_steps": _network_steps(rows) if needs_network else 0,
        "network_width": network_width_for(problem),
        "network_learning_rate": 0.006,
        "network_dropout": 0,
        "jitter": jitter_for(problem, rows),
        "random_share": 0.3,
        "mask_rows": 3000 if is_wide(problem) else 10_000,
    }


def full_predictor(problem: Problem, rows: int) -> dict[str, Any]:
    plain = plain_predictor(problem, rows)
    if not is_tabular(problem) or rows < MIN_ROWS_TO_STACK:
        return plain
    stacked = {
        "stacked": True,
        "network_steps": _network_steps(rows),
        "network_learning_rate": 0.01,
        "network_bins": network_bins_for(problem, rows),
        "jitter": jitter_for(problem, rows) or 0.05,
        "random_share": 0.15,
    }
    if rows >= LARGE_TABLE and not is_wide(problem):
        stacked |= LARGE_NETWORK
    return plain | stacked | _tree_settings(problem, rows)


def _network_steps(rows: int) -> int:
    return min(300 + rows // 3, 5000)


def _tree_settings(problem: Problem, rows: int) -> dict[str, int]:
    """Boosting grows a tree for each class in every round, and reads them all at every step."""
    outputs = problem.task.n_outputs
    trees_per_round = outputs if outputs > 2 else 1
    affordable_rows = MAX_TREE_CELLS // (max(problem.n_features, 40) * trees_per_round)
    tree_rows = max(16_000, 4 * rows)
    if affordable_rows < max(MIN_TREE_ROWS, min(rows, 100_000)):
        return {"tree_rounds": 0}
    return {"tree_rounds": 100, "tree_rows": min(tree_rows, affordable_rows, 100_000)}
