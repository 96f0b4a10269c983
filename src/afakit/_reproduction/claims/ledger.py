"""The table of verdicts: one row per claim, data set and surrogate."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from afakit._claims.bootstrap import judged
from afakit._claims.statements import CLAIMS, Claim
from afakit._plots.report import Report
from afakit._plots.style import look
from afakit._settings import unknown_name

VERDICTS = ("holds", "fails", "inconclusive")
# What the authors' code trains for. The agents' figure is the length of the axis of Fig. 15.
FULL_STEPS = {"partial_vae": ("EDDI's partial VAE", 30_000)}
FULL_JAFA_TRANSITIONS, FULL_AGENT_TRANSITIONS = 1_000_000, 1_500_000


def _configuration(claim: Claim, rows: pd.DataFrame) -> str:
    if claim.method == "genex":
        return "GENEX"
    if rows.surrogate.str.endswith("mixture").any():
        return "ours (mixture)"
    return "paper (ACFlow)" if (rows.surrogate == "acflow").any() else "baselines alone"


def _shortfalls(report: Report, rows: pd.DataFrame) -> Iterator[str]:
    """How this method was trained for less than in its paper."""
    run, method = rows[["dataset", "method", "surrogate"]].drop_duplicates(), rows.method.iloc[0]
    played = report.training.merge(run) if "method" in report.training else report.training
    full = FULL_JAFA_TRANSITIONS if method == "jafa" else FULL_AGENT_TRANSITIONS
    if len(played) and (transitions := played.transitions.max()) < full:
        yield f"{look(method).label}: {transitions / 1000:,.0f}k transitions of {full // 1000:,}k"
    surrogates = report.jobs[report.jobs.method == "none"]
    steps = surrogates.merge(run[["dataset", "surrogate"]]).steps.max()
    if (surrogate := rows.surrogate.iloc[0]) == "acflow" and steps < 20_000:
        yield f"ACFlow: {steps:,.0f} steps, far fewer than the paper's"
    if surrogate in FULL_STEPS and steps < FULL_STEPS[surrogate][1]:
        yield f"{FULL_STEPS[surrogate][0]}: {steps:,.0f} steps of {FULL_STEPS[surrogate][1]:,}"


def _pairs(
    report: Report, claim: Claim, datasets: list[str], rival_datasets: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Where a surrogate can be chosen for both methods, they are compared on the same one."""
    ours = report.rows(dataset=datasets, method=claim.method)
    theirs = report.rows(dataset=rival_datasets, method=claim.rival)
    if claim.method == "static_control":  # on the partial VAE it is EDDI's
        ours = ours[ours.surrogate != "partial_vae"]
    independent = claim.rival in ("random", "static") or claim.method == "genex"
    independent |= claim.rival != "static_control" and set(theirs.surrogate) <= {
        "none",
        "partial_vae",
    }
    independent |= claim.rival == "ppo_syn"
    pairs = [
        (own, theirs if independent else theirs[theirs.surrogate == surrogate])
        for surrogate, own in ours.groupby("surrogate")
    ]
    if all(rival.empty for _, rival in pairs):
        raise LookupError(f"On {datasets}, {claim.method} and {claim.rival} share no surrogate.")
    yield from (pair for pair in pairs if not pair[1].empty)


def _rows(report: Report, claim: Claim, roles: dict[str, list[str]]) -> Iterator[dict[str, Any]]:
    datasets = roles[claim.role]
    for group in [datasets] if claim.pooled and datasets else [[name] for name in datasets]:
        others = roles[claim.rival_role] if claim.rival_role else group
        for ours, theirs in _pairs(report, claim, group, others) if others else ():
            sample, measure = claim.measure(report, ours, theirs)
            notes = [*_shortfalls(report, ours), *_shortfalls(report, theirs)]
            if pd.isna(sample[0]):
                notes.insert(0, "Not measured: it needs a cost or α in common, or more seeds")
            yield {
                "claim": claim.text,
                **judged(sample, claim.tolerance),
                "dataset": " ".join(group),
                "configuration": _configuration(claim, ours),
                "source": claim.source,
                "measure": measure,
                "tolerance": claim.tolerance,
                "note": "; ".join(dict.fromkeys(notes)),
            }


def ledger(report: Report, roles: dict[str, list[str]]) -> pd.DataFrame:
    """``roles`` must name the data sets of every role, if only as an empty list."""
    known = {claim.role for claim in CLAIMS}
    for role in roles.keys() - known:
        raise unknown_name("role", role, known)
    if missing := known - roles.keys():
        raise ValueError(f"roles lacks {', '.join(sorted(missing))}.")
    return pd.DataFrame(row for claim in CLAIMS for row in _rows(report, claim, roles))


def tally(claims: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How many rows of the ledger have each verdict."""
    marked = claims[by].assign(**{verdict: claims.verdict == verdict for verdict in VERDICTS})
    return marked.groupby(by, sort=False).sum().reset_index()
