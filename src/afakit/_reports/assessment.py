"""Replaying a model on a user's labelled rows: what it spends and answers on each.

For the report, the same is found at each level of spend, for the model and for its baselines.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from afakit._core.evaluator import Trace, evaluate, traces_by_budget
from afakit._core.gaps import has_answer
from afakit._core.problem import Rows
from afakit._core.stop import NO_STOP, OFF, Point, StopRule
from afakit._model.acquisition import Acquisition
from afakit._model.decision import Answers, DecisionRule, Progress, joined
from afakit._model.model import Model, checked_amount
from afakit._model.routes import Router
from afakit._tables.schema import Schema
from afakit._training.optimiser import report_progress
from afakit.policies._static import StaticOrder

EXAMPLES = 3  # cases that the report goes through step by step
# Rows times outputs, which each point of a curve holds. Beyond that, the curves use a sample.
MAX_OUTPUTS = 500_000
# Shares of the largest spend. Low ones lie closer together, since most is gained there.
LEVELS = np.linspace(0, 1, 24) ** 1.5
NEGLIGIBLE_LOSS = 0.03  # of a blind guess's. No further spend is suggested to remove so little
RIVALS = ("cascade", "static")  # the first of these that a model has is its main comparison
SAME_FOR_ALL = ("static", "random")  # baselines in which no case stops before another

# The roles that a curve or a single point can have. A baseline's is the label of its policy.
MODEL, OWN_STOP, SUGGESTED, OBSERVED, EVERYTHING = (
    "This model",
    "Its own stop",
    "Suggested spend",
    "As observed",
    "All features",
)


class Labelled(NamedTuple):
    x: Tensor
    # (rows,) places in the classes, with -1 for an unknown label; (rows, targets) in their own
    # units; or (rows, features) scaled values to reconstruct.
    truth: np.ndarray
    unit: np.ndarray  # (rows,) shared by the rows of one subject
    reference: np.ndarray | None = None  # like the truth: the answers of a reference model

    @property
    def rows(self) -> Rows:
        return Rows(self.x, torch.zeros(len(self.x)))


class Scored(NamedTuple):
    """One entry per row. A field that the task or the model lacks is None."""

    unit: np.ndarray
    cost: np.ndarray
    truth: np.ndarray  # in a reconstruction, NaN where a value was in hand
    answer: np.ndarray  # like the truth
    probabilities: np.ndarray | None = None
    covered: np.ndarray | None = None  # whether the set or the interval holds the truth
    size: np.ndarray | None = None  # of the set, or the width of the interval
    orders: np.ndarray | None = None  # (rows, 2) the purchases that brought no value, and all
    reference: np.ndarray | None = None  # as in `Labelled`
    deferred: np.ndarray | None = None  # as in `Answers`

    @property
    def spend(self) -> float:
        return float(self.cost.mean())


Curves = dict[str, list[Scored]]  # by role


class Fold(NamedTuple):
    """A model, and the rows that judge it. ``evaluate`` has one of these."""

    model: Model
    values: pd.DataFrame  # as the schema read them
    truth: np.ndarray | None  # as in `Labelled`, but a reconstruction has none
    unit: np.ndarray | None = None
    reference: np.ndarray | None = None
    device: str = "cpu"

    def cases(self) -> Labelled:
        """Call it while the model runs on its device."""
        x = self.model.schema.features(self.values)

        def shaped(answers: np.ndarray) -> np.ndarray:
            is_numeric = self.model.schema.classes is None
            return answers.reshape(len(x), -1).astype(float) if is_numeric else answers.astype(int)

        return Labelled(
            x,
            x.cpu().numpy() if self.truth is None else shaped(self.truth),
            np.arange(len(x)) if self.unit is None else self.unit,
            None if self.reference is None else shaped(self.reference),
        )

    def reference_labels(self, rows: np.ndarray) -> np.ndarray | None:
        classes = self.model.schema.classes
        return None if classes is None or self.reference is None else classes[self.reference[rows]]

    def sample(self, most: int) -> "Fold":
        if len(self.values) <= most:
            return self
        kept = np.sort(np.random.default_rng(0).choice(len(self.values), most, replace=False))
        truth, unit, reference = (
            None if part is None else part[kept] for part in (self.truth, self.unit, self.reference)
        )
        return Fold(self.model, self.values.iloc[kept], truth, unit, reference, self.device)


class Assessment(NamedTuple):
    """Of the rows of all folds, one fold after another."""

    folds: Sequence[Fold]
    budgets: Sequence[float | None]  # None is the model's own stop
    by_budget: list[Scored]
    observed: Scored | None  # with the values that the rows have, at what those cost
    # The rest is for the report, and is about the first budget.
    bought: np.ndarray  # (rows, columns)
    first_steps: pd.DataFrame  # of the first few cases, as `Acquisition.to_frame` gives them

    @property
    def model(self) -> Model:
        return self.folds[0].model


def score(answers: Answers, cost: np.ndarray, cases: Labelled) -> Scored:
    """Score the answers of a model with a target."""
    truth = cases.truth
    answer = answers.prediction.reshape(truth.shape) if answers.classes is None else answers.classes
    deferred, reference = answers.deferred, cases.reference
    if deferred is not None and reference is not None:
        answer = answer.copy()
        answer[deferred] = reference[deferred]
    # A deferred case keeps its probabilities. As 0 and 1 they would rank the closest calls as the
    # surest, and the AUROC would be far too low.
    scored = Scored(cases.unit, cost, truth, answer, answers.probabilities)
    scored = scored._replace(reference=reference, deferred=deferred)
    if answers.intervals is not None:
        low, high = np.moveaxis(answers.intervals.reshape(*truth.shape, 2), -1, 0)
        return scored._replace(covered=(low <= truth) & (truth <= high), size=high - low)
    if (sets := answers.sets) is not None:
        covered = sets[np.arange(len(sets)), truth] & (truth >= 0)
        return scored._replace(covered=covered, size=sets.sum(1))
    return scored


def score_trace(
    schema: Schema,
    rule: DecisionRule,
    trace: Trace,
    cases: Labelled,
    budget: float | None = None,
    values: pd.DataFrame | None = None,
) -> Scored:
    """Score a replay, by the answers that ``acquire`` gives."""
    problem, cost = schema.problem, trace.cost.cpu().numpy()
    ordered = trace.asked & (trace.bought_at > 0) & ~problem.costs_nothing
    failed = ordered & ~has_answer(problem, cases.x)
    orders = torch.stack([failed.sum(1), ordered.sum(1)], dim=1).cpu().numpy()
    if problem.task.supervised:
        progress = Progress.at_end(trace, cases.x, budget)
        asked = trace.asked.cpu().numpy()[:, schema.group_of_column]
        held = None if values is None else values.where(asked)
        answers = rule.answers(schema, trace.prediction, progress, held)
        return score(answers, cost, cases)._replace(orders=orders)
    hidden = np.where(problem.per_feature(trace.asked).cpu().numpy(), np.nan, cases.truth)
    return Scored(cases.unit, cost, hidden, trace.prediction.cpu().numpy(), orders=orders)


def checked_budgets(budgets: Sequence[float | None] | float | None) -> list[float | None]:
    """Without any, the model's own stop."""
    amounts = [checked_amount("A budget", each) for each in np.array(budgets, object).ravel()]
    return amounts or [None]


