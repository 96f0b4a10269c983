"""Results depend on the data and the seed: not on torch's global state, nor on other threads."""

import ast
import functools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import clinic

import afakit
from afakit import AcquisitionClassifier, load
from afakit.policies import Choice, RankingPolicy, register

X, Y = clinic(120)
NETWORK = {"network_steps": 20, "network_dropout": 0.2}
SETTINGS = {
    "random": {"method": "random", "method_params": NETWORK},
    "time": {"method": "greedy", "time_order": True, "method_params": {"time_priors": [1]}},
    "gsmrl": {"method": "gsmrl", "method_params": {"transitions": 300, "checks": 1}},
    "jafa": {"method": "jafa", "method_params": {"transitions": 300, "pretraining_steps": 5}},
}


@register
class Dice(RankingPolicy):
    """From outside the package, so it draws from torch directly."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.layer = torch.nn.Linear(1, 1)

    def choose(self, belief, view):
        return Choice(view.best(torch.rand(view.available.shape)))


def story(settings, path=None):
    """All that a user sees of a model: a replay, a live case and predictions."""
    model = AcquisitionClassifier(**settings).fit(X, Y)
    if path:
        model.save(path)
        model = load(path)
    case, requests = model.start(budget=3), []
    while request := case.next():
        requests.append(request)
        case.observe({name: X[name][0] for name in request.features})
    steps = model.acquire(X, budget=3).to_frame()
    return steps, requests, case.cost, model.predict_proba(X).tolist()


@functools.cache
def story_alone(name):
    return story(SETTINGS[name])


def assert_same(first, second):
    pd.testing.assert_frame_equal(first[0], second[0], check_exact=True)
    assert first[1:] == second[1:]


@pytest.mark.slow
def test_eight_threads_give_the_traces_of_one_and_spare_the_global_generator():
    jobs = [*SETTINGS.values()] * 2
    before = torch.get_rng_state()
    alone = [story_alone(name) for name in SETTINGS] * 2
    assert torch.equal(torch.get_rng_state(), before)

    done = threading.Event()

    def meddle():
        while not done.wait(0.001):
            torch.rand(3)

    with ThreadPoolExecutor(9) as pool:
        pool.submit(meddle)
        try:
            together = list(pool.map(story, jobs))
        finally:
            done.set()
    for first, second in zip(alone, together, strict=True):
        assert_same(first, second)


@pytest.mark.slow
def test_an_outside_policy_is_seeded_too_in_any_thread(tmp_path):
    before = torch.get_rng_state()
    alone = story({"method": Dice}, tmp_path / "model")
    assert torch.equal(torch.get_rng_state(), before)
    assert alone[0].query("step == 1").features.nunique() > 1
    with ThreadPoolExecutor(3) as pool:
        for other in pool.map(story, [{"method": Dice}] * 3, [tmp_path / f"{n}" for n in range(3)]):
            assert_same(alone, other)


@contextmanager
def double_precision():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@contextmanager
def another_default_device():
    torch.set_default_device("meta")
    try:
        yield
    finally:
        torch.set_default_device(None)


STATES = {
    "float64": double_precision,
    "default device": another_default_device,
    "no_grad": torch.no_grad,
    "inference mode": torch.inference_mode,
    "autocast": lambda: torch.autocast("cpu"),
}


@pytest.mark.slow
@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("name", ["random", "gsmrl"])
def test_torchs_global_state_changes_nothing(state, name, tmp_path):
    expected = story_alone(name)
    with STATES[state]():
        found = story(SETTINGS[name], tmp_path / "model")
    assert_same(expected, found)


def test_no_module_draws_from_the_global_generator():
    draws = {"rand", "randn", "randint", "randperm", "rand_like", "randn_like", "multinomial"}
    forbidden = {f"torch.{name}" for name in draws | {"normal", "bernoulli", "manual_seed"}}
    forbidden |= {f"nn.{name}" for name in ("Linear", "Conv2d", "Dropout", "Embedding", "GRU")}
    for path in Path(afakit.__file__).parent.rglob("*.py"):
        calls = [
            node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)
        ]
        unseeded = [call for call in calls if "generator" not in [k.arg for k in call.keywords]]
        assert not forbidden & {ast.unparse(call.func) for call in unseeded}, path.name
