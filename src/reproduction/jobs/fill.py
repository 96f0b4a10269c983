"""Fill the gaps of the training rows out of fold, for the protocol ``missing: imputed``.

A surrogate has learned the labels of its own training rows, and so would fill their gaps with
values that give those labels away. It fills the validation and test rows, which it never saw.
"""

from dataclasses import replace
from pathlib import Path
from typing import get_args

from afakit._core.surrogate import SURROGATES
from afakit._training import randomness
from afakit._training.runtime import running_on
from afakit.policies._fitting import fit_surrogate
from reproduction.fitting.rows import Side, imputed, load_problem, load_rows, save_prepared
from reproduction.specs.fitting import Inputs, SurrogateSpec

FOLDS = 5


def work(spec: SurrogateSpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    model = SURROGATES[spec.surrogate]
    settings = model.make_settings(spec.settings)
    with running_on(spec.device, spec.seed, model):
        problem = load_problem(data)
        sides = {side: load_rows(data, side) for side in get_args(Side)}
        train = sides["train"]
        fold_of = train.random_folds(FOLDS)
        x = train.x.clone()
        for fold in fold_of.unique():
            inside = fold_of == fold
            with randomness.seeded(spec.seed):  # so that no fit depends on another's draws
                surrogate = fit_surrogate(model, settings, problem, train[~inside], sides["valid"])
                x[inside] = imputed(train.x[inside], surrogate)
    sides["train"] = replace(train, x=x)
    save_prepared(output, problem, sides)
