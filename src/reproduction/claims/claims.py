"""Every claim of the two papers, and our own. To add one, add a `Claim` to a list below.

Its ``role`` names its data sets in ``config/claims.yaml``, and its ``measure`` is a function of
`reproduction.claims.measures`. The ledger, the figures and the pages then pick it up.
"""

import math
from typing import NamedTuple

from reproduction.claims import measures
from reproduction.claims.measures import Measure, as_in_the_figures, at_equal_cost, by_return


class Side(NamedTuple):
    """A method, as a claim means it."""

    method: str
    surrogate: str | None = None  # the paper's, where the method has a choice
    on_others: bool = True  # whether a run on another surrogate gets a row too
    budget_kind: str | None = None  # measures the points of this kind alone
    must_beat_control: bool = True  # before it counts as a rival
    must_have_finished: bool = True  # likewise
    published_transitions: int | None = None  # what its authors train it for
    note: str | None = None  # for every row of the ledger that has this side


class Claim(NamedTuple):
    """That ``ours`` leads ``rival`` by ``measure``, on each data set of ``role``."""

    source: str  # its paper or "Ours", then any place in it, as in "GSMRL, Fig. 10"
    text: str
    role: str  # names its data sets in config/claims.yaml
    ours: Side
    rival: Side | None
    measure: Measure
    above: float = 0.0  # the effect is claimed to lie between these two
    below: float = math.inf
    same_surrogate: bool = False  # the rival is taken on our method's surrogate
    changes_one_thing: bool = False  # both need the same kind of predictor, and the same cap
    our_variant: str | None = None  # a method of afakit's own, which gets rows where it was run
    rival_role: str | None = None  # where the rival is the same method on other data
    pooled: bool = False  # one row for all the role's data sets

    @property
    def paper(self) -> str:
        return self.source.partition(", ")[0]

    @property
    def place(self) -> str:
        return self.source.partition(", ")[2]

    @property
    def figure(self) -> str | None:
        """Its figure's name. One of our own goes with the companions that show its two methods."""
        if self.paper == OUR_OWN:
            return None
        if self.paper == "GENEX":
            return "genex_ablations" if self.role == "ablated" else "genex"
        if self.place.startswith("Fig. "):
            return "fig" + self.place.removeprefix("Fig. ").replace(".", "")
        return OTHER_EFFECTS


OUR_OWN = "Ours"  # the source of the claims that neither paper makes
OTHER_EFFECTS = "other_effects"  # the picture of the claims that have no figure in their paper

# The surrogates that the papers give their methods. EDDI's is the partial VAE.
PAPERS_SURROGATES = ("acflow", "partial_vae")

# The normalised rewards of GSMRL's Table D.2.
TABLE_D2 = {"gsmrl_paper": 0.7998, "jafa": 0.7335, "greedy": 0.7038, "eddi": 0.6116}
TABLE_D2_DATASET = "mnist16"

PPO_TRANSITIONS = 1_500_000  # the length of the axis of Fig. 15
COMPARABLE = 0.05  # in the log of the ratio of two RMSEs: within about 5%, either way

GSMRL = Side("gsmrl_paper", "acflow", published_transitions=PPO_TRANSITIONS)
GREEDY = Side("greedy", "acflow")
STATIC = Side("static_control", "acflow")
JAFA = Side("jafa", published_transitions=5_000_000)
EDDI = Side("eddi")
# In Figure 16 the surrogate predicts, as in the paper. A network learns one fixed order more
# easily than many, so with networks the two sides would differ in more than their purchases.
PLAIN_GREEDY = Side("greedy_no_network", "acflow")
PLAIN_STATIC = Side("static_no_network", "acflow")
PLAIN_EDDI = Side("eddi_no_network")
PPO = Side("ppo", published_transitions=PPO_TRANSITIONS)
# Figure 15 is about learning itself, so there both agents stop after as many transitions.
SHORT_PPO = PPO._replace(method="ppo_short", must_have_finished=False)
NO_STOP = GSMRL._replace(method="gsmrl_no_stop")
# As its authors run it: free to fall back, at a cost that is a mean.
GENEX = Side("genex", budget_kind="soft")
CONSTANT_DELTA = GENEX._replace(method="genex_constant_delta")

BASELINES = {"JAFA": JAFA, "EDDI": EDDI, "surrogate-greedy": GREEDY}
BATCHES = {
    "a random batch": Side("random_batch", must_beat_control=False),  # it is a random order itself
    "the best fixed batch": Side("fixed_batch"),
}


def _of_gsmrl(source: str, text: str, role: str, rival: Side | None, measure: Measure) -> Claim:
    """A rival that the paper also runs on ACFlow shares the agent's surrogate."""
    shares = rival is not None and rival.surrogate == GSMRL.surrogate
    return Claim(
        source, text, role, GSMRL, rival, measure, same_surrogate=shares, our_variant="gsmrl"
    )


