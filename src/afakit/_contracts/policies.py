"""The rules of evaluation, as checks of one policy on one setup."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import torch

from afakit._contracts.setups import BUDGET, Setup, blind_loss, make_setup, require
from afakit._core.environment import ROUNDING, Environment, IllegalRequestError
from afakit._core.evaluator import Trace, evaluate
from afakit._core.problem import Goal, Rows
from afakit._core.surrogate import Surrogate
from afakit._core.tasks import Classification
from afakit._estimators.surrogate_choice import best_surrogate, mixture_for
from afakit._storage.methods import pack, restored
from afakit._training import randomness
from afakit._training.randomness import seeded
from afakit.policies._base import Policy
from afakit.policies._fitting import fit_policy

GOAL = Goal(BUDGET, alpha=0.002)
BUDGETS = (0, 0.5, 2.9, BUDGET, 100)
LEARNED = 0.8  # a policy's loss must be below this share of a blind guess's


@lru_cache(maxsize=16)
def _fitted_surrogate(kind: type, name: str, task: str) -> Surrogate:
    setup = make_setup(name, (task,))
    with seeded(0, kind):
        return best_surrogate([kind], setup.problem, setup.train, setup.valid)


def _fit(method: type[Policy], values: Mapping[str, Any], setup: Setup) -> Policy:
    problem = setup.problem
    kind: Any = method.fixed_surrogate or mixture_for(problem.task)
    surrogate = None
    if method.needs_surrogate:
        # The setups of a task differ only in their rules, so one model of the features serves all.
        task = problem.task.name
        name = task if kind.imputes else setup.name
        surrogate = copy.copy(_fitted_surrogate(kind, name, task))
        surrogate.problem = problem
    sized = method.default_settings(problem, len(setup.train)) | dict(values)
    settings = method.make_settings(sized)
    with seeded(0, method, kind):
        return fit_policy(method, settings, problem, GOAL, setup.train, setup.valid, surrogate)


def _are_same(first: Trace, second: Trace) -> bool:
    fields = ("bought_at", "rounds", "predictions", "spent")
    return all(torch.equal(getattr(first, field), getattr(second, field)) for field in fields)


def _check_sees_only_what_it_bought(policy: Policy, test: Rows, trace: Trace) -> None:
    held = policy.problem.per_feature(trace.asked)
    with seeded(1):
        noise = 9 * randomness.randn_like(test.x)
        noise = noise.masked_fill(randomness.rand_like(noise) < 0.3, torch.nan)
    scrambled = Rows(test.x.where(held, noise), test.y.flip(0), test.free)
    require(
        _are_same(trace, evaluate(policy, scrambled, BUDGET)),
        "Its trace changed when only the labels and the values that it did not buy were changed. "
        "Does it keep state between calls, or draw random numbers from outside torch?",
    )


def _check_obeys_the_rules(test: Rows, trace: Trace, budget: float) -> None:
    """Works the bill out afresh from what was bought, without the environment's help."""
    problem = trace.problem
    step = trace.bought_at.long()
    paid = trace.asked & (step > 0)
    has_value = problem.any_in_group(~test.x.isnan())
    free = problem.is_free | (False if test.free is None else test.free)
    require(((step == 0) == free).all(), "It got a group for nothing.")

    bill = paid.double() @ problem.price
    for _, fee, groups in problem.shared_costs:
        came_with_one = ((step == 0) & has_value)[:, groups].any(1)
        bill += fee * (paid[:, groups].any(1) & ~came_with_one)
    require(torch.allclose(trace.cost, bill), "Its cost is not that of what it asked for.")
    require(bill.max() <= budget + ROUNDING, f"It spent more than a budget of {budget}.")

    for group, prerequisite in problem.requires:
        was_held = has_value[:, prerequisite] & (step[:, prerequisite] < step[:, group])
        require((was_held | ~paid[:, group]).all(), "It bought a group before its prerequisite.")
    if problem.max_rounds is not None:
        require(trace.rounds.max() <= problem.max_rounds, "It placed too many orders.")
    if problem.time_order:
        paid_at = step * paid
        require(((paid_at == paid_at.cummax(1).values) | ~paid).all(), "It went back in time.")


def _check_predictions(test: Rows, trace: Trace) -> None:
    problem = trace.problem
    if isinstance(problem.task, Classification):
        reached = torch.arange(trace.predictions.shape[1]) <= trace.rounds[:, None]
        probabilities = trace.predictions[reached]
        sum_to_one = (probabilities.sum(1) - 1).abs().max() < 1e-4
        require(sum_to_one and probabilities.min() >= 0, "Its predictions are not probabilities.")
    if not problem.task.supervised:
        known = problem.per_feature(trace.asked) & ~test.x.isnan()
        require(torch.equal(trace.prediction[known], test.x[known]), "It altered a known value.")


def _check_predict_agrees(policy: Policy, test: Rows) -> None:
    """`predict` serves the estimators' method of that name, and `decide` serves `acquire`."""
    with seeded(1, policy), torch.no_grad():
        held = randomness.rand(len(test), policy.problem.n_groups) < 0.5
        view = Environment(policy.problem, test.x, held, BUDGET).view
        belief = policy.surrogate.given(test.x.where(view.known, torch.nan))
        with seeded(2):
            alone = policy.predict(belief, view)
        with seeded(2):
            with_request = policy.decide(belief, view)[1]
    require(torch.allclose(alone, with_request), "Its `predict` differs from its `decide`.")


def _check_learns(setup: Setup, trace: Trace) -> None:
    require(trace.cost.mean() > 0, "It buys nothing, though every feature is well worth its price.")
    loss = float(setup.problem.task.loss(trace.prediction, setup.test.y).mean())
    blind = blind_loss(setup)
    require(
        loss < LEARNED * blind,
        f"Its loss is {loss:.3f}, and a guess from no features has {blind:.3f}. It must predict "
        "from what it buys. Has it been given enough training?",
    )


def _check_is_saved_whole(policy: Policy, test: Rows, trace: Trace) -> None:
    entry, arrays = pack(policy)
    method = type(policy)
    with seeded(1, method):
        fresh = method(
            policy.problem, GOAL, policy.surrogate, method.make_settings(entry["settings"])
        )
    restored(fresh, copy.deepcopy(arrays))
    advice = (
        "Keep all that `fit` learns in parameters, or in buffers that the constructor registers."
    )
    try:
        again = evaluate(fresh.eval(), test, BUDGET)
    except (AttributeError, TypeError) as error:
        raise AssertionError(f"Rebuilt from its state dict, it fails: {error}. {advice}") from error
    require(_are_same(trace, again), f"Rebuilt from its state dict, it acts otherwise. {advice}")


def check_on_setup(method: type[Policy], values: Mapping[str, Any], setup: Setup) -> None:
    policy = _fit(method, values, setup)
    test = setup.test
    try:
        traces = {budget: evaluate(policy, test, budget) for budget in BUDGETS}
    except IllegalRequestError as error:
        raise AssertionError(str(error)) from error
    for budget, trace in traces.items():
        _check_obeys_the_rules(test, trace, budget)
    trace = traces[BUDGET]
    _check_predictions(test, trace)
    _check_sees_only_what_it_bought(policy, test, trace)
    _check_predict_agrees(policy, test)
    _check_is_saved_whole(policy, test, trace)
    _check_learns(setup, evaluate(policy, replace(test, free=None), BUDGET))
    if setup.name == method.tasks[0]:
        again = evaluate(_fit(method, values, setup), test, BUDGET)
        require(_are_same(trace, again), "Fitted twice with one seed, it acts differently.")
