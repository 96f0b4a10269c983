"""The checks of a run, and the ledger's verdicts, on made-up results."""

import numpy as np
import pandas as pd
import pytest
from made_up import CASES, FLAT, MadeUp, point

from afakit._stats.bootstrap import NOT_MEASURED, Interval
from reproduction.claims.checks import controls, stops
from reproduction.claims.ledger import ledger, overall, read_ledger, verdict, verdicts
from reproduction.results import write_table
from reproduction.specs.claims import Claims

MARGINS = {"accuracy": 0.01, "return": 0.02, "normalised_reward": 0.01}
SEEDS = np.array([-2, -1, 0, 1, 2])  # Student's margin of their mean is 1.963


@pytest.fixture
def results(tmp_path):
    return MadeUp(tmp_path)


def judged(results, method="a", rival="b", datasets=("d",), **more):
    row = {"figure": "fig10", "datasets": datasets, "method": method, "rivals": [rival]} | more
    claim = {"paper": "GSMRL", "text": "It leads", "measure": "at_equal_cost", "rows": [row]}
    return ledger(results.report(), Claims(margins=MARGINS, claims={"leads": claim}))


def with_leads(results, leads, **more):
    for seed, lead in enumerate(leads):
        results.agent("a", 0.6 + lead, seed=seed, **more)
        results.agent("b", 0.6, seed=seed, **more)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lead", "spread", "expected", "reversed_"),
    [
        (0.05, 0.01, "reproduced", "contradicted"),
        (0.005, 0.001, "reproduced", "contradicted"),  # clear, though within the margin
        (0.002, 0.003, "no difference", "no difference"),
        (0.006, 0.004, "undecided", "undecided"),  # one end leaves the margin
        (0.05, 0.05, "undecided", "undecided"),
    ],
)
def test_the_rule_is_the_same_in_both_directions(results, lead, spread, expected, reversed_):
    with_leads(results, lead + spread * SEEDS)
    (ours,), (theirs,) = judged(results).itertuples(), judged(results, "b", "a").itertuples()
    assert (ours.verdict, theirs.verdict) == (expected, reversed_)
    ends = [lead - 1.963 * spread, lead, lead + 1.963 * spread]
    assert [ours.low, ours.effect, ours.high] == pytest.approx(ends, abs=1e-3)
    assert [theirs.high, theirs.low] == pytest.approx([-ours.low, -ours.high])


def test_an_interval_that_touches_zero_or_was_not_measured_is_no_win():
    assert verdict(Interval(0.1, 0, 0.2, 5), 0.01) == "undecided"
    assert verdict(Interval(0, 0, 0, 5), 0.01) == "no difference"
    assert verdict(NOT_MEASURED, 0.01) == "undecided"


@pytest.mark.parametrize("sign", [1, -1])
def test_crossing_curves_veto_neither_a_win_nor_a_loss(results, sign):
    results.curve("b", {1: 0.5, 2: 0.5, 9: 0.5})
    results.curve("a", {1: 0.5 + sign * 0.2, 2: 0.5 + sign * 0.2, 9: 0.5 - sign * 0.1})
    (row,) = judged(results).itertuples()
    assert row.effect == pytest.approx(sign * 0.1, abs=1e-4)
    assert row.verdict == ("reproduced" if sign > 0 else "contradicted")


@pytest.mark.parametrize(
    ("lead", "expected"),
    [(0.3, "reproduced"), (-0.02, "reproduced"), (-0.05, "undecided"), (-0.08, "contradicted")],
)
def test_being_better_does_not_contradict_comparable(results, lead, expected):
    with_leads(results, lead + 0.005 * SEEDS)
    assert judged(results, comparable=0.05).verdict.item() == expected


@pytest.mark.parametrize(("accuracy", "expected"), [(0.8, "reproduced"), (0.3, "contradicted")])
@pytest.mark.parametrize("over_random", [0.1, -0.1])
def test_a_rival_no_better_than_random_is_flagged_and_the_verdict_stands(
    results, accuracy, expected, over_random
):
    results.agent("a", accuracy)
    results.agent("b", 0.5, lead=over_random)
    (row,) = judged(results).itertuples()
    assert (row.verdict, row.rival_no_better_than_random) == (expected, over_random < 0)


