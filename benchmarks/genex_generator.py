"""What GENEX's generators contribute: python benchmarks/genex_generator.py [DATASET ...]

Every case has the same start. GENEX finds a batch U, and is made to put the groups that it misses
least into V. With that plan fixed, classifiers are tuned alike: with V left out, generated from the
start, generated from the start and the queried features, and queried. Scores are of validation
rows. Margins are paired 95% intervals over those rows, and leave out the noise of training.
"""

import argparse
import time
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import torch
from torch import Tensor

from afakit import datasets
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Problem, Rows
from afakit._estimators.prepare import prepare
from afakit._stats.standard_errors import Z95, standard_error
from afakit._training import randomness
from afakit._training.runtime import running_on
from afakit.datasets._catalogue import catalogue
from afakit.policies._papers.genex import Genex, GenexSettings
from afakit.policies._papers.genex_classifier import BatchClassifier, Bucket, BucketRows
from afakit.policies._papers.genex_search import Plan


class Setup(NamedTuple):
    start_size: int  # random groups that are given, beside any of price 0
    budget: int
    settings: dict[str, Any]


COMMON: dict[str, Any] = {
    "clustering": "single",
    "network_steps": 800,
    "network_batch": 128,
    "network_learning_rate": 0.005,
    "final_steps": 400,
    "generator_steps": 2000,
    "delta": 0.95,
    "shortlist": 8,
    "retrain_steps": 3,
    "retrain_rate_share": 0.05,
    "most_generated": 4,
    "tolerance": 1e6,  # V is filled whatever that loses
    "threshold": 0,
}
SETUPS = {
    # The positive control: its two waves are functions of the start.
    "regimes": Setup(0, 12, {"most_generated": 2, "generator_noise": 0.03, "beta": 0.2}),
    "disease": Setup(10, 5, {"jitter": 0.5, "network_dropout": 0.3}),
    "spambase": Setup(3, 4, {"jitter": 0.1, "network_width": 64}),
    "mnist28": Setup(10, 47, {"most_generated": 40, "groups_per_step": 5, "latent": 50, "beta": 0}),
    "fashion_patches": Setup(3, 3, {}),
}
TRAINING_ROWS = 20_000


class GivenPlan(Genex):
    """GENEX with one bucket, whose plan is not searched for."""

    plan: Plan
    pretrained: BatchClassifier

    def _plan_bucket(self, number: int, train: BucketRows, valid: BucketRows) -> Bucket:
        self.chosen[number, 0], self.generated[number, 0] = self.plan
        self.trust[number, 0] = self._trust(self.plan, valid.cases)
        return Bucket(self.pretrained, self._situations(number), train, valid)


def results(problem: Problem, train: Rows, valid: Rows, setup: Setup) -> pd.DataFrame:
    settings = COMMON | setup.settings
    searched = Genex(problem, Goal(setup.budget), None, GenexSettings(**settings))
    searched.fit(train, valid)
    u, v = searched.chosen[0, 0], searched.generated[0, 0]
    nothing = torch.zeros_like(v)
    unused = {"generator_steps": 1}
    arms: dict[str, tuple[Plan, dict[str, Any]]] = {
        "left out": (Plan(u & ~v, nothing), unused),
        "generated from the start": (Plan(u, v), {"generator_reads_queried": False}),
        "generated from what is queried too": (Plan(u, v), {"generator_reads_queried": True}),
        "queried": (Plan(u, nothing), unused),
    }
    losses, table = {}, []
    for arm, (plan, changes) in arms.items():
        own = Genex.make_settings(settings | changes | {"network_steps": 0})
        policy = GivenPlan(problem, Goal(setup.budget), None, own)
        policy.plan, policy.pretrained = plan, searched.predictor.shared
        policy.fit(train, valid)
        losses[arm] = problem.task.loss(evaluate(policy, valid).prediction, valid.y)
        table.append(
            {
                "V": arm,
                "R²": policy.trust[0, 0, problem.per_feature(plan.generated)].mean().item(),
                "loss": losses[arm].mean().item(),
                "saved against leaving V out": with_margin(losses["left out"] - losses[arm]),
            }
        )
    return pd.DataFrame(table).round(3)


def with_margin(paired: Tensor) -> str:
    return f"{paired.mean():+.3f} ± {Z95 * standard_error(paired.numpy()):.3f}"


def results_on(name: str) -> pd.DataFrame:
    _, data = prepare(datasets.load(name), "classification", catalogue()[name].split)
    setup = SETUPS[name]
    with running_on("cpu", 0):
        free = randomness.randperm(data.problem.n_groups) < setup.start_size
        train, valid = (
            replace(rows, free=free.expand(len(rows), -1))
            for rows in (data.train.at_most(TRAINING_ROWS), data.valid)
        )
        return results(data.problem, train, valid, setup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(SETUPS), help=", ".join(SETUPS))
    torch.set_num_threads(1)
    for name in parser.parse_args().datasets:
        print(name, results_on(name).to_string(index=False, na_rep=""), sep="\n", flush=True)
    print(f"{time.process_time():.0f} processor seconds")


if __name__ == "__main__":
    main()
