"""The ledger's statistics on results with known effects, and the guards of the report."""

import numpy as np
import pandas as pd
import pytest

from afakit._claims import effects
from afakit._claims.bootstrap import judged, means, scores
from afakit._claims.ledger import ledger
from afakit._claims.statements import CLAIMS
from afakit._experiments.gathering import TABLES
from afakit._experiments.jobs import publish
from afakit._plots.figures import draw
from afakit._plots.report import Report

CASES = 900
NOISE = np.random.default_rng(1).normal(size=CASES)


class MadeUp(Report):
    """Each point's per-case score is its value plus noise that all points share."""

    def __init__(self, *points, training=()):
        same = {"dataset": "d", "seed": 0, "headline": "accuracy", "metric": "accuracy"}
        same |= {"surrogate": "none", "budget_kind": "hard", "alpha": np.nan, "mean_cost": 1}
        jobs = pd.DataFrame([same | {"method": "none", "steps": np.nan}])
        tables = dict.fromkeys(TABLES, jobs) | {"curves": pd.DataFrame(same | p for p in points)}
        super().__init__("unused", tables | {"training": pd.DataFrame(training or None)})

    def arrays(self, row, part):
        tally = np.stack([row.value + NOISE, np.ones(CASES)], axis=1)
        return {row.metric: tally, "cost": np.full(CASES, row.mean_cost)}

    def effect(self, measure):
        return measure(self, self.rows(method="a"), self.rows(method="b")).sample


def test_the_interval_of_a_mean_is_the_normal_one():
    result, margin = judged(means(NOISE)), 1.96 * NOISE.std() / CASES**0.5
    expected = [NOISE.mean() + sign * margin for sign in (0, -1, 1)]
    assert [result[key] for key in ("effect", "low", "high")] == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize(
    ("shift", "tolerance", "verdict"),
    [(0.2, 0, "holds"), (-0.2, 0, "fails"), (0, 0, "inconclusive"), (-0.1, 0.3, "holds")],
)
def test_a_verdict_follows_the_interval(shift, tolerance, verdict):
    assert judged(means(NOISE - NOISE.mean() + shift), tolerance)["verdict"] == verdict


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
    assert judged(apart)["verdict"] == "inconclusive"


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
    entry = {"units": {"d": "features"}, "methods": ["a", "b"], "optional": []}
    with pytest.raises(LookupError, match="'method': 'b'"):
        draw("fig6", MadeUp({"method": "a", "value": 1}), entry, tmp_path / "fig6.png")
    assert not any(tmp_path.iterdir())


def test_publishing_refuses_a_local_path_a_large_report_and_a_strangers_folder(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "curves.csv").write_text("a,b\n")
    publish.check(tmp_path)
    with pytest.raises(ValueError, match="holds other files"):
        publish.work({"to": str(tmp_path)}, {}, tmp_path / "stamp")
    (tmp_path / "curves.csv").write_text(f"{tmp_path}/data\n")
    with pytest.raises(ValueError, match="path of this machine"):
        publish.check(tmp_path)
    (tmp_path / "big.png").write_bytes(bytes(publish.MOST_BYTES))
    with pytest.raises(ValueError, match="The limit is 15"):
        publish.check(tmp_path)
