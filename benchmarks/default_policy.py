"""The default policy against known marks: python benchmarks/default_policy.py [NAME...]

thyroid   from arrays, with its prices, over five seeds, beside a pruned tree
pair      two expensive tests that decide together, among cheap and weak ones
priced    heart by cross-validation, with its prices and shared costs, beside the cascade
wide      200 rows, of which two columns in 150 or in 1,500 tell anything
planning  Syn1 and Gate, which need looking ahead
sefa      the two benchmarks of Norcliffe et al. (2025)
images    MNIST 28x28, two rounds of orders, and pixels as a plain table
scaling   time and memory for ten times the rows, and ten times the columns
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, train_test_split
from sklearn.tree import DecisionTreeClassifier

from afakit import AcquisitionClassifier, datasets


def timed_fit(x: Any, y: Any, **settings: Any) -> tuple[AcquisitionClassifier, float]:
    started = time.process_time()
    model = AcquisitionClassifier(**settings).fit(x, y)
    return model, time.process_time() - started


def accuracy(model: AcquisitionClassifier, x: Any, y: Any, budget: float | None = None) -> float:
    return round(float(np.mean(model.acquire(x, budget).prediction == y)), 4)


def sides(data: datasets.Dataset) -> list[Any]:
    """Training and test columns, then targets. Without a test set, a ninth is held out."""
    if data.is_test is None:
        return train_test_split(data.X, data.y, test_size=1 / 9, random_state=0)
    return [part[rows] for part in (data.X, data.y) for rows in (~data.is_test, data.is_test)]


def thyroid() -> None:
    data = datasets.load("thyroid")
    x, test_x, y, test_y = map(np.asarray, sides(data))
    prices = np.array([data.costs[name] for name in data.X])
    results = []
    for seed in range(5):
        model, seconds = timed_fit(x, y, costs=prices, random_state=seed)
        trace = model.acquire(test_x)
        tree = DecisionTreeClassifier(random_state=seed)
        search = GridSearchCV(tree, {"ccp_alpha": np.geomspace(1e-4, 1e-2, 9)}).fit(x, y)
        tree = search.best_estimator_
        reads = tree.tree_.feature[:, None] == np.arange(len(prices))
        spend = ((tree.decision_path(test_x) @ reads.astype(int) > 0) @ prices).mean()
        own = np.mean(trace.prediction == test_y), trace.cost.mean(), seconds
        results.append((*own, tree.score(test_x, test_y), spend))
    print(
        "thyroid: {:.4f} for {:.1f}, fit {:.0f} s. The tree: {:.4f} for {:.1f}".format(
            *np.mean(results, axis=0)
        )
    )


def pair() -> None:
    rng = np.random.default_rng(0)
    for name, join in {"sum": np.add, "product": np.multiply}.items():
        x = rng.normal(size=(4000, 8))
        y = join(x[:, 0], x[:, 1]) > 0
        x[:, 2:] += 0.4 * y[:, None]
        model, _ = timed_fit(x[:2000], y[:2000], costs=[50, 50, 1, 1, 1, 1, 1, 1])
        budgets = (6, 50, 56, 99, 100, 106, None)
        print(
            f"pair, {name}:", {each: accuracy(model, x[2000:], y[2000:], each) for each in budgets}
        )


def against_the_cascade(name: str, x: Any, y: np.ndarray, **settings: Any) -> None:
    """The skill, 1 - log loss / a blind guess's, as a mean over budgets from a tenth of all up."""
    losses: dict[str, list[float]] = {"auto": [], "cascade": []}
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, y):
        for method, own in losses.items():
            model, _ = timed_fit(x.iloc[train], y[train], method=method, **settings)
            budgets = np.linspace(0, model.max_budget_, 11)
            traces = (model.acquire(x.iloc[test], budget) for budget in budgets)
            blind, *rest = (log_loss(y[test], trace.probabilities) for trace in traces)
            own.append(1 - np.mean(rest) / blind)
    lead = np.subtract(*losses.values())
    skills = {method: round(float(np.mean(own)), 3) for method, own in losses.items()}
    print(f"{name}: {skills}, lead {lead.mean():+.3f} ± {lead.std(ddof=1) / len(lead) ** 0.5:.3f}")


