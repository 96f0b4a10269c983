"""What the two papers are, and the figures that they report."""

from typing import NamedTuple


class Paper(NamedTuple):
    name: str  # starts the source of each of its claims
    title: str
    authors: str
    proposal: str
    limits: str  # of our test of it, in every tier


PAPERS = (
    Paper(
        "GSMRL",
        "Active Feature Acquisition with Generative Surrogate Models",
        "Yang Li and Junier B. Oliva, 2021",
        "An agent buys one feature at a time, and decides when to stop and predict. It learns by "
        "reinforcement (PPO), which is hard when there are many features and the reward comes "
        "last. So the authors first train a *surrogate*: a generative model, ACFlow, that predicts "
        "any features from any others. The surrogate pays the agent for each purchase that makes "
        "the prediction surer, and shows it what the unbought features probably hold.",
        "Its rivals are JAFA, an agent with no surrogate; EDDI, which buys greedily with a "
        "variational autoencoder; and surrogate-greedy, which buys whatever ACFlow expects to "
        "tell most, and which figures call Greedy (ACFlow). "
        "An agent's *return* is minus its loss, minus a price α times its cost. The "
        "paper does not name its tables and time series, so the choice is ours. The `laptop` tier "
        "makes two more choices. GSMRL and its rivals all get a pretrained network to predict "
        "with, which no paper has. And a rival trains for about as long as GSMRL, or until it "
        "stops improving. Asking the surrogate is slow, so an agent with no surrogate or no side "
        "information plays several times as many steps.",
    ),
    Paper(
        "GENEX",
        "Generator Assisted Mixture of Experts for Feature Acquisition in Batch",
        "Vedang Asgaonkar, Aditya Jain and Abir De, 2024",
        "A case starts with a few features, and must ask for the rest in one batch. Random "
        "hyperplanes sort the cases into buckets, each with its own batch and classifier. To save "
        "queries, a generator guesses a part of the batch, called V. If the classifier is then "
        "unsure, the case *falls back*: it queries V after all.",
        "The claims come from the authors' summary, as we did not have the full text. We use "
        "smaller data sets in place of their CIFAR-100 and Tiny ImageNet. The choice of a batch "
        "weighs real against generated values by a number Δ. The verdicts are for the paper's Δ, "
        "as we read it. The authors' code has constants instead, and so has a variant of ours, "
        "which the ledger judges too.",
    ),
)
OUR_OWN = "Ours"  # the source of the claims that neither paper makes

# The surrogates that the papers give their methods. EDDI's is the partial VAE.
PAPERS_SURROGATES = ("acflow", "partial_vae")

# The normalised rewards of GSMRL's Table D.2.
TABLE_D2 = {"gsmrl_paper": 0.7998, "jafa": 0.7335, "greedy": 0.7038, "eddi": 0.6116}
TABLE_D2_DATASET = "mnist16"
TABLE_D2_CAVEAT = (
    "Our copy of the paper lacks the table's labels. We take its highest figure to be GSMRL's, and "
    "which rival has which of the others is a guess."
)
