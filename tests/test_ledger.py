"""The checks of a run, and the ledger's verdicts, on made-up results."""

import json

import numpy as np
import pandas as pd
import pytest
from made_up import FLAT, LOOKS, RISING, MadeUp, point

from reproduction.claims import ledger as ledger_module
from reproduction.claims import measures
from reproduction.claims.checks import controls, is_flat, learning, stops
from reproduction.claims.claims import CLAIMS, Claim, Side
from reproduction.claims.ledger import Remark, ledger, overall, read_ledger, write_ledger
from reproduction.claims.wording import claims_table, headlines, short_notes, shortfalls
from reproduction.specs.report import Look

NO_ROLES = {claim.role: [] for claim in CLAIMS}
EVEN = np.linspace(0, 1, 7)  # an agent's checks
DENSE_EARLY = np.linspace(0.1, 1, 10) ** 2  # a surrogate's


@pytest.fixture
def results(tmp_path):
    return MadeUp(tmp_path)


def rows_of(results, text, role="series", datasets=("d",)):
    claims = ledger(results.report(), NO_ROLES | {role: list(datasets)})
    return claims[claims.claim.str.startswith(text)]


def kinds(remarks):
    return [remark.kind for remark in remarks]


@pytest.mark.parametrize("trained", [EVEN, DENSE_EARLY])
@pytest.mark.parametrize(
    ("curve", "noise", "flat"),
    [
        (lambda t: 1 - np.exp(-10 * t), 0.0, True),
        (lambda t: 1 - np.exp(-10 * t), 0.01, True),
        (lambda t: 0 * t, 0.01, True),
        (lambda t: np.minimum(5 * t, 1.2 - t), 0.02, True),  # past its best
        (lambda t: t, 0.0, False),
        (lambda t: t, 0.05, False),
        (np.sqrt, 0.03, False),
        (lambda t: t**3, 0.02, False),  # a late start
        (lambda t: 1.0 * (t == 1), 0.0, False),
        (lambda t: 0.3 * t - 9 * (t == 0), 0.0, False),  # a bad start excuses nothing
    ],
)
def test_a_flat_curve_is_told_from_a_rising_one_through_noise(trained, curve, noise, flat):
    noises = np.random.default_rng(0).normal(scale=noise, size=(200, len(trained)))
    returns = curve(trained) - 2 + noises
    assert np.mean([is_flat(trained, scores) == flat for scores in returns]) > 0.88


def test_too_few_checks_show_no_flat_curve():
    assert not is_flat(np.linspace(0, 1, 4), -np.ones(4))
    assert is_flat(np.linspace(0, 1, 7), -np.ones(7))


def test_a_method_passes_its_control_on_validation_rows_in_either_measure(results):
    results.run("ahead", point(lead=0.1, test_lead=-0.2))
    results.run("behind", point(lead=-0.1, test_lead=0.2))
    results.run("in_the_loss", point(lead=-0.1, loss_lead=0.3))
    results.run("idle", point(lead=0.1, bought_part=False))
    results.run("partly_idle", point(lead=0.1), point(lead=-9, bought_part=False))
    results.run("reference", point(kind="all"))
    for seed, lead in enumerate([0.3, 0.01, 0.01]):
        results.run("one_lucky_seed", point(lead=lead), seed=seed)
    table = controls(results.report()).set_index("method")
    assert set(table.index[table.passes]) == {"ahead", "in_the_loss", "partly_idle"}
    assert set(table.index[~table.passes]) == {"behind", "idle", "one_lucky_seed"}
    leads = table.loc["ahead", ["validation_lead", "test_lead"]].tolist()
    assert leads == pytest.approx([0.1, -0.2], abs=1e-4)


def test_a_runs_time_includes_its_surrogates(results):
    flow = results.surrogate("flow", RISING, seconds=100)
    for alpha, seconds in {0.1: 10, 0.2: 30}.items():
        results.agent("a", 0.5, alpha=alpha, seconds=seconds, surrogate_files=[flow])
    assert learning(results.report()).iloc[0, 3:].tolist() == [120, 80_000, True, 900, False]


