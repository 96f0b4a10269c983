"""The tables of the report's appendix."""

from pathlib import Path

import numpy as np
import pandas as pd

from reproduction.claims import wording
from reproduction.claims.measures import COST_ROUNDING, MIN_COST
from reproduction.figures.shown import AGENT
from reproduction.report import reasons
from reproduction.results import RUN, Report
from reproduction.specs.fitting import NONE
from reproduction.specs.scoring import PAPER

MAIN_METHODS = [AGENT, "jafa", "greedy", "eddi", "genex"]
ENCODERS = {
    "flat": "perceptron",
    "set_transformer": "set transformer",
    "set_lstm": "set LSTM",
    "summed": "sum over features",
}


def setup(report: Report) -> pd.DataFrame:
    """The sizes of each arm on each data set."""
    table = []
    for (arm, dataset), rows in report.curves[report.curves.arm != NONE].groupby(
        ["arm", "dataset"]
    ):
        entry = {"arm": arm, "dataset": dataset, "test_cases": wording.span(rows.n_test)}
        entry["seeds"] = wording.span(rows.groupby(RUN).seed.nunique())
        entry["transitions"] = wording.span(rows.transitions.dropna())
        for agent in (AGENT, "jafa"):
            used = rows.encoder[rows.method == agent].unique()
            heading = f"{report.looks.of(agent).label}'s encoder"
            entry[heading] = ", ".join(ENCODERS.get(name, name) for name in used)
        table.append(entry)
    return pd.DataFrame(sorted(table, key=lambda entry: entry["arm"] != PAPER))


def _leads(agent: pd.DataFrame, greedy: pd.DataFrame) -> list[float]:
    """In one seed: with the agent's own prediction, and with its surrogate's."""
    curve = greedy.groupby("mean_cost").value.mean()
    lowest = max(curve.index.min() - COST_ROUNDING, MIN_COST)
    points = agent[agent.mean_cost.between(lowest, curve.index.max() + COST_ROUNDING)]
    ours = points[["value", "surrogate_value"]].astype(float)
    if greedy.metric.iloc[0] == "rmse":
        ours, curve = -np.log(ours), -np.log(curve)
    return ours.sub(np.interp(points.mean_cost, curve.index, curve), axis=0).mean().tolist()


def purchases_and_head(report: Report, ledger: pd.DataFrame) -> pd.DataFrame:
    """GSMRL's lead over greedy, at the agent's own costs, and where it comes from.

    Greedy predicts with the same surrogate. So the lead that remains when the agent does so too
    is due to what it bought, and the rest to its prediction head.
    """
    pairs = ledger[(ledger.arm == PAPER) & (ledger.method == AGENT) & (ledger.rival == "greedy")]
    table = []
    for dataset in pairs.dropna(subset="effect").dataset.unique():
        rows = report.rows(dataset=dataset, arm=PAPER, metric="headline")
        agent, greedy = (
            dict(list(rows[rows.method == name].groupby("seed"))) for name in (AGENT, "greedy")
        )
        leads = np.array([_leads(agent[seed], greedy[seed]) for seed in agent if seed in greedy])
        if np.isnan(leads).any():  # leaving a seed out would pick among them
            continue
        scale = wording.scale_of(rows.metric.iloc[0])
        whole, bought = (round(scale.of(lead), 1) for lead in leads.mean(0))
        table.append(
            {
                "dataset": dataset,
                "unit": scale.whole_unit,
                "lead": whole,
                "from_purchases": bought,
                "from_the_head": round(whole - bought, 1),
                "seeds_whose_purchases_lead": f"{(leads[:, 1] > 0).sum()} of {len(leads)}",
            }
        )
    return pd.DataFrame(table)


def failed_controls(report: Report, controls: pd.DataFrame) -> pd.DataFrame:
    """Random order is its own control, so it is left out."""
    failed = controls[~controls.passes & ~controls.method.isin(["random", "random_batch"])]
    leads = [
        wording.lead(row) if pd.notna(row.effect) else "It buys all or nothing"
        for row in failed.itertuples()
    ]
    played = report.curves.groupby(RUN).transitions.max()  # two agents may share a label
    return failed[RUN].join(played, on=RUN).assign(lead=leads)


def processor_time(report: Report) -> pd.DataFrame:
    """Mean processor seconds of one surrogate, or of training and scoring one run."""
    jobs, looks = report.jobs, report.looks
    runs = jobs[(jobs.job == "run") & (jobs.arm == PAPER) & jobs.method.isin(MAIN_METHODS)]
    fits = jobs[jobs.job == "surrogate"].merge(runs[["dataset", "surrogate"]].drop_duplicates())
    names = [looks.of(name).label for name in runs.method]
    names += [looks.surrogates.get(name, name) for name in fits.surrogate]
    timed = pd.concat([runs, fits]).assign(name=names)
    table = timed.pivot_table("cpu_seconds", "dataset", "name", sort=False)
    return table.round().reset_index()


def tables(folder: Path, ledger: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Those that have rows, from a tier's ``report`` folder."""
    report = Report.load(folder)
    controls = pd.read_csv(folder / "controls.csv", dtype={"passes": bool})
    found = {
        "setup": setup(report),
        "purchases_and_head": purchases_and_head(report, ledger),
        "follow_ups": reasons.follow_ups(report, ledger),
        "adaptivity": reasons.adaptivity(report, ledger),
        "failed_controls": failed_controls(report, controls),
        "processor_time": processor_time(report),
    }
    return {name: table for name, table in found.items() if len(table)}
