"""The figures on made-up results, and the guards of the report."""

import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from made_up import LOOKS, MadeUp, point

from reproduction.claims.comparisons import against_the_strongest
from reproduction.claims.ledger import as_frame, ledger
from reproduction.claims.wording import scale_of
from reproduction.figures import catalogue, observations
from reproduction.figures.images import ImageCases
from reproduction.figures.shown import Shown, as_peers
from reproduction.jobs import publish
from reproduction.report import appendix, spend
from reproduction.report.tables import searched
from reproduction.specs.claims import Claims
from reproduction.specs.report import Contents, PublishSpec


@pytest.fixture
def results(tmp_path):
    return MadeUp(tmp_path)


def shown_of(results, name, companion=(), datasets=("d",)):
    """A figure of all the made-up methods."""
    report = results.report()
    others = tuple(method for method in report.curves.method if method not in companion)
    units = dict.fromkeys(datasets, "features")
    arm = "none" if name.startswith("peers") else "paper"
    report.curves["arm"] = report.curves.arm.mask(
        report.curves.method.isin(companion) | (arm == "none"), "none"
    )
    contents = Contents(units=units, arm=arm, optional=others, companion=companion)
    return Shown.of(name, report, as_frame([]), contents)


@pytest.fixture
def draw(results, monkeypatch):
    """Returns the figure unsaved. With ``companion`` methods, it is the picture that adds them."""
    drawn = []
    monkeypatch.setattr(catalogue, "save_with_caption", lambda figure, *_: drawn.append(figure))

    def draw(name, companion=()):
        function = catalogue.draw_companion if companion else catalogue.draw
        with plt.rc_context():
            function(
                shown_of(results, name, companion), results.root / "a.png", results.root / "a.pdf"
            )
        return drawn.pop()

    return draw


