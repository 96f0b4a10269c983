"""The categorical mixture against enumeration of its whole joint distribution."""

import itertools

import pytest
import torch
from helpers import TWO_CLASSES, fitted_surrogate, hide, problem_of
from scipy.stats import chi2_contingency
from torch.testing import assert_close

from afakit._core.problem import Rows
from afakit._core.tasks import Classification
from afakit._training.binning import quantile_edges, trust_in_features

LEVELS = (2, 3, 2, 4)
GRID = torch.tensor(list(itertools.product(*map(range, LEVELS))))


def fitted(group_of=None, **settings):
    y = torch.randint(3, (600,))
    x = torch.stack([(y + torch.randn(600) * 0.8).round() % n for n in LEVELS], dim=1)
    problem = problem_of(Classification(("a", "b", "c")), 4, group_of)
    return fitted_surrogate("categorical_mixture", problem, Rows(x, y), components=(3,), **settings)


def joint_table(model):
    """(grid rows, classes) p(x, y), from the definition of a mixture."""
    per_component = model.log_table.double()[model.first_cell + GRID].sum(1).exp()
    return (per_component.unflatten(1, (3, -1)) * model.log_weight.double().exp()).sum(2)


def conditioned(model, row, shown):
    joint = joint_table(model) * (GRID[:, shown] == row[shown]).all(1, keepdim=True)
    return joint / joint.sum()


def information(joint, features):
    outcome = GRID[:, features].unique(dim=0, return_inverse=True)[1]
    table = torch.zeros(int(outcome.max()) + 1, 3, dtype=joint.dtype).index_add(0, outcome, joint)
    independent = table.sum(1, keepdim=True) * table.sum(0)
    return (torch.xlogy(table, table) - torch.xlogy(table, independent)).sum()


@pytest.mark.parametrize("shown", [[], [1], [0, 3], [0, 1, 2], [0, 1, 2, 3]])
def test_conditionals_and_utilities_match_enumeration(shown):
    model = fitted()
    assert joint_table(model).sum() == pytest.approx(1, abs=1e-5)
    belief = model.given(hide(GRID.float(), shown))
    for case, row in enumerate(GRID):
        joint = conditioned(model, row, shown)
        mean = joint.sum(1) @ GRID.double()
        expected = [
            joint.sum(0),
            mean,
            joint.sum(1) @ (GRID - mean).square(),
            torch.stack([information(joint, [feature]) for feature in range(4)]),
        ]
        found = [belief.prediction, *belief.imputation, belief.utilities]
        for ours, truth in zip(found, expected, strict=True):
            assert_close(ours[case].double(), truth, atol=2e-5, rtol=0)


def test_a_groups_utility_is_the_information_of_its_joint_outcome():
    model = fitted(group_of=[0, 1, 2, 1])
    utilities = model.given(hide(GRID.float(), [0])).utilities
    for case, row in enumerate(GRID):
        truth = information(conditioned(model, row, [0]), [1, 3])
        assert utilities[case, 1] == pytest.approx(float(truth), abs=2e-5)


def test_a_sampled_groups_utility_is_near_the_exact_one():
    model = fitted(group_of=[0, 0, 0, 0], group_outcomes=47)
    truth = float(information(joint_table(model), [0, 1, 2, 3]))
    assert model.start(1).utilities.item() == pytest.approx(truth, rel=0.3)


def test_a_missing_cell_drops_out_of_training():
    y = torch.randint(2, (4000,))
    x = (torch.rand(4000) < 0.1 + 0.8 * y).float().masked_fill(torch.rand(4000) < 0.5, torch.nan)
    model = fitted_surrogate("categorical_mixture", problem_of(TWO_CLASSES, 1), Rows(x[:, None], y))
    found = model.given(torch.tensor([[0.0], [1.0], [torch.nan]])).prediction[:, 1]
    assert_close(found, torch.tensor([0.1, 0.9, 0.5]), atol=0.03, rtol=0)


def test_a_mostly_zero_column_keeps_its_bins():
    column = torch.cat([torch.zeros(900), torch.arange(1.0, 101)])
    edges = quantile_edges(column[:, None], 5)[0]
    assert torch.bucketize(column, edges).bincount().tolist() == [900, 25, 25, 25, 25]


def test_blur_moves_counts_only_between_the_bins_of_one_measurement():
    x = torch.stack([torch.randn(600), torch.randn(600), torch.randint(2, (600,)).float()], dim=1)
    rows = Rows(x, torch.randint(2, (600,)))
    model = fitted_surrogate(
        "categorical_mixture", problem_of(TWO_CLASSES, 3), rows, components=(2,), blur=1
    )
    counts = torch.zeros(1, 18)
    counts[0, [7, 16]] = 9  # the first feature's last bin, and a bin of the yes-or-no feature
    expected = torch.zeros(1, 18)
    expected[0, [6, 7, 16]] = torch.tensor([3.0, 6.0, 9.0])
    assert_close(model._blurred(counts, marginal=torch.ones(1, 18)), expected)


def test_trust_in_a_feature_follows_its_g_statistic():
    tables = [[[50, 50], [50, 50]], [[56, 44], [44, 56]], [[90, 10], [10, 90]]]
    counts = torch.cat([torch.tensor(table) for table in tables], dim=1).float()
    g = chi2_contingency(tables[1], correction=False, lambda_="log-likelihood").statistic
    partly = ((g - 1) / 2**0.5 - 0.5) / 2
    trust = trust_in_features(counts, torch.tensor([0, 0, 1, 1, 2, 2]))
    assert trust.tolist() == pytest.approx([0, partly, 1], abs=1e-4)
    assert 0 < partly < 1
