"""Further measurements that say why the claims came out as they did. They give no verdict."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from reproduction.claims.measures import along_curves, preferring
from reproduction.figures.shown import AGENT, as_compared
from reproduction.results import Report
from reproduction.specs.fitting import NONE
from reproduction.specs.scoring import PAPER


class Question(NamedTuple):
    method: str  # in the papers' protocol
    rival: str
    rival_arm: str = PAPER
    budget_kind: str = "soft"  # which points meet, where a run has both kinds


QUESTIONS = {
    "Does the agent of Figure 15 beat greedy?": Question("gsmrl_long", "greedy"),
    "Do rewards help without side information?": Question("gsmrl_no_side", "gsmrl_neither"),
    "What does the surrogate's prediction alone give?": Question("gsmrl_neither", "ppo"),
    "Does generating help under a hard budget?": Question(
        "genex", "genex_no_generation", PAPER, "hard"
    ),
    "Does GENEX beat one batch for all?": Question("genex", "fixed_batch", NONE, "hard"),
    "Does GSMRL beat that batch?": Question(AGENT, "fixed_batch", NONE),
    "Does GENEX beat our own greedy policy?": Question("genex", "greedy", NONE, "hard"),
}
COLUMNS = ["question", "dataset", "method", "rival", "metric", "effect", "low", "high", "seeds"]


def follow_ups(report: Report, ledger: pd.DataFrame) -> pd.DataFrame:
    """The method's lead at equal cost, on each of the claims' data sets where both were run."""
    runs = report.runs()
    table = []
    for text, (method, rival, rival_arm, kind) in QUESTIONS.items():
        for dataset in ledger.dataset.unique():
            pair = [runs.get((dataset, PAPER, method)), runs.get((dataset, rival_arm, rival))]
            if any(rows is None for rows in pair):
                continue
            lead, metric = along_curves(report, *(preferring(kind, rows) for rows in pair))
            if lead.is_measured:
                table.append([text, dataset, method, rival, metric, *lead])
    return pd.DataFrame(table, columns=COLUMNS)


def adaptivity(report: Report, ledger: pd.DataFrame) -> pd.DataFrame:
    """Of GSMRL over its seeds and operating points, and of greedy at the same costs."""
    curves = report.curves
    rows = curves[(curves.metric == curves.headline) & (curves.arm != NONE)]
    rows = as_compared(rows[rows.dataset.isin(ledger.dataset)]).dropna(subset="adaptivity")
    table = []
    for names, own in rows.groupby(["dataset", "arm"]):
        agent, greedy = (own[own.method == name] for name in (AGENT, "greedy"))
        if len(agent) and len(greedy):
            curve = greedy.groupby("mean_cost").adaptivity.mean()
            there = np.interp(agent.mean_cost, curve.index, curve)
            table.append([*names, agent.adaptivity.mean(), there.mean()])
    return pd.DataFrame(table, columns=["dataset", "arm", "agent", "greedy"]).round(2)
