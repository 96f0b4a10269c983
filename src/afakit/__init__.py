"""Active feature acquisition: what to measure next, when to stop and what to predict.

Only the names in ``__all__`` are public. Modules that start with an underscore may change.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
