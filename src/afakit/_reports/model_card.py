"""How a fitted model shows itself in a notebook."""

import numpy as np
import pandas as pd

from afakit._model.model import Model
from afakit._reports.pages import render
from afakit._reports.wording import about_the_model, amount, short

MAX_GROUPS = 30


def model_card(model: Model) -> str:
    """What it is, how it did on validation rows, and what it can buy, as a piece of HTML."""
    schema = model.schema
    said = [f"Method: {model.policy.label}. A case spends at most {amount(model.goal.max_budget)}."]
    if figures := model.validation.get(model.policy.name):
        said.append(
            f"On {figures['rows']:,} validation rows, its own stop spent {short(figures['cost'])} "
            f"on average, and the {figures['metric']} was {short(figures['value'])}."
        )
    names, prices = np.array(schema.names.names, dtype=object), model.problem.prices
    groups = pd.unique(schema.group_of_column[[not column.is_unused for column in schema.columns]])
    lines = [
        {
            "features": ", ".join(names[schema.group_of_column == group]),
            "price": amount(prices[group]),
        }
        for group in groups[:MAX_GROUPS]
    ]
    remarks = [*said, *about_the_model(model)]
    return render(
        "model_card.html", remarks=remarks, prices=pd.DataFrame(lines), groups=len(groups)
    )
