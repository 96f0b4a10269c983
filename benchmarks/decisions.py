"""Measures error costs, guarantees and several targets: python benchmarks/decisions.py [NAME...]

thyroid    ill against normal with min_recall 0.95, on the official test set
heart      the cost of errors by cross-validation, where a miss costs ten false alarms
bfi        five personality scores from 5 and from 10 items, beside a fixed form with ridge
guarantees recall and coverage on new cases, over many simulated training sets
agreement  the same for min_agreement, with a random forest as the reference model

bfi is read from bfi/ under AFAKIT_DATA_MIRROR: bfi.csv and bfi.dictionary.csv, of R's psychTools.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold

from afakit import AcquisitionClassifier, AcquisitionRegressor, datasets

NORMAL_THYROID = 3
MISS_COST = 10
FOLDS = 5


def thyroid(seeds: int = 3) -> None:
    data = datasets.load("thyroid")
    y = np.where(data.y == NORMAL_THYROID, "normal", "ill")
    is_ill = y[data.is_test] == "ill"
    print(f"thyroid: {is_ill.sum()} ill test cases; all tests cost {sum(data.costs.values()):.2f}")
    for seed in range(seeds):
        model = AcquisitionClassifier(**data.settings, min_recall={"ill": 0.95}, random_state=seed)
        trace = model.fit(data.X[~data.is_test], y[~data.is_test]).acquire(data.X[data.is_test])
        is_called_ill = trace.prediction == "ill"
        recall = binomtest(int(is_called_ill[is_ill].sum()), int(is_ill.sum()))
        low, high = recall.proportion_ci(method="wilson")
        print(
            f"  seed {seed}, {model.method_}: recall {recall.statistic:.3f} ({low:.3f} to "
            f"{high:.3f}), precision {is_ill[is_called_ill].mean():.3f}, "
            f"spend {trace.cost.mean():.1f}"
        )


def heart(repeats: int = 4) -> None:
    data = datasets.load("heart")
    x, y = data.X, data.y
    settings = data.settings | {"categorical": ["cp", "restecg", "thal"]}
    results = []
    for train, test in RepeatedStratifiedKFold(n_repeats=repeats, random_state=0).split(x, y):
        answers = {"everybody ill": (np.ones(len(test)), 0.0)}
        for name, error_costs in {"error_costs": {1: MISS_COST}, "default": None}.items():
            model = AcquisitionClassifier(**settings, error_costs=error_costs)
            trace = model.fit(x.iloc[train], y[train]).acquire(x.iloc[test])
            answers[name] = (trace.prediction, trace.cost.mean())
        is_ill = y[test] == 1
        for name, (labels, spend) in answers.items():
            loss = np.where(is_ill, MISS_COST, 1) * (labels != y[test])
            results.append((name, loss.mean(), labels[is_ill].mean(), spend))
    frame = pd.DataFrame(results, columns=["policy", "loss", "recall", "spend"])
    summary = {"loss": ["mean", "std"], "recall": "mean", "spend": "mean"}
    print(
        f"heart: {repeats} times 5 folds", frame.groupby("policy").agg(summary).round(3), sep="\n"
    )


def read_bfi() -> tuple[pd.DataFrame, pd.DataFrame]:
    """The 25 items of the people who answered them all, and their five scores."""
    folder = Path(os.environ["AFAKIT_DATA_MIRROR"]) / "bfi"
    signs = pd.read_csv(folder / "bfi.dictionary.csv", index_col=0)["Keying"].dropna()
    items = pd.read_csv(folder / "bfi.csv")[signs.index].dropna()
    scale_of_item = signs.index.str[0]
    return items, (items * signs).T.groupby(scale_of_item).mean().T


def mean_correlation(scores: pd.DataFrame, predicted: np.ndarray) -> float:
    return scores.corrwith(pd.DataFrame(predicted, scores.index, scores.columns)).mean()


def fixed_form(items: pd.DataFrame, scores: pd.DataFrame, length: int) -> list[str]:
    """Forward selection: each next item is the one with which ridge fits the scores best."""

    def fit_with(form: list[str]) -> float:
        return Ridge().fit(items[form], scores).score(items[form], scores)

    form: list[str] = []
    for _ in range(length):
        form.append(max(items.columns.drop(form), key=lambda item: fit_with([*form, item])))
    return form


def correlations(scores: pd.DataFrame, by_repeat: np.ndarray) -> np.ndarray:
    """(repeats,) from (repeats, people, scores) predictions."""
    return np.array([mean_correlation(scores, predicted) for predicted in by_repeat])


def lead_interval(scores: pd.DataFrame, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """A 95% interval of the difference in mean correlation, by resampling the people."""
    samples = np.random.default_rng(0).integers(len(scores), size=(500, len(scores)))
    leads = []
    for people in samples:
        truth = scores.iloc[people].reset_index(drop=True)
        by_repeat = correlations(truth, ours[:, people]) - correlations(truth, theirs[:, people])
        leads.append(by_repeat.mean())
    return np.quantile(leads, [0.025, 0.975])


def bfi(repeats: int = 3) -> None:
    """By five-fold cross-validation. It is repeated, since the items chosen vary with the folds."""
    items, scores = read_bfi()
    lengths = (5, 10)
    ours = {length: np.zeros((repeats, *scores.shape)) for length in lengths}
    ridge = {length: np.zeros((repeats, *scores.shape)) for length in lengths}
    folds = RepeatedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0).split(items)
    for number, (train, test) in enumerate(folds):
        repeat = number // FOLDS
        x, y, x_test = items.iloc[train], scores.iloc[train], items.iloc[test]
        model = AcquisitionRegressor(max_budget=max(lengths)).fit(x, y)
        longest_form = fixed_form(x, y, max(lengths))
        for length in lengths:
            form = longest_form[:length]
            ridge[length][repeat, test] = Ridge().fit(x[form], y).predict(x_test[form])
            ours[length][repeat, test] = model.acquire(x_test, budget=length).prediction
    print(f"bfi: {len(items)} people, {repeats} times {FOLDS} folds")
    for length in lengths:
        low, high = lead_interval(scores, ours[length], ridge[length])
        of_ours = correlations(scores, ours[length])
        of_ridge = correlations(scores, ridge[length])
        print(
            f"  {length} items: fixed form with ridge {of_ridge.mean():.4f},"
            f" afakit {of_ours.mean():.4f}, which leads by {low:+.4f} to {high:+.4f};"
            f" by repeat {(of_ours - of_ridge).round(4)}"
        )


def simulated(rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Features, a label that a quarter of the cases have, and a skewed number."""
    x = rng.normal(size=(rows, 4))
    signal = x @ [1.5, 1.0, 0.5, 0.0]
    is_ill = rng.random(rows) < expit(signal - 1.7)
    return x, is_ill, np.exp((signal + rng.normal(size=rows)) / 2)


