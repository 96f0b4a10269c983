"""Joins the cases of concurrent requests into batches, for the one live step."""

import asyncio
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from afakit._model.advice import DECIMALS, advise_cells, batch_size
from afakit._model.model import Model
from afakit._reports.wording import class_names
from afakit._service.cases import ReadCase

MAX_BATCH = 64  # so that a large request holds the others up only briefly

Row = dict[str, Any]


class _Job(NamedTuple):
    case: ReadCase
    budget: float | None
    advice: asyncio.Future[Row]


class Stepper:
    """Never waits for a batch to fill. Requests arrive during one step, and share the next.

    Steps run in the event loop itself. A thread would gain nothing, as they hold Python's lock.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.batch_size = min(batch_size(model), MAX_BATCH)
        self._classes = None if model.schema.classes is None else class_names(model.schema)
        self._waiting: list[_Job] = []

    def submit(self, case: ReadCase, budget: float | None) -> asyncio.Future[Row]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        self._waiting.append(job := _Job(case, budget, loop.create_future()))
        return job.advice

    def _flush(self) -> None:
        jobs, self._waiting = self._waiting[: self.batch_size], self._waiting[self.batch_size :]
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._flush)
        for has_budget in (False, True):
            if alike := [job for job in jobs if (job.budget is not None) == has_budget]:
                self._settle(alike)

    def _settle(self, jobs: list[_Job]) -> None:
        """Each job gets what it would get alone, be that advice or an error."""
        try:
            rows, drew = self._step(jobs)
        except Exception as error:
            if len(jobs) == 1:
                if not jobs[0].advice.done():
                    jobs[0].advice.set_exception(error)
                return
        else:
            # Random numbers are dealt by a case's place in its batch.
            if len(jobs) == 1 or not drew:
                for job, row in zip(jobs, rows, strict=True):
                    if not job.advice.done():  # its request may have been cancelled
                        job.advice.set_result(row)
                return
        for job in jobs:
            self._settle([job])

    def _step(self, jobs: Sequence[_Job]) -> tuple[list[Row], bool]:
        """The advice, and whether the policy drew random numbers for it."""
        model, schema = self._model, self._model.schema
        cells = ((job.case.x, job.case.values, job.case.unavailable) for job in jobs)
        x, values, unavailable = map(np.stack, zip(*cells, strict=True))
        budgets = None if jobs[0].budget is None else np.array([job.budget for job in jobs])
        with model.running_on("cpu") as generator:
            before = generator.get_state()
            advised = advise_cells(model, torch.as_tensor(x), values, unavailable, budgets)
            drew = not torch.equal(before, generator.get_state())

        columns = {name: _as_json(column) for name, column in advised.columns(schema).items()}
        columns["features"] = advised.features(schema)
        if self._classes and (probabilities := advised.answers.probabilities) is not None:
            columns["probabilities"] = [
                dict(zip(self._classes, row, strict=True))
                for row in probabilities.round(DECIMALS).tolist()
            ]
        columns["warnings"] = [job.case.warnings for job in jobs]
        rows = zip(*columns.values(), strict=True)
        return [dict(zip(columns, row, strict=True)) for row in rows], drew


def _as_json(column: np.ndarray) -> list[Any]:
    """JSON has no NaN, which a reconstruction gives for a column that taught nothing."""
    return np.where(pd.isna(column), None, column.astype(object)).tolist()  # type: ignore[call-overload]
