"""The default method against forward selection and GDFS: python benchmarks/peers.py [DATASET...]

Five splits each, with a fifth of the rows for testing. All methods get the same training and
validation rows, and one thread. `--out FILE` also writes every split's scores as CSV.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import sklearn.ensemble  # noqa: F401  (so that no method is charged for importing it)
import torch
from real_data import table
from threadpoolctl import threadpool_limits

from afakit import AcquisitionClassifier, AcquisitionRegressor
from afakit._datasets.splitting import TEST, split, units
from afakit._datasets.table import Table
from afakit._evaluation import evaluate
from afakit._experiments.operating_points import Point, summarise
from afakit._metrics import calibration_error
from afakit._modelling.intake import take_in
from afakit._policies.base import policy_type
from afakit._problem import Rows
from afakit._tasks import Regression
from afakit._training import seeded

STUDIES = {
    "spambase": (AcquisitionClassifier(), (3, 5, 10), ("forward", "gdfs")),
    "grid": (AcquisitionClassifier(), (4, 6, 8), ("forward",)),
    "physionet": (AcquisitionClassifier(class_weight="balanced"), (3, 5, 10), ("forward",)),
    "housing": (AcquisitionRegressor(), (1, 3, 5), ("forward",)),
    "wine": (AcquisitionRegressor(), (1, 3, 5), ("forward",)),
}
STOPS: list[tuple[np.ndarray, np.ndarray]] = []  # per split: confidence at the stop, and if right


def one_split(name: str, data: Table, seed: int) -> Iterator[dict]:
    model, budgets, peers = STUDIES[name]
    strata = data.y if model._task == "classification" else np.zeros(len(data.y))
    tested = split(units(data.x, data.subjects), strata, (0.2, 0.2), seed) == TEST
    frame = pd.DataFrame(data.x, columns=data.feature_names)
    groups = frame.columns.groupby(np.array(data.group_of)) if data.group_of else {}
    groups = {f"group {number}": list(names) for number, names in groups.items() if len(names) > 1}
    model.set_params(max_budget=max(budgets), feature_groups=groups, random_state=seed)
    started = time.process_time()
    fitted = model.fit(frame[~tested], data.y[~tested])._fitted
    policies = {"auto": (fitted.acting(max(budgets))[0], time.process_time() - started)}
    layout, train, valid = take_in(
        frame[~tested], data.y[~tested], None, model._task, model.get_params(), fitted.seed
    )
    for peer in peers:
        with seeded(seed):
            started, policy = (
                time.process_time(),
                policy_type(peer)(layout.problem, fitted.policy.goal),
            )
            policy.fit(train, valid)
        policies[peer] = (policy.eval(), time.process_time() - started)

    task, y = layout.problem.task, data.y[tested]
    y = (
        np.float32((y - task.centre) / task.scale)
        if isinstance(task, Regression)
        else layout.classes.searchsorted(y)
    )
    test, about = (
        Rows(layout.features(frame[tested]), torch.as_tensor(y)),
        {"dataset": name, "seed": seed},
    )
    for method, (policy, seconds) in policies.items():
        traces = [evaluate(policy, rows, max(budgets)) for rows in (valid, test)]
        for budget in budgets:
            point = Point("hard", budget, None, *(trace.capped(budget) for trace in traces))
            (row,) = (r for r in summarise(point, valid, test)[0] if r["metric"] == task.headline)
            scores = {"metric": row["metric"], "value": row["value"], "fit_seconds": seconds}
            yield about | {"method": method, "budget": budget} | scores
    if name == "spambase":
        confidence, answer = evaluate(fitted.policy, test, max(budgets)).prediction.max(1)
        STOPS.append((confidence.numpy(), (answer == test.y).numpy()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=list(STUDIES))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--out", type=Path)
    options, rows = parser.parse_args(), []
    torch.set_num_threads(1)
    for name in options.datasets:
        data = table(name)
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