def test_only_the_papers_arm_gives_a_verdict(results):
    with_leads(results, [0.1, 0.1])
    with_leads(results, [-0.2, -0.2], arm="strong_rivals")
    results.agent("a", 0.1, arm="exact_surrogate")  # it has no rival there
    with_leads(results, [-0.3, -0.3], arm="none")
    rows = judged(results)
    assert rows.arm.tolist() == ["paper", "strong_rivals"]
    assert rows.effect.tolist() == pytest.approx([0.1, -0.2], abs=1e-4)
    assert rows.verdict.tolist() == ["reproduced", "none"]
    assert verdicts(rows).verdict.tolist() == ["reproduced"]


def test_no_verdict_reads_a_clock(tmp_path):
    def with_rivals_time(seconds):
        results = MadeUp(tmp_path / str(seconds))
        results.agent("a", 0.8)
        results.agent("b", 0.5, usage={"fit_cpu_seconds": seconds, "seconds": seconds})
        return judged(results)

    pd.testing.assert_frame_equal(with_rivals_time(0.01), with_rivals_time(9999))


def test_a_method_is_measured_where_it_stops_if_its_arm_lets_it(results):
    results.run("a", point(0.3, 3), point(0.8, 3, kind="soft"))
    results.curve("b", {3: 0.5})
    assert judged(results).effect.item() == pytest.approx(0.3, abs=1e-4)


def test_a_slow_rival_is_met_on_its_own_sample(results):
    """Both are right on the first half of the cases alone, and the rival's sample is that half."""
    is_right = np.arange(CASES) < CASES // 2
    results.curve("a", {3: is_right})
    results.curve("b", {3: is_right[is_right]})
    (row,) = judged(results).itertuples()
    assert (row.effect, row.verdict) == (0, "no difference")


def test_validation_rows_choose_the_point_of_the_normalised_reward(results):
    results.run("a", point(0.9, 1), point(0.7, 2, validation_shift=0.5))
    results.curve("b", {1: 0.5})
    rows = judged(results, measure="normalised_reward")
    assert rows.effect.item() == pytest.approx((0.7 - 0.2) - (0.5 - 0.1), abs=1e-4)


def test_data_sets_that_disagree_are_mixed_and_a_missing_run_is_undecided(results, tmp_path):
    with_leads(results, [0.1])
    with_leads(results, [-0.1], dataset="e")
    rows = judged(results, datasets=("d", "e", "f"))
    assert rows.verdict.tolist() == ["reproduced", "contradicted", "undecided"]
    assert verdicts(rows).iloc[0, 2:].tolist() == ["mixed", 1, 1, 0, 1, 0]
    write_table(rows, tmp_path / "claims.csv")
    pd.testing.assert_frame_equal(read_ledger(tmp_path), rows, atol=1e-5)


@pytest.mark.parametrize("decided", ["reproduced", "contradicted", "no difference"])
def test_it_takes_half_of_the_rows_to_decide_a_claim(decided):
    assert overall([decided, "undecided"]) == decided
    assert overall([decided, "undecided", "undecided"]) == "undecided"
    other = "no difference" if decided != "no difference" else "reproduced"
    assert overall([decided] * 9 + [other]) == "mixed"


def test_a_method_passes_its_control_where_its_order_could_matter(results):
    results.run("ahead", point(lead=0.1))
    results.run("behind", point(lead=-0.1))
    results.run("idle", point(lead=0.1, bought_part=False))
    results.run("partly_idle", point(lead=0.1), point(lead=-9, bought_part=False))
    results.run("by_its_stop", point(lead=-0.1), point(lead=0.5, kind="soft"))
    results.run("reference", point(kind="all"))
    for seed, lead in enumerate([0.3, 0.01, 0.01]):
        results.run("one_lucky_seed", point(lead=lead), seed=seed)
    table = controls(results.report()).set_index("method")
    assert set(table.index[table.passes]) == {"ahead", "partly_idle"}
    assert set(table.index[~table.passes]) == {"behind", "idle", "by_its_stop", "one_lucky_seed"}
    assert table.effect["ahead"] == pytest.approx(0.1, abs=1e-4)


def test_an_agent_must_stop_before_its_cap_and_spend_less_at_a_higher_alpha(results):
    for alpha, cost, early in [(0.3, 6, 0.9), (0.1, 9, 0.1), (0.2, 5, 0.9)]:
        stop = point(cost=cost, kind="soft", alpha=alpha, budget=9, stopped_early=early)
        results.run("a", stop, curve=FLAT)
    results.run("greedy", point(kind="soft", alpha=0.1))
    table = stops(results.report())
    assert table.stops_itself.tolist() == [False, True, True]
    assert table.spends_less.tolist() == [pd.NA, True, False]