def assess(folds: Sequence[Fold], budgets: Sequence[float | None], observed: bool) -> Assessment:
    """Replay each fold's model under each budget."""
    parts = [_assess_fold(fold, budgets, observed) for fold in folds]
    return parts[0]._replace(
        folds=folds,
        by_budget=_pooled([part.by_budget for part in parts]),
        observed=joined([part.observed for part in parts if part.observed]) if observed else None,
        bought=np.concatenate([part.bought for part in parts]),
    )


def _pooled(by_fold: Sequence[list[Scored]]) -> list[Scored]:
    return [joined(parts) for parts in zip(*by_fold, strict=True)]


def _assess_fold(fold: Fold, budgets: Sequence[float | None], observed: bool) -> Assessment:
    model, values = fold.model, fold.values
    schema, rule = model.schema, model.own_stop.decision
    for budget in budgets:
        rule.check_budget(budget)
    with model.running_on(fold.device):
        cases, traces = fold.cases(), []
        for number, budget in enumerate(budgets):
            report_progress("budgets", number / len(budgets))
            router, cap = model.router_for(budget)
            traces.append(evaluate(router, cases.rows, cap, model.seed))
        first = Acquisition(
            schema, rule, traces[0], values, cases.x, budgets[0], fold.reference_labels
        )
        return Assessment(
            [fold],
            budgets,
            by_budget=[
                score_trace(schema, rule, trace, cases, budget, values)
                for trace, budget in zip(traces, budgets, strict=True)
            ],
            observed=_as_observed(fold, cases) if observed else None,
            bought=first.bought,
            first_steps=first._steps(EXAMPLES),
        )


