"""The public record of a policy's purchases on known rows."""

import numpy as np
import pandas as pd

from afakit._evaluation import Trace
from afakit._modelling.layout import Layout


class Acquisition:
    """What `acquire` returns.

    Attributes
    ----------
    bought : (rows, columns) bool. What was paid for, whether or not a value came back.
    known : (rows, columns) bool. The values in hand at the end, the free ones included.
    cost : (rows,) the spend.
    rounds : (rows,) the number of requests.
    prediction : (rows,) labels or targets, or (rows, columns) completed rows.
    probabilities : (rows, classes) for a classifier, and otherwise None.
    """

    def __init__(self, layout: Layout, trace: Trace, frame: pd.DataFrame) -> None:
        self._layout, self._trace = layout, trace
        self._bought_at = trace.bought_at.cpu().numpy()[:, layout.group_of_column]
        self.rounds: np.ndarray = trace.rounds.cpu().numpy()
        asked = self._bought_at <= self.rounds[:, None]
        self.bought: np.ndarray = asked & (self._bought_at > 0)
        self.known: np.ndarray = asked & frame.notna().to_numpy()
        self.cost: np.ndarray = trace.cost.cpu().numpy()
        held = None if layout.problem.task.supervised else frame.where(self.known)
        self.prediction: np.ndarray = layout.answers(trace.prediction, held)
        self.probabilities: np.ndarray | None = layout.probabilities(trace.prediction)

    def to_frame(self) -> pd.DataFrame:
        """One line per row and step. Step 0 is before any purchase.

        The columns are ``row``, ``step``, ``features`` (the tuple just bought), ``cost`` (so far),
        ``prediction`` and, for a classifier, ``p(CLASS)``.
        """
        return self._steps(len(self.rounds))

    def _steps(self, first_rows: int) -> pd.DataFrame:
        layout, trace = self._layout, self._trace
        rows, steps = np.nonzero(np.arange(trace.spent.shape[1]) <= self.rounds[:first_rows, None])
        names, predictions = (
            np.array(layout.names.names, dtype=object),
            trace.predictions[rows, steps],
        )
        table = {
            "row": rows,
            "step": steps,
            "features": [
                tuple(names[new])
                for new in self.bought[rows] & (self._bought_at[rows] == steps[:, None])
            ],
            "cost": trace.spent[rows, steps].cpu().numpy(),
            "prediction": list(layout.answers(predictions)),
        }
        if (
            probabilities := layout.probabilities(predictions)
        ) is not None and layout.classes is not None:
            table |= {
                f"p({label})": column
                for label, column in zip(layout.classes, probabilities.T, strict=True)
            }
        return pd.DataFrame(table)
