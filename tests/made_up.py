"""Result files with known effects, for the tests of the ledger and the figures."""

from pathlib import Path

import numpy as np
import torch

from afakit._storage import arrays as storage
from reproduction.results import Report, gather
from reproduction.scoring.cases import ScoredPoint
from reproduction.scoring.folds import ScoredFold, pool
from reproduction.specs.report import Look, Looks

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


def _tally(value):
    """Each case's score is the value, plus noise that all results share."""
    return torch.as_tensor(np.stack([value + 0.1 * NOISE, np.ones(CASES)], axis=1)).float()


def point(value=0.5, cost=1.0, *, kind="hard", alpha=None, budget=None, **more):
    """``more`` may set the return, the leads over the control, and the shares of cases."""

    def columns(shift, lead):
        found = {
            "accuracy": _tally(value + shift),
            "normalised_reward": _tally(value + shift),
            "auroc": _tally(value + shift),
            "loss": _tally(1.0),
            "control_accuracy": _tally(value + shift - lead),
            "control_loss": _tally(1.0 + more.get("loss_lead", 0.0)),
            "cost": torch.full((CASES,), float(cost)),
            "rounds": torch.full((CASES,), 2),
            "bought_part": torch.full((CASES,), more.get("bought_part", True)),
            "stopped_early": torch.arange(CASES) < CASES * more.get("stopped_early", 1.0),
        }
        if alpha is not None:
            found["return"] = _tally(more.get("mean_return", value - 1) + shift)
        return found

    lead = more.get("lead", 0.1)
    valid = columns(more.get("validation_shift", 0.0), lead)
    test = columns(0.0, more.get("test_lead", lead))
    metrics = ("accuracy", "normalised_reward", "auroc", "loss", *(["return"] if alpha else []))
    return ScoredPoint(kind, budget or cost, alpha, metrics, valid, test)


def _usage(seconds):
    return dict.fromkeys(["fit_seconds", "fit_cpu_seconds", "seconds", "cpu_seconds"], seconds)


class MadeUp:
    def __init__(self, root):
        self.root = Path(root)
        self._runs = []

    def surrogate(self, name, curve=FLAT, seconds=0.0, utility="gaussian"):
        history = [{"steps": 100 * n, "validation_loss": -x} for n, x in enumerate(curve, start=1)]
        manifest = {"spec": {"settings": {"utility": utility}}, "usage": _usage(seconds)}
        storage.write(self.root / name, manifest | {"history": history}, {})
        return name

    def run(self, method, *points, surrogate="none", dataset="d", seed=0, curve=(), **more):
        """``curve`` is an agent's validation returns. ``more`` sets the rest of its manifest."""
        units = torch.arange(CASES) + more.get("first_unit", 0)
        fold = ScoredFold({"x": torch.zeros(1)}, units, units)
        fold.points = dict(enumerate(points))
        fold.replay_of = dict.fromkeys(fold.points, 0)
        fold.replays = [{"bought_at": torch.zeros(1, 1), "predictions": torch.zeros(1, 1, 1)}]
        rows, tensors = pool([fold])
        arrays = {name: values.numpy() for name, values in tensors.items()}
        if "buckets" in more:
            arrays["state/buckets.sizes"] = np.array(more["buckets"])

        fit = {"dataset": dataset, "method": method, "policy": method, "surrogate": surrogate}
        fit |= {"settings": more.get("settings", {}), "budgets": [1], "alpha": 0}
        fit |= {"validation_rows": CASES}
        fit |= {"missing": more.get("missing", "strict"), "seed": seed, "fold": 0, "device": "cpu"}
        update = {"fold": 0, "alpha": points[0].alpha}
        file = f"run{len(self._runs):03}"
        manifest = {
            "spec": {"fit": fit, "alphas": []},
            "policy_files": [file],
            "surrogate_files": more.get("surrogate_files", []),
            "problem": {"task": {"name": "classification"}, "prices": [1] * more.get("groups", 10)},
            "headline": "accuracy",
            "choices": {"predictor": "network"} | more.get("choices", {}),
            "chosen": "none",
            "rows": rows,
            "history": [
                update | {"transitions": 10_000 * n, "training_return": x, "validation_return": x}
                for n, x in enumerate(curve)
            ],
            "usage": _usage(more.get("seconds", 10.0)),
        }
        storage.write(self.root / file, manifest, arrays)
        self._runs.append(self.root / file)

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
