"""Why some methods cannot beat random order: python benchmarks/controls.py [NAME...]

melbourne    the paper's greedy rule for time series, under every strength of its prior
pendigits    the same
parkinsons   whether so few people can show that the features tell anything at all
heart        whether any order can show a lead where the prices leave so little choice
wine         how many samples the Monte Carlo utility of a numeric target needs

Only training and validation rows are used. A lead is in the loss, with its 95% margin.
"""

import sys

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from afakit import datasets
from afakit._core.evaluator import evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.surrogate import Surrogate
from afakit._estimators.prepare import prepare
from afakit._preprocessing.prepare import PreparedWithUnits
from afakit._preprocessing.split import Fold
from afakit._stats.standard_errors import Z95, standard_error
from afakit._training.runtime import running_on
from afakit.policies._base import POLICIES, Policy
from afakit.policies._fitting import fit_policy, fit_surrogate
from afakit.surrogates._acflow.model import ACFlow
from afakit.surrogates._gaussian_mixture import GaussianMixture
from afakit.surrogates._single_gaussian import SingleGaussian
from reproduction.scoring.control import control_of

TIME_PRIORS = (0.01, 0.1, 0.3, 1, 3, 10, 100)
FOLDS = 4
HEART_BUDGETS = (4, 35, 110, 200, 300)
WINE_BUDGETS = (1, 2, 3, 5)
LAPTOP_FLOW = {"steps": 1000, "latent_components": 32}


def mixture_on(data: PreparedWithUnits, **values: object) -> Surrogate:
    settings = GaussianMixture.make_settings(values)
    return fit_surrogate(GaussianMixture, settings, data.problem, data.train, data.valid)


def fitted(
    name: str, surrogate: Surrogate, data: PreparedWithUnits, most: int, **values: object
) -> Policy:
    """It predicts with the surrogate, which has seen no policy's subsets and so favours none."""
    method = POLICIES[name]
    settings = method.make_settings({"network_steps": 0, **values})
    return fit_policy(method, settings, data.problem, Goal(most), data.train, data.valid, surrogate)


def leads(policy: Policy, rows: Rows, budgets: tuple[int, ...]) -> Tensor:
    """(cases,) over random order at the same spend, averaged over the budgets."""
    loss = policy.problem.task.loss
    by_budget = []
    for budget in budgets:
        trace = evaluate(policy, rows, budget)
        control = control_of(policy, rows, trace.cost, budget, seed=0)
        by_budget.append(loss(control.prediction, rows.y) - loss(trace.prediction, rows.y))
    return torch.stack(by_budget).mean(0)


def with_margin(per_case: Tensor, units: np.ndarray) -> str:
    """One person's rows count as one draw."""
    values = per_case.numpy()
    margin = Z95 * standard_error(values, units)
    return f"{values.mean():+.3f} ± {margin:.3f}"


def series(name: str, budgets: tuple[int, ...], **mixture: object) -> None:
    _, data = prepare(datasets.load(name), "classification")
    surrogate = mixture_on(data, **mixture)
    most = max(budgets)
    policies = {
        f"greedy, prior {prior}": fitted("greedy", surrogate, data, most, time_priors=[prior])
        for prior in TIME_PRIORS
    }
    policies["fixed order"] = fitted("static", surrogate, data, most)
    for title, policy in policies.items():
        lead = with_margin(leads(policy, data.valid, budgets), data.valid_units)
        bought = evaluate(policy, data.valid, 4).asked
        step = bought.nonzero()[:, 1].float().mean()
        count = bought.sum(1).float().mean()
        print(f"{name}, {title}: {lead}. Of 4 steps it buys {count:.1f}, around step {step:.1f}")


def melbourne() -> None:
    series("melbourne", (1, 2, 4, 6, 8, 12), components=[2], noise_floor=[0.01], smoothing=6)


def pendigits() -> None:
    series("pendigits", (1, 2, 3, 4, 6), components=[4, 8], noise_floor=[0.02], restarts=2)


def gain_from_every_feature(data: PreparedWithUnits, strength: float) -> Tensor:
    """(validation cases,) the fall in loss from the class shares to a logistic regression."""
    train, valid, loss = data.train, data.valid, data.problem.task.loss
    model = LogisticRegression(C=strength).fit(train.x, train.y)
    with_all = torch.tensor(model.predict_proba(valid.x))
    with_none = (train.y.bincount() / len(train)).expand(len(valid), -1)
    return loss(with_none, valid.y) - loss(with_all, valid.y)


def parkinsons() -> None:
    """One order of buying leads another by a part of what all the features tell."""
    dataset = datasets.load("parkinsons")
    folds = [
        prepare(dataset, "classification", fold=Fold(number, FOLDS))[1] for number in range(FOLDS)
    ]
    people = np.concatenate([data.valid_units for data in folds])
    print(f"parkinsons: the folds' validation rows are from {len(set(people))} people")
    for strength in (0.003, 0.01, 0.03, 0.1, 0.3, 1):
        gains = torch.cat([gain_from_every_feature(data, strength) for data in folds])
        print(f"  every feature over none, C = {strength}: {with_margin(gains, people)}")


def shared_purchases(policy: Policy, rows: Rows, budget: int) -> Tensor:
    """(cases,) the share of the policy's purchases that random order makes too."""
    trace = evaluate(policy, rows, budget)
    control = control_of(policy, rows, trace.cost, budget, seed=0)
    return (trace.asked & control.asked).sum(1) / trace.asked.sum(1).clamp_min(1)


def heart() -> None:
    """The linear surrogate is the one that suits this table best."""
    dataset = datasets.load("heart")
    folds = [
        prepare(dataset, "classification", fold=Fold(number, FOLDS))[1] for number in range(FOLDS)
    ]
    units = np.concatenate([data.valid_units for data in folds])
    settings = SingleGaussian.make_settings({})
    for name in ("greedy", "static"):
        lead, shared = [], []
        for data in folds:
            surrogate = fit_surrogate(
                SingleGaussian, settings, data.problem, data.train, data.valid
            )
            policy = fitted(name, surrogate, data, max(HEART_BUDGETS))
            lead.append(leads(policy, data.valid, HEART_BUDGETS))
            shared += [shared_purchases(policy, data.valid, budget) for budget in HEART_BUDGETS]
        print(
            f"heart, {name}: {with_margin(torch.cat(lead), units)} on {len(units)} rows. "
            f"Random order makes {torch.cat(shared).mean():.0%} of its purchases too"
        )


def wine() -> None:
    _, data = prepare(datasets.load("wine"), "regression")
    for utility, samples in [("gaussian", 16), ("monte_carlo", 16), ("monte_carlo", 128)]:
        settings = ACFlow.make_settings(LAPTOP_FLOW | {"utility": utility, "samples": samples})
        surrogate = fit_surrogate(ACFlow, settings, data.problem, data.train, data.valid)
        policy = fitted("greedy", surrogate, data, max(WINE_BUDGETS))
        lead = with_margin(leads(policy, data.valid, WINE_BUDGETS), data.valid_units)
        print(f"wine, {utility} utilities from {samples} samples: {lead}")


if __name__ == "__main__":
    STUDIES = {study.__name__: study for study in (melbourne, pendigits, parkinsons, heart, wine)}
    for study in sys.argv[1:] or STUDIES:
        with running_on("cpu", 0):
            STUDIES[study]()
