"""Checks of a training table that reads cleanly: stray codes and classes, slips and leaks."""

import itertools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from afakit._tables.cells import DASHES, MARKERS, Cells
from afakit._tables.dates import show_date
from afakit._tables.infer_types import Conventions
from afakit._tables.notes import Note, lines_of
from afakit._tables.reading import missing_codes
from afakit._tables.training_table import TrainingTable

MIN_ROWS, MAX_ROWS = 30, 4000
MIN_ROWS_FOR_SLIPS = 15  # whose target is not the median
LEAK = 0.97  # the share of the error that one column alone removes
MAX_SLIPS = 3  # more rows than these are a kind of case
MAX_CODES = 8  # at each end of a column
_NINES = re.compile(r"-\d+|9+|9+[5-8]|7+7|8+8|-?9+\.9+")  # what surveys write for "not asked"


def check_table(
    table: TrainingTable, y: np.ndarray | None, classifies: bool, conventions: Conventions
) -> list[Note]:
    """All that the user is told of the table: how it was read, and what the checks found."""
    notes = [*_unlearned_cells(table, conventions.from_file), *table.notes]
    for column, (name, values) in zip(table.columns, table.values.items(), strict=True):
        notes += check_column(values, conventions.of_column(name), bool(column.reading.dates))
    return [*notes, *_leaks(table.values, y, classifies, conventions)]


def check_column(
    values: pd.Series, conventions: Conventions, dates: bool = False
) -> Iterator[Note]:
    """Warn of codes such as 999 and of tick boxes, among ``values`` that have been read."""
    name, present = str(values.name), values.dropna()
    only_here = f"--missing {name}=" if conventions.from_file else f"missing= for {name!r}: "
    if values.dtype != object and (codes := _stray_codes(present)):
        listed, first = ", ".join(codes), codes[0]
        if dates:  # which may have been moved within their month
            listed, first = f"dates in {show_date(float(first))[:-3]}", "DATE"
        text = (
            f"Column {name!r} holds {listed}, far from its other values. If that means "
            f"not measured, say so, as with {only_here}{first}."
        )
        yield Note(name, text, is_warning=True)
    if not 1 < len(present) < len(values):
        return
    if values.dtype != object:
        for code in missing_codes(conventions.missing or ()):
            if present.min() < code < present.max():
                text = (
                    f"In column {name!r}, {code:g} counts as missing, but lies among its ordinary "
                    "values. If it is the code of other columns, give it to those alone."
                )
                yield Note(name, text, is_warning=True)
    if (present == present.iloc[0]).all():
        text = (
            f"Column {name!r} holds one value and empty cells, which mean not measured. If they "
            f"mean not ticked, fill them, or give it to {conventions.option('--informative-gaps')}."
        )
        yield Note(name, text, is_warning=True)


def _looks_like_a_code(number: float) -> bool:
    return bool(_NINES.fullmatch(f"{number:.10g}"))


def _stray_codes(values: pd.Series) -> list[str]:
    """The few whole numbers at a column's ends that recur, and lie far from all the others."""
    distinct, counts = np.unique(values, return_counts=True)

    def are_codes(ends: slice, gap: float, rest: np.ndarray) -> bool:
        codes, width = distinct[ends], rest[-1] - rest[0]
        # A single 99 may be a true extreme. A single 999 is not.
        recurs = counts[ends].sum() > max(len(codes), 2) - (len(codes) == 1)
        if not all(map(_looks_like_a_code, codes)):
            return recurs and (codes % 1 == 0).all() and len(rest) > 4 and gap > 3 * width
        # Such as -3 and -1 in a count. On a scale that goes below zero, the numbers are unbroken.
        is_unbroken = len(codes) > 1 and rest[0] - codes[0] == len(codes)
        are_only_negatives = codes[-1] < 0 <= rest[0] and len(rest) > 3 and not is_unbroken
        return (recurs or np.abs(codes).min() > 700) and (gap >= 0.75 * width or are_only_negatives)

    cuts = itertools.product(range(MAX_CODES + 1), repeat=2)
    for low, high in sorted(cuts, key=sum, reverse=True):
        end = len(distinct) - high
        rest = distinct[low : max(end, 0)]
        if len(rest) < 2 or counts[low:end].sum() < max(0.4 * len(values), 10):
            continue
        if (not low or are_codes(slice(low), rest[0] - distinct[low - 1], rest)) and (
            not high or are_codes(slice(end, None), distinct[end] - rest[-1], rest)
        ):
            return [f"{code:.10g}" for code in (*distinct[:low], *distinct[end:])]
    return []