def test_an_agent_must_stop_before_its_cap_and_spend_less_at_a_higher_alpha(results):
    for alpha, cost, early in [(0.3, 6, 0.9), (0.1, 9, 0.1), (0.2, 5, 0.9)]:
        stop = point(cost=cost, kind="soft", alpha=alpha, budget=9, stopped_early=early)
        results.run("a", stop, curve=FLAT)
    results.run("greedy", point(kind="soft", alpha=0.1))
    table = stops(results.report())
    assert table.stops_itself.tolist() == [False, True, True]
    assert table.spends_less.tolist() == [pd.NA, True, False]


@pytest.mark.parametrize(
    ("rival", "reason"),
    [
        ({"curve": FLAT, "seconds": 16}, ""),
        ({"curve": FLAT, "seconds": 14}, "too_little_time"),
        ({"curve": RISING, "seconds": 30}, ""),
        ({"curve": RISING, "seconds": 20}, "still_learning"),
        ({"lead": -0.01, "seconds": 30}, "fails_control"),
    ],
)
def test_a_win_counts_only_over_a_rival_that_has_learned(results, rival, reason):
    flow = results.surrogate("flow", seconds=20)
    results.agent("gsmrl_paper", 0.8, surrogate="acflow", seconds=10, surrogate_files=[flow])
    results.agent("jafa", 0.5, **rival)
    (row,) = rows_of(results, "GSMRL beats JAFA").itertuples()
    assert row.verdict == ("untested" if reason else "holds")
    assert kinds(row.reasons) == reason.split()
    assert row.effect == pytest.approx(0.3, abs=1e-4)
    assert Remark("transitions", "JAFA", 80_000, 5_000_000) in row.notes


def test_an_unfinished_surrogate_counts_against_a_rival_unless_it_is_shared(results):
    flow, vae = (results.surrogate(name, RISING) for name in ("flow", "vae"))
    results.agent("gsmrl_paper", 0.8, surrogate="acflow", seconds=99, surrogate_files=[flow])
    results.curve("greedy", {1: 0.5, 5: 0.6}, surrogate="acflow", surrogate_files=[flow])
    results.curve("eddi", {1: 0.5, 5: 0.6}, surrogate="partial_vae", surrogate_files=[vae])
    verdicts = rows_of(results, "GSMRL beats").set_index("rival").verdict
    assert (verdicts["greedy"], verdicts["eddi"]) == ("holds", "untested")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ()),
        ({"cap": 5}, (Remark("differ", "caps", "9", "5"),)),
        (
            {"choices": {"predictor": "surrogate"}},
            (Remark("differ", "predictors", "network", "surrogate"),),
        ),
    ],
)
def test_an_ablation_must_change_one_thing(results, change, reason):
    results.agent("gsmrl_paper", 0.8, surrogate="acflow")
    results.agent("gsmrl_no_side", 0.5, surrogate="acflow", **change)
    (row,) = rows_of(results, "Side information helps", "images").itertuples()
    assert (row.verdict, row.reasons) == ("untested" if reason else "holds", reason)


def test_the_note_says_what_weakens_a_verdict(results):
    flat = {"choices": {"encoder": "flat"}, "missing": "imputed"}
    results.agent("gsmrl_paper", 0.3, surrogate="acflow", lead=-0.1, **flat)
    results.agent("jafa", 0.5)
    (row,) = rows_of(results, "GSMRL beats JAFA").itertuples()
    assert (row.verdict, row.encoder) == ("fails", "flat")
    assert {"fails_own_control", "encoder", "imputed"} <= set(kinds(row.notes))


