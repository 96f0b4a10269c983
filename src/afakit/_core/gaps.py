"""What a missing value means to a model.

A gap in past records is somebody's decision not to measure, and no result. So it says nothing about
the target, and an order that brings no value leaves a prediction as it was. The exceptions are a
problem's ``informative_gaps``. There a model reads a gap as a value of its own, below all others.
"""

from dataclasses import replace

from torch import Tensor

from afakit._core.environment import View
from afakit._core.problem import Problem, Rows

GAP = -3.5  # no scaled value of a table is below -2.9


def has_answer(problem: Problem, x: Tensor) -> Tensor:
    """(cases, groups) for which an order brings a value, or a gap that is an answer."""
    return problem.any_in_group(~x.isnan() | problem.gap_is_informative)


def answered_by_a_gap(problem: Problem, view: View) -> Tensor:
    """(cases, features) the informative gaps that were met. One that was ruled out is none."""
    was_tried = view.asked & (~view.free | problem.costs_nothing)
    return problem.per_feature(was_tried) & ~view.known & problem.gap_is_informative


def with_gaps_marked(problem: Problem, rows: Rows) -> Rows:
    """The rows as a model sees them once it has asked for everything."""
    if not problem.informative_gaps:
        return rows
    is_gap = rows.x.isnan() & problem.gap_is_informative
    if rows.free is not None:
        is_gap &= ~problem.per_feature(rows.free)
    return replace(rows, x=rows.x.masked_fill(is_gap, GAP))
