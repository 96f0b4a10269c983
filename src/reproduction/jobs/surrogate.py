"""Fit one surrogate."""

from pathlib import Path

from afakit._core.surrogate import SURROGATES
from afakit._training.runtime import running_on
from afakit.policies._fitting import fit_surrogate
from reproduction.fitting.rows import load_problem, load_rows
from reproduction.fitting.stored import save_surrogate
from reproduction.fitting.usage import Stopwatch
from reproduction.specs.fitting import Inputs, SurrogateSpec


def work(spec: SurrogateSpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    model = SURROGATES[spec.surrogate]
    settings = model.make_settings(spec.settings)
    watch = Stopwatch()
    with running_on(spec.device, spec.seed, model):
        train, valid = load_rows(data, "train"), load_rows(data, "valid")
        surrogate = fit_surrogate(model, settings, load_problem(data), train, valid)
    watch.fitted()
    save_surrogate(output, spec, surrogate, watch.usage())
