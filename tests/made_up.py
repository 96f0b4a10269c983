"""Files of scores with known effects, for the tests of the ledger and the figures."""

from pathlib import Path

import numpy as np
import torch

from reproduction import score_file
from reproduction.results import Report, gather
from reproduction.scoring.cases import ScoredPoint
from reproduction.scoring.folds import ScoredFold, pool
from reproduction.specs.report import Look, Looks
from reproduction.specs.scoring import ScoreSpec

LOOKS = Looks(
    methods={
        "jafa": Look(label="JAFA", colour="#CC79A7", marker="v"),
        "a": Look(label="The newcomer", colour="#EE3377", marker="*"),
    },
    surrogates={
        "acflow": "ACFlow",
        "partial_vae": "partial VAE",
        "categorical_mixture": "categorical mixture",
        "gaussian_mixture": "Gaussian mixture",
        "image_mixture": "image mixture",
    },
)
CASES = 900
NOISE = np.random.default_rng(1).normal(size=CASES)
NOISE -= NOISE.mean()
FLAT = [-2.0, -1.6, -1.2, -1.1, -1.0, -1.0, -1.0, -1.0, -1.0]
RISING = np.linspace(-2, -1, len(FLAT)).tolist()
USAGE = dict.fromkeys(["fit_seconds", "fit_cpu_seconds", "seconds", "cpu_seconds"], 10.0)


def _tally(values):
    return torch.as_tensor(np.stack([values, np.ones(len(values))], axis=1)).float()


def point(value=0.5, cost=1.0, *, kind="hard", alpha=None, budget=None, **more):
    """``value`` is the score of each case, or one for all, to which noise that all share is added.

    ``more`` may set the return, the lead over the control, the adaptivity and shares of cases.
    """
    values = np.asarray(value, float) if np.ndim(value) else value + 0.1 * NOISE
    cases = len(values)
    returns = values - values.mean() + more.get("mean_return", values.mean() - 1)

    def columns(shift):
        return {
            "accuracy": _tally(values + shift),
            "normalised_reward": _tally(values + shift - cost / 10),
            "auroc": _tally(values + shift),
            "return": _tally(returns + shift),
            "loss": _tally(-returns - (alpha or 0) * cost),
            "control_accuracy": _tally(values + shift - more.get("lead", 0.1)),
            "surrogate_accuracy": _tally(values + shift - 0.01),
            "cost": torch.full((cases,), float(cost)),
            "rounds": torch.full((cases,), 2),
            "adaptivity": torch.full((cases,), more.get("adaptivity", 0.5)),
            "confidence": torch.full((cases,), 0.9),
            "bought_part": torch.full((cases,), more.get("bought_part", True)),
            "stopped_early": torch.arange(cases) < cases * more.get("stopped_early", 1.0),
        }

    metrics = ("accuracy", "normalised_reward", "auroc", "loss", *(["return"] if alpha else []))
    valid = columns(more.get("validation_shift", 0.0))
    return ScoredPoint(kind, budget or cost, alpha, metrics, valid, columns(0.0))


class MadeUp:
    def __init__(self, root):
        self.root = Path(root)
        self._runs = []

    def run(self, method, *points, surrogate="none", dataset="d", seed=0, curve=(), **more):
        """``curve`` is an agent's validation returns. ``more`` sets the rest of its manifest."""
        settings = {"transitions": 10_000 * (len(curve) - 1)} if len(curve) else {}
        fit = {"dataset": dataset, "method": method, "policy": method, "surrogate": surrogate}
        fit |= {"settings": settings, "budgets": [1], "alpha": points[0].alpha or 0}
        fit |= {"validation_rows": CASES, "missing": more.get("missing", "strict")}
        fit |= {"seed": seed, "fold": 0, "device": "cpu"}
        spec = ScoreSpec(
            fit=fit, arm=more.get("arm", "paper"), alphas=(), metrics=more.get("metrics", ())
        )
        units = torch.as_tensor(more.get("units", np.arange(len(points[0].test["cost"]))))
        rows, arrays = pool([ScoredFold(units, dict(enumerate(points)))], "accuracy", spec)
        history = [
            {"transitions": 10_000 * n, "training_return": x, "validation_return": x}
            for n, x in enumerate(curve)
        ]
        manifest = {
            "spec": spec.model_dump(),
            "task": "classification",
            "groups": more.get("groups", 10),
            "full_price": 10,
            "headline": "accuracy",
            "choices": {"predictor": "network"} | more.get("choices", {}),
            "chosen": "none",
            "rows": rows,
            "histories": [history],
            "buckets": [{"sizes": more["buckets"]}] if "buckets" in more else [],
            "surrogates": [],
            "trials": [],
            "usage": USAGE | more.get("usage", {}),
        }
        self._runs.append(self.root / f"scores/{dataset}/run{len(self._runs):04}.xz")
        score_file.write(self._runs[-1], manifest, arrays)

    def agent(self, method, value, cost=3.0, *, alpha=0.1, cap=9.0, lead=0.1, curve=FLAT, **more):
        stop = point(value, cost, kind="soft", alpha=alpha, budget=cap, lead=lead)
        self.run(method, stop, curve=curve, **more)

    def curve(self, method, values, **more):
        """``values`` by hard budget."""
        self.run(method, *(point(value, cost) for cost, value in values.items()), **more)

    def report(self, looks=LOOKS):
        return Report(self.root, gather(self.root, self._runs), looks)

    def interval(self, measure):
        """Of the lead of the method a over the method b."""
        report = self.report()
        return measure(report, report.rows(method="a"), report.rows(method="b")).interval
