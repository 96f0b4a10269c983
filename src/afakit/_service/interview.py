"""The served page, and what it shows at each step. ``interview.js`` describes a screen."""

import asyncio
import warnings
from typing import Any

import pandas as pd

from afakit._model.case import Case
from afakit._model.model import Model
from afakit._reports.interview import form_of
from afakit._reports.pages import render
from afakit._reports.wording import about_answers, about_the_model, as_json, case_in_words
from afakit._service.cases import Reader


def page_of(model: Model, *, logs: bool) -> str:
    schema = model.schema
    kept = "Submitted answers are saved on the server." if logs else "The server keeps no case."
    return render(
        "service.html",
        scripts=["service.js", "interview.js"],
        form=as_json(form_of(schema)),
        title=f"Questions for {', '.join(schema.target_names) or 'the whole row'}",
        notes=[*about_answers(schema, model.own_stop.decision), *about_the_model(model), kept],
    )


async def screen_for(
    model: Model, reader: Reader, answers: dict[str, str | None]
) -> dict[str, Any]:
    """Take a new case through the policy, as far as the answers reach. They may be of any path."""
    reader.read(answers)  # so that a bad one is refused even if it is not reached
    case, used, question = Case(model, "cpu", {}, None), [], None
    while request := case.next():
        name = request.features[0]
        if name not in answers:
            question = {"name": name, "price": round(request.price, 9), "order": request.features}
            break
        read = reader.read({name: answers[name]})
        has_value = bool(pd.notna(read.values).any())
        with warnings.catch_warnings(action="ignore"):  # the page shows them
            case.observe({name: answers[name] if has_value else None})
        used.append({"name": name, "has_value": has_value, "doubt": " ".join(read.warnings)})
        await asyncio.sleep(0)  # other requests get their turn
    result = None if question else case_in_words(model.schema, case._answers())
    return {"used": used, "spent": round(case.cost, 9), "question": question, "result": result}
