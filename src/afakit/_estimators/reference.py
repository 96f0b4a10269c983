"""Learning another model's answers, and a stop that guarantees how often the two agree.

No copy of a model is exact, so a case that stays unsure buys everything, and is deferred: the
reference model answers it. Any level of agreement can then be met, and only its price varies.
"""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from afakit._core.evaluator import Trace, Variant, evaluate
from afakit._core.stop import NO_STOP, OFF, StopRule
from afakit._estimators.options import Options
from afakit._model.decision import DecisionRule
from afakit._model.guarantee import Guarantee, allowed_misses
from afakit._model.model import Model
from afakit._model.routes import Router
from afakit._preprocessing.prepare import Prepared
from afakit._sizes import is_tabular
from afakit._tables.schema import Schema

# Rounding depends on a case's batch. The threshold keeps this far below a calibration row's risk.
RELATIVE_SLACK, SLACK = 1e-3, 1e-6
NEED_EVERYTHING = ("max_budget", "max_rounds", "time_order")
SET_THE_STOP = ("alpha", "mean_budget")


def answers_of(reference: Any, frame: pd.DataFrame, task: str) -> np.ndarray:
    """What the reference model predicts from these rows, given as the user gave them."""
    if not hasattr(reference, "predict") or isinstance(reference, type):
        raise ValueError(
            f"reference_model must be a fitted model with a predict method, not {reference!r}."
        )
    answers = np.asarray(
        reference.predict(frame.to_numpy() if frame.attrs.get("is_array") else frame)
    )
    if answers.shape[:1] != (len(frame),) or pd.isna(answers).any():
        raise ValueError(
            f"reference_model.predict must answer each of the {len(frame):,} rows, without NaN."
        )
    if task == "classification" and answers.dtype.kind == "f" and (answers % 1).any():
        raise ValueError(
            "reference_model.predict gives fractions, and a classifier learns labels. Give a model "
            "that predicts classes, or use AcquisitionRegressor."
        )
    return answers[:, 0] if answers.shape[1:] == (1,) else answers


def deferred_answers(
    reference: Any, frame: pd.DataFrame, deferred: np.ndarray
) -> np.ndarray | None:
    """The reference model's labels for the ``deferred`` rows. It is shown no other."""
    if reference is not None:
        return answers_of(reference, frame[deferred], "classification")
    warnings.warn(
        f"{deferred.sum():,} cases are deferred to the reference model, which a saved file does "
        "not hold. They get this model's own guess, so min_agreement is not kept. Give it again "
        "with set_params(reference_model=...).",
        stacklevel=2,
    )
    return None


def check_reads_only_features(reference: Any, frame: pd.DataFrame, schema: Schema) -> None:
    """An identifier is never bought, so a deferred case could not give it to the reference."""
    for place in np.flatnonzero(schema.is_ignored).tolist():
        shuffled = frame.copy(deep=False)
        shuffled.isetitem(place, frame.iloc[:, place].sample(frac=1, random_state=0).array)
        before, after = (
            answers_of(reference, rows, "classification") for rows in (frame, shuffled)
        )
        if (before != after).any():
            raise ValueError(
                f"reference_model reads the column {schema.columns[place].name!r}, which looks "
                "like an identifier and would never be bought, so min_agreement could not be kept. "
                "To make it a feature, give it to categorical or, for a number, state its unit in "
                "feature_info."
            )


def with_gaps_as_inputs(schema: Schema, data: Prepared) -> tuple[Schema, Prepared]:
    """The reference model saw each gap, and its answer may rest on that."""
    if not is_tabular(data.problem):
        return schema, data
    gaps = data.train.x.isnan()
    features = (gaps.any(0) & ~gaps.all(0)).nonzero()[:, 0].tolist()
    problem = replace(data.problem, informative_gaps=tuple(features))
    return replace(schema, problem=problem), replace(data, problem=problem)


def check_agreement_settings(params: dict[str, Any]) -> None:
    """Raise ``ValueError`` for a setting under which ``min_agreement`` could not be kept."""
    for name in (*SET_THE_STOP, *NEED_EVERYTHING):
        if params[name] is None or (name == "time_order" and not params[name]):
            continue
        why = "both say when to stop" if name in SET_THE_STOP else "an unsure case buys everything"
        raise ValueError(f"min_agreement cannot be combined with {name}, since {why}.")
    if (method := Options.from_params(params).method) and not method.takes_stop_rule:
        raise ValueError(
            f"The method {method.name} has no stopping rule for min_agreement to set. "
            "Choose another method, such as auto."
        )


