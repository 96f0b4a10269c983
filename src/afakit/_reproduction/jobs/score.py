"""Score one trained policy on the whole test set."""

from pathlib import Path

import torch
from torch import Tensor

from afakit._core import storage
from afakit._core.evaluator import Trace
from afakit._core.metrics import headline_metric
from afakit._core.problem import Rows
from afakit._reproduction.fitting.rows import load_problem, rows_for
from afakit._reproduction.fitting.stored import load_policy
from afakit._reproduction.fitting.training import running
from afakit._reproduction.fitting.usage import Stopwatch
from afakit._reproduction.operating_points import Point, TableRow, operating_points, summarise
from afakit._reproduction.specs.fitting import AUTO, NONE, Inputs
from afakit._reproduction.specs.scoring import ScoreSpec
from afakit.policies._base import Policy

EXAMPLES = 32  # test rows kept whole, for figures


class _Scores:
    """The table rows of a run's points, and the test cases behind them."""

    def __init__(self, valid: Rows, test: Rows) -> None:
        self._valid = valid
        self._test = test
        self._replays: list[Tensor] = []
        self.rows: list[TableRow] = []
        self.tensors = {"examples/x": test.x[:EXAMPLES], "examples/y": test.y[:EXAMPLES]}

    def add(self, number: int, point: Point) -> None:
        rows, per_case = summarise(point, self._valid, self._test)
        replay = self._number_of_replay(point.test)
        self.rows += [row | {"point": number, "trace": replay} for row in rows]
        per_case["cost"] = point.test.cost
        per_case["rounds"] = point.test.rounds.to(torch.int16)
        self.tensors |= {f"point{number}/{name}": values for name, values in per_case.items()}

    def _number_of_replay(self, trace: Trace) -> int:
        """Points that are cuts of one replay share its stored steps."""
        for number, bought_at in enumerate(self._replays):
            if bought_at is trace.bought_at:
                return number
        number = len(self._replays)
        self._replays.append(trace.bought_at)
        # A completed row for every step of every case would fill gigabytes.
        kept = slice(None) if trace.problem.task.supervised else slice(EXAMPLES)
        self.tensors[f"trace{number}/bought_at"] = trace.bought_at
        self.tensors[f"trace{number}/predictions"] = trace.predictions[kept].half()
        return number


def _choice_of_auto(policy: Policy) -> str:
    return f"{policy.name} on {policy.surrogate.name}" if policy.needs_surrogate else policy.name


def work(spec: ScoreSpec, inputs: Inputs, output: Path) -> None:
    (data,) = inputs["data"]
    (policy_file,) = inputs["policy"]
    fit = spec.fit
    with running(fit):
        problem = load_problem(data)
        trained = load_policy(policy_file, problem, inputs["surrogate"])
        policy = trained.policy
        watch = Stopwatch()
        surrogate = policy.surrogate if policy.needs_surrogate else None
        valid = rows_for(fit, data, "valid", surrogate)
        test = rows_for(fit, data, "test", surrogate)
        scores = _Scores(valid, test)
        points = operating_points(policy, valid, test, fit.budgets, spec.alphas, fit.seed)
        for number, point in enumerate(points):
            scores.add(number, point)

    manifest = {
        "spec": spec.model_dump(),
        "policy_file": policy_file.relative_to(policy_file.parents[2]).as_posix(),  # in its tier
        "problem": problem.to_json(),
        "headline": headline_metric(problem.task),
        "choices": policy.describe(),
        "chosen": _choice_of_auto(policy) if fit.policy == AUTO else NONE,
        "rows": scores.rows,
        "history": [{"alpha": policy.goal.alpha} | update for update in policy.history],
        "usage": trained.usage.plus(watch.usage()).model_dump(),
    }
    arrays = {name: values.cpu().numpy() for name, values in scores.tensors.items()}
    storage.write(output, manifest, arrays)
