"""Every figure by name: how it is drawn, and what its paper claims of it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pandas as pd

from afakit._core.settings import unknown_name
from afakit._reports.style import use_style
from reproduction.figures import drawings, observations
from reproduction.figures.captions import save_with_caption
from reproduction.figures.drawings import Draw, Drawn
from reproduction.figures.observations import Observe
from reproduction.figures.shown import AGENT, Shown

COMPANION = "_companion"  # ends the name of the picture with our additions
EXTENDED = "extended"  # ends its title


class Drawing(NamedTuple):
    title: str
    draw: Draw
    paper_claims: str | None = None  # follows "The paper claims that"; None in a figure of our own
    companion: Callable[[Shown], Drawn | None] | None = None
    observe: Observe | None = None  # where no claim of the ledger measures the paper's point


def _of_peers(title: str) -> Drawing:
    return Drawing(title, drawings.peers, None, drawings.peers_with_stops, observations.best_peers)


def _of_quality(title: str, paper_claims: str) -> Drawing:
    return Drawing(title, drawings.quality, paper_claims, drawings.other_arms)


FIRST_CASE, NEXT_CASES = range(1), range(1, 5)
BASELINES = "JAFA, EDDI and greedy buying on its own surrogate"
SOON_SURE = "a few pixels are enough for GSMRL to be sure of the digit"
SOON_FILLED = "GSMRL can fill in an image from a few of its pixels"
OWN_PIXELS = "GSMRL chooses different pixels for different images"
SURER_SOONER = "GSMRL removes its uncertainty in fewer purchases than the greedy policy"
IMPORTANCE = "how often a pixel is bought gives a rough idea of its importance"

FIGURES = {
    "fig1": Drawing(
        "Figure 1. Classifying an image, pixel by pixel",
        drawings.process(AGENT, FIRST_CASE),
        SOON_SURE,
        observe=observations.where_it_stops,
    ),
    "fig2": Drawing(
        "Figure 2. Recognising an image, pixel by pixel",
        drawings.process(AGENT, FIRST_CASE),
        SOON_FILLED,
        observe=observations.where_it_stops,
    ),
    "fig4": Drawing(
        "Figure 4. What the agent bought to classify",
        drawings.examples,
        OWN_PIXELS,
        drawings.adaptivity,
        observations.adaptivity,
    ),
    "fig5": Drawing(
        "Figure 5. What the agent bought to inpaint",
        drawings.examples,
        OWN_PIXELS,
        drawings.adaptivity,
        observations.adaptivity,
    ),
    "fig6": _of_quality(
        "Figure 6. Classification of tables",
        f"at equal cost GSMRL classifies tables better than {BASELINES}",
    ),
    "fig7": _of_quality(
        "Figure 7. Regression on tables",
        f"at equal cost GSMRL has a lower error than {BASELINES}",
    ),
    "fig8": _of_quality(
        "Figure 8. Classification of time series",
        "GSMRL needs few steps of a series to classify it well, though it must buy them in order",
    ),
    "fig9": _of_quality(
        "Figure 9. Reconstruction of tables",
        f"GSMRL fills in small tables about as well as {BASELINES}",
    ),
    "fig10": _of_quality(
        "Figure 10. Classification of images",
        f"GSMRL is more accurate for fewer pixels than {BASELINES}, and that the last beats EDDI",
    ),
    "fig11": _of_quality(
        "Figure 11. Medical diagnosis",
        f"GSMRL predicts deaths in hospital with a higher F1, for less, than {BASELINES}",
    ),
    "fig12": _of_quality(
        "Figure 12. Reconstruction of images",
        f"GSMRL fills in images better than {BASELINES}, and that the last beats JAFA",
    ),
    "fig13": Drawing(
        "Figure 13. Other model-based approaches",
        drawings.quality,
        "GSMRL is far ahead of an agent that also trains on generated cases (PPO+Syn), of one that "
        "reads EDDI's embedding (PPO+Embed), and of one with no model",
    ),
    "fig14": Drawing(
        "Figure 14. Intermediate rewards and side information",
        drawings.quality,
        "the surrogate's rewards and its side information each add much to the result",
        drawings.other_arms,
    ),
    "fig15": Drawing(
        "Figure 15. Rewards during training",
        drawings.rewards,
        "with a surrogate, an agent's rewards rise sooner, further and more smoothly",
    ),
    "fig16": Drawing(
        "Figure 16. Static against dynamic acquisition",
        drawings.quality,
        "choosing for each case beats one order for all, with either model, and that ACFlow's one "
        "order already beats EDDI's choices",
    ),
    "fig17": Drawing(
        "Figure 17. With and without the stop action",
        drawings.quality,
        "GSMRL beats the greedy policy under every hard budget, and does better still if it may "
        "stop by itself",
    ),
    "figD1": Drawing(
        "Figure D.1. GSMRL classifying",
        drawings.process(AGENT, NEXT_CASES),
        SOON_SURE,
        observe=observations.where_it_stops,
    ),
    "figD2": Drawing(
        "Figure D.2. Greedy classifying",
        drawings.process("greedy", NEXT_CASES),
        SURER_SOONER,
        observe=observations.against_greedy,
    ),
    "figD3": Drawing(
        "Figure D.3. GSMRL inpainting",
        drawings.process(AGENT, NEXT_CASES),
        SOON_FILLED,
        observe=observations.where_it_stops,
    ),
    "figD4": Drawing(
        "Figure D.4. Greedy inpainting",
        drawings.process("greedy", NEXT_CASES),
        SURER_SOONER,
        observe=observations.against_greedy,
    ),
    "figD5": Drawing(
        "Figure D.5. Acquisition frequency when classifying",
        drawings.frequencies,
        IMPORTANCE,
        observe=observations.favourite_pixels,
    ),
    "figD6": Drawing(
        "Figure D.6. Acquisition frequency when inpainting",
        drawings.frequencies,
        IMPORTANCE,
        observe=observations.favourite_pixels,
    ),
    "figD7": Drawing(
        "Figure D.7. Sensitivity to the seed",
        drawings.seeds,
        "GSMRL hardly depends on its seed, and stays ahead of the baselines",
        observe=observations.spread_of_seeds,
    ),
    "figD8": Drawing(
        "Figure D.8. Small and large action spaces",
        drawings.action_spaces,
        "GSMRL copes with full-size images, where JAFA buys all pixels or none, although the same "
        "share of the pixels tells less there",
    ),
    "genex": Drawing(
        "GENEX. Accuracy against query cost",
        drawings.genex,
        "for the same number of queries, GENEX is more accurate than agents and greedy policies",
        drawings.other_arms,
    ),
    "genex_ablations": Drawing(
        "GENEX. Ablations",
        drawings.genex_ablations,
        "generating a part V of the batch saves queries, and "
        "that random hyperplanes make better buckets than k-means or Gaussian clusters",
        drawings.genex,
    ),
    "genex_start": Drawing(
        "GENEX. Its rivals, with and without the free start", drawings.genex_start
    ),
    "genex_threshold": Drawing(
        "GENEX. The confidence threshold",
        drawings.genex_threshold,
        "a case whose classifier is unsure should query the features that were generated",
        observe=observations.fallbacks,
    ),
    "peers_images": _of_peers("afakit against its peers, on images"),
    "peers_planning": _of_peers("afakit against its peers, on other papers' benchmarks"),
    "peers_tables": _of_peers("afakit against its peers, on tables"),
    "rounds": Drawing(
        "The same budget, in more and more orders", drawings.rounds, observe=observations.by_rounds
    ),
    "curves": Drawing("Quality against cost", drawings.every_run),
}


def _drawing_of(shown: Shown) -> Drawing:
    if shown.name not in FIGURES:
        raise unknown_name("figure", shown.name, FIGURES)
    return FIGURES[shown.name]


def _saved(
    shown: Shown, draw: Callable[[Shown], Drawn | None], title: str, path: Path, pdf: Path
) -> pd.DataFrame | None:
    use_style()
    plt.rc("font", size=10)
    plt.rc("axes", titlesize=11)
    if (drawn := draw(shown)) is None:
        return None
    save_with_caption(drawn.figure, f"{title}. {drawn.note}", path, pdf)
    plt.close(drawn.figure)
    return drawn.rows


def draw(shown: Shown, path: Path, pdf: Path) -> pd.DataFrame:
    """Returns the rows that it shows."""
    drawing = _drawing_of(shown)
    return _saved(shown, drawing.draw, drawing.title, path, pdf)


def draw_companion(shown: Shown, path: Path, pdf: Path) -> bool:
    """Returns whether the figure has one: the other arms, say, or our additions."""
    drawing = _drawing_of(shown)
    if drawing.companion is None:
        return False
    return _saved(shown, drawing.companion, f"{drawing.title}, {EXTENDED}", path, pdf) is not None
