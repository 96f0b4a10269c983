"""The ledger: a verdict for each claim, data set and configuration, and one for each claim.

It holds data only. `reproduction.claims.wording` turns that into sentences.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict, TypeAdapter

from afakit._core.settings import unknown_name
from afakit._storage.files import write_text
from reproduction.claims.checks import Learning, leads_over_control, learning_of, passes
from reproduction.claims.claims import CLAIMS, Claim, Side
from reproduction.claims.measures import RETURN, VALIDATION_RETURN, Quantity
from reproduction.results import RUN, Report
from reproduction.specs.fitting import NONE

LEDGER_FILE = "ledger.json"
UNTESTED = "untested"
VERDICTS = ("holds", "fails", "inconclusive", UNTESTED)
# The papers' methods on the paper's surrogates, the same on another surrogate, and our variant.
PAPER, OTHER_SURROGATE, OURS = "paper", "other surrogate", "ours"

TIMING_NOISE = 0.1  # the same work takes this much more or less time from one job to the next
# A falling learning rate flattens the end of any curve, even after a few steps. So a flat curve
# counts only after this share of our method's time.
MIN_TIME_SHARE = 0.5
PAPERS_ENCODERS = (NONE, "set_transformer", "set_lstm")
# The authors' code gives EDDI's partial VAE 30,000 steps, and ACFlow at least 20,000.
PUBLISHED_STEPS = {"acflow": 20_000, "partial_vae": 30_000}

Roles = dict[str, list[str]]


@dataclass(frozen=True)
class Remark:
    """Why a row is untested, or what weakens its verdict."""

    kind: str  # a key of `wording.REMARKS`
    subject: str = ""  # mostly a method's label
    value: int | float | str = ""
    against: int | float | str = ""  # what the value is set against


class Row(BaseModel):
    """One row of the ledger."""

    model_config = ConfigDict(extra="forbid", ser_json_inf_nan="strings")

    source: str
    claim: str
    figure: str = ""  # none for a claim of our own
    datasets: tuple[str, ...]  # several for a pooled claim
    configuration: str = PAPER
    verdict: str = UNTESTED
    curves_cross: bool = False  # in a tested claim to lead
    reasons: tuple[Remark, ...] = ()  # why it is untested
    effect: float = math.nan
    low: float = math.nan
    high: float = math.nan
    seeds: float = math.nan
    quantity: Quantity = Quantity("")
    above: float = 0.0  # the effect is claimed to lie between these two
    below: float = math.inf
    method: str = ""
    surrogate: str = ""
    encoder: str = ""
    rival: str = ""
    rival_surrogate: str = ""
    peer: str = ""  # the rival's curve, where the rival is chosen for each data set
    notes: tuple[Remark, ...] = ()


def as_frame(rows: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame([dict(row) for row in rows], columns=list(Row.model_fields))


def write_ledger(ledger: pd.DataFrame, folder: Path) -> Path:
    rows = [Row(**row) for row in ledger.to_dict("records")]
    write_text(folder / LEDGER_FILE, TypeAdapter(list[Row]).dump_json(rows).decode())
    return folder / LEDGER_FILE


def read_ledger(folder: Path) -> pd.DataFrame:
    return as_frame(TypeAdapter(list[Row]).validate_json((folder / LEDGER_FILE).read_bytes()))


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


class Comparison(NamedTuple):
    """On one data set. A claim without a rival has our run in both places."""

    ours: Run
    rival: Run


# Whether a comparison is fair


def _unfinished(rival: Run, ours: Run) -> Iterator[Remark]:
    """It has finished if it had our method's time, or half of that and its curves are flat."""
    seconds, our_seconds = rival.learning.cpu_seconds, ours.learning.cpu_seconds
    flat = [rival.learning.agent_is_flat]
    if rival.surrogate_files.isdisjoint(ours.surrogate_files):  # a shared one favours neither
        flat.append(rival.learning.surrogate_is_flat)
    has_no_curve = all(is_flat is None for is_flat in flat)
    if has_no_curve or seconds >= (1 - TIMING_NOISE) * our_seconds:
        return
    if False in flat:
        yield Remark("still_learning", rival.label, seconds, our_seconds)
    elif seconds < MIN_TIME_SHARE * our_seconds:
        yield Remark("too_little_time", rival.label, seconds, our_seconds)