def guarantees(training_sets: int = 50, rows: int = 400, new_rows: int = 2000) -> None:
    results = []
    for seed in range(training_sets):
        rng = np.random.default_rng(seed)
        x, is_ill, amount = simulated(rows, rng)
        new, new_is_ill, new_amount = simulated(new_rows, rng)

        finder = AcquisitionClassifier(min_recall={True: 0.9}, random_state=seed)
        labels = finder.fit(x, is_ill).acquire(new).prediction
        classifier = AcquisitionClassifier(coverage=0.9, random_state=seed)
        trace = classifier.fit(x, is_ill).acquire(new)
        regressor = AcquisitionRegressor(coverage=0.9, random_state=seed)
        low, high = regressor.fit(x, amount).acquire(new).intervals.T
        results.append(
            {
                "recall, with min_recall 0.9": labels[new_is_ill].mean(),
                "recall, without": trace.prediction[new_is_ill].mean(),
                "sets, with coverage 0.9": trace.sets[range(new_rows), new_is_ill * 1].mean(),
                "intervals, with coverage 0.9": ((low <= new_amount) & (new_amount <= high)).mean(),
            }
        )
    summarise("guarantees", pd.DataFrame(results))


def agreement(training_sets: int = 50, rows: int = 400, new_rows: int = 2000) -> None:
    results = []
    for seed in range(training_sets):
        rng = np.random.default_rng(seed)
        forest = RandomForestClassifier(20, random_state=seed).fit(*simulated(rows, rng)[:2])
        x, new = simulated(rows, rng)[0], simulated(new_rows, rng)[0]
        model = AcquisitionClassifier(reference_model=forest, min_agreement=0.95, random_state=seed)
        trace = model.fit(x).acquire(new)
        agrees = trace.prediction == forest.predict(new)
        results.append([agrees.mean(), trace.deferred.mean(), trace.cost.mean()])
    frame = pd.DataFrame(
        results, columns=["agreement, with min_agreement 0.95", "deferred", "spend"]
    )
    summarise("agreement", frame)


def summarise(name: str, frame: pd.DataFrame) -> None:
    summary = {
        "mean": frame.mean(),
        "its error": frame.sem(),
        "5th percentile": frame.quantile(0.05),
    }
    print(f"{name}: {len(frame)} training sets", pd.DataFrame(summary).round(3), sep="\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    benchmarks = {run.__name__: run for run in (thyroid, heart, bfi, guarantees, agreement)}
    for name in sys.argv[1:] or benchmarks:
        benchmarks[name]()
