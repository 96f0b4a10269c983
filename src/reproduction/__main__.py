"""The commands behind ``./run settings``, ``./run report`` and ``./run keep``."""

import argparse
import sys

from reproduction.plan.graph import Request, load_plan
from reproduction.plan.runs import describe
from reproduction.running.kept import keep


def _settings(arguments: argparse.Namespace) -> None:
    print(describe(arguments.tier, arguments.run), end="")


def _report(arguments: argparse.Namespace) -> None:
    from reproduction.redraw import redraw  # Jupyter is slow to import

    redraw(load_plan(arguments.tier), lambda text: print(text, flush=True))


def _keep(arguments: argparse.Namespace) -> None:
    keep(load_plan(arguments.tier), print)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run")
    commands = parser.add_subparsers(required=True)
    settings = commands.add_parser(
        "settings", description="Print a run's resolved settings, defaults included."
    )
    settings.add_argument("tier")
    settings.add_argument("run", metavar="DATASET[/METHOD]")
    settings.set_defaults(command=_settings)
    report = commands.add_parser(
        "report", description="Redraw the published report from its scores. Nothing is trained."
    )
    report.add_argument("tier", nargs="?", default=Request().tier)
    report.set_defaults(command=_report)
    keeping = commands.add_parser(
        "keep", description="Copy an unfinished run's scores to results/kept, for REUSE=1."
    )
    keeping.add_argument("tier", nargs="?", default=Request().tier)
    keeping.set_defaults(command=_keep)
    arguments = parser.parse_args()
    try:
        arguments.command(arguments)
    except ValueError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