@pytest.mark.parametrize("utility", ["gaussian", "monte_carlo"])
def test_the_note_names_the_side_that_departs_from_its_authors(results, utility):
    results.agent("gsmrl_paper", 0.8, surrogate="acflow")
    results.agent("jafa", 0.5, settings={"loss_baseline": True})
    flow = results.surrogate("flow", utility=utility)
    results.curve("greedy", {1: 0.5, 5: 0.6}, surrogate="acflow", surrogate_files=[flow])
    notes = rows_of(results, "GSMRL beats").set_index("rival").notes
    assert [note.subject for note in notes["jafa"] if note.kind == "loss_baseline"] == ["JAFA"]
    assert ("gaussian_utilities" in kinds(notes["greedy"])) == (utility == "gaussian")
    assert "gaussian_utilities" not in kinds(notes["jafa"])


def test_the_note_says_which_side_a_measure_favours(results):
    results.agent("gsmrl_paper", 0.8, surrogate="acflow", settings={"intermediate_reward": True})
    results.agent("jafa", 0.5, cost=5.0, choices={"encoder": "summed"})
    results.curve("eddi", {1: 0.5, 5: 0.6}, surrogate="partial_vae")
    notes = rows_of(results, "GSMRL beats").set_index("rival").notes
    biases = {"hard_budgets", "loss_twice"}
    assert biases.intersection(kinds(notes["eddi"])) == {"hard_budgets"}
    assert biases.intersection(kinds(notes["jafa"])) == {"loss_twice"}
    assert Remark("encoder", "JAFA", "summed") in notes["jafa"]


def test_the_ledger_is_stored_as_data_whatever_its_labels_hold(results, tmp_path):
    results.agent("gsmrl_paper", 0.8, surrogate="acflow")
    results.agent("jafa", 0.5, lead=-0.1)
    label = "A; b: 1 {c} of 2"
    looks = LOOKS.model_copy(update={"methods": {"jafa": Look(label=label, colour="", marker="")}})
    judged = ledger(results.report(looks), NO_ROLES | {"series": ["d"]})
    write_ledger(judged, tmp_path)
    json.loads((tmp_path / "ledger.json").read_text(), parse_constant=pytest.fail)
    read = read_ledger(tmp_path)
    pd.testing.assert_frame_equal(read, judged)
    rows = read[read.rival == "jafa"]
    assert label in claims_table(rows).reason.item()
    assert len(short_notes(rows)) == 1  # two shortfalls in training
    assert [label in line and "5,000k" in line for line in shortfalls(rows)] == [False, True]


def test_a_new_claim_needs_only_its_entry(results, monkeypatch):
    claim = Claim("Ours", "a beats b", "tables", Side("a"), Side("b"), measures.at_equal_cost)
    monkeypatch.setattr(ledger_module, "CLAIMS", [*CLAIMS, claim])
    results.curve("a", {2: 0.7})
    results.curve("b", {2: 0.5})
    (row,) = rows_of(results, claim.text, "tables").itertuples()
    assert (row.verdict, row.effect) == ("holds", pytest.approx(0.2, abs=1e-4))


@pytest.mark.parametrize(("validation_cost", "metric"), [(3, "accuracy"), (4, "return")])
def test_validation_costs_choose_the_measure(results, validation_cost, metric):
    results.agent("gsmrl_paper", 0.8, surrogate="acflow")
    stop = point(0.5, 3.0, kind="soft", alpha=0.1, budget=9.0)
    stop.valid["cost"].fill_(validation_cost)
    results.run("jafa", stop, curve=FLAT)
    assert rows_of(results, "GSMRL beats JAFA").quantity.item().metric == metric


@pytest.mark.parametrize(
    ("leads", "verdict", "cross"),
    [
        ((0.2, 0.2, 0.01), "holds", False),
        ((0.2, 0.2, -0.1), "inconclusive", True),
        ((-0.2, -0.2, 0.1), "fails", True),
        ((-0.2, -0.2, -0.01), "fails", False),
    ],
)
def test_a_mean_lead_is_no_win_where_the_curves_cross(results, leads, verdict, cross):
    results.curve("eddi", {1: 0.5, 2: 0.5, 9: 0.5}, surrogate="partial_vae")
    scores = {cost: 0.5 + lead for cost, lead in zip((1, 2, 9), leads, strict=True)}
    results.curve("greedy", scores, surrogate="acflow")
    (row,) = rows_of(results, "Surrogate-greedy beats EDDI", "images").itertuples()
    assert row.effect == pytest.approx(np.mean(leads), abs=1e-4)
    assert (row.verdict, row.curves_cross) == (verdict, cross)


