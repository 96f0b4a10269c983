"""The Gymnasium environment, and the example in its page of the docs."""

import re
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from afakit.envs import AcquisitionEnv

X = np.random.default_rng(0).normal(size=(120, 4))
LABELS = np.where(X[:, 0] > 0, "yes", "no")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "arguments",
    [
        {"y": LABELS},
        {"y": LABELS, "time_order": True, "groups": [0, 0, 1, 2], "costs": [0, 1, 2], "budget": 2},
        {"y": X[:, 1], "task": "regression"},
        {"task": "reconstruction"},
    ],
)
def test_every_task_passes_gymnasiums_checker(arguments):
    check_env(gymnasium.make("afakit/Acquisition-v0", X=X, **arguments).unwrapped)


def test_the_usual_render_mode_argument_is_accepted():
    env = gymnasium.make("afakit/Acquisition-v0", X=X, y=LABELS, render_mode=None)
    assert env.render_mode is None


def test_groups_keep_their_numbers_under_shared_costs_prerequisites_and_rounds():
    rules = {"shared_costs": {"draw": (5, [0, 2])}, "requires": {2: [0]}, "max_rounds": 2}
    env = AcquisitionEnv(X, LABELS, groups=[2, 0, 1, 1], costs=[1, 2, 3], alpha=1, **rules)
    env.reset(seed=0)
    assert env.action_masks().tolist() == [True, True, False, True]
    observation, reward, *_ = env.step(0)
    assert (reward, observation[4:8].tolist()) == (-6, [0, 1, 0, 0])
    assert env.step(2)[1] == -3
    assert env.action_masks().tolist() == [False, False, False, True]


def test_sampling_with_the_mask_gives_every_allowed_action_and_no_other():
    env = AcquisitionEnv(X, LABELS, costs=[1, 2, 1, 3], budget=2)
    env.action_space.seed(0)

    def sampled(info):
        return {int(env.action_space.sample(info["action_mask"])) for _ in range(100)}

    assert sampled(env.reset(seed=0)[1]) == {0, 1, 2, 4}
    assert sampled(env.step(0)[4]) == {2, 4}


def test_rewards_and_masks_follow_prices_budget_and_time():
    env = AcquisitionEnv(X, LABELS, costs=[1, 2, 1, 3], time_order=True, alpha=0.1, budget=4)
    observation, _ = env.reset(seed=0)
    assert not observation[:8].any()
    observation, reward, done, _, info = env.step(1)
    assert (reward, done, info["cost"]) == (pytest.approx(-0.2), False, 2)
    assert observation[4:8].tolist() == [0, 1, 0, 0]
    assert env.action_masks().tolist() == [False, False, True, False, True]
    after, reward, done, _, info = env.step(0)
    assert (reward, done, info["masked_action"], info["cost"]) == (-info["loss"], True, True, 2)
    assert np.array_equal(after, observation)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"task": "regresion"}, "Did you mean 'regression'"),
        ({"y": None}, "needs a target"),
        ({"y": LABELS[:5]}, "120 rows"),
        ({"costs": [1, -1, 1, 1]}, "not negative"),
        ({"costs": [1, 1]}, "price"),
        ({"X": X * np.inf}, "infinity"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        AcquisitionEnv(**{"X": X, "y": LABELS} | arguments)


@pytest.mark.slow
def test_maskable_ppo_learns_as_the_docs_show():
    page = (Path(__file__).parents[1] / "docs/gymnasium.md").read_text()
    names = {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["after"] > names["before"] + 0.1
