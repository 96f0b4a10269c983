# %% [markdown]
# # A verdict on every claim
#
# An effect is positive where it favours the claim. Its 95% interval is paired between the two
# methods, and covers both the test cases and, where there are several, the seeds. On one data set a
# claim **holds** if the interval lies above zero, **fails** if it lies below, and is otherwise
# **inconclusive**. "Comparable" must lie within 5% either way.
#
# A claim is **untested** if its rival does not beat its control, which is random order with the
# rival's own predictor, or has not finished learning. So is an ablation that changes the kind of
# predictor or the cap.
#
# The headline counts the data sets in the paper's configuration. A claim holds if it does on most
# of those that were tested and fails on none, and it fails likewise. It is **mixed** if it holds on
# one and fails on another, and untested if most of them are.
#
# The intervals are not corrected for their number.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/claims"
roles = {}  # the data sets that each kind of claim is tested on, from config/claims.yaml

# %%
from pathlib import Path

import pandas as pd

from reproduction.claims.ledger import PAPER
from reproduction.claims.wording import claims_table, headlines
from reproduction.report.gallery import Gallery
from reproduction.report.tables import saved

gallery = Gallery(report, figures, {})
claims = claims_table(gallery.ledger)


def listed(table):
    return table.style.hide().format(precision=3, escape="html", na_rep="")


listed(saved(headlines(gallery.ledger), Path(figures, "headlines.csv")))

# %% [markdown]
# ## The data sets on which each kind of claim is judged

# %%
titles = {role: ", ".join(map(gallery.report.looks.title, names)) for role, names in roles.items()}
listed(pd.DataFrame({"kind": titles.keys(), "data sets": titles.values()}))

# %% [markdown]
# ## The claims that have no figure
#
# GSMRL's paper claims the highest normalised reward in its Table D.2. Its Section 2 claims that a
# Gaussian estimate of each feature's utility is as good as sampling, and faster.

# %%
gallery.show_other_effects()

# %% [markdown]
# ## By data set, in the paper's configuration
#
# "At equal mean cost" is the papers' comparison: an agent that stops by itself, against a greedy
# policy under hard budgets. Our own claims give the greedy policy a stop too.

# %%
columns = ["claim", "dataset", "verdict", "effect", "low", "high", "measure", "reason", "note"]
listed(claims.loc[claims.configuration == PAPER, columns])

# %% [markdown]
# ## On other surrogates, and with our variant of GSMRL

# %%
listed(claims.loc[claims.configuration != PAPER, ["method", "surrogate", *columns]])

# %% [markdown]
# ## Each method against its control
#
# A method passes if, on validation rows, the interval of its lead is above zero in the headline
# metric or in the loss. Passing is a minimum: a good stop can pass with a random order, and a
# predictor that was trained on its method's own subsets is at a disadvantage on random ones.

# %%
controls = pd.read_csv(Path(report, "controls.csv"))
listed(controls.drop(columns=controls.filter(like="test_loss").columns))
