"""Draw one figure from its own runs, and write their scores, checks and claims beside it."""

from pathlib import Path

from reproduction.claims.checks import checks
from reproduction.claims.comparisons import comparisons
from reproduction.claims.ledger import ledger
from reproduction.figures.catalogue import draw, draw_companion
from reproduction.figures.shown import Shown
from reproduction.report.spend import spend_for_same_quality
from reproduction.results import Report, gather, write_table
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import FigureSpec


def work(spec: FigureSpec, inputs: Inputs, output: Path) -> list[Path]:
    folder = output.parent
    report = Report(folder.parent, gather(folder.parent, inputs["scores"]), spec.tables.looks)
    shown = Shown.of(spec.drawing, report, ledger(report, spec.tables.claims), spec.contents)
    pdf = folder / f"{spec.name}.pdf"
    draw(shown, output, pdf)
    written = [pdf, write_table(report.curves, folder / f"{spec.name}.csv")]
    companions = [folder / f"{spec.name}-companion.{kind}" for kind in ("png", "pdf")]
    if draw_companion(shown, *companions):
        written += companions
    else:
        for companion in companions:
            companion.unlink(missing_ok=True)
    for name, table in (checks(report) | {"claims": shown.ledger}).items():
        written.append(write_table(table, folder / f"{spec.name}-{name}.csv"))

    where_they_apply = {
        "comparisons": comparisons(report, spec.tables.added_methods),
        "same_quality": spend_for_same_quality(report),
    }
    for name, table in where_they_apply.items():
        path = folder / f"{spec.name}-{name}.csv"
        if table.empty:
            path.unlink(missing_ok=True)  # it is from a method that has since been removed
        else:
            written.append(write_table(table, path))
    return written
