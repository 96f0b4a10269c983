"""The tables that say whether runs are fit to be compared."""

import pandas as pd

from afakit._reproduction.claims.controls import controls
from afakit._reproduction.claims.learning import learning
from afakit._reproduction.claims.stops import stops
from afakit._reproduction.results.report import Report


def checks(report: Report) -> dict[str, pd.DataFrame]:
    return {"controls": controls(report), "learning": learning(report), "stops": stops(report)}
