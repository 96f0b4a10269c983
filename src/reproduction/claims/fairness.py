"""Why a comparison is no test of its claim, and what a reader should know of one that is."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from reproduction.claims.claim import Claim, Side
from reproduction.claims.controls import leads_over_control, passes
from reproduction.claims.effects import EQUAL_COST, RETURN, VALIDATION_RETURN
from reproduction.claims.learning import Learning, learning_of
from reproduction.results.report import Report
from reproduction.specs.fitting import NONE

TIMING_NOISE = 0.1  # the same work takes this much more or less time from one job to the next
# A falling learning rate flattens the end of any curve, even after a few steps. So a flat curve
# counts only after this share of our method's time.
LEAST_TIME_SHARE = 0.5
PAPERS_ENCODERS = (NONE, "set_transformer", "set_lstm")
# The authors' code gives EDDI's partial VAE 30,000 steps, and ACFlow at least 20,000.
PUBLISHED_STEPS = {"acflow": 20_000, "partial_vae": 30_000}
IMPUTED = (
    "Gaps were filled beforehand, as in the paper, so one filled value can tell of features that "
    "were never bought"
)

# Reads a note of `_shortfalls`.
SHORTFALL = re.compile(r"(?P<who>.+): (?P<ours>[\d,]+k?) (?P<unit>\w+) of (?P<authors>[\d,]+k?)")
FAILS_CONTROL = "{} does not beat its control"
HARD_BUDGETS = "As in the paper, the rival has a hard budget, and no rule for stopping sooner"
LOSS_TWICE = "The paper's rewards count the loss twice, so at equal α its agent buys too much"
LOSS_BASELINE = "{} has the loss baseline, which acts as a dense reward"
GAUSSIAN_UTILITIES = "Greedy on ACFlow has the Gaussian utilities, and not the sampled ones"


class Run:
    """One method on one data set and surrogate, with all its seeds and points."""

    def __init__(self, report: Report, rows: pd.DataFrame) -> None:
        self._report = report
        self.rows = rows
        self.dataset: str = rows.dataset.iloc[0]
        self.method: str = rows.method.iloc[0]
        self.surrogate: str = rows.surrogate.iloc[0]
        self.label = report.looks.of(self.method).label
        self.surrogate_label = report.looks.surrogates.get(self.surrogate, self.surrogate)

    @cached_property
    def passes_control(self) -> bool:
        return passes(leads_over_control(self._report, self.rows, "validation"))

    @cached_property
    def learning(self) -> Learning:
        return learning_of(self._report, self.rows)

    @cached_property
    def surrogate_files(self) -> set[str]:
        rows = self.rows.drop_duplicates("file")
        manifests = [self._report.manifest(row) for _, row in rows.iterrows()]
        return {file for manifest in manifests for file in manifest["surrogate_files"]}

    @cached_property
    def _fit(self) -> dict[str, Any]:
        return dict(self._report.manifest(self.rows.iloc[0])["spec"]["fit"])

    @property
    def settings(self) -> dict[str, object]:
        return dict(self._fit["settings"])

    @property
    def is_greedy_with_gaussian_utilities(self) -> bool:
        if (self._fit["policy"], self.surrogate) != ("greedy", "acflow"):
            return False
        specs = (self._report.manifest_in(file)["spec"] for file in self.surrogate_files)
        return any(spec["settings"]["utility"] == "gaussian" for spec in specs)

    @property
    def counts_loss_twice(self) -> bool:
        is_shaped = bool(self.settings.get("intermediate_reward"))
        return is_shaped and not self.settings.get("terminal_correction")

    def stops(self, side: Side) -> bool:
        """Whether its curve of quality against cost is made of its own stops."""
        return side.budget_kind == "soft" or not (self.rows.budget_kind == "hard").any()

    def distinct(self, column: str) -> str:
        values = sorted(self.rows[column].unique())
        return " / ".join(value if isinstance(value, str) else f"{value:g}" for value in values)


def _why_unfinished(rival: Run, ours: Run) -> str | None:
    """It has finished if it had our method's time, or half of that and its curves are flat."""
    seconds, our_seconds = rival.learning.cpu_seconds, ours.learning.cpu_seconds
    flat = [rival.learning.agent_is_flat]
    if rival.surrogate_files.isdisjoint(ours.surrogate_files):  # a shared one favours neither
        flat.append(rival.learning.surrogate_is_flat)
    has_no_curve = all(is_flat is None for is_flat in flat)
    if has_no_curve or seconds >= (1 - TIMING_NOISE) * our_seconds:
        return None
    times = f"{seconds:,.0f} s, against {our_seconds:,.0f} s"
    if False in flat:
        return f"its validation curve is not flat after {times}"
    if seconds < LEAST_TIME_SHARE * our_seconds:
        return f"it trained for only {times}"
    return None


