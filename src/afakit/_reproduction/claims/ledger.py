"""The table of verdicts: one row per claim, data set and surrogate."""

from collections.abc import Iterator

import pandas as pd

from afakit._core.settings import unknown_name
from afakit._reproduction.claims.bootstrap import judged
from afakit._reproduction.claims.statements import CLAIMS, Claim
from afakit._reproduction.results.report import RUN, Report
from afakit._reproduction.specs.fitting import NONE

VERDICTS = ("holds", "fails", "inconclusive")
# What the authors' code trains for. The agents' figure is the length of the axis of Fig. 15.
FULL_VAE_STEPS = 30_000
FULL_JAFA_TRANSITIONS = 1_000_000
FULL_AGENT_TRANSITIONS = 1_500_000
FEW_ACFLOW_STEPS = 20_000

Roles = dict[str, list[str]]


def _configuration(claim: Claim, rows: pd.DataFrame) -> str:
    if claim.method == "genex":
        return "GENEX"
    if rows.surrogate.str.endswith("mixture").any():
        return "ours (mixture)"
    return "paper (ACFlow)" if (rows.surrogate == "acflow").any() else "baselines alone"


def _shortfalls(report: Report, rows: pd.DataFrame) -> Iterator[str]:
    """How this method was trained for less than in its paper."""
    run = rows[RUN].drop_duplicates()
    method = rows.method.iloc[0]
    played = report.training.merge(run) if len(report.training) else report.training
    full = FULL_JAFA_TRANSITIONS if method == "jafa" else FULL_AGENT_TRANSITIONS
    if len(played) and played.transitions.max() < full:
        thousands = played.transitions.max() / 1000
        yield f"{report.looks.of(method).label}: {thousands:,.0f}k transitions of {full // 1000:,}k"

    surrogate = rows.surrogate.iloc[0]
    surrogate_jobs = report.jobs[report.jobs.method == NONE]
    steps = surrogate_jobs.merge(run[["dataset", "surrogate"]]).steps.max()
    if surrogate == "acflow" and steps < FEW_ACFLOW_STEPS:
        yield f"ACFlow: {steps:,.0f} steps, far fewer than the paper's"
    if surrogate == "partial_vae" and steps < FULL_VAE_STEPS:
        yield f"EDDI's partial VAE: {steps:,.0f} steps of {FULL_VAE_STEPS:,}"


def _needs_same_surrogate(claim: Claim, theirs: pd.DataFrame) -> bool:
    """It does where a surrogate can be chosen for both methods, and matters to both."""
    if claim.method == "genex" or claim.rival in ("random", "static", "ppo_syn"):
        return False
    rival_has_a_choice = not set(theirs.surrogate) <= {NONE, "partial_vae"}
    return rival_has_a_choice or claim.rival == "static_control"


def _pairs(
    report: Report, claim: Claim, datasets: list[str], rival_datasets: list[str]
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """The rows of the method on each of its surrogates, with those of its rival."""
    ours = report.rows(dataset=datasets, method=claim.method)
    theirs = report.rows(dataset=rival_datasets, method=claim.rival)
    if claim.method == "static_control":  # on the partial VAE it is EDDI's
        ours = ours[ours.surrogate != "partial_vae"]
    matched = _needs_same_surrogate(claim, theirs)
    pairs = []
    for surrogate, own in ours.groupby("surrogate"):
        rival = theirs[theirs.surrogate == surrogate] if matched else theirs
        if not rival.empty:
            pairs.append((own, rival))
    if not pairs:
        raise LookupError(f"On {datasets}, {claim.method} and {claim.rival} share no surrogate.")
    return pairs


def _rows(report: Report, claim: Claim, roles: Roles) -> Iterator[dict[str, object]]:
    datasets = roles[claim.role]
    groups = [datasets] if claim.pooled else [[name] for name in datasets]
    for group in groups:
        rival_group = roles[claim.rival_role] if claim.rival_role else group
        if not group or not rival_group:
            continue
        for ours, theirs in _pairs(report, claim, group, rival_group):
            effect = claim.measure(report, ours, theirs)
            notes = [*_shortfalls(report, ours), *_shortfalls(report, theirs)]
            if not effect.is_measured:
                notes.insert(0, "Not measured: it needs a cost or α in common, or more seeds")
            yield {
                "claim": claim.text,
                **judged(effect.sample, claim.tolerance)._asdict(),
                "dataset": " ".join(group),
                "configuration": _configuration(claim, ours),
                "source": claim.source,
                "measure": effect.measure,
                "tolerance": claim.tolerance,
                "note": "; ".join(dict.fromkeys(notes)),
            }


def ledger(report: Report, roles: Roles) -> pd.DataFrame:
    """``roles`` must name the data sets of every role, if only as an empty list."""
    known = {claim.role for claim in CLAIMS}
    if unknown := sorted(roles.keys() - known):
        raise unknown_name("role", unknown[0], known)
    if missing := sorted(known - roles.keys()):
        raise ValueError(f"config/claims.yaml lacks {', '.join(missing)}.")
    return pd.DataFrame(row for claim in CLAIMS for row in _rows(report, claim, roles))


def tally(claims: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How many rows of the ledger have each verdict."""
    marked = claims[by].assign(**{verdict: claims.verdict == verdict for verdict in VERDICTS})
    return marked.groupby(by, sort=False).sum().reset_index()
