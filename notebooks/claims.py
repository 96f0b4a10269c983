# %% [markdown]
# # A verdict on every claim
#
# An effect is positive where it favours the claim. Its 95% interval comes from a bootstrap over
# test cases, paired between the two methods. A claim **holds** if the interval lies above zero (or
# above minus the tolerance), **fails** if it lies below, and is otherwise **inconclusive**.
#
# "At equal mean cost" is the papers' comparison: an agent that stops by itself, against a greedy
# policy under hard budgets. The controls give the greedy policy a stop too.
#
# The intervals leave out the noise of training, and are not corrected for their number. The note
# says what was trained for less than in its paper: a win over such a baseline is weak evidence.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/claims"
roles = {}  # the data sets that each kind of claim is tested on, from config/claims.yaml

# %%
from pathlib import Path

from afakit._reproduction.claims.ledger import ledger, tally
from afakit._reproduction.plots.tables import saved
from afakit._reproduction.results.report import Report

claims = saved(ledger(Report.load(report), roles), Path(figures, "claims.csv"))
claims["paper"] = claims.source.str.partition(",")[0]


def listed(rows):
    columns = ["claim", "dataset", "verdict", "effect", "low", "high", "measure", "note"]
    return rows[columns].style.hide().format(precision=3, escape="html", na_rep="")


tally(claims, ["paper", "configuration"])

# %% [markdown]
# ## GSMRL in the paper's configuration: ACFlow, and the baselines among themselves

# %%
on_mixture = claims.configuration == "ours (mixture)"
listed(claims[(claims.paper == "GSMRL") & ~on_mixture])

# %% [markdown]
# ## GSMRL on our mixtures

# %%
listed(claims[(claims.paper == "GSMRL") & on_mixture])

# %% [markdown]
# ## GENEX

# %%
listed(claims[claims.paper == "GENEX"])

# %% [markdown]
# ## Controls, which neither paper has
#
# With ACFlow, and then the rest.

# %%
on_flow = claims.configuration == "paper (ACFlow)"
listed(claims[(claims.paper == "Control") & on_flow])

# %%
listed(claims[(claims.paper == "Control") & ~on_flow])