def _objections(claim: Claim, ours: Run, rival: Run) -> Iterator[Remark]:
    """Any one of these makes the verdict "untested"."""
    if claim.rival is None:
        return
    if claim.rival.must_beat_control and not rival.passes_control:
        yield Remark("fails_control", rival.label)
    if claim.rival.must_have_finished:
        yield from _unfinished(rival, ours)
    if claim.changes_one_thing:
        for column, name in {"predictor": "predictors", "budget": "caps"}.items():
            if ours.distinct(column) != rival.distinct(column):
                yield Remark("differ", name, ours.distinct(column), rival.distinct(column))


def _shortfalls(side: Side, run: Run) -> Iterator[Remark]:
    """How a method was trained for less than by its authors."""
    played, published = run.learning.transitions, side.published_transitions
    if played is not None and published is not None and played < published:
        yield Remark("transitions", run.label, played, published)
    steps, published = run.learning.surrogate_steps, PUBLISHED_STEPS.get(run.surrogate)
    if steps is not None and published is not None and steps < published:
        yield Remark("steps", run.surrogate_label, steps, published)


def _departures(side: Side, run: Run) -> Iterator[Remark]:
    """How a method differs from its authors'."""
    if run.distinct("encoder") not in PAPERS_ENCODERS:
        yield Remark("encoder", run.label, run.distinct("encoder"))
    if run.settings.get("loss_baseline"):
        yield Remark("loss_baseline", run.label)
    if run.is_greedy_with_gaussian_utilities:
        yield Remark("gaussian_utilities")
    if side.note is not None:
        yield Remark("note", value=side.note)


def _biases(claim: Claim, ours: Run, rival: Run, quantity: Quantity) -> Iterator[Remark]:
    """How the measure itself favours one side."""
    if claim.rival is None:
        return
    if quantity.metric in (RETURN.metric, VALIDATION_RETURN.metric):
        if ours.counts_loss_twice != rival.counts_loss_twice:
            yield Remark("loss_twice")
    elif quantity.at_equal_cost and ours.stops(claim.ours) and not rival.stops(claim.rival):
        yield Remark("hard_budgets")


def _notes(claim: Claim, ours: Run, rival: Run, quantity: Quantity) -> Iterator[Remark]:
    sides = [(claim.ours, ours), *([(claim.rival, rival)] if claim.rival else [])]
    if not ours.passes_control:
        yield Remark("fails_own_control", ours.label)
    elif ours.learning.agent_is_flat is False:
        yield Remark("own_curve_rising", ours.label)
    for side in sides:
        yield from _departures(*side)
    yield from _biases(claim, ours, rival, quantity)
    if (ours.rows.missing == "imputed").any():
        yield Remark("imputed")
    for side in sides:
        yield from _shortfalls(*side)


# The rows


def _comparisons(
    runs: list[Run], claim: Claim, dataset: str, rivals_on: str
) -> Iterator[Comparison]:
    def runs_of(side: Side, method: str | None, on: str) -> list[Run]:
        found = [run for run in runs if (run.dataset, run.method) == (on, method)]
        return [run for run in found if side.on_others or run.surrogate == side.surrogate]

    for method in (claim.ours.method, claim.our_variant):
        for ours in runs_of(claim.ours, method, dataset):
            if claim.rival is None:
                yield Comparison(ours, ours)
                continue
            for rival in runs_of(claim.rival, claim.rival.method, rivals_on):
                if not claim.same_surrogate or rival.surrogate == ours.surrogate:
                    yield Comparison(ours, rival)


def _configuration(claim: Claim, comparison: Comparison) -> str:
    if comparison.ours.method != claim.ours.method:
        return OURS
    for side, run in zip((claim.ours, claim.rival), comparison, strict=True):
        if side is not None and side.surrogate not in (None, run.surrogate):
            return OTHER_SURROGATE
    return PAPER


def _points(side: Side | None, runs: Iterable[Run]) -> pd.DataFrame:
    rows = pd.concat([run.rows for run in runs])
    if side is None or side.budget_kind is None:
        return rows
    return rows[rows.budget_kind == side.budget_kind]


