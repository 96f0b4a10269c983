"""The ledger's statistics on results with known effects, and the guards of the report."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from afakit._reproduction.claims import effects
from afakit._reproduction.claims.bootstrap import judged, means, scores
from afakit._reproduction.claims.comparisons import comparisons
from afakit._reproduction.claims.ledger import ledger
from afakit._reproduction.claims.statements import CLAIMS
from afakit._reproduction.jobs import publish
from afakit._reproduction.plots import figures
from afakit._reproduction.results.gathering import Tables
from afakit._reproduction.results.report import Report
from afakit._reproduction.specs.report import Contents, Look, Looks, PublishSpec

LOOKS = Looks(
    methods={
        "jafa": Look(label="JAFA", colour="#CC79A7", marker="v"),
        "a": Look(label="The newcomer", colour="#EE3377", marker="*"),
    },
    surrogates={"acflow": "ACFlow"},
)
CASES = 900
NOISE = np.random.default_rng(1).normal(size=CASES)


class MadeUp(Report):
    """Each point's per-case score is its value plus noise that all points share."""

    def __init__(self, *points, training=()):
        same = {"dataset": "d", "seed": 0, "headline": "accuracy", "metric": "accuracy"}
        same |= {"surrogate": "none", "budget_kind": "hard", "alpha": np.nan, "mean_cost": 1}
        same |= {"validation_value": 0, "standard_error": 0.01, "point": 0, "budget": 1}
        same |= {"task": "classification", "missing": "strict", "n_test": CASES, "max_rounds": 2}
        curves = pd.DataFrame(same | {"file": point["method"]} | point for point in points)
        jobs = pd.DataFrame([same | {"method": "none", "steps": np.nan}])
        tables = Tables(curves, pd.DataFrame(training or None), pd.DataFrame(), jobs)
        super().__init__(Path("unused"), tables, LOOKS)

    def arrays(self, row, part):
        tally = np.stack([row.value + NOISE, np.ones(CASES)], axis=1)
        return {row.metric: tally, "cost": np.full(CASES, row.mean_cost)}

    def effect(self, measure):
        return measure(self, self.rows(method="a"), self.rows(method="b")).sample


def test_the_interval_of_a_mean_is_the_normal_one():
    result, margin = judged(means(NOISE)), 1.96 * NOISE.std() / CASES**0.5
    expected = [NOISE.mean() + sign * margin for sign in (0, -1, 1)]
    assert [result.effect, result.low, result.high] == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize(
    ("shift", "tolerance", "verdict"),
    [(0.2, 0, "holds"), (-0.2, 0, "fails"), (0, 0, "inconclusive"), (-0.1, 0.3, "holds")],
)
def test_a_verdict_follows_the_interval(shift, tolerance, verdict):
    assert judged(means(NOISE - NOISE.mean() + shift), tolerance).verdict == verdict


def test_half_the_rmse_is_a_lead_of_log_two():
    small, large = (np.stack([(k * NOISE) ** 2, np.ones(CASES)], axis=1) for k in (1, 2))
    assert scores("rmse", small) - scores("rmse", large) == pytest.approx(np.log(2), abs=1e-4)


def test_pairing_cancels_shared_noise_and_only_shared_prices_count():
    points = [
        ("a", 0.1, -0.5),
        ("a", 0.2, -0.7),
        ("a", 0.3, 9),
        ("b", 0.1, -0.51),
        ("b", 0.2, -0.73),
    ]
    report = MadeUp(
        *({"method": m, "alpha": a, "value": v, "metric": "return"} for m, a, v in points)
    )
    assert report.effect(effects.by_return) == pytest.approx(0.02, abs=1e-4)


def test_curves_are_compared_between_points_and_never_beyond_them():
    curve = [{"method": "b", "mean_cost": c, "value": v} for c, v in ((2, 0.5), (4, 0.7), (8, 0.9))]
    own = [{"method": "a", "mean_cost": c, "value": v} for c, v in ((3, 0.65), (20, 0.0))]
    assert MadeUp(*curve, *own).effect(effects.at_equal_cost) == pytest.approx(0.05, abs=1e-4)
    apart = MadeUp(*curve, own[1]).effect(effects.at_equal_cost)
    assert np.isnan(apart).all()
    assert judged(apart).verdict == "inconclusive"


def test_the_worst_budget_is_not_measured_without_a_cost_in_common():
    curve = [{"method": "b", "mean_cost": cost, "value": 0.5} for cost in (2, 4)]
    own = [{"method": "a", "mean_cost": c, "value": v} for c, v in ((2, 0.9), (3, 0.6), (9, 0.0))]
    assert MadeUp(*curve, *own[:2]).effect(effects.at_worst_budget) == pytest.approx(0.1, abs=1e-4)
    assert np.isnan(MadeUp(*curve, own[2]).effect(effects.at_worst_budget)).all()