def _against_baselines(
    figure: str, text: str, role: str, measure: Measure = as_in_the_figures
) -> list[Claim]:
    return [
        _of_gsmrl(f"GSMRL, {figure}", text.format(name), role, rival, measure)
        for name, rival in BASELINES.items()
    ]


def _ablation(source: str, text: str, rival: Side, measure: Measure = as_in_the_figures) -> Claim:
    claim = _of_gsmrl(source, text, "images", rival, measure)
    return claim._replace(changes_one_thing=True, our_variant=None)


def _against_static(source: str, text: str, greedy: Side, eddi: Side, static: Side) -> list[Claim]:
    sides = {
        "the surrogate": (greedy, static),
        "EDDI": (eddi, static._replace(surrogate="partial_vae")),
    }
    return [
        Claim(source, f"{text} for {name}", "images", *pair, at_equal_cost, same_surrogate=True)
        for name, pair in sides.items()
    ]


def _variant(method: str) -> Side:
    return GSMRL._replace(method=method)


MAIN_RESULTS = [
    *_against_baselines("Fig. 10", "GSMRL beats {} on images", "images"),
    Claim("GSMRL, Fig. 10", "Surrogate-greedy beats EDDI", "images", GREEDY, EDDI, at_equal_cost),
    *_against_baselines("Fig. 6", "GSMRL beats {} on tables", "tables"),
    *_against_baselines("Fig. 7", "GSMRL beats {} in regression", "regression"),
    *_against_baselines("Fig. 8", "GSMRL beats {} on time series", "series"),
    *_against_baselines("Fig. 11", "GSMRL beats {} in diagnosis", "diagnosis"),
    *(
        claim._replace(above=-COMPARABLE, below=COMPARABLE)
        for claim in _against_baselines(
            "Fig. 9",
            "GSMRL is comparable to {} in reconstructing tables",
            "table_reconstruction",
            at_equal_cost,
        )
    ),
    *_against_baselines(
        "Fig. 12", "GSMRL beats {} in reconstructing images", "image_reconstruction"
    ),
    Claim(
        "GSMRL, Fig. 12",
        "JAFA is worse than greedy in reconstructing images",
        "image_reconstruction",
        GREEDY,
        JAFA,
        as_in_the_figures,
    ),
]

ABLATIONS = [
    _ablation("GSMRL, Fig. 13", "GSMRL beats PPO+Syn", _variant("ppo_syn")),
    _ablation("GSMRL, Fig. 13", "GSMRL beats PPO+Embed", PPO._replace(method="ppo_embed")),
    _ablation("GSMRL, Fig. 13", "GSMRL beats model-free PPO", PPO),
    _ablation("GSMRL, Fig. 14", "Intermediate rewards help", _variant("gsmrl_no_reward")),
    _ablation("GSMRL, Fig. 14", "Side information helps", _variant("gsmrl_no_side")),
    _ablation("GSMRL, Fig. 14", "The two together help", _variant("gsmrl_neither")),
    _ablation(
        "GSMRL, Fig. 15",
        "A surrogate gives higher rewards, sooner",
        SHORT_PPO,
        measures.learns_sooner,
    ),
    _ablation(
        "GSMRL, Fig. 15",
        "A surrogate gives smoother rewards",
        SHORT_PPO,
        measures.learns_more_smoothly,
    ),
    *_against_static(
        "GSMRL, Fig. 16", "Dynamic beats static", PLAIN_GREEDY, PLAIN_EDDI, PLAIN_STATIC
    ),
    Claim(
        "GSMRL, Fig. 16",
        "The static surrogate beats dynamic EDDI",
        "images",
        PLAIN_STATIC._replace(on_others=False),
        PLAIN_EDDI,
        at_equal_cost,
    ),
    Claim(
        "GSMRL, Fig. 17",
        "GSMRL beats greedy under every hard budget",
        "images",
        NO_STOP,
        GREEDY,
        measures.at_worst_budget,
        same_surrogate=True,
    ),
    Claim(
        "GSMRL, Fig. 17",
        "The stop action helps",
        "images",
        GSMRL,
        NO_STOP,
        as_in_the_figures,
        same_surrogate=True,
    ),
]

