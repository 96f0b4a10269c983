"""The few sentences that open the front page: how each method fares against each rival."""

import math
from collections import Counter

import pandas as pd

from reproduction.claims.claim import Claim
from reproduction.claims.effects import CURVES_CROSS
from reproduction.claims.headlines import by_claim, headlines
from reproduction.claims.ledger import OTHER_SURROGATE, UNTESTED
from reproduction.claims.statements import BASELINES, GSMRL, MAIN_RESULTS, OF_GENEX
from reproduction.claims.wording import listed
from reproduction.publishing.claim_lines import HEADINGS

STANDINGS = {
    "holds": "ahead",
    "fails": "behind",
    CURVES_CROSS: "ahead at some costs but behind at others",
    "inconclusive": "not clearly apart",
    UNTESTED: "untested",
}
AIDS = "GSMRL, Fig. 14"  # the source of the claims on what the surrogate adds

HOW_COUNTED = (
    "Each count is of data sets, and two versions of one data set count as two. GSMRL's are those "
    "of Figures 6 to 12, without Figure 9, which claims no lead. As in its paper, GSMRL may stop "
    "by itself, while EDDI and surrogate-greedy mostly spend a fixed budget. The sections below "
    "describe each method."
)


def _record(rows: pd.DataFrame) -> str:
    """On how many data sets a method is ahead or behind. Empty if none was tested."""
    # Crossing curves can fail a claim to lead, but they put neither method behind.
    verdicts = Counter(rows.verdict.mask(rows.reason == CURVES_CROSS, CURVES_CROSS))
    if verdicts[UNTESTED] == verdicts.total():
        return ""
    record = listed(
        f"{words} on {verdicts[verdict]}"
        for verdict, words in STANDINGS.items()
        if verdicts[verdict]
    )
    if stand_ins := (rows.configuration == OTHER_SURROGATE).sum():
        record += f" (on {stand_ins} of these, a mixture model stands in for ACFlow)"
    return record


def _against_rivals(ledger: pd.DataFrame, method: str, claims: list[Claim]) -> list[str]:
    lines = []
    for name, rival in {"GSMRL": GSMRL, **BASELINES}.items():
        texts = [claim.text for claim in claims if claim.rival == rival]
        parts = by_claim(ledger[ledger.claim.isin(texts)])
        if parts and (record := _record(pd.concat(parts))):
            lines.append(f"    - against {name}, {record}")
    return [f"- **{method}**, counted by data set, is", *lines] if lines else []


def _aids(ledger: pd.DataFrame) -> list[str]:
    claims = headlines(ledger[ledger.source == AIDS]).itertuples()
    findings = [f"{claim.claim}: {HEADINGS[claim.verdict][0].lower()}." for claim in claims]
    if not findings:
        return []
    return [f"- **What GSMRL's surrogate adds**, for equal training time. {' '.join(findings)}"]


def summary(ledger: pd.DataFrame) -> str:
    # A claim to be comparable can fail by being ahead, so it is not counted.
    to_beat = [claim for claim in MAIN_RESULTS if claim.ours == GSMRL and claim.below == math.inf]
    lines = [
        *_against_rivals(ledger, "GSMRL", to_beat),
        *_aids(ledger),
        *_against_rivals(ledger, "GENEX", OF_GENEX),
    ]
    return "\n".join([*lines, "", HOW_COUNTED]) if lines else ""
