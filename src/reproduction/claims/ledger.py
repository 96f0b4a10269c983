"""The ledger: an effect for each row of each claim, and the one rule that gives the verdicts."""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple, get_args

import pandas as pd

from afakit._stats.bootstrap import Interval
from reproduction.claims.measures import MEASURES, lead_over_control, preferring
from reproduction.results import Report
from reproduction.specs.claims import Claims
from reproduction.specs.fitting import NONE
from reproduction.specs.scoring import PAPER, ArmName

REPRODUCED, CONTRADICTED = "reproduced", "contradicted"
NO_DIFFERENCE, UNDECIDED, MIXED = "no difference", "undecided", "mixed"
OF_ROWS = (REPRODUCED, CONTRADICTED, NO_DIFFERENCE, UNDECIDED)


def verdict(interval: Interval, margin: float) -> str:
    """On the claim that the effect is positive. An effect that was not measured is undecided."""
    if interval.low > 0:
        return REPRODUCED
    if interval.high < 0:
        return CONTRADICTED
    return NO_DIFFERENCE if -margin < interval.low and interval.high < margin else UNDECIDED


def verdict_on_comparable(interval: Interval, margin: float) -> str:
    """On the claim to trail by less than the margin. Being better does not contradict that."""
    return verdict(interval._replace(low=interval.low + margin, high=interval.high + margin), 0)


def overall(verdicts: Iterable[str]) -> str:
    """Rows that decide differently make a claim mixed. It takes half of its rows to decide it."""
    verdicts = list(verdicts)
    decided = [one for one in verdicts if one != UNDECIDED]
    if len(set(decided)) > 1:
        return MIXED
    return decided[0] if decided and 2 * len(decided) >= len(verdicts) else UNDECIDED


class Row(NamedTuple):
    """One method against one rival, on one data set and in one arm."""

    claim: str
    paper: str
    figure: str
    dataset: str
    arm: str
    method: str
    rival: str
    verdict: str = UNDECIDED  # "none" outside the paper's arm
    effect: float = math.nan
    low: float = math.nan
    high: float = math.nan
    seeds: int = 0
    metric: str = NONE  # where a run is missing
    margin: float = math.nan
    comparable: bool = False
    rival_no_better_than_random: bool = False  # a flag for the reader, which changes no verdict


def as_frame(rows: Iterable[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=Row._fields)


def read_ledger(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "claims.csv", dtype=dict.fromkeys(Row._fields[:8], str))


def _planned(claims: Claims) -> Iterator[tuple[Row, str, float | None]]:
    """Each row in each arm, with its measure and any margin for being comparable."""
    for claim in claims.claims.values():
        for arm, one in product(get_args(ArmName), claim.rows):
            for dataset, rival in product(one.datasets, one.rivals):
                row = Row(claim.text, claim.paper, one.figure, dataset, arm, one.method, rival)
                yield row, one.measure or claim.measure, one.comparable


def ledger(report: Report, claims: Claims) -> pd.DataFrame:
    """``claims.csv``. Another arm has a row wherever it ran both methods, but never a verdict."""
    runs = report.runs()

    @cache  # a rival is in many rows
    def beats_random(*run: str) -> bool:
        return lead_over_control(report, runs[run]).low > 0

    table = []
    for row, measure, comparable in _planned(claims):
        ours, theirs = (runs.get((row.dataset, row.arm, name)) for name in (row.method, row.rival))
        if ours is None or theirs is None:
            table += [row] if row.arm == PAPER else []
            continue
        # A method is measured where it stops by itself, if its arm lets it.
        curves = preferring("soft", ours), preferring("soft", theirs)
        interval, metric = MEASURES[measure](report, *curves)
        if metric not in claims.margins:
            raise ValueError(f"config/claims.yaml has no margin for {metric}.")
        margin = comparable or claims.margins[metric]
        rule = verdict_on_comparable if comparable else verdict
        measured = row._replace(
            verdict=rule(interval, margin) if row.arm == PAPER else NONE,
            **interval._asdict(),
            metric=metric,
            margin=margin,
            comparable=bool(comparable),
            rival_no_better_than_random=not beats_random(row.dataset, row.arm, row.rival),
        )
        table.append(measured)
    return as_frame(table)


def verdicts(ledger: pd.DataFrame) -> pd.DataFrame:
    """``verdicts.csv``: one verdict for each claim, with the counts of its rows' verdicts."""
    table = []
    for names, rows in ledger[ledger.arm == PAPER].groupby(["claim", "paper"], sort=False):
        counts = [(rows.verdict == one).sum() for one in OF_ROWS]
        table.append(
            [*names, overall(rows.verdict), *counts, rows.rival_no_better_than_random.sum()]
        )
    columns = ["claim", "paper", "verdict", *OF_ROWS, "rivals no better than random"]
    return pd.DataFrame(table, columns=columns)
