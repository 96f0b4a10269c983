"""Ways to read a user's file: through the reader alone, or through the commands."""

import csv
import io
import json
from pathlib import Path

from helpers import afakit

from afakit import load
from afakit._estimators.estimators import ESTIMATORS
from afakit._tables.frames import as_frame
from afakit._tables.infer_types import Conventions, infer_types
from afakit._tables.training_file import read_training_file

TABLES = Path(__file__).parent / "tables"


def read_file(path, target="class"):
    features, labels, *_ = read_training_file(path, target)
    values = infer_types(features, [], Conventions.of(features)).values
    return values.rename_axis(None), labels.values


def read(tmp_path, content):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_file(tmp_path / "file")


class Commands:
    """The commands, on one model and on the files of one folder."""

    def __init__(self, folder, model, method="greedy"):
        self.folder, self.model, self.method = folder, model, method

    def fit(self, file, target, *options, code=0):
        arguments = [self.folder / file, "--target", target, "--method", self.method, *options]
        return afakit("fit", *arguments, "--out", self.model, code=code).stderr

    def evaluate(self, file, *options):
        result = afakit("evaluate", self.model, self.folder / file, "--json", *options)
        self.said = result.stderr
        return json.loads(result.stdout)["results"][0]

    def next(self, file, *options):
        result = afakit("next", self.model, self.folder / file, *options)
        self.said = result.stderr
        return list(csv.DictReader(io.StringIO(result.stdout)))

    def ask(self, answers):
        """``answers`` are by column. Any other question gets "don't know"."""
        case, typed = load(self.model).start(budget=99), []
        while request := case.next():
            for name in request.features:
                typed.append(answers.get(name, "?"))
                case.observe({name: typed[-1]})
        return afakit("ask", self.model, "--budget", 99, typed="\n".join(typed) + "\n")

    def levels(self, column):
        return sorted(load(self.model)._model.schema.columns[column].levels)


def prepared(frame, y, task="classification", subjects=None, **settings):
    """The schema, the rows and the warnings of a table, without any training."""
    notes = []
    model = ESTIMATORS[task](**settings)
    schema, data = model._prepare(as_frame(frame), y, subjects, 0, notes.extend)
    return schema, data, " ".join(note.text for note in notes if note.is_warning)
