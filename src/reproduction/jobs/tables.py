"""Write the tables that notebooks read."""

from pathlib import Path

from afakit._storage.files import write_text
from reproduction.claims.checks import checks
from reproduction.claims.comparisons import comparisons
from reproduction.claims.ledger import ledger, verdicts
from reproduction.results import LOOKS_FILE, Report, gather, surrogate_quality, write_table
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import TablesSpec


def work(spec: TablesSpec, inputs: Inputs, output: Path) -> list[Path]:
    folder = output.parent.parent  # the output is a stamp
    tables = gather(folder.parent, inputs["scores"])
    report = Report(folder.parent, tables, spec.looks)
    named = tables._asdict() | checks(report)
    named["comparisons"] = comparisons(report, spec.added_methods)
    named["surrogates"] = surrogate_quality(inputs["quality"])
    named["claims"] = ledger(report, spec.claims)
    named["verdicts"] = verdicts(named["claims"])
    written = [write_table(table, folder / f"{name}.csv") for name, table in named.items()]
    write_text(folder / LOOKS_FILE, spec.looks.model_dump_json(indent=1) + "\n")
    output.touch()
    return [*written, folder / LOOKS_FILE]