SAMPLED = GREEDY._replace(
    method="greedy_sampled", note="In regression, `laptop` gives the sampled utilities more samples"
)
APPENDIX = [
    *(
        _of_gsmrl(
            "GSMRL, Fig. D.7",
            f"Every seed of GSMRL beats {name}",
            "images",
            BASELINES[name],
            measures.by_worst_seed,
        )._replace(our_variant=None)
        for name in ("JAFA", "EDDI")
    ),
    *_against_baselines(
        "Table D.2", "GSMRL has a higher reward than {}", "images", measures.by_normalised_reward
    ),
    _of_gsmrl(
        "GSMRL, Table D.2",
        f"GSMRL reaches a reward of {TABLE_D2[GSMRL.method]}",
        "images",
        None,
        measures.reward_above(TABLE_D2[GSMRL.method]),
    ),
    Claim(
        "GSMRL, Fig. D.8",
        "On large images JAFA buys nothing or everything",
        "large_images",
        GSMRL,
        JAFA._replace(
            must_beat_control=False,  # that it does not is the claim
            note="JAFA has a cap far below all pixels, and reaching it counts as buying everything",
        ),
        measures.rival_collapses,
    ),
    _of_gsmrl(
        "GSMRL, Fig. D.8",
        "GSMRL scales to large images, and beats JAFA there",
        "large_images",
        JAFA,
        as_in_the_figures,
    ),
    Claim(
        "GSMRL, Fig. D.8",
        "At an equal share of pixels, small images are easier for greedy",
        "images",
        GREEDY,
        GREEDY,
        measures.at_equal_share,
        same_surrogate=True,
        rival_role="large_images",
    ),
    # Section 2 takes Gaussian utilities, but Section 4 names the sampled ones for the greedy rival.
    _of_gsmrl(
        "GSMRL, Sec. 4",
        "GSMRL beats surrogate-greedy with sampled utilities",
        "sampled",
        SAMPLED,
        as_in_the_figures,
    )._replace(our_variant=None),
    Claim(
        "GSMRL, Sec. 2",
        "Gaussian utilities are as good as sampled ones",
        "sampled",
        GREEDY,
        SAMPLED,
        at_equal_cost,
        above=-0.02,
        same_surrogate=True,
    ),
    Claim(
        "GSMRL, Sec. 2",
        "Gaussian utilities are faster than sampled ones",
        "sampled",
        GREEDY,
        SAMPLED,
        measures.quicker,
        same_surrogate=True,
        pooled=True,
    ),
]


def _genex_ablation(text: str, rival: str, measure: Measure = at_equal_cost) -> Claim:
    return Claim("GENEX", text, "ablated", GENEX, GENEX._replace(method=rival), measure)


def _genex_against(name: str, rival: Side, role: str) -> Claim:
    text = f"GENEX beats {name}"
    ours = CONSTANT_DELTA.method
    return Claim("GENEX", text, role, GENEX, rival, at_equal_cost, our_variant=ours)


def _against_batches(subject: str, side: Side) -> list[Claim]:
    capped = side._replace(budget_kind="hard")  # as the batches are
    return [
        Claim("Ours", f"{subject} beats {name}", "batches", capped, rival, at_equal_cost)
        for name, rival in BATCHES.items()
    ]


OF_GENEX = [
    _genex_against("GSMRL", GSMRL, "sequential"),
    _genex_against("JAFA", JAFA, "sequential"),
    _genex_against("EDDI", EDDI, "sequential"),
    _genex_against("surrogate-greedy", GREEDY, "batches"),
    _genex_ablation("Generating V gives more accuracy per query than querying it", "genex_always"),
    _genex_ablation(
        "Generating V gives more accuracy per query than having no V", "genex_no_generation"
    ),
    _genex_ablation("Hyperplanes beat k-means", "genex_kmeans"),
    _genex_ablation("Hyperplanes beat Gaussian clusters", "genex_gaussians"),
    _genex_ablation(
        "Hyperplanes balance buckets better than k-means",
        "genex_kmeans",
        measures.better_balanced,
    ),
    _genex_ablation(
        "Hyperplanes balance buckets better than Gaussian clusters",
        "genex_gaussians",
        measures.better_balanced,
    ),
    _genex_ablation("Buckets beat one shared plan", "genex_one_bucket"),
    _genex_ablation("Falling back when unsure helps", "genex_no_fallback"),
]

# What neither text claims, and a reader would ask.
OF_OUR_OWN = [
    _of_gsmrl("Ours", "GSMRL beats greedy with a tuned stop", "all_agents", GREEDY, by_return),
    _of_gsmrl("Ours", "GSMRL beats EDDI with a tuned stop", "all_agents", EDDI, by_return),
    _of_gsmrl(
        "Ours",
        "GSMRL beats a well-trained fixed order with a tuned stop",
        "all_agents",
        Side("static"),
        by_return,
    ),
    Claim(
        "Ours",
        "The terminal correction raises the return",
        "images",
        _variant("gsmrl_corrected"),
        GSMRL,
        by_return,
        same_surrogate=True,
        changes_one_thing=True,
    ),
    Claim(
        "Ours",
        "The set transformer beats a perceptron in the same time",
        "images",
        _variant("gsmrl_set"),
        GSMRL,
        as_in_the_figures,
        same_surrogate=True,
        changes_one_thing=True,
    ),
    Claim(
        "Ours", "A constant Δ beats the paper's", "ablated", CONSTANT_DELTA, GENEX, at_equal_cost
    ),
    *_against_batches("GENEX", GENEX),
    *_against_batches("With a constant Δ, GENEX", CONSTANT_DELTA),
    *_against_static("Ours", "With predictor networks, dynamic beats static", GREEDY, EDDI, STATIC),
]

CLAIMS = MAIN_RESULTS + ABLATIONS + APPENDIX + OF_GENEX + OF_OUR_OWN
