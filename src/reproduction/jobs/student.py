"""Fit the student, the one surrogate that folds its training rows. It needs their units for that.

It is apart from `surrogate`, whose code is in the key of every run of the papers.
"""

from dataclasses import replace
from pathlib import Path

import torch

from afakit._storage import arrays as storage
from afakit._training.runtime import running_on
from afakit.policies._fitting import fit_surrogate
from afakit.surrogates._student.model import Student
from reproduction.fitting.rows import load_problem, load_rows
from reproduction.fitting.stored import save_surrogate
from reproduction.fitting.usage import Stopwatch
from reproduction.specs.fitting import Inputs, SurrogateSpec


def work(spec: SurrogateSpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    settings = Student.make_settings(spec.settings)
    _, units = storage.read(data, "units/")
    watch = Stopwatch()
    with running_on(spec.device, spec.seed, Student):
        train = replace(load_rows(data, "train"), unit=torch.as_tensor(units["train"]))
        valid = load_rows(data, "valid")
        student = fit_surrogate(Student, settings, load_problem(data), train, valid)
    watch.fitted()
    save_surrogate(output, spec, student, watch.usage())
