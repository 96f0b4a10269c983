"""The service's routes, and the JSON that they take and give."""

import asyncio
import json
import secrets
import sys
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from fastapi_offline import FastAPIOffline
from pydantic import BaseModel, ConfigDict, Field, SkipValidation
from starlette.exceptions import HTTPException as AnyHTTPException

from afakit import __version__
from afakit._model.model import Model
from afakit._service.cases import CellError, ReadCase, Reader
from afakit._service.guard import Guard, refusal
from afakit._service.interview import page_of, screen_for
from afakit._service.log import Log
from afakit._service.steps import Row, Stepper

MAX_BODY_BYTES = 1_000_000
MAX_CASES = 1000
CELLS_PER_TURN = 200  # after reading so many, a request lets the others go on
REFUSALS = {
    400: "The body cannot be read.",
    401: "The token is missing or wrong.",
    403: "The host or the origin is not allowed.",
    413: f"The body has over {MAX_BODY_BYTES:,} bytes.",
    415: "The body is not sent as JSON.",
    422: "A cell or the budget is wrong, or there are too many cases.",
    503: "The log cannot be written. Send the request again.",
}


class Cases(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    # `Reader` checks the cells, and its errors name the column.
    cases: list[dict[str, SkipValidation[float | str | bool | None]]] = Field(
        max_length=MAX_CASES,
        description="All that is known of each case, by column. A cell that is null or absent is "
        'not measured yet, and "!" cannot be had.',
    )
    budget: float | None = Field(
        None, ge=0, description="What each case may still spend. By default the policy decides."
    )


class Advice(BaseModel):
    """With several targets, `prediction(NAME)`, `low(NAME)` and `high(NAME)` stand for each."""

    model_config = ConfigDict(extra="allow")

    next: str = Field(description='What to measure now, joined by "; ". Empty means stop.')
    features: list[str] = Field(description="The same, as a list.")
    price: float
    expected_gain: float = Field(description="In nats.")
    prediction: str | float | bool | None = Field(None, description="From what is known so far.")
    confidence: float | None = Field(None, description="The probability of the predicted class.")
    probabilities: dict[str, float] | None = Field(None, description="By class.")
    set: str | None = Field(None, description="With coverage: the classes that are not ruled out.")
    deferred: bool | None = Field(
        None, description="With min_agreement: whether to ask the reference model instead."
    )
    low: float | None = Field(None, description="With coverage: the interval's lower end.")
    high: float | None = None
    warnings: list[str] = Field(description="About cells that are unlike those of training.")
    case_id: str | None = Field(None, description="As it was sent, or as the log has it.")
    logged: bool | None = Field(None, description="With a log: whether the case is now in it.")


class Reply(BaseModel):
    advice: list[Advice] = Field(description="For each case, in their order.")


class Interview(BaseModel):
    answers: list[tuple[str, str | None]]
    id: Annotated[str, Field(min_length=1, max_length=100)]
    submitted: bool


def _invalid(message: str, *where: str | int) -> RequestValidationError:
    return RequestValidationError([{"loc": ["body", *where], "msg": message}])


def _as_json(data: Any) -> Response:
    return Response(json.dumps(data, allow_nan=False), media_type="application/json")


class Service:
    def __init__(self, model: Model, log: Path | None) -> None:
        self._model = model
        self._reader = Reader(model.schema)
        self._stepper = Stepper(model)
        self._log = None if log is None else Log(log, self._reader)

    async def advise(self, request: Cases) -> list[Row]:
        cases, rows = await self._read(request), []
        for start in range(0, len(cases), size := self._stepper.batch_size):
            jobs = [self._stepper.submit(c, request.budget) for c in cases[start : start + size]]
            try:
                rows += [await jobs[0]] if len(jobs) == 1 else await asyncio.gather(*jobs)
            except ValueError as error:
                if request.budget is None:
                    raise
                raise _invalid(str(error), "budget") from None  # it cannot keep a guarantee

        id_name = self._reader.id_name
        for case, row in zip(cases, rows, strict=True):
            if self._log:
                row["logged"] = not row["features"]
                if row["logged"]:
                    case.others[id_name] = case.others.get(id_name) or f"c{secrets.token_hex(8)}"
            if id_name in case.others:
                row[id_name] = case.others[id_name]
        await self._save([case for case, row in zip(cases, rows, strict=True) if row.get("logged")])
        return rows

    async def _read(self, request: Cases) -> list[ReadCase]:
        cases, cells_read = [], 0
        for number, cells in enumerate(request.cases):
            try:
                cases.append(self._reader.read(cells))
            except CellError as error:
                raise _invalid(str(error), "cases", number, error.name) from None
            if (cells_read := cells_read + len(cells)) >= CELLS_PER_TURN:
                cells_read = 0
                await asyncio.sleep(0)
        return cases

    async def _save(self, cases: list[ReadCase]) -> None:
        if self._log and cases:
            try:
                await asyncio.to_thread(self._log.append, cases)
            except (OSError, ValueError) as error:
                print(f"Error: the log cannot be written: {error}", file=sys.stderr)
                raise HTTPException(503, "The case could not be saved. Try again.") from None

    async def interview(self, request: Interview) -> dict[str, Any]:
        """With a log, a finished case can be corrected until it is submitted."""
        answers = dict(request.answers)
        try:
            screen = await screen_for(self._model, self._reader, answers)
        except CellError as error:
            raise _invalid(str(error), "answers", error.name) from None
        if not self._log or screen["question"]:
            return screen
        if not request.submitted:
            return screen | {"result": None, "awaits_submit": True}
        cells = {used["name"]: answers[used["name"]] for used in screen["used"]}
        await self._save([self._reader.read(cells | {self._reader.id_name: request.id})])
        return screen


def make_app(model: Model, token: str | None = None, log: Path | None = None) -> FastAPI:
    service, page = Service(model, log), page_of(model, logs=log is not None)
    app = FastAPIOffline(
        title="afakit", version=__version__, redoc_url=None, max_body_size=MAX_BODY_BYTES
    )
    app.add_middleware(Guard, token=token)
    example = {"cases": [dict.fromkeys(model.schema.names.names[:50])]}

    @app.post(
        "/next",
        response_model=Reply,
        responses={status: {"description": meaning} for status, meaning in REFUSALS.items()},
        operation_id="next",
        summary="Advise on open cases",
    )
    async def next_(request: Annotated[Cases, Body(examples=[example])]) -> Response:
        """What to measure next for each case, and the prediction so far.

        An error other than 413 names the first mistake, in the form
        `{"detail": [{"loc": ["body", "cases", 0, "tsh"], "msg": "..."}]}`.
        """
        return _as_json({"advice": await service.advise(request)})

    @app.get("/", include_in_schema=False)
    async def front_page() -> HTMLResponse:
        return HTMLResponse(page)

    @app.post("/interview", include_in_schema=False)
    async def interview(request: Interview) -> Response:
        return _as_json(await service.interview(request))

    @app.exception_handler(RequestValidationError)
    async def first_mistake(_: Request, error: RequestValidationError) -> Response:
        """FastAPI's own reply repeats the input, which may be large, or no valid JSON."""
        first = error.errors()[0]
        if isinstance(first.get("input"), bytes):
            return refusal(415, "Send JSON, as application/json.", ["header", "content-type"])
        return refusal(422, first["msg"], first["loc"])

    @app.exception_handler(AnyHTTPException)
    async def other_error(_: Request, error: AnyHTTPException) -> Response:
        reply = refusal(error.status_code, error.detail)
        reply.headers.update(error.headers or {})
        return reply

    return app
