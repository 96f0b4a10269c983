"""The results and the claims behind one figure."""

import itertools
from dataclasses import dataclass
from typing import Self

import pandas as pd

from reproduction.claims.claims import PAPERS_SURROGATES
from reproduction.claims.ledger import by_claim
from reproduction.results import Report
from reproduction.specs.report import Contents, Looks


def counted_in(ledger: pd.DataFrame, figure: str) -> pd.DataFrame:
    """The rows behind the overall verdicts of one figure's claims."""
    claims = by_claim(ledger[ledger.figure == figure])
    return pd.concat(claims) if claims else ledger[:0]


def on_the_papers_surrogates(rows: pd.DataFrame) -> pd.DataFrame:
    """Another surrogate stands in only where a method has no run on the paper's."""
    is_papers = rows.surrogate.isin(PAPERS_SURROGATES)
    has_papers = is_papers.groupby([rows.dataset, rows.method]).transform("any")
    return rows[is_papers | ~has_papers]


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
                report.rows(dataset=dataset, method=method)
        methods = contents.every_method
        rows = report.rows(dataset=list(contents.units), method=methods)
        rows = rows.assign(headline=rows.dataset.map(contents.metrics.get).fillna(rows.headline))
        rows = rows[rows.metric == rows.headline]
        if absent := contents.units.keys() - set(rows.dataset):
            raise LookupError(f"There is no score of {min(absent)} in the metric of {name}.")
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
        """The paper's methods in the paper's configuration."""
        in_paper = self.all_rows.method.isin(self.contents.methods + self.contents.optional)
        return on_the_papers_surrogates(self.all_rows[in_paper])

    @property
    def claims(self) -> pd.DataFrame:
        return counted_in(self.ledger, self.name)

    def own_claims(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of our own claims whose two methods are both among these rows."""
        claims = counted_in(self.ledger, "")
        drawn = set(zip(rows.dataset, rows.method, strict=True))
        are_drawn = [
            set(itertools.product(claim.datasets, (claim.method, claim.rival))) <= drawn
            for claim in claims.itertuples()
        ]
        return claims.loc[are_drawn]

    def returns(self, rows: pd.DataFrame) -> pd.DataFrame:
        """At those of the points where the policy stops by itself."""
        points = rows.loc[rows.budget_kind == "soft", ["file", "point"]]
        curves = self.report.curves
        return points.merge(curves[curves.metric == "return"])

    def example(self, method: str) -> pd.Series:
        """Where the method stops at the lowest α, for the first seed."""
        rows = self.rows[(self.rows.method == method) & (self.rows.budget_kind == "soft")]
        return rows.sort_values(["alpha", "seed"]).iloc[0]
