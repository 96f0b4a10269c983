"""Write the tables that notebooks read."""

from pathlib import Path

from afakit._storage.files import write_text
from reproduction.claims.checks import checks
from reproduction.claims.comparisons import comparisons
from reproduction.claims.ledger import ledger, write_ledger
from reproduction.claims.wording import claims_table
from reproduction.results import LOOKS_FILE, Report, gather, write_table
from reproduction.specs.fitting import Inputs
from reproduction.specs.report import TablesSpec


def work(spec: TablesSpec, inputs: Inputs, output: Path) -> list[Path]:
    folder = output.parent.parent  # the output is a stamp
    tables = gather(folder.parent, inputs["runs"], inputs["surrogates"], inputs["trials"])
    report = Report(folder.parent, tables, spec.looks)
    named = tables._asdict() | checks(report)
    named["comparisons"] = comparisons(report, spec.added_methods)
    judged = ledger(report, spec.roles)
    named["claims"] = claims_table(judged)
    written = [write_table(table, folder / f"{name}.csv") for name, table in named.items()]
    write_text(folder / LOOKS_FILE, spec.looks.model_dump_json(indent=1) + "\n")
    output.touch()
    return [*written, write_ledger(judged, folder), folder / LOOKS_FILE]
