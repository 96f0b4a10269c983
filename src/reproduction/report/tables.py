"""Tables for notebooks."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from afakit._stats.bootstrap import over_cases_and_seeds, scores
from afakit._stats.standard_errors import Z95, standard_error
from reproduction.claims.measures import best_rewards, effective_buckets
from reproduction.results import RUN, Report, write_table
from reproduction.specs.fitting import NONE
from reproduction.specs.scoring import PAPER

# The normalised rewards of GSMRL's Table D.2.
TABLE_D2 = {"gsmrl_paper": 0.7998, "jafa": 0.7335, "greedy": 0.7038, "eddi": 0.6116}
TABLE_D2_DATASET = "mnist16"
# Norcliffe et al. (2025), as a third party's summary quotes them. We could not read their tables.
PUBLISHED_SEFA = {"mnist_sefa": 0.761, "bank": 0.919}


def saved(table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Write the table as CSV, and return it rounded for display."""
    write_table(table, path)
    return table.round(4).reset_index(drop=True)


def _paired(report: Report, first: pd.Series, second: pd.Series) -> tuple[float, float]:
    """First minus second in a metric that is a mean over cases, and its 95% margin."""
    ours, theirs = (report.tally(row, row.metric)[:, 0] for row in (first, second))
    difference = ours - theirs
    return float(difference.mean()), Z95 * standard_error(difference, report.units(first))


def _with_headline(report: Report, rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's method and cost, with the headline metric at the same operating point."""
    headline = rows[["file", "point"]].merge(report.rows(metric="headline"), how="left")
    columns = ["arm", "encoder", "predictor", "seed", "budget_kind", "mean_cost"]
    table = headline[columns].assign(**{headline.metric.iloc[0]: headline.value})
    table.insert(0, "method", report.labels(rows))
    return table


def agents(report: Report, dataset: str) -> pd.DataFrame:
    """Every trained agent, as a mean over its seeds. Processor time decides nothing."""
    rows = report.rows(dataset=dataset, metric="headline").dropna(subset="transitions")
    rows = rows.merge(report.jobs[["file", "fit_cpu_seconds"]], on="file")
    rows = rows.assign(name=rows.method, method=report.labels(rows))  # two may share a label
    points = rows.groupby(["arm", "method", "name", "transitions", "budget", "alpha"])
    means = points[["mean_cost", "value", "adaptivity", "fit_cpu_seconds"]].mean()
    return means.assign(seed_deviation=points.value.std(), seeds=points.size()).reset_index()


def normalised_rewards(report: Report, dataset: str) -> pd.DataFrame:
    """Table D.2, over the seeds. Validation rows choose each method's operating point.

    The paper's four methods come first, each with the paper's figure.
    """
    rows = report.rows(dataset=dataset)
    table = []
    for (_, arm, method, surrogate), own in rows.groupby(RUN):
        chosen = best_rewards(own)
        samples = [
            scores(row.metric, report.tally(row, row.metric), report.units(row))
            for _, row in chosen.iterrows()
        ]
        reward = over_cases_and_seeds(samples)
        accuracy = chosen[["file", "point"]].merge(own[own.metric == "accuracy"]).value
        table.append(
            {
                "dataset": dataset,
                "arm": arm,
                "method": report.looks.label(method, surrogate),
                "name": method,
                "paper": TABLE_D2.get(method) if arm == PAPER else None,
                "reward": reward.effect,
                "low": max(reward.low, -1),
                "high": min(reward.high, 1),
                "validation_reward": chosen.validation_value.mean(),
                "accuracy": accuracy.mean(),
                "mean_cost": chosen.mean_cost.mean(),
                "seeds": reward.seeds,
            }
        )
    return pd.DataFrame(table).sort_values(["paper", "reward"], ascending=False)


def returns_against_greedy(report: Report, dataset: str) -> pd.DataFrame:
    """Our agent's return, beside greedy with a tuned stop on the same surrogate, cases and α."""
    methods = ["gsmrl", "greedy"]
    rows = report.rows(dataset=dataset, arm=NONE, method=methods, metric="return")
    keys = ["surrogate", "seed", "alpha"]
    greedy = rows[rows.method == "greedy"].set_index(keys, drop=False)
    rows = rows[pd.MultiIndex.from_frame(rows[keys]).isin(greedy.index)].sort_values(keys)
    if rows.empty:
        raise LookupError(f"There is no greedy run on {dataset} to compare with.")
    pairs = [_paired(report, row, greedy.loc[tuple(row[keys])]) for _, row in rows.iterrows()]
    return _with_headline(report, rows).assign(
        alpha=rows.alpha.to_numpy(),
        mean_return=rows.value.to_numpy(),
        over_greedy=[difference for difference, _ in pairs],
        margin=[margin for _, margin in pairs],
    )


def calibration(report: Report, datasets: list[str], methods: list[str]) -> pd.DataFrame:
    """The expected calibration error of the answer given where each policy stops."""
    rows = report.rows(
        dataset=datasets, arm=NONE, method=methods, metric="accuracy", budget_kind="soft"
    )
    table = rows[["dataset", "seed", "alpha", "mean_cost", "value", "calibration_error"]]
    table.insert(1, "method", report.labels(rows))
    return table.rename(columns={"value": "accuracy"})


def means_over_budgets(report: Report, metrics: dict[str, str]) -> pd.DataFrame:
    """SEFA's measure: the mean of each data set's metric over its hard budgets."""
    tables = []
    for dataset, metric in metrics.items():
        rows = report.rows(dataset=dataset, arm=NONE, metric=metric, budget_kind="hard")
        by_method = rows.assign(method=report.labels(rows)).groupby(["dataset", "metric", "method"])
        table = by_method.agg(budgets=("budget", "nunique"), mean=("value", "mean")).reset_index()
        tables.append(table.assign(sefa=PUBLISHED_SEFA.get(dataset)))
    return pd.concat(tables)


def _winning_samples(search: pd.DataFrame, model: str) -> list[dict[str, Any]]:
    """The settings that won each search of a policy or surrogate."""
    if search.empty:  # a tier need not search at all
        return []
    searches = search.groupby([*RUN, "seed", "fold"])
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
    batches = rows[rows.method.isin(["random_batch", "fixed_batch"])]
    indexed = batches.set_index(["dataset", "seed", "budget", "method"])
    is_ours = rows.method.isin(["genex", "genex_constant_delta"])
    for _, row in rows[is_ours & rows.seed.isin(batches.seed)].iterrows():
        columns = ["dataset", "method", "seed", "budget", "mean_cost", "max_cost", "mean_rounds"]
        entry = dict(row[columns], accuracy=row.value)
        for rival in ("random", "fixed"):
            other = indexed.loc[row.dataset, row.seed, row.budget, f"{rival}_batch"]
            difference, margin = _paired(report, row, other)
            entry |= {f"over_{rival}": difference, f"{rival}_margin": margin}
        table.append(entry)
    return pd.DataFrame(table)


def buckets(report: Report, datasets: list[str]) -> pd.DataFrame:
    """Bucket balance, and the sizes of U and V at the largest budget, over seeds and folds."""
    table = []
    for _, row in report.rows(dataset=datasets).drop_duplicates("file").iterrows():
        for fold in report.manifest(row)["buckets"]:
            sizes = fold["sizes"]
            names = {"dataset": row.dataset, "method": report.looks.of(row.method).label}
            balance = {"buckets": len(sizes), "effective_buckets": effective_buckets(sizes)}
            table.append(names | balance | fold)
    runs = pd.DataFrame(table).drop(columns="sizes").groupby(["dataset", "method"])
    return runs.mean().reset_index()
