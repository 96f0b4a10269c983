# %% [markdown]
# # A verdict on every claim
#
# `config/claims.yaml` states each claim with its measure, its margin and its rows. An effect is
# positive where it favours the claim. Its 95% interval is paired between the two methods, and
# covers test cases and seeds.
#
# A row is **reproduced** if the interval lies above zero, and **contradicted** if it lies below.
# Otherwise it shows **no difference** if the interval lies within the margin, or is **undecided**.
# A claim is **mixed** if its rows decide differently. Otherwise it has their verdict, if at least
# half of them decide. The intervals are not corrected for their number.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/claims"

# %%
from reproduction.claims.ledger import verdicts
from reproduction.report.gallery import Gallery

ledger = Gallery(report, figures, {}).ledger
verdicts(ledger)

# %% [markdown]
# ## The rows, under the papers' protocol
#
# An agent stops by itself, and a greedy policy has a hard budget. An effect on an RMSE or on the
# number of buckets is the log of a ratio.

# %%
ledger[ledger.arm == "paper"].drop(columns=["paper", "arm"])

# %% [markdown]
# ## The same comparisons in the other arms
#
# These give no verdict.

# %%
ledger[ledger.arm != "paper"].drop(columns=["paper", "verdict"])
