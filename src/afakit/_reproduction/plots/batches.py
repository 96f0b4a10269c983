"""Figures and tables for batch acquisition."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from afakit._reports.style import Z95
from afakit._reproduction.claims.training_effects import effective_buckets
from afakit._reproduction.plots.curves import add_legend, bars, over_seeds
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.report import Looks

ONE_BATCH = ["random_batch", "fixed_batch", "genex"]
SEQUENTIAL = ["greedy", "gsmrl_paper", "jafa", "eddi"]


def _panels(names: list[str]) -> tuple[Figure, list[Axes]]:
    columns = 2 if len(names) == 4 else len(names)
    rows = len(names) // columns
    figure, grid = plt.subplots(
        rows, columns, figsize=(3.9 * columns + 3, 3.2 * rows + 0.9), squeeze=False
    )
    for axes, name in zip(grid.flat, names, strict=True):
        axes.set(title=name, xlabel="Mean queries per case", ylabel="Test accuracy")
        axes.grid(alpha=0.2)
    return figure, list(grid.flat)


def _draw(axes: Axes, rows: pd.DataFrame, looks: Looks, note: str, linestyle: str) -> None:
    points = over_seeds(rows)
    look = looks.of(rows.method.iloc[0])
    axes.errorbar(
        points.mean_cost,
        points.value,
        bars(points),
        label=look.label + note,
        color=look.colour,
        marker=look.marker,
        markerfacecolor=look.colour if linestyle == "-" else "white",
        linestyle=linestyle,
        linewidth=1.2,
        elinewidth=0.6,
    )


def accuracy_against_queries(report: Report, datasets: list[str], methods: list[str]) -> Figure:
    """GENEX's main figure. Solid lines ask in one round, and dashed ones in many."""
    looks = report.looks
    others = [method for method in methods if method not in (*ONE_BATCH, "all_features")]
    figure, panels = _panels(datasets)
    for axes, dataset in zip(panels, datasets, strict=True):
        rows = report.rows(dataset=dataset, metric="accuracy")
        hard = rows[rows.budget_kind == "hard"]
        soft = rows[rows.budget_kind == "soft"]
        for method in ONE_BATCH:
            _draw(axes, hard[hard.method == method], looks, ", hard budget", "-")
        _draw(axes, soft[soft.method == "genex"], looks, ", free to fall back (2 rounds)", ":")
        for method in others:
            capped = hard[hard.method == method]
            if len(capped) and capped.max_rounds.max() <= 1:
                _draw(axes, capped, looks, ", hard budget", "-")
            elif len(capped):
                _draw(axes, capped, looks, ", hard budget (many rounds)", "--")
            elif method in set(soft.method):
                _draw(axes, soft[soft.method == method], looks, ", own stop (many rounds)", "--")
        if "all_features" in set(rows.method):
            level = rows[rows.method == "all_features"].value.mean()
            axes.axhline(level, color="black", linestyle=":", linewidth=1, label="All features")
        absent = [looks.of(method).label for method in SEQUENTIAL if method not in set(rows.method)]
        if absent:
            note = f"Not run in this tier: {', '.join(absent)}.\nThe paper tier runs them."
            axes.text(0.98, 0.03, note, transform=axes.transAxes, ha="right", fontsize=7)
    add_legend(figure)
    return figure


def ablations(report: Report, datasets: list[str]) -> Figure:
    figure, panels = _panels(datasets)
    for axes, dataset in zip(panels, datasets, strict=True):
        rows = report.rows(dataset=dataset, metric="accuracy", budget_kind="soft")
        for _, own in rows[rows.method.str.startswith("genex")].groupby("method"):
            _draw(axes, own, report.looks, "", "-")
    add_legend(figure)
    return figure


def threshold_sweep(report: Report, datasets: list[str]) -> Figure:
    """At any threshold, each case is either that of the run that never falls back, or always."""
    figure, panels = _panels(datasets)
    thresholds = np.append(np.linspace(0, 1, 51), 2)
    for axes, dataset in zip(panels, datasets, strict=True):
        rows = report.rows(dataset=dataset, metric="accuracy", budget_kind="soft")
        for _, budget in rows[rows.seed == rows.seed.min()].groupby("budget"):
            by_method = budget.drop_duplicates("method").set_index("method", drop=False)
            if "genex" not in by_method.index:
                continue
            never = report.arrays(by_method.loc["genex_no_fallback"], "point")
            always = report.arrays(by_method.loc["genex_always"], "point")
            unsure = report.confidence(by_method.loc["genex_no_fallback"]) < thresholds[:, None]
            cost = np.where(unsure, always["cost"], never["cost"]).mean(1)
            right = np.where(unsure, always["accuracy"][:, 0], never["accuracy"][:, 0]).mean(1)
            axes.plot(cost, right, color="#777777", label="Threshold from 0 to 1")
            chosen = by_method.loc["genex"]
            axes.plot(
                chosen.mean_cost,
                chosen.value,
                "*",
                color=report.looks.of("genex").colour,
                markersize=9,
                label="Chosen on validation rows",
            )
    add_legend(figure)
    return figure


def against_batches(report: Report, datasets: list[str]) -> pd.DataFrame:
    """GENEX beside the two batch baselines under the same hard budget, with paired margins."""
    rows = report.rows(dataset=datasets, metric="accuracy", budget_kind="hard")
    table = []
    indexed = rows.set_index(["dataset", "seed", "budget", "method"])
    for _, row in rows[rows.method == "genex"].iterrows():
        columns = ["dataset", "seed", "budget", "mean_cost", "max_cost", "mean_rounds"]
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
