"""Every claim. A role names data sets, which ``config/claims.yaml`` lists."""

from typing import NamedTuple

from afakit._reproduction.claims import effects
from afakit._reproduction.claims.effects import Measure, at_equal_cost, by_return, with_fallback

NAMES = {"jafa": "JAFA", "eddi": "EDDI", "greedy": "surrogate-greedy", "gsmrl": "GSMRL"}


class Claim(NamedTuple):
    source: str
    text: str
    role: str
    method: str
    rival: str
    measure: Measure
    tolerance: float = 0.0  # for "as good": how much worse still counts
    rival_role: str | None = None  # where the rival is the same method on other data
    pooled: bool = False  # one verdict for all the role's data sets


def _beats_baselines(figure: str, task: str, role: str) -> list[Claim]:
    """Agents meet at the same α. The greedy policies spend hard budgets, as in the paper."""
    return [
        Claim(
            f"GSMRL, {figure}", f"GSMRL beats {NAMES[rival]} {task}", role, "gsmrl", rival, measure
        )
        for rival, measure in (
            ("jafa", by_return),
            ("eddi", at_equal_cost),
            ("greedy", at_equal_cost),
        )
    ]


def _on_images(figure: str, text: str, method: str, rival: str, measure: Measure) -> Claim:
    return Claim(f"GSMRL, {figure}", text, "images", method, rival, measure)


def _genex(text: str, rival: str, measure: Measure = with_fallback, role: str = "ablated") -> Claim:
    return Claim("GENEX", text, role, "genex", rival, measure)


GSMRL = [
    *_beats_baselines("Fig. 10", "on images", "images"),
    _on_images("Fig. 10", "Surrogate-greedy beats EDDI", "greedy", "eddi", at_equal_cost),
    *_beats_baselines("Fig. 6", "on tables", "tables"),
    *_beats_baselines("Fig. 7", "in regression", "regression"),
    *_beats_baselines("Fig. 8", "on time series", "series"),
    *_beats_baselines("Fig. 11", "in diagnosis", "diagnosis"),
    *(
        claim._replace(text=claim.text.replace("beats", "is comparable to"), tolerance=0.05)
        for claim in _beats_baselines("Fig. 9", "in reconstructing tables", "table_reconstruction")
    ),
    *_beats_baselines("Fig. 12", "in reconstructing images", "image_reconstruction"),
    Claim(
        "GSMRL, Fig. 12",
        "JAFA is worse than greedy in reconstructing images",
        "image_reconstruction",
        "greedy",
        "jafa",
        by_return,
    ),
    *(
        _on_images(figure, text, "gsmrl_scratch", rival, by_return)
        for figure, text, rival in (
            ("Fig. 13", "GSMRL beats PPO+Syn", "ppo_syn"),
            ("Fig. 13", "GSMRL beats PPO+Embed", "ppo_embed"),
            ("Fig. 13", "GSMRL beats model-free PPO", "ppo"),
            ("Fig. 14", "Intermediate rewards help", "gsmrl_no_reward"),
            ("Fig. 14", "Side information helps", "gsmrl_no_side"),
            ("Fig. 14", "The two together help", "gsmrl_neither"),
        )
    ),
    _on_images(
        "Fig. 15",
        "A surrogate gives higher rewards, sooner",
        "gsmrl_scratch",
        "ppo",
        effects.during_training("return"),
    ),
    _on_images(
        "Fig. 15",
        "A surrogate gives smoother rewards",
        "gsmrl_scratch",
        "ppo",
        effects.during_training("smoothness"),
    ),
    _on_images(
        "Fig. 16",
        "Dynamic beats static for the surrogate",
        "greedy",
        "static_control",
        at_equal_cost,
    ),
    _on_images("Fig. 16", "Dynamic beats static for EDDI", "eddi", "static_control", at_equal_cost),
    _on_images(
        "Fig. 16",
        "The static surrogate beats dynamic EDDI",
        "static_control",
        "eddi",
        at_equal_cost,
    ),
    _on_images(
        "Fig. 17",
        "GSMRL beats greedy under every hard budget",
        "gsmrl_no_stop",
        "greedy",
        effects.at_worst_budget,
    ),
    _on_images("Fig. 17", "The stop action helps", "gsmrl", "gsmrl_no_stop", at_equal_cost),
    *(
        _on_images(
            "Fig. D.7",
            f"Every seed of GSMRL beats {NAMES[rival]}",
            "gsmrl",
            rival,
            effects.by_worst_seed,
        )
        for rival in ("jafa", "eddi")
    ),
    *(
        _on_images(
            "Table D.2",
            f"GSMRL has a higher reward than {NAMES[rival]}",
            "gsmrl",
            rival,
            effects.by_normalised_reward,
        )
        for rival in ("jafa", "eddi", "greedy")
    ),
    _on_images(
        "Table D.2",
        "GSMRL reaches a reward of 0.7998",
        "gsmrl",
        "gsmrl",
        effects.reward_above(0.7998),
    ),
    Claim(
        "GSMRL, Fig. D.8",
        "On large images JAFA buys nothing or everything",
        "large_images",
        "jafa",
        "jafa",
        effects.collapsed,
    ),
    Claim(
        "GSMRL, Fig. D.8",
        "JAFA collapses on large images, to below random order",
        "large_images",
        "random",
        "jafa",
        at_equal_cost,
    ),
    Claim(
        "GSMRL, Fig. D.8",
        "GSMRL scales to large images, and beats JAFA there",
        "large_images",
        "gsmrl",
        "jafa",
        by_return,
    ),
    Claim(
        "GSMRL, Fig. D.8",
        "At an equal share of pixels, small images are easier",
        "images",
        "greedy",
        "greedy",
        effects.at_equal_share,
        rival_role="large_images",
    ),
    Claim(
        "GSMRL, Sec. 2",
        "Gaussian utilities are as good as sampled ones",
        "sampled",
        "greedy",
        "greedy_sampled",
        at_equal_cost,
        0.02,
    ),
    Claim(
        "GSMRL, Sec. 2",
        "Gaussian utilities are faster than sampled ones",
        "sampled",
        "greedy",
        "greedy_sampled",
        effects.quicker,
        pooled=True,
    ),
]

