"""What afakit's default policy spends for the quality of the best fixed order, table by table."""

import numpy as np
import pandas as pd

from reproduction.claims.comparisons import FIXED_ORDERS
from reproduction.claims.wording import listed
from reproduction.results import Report
from reproduction.specs.fitting import AUTO, NONE
from reproduction.specs.report import Looks

SHARE = 0.95  # of the way from the table's highest loss to the fixed order's lowest
COLUMNS = ["dataset", "rival", "loss_to_reach", "spend", "rival_spend", "rival_spend_with_stop"]


def _points(rows: pd.DataFrame) -> pd.DataFrame:
    """Of one method: each operating point's mean cost and loss over the seeds."""
    points = rows.groupby(["budget_kind", "point"])[["mean_cost", "value"]].mean()
    return points.reset_index().sort_values("mean_cost")


def _spend(points: pd.DataFrame, loss: float) -> float:
    """The least at which its hard budgets or its stops get there. NaN if neither does."""
    spends = []
    for _, curve in points.groupby("budget_kind"):
        if (reached := (curve.value <= loss).to_numpy()).any():
            last_step = curve.iloc[: reached.argmax() + 1].tail(2)
            spends.append(np.interp(-loss, -last_step.value, last_step.mean_cost))
    return float(min(spends, default=np.nan))


def spend_for_same_quality(report: Report) -> pd.DataFrame:
    """Validation rows choose the rival. Its very best would be a level that noise alone sets."""
    curves = report.curves[(report.curves.arm == NONE) & (report.curves.metric == "loss")]
    table = []
    for dataset, rows in curves.groupby("dataset"):
        hard = rows[rows.budget_kind == "hard"]
        orders = hard[hard.method.isin(FIXED_ORDERS)]
        if orders.empty or AUTO not in set(rows.method):
            continue
        rival = orders.pivot_table("validation_value", "budget", "method").dropna().mean().idxmin()
        ours, theirs = (_points(rows[rows.method == name]) for name in (AUTO, rival))
        fixed = theirs[theirs.budget_kind == "hard"]
        loss = fixed.value.min() + (1 - SHARE) * (hard.value.max() - fixed.value.min())
        table.append([dataset, rival, loss, *(_spend(one, loss) for one in (ours, fixed, theirs))])
    spends = pd.DataFrame(table, columns=COLUMNS)
    return spends.assign(ratio=spends.spend / spends.rival_spend)


def in_a_sentence(spends: pd.DataFrame, looks: Looks) -> str:
    """The geometric means, and the tables that they must leave out."""
    reached = spends.dropna(subset="spend")
    if reached.empty:
        return "On no table does afakit reach the quality of the best fixed order."
    plain, stopping = (
        np.exp(np.log(reached.spend / reached[column]).mean()) for column in COLUMNS[-2:]
    )
    sentence = (
        f"On {len(reached)} {'table' if len(reached) == 1 else 'tables'}, afakit needs {plain:.2f} "
        f"of the best fixed order's spend for the same quality, or {stopping:.2f} if that order "
        "may stop early too"
    )
    failures = {"spends more": spends.ratio > 1, "never gets there": spends.spend.isna()}
    for what, fails in failures.items():
        if fails.any():
            sentence += f"; on {listed(map(looks.title, spends.dataset[fails]))} it {what}"
    return f"{sentence}."
