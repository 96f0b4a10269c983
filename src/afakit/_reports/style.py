"""The look that a user's report shares with the reproduction's figures."""

import matplotlib as mpl

METRICS = {"accuracy": "Test accuracy", "f1": "Test F1", "rmse": "Test RMSE"}


def use_style() -> None:
    mpl.rcParams.update(
        {
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "font.size": 9,
            "legend.frameon": False,
            "text.parse_math": False,  # a dollar sign in a name is text
        }
    )
