"""The default method against forward selection and GDFS: python benchmarks/peers.py [DATASET...]

Five splits each, with a fifth of the rows for testing. All methods get the same training and
validation rows, and one thread. `--out FILE` also writes every split's scores as CSV.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sklearn.ensemble  # noqa: F401  (so that no method is charged for importing it)
import torch
from threadpoolctl import threadpool_limits

from afakit import datasets, evaluation
from afakit._core.evaluator import Variant
from afakit._estimators.auto import train_policy
from afakit._estimators.options import Options
from afakit._preprocessing.split import TEST, split, units
from afakit._stats.metrics import (
    best_cutoff,
    calibration_error,
    estimate,
    headline_metric,
    task_tallies,
)
from afakit._training.runtime import running_on
from afakit.evaluation import Prepared, evaluate
from afakit.policies import Policy
from afakit.policies._base import POLICIES, spending_rule
from afakit.policies._fitting import fit_policy


class Study(NamedTuple):
    task: str
    budgets: tuple[int, ...]
    peers: tuple[str, ...] = ("forward",)
    class_weight: str | None = None


STUDIES = {
    "spambase": Study("classification", (3, 5, 10), ("forward", "gdfs")),
    "grid": Study("classification", (4, 6, 8)),
    "physionet": Study("classification", (3, 5, 10), class_weight="balanced"),
    "housing": Study("regression", (1, 3, 5)),
    "wine": Study("regression", (1, 3, 5)),
}
STOPS: list[tuple[np.ndarray, np.ndarray]] = []  # per split: confidence at the stop, and if right


def prepared(dataset: datasets.Dataset, study: Study, seed: int) -> Prepared:
    """A fifth for testing, and then a fifth of the rest for validation, as `fit` takes."""
    strata = dataset.y if study.task == "classification" else np.zeros(len(dataset.y))
    side = split(units(dataset.X.to_numpy(), dataset.subjects), strata, (0.2, 0.2), seed)
    held_out = replace(dataset, is_test=side == TEST)
    return evaluation.prepare(held_out, study.task, class_weight=study.class_weight, seed=seed)


def scores(policy: Policy, data: Prepared, budgets: tuple[int, ...]) -> Iterator[dict]:
    task = data.problem.task
    metric = headline_metric(task)
    on_valid = policy.per_budget(data.valid, budgets)
    for budget, trace in policy.per_budget(data.test, budgets).items():
        cutoff = best_cutoff(task, on_valid[budget].prediction, data.valid.y)
        known = data.problem.per_feature(trace.asked)
        tally = task_tallies(task, trace.prediction, data.test.y, known, cutoff)[metric]
        yield {"budget": budget, "metric": metric, "value": estimate(metric, tally)[0]}


def one_split(name: str, dataset: datasets.Dataset, seed: int) -> Iterator[dict]:
    study = STUDIES[name]
    data = prepared(dataset, study, seed)
    most = max(study.budgets)
    started = time.process_time()
    trained = train_policy(data, Options(max_budget=most), seed)
    auto = trained.policy
    auto.stop_rule = spending_rule(auto)
    fitted = {"auto": (auto, time.process_time() - started)}
    for peer in study.peers:
        kind = POLICIES[peer]
        settings = kind.make_settings({})
        started = time.process_time()
        with running_on("cpu", seed):
            policy = fit_policy(kind, settings, data.problem, auto.goal, data.train, data.valid)
        fitted[peer] = (policy, time.process_time() - started)

    for method, (policy, seconds) in fitted.items():
        about = {"dataset": name, "seed": seed, "method": method, "fit_seconds": seconds}
        yield from (about | score for score in scores(policy, data, study.budgets))
    if name == "spambase":
        with_own_stop = Variant(auto, trained.stop, auto.surrogate)
        confidence, answer = evaluate(with_own_stop, data.test, most).prediction.max(1)
        STOPS.append((confidence.numpy(), (answer == data.test.y).numpy()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(STUDIES))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--out", type=Path)
    options, rows = parser.parse_args(), []
    torch.set_num_threads(1)
    for name in options.datasets:
        data = datasets.load(name)
        with threadpool_limits(1):
            found = [row for seed in options.seeds for row in one_split(name, data, seed)]
        rows, frame = rows + found, pd.DataFrame(found)
        means = frame.pivot_table("value", "method", "budget")
        means["fit_seconds"] = frame.groupby("method").fit_seconds.mean()
        print(f"\n{name}: mean test {frame.metric[0]} by budget\n{means.round(4)}", flush=True)
    if STOPS:
        each = np.round([calibration_error(*stop) for stop in STOPS], 3)
        pooled = calibration_error(*map(np.concatenate, zip(*STOPS, strict=True)))
        print(f"\nspambase: calibration error where auto stops {pooled:.4f}; by split {each}")
    if options.out:
        pd.DataFrame(rows).to_csv(options.out, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
