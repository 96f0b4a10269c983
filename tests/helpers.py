"""Small problems and quick settings that several test files share."""

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

from afakit._cli.main import app
from afakit._core.problem import Goal, Problem, Rows
from afakit._core.surrogate import SURROGATES
from afakit._core.tasks import Classification, Reconstruction, Regression
from afakit._training import randomness
from afakit.policies._base import POLICIES

TWO_CLASSES = Classification(("no", "yes"))

# Any policy or surrogate takes those of these that it knows.
QUICK = {
    "components": (2,),
    "tempering": (1.0,),
    "noise_floor": (0.05,),
    "rank": 2,
    "rounds": 6,
    "restarts": 1,
    "samples": 4,
    "steps": 25,
    "width": 16,
    "blocks": 1,
    "network_steps": 25,
    "following_steps": 10,
    "judge_steps": 25,
    "value_steps": 25,
    "network_width": 16,
    "mask_rows": 100,
    "transitions": 400,
    "pretraining_steps": 10,
    "generator_steps": 25,
    "final_steps": 10,
    "retrain_every": 2,
    "retrain_steps": 3,
    "fewest_rows": 30,
    "episodes": 32,
    "checks": 2,
    "encoder_width": 16,
    "embedding": 16,
    "per_class": 3,
    "most_epochs": 1,
    "stages": 2,
    "scoring_rounds": 2,
    "scored_rows": 1,
    "leaves": (4,),
    "stacked": True,
    "tree_rounds": 3,
}


def slow_except(quick_ones, values):
    """Parameters of a test, marked slow unless they or their names are among the quick ones."""
    names = [getattr(value, "name", value) for value in values]
    return [
        pytest.param(value, id=name, marks=() if name in quick_ones else pytest.mark.slow)
        for name, value in zip(names, values, strict=True)
    ]


def quick(model, **settings):
    known = model.settings_type.model_fields
    values = {k: v for k, v in QUICK.items() if k in known} | settings
    if model.__name__ == "ImageMixture":  # it has one tempering, and no list of them
        values["tempering"] = 0.3
    return model.settings_type(**values)


def problem_of(task, features, group_of=None, prices=None, **extra):
    group_of = tuple(group_of or range(features))
    prices = tuple(prices or [1.0] * (max(group_of) + 1))
    return Problem(task, tuple(f"x{n}" for n in range(features)), group_of, prices, **extra)


def task_of(name, features):
    tasks = [TWO_CLASSES, Regression(), Reconstruction(features)]
    return next(task for task in tasks if task.name == name)


def correlated_rows(task, count, features, missing=0.0):
    x = 0.7 * randomness.randn(count, 1) + 0.7 * randomness.randn(count, features)
    signal = x[:, 1] + x[:, -1] + 0.3 * randomness.randn(count)
    x = x.masked_fill(randomness.rand_like(x) < missing, torch.nan)
    return Rows(x, {"classification": (signal > 0).long(), "regression": signal}.get(task, x))


def fitted_surrogate(name, problem, train, valid=None, **settings):
    model = SURROGATES[name]
    surrogate = model(problem, quick(model, **settings))
    surrogate.fit(train, valid or train[:200])
    return surrogate.eval().requires_grad_(False)


def hide(x, shown):
    """The rows with only the columns in ``shown`` left."""
    return x.where(
        torch.isin(torch.arange(x.shape[1]), torch.tensor(shown, dtype=torch.long)), torch.nan
    )


COSTS = {"age": 0, "pain": 2, "lipids": 7.27, "scan": 5}
GROUPS = {"lipids": ["chol", "hdl"]}


def clinic(rows, seed=0):
    """A table with numbers, text, booleans and gaps, and its text labels."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "age": rng.normal(55 + 4 * ill, 9).round(),
            "pain": np.where(
                rng.random(rows) < 0.1 + 0.6 * ill, "sévère", rng.choice(["none", "mild"], rows)
            ),
            "smoker": rng.random(rows) < 0.3 + 0.2 * ill,
            "chol": rng.normal(5 + ill, 1).round(2),
            "hdl": rng.normal(1.4 - 0.2 * ill, 0.3).round(2),
            "scan": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(2.0 * ill, 1).round(2)),
            "noise": rng.normal(size=rows).round(2),
        }
    )
    return frame, pd.Series(np.where(ill, "ill", "well"), name="outcome")


def afakit(*arguments, typed=None, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=typed, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


# Just enough training to learn the contract's easy problems. Each method takes those that it has.
BRIEF = {
    "network_steps": 40,
    "following_steps": 20,
    "judge_steps": 60,
    "value_steps": 60,
    "network_width": 16,
    "network_learning_rate": 0.02,
    "mask_rows": 100,
    "stacked": True,
    "tree_rounds": 8,
    "tree_rows": 400,
    "scoring_rounds": 2,
    "scored_rows": 1,
    "leaves": (4,),
    "transitions": 2500,
    "episodes": 64,
    "learning_rate": 0.01,
    "pretraining_steps": 40,
    "checks": 2,
    "encoder": "flat",
    "encoder_width": 16,
    "embedding": 16,
    "reading_rounds": 1,
    "generator_steps": 25,
    "final_steps": 10,
    "retrain_steps": 3,
    "hyperplanes": 1,
    "width": 16,
    "most_epochs": 5,
    "stages": 2,
}


def built_in(registry):
    methods = registry.all().values()
    return [method for method in methods if method.__module__.startswith("afakit.")]


def trained(name, problem, rows, budget, surrogate=None, **settings):
    """A policy that is fitted on the rows, of which the last quarter validates."""
    method = POLICIES[name]
    policy = method(problem, Goal(budget), surrogate, method.settings_type(**settings))
    policy.fit(rows[: -len(rows) // 4], rows[-len(rows) // 4 :])
    return policy.eval()
