# %% [markdown]
# # The agents side by side

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/agents"
dataset = "breast_cancer"

# %%
# %matplotlib inline
from pathlib import Path

from afakit._plots.curves import training_curves
from afakit._plots.report import Report
from afakit._plots.style import finish, use_style
from afakit._plots.tables import agents, saved

use_style()
results = Report(report)

# %% [markdown]
# ## Test returns
#
# The return is minus the loss, minus α times the cost. Compare rows with the same α, budget and
# number of transitions. The margin is that of a 95% interval over test cases.

# %%
saved(agents(results, dataset), Path(figures, "agents.csv"))

# %% [markdown]
# ## Figure 15: returns during training

# %%
training = results.training[results.training.dataset == dataset]
alpha = training.alpha.min()
caption = (
    f"{dataset}, α = {alpha:g}, first seed. These are training rewards, not scores: actions are "
    "sampled, and an agent with two predictors is charged the smaller loss."
)
finish(training_curves(training[training.alpha == alpha]), caption, Path(figures, "fig15.png"))

# %% [markdown]
# ## The search over Table C.1
#
# Trial 0 has the settings of `params.yaml`. The trial with the highest validation return is the
# one whose settings were then run and scored.

# %%
saved(results.search, Path(figures, "search.csv")).style.hide().format(precision=3, escape="html")
