"""The few sentences that open the front page: how each method fares against each rival."""

import math
from collections.abc import Iterable

import pandas as pd

from afakit._reproduction.claims.claim import Claim
from afakit._reproduction.claims.headlines import counted, headlines
from afakit._reproduction.claims.statements import BASELINES, GSMRL, MAIN_RESULTS, OF_GENEX
from afakit._reproduction.claims.wording import listed
from afakit._reproduction.publishing.claim_lines import HEADINGS

STANDINGS = {"holds": "ahead", "fails": "behind", "inconclusive": "not clearly apart"}
AIDS = "GSMRL, Fig. 14"  # the source of the claims on what the surrogate adds


def _record(ledger: pd.DataFrame, claims: Iterable[Claim]) -> str:
    """On how many data sets the claims' method is ahead or behind. Empty if none was tested."""
    verdicts: list[str] = []
    for claim in claims:
        verdicts += list(counted(ledger[ledger.claim == claim.text]).verdict)
    if not any(verdict in STANDINGS for verdict in verdicts):
        return ""
    counts = [f"{words} on {verdicts.count(verdict)}" for verdict, words in STANDINGS.items()]
    return listed(counts)


def _against_rivals(ledger: pd.DataFrame, method: str, claims: list[Claim]) -> list[str]:
    lines = []
    for name, rival in {"GSMRL": GSMRL, **BASELINES}.items():
        if record := _record(ledger, (claim for claim in claims if claim.rival == rival)):
            lines.append(f"    - against {name}, {record}")
    return [f"- **{method}**, counted by data set, is", *lines] if lines else []


def _aids(ledger: pd.DataFrame) -> list[str]:
    claims = headlines(ledger[ledger.source == AIDS]).itertuples()
    findings = [f"{claim.claim}: {HEADINGS[claim.verdict][0].lower()}." for claim in claims]
    return [f"- **What GSMRL's surrogate adds.** {' '.join(findings)}"] if findings else []


def summary(ledger: pd.DataFrame) -> str:
    # A claim to be comparable can fail by being ahead, so it is not counted.
    to_beat = [claim for claim in MAIN_RESULTS if claim.ours == GSMRL and claim.below == math.inf]
    lines = [
        *_against_rivals(ledger, "GSMRL", to_beat),
        *_aids(ledger),
        *_against_rivals(ledger, "GENEX", OF_GENEX),
    ]
    return "\n".join(lines)