def _row(claim: Claim, **found: Any) -> Row:
    about = {"source": claim.source, "claim": claim.text, "figure": claim.figure or ""}
    return Row.model_validate(about | {"above": claim.above, "below": claim.below} | found)


def _judged(report: Report, claim: Claim, compared: list[Comparison]) -> Row:
    """One comparison, or for a pooled claim one on each data set."""
    ours, rivals = zip(*compared, strict=True)
    effect = claim.measure(report, _points(claim.ours, ours), _points(claim.rival, rivals))
    reasons = [reason for one in compared for reason in _objections(claim, *one)]
    if not effect.interval.is_measured:
        reasons.append(Remark("not_measured"))
    verdict, crossing = (UNTESTED, False) if reasons else effect.judged(claim.above, claim.below)
    return _row(
        claim,
        datasets=[run.dataset for run in ours],
        configuration=_configuration(claim, compared[0]),
        verdict=verdict,
        curves_cross=crossing,
        reasons=reasons,
        **effect.interval._asdict(),
        quantity=effect.quantity,
        method=ours[0].method,
        surrogate=ours[0].surrogate,
        encoder=ours[0].distinct("encoder"),
        rival=rivals[0].method if claim.rival else "",
        rival_surrogate=rivals[0].surrogate if claim.rival else "",
        notes=[note for one in compared for note in _notes(claim, *one, effect.quantity)],
    )


def _not_run(claim: Claim, dataset: str) -> Row:
    methods = " and ".join(side.method for side in (claim.ours, claim.rival) if side)
    kind = "not_run_on_one_surrogate" if claim.same_surrogate else "not_run"
    return _row(claim, datasets=[dataset], reasons=[Remark(kind, methods)])


def _rows(report: Report, runs: list[Run], claim: Claim, roles: Roles) -> Iterator[Row]:
    pools: dict[tuple[str, ...], list[Comparison]] = {}
    for dataset in roles[claim.role]:
        for rivals_on in roles[claim.rival_role] if claim.rival_role else [dataset]:
            compared = list(_comparisons(runs, claim, dataset, rivals_on))
            if not any(one.ours.method == claim.ours.method for one in compared):
                yield _not_run(claim, dataset)
            for one in compared:
                if claim.pooled:
                    names = (one.ours.method, one.ours.surrogate, one.rival.surrogate)
                    pools.setdefault(names, []).append(one)
                else:
                    yield _judged(report, claim, [one])
    yield from (_judged(report, claim, compared) for compared in pools.values())


def ledger(report: Report, roles: Roles) -> pd.DataFrame:
    """Judge every claim. ``roles`` names the data sets of every role, if only none, or is empty."""
    if not roles:
        return as_frame([])
    known = {claim.role for claim in CLAIMS}
    if unknown := sorted(roles.keys() - known):
        raise unknown_name("role", unknown[0], known)
    if missing := sorted(known - roles.keys()):
        raise ValueError(f"config/claims.yaml lacks {', '.join(missing)}.")
    runs = [Run(report, rows) for _, rows in report.curves.groupby(RUN)]
    return as_frame(row for claim in CLAIMS for row in _rows(report, runs, claim, roles))


# One verdict for each claim


def overall(verdicts: Iterable[str]) -> str:
    """A claim holds if it does on most of the tested data sets and fails on none; and so fails."""
    counts = Counter(verdicts)
    tested = counts.total() - counts[UNTESTED]
    if tested < counts[UNTESTED]:
        return UNTESTED
    if counts["holds"] and counts["fails"]:
        return "mixed"
    for decided in ("holds", "fails"):
        if counts[decided] > tested / 2:
            return decided
    return "inconclusive"


def counted(rows: pd.DataFrame) -> pd.DataFrame:
    """Those in the paper's configuration. Only if there are none do other surrogates stand in."""
    in_papers = rows[rows.configuration == PAPER]
    return in_papers if len(in_papers) else rows[rows.configuration == OTHER_SURROGATE]


def by_claim(ledger: pd.DataFrame) -> list[pd.DataFrame]:
    """For each claim, the rows that its overall verdict counts."""
    return [counted(rows) for _, rows in ledger.groupby(["source", "claim"], sort=False)]
