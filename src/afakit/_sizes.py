"""The thresholds by which methods choose their default sizes from the shape of a table."""

from afakit._core.problem import Problem
from afakit._core.tasks import Classification

MIN_ROWS_TO_TUNE = 200  # with fewer validation rows, a close contest is decided by noise
MIN_ROWS_TO_STACK = 300  # training rows
MIN_IMAGES = 1000  # for the mixture that warps them
SMALL_TABLE = 1000  # training rows that a network would learn by heart
LARGE_TABLE = 20_000  # training rows that repay a deeper one
WIDE_TABLE = 128  # features, beyond which each row and each step is dear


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


def n_classes(problem: Problem) -> int:
    """A task without classes counts as one."""
    return problem.task.n_outputs if isinstance(problem.task, Classification) else 1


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
