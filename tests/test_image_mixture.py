"""The image mixture's short cuts, against the plain arithmetic that they replace."""

import pytest
import torch
from helpers import fitted_surrogate, problem_of
from torch.testing import assert_close

from afakit import AcquisitionClassifier, load
from afakit._core.problem import Rows
from afakit._core.tasks import Classification
from afakit.surrogates._image_mixture import CHUNK, ImageMixture, warped

SIDE = 8


def bars(count, missing=0.0):
    """Each class is a bright bar in its own pair of rows."""
    y = torch.randint(4, (count,))
    lit = (torch.arange(SIDE) // 2 == y[:, None])[..., None] & (torch.rand(count, SIDE, SIDE) < 0.7)
    x = (lit * torch.rand(count, SIDE, SIDE)).flatten(1)
    return Rows(x.masked_fill(torch.rand_like(x) < missing, torch.nan), y)


def fitted(rows, **settings):
    problem = problem_of(Classification(tuple("abcd")), SIDE**2, image_shape=(SIDE, SIDE))
    return fitted_surrogate("image_mixture", problem, rows, rounds=2, **settings)


def test_a_warp_moves_a_shape_a_little_and_in_no_particular_direction():
    images = torch.zeros(2000, 20, 12)
    images[:, 4:8, 6:9] = 1
    moved = warped(images, 1.0)
    ink = moved.sum((1, 2))
    row = (moved.sum(2) * torch.arange(20)).sum(1) / ink
    column = (moved.sum(1) * torch.arange(12)).sum(1) / ink
    assert_close(torch.stack([row.mean(), column.mean()]), torch.tensor([5.5, 7]), atol=0.1, rtol=0)
    assert 0.2 < row.std() < 1
    assert torch.equal(warped(images, 0), images)


def test_the_sparse_e_step_equals_the_dense_one_with_missing_pixels(monkeypatch):
    rows = bars(CHUNK, missing=0.2)
    model = fitted(rows)
    monkeypatch.setattr(model, "_copies", lambda x, count: x)
    share, table = torch.tensor([0.5, 0.3, 0.2]), model.log_table[:, [0, 4, 8]].exp()
    hot = model._one_hot(model._cells(rows.x))
    tempering = model.settings.tempering * 16 / SIDE
    responsibility = (tempering * hot @ table.log() + share.log()).softmax(1)
    members, counts = model._expected_counts(rows.x, CHUNK, share, table)
    assert_close(members, responsibility.sum(0), atol=0.01, rtol=1e-4)
    assert_close(counts, hot.T @ responsibility, atol=0.01, rtol=1e-4)


def test_leaving_out_classes_gives_the_information_about_the_rest():
    rows = bars(400)
    model = fitted(rows, negligible=0.3)
    belief = model.given(rows.x[:40].where(torch.rand(40, SIDE**2) < 0.08, torch.nan))
    kept = model.plausible(belief.prediction)
    assert 0 < kept.float().mean() < 0.9
    weights = belief.state[0].double().exp().unflatten(1, (4, -1)) * kept[..., None]
    joint = torch.einsum("nyk,yko->nyo", weights, model.outcomes.double())
    share = weights.sum(2, keepdim=True) / weights.sum((1, 2), keepdim=True)
    terms = torch.xlogy(joint, joint) - torch.xlogy(joint, share * joint.sum(1, keepdim=True))
    truth = torch.zeros(40, SIDE**2).index_add(1, model.group_of_outcome, terms.sum(1).float())
    assert_close(model.utilities(belief), truth, atol=1e-5, rtol=1e-3)


def test_it_tells_the_classes_apart():
    test = bars(300)
    assert (fitted(bars(400)).given(test.x).prediction.argmax(1) == test.y).float().mean() > 0.98


@pytest.mark.slow
def test_auto_uses_it_on_images_and_the_saved_model_answers_alike(tmp_path):
    train, test = bars(1300), bars(200)
    model = AcquisitionClassifier(image_shape=(SIDE, SIDE), max_budget=6)
    model.fit(255 * train.x.numpy(), train.y.numpy()).save(tmp_path / "model")
    assert isinstance(model._model.policy.surrogate, ImageMixture)
    fresh, loaded = (m.acquire(255 * test.x.numpy(), 6) for m in (model, load(tmp_path / "model")))
    assert (fresh.probabilities == loaded.probabilities).all()
    assert (fresh.prediction == test.y.numpy()).mean() > 0.75


def test_the_shortlist_leaves_out_a_blank_border_and_keeps_the_other_utilities():
    rows = bars(400)
    rows.x.view(-1, SIDE, SIDE)[:, :, 0] = 0
    model = fitted(rows, shortlist_share=0.9)
    known = rows.x[:20].masked_fill(torch.rand(20, SIDE**2) < 0.95, torch.nan)
    shortlisted, on_list = model.given(known).utilities, model.shortlist
    assert not on_list.view(SIDE, SIDE)[:, 0].any()
    assert not shortlisted[:, ~on_list].any()

    model.shortlist = torch.ones_like(on_list)
    model._derive_tables()
    assert_close(shortlisted[:, on_list], model.given(known).utilities[:, on_list])


def test_cases_that_have_seen_the_same_get_the_utilities_that_each_would_get_alone():
    rows = bars(400)
    model = fitted(rows)
    seen = torch.zeros(60, SIDE**2, dtype=torch.bool)
    seen[:, 3] = True
    seen[::2, 20] = True  # a dark pixel that was seen differs from one that was not
    x = rows.x[:60].where(seen, torch.nan)
    examples, _ = model._alike(model.given(x))
    assert 4 < len(examples) < 30
    alone = torch.cat([model.given(case[None]).utilities for case in x])
    assert_close(model.given(x).utilities, alone, atol=1e-5, rtol=0)