def objections(claim: Claim, ours: Run, rival: Run) -> Iterator[str]:
    """Any one of these makes the verdict "untested"."""
    if claim.rival is None:
        return
    if claim.rival.must_beat_control and not rival.passes_control:
        yield FAILS_CONTROL.format(rival.label)
    if claim.rival.must_have_finished and (why := _why_unfinished(rival, ours)):
        yield f"{rival.label} has not finished learning: {why}"
    if claim.changes_one_thing:
        for column, name in {"predictor": "predictors", "budget": "caps"}.items():
            if ours.distinct(column) != rival.distinct(column):
                yield f"The {name} differ: {ours.distinct(column)} against {rival.distinct(column)}"


def _shortfalls(side: Side, run: Run) -> Iterator[str]:
    """How a method was trained for less than by its authors."""
    played, published = run.learning.transitions, side.published_transitions
    if played is not None and published is not None and played < published:
        yield f"{run.label}: {played / 1000:,.0f}k transitions of {published // 1000:,}k"
    steps, published = run.learning.surrogate_steps, PUBLISHED_STEPS.get(run.surrogate)
    if steps is not None and published is not None and steps < published:
        yield f"{run.surrogate_label}: {steps:,.0f} steps of {published:,}"


def _departures(side: Side, run: Run) -> Iterator[str]:
    """How a method differs from its authors'."""
    if run.distinct("encoder") not in PAPERS_ENCODERS:
        yield f"{run.label} has the faster {run.distinct('encoder')} encoder"
    if run.settings.get("loss_baseline"):
        yield LOSS_BASELINE.format(run.label)
    if run.is_greedy_with_gaussian_utilities:
        yield GAUSSIAN_UTILITIES
    if side.note is not None:
        yield side.note


def _tilts(claim: Claim, ours: Run, rival: Run, measure: str) -> Iterator[str]:
    """How the measure itself favours one side."""
    if claim.rival is None:
        return
    if measure.startswith((RETURN, VALIDATION_RETURN)):
        if ours.counts_loss_twice != rival.counts_loss_twice:
            yield LOSS_TWICE
    elif EQUAL_COST in measure and ours.stops(claim.ours) and not rival.stops(claim.rival):
        yield HARD_BUDGETS


def notes(claim: Claim, ours: Run, rival: Run, measure: str) -> Iterator[str]:
    if not ours.passes_control:
        yield f"{ours.label} does not beat its own control: a defeat may only show poor training"
    elif ours.learning.agent_is_flat is False:
        yield f"The validation curve of {ours.label} is not yet flat"
    yield from _departures(claim.ours, ours)
    if claim.rival is not None:
        yield from _departures(claim.rival, rival)
    yield from _tilts(claim, ours, rival, measure)
    if (ours.rows.missing == "imputed").any():
        yield IMPUTED
    yield from _shortfalls(claim.ours, ours)
    if claim.rival is not None:
        yield from _shortfalls(claim.rival, rival)
