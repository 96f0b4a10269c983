"""Why a comparison is no test of its claim, and what a reader should know of one that is."""

import re
from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from afakit._reproduction.claims.claim import Claim, Side
from afakit._reproduction.claims.controls import leads_over_control, passes
from afakit._reproduction.claims.learning import Learning, learning_of
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.fitting import NONE

TIMING_NOISE = 0.1  # the same work takes this much more or less time from one job to the next
PAPERS_ENCODER = "set_transformer"
# The authors' code gives EDDI's partial VAE 30,000 steps, and ACFlow at least 20,000.
PUBLISHED_STEPS = {"acflow": 20_000, "partial_vae": 30_000}
IMPUTED = (
    "Gaps were filled beforehand, as in the paper, so one filled value can tell of features that "
    "were never bought"
)

# Reads a note of `_shortfalls`.
SHORTFALL = re.compile(r"(?P<who>.+): (?P<ours>[\d,]+k?) (?P<unit>\w+) of (?P<authors>[\d,]+k?)")
LOSS_BASELINE = "Both agents have the loss baseline, which acts as a dense reward"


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
    def settings(self) -> dict[str, object]:
        return dict(self._report.manifest(self.rows.iloc[0])["spec"]["fit"]["settings"])

    def distinct(self, column: str) -> str:
        values = sorted(self.rows[column].unique())
        return " / ".join(value if isinstance(value, str) else f"{value:g}" for value in values)


def _has_finished(rival: Run, ours: Run) -> bool:
    """It had our method's time, or none of its validation curves was still rising."""
    if rival.learning.cpu_seconds >= (1 - TIMING_NOISE) * ours.learning.cpu_seconds:
        return True
    flat = [rival.learning.agent_is_flat]
    if rival.surrogate_files.isdisjoint(ours.surrogate_files):  # a shared one favours neither
        flat.append(rival.learning.surrogate_is_flat)
    return False not in flat


def objections(claim: Claim, ours: Run, rival: Run) -> Iterator[str]:
    """Any one of these makes the verdict "untested"."""
    if claim.rival is None:
        return
    if claim.rival.must_beat_control and not rival.passes_control:
        yield f"{rival.label} does not beat its control"
    if claim.rival.must_have_finished and not _has_finished(rival, ours):
        yield (
            f"{rival.label} has not finished learning: its validation curve is not flat after "
            f"{rival.learning.cpu_seconds:,.0f} s, against {ours.learning.cpu_seconds:,.0f} s"
        )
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


def notes(claim: Claim, ours: Run, rival: Run) -> Iterator[str]:
    if not ours.passes_control:
        yield f"{ours.label} does not beat its own control: a defeat may only show poor training"
    elif ours.learning.agent_is_flat is False:
        yield f"The validation curve of {ours.label} is not yet flat"
    if ours.distinct("encoder") not in (NONE, PAPERS_ENCODER):
        yield f"{ours.label} has the {ours.distinct('encoder')} encoder, not the set transformer"
    if (ours.rows.missing == "imputed").any():
        yield IMPUTED
    if claim.rival is not None and rival.settings.get("loss_baseline"):
        yield LOSS_BASELINE
    yield from _shortfalls(claim.ours, ours)
    if claim.rival is not None:
        yield from _shortfalls(claim.rival, rival)