def priced() -> None:
    data = datasets.load("heart")
    against_the_cascade("heart", data.X, data.y, **data.settings)


def two_among_noise(rows: int, columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return x, x[:, 0] + x[:, 1] + 0.5 * rng.normal(size=rows) > 0


def wide() -> None:
    for columns in (150, 1500):
        model, seconds = timed_fit(*two_among_noise(200, columns, 0))
        test = two_among_noise(2000, columns, 1)
        scores = {budget: accuracy(model, *test, budget) for budget in (2, 5, 10, 30, None)}
        print(f"wide, {columns} columns: {scores}, fit {seconds:.0f} s")


def planning() -> None:
    for name, budgets in {"gate": [None], "syn1": [3, 5]}.items():
        x, test_x, y, test_y = sides(datasets.load(name))
        model, seconds = timed_fit(x, y)
        scores = {budget: accuracy(model, test_x, test_y, budget) for budget in budgets}
        spend = model.acquire(test_x).cost.mean()
        print(f"{name}: {scores}, own spend {spend:.2f}, fit {seconds:.0f} s")


def sefa() -> None:
    x, test_x, y, test_y = sides(datasets.load("mnist_sefa"))
    model, seconds = timed_fit(x, y)
    mean = np.mean([accuracy(model, test_x, test_y, budget) for budget in range(1, 21)])
    print(f"twenty pixels: mean accuracy {mean:.4f}, fit {seconds:.0f} s")

    # As in that paper, a case's gaps are known from the start, and so never paid for.
    data = datasets.load("bank")
    x, test_x, y, test_y = sides(data)
    model, seconds = timed_fit(x, y, informative_gaps=list(x.columns[x.isna().any()]))
    traces = (model.acquire(test_x, budget, test_x.isna()) for budget in range(1, x.shape[1] + 1))
    mean = np.mean([roc_auc_score(test_y, trace.probabilities[:, 1]) for trace in traces])
    print(f"bank: mean AUROC {mean:.4f}, fit {seconds:.0f} s")


def images() -> None:
    x, test_x, y, test_y = sides(datasets.load("mnist28"))
    model, seconds = timed_fit(x, y, image_shape=(28, 28), max_budget=50)
    scores = {budget: accuracy(model, test_x, test_y, budget) for budget in (10, 20, 30, 50)}
    print(f"MNIST 28x28: {scores}, fit {seconds:.0f} s")
    x, test_x, y, test_y = sides(datasets.load("mnist16"))
    model, seconds = timed_fit(x, y, image_shape=(16, 16), max_budget=12, max_rounds=2)
    print(f"two rounds: {accuracy(model, test_x, test_y, 12)}, fit {seconds:.0f} s")
    for method in ("greedy", "auto"):
        model, seconds = timed_fit(x, y, method=method)
        trace = model.acquire(test_x)
        reward = np.mean(trace.prediction == test_y) - trace.cost.mean() / x.shape[1]
        print(f"pixels as a table, {method}: reward {reward:.4f}, fit {seconds:.0f} s")


def _cost_of_a_fit(rows: int, columns: int) -> str:
    _, seconds = timed_fit(*two_among_noise(rows, columns, 0))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{rows:,} x {columns}: {seconds:.0f} s, {peak:.2f} GB"


def scaling() -> None:
    for shape in [(1000, 20), (10_000, 20), (100_000, 20), (1_000_000, 20), (10_000, 200)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            print(fresh.submit(_cost_of_a_fit, *shape).result())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    # Scaling comes first, since a new process starts with its parent's peak of memory.
    STUDIES = [scaling, thyroid, pair, priced, wide, planning, sefa, images]
    for study in STUDIES:
        if study.__name__ in sys.argv[1:] or not sys.argv[1:]:
            study()
