"""The rows that each kind of figure shows, and the note that its caption ends with."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from reproduction.claims.comparisons import against_the_strongest
from reproduction.claims.wording import listed
from reproduction.figures import curves, images, studies
from reproduction.figures.shown import Shown, on_the_papers_surrogates
from reproduction.specs.fitting import AUTO

AGENT = "gsmrl_paper"  # whom the figures of single cases and of seeds follow
BARS = "Bars are 95% intervals. Points are moved a little apart where their bars would overlap."
MEAN_COST = "An agent may stop by itself, so its cost is a mean. The others have a hard budget."
FALLBACK = "GENEX's fallback is a second round of queries, which may exceed its plan's budget."


class Drawn(NamedTuple):
    figure: Figure
    rows: pd.DataFrame  # those that it shows
    note: str
    claims: pd.DataFrame | None = None  # by default, the ledger's rows for this figure


Draw = Callable[[Shown], Drawn]


def _pictures(shown: Shown, method: str, draw: Callable[[images.ImageCases], Figure]) -> Drawn:
    row = shown.example(method)
    cases = images.ImageCases.load(shown.report, row)
    below = "The orange bar is the true class." if cases.classes else "Below is the inpainting."
    label = shown.looks.label(method, row.surrogate)
    figure = draw(cases)
    figure.suptitle(f"{shown.looks.title(row.dataset)}: {label}, α = {row.alpha:g}")
    note = f"Test cases are taken in order. {images.KEY} {below}"
    return Drawn(figure, row.to_frame().T, note)


def process(method: str, cases: range) -> Draw:
    return lambda shown: _pictures(
        shown, method, lambda loaded: images.acquisition_process(loaded, cases)
    )


def examples(shown: Shown) -> Drawn:
    return _pictures(shown, AGENT, images.examples)


def frequencies(shown: Shown) -> Drawn:
    rows = [shown.example(method) for method in (AGENT, "greedy")]
    named = {}
    for row in rows:
        label = shown.looks.label(row.method, row.surrogate)
        where = shown.looks.title(row.dataset)
        title = f"{where}\n{label}, α = {row.alpha:g}, {row.mean_cost:.1f} pixels"
        named[title] = images.ImageCases.load(shown.report, row)
    return Drawn(images.frequencies(named), pd.DataFrame(rows), "Greedy has a tuned stop.")


def _on_the_protocol(shown: Shown, rows: pd.DataFrame) -> str:
    """What a reader needs to know to read these curves."""
    note = ""
    filled = rows[(rows.method == AGENT) & (rows.validation_cost >= rows.budget)]
    if len(filled):
        where = listed(shown.looks.title(name) for name in filled.dataset.unique())
        note += f" On {where}, GSMRL has points at which it never stops, and so fills its cap."
    if (rows.missing == "imputed").any():
        note += " Where gaps are filled, as in the paper, each method fills them first."
    if (rows.task == "reconstruction").any():
        note += " The error is over the features that were not bought."
    if "steps" in shown.units.values():
        note += " Steps are bought in order, so a policy may run out of them before its budget."
    return note


def quality(shown: Shown) -> Drawn:
    rows = curves.as_in_the_paper(shown.rows)
    figure = curves.quality_against_cost(rows, shown.units, shown.looks)
    return Drawn(figure, rows, f"{BARS} {MEAN_COST}{_on_the_protocol(shown, rows)}")


def _an_agent_has_several_caps(rows: pd.DataFrame) -> bool:
    points = curves.as_in_the_paper(rows)
    of_agents = points[points.budget_kind == "soft"]
    caps = of_agents.groupby(["dataset", "method"]).budget.nunique()
    return bool((caps > 1).any())


def all_three_views(shown: Shown) -> Drawn:
    rows = shown.all_rows
    note = f"{BARS} {MEAN_COST} In the middle and on the right, all may stop, at each α."
    if _an_agent_has_several_caps(rows):
        note += " Where an agent has several caps, its return at one α may be under a low cap."
    figure = curves.three_views(rows, shown.returns(rows), shown.units, shown.looks)
    return Drawn(figure, rows, note + _on_the_protocol(shown, rows))


def all_qualities(shown: Shown) -> Drawn:
    rows = curves.as_in_the_paper(shown.all_rows)
    figure = curves.quality_against_cost(rows, shown.units, shown.looks)
    return Drawn(figure, rows, BARS, claims=shown.ledger[:0])


def _transitions(shown: Shown, rows: pd.DataFrame) -> str:
    """Agents that get the same time play very different numbers of them."""
    training = shown.report.training
    played = training[training.file.isin(rows.file)].groupby("method").transitions.max()
    counts = [f"{shown.looks.of(name).label} {most / 1000:,.0f}k" for name, most in played.items()]
    return f"Transitions played: {'; '.join(counts)}."


def _agents(shown: Shown, rows: pd.DataFrame) -> Drawn:
    note = (
        "Each marker is one α, and any dots its seeds. Bars are 95% intervals over test cases and "
        "seeds. A verdict at equal cost compares the curves on the left, and one at equal α the "
        f"returns on the right. {_transitions(shown, rows)}"
    )
    figure = studies.quality_and_return(rows, shown.returns(rows), shown.unit, shown.looks)
    return Drawn(figure, rows, note)


def ablated_agents(shown: Shown) -> Drawn:
    return _agents(shown, shown.rows)


def added_agents(shown: Shown) -> Drawn:
    rows = shown.all_rows
    return _agents(shown, rows[rows.method.isin([AGENT, *shown.contents.companion])])


def _rewards(shown: Shown, rows: pd.DataFrame) -> Drawn:
    training = shown.report.training
    note = (
        "A line is the mean of the seeds, and its band their range. On the left is the paper's "
        "plot, without shaping: actions are sampled, and each agent is charged its own loss. "
        "Higher rewards are judged on the validation checks on the right, and smoother ones on "
        "the jumps on the left, before their moving mean over a fiftieth of the run. "
        "Markers only tell the lines apart."
    )
    figure = studies.learning_curves(training[training.file.isin(rows.file)], shown.looks)
    return Drawn(figure, rows, note)


def rewards(shown: Shown) -> Drawn:
    """At the values of α that the most methods share."""
    rows = shown.rows
    methods = rows.groupby("alpha").method.transform("nunique")
    return _rewards(shown, rows[methods == methods.max()])


def all_rewards(shown: Shown) -> Drawn:
    return _rewards(shown, shown.all_rows)


def _orders(shown: Shown, rows: pd.DataFrame, static: str, predictor: str) -> Drawn:
    rows = rows[rows.budget_kind == "hard"]
    note = f"{BARS} Budgets are hard. Static orders come from training rows. {predictor}"
    return Drawn(studies.static_and_dynamic(rows, static, shown.units, shown.looks), rows, note)


def static_or_dynamic(shown: Shown) -> Drawn:
    return _orders(shown, shown.rows, "static_no_network", "The surrogate predicts.")


def orders_with_networks(shown: Shown) -> Drawn:
    rows = on_the_papers_surrogates(shown.all_rows)
    rows = rows[rows.method.isin(shown.contents.companion)]
    return _orders(shown, rows, "static_control", "Each has a network to predict with.")


def stopping(shown: Shown) -> Drawn:
    note = f"{BARS} GSMRL stops by itself, so its cost is a mean. The others spend a hard budget."
    return quality(shown)._replace(note=note)


def seeds(shown: Shown) -> Drawn:
    note = (
        "Small dots are GSMRL's seeds, and its bars their standard deviation on both axes. "
        f"The baselines' bars are 95% intervals. {MEAN_COST}"
    )
    rows = curves.as_in_the_paper(shown.rows)
    return Drawn(studies.seeds(rows, AGENT, shown.unit, shown.looks), rows, note)


def action_spaces(shown: Shown) -> Drawn:
    # The two sizes are compared by greedy on one surrogate, so both of those curves are drawn.
    greedy = shown.all_rows[shown.all_rows.method == "greedy"]
    on_both = greedy.groupby("surrogate").dataset.transform("nunique") > 1
    added = greedy[on_both].drop(shown.rows.index, errors="ignore")
    rows = curves.as_in_the_paper(pd.concat([shown.rows, added]))
    sizes = {name: shown.report.n_groups(name) for name in shown.units}
    note = f"{BARS} {MEAN_COST} The verdict on size compares greedy's two curves on one surrogate."
    return Drawn(studies.action_spaces(rows, sizes, shown.looks), rows, note)


def _batches(shown: Shown, rows: pd.DataFrame, note: str) -> Drawn:
    rows = studies.as_its_authors_run_it(rows)
    figure = curves.quality_against_cost(rows, studies.units_of(rows), shown.looks)
    return Drawn(figure, rows, note)


def genex(shown: Shown) -> Drawn:
    note = f"{BARS} {FALLBACK} Its rivals query one feature at a time. {MEAN_COST}"
    return _batches(shown, shown.rows, note)


def genex_and_batches(shown: Shown) -> Drawn:
    rows = shown.all_rows
    rows = curves.as_in_the_paper(rows[~rows.method.isin(shown.contents.optional)])
    figure = curves.quality_against_cost(rows, studies.units_of(rows), shown.looks)
    claims = shown.own_claims(rows)
    note = f"{BARS} GENEX's budgets are hard, so its fallback buys only what still fits."
    return Drawn(figure, rows, note, claims[claims.rival != studies.GENEX])


def genex_ablations(shown: Shown) -> Drawn:
    return _batches(shown, shown.rows, f"{BARS} {FALLBACK}")


def added_genex_ablations(shown: Shown) -> Drawn:
    rows = shown.all_rows
    rows = rows[rows.method.isin([studies.GENEX, *shown.contents.companion])]
    return _batches(shown, rows, f"{BARS} {FALLBACK}")


def genex_threshold(shown: Shown) -> Drawn:
    figure = studies.threshold_sweep(shown.report, list(shown.units))
    note = "Each line is one plan, for the first seed. A plan that generates nothing has no line."
    return Drawn(figure, shown.rows, f"{note} {FALLBACK}")


def peers(shown: Shown) -> Drawn:
    rows = curves.as_in_the_paper(shown.all_rows)
    note = f"{BARS} Budgets are hard."
    # A mean cost goes further than a cap, so beside a peer that stops, the others' stops are shown.
    stopping = rows.dataset[(rows.budget_kind == "soft") & (rows.surrogate != AUTO)]
    stops = shown.all_rows[shown.all_rows.dataset.isin(stopping)]
    stops = stops[(stops.method != "random") & (stops.budget_kind == "soft")]
    stops = stops.drop(rows.index, errors="ignore")
    if (rows.budget_kind == "soft").any():
        note += " But the tree and the stops are shown, and compared, at their mean cost."
    note += " afakit leaves a budget unspent once no feature can tell it more."
    if "pixels" in shown.units.values():
        note += " On images, low accuracies are cut off, and with them most of random order."
    if shown.units.keys() & studies.PUBLISHED_GDFS.keys():
        note += " GDFS's figures are its authors'. All else was measured here."
    figure = studies.against_peers(rows, stops, shown.units, shown.looks)
    return Drawn(figure, rows, note, against_the_strongest(shown.report, pd.concat([rows, stops])))


def rounds(shown: Shown) -> Drawn:
    rows = shown.all_rows[shown.all_rows.budget_kind == "hard"]
    budget = rows.groupby(["dataset", "method"]).budget.max().min()
    rows = rows[rows.budget == budget]
    note = f"Bars are 95% intervals. Every case buys at most {budget:g} {shown.unit}."
    return Drawn(studies.against_rounds(rows, shown.looks), rows, note)
