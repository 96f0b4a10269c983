"""Giving every method a label, a colour and a marker."""

import itertools

from afakit._core.surrogate import SURROGATES
from afakit.policies._base import POLICIES
from reproduction.planning.config import Config, Method
from reproduction.specs.fitting import AUTO
from reproduction.specs.report import Look, Looks

# No built-in method has these colours. Their counts share no factor, so 42 pairs are distinct.
SPARE_COLOURS = ("#EE3377", "#8C564B", "#17BECF", "#7F3C8D", "#CC3311", "#80BA15", "#3D3D3D")
SPARE_MARKERS = ("*", "p", "d", ">", "X", "<")


def _label(name: str, method: Method) -> str:
    if method.label:
        return method.label
    if method.policy == AUTO:
        return name
    of_policy = POLICIES[method.policy].label
    return of_policy if name == method.policy else f"{of_policy}, {name}"


def looks_of(config: Config) -> Looks:
    spares = zip(itertools.cycle(SPARE_COLOURS), itertools.cycle(SPARE_MARKERS), strict=False)
    methods = {}
    for name, method in config.methods.items():
        colour: str | None = method.colour
        marker: str | None = method.marker
        if colour is None or marker is None:
            spare_colour, spare_marker = next(spares)
            colour = colour or spare_colour
            marker = marker or spare_marker
        methods[name] = Look(label=_label(name, method), colour=colour, marker=marker)
    surrogates = {name: surrogate.label for name, surrogate in SURROGATES.all().items()}
    return Looks(methods=methods, surrogates=surrogates, titles=config.titles)
