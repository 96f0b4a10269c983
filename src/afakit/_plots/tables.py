"""Tables for notebooks."""

from pathlib import Path

import numpy as np
import pandas as pd

from afakit._files import write_text
from afakit._plots.report import Z95, Report, chosen_on_validation, labels
from afakit._plots.style import label


def saved(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Write the table as CSV, and return it rounded for display."""
    write_text(path, table.to_csv(index=False, float_format="%.6g"))
    return table.round(4).reset_index(drop=True)


def _with_headline(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's method and cost, with the headline metric at the same operating point."""
    headline = rows[["file", "point"]].merge(report.rows(metric="headline"), how="left")
    columns = ["encoder", "predictor", "seed", "budget_kind", "mean_cost"]
    table = headline[columns].assign(**{headline.metric.iloc[0]: headline.value})
    table.insert(0, "method", labels(rows))
    return table


def agents(report: Report, dataset: str) -> pd.DataFrame:
    """Every trained agent's return, with its training budget."""
    trained = report.training[report.training.dataset == dataset]
    keys = ["method", "surrogate", "seed", "alpha"]
    budgets = trained.groupby(keys).transitions.max().reset_index()
    rows = report.rows(dataset=dataset, metric="return").merge(budgets, on=keys)
    extra = {name: rows[name].to_numpy() for name in ("budget", "alpha", "start", "transitions")}
    margin = Z95 * rows.standard_error.to_numpy()
    return _with_headline(report, rows).assign(
        **extra, mean_return=rows.value.to_numpy(), margin=margin
    )


def normalised_rewards(report: Report, dataset: str) -> pd.DataFrame:
    """Table D.2. Validation rows choose each method's operating point."""
    rows = chosen_on_validation(report.rows(dataset=dataset, metric="normalised_reward"))
    table = _with_headline(report, rows)
    table = table.assign(reward=rows.value.to_numpy(), margin=Z95 * rows.standard_error.to_numpy())
    return table.sort_values("reward", ascending=False)


def returns_against_greedy(report: Report, dataset: str) -> pd.DataFrame:
    """Each agent's return, beside greedy with a tuned stop on the same surrogate, cases and α."""
    rows = report.rows(dataset=dataset, metric="return", budget_kind="soft")
    keys = ["surrogate", "seed", "alpha"]
    greedy = rows[rows.method == "greedy"].set_index(keys, drop=False)
    rows = rows[rows.method.str.startswith("gsmrl") | (rows.method == "greedy")]
    rows = rows[pd.MultiIndex.from_frame(rows[keys]).isin(greedy.index)].sort_values(keys)
    if rows.empty:
        raise LookupError(f"There is no greedy run on {dataset} to compare with.")
    pairs = [
        report.paired_difference(row, greedy.loc[tuple(row[keys])]) for _, row in rows.iterrows()
    ]
    return _with_headline(report, rows).assign(
        alpha=rows.alpha.to_numpy(),
        mean_return=rows.value.to_numpy(),
        over_greedy=[difference for difference, _ in pairs],
        margin=[Z95 * error for _, error in pairs],
    )


def against_random(report: Report) -> pd.DataFrame:
    """Each method's lead over random order at equal mean cost, averaged over its points.

    Random order's hard-budget curve is interpolated. A lower RMSE counts as a lead.
    ``lead_over_control`` is over random order with the method's own surrogate as the predictor.
    """
    rows, table = report.rows(metric="headline"), []
    for (dataset, method, surrogate), own in rows.groupby(["dataset", "method", "surrogate"]):
        rivals = rows[(rows.dataset == dataset) & (rows.budget_kind == "hard")]
        if method.startswith(("random", "all_")) or "random" not in set(rivals.method):
            continue
        control = rivals[(rivals.method == "random_control") & (rivals.surrogate == surrogate)]
        table.append(
            {
                "dataset": dataset,
                "method": label(method, surrogate),
                "metric": own.metric.iloc[0],
                "mean_cost": own.mean_cost.mean(),
                "lead": _lead(own, rivals[rivals.method == "random"]),
                "lead_over_control": _lead(own, control),
            }
        )
    return pd.DataFrame(table)


def _lead(own: pd.DataFrame, rival: pd.DataFrame) -> float:
    if rival.empty:
        return np.nan
    curve = rival.groupby("budget")[["mean_cost", "value"]].mean()
    lead = (own.value - np.interp(own.mean_cost, curve.mean_cost, curve.value)).mean()
    return -lead if own.metric.iloc[0] == "rmse" else lead
