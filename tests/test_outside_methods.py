"""Policies and surrogates that users write, with the public names alone."""

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import clinic
from sklearn.base import clone

from afakit import AcquisitionClassifier, load, surrogates
from afakit.policies import Choice, RankingPolicy, RankingSettings, register
from afakit.testing import check_policy, check_surrogate

X, Y = clinic(200)


class SpreadSettings(RankingSettings):
    sign: int = 1


@register
class MostSpread(RankingPolicy):
    """Learns a tensor, and has a setting."""

    settings_type = SpreadSettings

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.register_buffer("spread", torch.empty(0))

    def fit(self, train, valid):
        self.spread = self.problem.group_sums(train.x.square().nanmean(0, keepdim=True))
        super().fit(train, valid)

    def choose(self, belief, view):
        return Choice(self.by_rank(self.settings.sign * self.spread.expand(len(belief), -1), view))


@surrogates.register
class NaiveBayes(surrogates.Surrogate):
    tasks = ("classification",)

    def __init__(self, problem, settings=None):
        super().__init__(problem, settings)
        self.register_buffer("means", torch.empty(0))

    def fit(self, train, valid):
        classes = range(self.problem.task.n_outputs)
        self.means = torch.stack([train.x[train.y == label].nanmean(0) for label in classes])

    def predict(self, belief):
        misfit = (belief.values[:, None] - self.means).square() * belief.known[:, None]
        return (-misfit.sum(2) / 2).softmax(1)

    def impute(self, belief):
        return belief.prediction @ self.means, torch.ones_like(belief.values)

    def utilities(self, belief):
        mean = belief.prediction @ self.means
        return self.problem.group_sums(belief.prediction @ self.means.square() - mean.square())


@pytest.mark.slow
def test_both_keep_the_contract():
    check_policy(MostSpread)
    check_surrogate(NaiveBayes)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"method": MostSpread, "method_params": {"sign": -1}, "surrogate": NaiveBayes},
        {"method": "most_spread", "surrogate": "naive_bayes"},
    ],
    ids=["by class", "by name"],
)
def test_they_fit_clone_save_and_load(settings, tmp_path):
    model = clone(AcquisitionClassifier(**settings)).fit(X, Y)
    assert model.method_ == "most_spread"
    assert (model.predict(X) == Y).mean() > 0.8
    model.save(tmp_path / "model")
    again = load(tmp_path / "model")
    assert again.get_params() == model.get_params()
    pd.testing.assert_frame_equal(again.acquire(X, 3).to_frame(), model.acquire(X, 3).to_frame())


@pytest.mark.slow
def test_a_setting_reaches_the_method():
    first, last = (
        AcquisitionClassifier(MostSpread, method_params={"sign": sign}).fit(X, Y).acquire(X, 3)
        for sign in (1, -1)
    )
    assert np.all(first.cost == 3)
    assert not (first.bought & last.bought).any()


@pytest.mark.slow
def test_a_method_that_is_not_registered_fits_and_says_why_it_cannot_be_saved(tmp_path):
    class Unlisted(MostSpread):
        pass

    model = AcquisitionClassifier(Unlisted).fit(X, Y)
    (tmp_path / "model").write_text("old")
    with pytest.raises(ValueError, match=r"afakit.policies.register\(Unlisted\)"):
        model.save(tmp_path / "model")
    assert (tmp_path / "model").read_text() == "old"


def test_a_built_in_name_cannot_be_taken():
    class Static(MostSpread):
        pass

    for use in (register, lambda method: AcquisitionClassifier(method).fit(X, Y)):
        with pytest.raises(ValueError, match=r"'static' .* another policy"):
            use(Static)


def test_a_method_that_lacks_its_choice_is_told_so():
    with pytest.raises(ValueError, match="must implement choose"):
        AcquisitionClassifier(type("Empty", (RankingPolicy,), {})).fit(X, Y)


def policy_that(choose):
    return type("Sketch", (RankingPolicy,), {"choose": lambda self, belief, view: choose(view)})


@pytest.mark.slow
@pytest.mark.parametrize(
    "scores", [torch.arange(7), torch.full((7,), -torch.inf)], ids=["integers", "minus infinity"]
)
def test_any_scores_rank_what_is_on_offer(scores):
    method = policy_that(lambda view: Choice(view.best(scores.expand_as(view.available))))
    assert np.all(AcquisitionClassifier(method).fit(X, Y).acquire(X, 3).cost == 3)


@pytest.mark.slow
def test_a_slip_in_choose_is_named():
    with pytest.raises(TypeError, match=r"must return Choice\(request\)"):
        AcquisitionClassifier(policy_that(lambda view: view.best(view.price))).fit(X, Y)
    negative = policy_that(lambda view: Choice(view.best(view.price), -view.price.amax(1)))
    with pytest.raises(ValueError, match=r"Sketch\.choose .* negative"):
        AcquisitionClassifier(negative).fit(X, Y)
