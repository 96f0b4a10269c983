"""``afakit cross-validate``."""

from afakit._cli.options import Training
from afakit._cli.output import progress_bar
from afakit._cli.results import Wanted, present
from afakit._cli.training import read_and_describe
from afakit._estimators.cross_validation import judge_in_folds
from afakit._tables.notes import about


def cross_validate_file(command: Training, folds: int, wanted: Wanted) -> None:
    wanted.check(command.data, command.costs)
    model, table, schema, _ = read_and_describe(command)
    with about(command.data):
        question = wanted.question(
            schema, command.data, command.sheet, table.targets, table.features.index
        )
        result = judge_in_folds(
            model, schema, table.features, table.y, table.subjects, folds, question, progress_bar
        )
    present(result, wanted)
