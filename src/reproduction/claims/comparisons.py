"""A newcomer against every other method on its data sets: ``comparisons.csv``."""

from collections.abc import Iterable, Iterator

import pandas as pd

from reproduction.claims import effects
from reproduction.claims.intervals import verdict
from reproduction.results.report import RUN, Report

COLUMNS = [*RUN, "rival", "rival_surrogate", "measure", "effect", "low", "high", "verdict"]
VERDICTS = {"holds": "better", "fails": "worse", "inconclusive": "inconclusive"}
NOT_MEASURED = "not measured"


def _effects(report: Report, ours: pd.DataFrame, theirs: pd.DataFrame) -> list[effects.Effect]:
    """All that can be measured between the two. If nothing can, one effect that says so."""
    if (theirs.budget_kind == "all").all():
        return [effects.against_all_features(report, ours, theirs)]
    tried = [effects.at_equal_cost(report, ours, theirs), effects.by_return(report, ours, theirs)]
    return [effect for effect in tried if effect.interval.is_measured] or tried[:1]


def _verdict(effect: effects.Effect) -> str:
    """Neither method claims to lead, so crossing curves count for neither."""
    if not effect.interval.is_measured:
        return NOT_MEASURED
    return "inconclusive" if effect.curves_cross else VERDICTS[verdict(effect.interval)]


def _rows(report: Report, method: str) -> Iterator[dict[str, object]]:
    curves = report.curves
    for run, ours in curves[curves.method == method].groupby(RUN):
        names = dict(zip(RUN, run, strict=True))
        others = curves[(curves.dataset == names["dataset"]) & (curves.method != method)]
        for (rival, surrogate), theirs in others.groupby(["method", "surrogate"]):
            for effect in _effects(report, ours, theirs):
                yield {
                    **names,
                    "rival": rival,
                    "rival_surrogate": surrogate,
                    "measure": effect.measure,
                    **effect.interval._asdict(),
                    "verdict": _verdict(effect),
                }


def comparisons(report: Report, methods: Iterable[str]) -> pd.DataFrame:
    """An effect is positive where the method leads. Its interval is paired, and of 95%."""
    rows = [row for method in methods for row in _rows(report, method)]
    return pd.DataFrame(rows, columns=COLUMNS)