def test_a_newcomer_is_compared_with_every_other_run_on_its_data_set():
    priced = {"metric": "return", "alpha": 0.1}
    report = MadeUp(
        {"method": "a", "value": 0.7},
        {"method": "a", "value": -0.5} | priced,
        {"method": "greedy", "value": 0.6, "surrogate": "acflow"},
        {"method": "greedy", "value": 0.9, "surrogate": "gaussian_mixture"},
        {"method": "all_features", "value": 0.95, "budget_kind": "all", "mean_cost": 30},
        # Two caps at one alpha, of which validation rows prefer the first.
        {"method": "capped", "value": -0.8, "validation_value": 1} | priced,
        {"method": "capped", "value": -0.1, "validation_value": 0} | priced,
        {"method": "capped", "value": 0.0, "mean_cost": 9},
        {"method": "far", "value": 0.0, "mean_cost": 9},
        {"method": "elsewhere", "value": 0.0, "dataset": "other"},
    )
    table = comparisons(report, ["a", "not_in_this_tier"])
    assert table.rival.tolist() == ["all_features", "capped", "far", "greedy", "greedy"]
    assert table.effect.tolist() == pytest.approx(
        [-0.25, 0.3, np.nan, 0.1, -0.2], 1e-3, nan_ok=True
    )
    assert table.verdict.tolist() == ["worse", "better", "not measured", "better", "worse"]


@pytest.mark.parametrize(
    ("figure", "label"),
    [
        ("fig6", "The newcomer (ACFlow)"),
        ("peers_tables", "The newcomer (ACFlow)"),
        ("genex", "The newcomer, hard budget (many rounds)"),
    ],
)
def test_an_added_method_is_drawn_under_its_label(tmp_path, monkeypatch, figure, label):
    needed = ("genex", "random_batch", "fixed_batch")
    report = MadeUp(
        {"method": "a", "value": 0.7, "surrogate": "acflow"},
        {"method": "genex", "value": 0.6, "budget_kind": "soft"},
        *({"method": method, "value": 0.5} for method in needed),
    )
    drawn = []
    monkeypatch.setattr(figures, "save_with_caption", lambda figure, *_: drawn.append(figure))
    contents = Contents(units={"d": "features"}, methods=needed, optional=("a",))
    with plt.rc_context():
        figures.draw(figure, report, contents, tmp_path / "figure.png")
    assert label in [text.get_text() for text in drawn[0].legends[0].texts]


def test_the_ledger_keeps_surrogates_apart_and_names_short_training():
    def run(method, surrogate, value):
        about = {"method": method, "surrogate": surrogate, "value": value}
        return [about, about | {"metric": "return", "alpha": 0.1}]

    points = run("jafa", "none", 0.5) + run("eddi", "partial_vae", 0.5)
    for surrogate, agent, greedy in (("acflow", 0.4, 0.3), ("gaussian_mixture", 0.6, 0.9)):
        points += run("gsmrl", surrogate, agent) + run("greedy", surrogate, greedy)
    played = [{"dataset": "d", "method": "jafa", "surrogate": "none", "transitions": 80_000}]
    roles = {claim.role: [] for claim in CLAIMS} | {"series": ["d"]}
    claims = ledger(MadeUp(*points, training=played), roles)
    assert claims.effect.round(3).tolist() == [-0.1, 0.1, -0.1, 0.1, 0.1, -0.3]
    assert claims.configuration.tolist() == ["paper (ACFlow)", "ours (mixture)"] * 3
    assert claims.note[0] == "JAFA: 80k transitions of 1,000k"
    with pytest.raises(LookupError, match="no result"):
        ledger(MadeUp(*points[2:], training=played), roles)
    with pytest.raises(ValueError, match="Did you mean 'series'"):
        ledger(MadeUp(*points), roles | {"serie": []})


def test_a_figure_with_a_missing_run_is_not_drawn(tmp_path):
    contents = Contents(units={"d": "features"}, methods=("a", "b"))
    with pytest.raises(LookupError, match="'method': 'b'"):
        figures.draw("fig6", MadeUp({"method": "a", "value": 1}), contents, tmp_path / "fig6.png")
    assert not any(tmp_path.iterdir())


def test_publishing_refuses_a_local_path_a_large_report_and_a_strangers_folder(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "curves.csv").write_text("a,b\n")
    publish.check(tmp_path)
    spec = PublishSpec(tier="t", folder="f", target=str(tmp_path), notebooks=(), source_hashes={})
    with pytest.raises(ValueError, match="holds other files"):
        publish.work(spec, {}, tmp_path / "stamp")
    (tmp_path / "curves.csv").write_text(f"{tmp_path}/data\n")
    with pytest.raises(ValueError, match="path of this machine"):
        publish.check(tmp_path)
    (tmp_path / "big.png").write_bytes(bytes(publish.MOST_BYTES))
    with pytest.raises(ValueError, match="The limit is 15"):
        publish.check(tmp_path)
