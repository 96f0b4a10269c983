"""The figures on made-up results, and the guards of the report."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from made_up import LOOKS, MadeUp, point

from afakit._reproduction.jobs import publish
from afakit._reproduction.plots import figures
from afakit._reproduction.plots.curves import over_seeds
from afakit._reproduction.specs.report import Contents, PublishSpec


@pytest.fixture
def results(tmp_path):
    return MadeUp(tmp_path)


@pytest.fixture
def draw(results, monkeypatch):
    """Draws a figure of all the made-up methods, and returns it unsaved."""
    drawn = []
    monkeypatch.setattr(figures, "save_with_caption", lambda figure, *_: drawn.append(figure))

    def draw(name):
        report = results.report()
        contents = Contents(units={"d": "features"}, optional=tuple(report.curves.method))
        with plt.rc_context():
            figures.draw(name, report, contents, results.root / "figure.png")
        return drawn.pop()

    return draw


def curves_in(axes):
    return {drawn.get_label(): drawn.lines[0] for drawn in axes.containers}


@pytest.mark.parametrize(
    ("figure", "label"),
    [
        ("fig6", "The newcomer (ACFlow)"),
        ("peers_tables", "The newcomer (ACFlow)"),
        ("genex", "The newcomer, hard budget (many rounds)"),
    ],
)
def test_an_added_method_is_drawn_under_its_label(results, draw, figure, label):
    results.run("a", point(0.7), surrogate="acflow")
    for method in ("genex", "random_batch", "fixed_batch"):
        results.run(method, point(), point(kind="soft"))
    assert label in [text.get_text() for text in draw(figure).legends[0].texts]


def test_one_method_looks_different_on_each_surrogate(results, draw):
    for surrogate in LOOKS.surrogates:
        results.curve("a", {1: 0.5, 2: 0.6}, surrogate=surrogate)
    lines = curves_in(draw("fig6").axes[0]).values()
    assert len({(line.get_linestyle(), line.get_fillstyle()) for line in lines}) == 5


def test_an_agent_is_drawn_beside_hard_budgets_and_a_tuned_stop_is_not(results, draw):
    results.agent("jafa", 0.8, cost=2.5)
    results.run("a", point(0.5, 1), point(0.6, 2), point(0.7, 1.5, kind="soft", alpha=0.1))
    left, right = (curves_in(axes) for axes in draw("fig10").axes)
    assert list(left["JAFA"].get_xdata()) == [2.5]
    assert list(left["The newcomer"].get_xdata()) == [1, 2]
    assert list(right["The newcomer"].get_xdata()) == [1.5]


def test_the_ablation_figures_show_every_seed_and_the_return(results, draw):
    for seed, value in enumerate([0.5, 0.6, 0.7]):
        results.agent("a", value, seed=seed, curve=np.full(5, value))
    returns = draw("fig14").axes[1]
    assert returns.containers[0].lines[0].get_ydata()[0] == pytest.approx(-0.4)
    assert list(returns.lines[-1].get_ydata()) == pytest.approx([-0.5, -0.4, -0.3])
    band = draw("fig15").axes[1].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == pytest.approx((0.5, 0.7))


def test_a_bar_covers_the_seeds_and_stays_within_its_range(results):
    for seed, value in enumerate([0.8, 0.9, 1.0]):
        results.agent("a", value, seed=seed)
    (bar,) = over_seeds(results.report().rows(metric="accuracy")).itertuples()
    assert (bar.below, bar.above) == pytest.approx((4.303 * 0.1 / 3**0.5, 0.1), abs=1e-3)


def test_a_figure_with_a_missing_run_is_not_drawn(results, tmp_path):
    results.run("a", point())
    contents = Contents(units={"d": "features"}, methods=("a", "b"))
    with pytest.raises(LookupError, match="'method': 'b'"):
        figures.draw("fig6", results.report(), contents, tmp_path / "fig6.png")
    assert not (tmp_path / "fig6.png").exists()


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
