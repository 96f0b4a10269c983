"""EDDI (Ma et al. 2019): greedy acquisition by a partial VAE's information reward."""

from afakit._policies.greedy import Greedy


class EDDI(Greedy):
    """The reward itself, eq. B.3 and B.7, is the partial VAE's utility."""

    fixed_surrogate = "partial_vae"


POLICY = EDDI
