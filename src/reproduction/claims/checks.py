"""The tables that say whether runs are fit to be compared."""

import pandas as pd

from reproduction.claims.controls import controls
from reproduction.claims.learning import learning
from reproduction.claims.stops import stops
from reproduction.results.report import Report


def checks(report: Report) -> dict[str, pd.DataFrame]:
    return {"controls": controls(report), "learning": learning(report), "stops": stops(report)}
