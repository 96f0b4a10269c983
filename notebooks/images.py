# %% [markdown]
# # Classifying images, one pixel at a time

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/images"
dataset = "digits"
surrogate = "categorical_mixture"

# %%
# %matplotlib inline
from pathlib import Path

from afakit._plots.images import KEY, ImageCases, acquisition_process, examples
from afakit._plots.report import Report, chosen_on_validation
from afakit._plots.style import finish, label, use_style
from afakit._plots.tables import normalised_rewards, returns_against_greedy, saved

use_style()
results = Report(report)
rows = results.rows(
    dataset=dataset, method="gsmrl", surrogate=surrogate, metric="normalised_reward"
)
agent = chosen_on_validation(rows).iloc[0]
cases = ImageCases.load(results, agent)
caption = (
    f"{label('gsmrl', surrogate)} on {dataset}, α = {agent.alpha:g}, seed {agent.seed}: the first "
    f"test cases. {KEY} The orange bar is the true class."
)

# %% [markdown]
# ## Figure 1: the acquisition process

# %%
finish(acquisition_process(cases), caption, Path(figures, "fig1.png"))

# %% [markdown]
# ## Figure 4: what was bought when the agent stopped

# %%
finish(examples(cases), caption, Path(figures, "fig4.png"))

# %% [markdown]
# ## Table D.2: normalised reward
#
# Accuracy minus the share of pixels bought. Validation rows chose each method's budget, stopping
# rule or α. The margin is that of a 95% interval over test cases. On MNIST at 16×16, Li and Oliva
# (2021) report 0.7998 at best.

# %%
saved(normalised_rewards(results, dataset), Path(figures, "tableD2.csv"))

# %% [markdown]
# ## What did reinforcement learning add?
#
# The return is minus the cross-entropy, minus α times the cost. The agent starts from the greedy
# policy, so its score before training stands beside it. Margins are of paired 95% intervals.

# %%
saved(returns_against_greedy(results, dataset), Path(figures, "returns.csv"))