def price_of(schema: Schema, measured: np.ndarray | bool = True) -> np.ndarray:
    """(rows,) of the (rows, columns) that were measured. Nobody pays for an identifier."""
    groups = torch.as_tensor(~schema.whole_groups(~(measured & ~schema.is_ignored[None])))
    return schema.problem.cost_of(groups).cpu().numpy()


def _from_all_values(model: Model, cases: Labelled, cost: np.ndarray) -> Scored:
    """The answers from all that the rows hold: the reference model's, if there is one."""
    answers = model.answers(cases.x)
    if cases.reference is not None:
        answers = answers._replace(deferred=np.ones(len(cases.x), dtype=bool))
    return score(answers, np.broadcast_to(cost, len(cases.x)), cases)


def _as_observed(fold: Fold, cases: Labelled) -> Scored:
    """A gap that is an answer was asked for too."""
    schema = fold.model.schema
    was_asked = schema.problem.gap_is_informative.cpu().numpy()[schema.first_feature]
    cost = price_of(schema, fold.values.notna().to_numpy() | was_asked)
    return _from_all_values(fold.model, cases, cost)


# The curves


def _main_baseline(model: Model) -> Router:
    return next(model.baselines[name] for name in RIVALS if name in model.baselines)


def rival_of(model: Model) -> str:
    """The role of the baseline that the model is mainly compared with."""
    return _main_baseline(model).policy.label


def _unstopped(router: Router) -> Router:
    return replace(router, routes=tuple(replace(route, stop=NO_STOP) for route in router.routes))


def guarantees_agreement(model: Model) -> bool:
    return model.guarantee is not None and model.guarantee.min_agreement is not None


def suggested_point(model: Model) -> Point | None:
    """The cheapest stop beyond which validation rows gained little. None keeps the model's own."""
    if not model.curve or guarantees_agreement(model):
        return None
    losses = [point.loss for point in model.curve]
    enough = min(losses) + NEGLIGIBLE_LOSS * max(losses)
    return next(point for point in model.curve if point.loss <= enough)