def fit_agreeing_model(
    schema: Schema, data: Prepared, options: Options, guarantee: Guarantee, seed: int
) -> Model:
    """Like `fit_model`, but the test rows of ``data`` choose the stop, with their gaps unfilled."""
    from afakit._estimators.fit import fit_model

    assert guarantee.min_agreement is not None
    full_price = data.problem.full_price
    model = fit_model(schema, data, replace(options, max_budget=full_price or None), None, seed)
    cap = model.goal.max_budget
    routers = (model.own_stop, model.spending)
    route = next(r for router in routers for r in router.routes if r.policy.takes_stop_rule)
    to_the_end = evaluate(Router((replace(route, stop=NO_STOP),)), data.test, cap, seed)
    stop = stop_for_agreement(schema, to_the_end, data.test.y, guarantee.min_agreement)

    decision = DecisionRule(calibration_rows=len(data.test), deferral_price=full_price)
    own_stop = Router((replace(route, stop=stop),), decision)
    figures = _validation_figures(schema, own_stop, data, seed)
    return replace(
        model,
        own_stop=own_stop,
        under_budget=own_stop,
        spending=replace(model.spending, decision=decision),
        baselines={
            name: replace(each, decision=decision) for name, each in model.baselines.items()
        },
        guarantee=guarantee,
        validation={**model.validation, route.policy.name: figures},
    )


def _differs(schema: Schema, trace: Trace, y: torch.Tensor) -> torch.Tensor:
    """(cases, steps) whether a case that stopped there would not get the reference's answer."""
    is_reached = torch.arange(trace.spent.shape[1]) <= trace.rounds[:, None]
    decided = torch.zeros_like(is_reached, dtype=torch.long)
    answers = DecisionRule().answers(schema, trace.predictions[is_reached])
    decided[is_reached] = torch.as_tensor(answers.classes)
    is_deferred = torch.arange(trace.spent.shape[1]) >= trace.bought_at.amax(1, keepdim=True)
    return is_reached & ~is_deferred & (decided != y[:, None])


def stop_for_agreement(schema: Schema, trace: Trace, y: torch.Tensor, level: float) -> StopRule:
    """The split conformal threshold on the risk, from calibration rows that were never stopped.

    A row's score is the lowest threshold that would stop it at a wrong answer. A new case can only
    disagree if its score is at most the threshold, which is just below one of these scores.
    """
    differs = _differs(schema, trace, y)
    risk = trace.risk.double().nan_to_num(torch.inf)  # no signal stops no case
    lowest_before = risk.cummin(1).values.roll(1, dims=1)
    lowest_before[:, 0] = torch.inf
    can_stop = risk < lowest_before
    scores = risk.where(differs & can_stop, torch.inf).amin(1)
    scores[trace.at_end(differs)] = -torch.inf  # it could not buy everything, so no stop helps
    bound = float(scores.sort().values[allowed_misses(len(scores), level)])
    if bound == -torch.inf:
        raise ValueError(
            f"A min_agreement of {level:g} cannot be kept: too many unsure cases end without every "
            "feature, as when a prerequisite has no value. Ask for less."
        )
    threshold = min(bound * (1 - RELATIVE_SLACK) - SLACK, 1.0)
    return StopRule(risk=threshold if threshold >= 0 else OFF)


def _validation_figures(
    schema: Schema, router: Router, data: Prepared, seed: int
) -> dict[str, Any]:
    """As in `Model.validation`: by a surrogate that never saw those rows."""
    valid = data.valid
    blind = Variant(router, NO_STOP, router.surrogate.blind())
    trace = evaluate(blind, valid, router.policy.goal.max_budget, seed)
    agrees = (~trace.at_end(_differs(schema, trace, valid.y))).double()
    by_class = (agrees[valid.y == number] for number in range(schema.problem.task.n_outputs))
    return {
        "metric": "accuracy",
        "value": float(agrees.mean()),
        "cost": float(trace.cost.mean()),
        "rows": len(valid),
        "recall": [float(rows.mean()) if len(rows) else None for rows in by_class],
    }
