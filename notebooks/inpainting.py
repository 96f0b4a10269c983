# %% [markdown]
# # Recognising an image from a few pixels
#
# Active instance recognition has no label: the aim is to fill in the pixels that were not bought.

# %% tags=["parameters"]
report = "results/demo/report"
figures = "results/demo/report/figures/inpainting"
dataset = "digits_air"
surrogate = "gaussian_mixture"

# %%
# %matplotlib inline
from pathlib import Path

from afakit._plots.images import KEY, ImageCases, acquisition_process, examples
from afakit._plots.report import Report
from afakit._plots.style import finish, label, use_style

use_style()
results = Report(report)
rows = results.rows(dataset=dataset, method="gsmrl", surrogate=surrogate, metric="rmse")
agent = rows.sort_values(["alpha", "seed"]).iloc[0]
cases = ImageCases.load(results, agent)
caption = (
    f"{label('gsmrl', surrogate)} on {dataset}, α = {agent.alpha:g}, seed {agent.seed}: the first "
    f"test cases, each above its inpainting. {KEY}"
)

# %% [markdown]
# ## Figure 2: the acquisition process

# %%
finish(acquisition_process(cases), caption, Path(figures, "fig2.png"))

# %% [markdown]
# ## Figure 5: what was bought when the agent stopped

# %%
finish(examples(cases), caption, Path(figures, "fig5.png"))