def find_slips(amounts: np.ndarray, features: pd.DataFrame) -> tuple[np.ndarray, list[Note]]:
    """A mask of the mistyped targets, and a warning of any target that lies far beyond the rest.

    Far rows that are many, or that their features set apart, are a rare kind of case. A model can
    learn that. One code, such as 9999, or a shifted decimal point, is a slip all the same.
    """
    is_slip, notes = np.zeros(len(amounts), dtype=bool), []
    for values in amounts.reshape(len(amounts), -1).T.astype(float):
        if not (far := _far_out(values, features)).any():
            continue
        is_code = np.ptp(values[far]) == 0 and _looks_like_a_code(values[far][0])
        where, first = lines_of(features.index[far]), f"{values[far][0]:.10g}"
        text = (
            f"The target on {where} lies far from all others, as {first} does. It is learned from "
            "as a rare kind of case. If it is a slip, correct it."
        )
        is_mistyped = far.sum() <= MAX_SLIPS or is_code or _are_shifted(values[far], values[~far])
        if is_mistyped and not _are_set_apart(features, far):
            is_slip |= far
            text = (
                f"The target on {where} is not learned from: {first} lies so far from all others "
                "that it is taken for a slip or a code. Correct it."
            )
        notes.append(Note("", text, is_warning=True))
    return is_slip, notes