def test_the_headline_counts_only_the_papers_configuration(results):
    results.agent("gsmrl_paper", 0.4, surrogate="acflow")
    results.agent("gsmrl_paper", 0.8, surrogate="image_mixture")
    results.agent("gsmrl", 0.9, surrogate="image_mixture")
    results.curve("greedy", {3: 0.5}, surrogate="acflow")
    results.curve("greedy", {3: 0.7}, surrogate="image_mixture")
    rows = rows_of(results, "GSMRL beats surrogate-greedy")
    assert rows.configuration.tolist() == ["paper", "other surrogate", "ours"]
    assert rows.effect.tolist() == pytest.approx([-0.1, 0.1, 0.2], abs=1e-4)
    columns = ["verdict", "configuration", "holds", "fails"]
    assert headlines(rows)[columns].to_numpy().tolist() == [["fails", "paper", 0, 1]]
    assert headlines(rows[1:])[columns].to_numpy().tolist() == [["holds", "other surrogate", 1, 0]]


def test_genex_is_measured_at_the_points_that_its_claim_names(results):
    results.run("genex", point(0.3, 3), point(0.8, 3, kind="soft"))
    results.run("genex_constant_delta", point(0.4, 3), point(0.9, 3, kind="soft"))
    results.curve("fixed_batch", {3: 0.5})
    results.curve("greedy", {3: 0.5})
    rows = rows_of(results, "GENEX beats surrogate-greedy", "batches")
    assert rows.method.tolist() == ["genex", "genex_constant_delta"]
    assert rows.effect.tolist() == pytest.approx([0.3, 0.4], abs=1e-4)
    assert rows.configuration.iloc[1] == "ours"
    rows = rows_of(results, "With a constant Δ, GENEX beats the best fixed batch", "batches")
    assert rows.effect.tolist() == pytest.approx([-0.1], abs=1e-4)


def test_figure_16_is_judged_with_the_surrogate_as_the_predictor(results):
    results.curve("greedy_no_network", {3: 0.7}, surrogate="acflow")
    results.curve("static_no_network", {3: 0.6}, surrogate="acflow")
    results.curve("greedy", {3: 0.7}, surrogate="acflow")
    results.curve("static_control", {3: 0.9}, surrogate="acflow")
    papers = rows_of(results, "Dynamic beats static for the surrogate", "images")
    ours = rows_of(
        results, "With predictor networks, dynamic beats static for the surrogate", "images"
    )
    assert [*papers.effect, *ours.effect] == pytest.approx([0.1, -0.2], abs=1e-4)


def test_a_missing_run_leaves_a_claim_untested_and_an_unknown_role_is_an_error(results):
    results.agent("gsmrl", 0.9, surrogate="image_mixture")
    results.agent("jafa", 0.5)
    (headline,) = headlines(rows_of(results, "GSMRL beats JAFA")).itertuples()
    assert headline.verdict == "untested"
    assert "gsmrl_paper" in headline.reason
    with pytest.raises(ValueError, match="'series'"):
        rows_of(results, "", role="serie")


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        ("holds holds inconclusive", "holds"),
        ("holds inconclusive", "inconclusive"),
        ("holds holds holds fails", "mixed"),
        ("fails untested", "fails"),
        ("holds untested untested", "untested"),
        ("untested", "untested"),
    ],
)
def test_one_verdict_over_the_data_sets(verdicts, expected):
    assert overall(verdicts.split()) == expected


def test_no_two_claims_share_a_headline():
    assert len({(claim.source, claim.text) for claim in CLAIMS}) == len(CLAIMS)
