"""Active feature acquisition: what to measure next, when to stop and what to predict.

The names in ``__all__`` are public, and so are the modules `afakit.datasets`, `afakit.envs`,
`afakit.evaluation`, `afakit.policies`, `afakit.surrogates` and `afakit.testing`.
All else may change.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from afakit._estimators.cross_validation import cross_validate
    from afakit._estimators.estimators import (
        AcquisitionClassifier,
        AcquisitionRegressor,
        InstanceRecognizer,
        load,
    )
    from afakit._estimators.scorer import make_scorer
    from afakit._model.acquisition import Acquisition
    from afakit._model.case import Case, Request
    from afakit._reports.evaluation import Evaluation

__version__ = "0.1.0"
__all__ = [
    "Acquisition",
    "AcquisitionClassifier",
    "AcquisitionRegressor",
    "Case",
    "Evaluation",
    "InstanceRecognizer",
    "Request",
    "__version__",
    "cross_validate",
    "load",
    "make_scorer",
]

_MODULES = ("datasets", "envs", "evaluation", "policies", "surrogates", "testing")
_HOMES = {
    "Acquisition": "_model.acquisition",
    "Case": "_model.case",
    "Evaluation": "_reports.evaluation",
    "Request": "_model.case",
    "cross_validate": "_estimators.cross_validation",
    "make_scorer": "_estimators.scorer",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``afakit --help`` does not wait for torch."""
    if name in _MODULES:
        return importlib.import_module(f"afakit.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'afakit' has no attribute {name!r}")
    module = importlib.import_module(f"afakit.{_HOMES.get(name, '_estimators.estimators')}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return __all__
