"""Measures the estimators as a practitioner uses them: python benchmarks/estimators.py NAME...

heart     accuracy and spend over repeated splits, beside logistic regression
spambase  the time of a default fit, and of one live step
scale     time and peak memory of a default fit on 10,000 and 100,000 rows of 100 columns
"""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from afakit import AcquisitionClassifier, datasets


def heart(repeats: int = 10) -> None:
    data = datasets.load("heart")
    x, y = data.X, data.y
    full_price = sum(data.costs.values()) + sum(fee for fee, _ in data.shared_costs.values())
    results = []
    for train, test in RepeatedStratifiedKFold(n_repeats=repeats, random_state=0).split(x, y):
        model = AcquisitionClassifier(**data.settings | {"categorical": ["cp", "restecg", "thal"]})
        model.fit(x.iloc[train], y[train])
        for budget in (None, 110, 200):
            trace = model.acquire(x.iloc[test], budget)
            name = f"afakit, budget {budget}" if budget else "afakit, own stop"
            results.append((name, (trace.prediction == y[test]).mean(), trace.cost.mean()))
        logistic = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
        accuracy = logistic.fit(x.iloc[train], y[train]).score(x.iloc[test], y[test])
        results.append(("logistic regression, every test", accuracy, full_price))
    frame = pd.DataFrame(results, columns=["model", "accuracy", "mean_cost"])
    print(frame.groupby("model").agg({"accuracy": ["mean", "std"], "mean_cost": "mean"}).round(3))


def spambase() -> None:
    data = datasets.load("spambase")
    started = time.perf_counter()
    model = AcquisitionClassifier().fit(data.X.to_numpy(), data.y)
    print(f"spambase: fit in {time.perf_counter() - started:.1f} s, method {model.method_}")
    steps = []
    for row in data.X.to_numpy()[::50]:
        case = model.start(budget=10)
        while True:
            started, request = time.perf_counter(), case.next()
            steps.append(1000 * (time.perf_counter() - started))
            if request is None:
                break
            case.observe({name: row[int(name)] for name in request.features})
    print(
        "case.next(): median {:.1f} ms, 99th percentile {:.1f} ms".format(
            *np.percentile(steps, [50, 99])
        )
    )


def fit_rows(rows: int) -> None:
    x, y = make_classification(rows, 100, n_informative=20, random_state=0)
    started = time.perf_counter()
    AcquisitionClassifier().fit(x, y)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{rows:,} x 100: fit in {time.perf_counter() - started:.0f} s, peak {peak:.2f} GB")


def scale() -> None:
    for rows in (10_000, 100_000):  # a process each, so that each has its own peak
        subprocess.run([sys.executable, __file__, str(rows)], check=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["heart", "spambase", "scale"]:
        if name.isdigit():
            fit_rows(int(name))
        else:
            {"heart": heart, "spambase": spambase, "scale": scale}[name]()
