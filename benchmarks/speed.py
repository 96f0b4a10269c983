"""Speed and memory on one thread, from 64 to 784 features: python benchmarks/speed.py

The rows are MNIST, shrunk to each size. A state's cost does not depend on how well a model is
trained, so training is cut short. Each size runs in its own process, which has its own peak.
"""

import argparse
import json
import platform
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from afakit import datasets
from afakit._core.environment import Environment
from afakit._core.problem import Goal
from afakit._core.surrogate import SURROGATES as SURROGATE_TYPES
from afakit._core.surrogate import Surrogate
from afakit._estimators.prepare import prepare
from afakit._training.runtime import running_on
from afakit.policies._base import POLICIES
from afakit.surrogates._categorical_mixture import CategoricalMixture

SIDES = (8, 16, 28)
KNOWN = 10  # pixels in each timed state
# The paper's ACFlow fills a core with two cases. A GPU gets the 16 that `paper` plays at once.
HEAVY_CASES = {"cpu": 2, "cuda": 16}
BRIEFLY = {"rounds": 1, "restarts": 1}
# The mixture of 100 components a class is the reference. The networks have the sizes of `laptop`.
SURROGATES = {
    "categorical mixture": (
        "categorical_mixture",
        {"components": [100], "edges": [0.02, 0.25, 0.6], "tempering": [0.25], **BRIEFLY},
    ),
    "image mixture, full size": ("image_mixture", {"rounds": 1, "copies": 1}),
    "Gaussian mixture": (
        "gaussian_mixture",
        {"components": [10], "noise_floor": [0.01], **BRIEFLY},
    ),
    "partial VAE": (
        "partial_vae",
        {"steps": 1, "embedding": 48, "encoder": [64, 48], "utility_samples": 3},
    ),
    "ACFlow, laptop size": (
        "acflow",
        {"steps": 1, "latent_components": 32},
    ),
    "ACFlow, paper size": (
        "acflow",
        {"steps": 1, "blocks": 3, "width": 32, "convolutional": True, "latent": "gaussian"},
    ),
}


def clock() -> float:
    """Processor time, which other work on the machine disturbs least. On a GPU, real time."""
    if not torch.cuda.is_initialized():
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Callable[[], object], patience: float = 0.7) -> float:
    """The median over the repeats that fit in ``patience`` seconds, after one to warm up."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < patience:
        started = clock()
        work()
        times.append(clock() - started)
    return float(np.median(times[1:]))


def matrix_product_rate() -> float:
    """In floating-point operations per second: the best of three, as the machine's peak."""
    left, right = torch.rand(1024, 1024), torch.rand(1024, 1024)
    return 2 * 1024**3 / min(seconds(lambda: left @ right, 0.3) for _ in range(3))


def state_seconds(surrogate: Surrogate, x: torch.Tensor, known: torch.Tensor) -> float:
    """One step of one case: take in a purchase, predict, and score every candidate."""
    before = surrogate.given(x.where(known & (known.cumsum(1) > 1), torch.nan))

    def step() -> object:
        belief = before.updated(x, known)
        return belief.prediction, belief.utilities

    return seconds(step) / len(x)


def utility_share(mixture: Surrogate) -> float:
    """Of the matrix-product rate. Nothing is known, so no class can be skipped."""
    belief = mixture.start(mixture.cases_per_batch)
    operations = 2 * len(belief) * mixture.outcomes.numel()
    # The image mixture's own method would see that the cases are alike, and work out only one.
    best = min(
        seconds(lambda: CategoricalMixture.utilities(mixture, belief), 0.3) for _ in range(3)
    )
    return operations / best / matrix_product_rate()


def live_milliseconds(surrogate: Surrogate, x: torch.Tensor, known: torch.Tensor) -> float:
    """One request for one case, from its values alone, as `case.next()` makes it."""
    policy = POLICIES["greedy"](surrogate.problem, Goal(20), surrogate)
    view = Environment(surrogate.problem, x[:1], known[:1]).view
    shown = x[:1].where(known[:1], torch.nan)
    return 1000 * seconds(lambda: policy.decide(surrogate.given(shown), view), 0.3)


def transition_rate(name: str, surrogate: Surrogate | None, data, transitions: int) -> float:
    method = POLICIES[name]
    settings = method.settings_type(
        encoder="flat",
        transitions=transitions,
        checks=1,
        validation_rows=64,
        warm_up=0,
        network_steps=0,  # the predictor's training does not grow with the transitions
        episodes=256,
        epochs=3,
        minibatch=512,
    )
    agent = method(data.problem, Goal(20, 0.01), surrogate, settings)
    started = clock()
    agent.fit(data.train, data.valid)
    return agent.history[-1]["transitions"] / (clock() - started)


def mnist(side: int) -> datasets.Dataset:
    full = datasets.load("mnist28")
    # from_numpy stays on the CPU, even where the default device is a GPU.
    images = torch.from_numpy(full.X.to_numpy(copy=True)).reshape(-1, 1, 28, 28)
    shrunk = torch.nn.functional.interpolate(images, (side, side), mode="bilinear", antialias=True)
    return replace(full, X=pd.DataFrame(shrunk.flatten(1).numpy()), image_shape=(side, side))


def measure(side: int) -> dict[str, float]:
    _, data = prepare(mnist(side), "classification", (0.0833, 0))
    x = data.valid.x[:512]
    found, models = {}, {}
    known = torch.rand(x.shape).argsort(1) < KNOWN
    for title, (name, values) in SURROGATES.items():
        kind, heavy = SURROGATE_TYPES[name], "convolutional" in values
        model = models[title] = kind(data.problem, kind.settings_type(**values))
        if name.endswith("mixture"):  # a network has its final shape from the start
            model.fit(data.train if name == "image_mixture" else data.train[:3000], data.valid[:50])
        cases = HEAVY_CASES[x.device.type] if heavy else model.cases_per_batch
        with torch.no_grad():
            rate = 1 / state_seconds(model.eval(), x[:cases], known[:cases])
        found[f"states per second: {title}"] = rate
    with torch.no_grad():
        for title in list(SURROGATES)[:2]:
            found[f"utility step, % of the matrix-product rate: {title}"] = 100 * utility_share(
                models[title]
            )
            found[f"live step, ms: {title}"] = live_milliseconds(models[title], x, known)
    mixture = models["categorical mixture"]
    for title in list(SURROGATES)[-2:]:
        ratio = (
            found["states per second: categorical mixture"] / found[f"states per second: {title}"]
        )
        found[f"categorical mixture, times as fast as: {title}"] = ratio
    found["transitions per second: PPO"] = transition_rate("ppo", None, data, 20_000)
    found["transitions per second: GSMRL"] = transition_rate("gsmrl", mixture, data, 10_000)
    found["peak memory, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--side", type=int, help="measure this size alone, and print JSON")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with running_on(options.device, 0):
        if options.side:
            print(json.dumps(measure(options.side)))
            return
        print(f"{platform.machine()}, {options.device}: {matrix_product_rate() / 1e9:.0f} GFLOP/s")
    command = [sys.executable, __file__, "--device", options.device, "--side"]
    columns = {
        f"{side * side} features": json.loads(subprocess.check_output([*command, str(side)]))
        for side in SIDES
    }
    print(pd.DataFrame(columns).sort_index().to_string(float_format="{:,.1f}".format))


if __name__ == "__main__":
    main()