GENEX = [
    *(
        _genex(f"GENEX beats {NAMES[rival]}", rival, role="sequential")
        for rival in ("gsmrl", "jafa", "eddi")
    ),
    _genex("GENEX beats surrogate-greedy", "greedy", role="batches"),
    _genex(
        "Generation saves queries, against querying all of U", "genex_always", effects.queries_saved
    ),
    _genex("Generation gives more accuracy per query", "genex_no_generation"),
    _genex("Hyperplanes beat k-means", "genex_kmeans"),
    _genex("Hyperplanes beat Gaussian clusters", "genex_gaussians"),
    _genex(
        "Hyperplanes balance buckets better than k-means", "genex_kmeans", effects.better_balanced
    ),
    _genex(
        "Hyperplanes balance buckets better than Gaussian clusters",
        "genex_gaussians",
        effects.better_balanced,
    ),
    _genex("Buckets beat one shared plan", "genex_one_bucket"),
    _genex("Falling back when unsure helps", "genex_no_fallback"),
]

# What neither text claims, and a reader would ask.
CONTROLS = [
    Claim(
        "Control",
        "GSMRL beats greedy with a tuned stop",
        "all_agents",
        "gsmrl",
        "greedy",
        by_return,
    ),
    Claim(
        "Control",
        "GSMRL beats a well-trained fixed order with a tuned stop",
        "all_agents",
        "gsmrl",
        "static",
        by_return,
    ),
    *(
        Claim(
            "Control",
            f"{name[0].upper()}{name[1:]} beats random order with a tuned stop",
            "all_agents",
            method,
            "random",
            by_return,
        )
        for method, name in NAMES.items()
    ),
    Claim(
        "Control", "GENEX beats a random batch", "batches", "genex", "random_batch", at_equal_cost
    ),
    Claim(
        "Control",
        "GENEX beats the best fixed batch",
        "batches",
        "genex",
        "fixed_batch",
        at_equal_cost,
    ),
]

CLAIMS = GSMRL + GENEX + CONTROLS
