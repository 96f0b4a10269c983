"""Every figure by name: how it is drawn, and what its paper claims of it."""

from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
import pandas as pd

from afakit._core.settings import unknown_name
from afakit._reports.style import use_style
from reproduction.figures import drawings, observations
from reproduction.figures.captions import (
    EFFECTS_KEY,
    plot_effects,
    save_with_caption,
    what_was_measured,
)
from reproduction.figures.drawings import AGENT, Draw, Drawn
from reproduction.figures.observations import Observe
from reproduction.figures.shown import Shown

OTHER_EFFECTS_TITLE = "GSMRL. The claims of Table D.2, and of Sections 2 and 4"
COMPANION = "_companion"  # ends the name of the picture with our additions


class Drawing(NamedTuple):
    title: str
    draw: Draw
    paper_claims: str | None = None  # follows "The paper claims that"; None in a figure of our own
    companion: Draw | None = None
    observe: Observe | None = None  # where no claim of the ledger measures the paper's point
    observe_companion: Observe = observations.at_highest_cost


class Picture(NamedTuple):
    rows: pd.DataFrame
    claims: pd.DataFrame  # the rows of the ledger that go with it


def _of_quality(title: str, paper_claims: str) -> Drawing:
    return Drawing(title, drawings.quality, paper_claims, drawings.all_three_views)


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
        observe=observations.distinct_subsets,
    ),
    "fig5": Drawing(
        "Figure 5. What the agent bought to inpaint",
        drawings.examples,
        OWN_PIXELS,
        observe=observations.distinct_subsets,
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
        drawings.ablated_agents,
        "GSMRL is far ahead of an agent that also trains on generated cases (PPO+Syn), of one that "
        "reads EDDI's embedding (PPO+Embed), and of one with no model",
    ),
    "fig14": Drawing(
        "Figure 14. Intermediate rewards and side information",
        drawings.ablated_agents,
        "the surrogate's rewards and its side information each add much to the result",
        drawings.added_agents,
    ),
    "fig15": Drawing(
        "Figure 15. Rewards during training",
        drawings.rewards,
        "with a surrogate, an agent's rewards rise sooner, further and more smoothly",
        drawings.all_rewards,
        observe_companion=observations.last_checks,
    ),
    "fig16": Drawing(
        "Figure 16. Static against dynamic acquisition",
        drawings.static_or_dynamic,
        "choosing for each case beats one order for all, with either model, and that ACFlow's one "
        "order already beats EDDI's choices",
        drawings.orders_with_networks,
    ),
    "fig17": Drawing(
        "Figure 17. With and without the stop action",
        drawings.stopping,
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
    ),
    "figD8": Drawing(
        "Figure D.8. Small and large action spaces",
        drawings.action_spaces,
        "GSMRL copes with full-size images, where JAFA buys all pixels or none, although the same "
        "share of the pixels tells less there",
        drawings.all_qualities,
    ),
    "genex": Drawing(
        "GENEX. Accuracy against query cost",
        drawings.genex,
        "for the same number of queries, GENEX is more accurate than agents and greedy policies",
        drawings.genex_and_batches,
    ),
    "genex_ablations": Drawing(
        "GENEX. Ablations",
        drawings.genex_ablations,
        "generating a part V of the batch saves queries, that buckets and the fallback help, and "
        "that random hyperplanes make better buckets than k-means or Gaussian clusters",
        drawings.added_genex_ablations,
    ),
    "genex_threshold": Drawing(
        "GENEX. The confidence threshold",
        drawings.genex_threshold,
        "a case whose classifier is unsure should query the features that were generated",
        observe=observations.fallbacks,
    ),
    "peers_images": Drawing("afakit against its peers, on images", drawings.peers),
    "peers_planning": Drawing(
        "afakit against its peers, on other papers' benchmarks", drawings.peers
    ),
    "peers_tables": Drawing("afakit against its peers, on tables", drawings.peers),
    "rounds": Drawing(
        "The same budget, in more and more orders", drawings.rounds, observe=observations.by_rounds
    ),
    "curves": Drawing("Quality against cost", drawings.all_three_views),
}


def _drawing_of(shown: Shown) -> Drawing:
    if shown.name not in FIGURES:
        raise unknown_name("figure", shown.name, FIGURES)
    return FIGURES[shown.name]


def _saved(shown: Shown, drawn: Drawn, claims: pd.DataFrame, title: str, path: Path) -> Picture:
    if drawn.claims is not None:
        claims = drawn.claims
    figures = [drawn.figure]
    caption = f"{title}. {what_was_measured(drawn.rows, shown.looks)} {drawn.note}"
    measured = claims.dropna(subset="effect")
    if len(measured):
        figures.append(plot_effects(measured, shown.looks, drawn.figure.get_figwidth()))
        caption += f" {EFFECTS_KEY}"
    save_with_caption(figures, caption, path)
    for figure in figures:
        plt.close(figure)
    return Picture(drawn.rows, claims)


def draw(shown: Shown, path: Path) -> Picture:
    drawing = _drawing_of(shown)
    use_style()
    return _saved(shown, drawing.draw(shown), shown.claims, drawing.title, path)


def draw_companion(shown: Shown, path: Path) -> Picture | None:
    """Our additions to a paper's figure, if there are any."""
    drawing = _drawing_of(shown)
    if drawing.companion is None or len(shown.all_rows) == len(shown.rows):
        return None
    use_style()
    drawn = drawing.companion(shown)
    title = f"{drawing.title}, with our additions"
    return _saved(shown, drawn, shown.own_claims(drawn.rows), title, path)
