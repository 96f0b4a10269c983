"""Measure the surrogates of one data set, and a linear Gaussian model, on validation rows."""

from pathlib import Path

from afakit._training.runtime import running_on
from reproduction import score_file
from reproduction.fitting.rows import load_problem, load_rows
from reproduction.fitting.stored import load_surrogate
from reproduction.scoring.surrogate_quality import (
    LinearGaussian,
    linear_quality,
    quality_of,
    subset_sizes,
)
from reproduction.specs.fitting import Inputs
from reproduction.specs.scoring import QualitySpec


def work(spec: QualitySpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    with running_on("cpu", spec.seed):
        problem, train, valid = (
            load_problem(data),
            load_rows(data, "train"),
            load_rows(data, "valid"),
        )
        measured = (train, valid, valid, spec.budget, spec.seed)
        qualities = {LinearGaussian.name: linear_quality(problem, *measured)}
        for file in inputs["surrogate"]:
            surrogate = load_surrogate(file, problem)
            qualities[surrogate.name] = quality_of(surrogate, *measured)
    small, large = subset_sizes(problem)
    about = {"task": problem.task.name, "small": small, "large": large, "budget": spec.budget}
    rows = [
        {"dataset": spec.dataset, "surrogate": name} | about | quality._asdict()
        for name, quality in qualities.items()
    ]
    score_file.write(output, {"rows": rows}, {})
