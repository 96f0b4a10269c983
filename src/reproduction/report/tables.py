"""Tables for notebooks."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from afakit._stats.metrics import calibration_error
from afakit._stats.standard_errors import Z95
from reproduction.claims.claims import CONSTANT_DELTA, GENEX, TABLE_D2
from reproduction.claims.measures import effective_buckets, reward_above
from reproduction.figures.shown import on_the_papers_surrogates
from reproduction.results import Report, write_table

# Norcliffe et al. (2025), as a third party's summary quotes them. We could not read their tables.
PUBLISHED_SEFA = {"mnist_sefa": 0.761, "bank": 0.919}


def saved(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Write the table as CSV, and return it rounded for display."""
    write_table(table, path)
    return table.round(4).reset_index(drop=True)


def _with_headline(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's method and cost, with the headline metric at the same operating point."""
    headline = rows[["file", "point"]].merge(report.rows(metric="headline"), how="left")
    columns = ["encoder", "predictor", "seed", "budget_kind", "mean_cost"]
    table = headline[columns].assign(**{headline.metric.iloc[0]: headline.value})
    table.insert(0, "method", report.labels(rows))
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
    """Table D.2, over the seeds. Validation rows choose each method's operating point.

    The paper's four methods come first, each with the paper's figure.
    """
    rows = report.rows(dataset=dataset)
    in_paper = on_the_papers_surrogates(rows[rows.method.isin(TABLE_D2)])
    table = []
    for (method, surrogate), own in rows.groupby(["method", "surrogate"]):
        rewards = own[own.metric == "normalised_reward"]
        chosen = rewards.loc[rewards.groupby("seed").validation_value.idxmax()]
        reward = reward_above(0)(report, own, own).interval
        accuracy = chosen[["file", "point"]].merge(own[own.metric == "accuracy"]).value
        table.append(
            {
                "dataset": dataset,
                "method": report.looks.label(method, surrogate),
                "name": method,
                "paper": TABLE_D2[method] if own.index.isin(in_paper.index).any() else None,
                "reward": reward.effect,
                "low": max(reward.low, -1),
                "high": min(reward.high, 1),
                "accuracy": accuracy.mean(),
                "mean_cost": chosen.mean_cost.mean(),
                "seeds": reward.seeds,
            }
        )
    return pd.DataFrame(table).sort_values(["paper", "reward"], ascending=False)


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


def calibration(report: Report, datasets: list[str], methods: list[str]) -> pd.DataFrame:
    """The expected calibration error of the answer given where each policy stops."""
    rows = report.rows(dataset=datasets, method=methods, metric="accuracy", budget_kind="soft")
    errors = []
    for _, row in rows.iterrows():
        right = report.arrays(row, "point")["accuracy"][:, 0]
        errors.append(calibration_error(report.confidence(row), right))
    table = rows[["dataset", "seed", "alpha", "mean_cost"]].assign(accuracy=rows.value)
    table.insert(1, "method", report.labels(rows))
    return table.assign(calibration_error=errors)


def means_over_budgets(report: Report, metrics: dict[str, str]) -> pd.DataFrame:
    """SEFA's measure: the mean of each data set's metric over its hard budgets."""
    tables = []
    for dataset, metric in metrics.items():
        rows = report.rows(dataset=dataset, metric=metric, budget_kind="hard")
        by_method = rows.assign(method=report.labels(rows)).groupby(["dataset", "metric", "method"])
        table = by_method.agg(budgets=("budget", "nunique"), mean=("value", "mean")).reset_index()
        tables.append(table.assign(sefa=PUBLISHED_SEFA.get(dataset)))
    return pd.concat(tables)


def _winning_samples(search: pd.DataFrame, model: str) -> list[dict[str, Any]]:
    """The settings that won each search of a policy or surrogate."""
    if search.empty:  # a tier need not search at all
        return []
    searches = search.groupby(["dataset", "method", "seed", "fold"])
    best = search.loc[searches.validation_return.idxmax()]
    own = best[(best.surrogate == model) | (best.policy == model)]
    return [json.loads(sample) for sample in own["sample"]]


def searched(search: pd.DataFrame, ranges: dict[str, dict[str, list[Any]]]) -> pd.DataFrame:
    """Table C.1: each setting's range, and the value that each search here chose."""
    table = []
    for model, settings in ranges.items():
        samples = _winning_samples(search, model)
        for setting, choices in settings.items():
            chosen = {str(sample.get(setting, "as configured")) for sample in samples}
            table.append(
                {
                    "model": model,
                    "setting": setting,
                    "range": _described(choices),
                    "chosen": "; ".join(sorted(chosen)) or "not searched",
                }
            )
    return pd.DataFrame(table)


def _described(choices: list[Any]) -> str:
    if not isinstance(choices[0], list):
        return ", ".join(map(str, choices))
    widths = sorted({layers[0] for layers in choices})
    depths = sorted({len(layers) for layers in choices})
    return f"width {_described(widths)} × depth {_described(depths)}"


def against_batches(report: Report, datasets: list[str]) -> pd.DataFrame:
    """GENEX beside the two batch baselines under the same hard budget, with paired margins."""
    rows = report.rows(dataset=datasets, metric="accuracy", budget_kind="hard")
    table = []
    indexed = rows.set_index(["dataset", "seed", "budget", "method"])
    for _, row in rows[rows.method.isin([GENEX.method, CONSTANT_DELTA.method])].iterrows():
        columns = ["dataset", "method", "seed", "budget", "mean_cost", "max_cost", "mean_rounds"]
        entry = dict(row[columns], accuracy=row.value)
        for rival in ("random", "fixed"):
            other = indexed.loc[row.dataset, row.seed, row.budget, f"{rival}_batch"]
            difference, error = report.paired_difference(row, other)
            entry |= {f"over_{rival}": difference, f"{rival}_margin": Z95 * error}
        table.append(entry)
    return pd.DataFrame(table)


def buckets(report: Report, datasets: list[str]) -> pd.DataFrame:
    """Bucket balance, and the sizes of U and V at the largest budget, in the first fold."""
    rows = report.rows(dataset=datasets).drop_duplicates("file")
    table = []
    for _, row in rows[rows.method.str.startswith("genex")].iterrows():
        state = report.states(row)[0]
        sizes = state["buckets.sizes"]
        chosen = state["chosen"][:, -1]
        table.append(
            {
                "dataset": row.dataset,
                "method": report.looks.of(row.method).label,
                "buckets": len(sizes),
                "effective_buckets": effective_buckets(sizes),
                "distinct_u": len(np.unique(chosen, axis=0)),
                "mean_u": chosen.sum(1).mean(),
                "mean_v": state["generated"][:, -1].sum(1).mean(),
                "threshold": state["thresholds"][-1],
            }
        )
    return pd.DataFrame(table)
