"""`afakit.testing`: every built-in method keeps the contract, and a broken one is caught."""

import inspect

import numpy as np
import pytest
import torch
from helpers import BRIEF, built_in, slow_except

from afakit._core.surrogate import SURROGATES
from afakit._predictors.base import PREDICTORS
from afakit.evaluation import Decision
from afakit.policies import Choice, Policy, RankingPolicy
from afakit.policies._base import POLICIES
from afakit.surrogates import Surrogate
from afakit.testing import check_policy, check_surrogate

# Those that are quick to check, or that no other quick test trains.
QUICK = ["greedy", "tree", "random_batch", "all_features", "ppo_syn"]
QUICK += ["categorical_mixture", "gaussian_mixture", "single_gaussian"]


@pytest.mark.parametrize("policy", slow_except(QUICK, built_in(POLICIES)))
def test_a_built_in_policy_keeps_the_contract(policy, monkeypatch):
    monkeypatch.setattr(
        SURROGATES["partial_vae"], "candidate_settings", lambda *_: [{"steps": 400}]
    )
    known = policy.settings_type.model_fields
    brief = {name: value for name, value in BRIEF.items() if name in known}
    check_policy(policy, brief | ({"encoder": "set_lstm"} if policy.name == "jafa" else {}))


@pytest.mark.parametrize("surrogate", slow_except(QUICK, built_in(SURROGATES)))
def test_a_built_in_surrogate_keeps_the_contract(surrogate):
    brief = {"acflow": {"steps": 80, "width": 16, "blocks": 1}, "partial_vae": {"steps": 400}}
    check_surrogate(surrogate, brief.get(surrogate.name))


@pytest.mark.parametrize("method", built_in(POLICIES) + built_in(SURROGATES), ids=lambda m: m.name)
def test_a_built_in_method_spells_out_its_stored_name(method):
    """A name that followed the class's would change with it, and break saved models."""
    assert f'name = "{method.name}"' in inspect.getsource(method)


OFFERED = [
    *((POLICIES, policy) for policy in built_in(POLICIES) if not policy.reproduction_only),
    *((registry, method) for registry in (SURROGATES, PREDICTORS) for method in built_in(registry)),
]


@pytest.mark.parametrize(("registry", "method"), OFFERED, ids=[m.name for _, m in OFFERED])
def test_a_method_that_users_can_name_is_in_the_module_of_that_name(registry, method):
    """Otherwise, to find it, the registry would import every other method."""
    homes = tuple(f"{prefix}{method.name}." for prefix in registry._prefixes)
    assert f"{method.__module__}.".startswith(homes)


class Sound(Policy):
    tasks = ("classification",)

    def fit(self, train, valid):
        pass

    def decide(self, belief, view):
        return Decision(view.best(belief.utilities), belief.prediction)


class BuysNothing(Sound):
    def decide(self, belief, view):
        return Decision(torch.zeros_like(view.available), torch.full((len(belief), 2), 0.5))


class IgnoresWhatItBuys(Sound):
    def decide(self, belief, view):
        return Decision(view.best(belief.utilities), torch.full((len(belief), 2), 0.5))


class Overspends(Sound):
    def decide(self, belief, view):
        return Decision(view.available, belief.prediction)


class IgnoresPrerequisites(Sound):
    def decide(self, belief, view):
        wanted = ~view.asked & (view.price <= view.remaining[:, None])
        if self.problem.requires:
            return Decision(wanted & (wanted.flip(1).cumsum(1).flip(1) == 1), belief.prediction)
        return super().decide(belief, view)


class GivesLogits(Sound):
    def decide(self, belief, view):
        return Decision(view.best(belief.utilities), belief.prediction.log())


class DrawsFromNumpy(Sound):
    def decide(self, belief, view):
        scores = torch.as_tensor(np.random.default_rng().random(view.available.shape))
        return Decision(view.best(scores), belief.prediction)


class ForgetsWhenSaved(RankingPolicy):
    scores = torch.arange(6.0)

    def fit(self, train, valid):
        self.scores = -self.scores

    def choose(self, belief, view):
        return Choice(self.by_rank(self.scores.expand(len(belief), -1), view))


def test_a_sound_policy_of_a_users_own_passes():
    check_policy(Sound)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (BuysNothing, "buys nothing"),
        (IgnoresWhatItBuys, "what it buys"),
        (Overspends, "exceed the budget"),
        (IgnoresPrerequisites, "under requires: .*prerequisite"),
        (GivesLogits, "not probabilities"),
        (DrawsFromNumpy, "random numbers"),
        (ForgetsWhenSaved, "state dict"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_a_broken_policy_is_caught(policy, message):
    with pytest.raises(AssertionError, match=message):
        check_policy(policy)


class KnowsNothing(Surrogate):
    tasks = ("classification",)

    def predict(self, belief):
        return torch.full((len(belief), 2), 0.5)

    def impute(self, belief):
        return torch.zeros_like(belief.values), torch.ones_like(belief.values)

    def utilities(self, belief):
        return torch.ones(len(belief), self.problem.n_groups)


class LeansOnItsBatch(KnowsNothing):
    def impute(self, belief):
        return belief.values.mean(0).expand(len(belief), -1), torch.ones_like(belief.values)


@pytest.mark.parametrize(
    ("surrogate", "message"),
    [(KnowsNothing, "a guess"), (LeansOnItsBatch, "in a batch")],
    ids=["knows nothing", "leans on its batch"],
)
def test_a_broken_surrogate_is_caught(surrogate, message):
    with pytest.raises(AssertionError, match=message):
        check_surrogate(surrogate)