def numbers(text):
    return [float(number) for number in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?", text)]


def curves_in(axes):
    handles, labels = axes.get_legend_handles_labels()
    return dict(zip(labels, handles, strict=True))


@pytest.mark.parametrize("figure", ["fig6", "genex"])
def test_an_added_method_is_drawn_in_the_companion_under_its_label(results, draw, figure):
    results.run("a", point(0.7), surrogate="acflow")
    results.run("genex", point(), point(kind="soft", alpha=0.1))
    legend = draw(figure, companion=("a",)).legends[0]
    assert "The newcomer" in [text.get_text() for text in legend.texts]


def test_one_method_looks_different_on_each_surrogate(results, draw):
    for surrogate in LOOKS.surrogates:
        results.curve("a", {1: 0.5, 2: 0.6}, surrogate=surrogate)
    lines = curves_in(draw("curves").axes[0]).values()
    assert len({str(line._unscaled_dash_pattern) for line in lines}) == 5


def test_each_arm_is_drawn_apart_and_a_rival_stops_only_where_its_arm_lets_it(results, draw):
    results.agent("jafa", 0.8, cost=2.5)
    hard = point(0.5, 1), point(0.6, 2)
    results.run("a", *hard)
    results.run("a", *hard, point(0.7, 1.5, kind="soft", alpha=0.1), arm="strong_rivals")
    results.agent("jafa", 0.9, arm="strong_rivals")
    results.agent("jafa", 0.9, arm="exact_surrogate")  # alone, so it compares nothing
    results.run("other", point(0.9))
    in_paper = curves_in(draw("fig10").axes[0])
    assert list(in_paper["JAFA"].get_xdata()) == [2.5]
    assert list(in_paper["The newcomer"].get_xdata()) == [1, 2]
    strong, others = map(curves_in, draw("fig10", companion=("other",)).axes)
    assert list(strong["The newcomer"].get_xdata()) == [1.5]
    assert set(others) == {"other", "JAFA"}


def test_an_ablation_is_drawn_as_its_lead_over_genex_in_the_same_seed(results, draw):
    for seed, luck in enumerate([0, 0.2]):
        results.curve("genex", {2: 0.5 + luck, 6: 0.7 + luck}, seed=seed)
        results.curve("genex_kmeans", {4: 0.63 + luck, 8: 0.83 + luck}, seed=seed)
        results.curve("genex_no_generation", {2: 0.45 + luck, 6: 0.7 + luck}, seed=seed)
    buckets, generator = (
        {label: line.get_xydata() for label, line in curves_in(axes).items()}
        for axes in draw("genex_ablations").axes
    )
    np.testing.assert_allclose([*buckets.values()][1], [[4, 3], [6, 3]], atol=1e-3)
    np.testing.assert_allclose([*generator.values()][1], [[2, -5], [6, 0]], atol=1e-3)
    assert len(buckets) == len(generator) == 2


def test_a_learning_curves_band_covers_every_seed(results, draw):
    for seed, value in enumerate([0.5, 0.6, 0.7]):
        results.agent("a", value, seed=seed, curve=np.full(5, value))
    band = draw("fig15").axes[1].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((0.5, 0.7))


def test_seeds_are_banded_at_equal_cost_and_only_where_all_have_a_curve(results, draw):
    # Both seeds are straight lines, 0.1 apart, whose points have other costs.
    for seed, costs in enumerate([(1, 5), (3, 8)]):
        for alpha, cost in zip((0.2, 0.1), costs, strict=True):
            results.agent("a", 0.1 * seed + cost / 10, cost=cost, alpha=alpha, seed=seed)
    (axes,) = draw("fig16").axes
    *seeds, mean = axes.lines
    assert mean.get_xydata() == pytest.approx(np.array([[3, 0.35], [5, 0.55]]), abs=1e-4)
    corners = {tuple(xy) for xy in axes.collections[0].get_paths()[0].vertices.round(3)}
    assert corners == {(3, 0.3), (3, 0.4), (5, 0.5), (5, 0.6)}
    assert [list(line.get_xdata()) for line in seeds] == [[1, 5], [3, 8]]


def test_seeds_that_share_no_cost_are_still_drawn(results, draw):
    for seed, cost in enumerate((2, 5)):
        results.agent("a", 0.5, cost=cost, seed=seed)
    figure = draw("fig16")
    assert [list(line.get_xdata()) for line in figure.axes[0].lines] == [[2], [5], []]
    assert [text.get_text() for text in figure.legends[0].texts] == ["The newcomer"]


@pytest.mark.parametrize(
    ("metric", "parts"), [("accuracy", [10, 4, 6]), ("rmse", [-18.3, -8.2, -10.1])]
)
def test_a_lead_is_split_into_purchases_and_head(results, metric, parts):
    results.curve("greedy", {1: 0.2, 2: 0.5, 4: 0.7})
    results.agent("gsmrl_paper", 0.7, cost=3)
    results.agent("gsmrl_paper", 0.99, cost=9, alpha=0.01)  # beyond greedy's curve
    report = results.report()
    row = {"figure": "fig6", "datasets": ["d"], "method": "gsmrl_paper", "rivals": ["greedy"]}
    claim = {"paper": "GSMRL", "text": "It wins", "measure": "at_equal_cost", "rows": [row]}
    claims = ledger(report, Claims(margins={"accuracy": 0.01}, claims={"wins": claim}))
    assert claims.effect[0] == pytest.approx(0.1, abs=1e-4)
    # As in the ledger, an RMSE is interpolated by its logarithm: 0.592 at a cost of 3.
    report.curves = report.rows(metric="accuracy").assign(
        surrogate_value=0.64, metric=metric, headline=metric
    )
    table = appendix.purchases_and_head(report, claims)
    assert table.loc[0, "lead":"from_the_head"].tolist() == parts
    assert ("%" in table.unit[0]) == (metric == "rmse")


def test_the_spend_for_the_same_quality_is_read_where_each_curve_first_gets_there(results):
    def run(method, losses, dataset, stop=(), shift=0.0):
        points = [point(cost=cost, mean_return=-loss) for cost, loss in losses.items()]
        points += [point(cost=cost, kind="soft", mean_return=-loss) for cost, loss in stop]
        for one in points:
            one.valid["loss"][:, 0] += shift
        results.run(method, *points, dataset=dataset, arm="none")

    for dataset in ("d", "hard"):  # the loss to reach is 0.05, for which the cascade spends 9
        run("cascade", {1: 1.0, 5: 0.25, 10: 0.0}, dataset, stop=[(6, 0.04)])
        run("forward", {1: 0.5, 5: 0.0, 10: 0.0}, dataset, shift=1.0)  # worse on validation rows
    run("auto", {1: 1.0, 5: 0.0}, "d", stop=[(2, 0.1), (4, 0.0)])
    run("auto", {1: 1.0, 10: 0.2}, "hard")
    table = spend.spend_for_same_quality(results.report())
    assert table.rival.tolist() == ["cascade", "cascade"]
    assert table.loc[0, "spend":].tolist() == pytest.approx([3, 9, 6, 1 / 3], abs=1e-3)
    sentence = spend.in_a_sentence(table, LOOKS)
    assert numbers(sentence) == [1, 0.33, 0.5]
    assert "Hard" in sentence


def drawn_claims(results, name):
    shown = shown_of(results, name)
    return against_the_strongest(shown.report, as_peers(shown.all_rows))


def peer_claims(results, tree_accuracy, tree_cost):
    """afakit stops at an accuracy of 0.8 for a cost of 2, and leads a fixed order by 0.05."""
    stop = point(0.8, 2, kind="soft", alpha=0.1)
    results.run("auto", point(0.6, 1), point(0.7, 2), stop, surrogate="auto")
    results.curve("static", {1: 0.55, 2: 0.65})
    results.agent("tree", tree_accuracy, cost=tree_cost)
    return drawn_claims(results, "peers_tables")


def test_afakit_meets_its_best_peer_on_the_same_kind_of_budget(results):
    (claim,) = peer_claims(results, tree_accuracy=0.78, tree_cost=2).itertuples()
    assert (claim.rival, claim.effect) == ("tree", pytest.approx(0.02, abs=1e-4))


def test_a_peer_that_is_cheaper_than_every_stop_of_afakit_meets_it_in_the_return(results):
    claims = peer_claims(results, tree_accuracy=0.9, tree_cost=1.5).set_index("rival")
    assert claims.verdict.to_dict() == {"static": "better", "tree": "worse"}
    assert claims.effect["tree"] == pytest.approx(-0.1, abs=1e-4)


def test_a_peers_tuned_stop_meets_afakits_although_both_have_hard_budgets(results):
    results.run("auto", point(0.8, 2), point(0.8, 2, kind="soft", alpha=0.1), surrogate="auto")
    results.run("forward", point(0.5, 2), point(0.9, 2, kind="soft", alpha=0.1))
    results.run("tree", point(0.6, 2, kind="soft", alpha=0.1))
    (claim,) = drawn_claims(results, "peers_tables").itertuples()
    assert (claim.rival, claim.effect) == ("forward", pytest.approx(-0.1, abs=1e-4))


def test_a_peer_that_shares_no_cost_with_afakit_has_one_row(results):
    results.run("auto", point(0.8, 4), point(0.8, 4, kind="soft", alpha=0.1), surrogate="auto")
    results.run("forward", point(0.5, 1), point(0.5, 1, kind="soft", alpha=0.1))
    report = results.report()
    claims = against_the_strongest(report, report.rows(metric="accuracy"))
    assert claims.rival.tolist() == ["forward"]


def test_the_estimators_own_stop_gets_a_verdict_and_no_peer_drops_out(results):
    results.run("auto", point(0.6, 1), point(0.8, 4, kind="soft", alpha=0.1), surrogate="auto")
    results.run("auto_stop", point(0.7, 2, kind="soft", alpha=0.15), surrogate="auto")
    results.run("tree", point(0.95, 2, kind="soft", alpha=0.2))
    claims = drawn_claims(results, "peers_planning").set_index("method")
    assert claims.verdict.to_dict() == {"auto": "not measured", "auto_stop": "worse"}
    assert claims.effect["auto_stop"] == pytest.approx(-0.25, abs=1e-4)


def test_the_estimators_own_stop_meets_the_fixed_orders_stop_and_not_its_budgets(results):
    results.run("auto", point(0.6, 1), surrogate="auto")
    results.run("auto_stop", point(0.8, 2, kind="soft", alpha=0.15), surrogate="auto")
    results.run("static", point(0.5, 1), point(0.6, 3), point(0.78, 2, kind="soft", alpha=0.1))
    results.run("tree", point(0.7, 2, kind="soft", alpha=0.2))
    claim = drawn_claims(results, "peers_planning").set_index("method").loc["auto_stop"]
    assert (claim.rival, claim.effect) == ("static", pytest.approx(0.02, abs=1e-4))


@pytest.mark.parametrize(("sure", "said"), [(0.99, "is surer"), (0.6, "is no surer")])
def test_the_sentences_under_pictures_follow_the_cases(results, monkeypatch, sure, said):
    def cases(_, row):
        """Two images of three pixels. Both buy the first, and each buys one more."""
        chance = sure if row.method == "gsmrl_paper" else 0.8
        bought_at = np.array([[[1, 2, 9]], [[1, 9, 2]]])
        share = np.array([[1, 0.5, 0.5]])
        predictions = np.tile([chance, 1 - chance], (2, 3, 1))
        return ImageCases(None, None, bought_at, np.array([2, 2]), predictions, ["0", "1"], share)

    monkeypatch.setattr(ImageCases, "load", cases)
    for method in ("gsmrl_paper", "greedy"):
        results.agent(method, 0.75, cost=2)
    shown = shown_of(results, "figD2")
    stop, _, comparison = observations.against_greedy(shown, shown.rows)
    assert numbers(stop) == [0.1, 2, 10, 0.75]
    assert said in comparison
    favourites = observations.favourite_pixels(shown, pd.DataFrame([shown.example("greedy")]))
    assert numbers(favourites[0]) == [3, 1, 2, 0]


def test_an_inpainting_is_judged_on_its_hidden_pixels(results, monkeypatch):
    def cases(_, row):
        """Two black images, whose last pixel stays hidden."""
        guess = 0.1 if row.method == "gsmrl_paper" else 0.3
        predictions = np.tile([[1, 1, 1], [1, 1, 1], [1, 1, guess]], (2, 1, 1))
        images = np.zeros((2, 1, 3))
        bought_at = np.tile([1, 2, 9], (2, 1, 1))
        return ImageCases(images, None, bought_at, np.array([2, 2]), predictions, None, None)

    monkeypatch.setattr(ImageCases, "load", cases)
    for method in ("gsmrl_paper", "greedy"):
        results.agent(method, 0.75, cost=2)
    shown = shown_of(results, "figD2")
    shown.all_rows["task"] = "reconstruction"
    *_, comparison = observations.against_greedy(shown, shown.rows)
    assert "is nearer" in comparison
    assert numbers(comparison)[-2:] == [0.1, 0.3]


@pytest.mark.parametrize(
    ("metric", "effect", "text"),
    [
        ("accuracy", 0.021, "+2.1"),
        ("f1", -1.7, "-100.0"),
        ("rmse", np.log(4), "+75.0%"),
        ("return", -0.0001, "-0.0001"),
        ("accuracy", -0.0003, "-0.03"),
        ("buckets", np.log(2), "+100.0%"),
    ],
)
def test_an_effect_is_given_in_plain_units_and_within_its_range(metric, effect, text):
    assert scale_of(metric).text(effect) == text


def test_the_appendix_says_where_an_agent_has_which_encoder(results):
    results.agent("jafa", 0.7, dataset="images", choices={"encoder": "flat"})
    for seed in range(2):
        results.agent("jafa", 0.7, dataset="table", seed=seed, choices={"encoder": "set_lstm"})
    table = appendix.setup(results.report()).set_index("dataset")
    assert table["JAFA's encoder"].to_dict() == {"images": "perceptron", "table": "set LSTM"}
    assert table.loc["table", "test_cases":"transitions"].tolist() == ["900", "2", "80,000"]


def test_a_tier_without_a_search_still_lists_the_ranges(results):
    results.agent("gsmrl_paper", 0.75, cost=2)
    table = searched(results.report().search, {"gsmrl": {"clip": [0.1, 0.2]}})
    assert table.to_numpy().tolist() == [["gsmrl", "clip", "0.1, 0.2", "not searched"]]


def test_a_figure_with_a_missing_run_or_metric_is_not_drawn(results):
    results.run("a", point())
    report = results.report()
    contents = Contents(units={"d": "features"}, methods=("a", "b"))
    with pytest.raises(LookupError, match="'method': 'b'"):
        Shown.of("fig6", report, as_frame([]), contents)
    contents = Contents(units={"d": "features"}, methods=("a",), metrics={"d": "rmse"})
    with pytest.raises(LookupError, match=r"\bd\b.*fig6"):
        Shown.of("fig6", report, as_frame([]), contents)


def test_publishing_refuses_a_local_path_a_large_report_and_a_strangers_folder(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "curves.csv").write_text("a,b\n")
    publish.check_paths(tmp_path)
    spec = PublishSpec(
        tier="t",
        folder="f",
        target=str(tmp_path),
        notebooks=(),
        templates="",
        source_hashes={},
        claim_names={},
    )
    with pytest.raises(ValueError, match="holds other files"):
        publish.work(spec, {}, tmp_path / "stamp")
    (tmp_path / "curves.csv").write_text(f"{tmp_path}/data\n")
    with pytest.raises(ValueError, match="path of this machine"):
        publish.check_paths(tmp_path)
    (tmp_path / "curves.csv").write_text("a,b\n")
    (tmp_path / "scores").mkdir()
    (tmp_path / "scores/first.xz").write_bytes(bytes(publish.MAX_BYTES))
    publish.check_size(tmp_path)
    (tmp_path / "scores/second.xz").write_bytes(b"1")
    with pytest.raises(ValueError, match=r"scores.*15"):
        publish.check_size(tmp_path)
    (tmp_path / "scores/second.xz").unlink()
    (tmp_path / "big.png").write_bytes(bytes(publish.MAX_BYTES))
    with pytest.raises(ValueError, match="15"):
        publish.check_size(tmp_path)