def _far_out(values: np.ndarray, features: pd.DataFrame) -> np.ndarray:
    """The few rows that would hide all others, and that are twice as hard to foresee as any."""
    distance = np.abs(values - np.median(values))
    ranked = np.sort(distance[distance > 0])[::-1]
    most = max(MAX_SLIPS, len(ranked) // 20) if len(ranked) >= MIN_ROWS_FOR_SLIPS else 0
    for count in np.flatnonzero(ranked[:most] > 2 * ranked[1 : most + 1])[::-1] + 1:
        # On this scale a long tail is short, and a shifted decimal point still stands out.
        levels = np.arcsinh((values - np.median(values)) / np.quantile(ranked[count:], 0.8))
        far = distance > ranked[count]
        errors = _errors_of_a_line(features, levels, ~far)
        if errors[far].min() > 2 * errors[~far].max():
            return np.asarray(far)
    return np.zeros(len(values), dtype=bool)


def _errors_of_a_line(features: pd.DataFrame, y: np.ndarray, learned: np.ndarray) -> np.ndarray:
    """Each row's, by a ridge regression on the ranks that was fitted on other ``learned`` rows."""
    ranks = np.c_[np.ones(len(y)), features.select_dtypes("number").rank(pct=True).fillna(0.5)]
    line = RidgeCV(np.geomspace(0.1, 1e4, 6), store_cv_results=True).fit(ranks[learned], y[learned])
    errors = np.abs(y - line.predict(ranks))
    errors[learned] = np.sqrt(line.cv_results_[:, line.cv_results_.mean(0).argmin()])
    return np.asarray(errors)


def _are_shifted(far: np.ndarray, usual: np.ndarray) -> bool:
    """Whether each has a usual value's digits, in a range too narrow for that to be chance."""
    if min(far.min(), usual.min()) <= 0:
        return False
    low, high = np.log10(np.quantile(usual, [0.01, 0.99]))
    return bool(((np.log10(far) - low) % 1 <= high - low).all() and (high - low) ** len(far) < 0.05)


def _are_set_apart(features: pd.DataFrame, rows: np.ndarray) -> bool:
    """Whether one or two features, by a category or a threshold, pick these rows and few others.

    Among many features, some would pick any two rows. So that must be unlikely by chance.
    """
    picks = [np.ones(len(rows), dtype=bool)]
    for _, values in features.items():
        own = values[rows]
        if own.notna().all() and values.dtype != object:
            picks += [(values >= own.min()).to_numpy(), (values <= own.max()).to_numpy()]
        elif own.notna().all() and own.nunique() == 1:
            picks.append((values == own.iloc[0]).to_numpy())
    first = min(picks, key=np.count_nonzero)
    both = min((first & pick for pick in picks), key=np.count_nonzero)
    return any(
        found.sum() <= 2 * rows.sum() and found.mean() ** rows.sum() * len(picks) ** used < 0.05
        for used, found in enumerate((first, both), 1)
        if rows.sum() > 1
    )


def check_classes(labels: pd.Series) -> Iterator[Note]:
    """Warn of a class that may be a slip, or a way of saying that there is no label."""
    cells = Cells(str(labels.name), labels.to_numpy(), labels.index)
    is_stray = cells.matching((*MARKERS, *DASHES)) & ("+" not in cells.values.tolist())
    is_stray |= (cells.counts < 3) & (len(labels) >= 10 * len(cells.counts))
    if is_stray.any():
        text = (
            f"{cells.where(is_stray)} is a class of its own, with {cells.counts[is_stray][0]:,} of "
            "the rows. If it is a slip, or means that there is no label, correct it or remove it."
        )
        yield Note(cells.name, text, is_warning=True)


def _leaks(
    features: pd.DataFrame, target: np.ndarray | None, classifies: bool, conventions: Conventions
) -> Iterator[Note]:
    """The columns on which a small tree is nearly perfect, for rows that it has not seen."""
    if target is None or len(target) < MIN_ROWS:
        return
    target = target if target.ndim == 1 else target[:, 0]
    if classifies and 4 * len(set(target)) > len(target):
        return
    rows = np.random.default_rng(0).permutation(len(features))[:MAX_ROWS]
    y_fit, y = np.array_split((pd.factorize(target)[0] if classifies else target)[rows], 2)
    plain_error = 1 - np.bincount(y).max() / len(y) if classifies else y.var()
    tree = DecisionTreeClassifier if classifies else DecisionTreeRegressor
    for name, values in features.iloc[rows].items():
        x_fit, x = np.array_split(pd.factorize(values, values.dtype != object)[0][:, None], 2)
        guess = tree(max_leaf_nodes=64, random_state=0).fit(x_fit, y_fit).predict(x)
        if (guess != y if classifies else np.square(guess - y)).mean() < (1 - LEAK) * plain_error:
            remedy = "Use --drop to leave it out" if conventions.from_file else "If so, drop it"
            text = f"{name!r} alone gives the target almost perfectly: it may leak the label."
            yield Note("", f"{text} {remedy}.", is_warning=True)


def _unlearned_cells(table: TrainingTable, counts_gaps: bool) -> Iterator[Note]:
    """The cells that teach nothing. A rare category may be private, so only its row is named."""
    for column, (_, values) in zip(table.columns, table.values.items(), strict=True):
        is_missing = values.isna().to_numpy()
        if counts_gaps and is_missing.any() and not column.is_unused:
            yield Note(column.name, f"{is_missing.sum():,} missing")
        is_rare = np.isnan(column.numbers(values.to_numpy(), warn=False)) & ~is_missing
        if is_rare.any():
            first = lines_of(values.index[is_rare][:1])
            yield Note(column.name, f"{is_rare.sum():,} too rare to learn, as on {first}")
