"""Write an acquisition method of your own. See docs/extending.md.

The built-in methods are chosen by name, as in ``AcquisitionClassifier(method="greedy")``.
"""

from afakit._core.settings import Settings
from afakit.policies._base import Policy, register
from afakit.policies._ranking import Choice, RankingPolicy, RankingSettings

__all__ = ["Choice", "Policy", "RankingPolicy", "RankingSettings", "Settings", "register"]
