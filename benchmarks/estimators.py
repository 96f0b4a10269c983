"""The estimators with their defaults, against known marks: python benchmarks/estimators.py NAME...

heart    cross-validated accuracy, beside the best fixed set that each budget covers
gate     two tasks that need looking ahead, with auto and with gsmrl
pixels   MNIST 16x16 as a plain table: classification and reconstruction
"""

import itertools
import sys
import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold

from afakit import AcquisitionClassifier, InstanceRecognizer, datasets

HEART_BUDGETS = (4, 20, 35, 95, 110, 140, 200, 300)
HEART_CATEGORIES = ["cp", "restecg", "thal"]


def cost_of(tests: set[str], data: datasets.Dataset) -> float:
    fees = (fee for fee, sharing in data.shared_costs.values() if tests & set(sharing))
    return sum(data.costs[test] for test in tests) + sum(fees)


def fixed_sets(data: datasets.Dataset) -> Iterator[set[str]]:
    """Every choice among the tests that cost more than a question, with all the questions."""
    questions = {test for test, cost in data.costs.items() if cost <= 1}
    questions -= {test for _, sharing in data.shared_costs.values() for test in sharing}
    others = sorted(set(data.costs) - questions)
    for size in range(len(others) + 1):
        yield from (questions | set(chosen) for chosen in itertools.combinations(others, size))


def logistic_fits(data: datasets.Dataset, train: np.ndarray, test: np.ndarray) -> pd.DataFrame:
    """Each fixed set's cost, its Akaike criterion on the training rows, and its test accuracy."""
    x = pd.get_dummies(data.X, columns=HEART_CATEGORIES, prefix_sep="=", dtype=float)
    x = ((x - x.iloc[train].mean()) / x.iloc[train].std()).fillna(0)
    tests = np.array([name.partition("=")[0] for name in x.columns])
    fits = []
    for chosen in fixed_sets(data):
        columns = x.to_numpy()[:, np.isin(tests, list(chosen))]
        model = LogisticRegression(C=0.3).fit(columns[train], data.y[train])
        right = model.predict_log_proba(columns[train])[data.y[train, None] == model.classes_]
        criterion = columns.shape[1] - right.sum()
        fits.append((cost_of(chosen, data), criterion, model.score(columns[test], data.y[test])))
    return pd.DataFrame(fits, columns=["cost", "criterion", "accuracy"])


def heart(repeats: int = 10) -> None:
    data = datasets.load("heart")
    x, y = data.X, data.y
    results = []
    for train, test in RepeatedStratifiedKFold(n_repeats=repeats, random_state=0).split(x, y):
        model = AcquisitionClassifier(**data.settings | {"categorical": HEART_CATEGORIES})
        model.fit(x.iloc[train], y[train])
        fits = logistic_fits(data, train, test)
        for budget in (*HEART_BUDGETS, None):
            trace = model.acquire(x.iloc[test], budget)
            covered = fits[fits.cost <= (budget or np.inf)]
            best = covered.loc[covered.criterion.idxmin()]
            accuracy = np.mean(trace.prediction == y[test])
            results.append(
                (budget or np.inf, accuracy, trace.cost.mean(), best.accuracy, best.cost)
            )
    columns = ["budget", "afakit", "its cost", "best fixed set", "cost of that"]
    print(pd.DataFrame(results, columns=columns).groupby("budget").mean().round(3))
    print("With no budget, afakit stops by itself.")


def switch(rows: int = 10_000) -> tuple[np.ndarray, np.ndarray]:
    """Like Gate, in continuous numbers: one sign says which product's sign is the label."""
    x = np.random.default_rng(0).uniform(0.2, 1, size=(rows, 10))
    x *= np.random.default_rng(1).choice([-1, 1], size=x.shape)
    return x, np.where(x[:, 0] > 0, x[:, 1] * x[:, 2], x[:, 3] * x[:, 4]) > 0


def gate() -> None:
    data = datasets.load("gate")
    tasks = {"gate": (data.X.to_numpy(), data.y), "switch": switch()}
    for (name, (x, y)), method in itertools.product(tasks.items(), ("auto", "gsmrl")):
        started = time.process_time()
        model = AcquisitionClassifier(method).fit(x[:8000], y[:8000])
        seconds = time.process_time() - started
        trace = model.acquire(x[8000:])
        accuracy = np.mean(trace.prediction == y[8000:])
        print(f"{name}, {method}: {accuracy:.4f} with {trace.cost.mean():.2f}, fit {seconds:.0f} s")


def pixels() -> None:
    data = datasets.load("mnist16")
    x, test_x = data.X[~data.is_test], data.X[data.is_test]
    started = time.process_time()
    classifier = AcquisitionClassifier().fit(x, data.y[~data.is_test])
    seconds = time.process_time() - started
    trace = classifier.acquire(test_x)
    reward = np.mean(trace.prediction == data.y[data.is_test]) - trace.cost.mean() / x.shape[1]
    print(f"pixels, {classifier.method_}: reward {reward:.4f}, fit {seconds:.0f} s", flush=True)

    started = time.process_time()
    recognizer = InstanceRecognizer().fit(x)
    seconds = time.process_time() - started
    errors = []
    for budget in (10, 20, 30):
        squared = np.square(recognizer.acquire(test_x, budget).prediction - test_x.to_numpy())
        errors.append(np.sqrt(squared.sum(1).mean() / (x.shape[1] - budget)))
    print(f"pixels: RMSE of the rest at 10 / 20 / 30 {np.round(errors, 4)}, fit {seconds:.0f} s")


if __name__ == "__main__":
    STUDIES = {"heart": heart, "gate": gate, "pixels": pixels}
    for name in sys.argv[1:] or STUDIES:
        STUDIES[name]()
