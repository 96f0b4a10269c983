"""Write a surrogate of your own: a model of what is unknown, given what was bought.

The built-in surrogates are chosen by name, as in ``AcquisitionClassifier(surrogate="acflow")``.
"""

from afakit._core.settings import Settings
from afakit._core.surrogate import Belief, Surrogate
from afakit._core.surrogate import register_surrogate as register

__all__ = ["Belief", "Settings", "Surrogate", "register"]
