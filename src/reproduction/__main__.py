"""The command behind ``./run settings``."""

import argparse
import sys

from reproduction.plan.runs import describe


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run settings", description="Print a run's resolved settings, defaults included."
    )
    parser.add_argument("tier")
    parser.add_argument("run", metavar="DATASET[/METHOD]")
    arguments = parser.parse_args()
    try:
        print(describe(arguments.tier, arguments.run), end="")
    except ValueError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
