"""Whether a policy is in effect a fixed form, which would be simpler to use."""

from typing import NamedTuple

import numpy as np

from afakit._reports.assessment import Assessment
from afakit._reports.wording import percentage

NEARLY_ALL = 0.95
MAX_SETS = 1000  # of purchases, the commonest. A case with any other counts as off the form
MAX_NAMES = 20


class Form(NamedTuple):
    """Sets of purchases, each of which holds the one before."""

    sets: np.ndarray  # (lengths, columns)
    follows: np.ndarray  # (rows,) whether a case bought exactly one of them


def commonest_form(bought: np.ndarray) -> Form:
    """The one that most of the (rows, columns) purchases follow, each as far as it goes.

    Cases of equal spend are not compared, since with unequal prices those nearly always agree.
    """
    sets, of_row, counts = np.unique(bought, axis=0, return_inverse=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:MAX_SETS]
    kept = kept[sets[kept].sum(1).argsort(kind="stable")]
    is_within = sets[kept].astype(np.float32) @ ~sets[kept].T == 0
    chains: list[list[int]] = []  # the best that ends in each set
    totals = counts[kept]
    for place, number in enumerate(kept):
        before = totals[:place] * is_within[:place, place]
        totals[place] += before.max(initial=0)
        chains.append([*(chains[before.argmax()] if before.any() else []), number])
    best = chains[totals.argmax()]
    return Form(sets[best], np.isin(of_row.ravel(), best))


def about_fixed_form(assessment: Assessment) -> list[str]:
    """What to say of the first budget, if nearly all cases follow one. Each fold has its own."""
    ends = np.cumsum([len(fold.values) for fold in assessment.folds])
    forms = list(map(commonest_form, np.split(assessment.bought, ends[:-1])))
    follows = np.concatenate([form.follows for form in forms])
    length = assessment.bought.sum(1)
    # A policy may adapt only for the few hard cases, and those are the ones that matter.
    for cases in (follows, follows[length > np.median(length)]):
        if cases.sum() < NEARLY_ALL * len(cases) or not length.any():
            return []

    sets, names = forms[0].sets, np.array(assessment.model.schema.names.names, dtype=object)
    in_order = names[np.argsort(-sets.sum(0), kind="stable")][: sets[-1].sum()]
    listed = ", ".join([*in_order[:MAX_NAMES], *["…"][: len(in_order) > MAX_NAMES]])
    what = "bought the same"
    if any(len(form.sets) > 1 for form in forms):
        what = "follow one list, and differ only in where they stop"
    whose = " Each fold has its own list, and the first has" if len(forms) > 1 else " The list is"
    return [
        f"this policy is in effect a fixed form: {percentage(follows.mean())} of the cases {what}."
        f"{whose}: {listed or 'nothing'}."
    ]
