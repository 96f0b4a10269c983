"""What GENEX's generator contributes: python benchmarks/genex_generator.py [DATASET ...]

Every case has the same start O. GENEX finds a batch U, and is made to put the groups that it
misses least into V. Three classifiers are then tuned alike: with V left out, generated and queried.
This is repeated with a better-trained generator, and with a larger start. All scores are of
validation rows.
"""

import argparse
import time
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import torch
from sklearn.ensemble import HistGradientBoostingRegressor
from torch import Tensor

from afakit import datasets
from afakit._core.environment import Environment
from afakit._core.problem import Problem, Rows
from afakit._core.surrogate import Surrogate
from afakit._estimators.prepare import prepare
from afakit._stats.standard_errors import Z95, standard_error
from afakit._training import randomness
from afakit._training.runtime import running_on
from afakit.datasets._catalogue import catalogue
from afakit.policies._papers.genex import GenexSettings
from afakit.policies._papers.genex_classifier import (
    BucketClassifiers,
    BucketRows,
    Cases,
    Guesses,
    Situations,
)
from afakit.policies._papers.genex_generator import BetaVAE, explained_variance
from afakit.policies._papers.genex_search import BucketSearch, Plan
from afakit.surrogates._continuous import balanced_noise


class Setup(NamedTuple):
    start_sizes: tuple[int, ...]  # random groups that are given, beside any of price 0
    budget: int
    settings: dict[str, Any]


COMMON = {
    "network_steps": 800,
    "network_batch": 128,
    "network_learning_rate": 0.005,
    "final_steps": 400,
    "delta": 0.95,
    "shortlist": 6,
    "retrain_steps": 3,
    "retrain_rate_share": 0.05,
    "most_generated": 4,
    "tolerance": 1e6,  # V is filled whatever that loses
}
SETUPS = {
    # The positive control: its two waves are functions of the start.
    "regimes": Setup((0,), 12, {"most_generated": 2, "generator_noise": 0.03, "beta": 0.2}),
    "disease": Setup((10, 50), 5, {"jitter": 0.5, "network_dropout": 0.3}),
    "spambase": Setup((3, 25), 4, {"jitter": 0.1, "network_width": 64}),
    "mnist28": Setup((10, 100), 12, {}),
    "fashion_patches": Setup((3, 25), 3, {}),
}
GENERATORS = {
    "short": {"generator_steps": 400},
    "long": {"generator_steps": 2000},
}
TRAINING_ROWS = 20_000


class Experiment:
    """One data set under one start."""

    def __init__(self, problem: Problem, train: Rows, valid: Rows, setup: Setup, size: int) -> None:
        free = problem.is_free | (randomness.randperm(problem.n_groups) < size)
        self.problem = problem
        self.budget = setup.budget
        self.settings = GenexSettings(**COMMON | setup.settings)
        self.start = problem.per_feature(free)
        self.train = replace(train, free=free.expand(len(train), -1))
        self.valid = replace(valid, free=free.expand(len(valid), -1))
        self.predictor = BucketClassifiers(problem, self.settings)
        self.predictor.pretrain(self.train, self.valid, self.budget)
        self.plan: Plan | None = None  # found with the first generator, and kept for the others

    def run(self, generator_settings: dict[str, Any]) -> dict[str, str]:
        generator = BetaVAE(self.problem, self.settings.model_copy(update=generator_settings))
        generator.fit(self.train, self.valid, self.budget)
        trust = explained_variance(generator.draw(self.valid.x, self.start), self.valid.x)
        train, valid = (self._bucket(rows, generator, trust) for rows in (self.train, self.valid))
        if self.plan is None:
            search = BucketSearch(self.predictor.shared, self.settings, train)
            search.grow_u(self.budget)
            self.plan = search.plan(self.budget)

        u, v = self.plan
        nothing = torch.zeros_like(u)
        arms = {"left out": (u & ~v, nothing), "generated": (u & ~v, v), "queried": (u, nothing)}
        losses = {}
        for name, (queried, generated) in arms.items():
            situations = Situations(
                *self.problem.per_feature(torch.stack([queried, generated]))[:, None]
            )
            with randomness.seeded(0):  # the three see the same batches
                self.predictor.add_bucket(self.predictor.shared, situations, train, valid)
            losses[name] = self._losses(queried, generated, generator, trust)
        return {
            "R² of V": f"{trust[self.problem.per_feature(v)].mean():.2f}",
            "loss without V": f"{losses['left out'].mean():.3f}",
            "saved by generating": with_margin(losses["left out"] - losses["generated"]),
            "saved by querying": with_margin(losses["left out"] - losses["queried"]),
        }

    def explained_by_trees(self) -> str:
        """How much of V the start can tell at all, by boosted trees for each feature."""
        assert self.plan is not None
        v = self.problem.per_feature(self.plan.generated)
        guesses = []
        for target in self.train.x[:, v].T:
            trees = HistGradientBoostingRegressor(max_iter=50, max_leaf_nodes=15, random_state=0)
            trees.fit(self.train.x[:, self.start], target)
            guesses.append(torch.as_tensor(trees.predict(self.valid.x[:, self.start])))
        return f"{explained_variance(torch.stack(guesses, dim=1), self.valid.x[:, v]).mean():.2f}"

    def _bucket(self, rows: Rows, generator: BetaVAE, trust: Tensor) -> BucketRows:
        generated = self.problem.spread(generator.draw(rows.x, self.start))
        cases = Cases.of(self.problem, rows)
        cases = replace(cases, start=self.start, generated=generated, trust=trust)
        return BucketRows(cases, torch.ones(len(rows), dtype=torch.bool))

    @torch.no_grad()
    def _losses(
        self, queried: Tensor, generated: Tensor, generator: BetaVAE, trust: Tensor
    ) -> Tensor:
        """Each validation row's, under the classifier that was tuned last."""
        problem = self.problem
        rows = self.valid
        view = Environment(problem, rows.x, rows.free, paid=queried.expand(len(rows), -1)).view
        noise = balanced_noise(self.settings.draws, self.settings.latent)
        drawn = generator(view.values, view.known & self.start, noise[:, None])
        guessed = problem.per_feature(generated).expand_as(rows.x)
        guesses = Guesses(problem.spread(drawn), guessed, trust.expand_as(rows.x))
        last = torch.full((len(rows),), len(self.predictor.tuned) - 1)
        belief = Surrogate(problem).start(len(rows)).seeing(view)
        return problem.task.loss(self.predictor.eval()(belief, last, guesses), rows.y)


def with_margin(paired: Tensor) -> str:
    return f"{paired.mean():+.3f} ± {Z95 * standard_error(paired.numpy()):.3f}"


def results_on(name: str) -> list[dict[str, Any]]:
    _, data = prepare(datasets.load(name), "classification", catalogue()[name].split)
    setup = SETUPS[name]
    results = []
    for size in setup.start_sizes:
        with running_on("cpu", 0):
            train = data.train.at_most(TRAINING_ROWS)
            experiment = Experiment(data.problem, train, data.valid, setup, size)
            scores = {label: experiment.run(settings) for label, settings in GENERATORS.items()}
        about = {"data": name, "start": size, "R² by trees": experiment.explained_by_trees()}
        results += [about | {"generator": label} | found for label, found in scores.items()]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(SETUPS), help=", ".join(SETUPS))
    torch.set_num_threads(1)
    for name in parser.parse_args().datasets:
        print(pd.DataFrame(results_on(name)).to_string(index=False), flush=True)
    print(f"{time.process_time():.0f} processor seconds")


if __name__ == "__main__":
    main()
