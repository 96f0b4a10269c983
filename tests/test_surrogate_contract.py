"""What every surrogate owes to the policies."""

import pytest
import torch
from helpers import correlated_rows, fitted_surrogate, hide, problem_of, quick, task_of
from torch.testing import assert_close

from afakit._settings import exports
from afakit._training import load_state

SURROGATES = exports("afakit._surrogates", "SURROGATE")
CASES = [(name, task) for name, model in SURROGATES.items() for task in model.tasks]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def fitted(request):
    name, task = request.param
    torch.manual_seed(0)
    problem = problem_of(task_of(task, 6), 6, group_of=[0, 1, 1, 2, 3, 4])
    return fitted_surrogate(name, problem, correlated_rows(task, 300, 6, missing=0.1))


def readings(belief):
    return [belief.prediction, *belief.imputation, belief.utilities]


def test_the_order_of_purchases_does_not_matter(fitted):
    x, belief = torch.randn(9, 6), fitted.start(9)
    for shown in ([5], [5, 0], [5, 0, 1, 2]):
        belief = belief.updated(x, ~hide(x, shown).isnan())
    assert_close(
        readings(belief), readings(fitted.given(hide(x, [0, 1, 2, 5]))), atol=2e-3, rtol=1e-3
    )


def test_a_case_is_read_the_same_alone_and_in_a_batch(fitted):
    x = torch.randn(9, 6).masked_fill(torch.rand(9, 6) < 0.6, torch.nan)
    together = [reading[4:5] for reading in readings(fitted.given(x))]
    assert_close(readings(fitted.given(x[4:5])), together, atol=2e-3, rtol=1e-3)


def test_what_is_known_has_its_value_no_variance_and_no_utility(fitted):
    x = torch.randn(9, 6)
    belief = fitted.given(hide(x, [0, 1, 2]))
    mean, variance = belief.imputation
    assert torch.equal(mean[:, :3], x[:, :3])
    assert not variance[:, :3].any()
    assert not belief.utilities[:, :2].any()
    assert (variance[:, 3:] > 0).all()


def test_the_state_dict_holds_all_that_was_learned(fitted):
    fresh = type(fitted)(fitted.problem, quick(type(fitted)))
    load_state(fresh, fitted.state_dict())
    x = hide(torch.randn(9, 6), [3])
    assert_close(readings(fresh.eval().given(x)), readings(fitted.given(x)), atol=0, rtol=0)
