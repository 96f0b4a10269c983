"""The results and the claims behind one figure."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from reproduction.claims.measures import preferring
from reproduction.results import Report
from reproduction.specs.fitting import NONE
from reproduction.specs.report import Contents, Looks

AGENT = "gsmrl_paper"  # whom the figures of single cases and of seeds follow


def as_compared(rows: pd.DataFrame) -> pd.DataFrame:
    """In an arm, a run's stops if it has any. Outside the arms, its hard budgets if it has any."""
    is_outside = rows.arm == NONE
    kept = preferring("hard", rows[is_outside]), preferring("soft", rows[~is_outside])
    return rows[rows.index.isin([*kept[0].index, *kept[1].index])]


def as_peers(rows: pd.DataFrame) -> pd.DataFrame:
    """Random order is only a floor for the others, and needs no stop."""
    return rows[(rows.method != "random") | (rows.budget_kind != "soft")]


def _is_for_table_d2(rows: pd.DataFrame) -> pd.Series:
    """That stop is the one without an α, in a run whose other stops have one."""
    has_tuned_stops = rows.file.isin(rows.file[rows.alpha.notna()])
    return (rows.budget_kind == "soft") & rows.alpha.isna() & has_tuned_stops


@dataclass(frozen=True)
class Shown:
    name: str
    report: Report
    ledger: pd.DataFrame
    contents: Contents
    all_rows: pd.DataFrame  # of the metric that is plotted, in the order of the configuration

    @classmethod
    def of(cls, name: str, report: Report, ledger: pd.DataFrame, contents: Contents) -> Self:
        """A run that the figure needs and lacks is an error."""
        for dataset in contents.units:
            for method in contents.methods:
                report.rows(dataset=dataset, arm=contents.arm, method=method)
        methods = contents.every_method
        rows = report.rows(dataset=list(contents.units), method=methods)
        rows = rows.assign(headline=rows.dataset.map(contents.metrics.get).fillna(rows.headline))
        rows = rows[rows.metric == rows.headline]
        if absent := contents.units.keys() - set(rows.dataset):
            raise LookupError(f"There is no score of {min(absent)} in the metric of {name}.")
        if contents.arm == NONE:
            rows = rows[rows.arm == NONE]
        else:
            rows = rows[(rows.arm != NONE) | rows.method.isin(contents.companion)]
        for column, order in {"method": methods, "dataset": list(contents.units)}.items():
            rows = rows.iloc[rows[column].map(order.index).argsort(kind="stable")]
        return cls(name, report, ledger, contents, rows[~_is_for_table_d2(rows)])

    @property
    def looks(self) -> Looks:
        return self.report.looks

    @property
    def units(self) -> dict[str, str]:
        """What cost counts, by data set."""
        return self.contents.units

    @property
    def unit(self) -> str:
        return next(iter(self.units.values()))

    @property
    def rows(self) -> pd.DataFrame:
        """Those of its main picture."""
        rows, contents = self.all_rows, self.contents
        is_listed = rows.method.isin(contents.methods + contents.optional)
        return rows[is_listed & (rows.arm == contents.arm)]

    def claims(self, *, in_its_arm: bool = True) -> pd.DataFrame:
        """Its rows of the ledger: those of its main picture, or else those of the other arms."""
        rows = self.ledger[self.ledger.figure == self.name]
        return rows[(rows.arm == self.contents.arm) == in_its_arm]

    def example(self, method: str) -> pd.Series:
        """In the first seed: the agent at its lowest α and top cap, or a rival near that cost."""
        rows = self.rows[self.rows.seed == self.rows.seed.min()]
        agents = rows[rows.method == AGENT]
        agent = agents.sort_values(["alpha", "budget"], ascending=[True, False]).iloc[0]
        if method == AGENT:
            return agent
        own = rows[rows.method == method]
        return own.loc[(own.mean_cost - agent.mean_cost).abs().idxmin()]