def spend_curves(assessment: Assessment) -> Curves:
    """The scored rows at each level of spend, for the model and its baselines.

    Every fit of one table gives each curve as many points, so that folds can be pooled.
    """
    folds = assessment.folds
    most_rows = max(MAX_OUTPUTS // assessment.model.problem.task.n_outputs // len(folds), 1)
    by_fold = [_curves(fold.sample(most_rows), assessment.observed is not None) for fold in folds]
    return {role: _pooled([curves[role] for curves in by_fold]) for role in by_fold[0]}


def _curves(fold: Fold, observed: bool) -> Curves:
    model, schema = fold.model, fold.model.schema

    def scored(router: Router, traces: list[Trace]) -> list[Scored]:
        every = (score_trace(schema, router.decision, trace, cases) for trace in traces)
        return [each._replace(probabilities=None, orders=None) for each in every]

    with model.running_on(fold.device):
        cases = fold.cases()
        report_progress("the curves", 0)
        own = _replay(model, model.own_stop, cases.rows)
        suggested = own
        if point := suggested_point(model):
            rules = [*_stopping_rules(model), point.rule]
            *traces, suggested = _under_rules(model, rules, cases.rows)
        elif guarantees_agreement(model):
            traces = _under_thresholds(model, model.own_stop, cases.rows)
        else:
            traces = _cut_short(model, model.spending, cases.rows)
        curves = {
            MODEL: scored(model.spending, traces),
            OWN_STOP: scored(model.own_stop, [own]),
            SUGGESTED: scored(model.own_stop, [suggested]),
        }
        report_progress("the curves", 0.7)
        for name, router in model.baselines.items():
            traces = _of_baseline(model, name, cases.rows)
            curves[router.policy.label] = scored(router, traces)
        if "static" not in model.baselines:  # the cascade's order, as one form for everybody
            order = _unstopped(_main_baseline(model))
            curves[StaticOrder.label] = scored(order, _cut_short(model, order, cases.rows))
        if observed:
            curves[OBSERVED] = [_as_observed(fold, cases)]
        if schema.problem.task.supervised:
            curves[EVERYTHING] = [_from_all_values(model, cases, price_of(schema))]
    return curves


def _replay(model: Model, router: Router, rows: Rows) -> Trace:
    return evaluate(router, rows, model.goal.max_budget, model.seed)


def _cut_short(model: Model, router: Router, rows: Rows) -> list[Trace]:
    """One replay, with each case stopped before it passes each level."""
    trace = _replay(model, router, rows)
    return [trace.capped(cap) for cap in model.goal.max_budget * LEVELS]


def _stopping_rules(model: Model) -> list[StopRule]:
    """Those that ``mean_budget`` would pick. Validation rows chose them, and not the judged."""
    spends = np.array([point.spend for point in model.curve])
    nearest = np.abs(spends - spends.max() * LEVELS[:, None]).argmin(1)
    return [model.curve[place].rule for place in nearest]


def _under_rules(model: Model, rules: list[StopRule], rows: Rows) -> list[Trace]:
    router = model.spending
    caps = sorted({min(rule.spend, model.goal.max_budget) for rule in rules})
    traces = traces_by_budget(
        router, rows, caps, model.seed, replans=router.policy.plans_for_budget
    )
    return [rule.applied(traces) for rule in rules]


def _of_baseline(model: Model, name: str, rows: Rows) -> list[Trace]:
    """An order under rising caps, a cascade under falling thresholds, or a tree as it stands."""
    router = model.baselines[name]
    if name in SAME_FOR_ALL:
        return _cut_short(model, router, rows)
    if router.policy.takes_stop_rule:
        return _under_thresholds(model, router, rows)
    return [_replay(model, router, rows)]


def _under_thresholds(model: Model, router: Router, rows: Rows) -> list[Trace]:
    """One replay, stopped at falling thresholds on the signal that the router's own stop reads.

    For agreement that is always the risk: a stop on the gain ends the unsure cases, which need
    to go on and be deferred.
    """
    trace = _replay(model, _unstopped(router), rows)
    stop = router.routes[0].stop
    reads_gain = stop.risk == OFF and stop.gain != OFF and not trace.gain.isnan().all()
    signal = trace.gain if reads_gain and not guarantees_agreement(model) else trace.risk
    # A purchase is made while the signal has stayed above the threshold. No label places these.
    is_made = torch.arange(signal.shape[1]) < trace.rounds[:, None].clamp_min(1)
    lowest_so_far = signal.cummin(1).values[is_made].cpu().numpy()
    thresholds = [*np.quantile(lowest_so_far, 1 - LEVELS[:-1]).tolist(), -np.inf]
    return [trace.stopped_at_first(signal <= threshold) for threshold in thresholds]


class Place(NamedTuple):
    """One step of the fixed order."""

    features: str
    spent: float


def fixed_order(fold: Fold) -> list[Place]:
    """What the fixed order buys of a case that has every value."""
    model, schema = fold.model, fold.model.schema
    with model.running_on(fold.device):
        rows = Rows(torch.zeros(1, schema.problem.n_features), torch.zeros(1))
        trace = _replay(model, _unstopped(_main_baseline(model)), rows)
    names = np.array(schema.names.names, dtype=object)
    bought_at = trace.bought_at[0].cpu().numpy()[schema.group_of_column]
    return [
        Place(", ".join(names[bought_at == step]), float(trace.spent[0, step]))
        for step in range(1, int(trace.rounds[0]) + 1)
    ]
