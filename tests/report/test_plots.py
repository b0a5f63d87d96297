import io
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import bestpoint as bp
from benchmarks.diagnosis import POWERS, SIGMA, lognormal
from bestpoint.errors import InputError
from bestpoint.report import (
    plot_bias,
    plot_losses,
    plot_murphy,
    plot_optimal_curves,
    plot_periods,
    plot_reliability,
)


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("ratio", [False, True])
def test_each_curve_follows_its_metrics_optimum(ax, ratio):
    report = bp.diagnose(*lognormal(100_000), "mape")
    assert plot_optimal_curves(report, list(POWERS), ratio=ratio, ax=ax) is ax
    assert len(ax.collections[0].get_offsets()) == 4000
    for line, power in zip(ax.lines, POWERS.values(), strict=False):
        x, y = line.get_data()
        np.testing.assert_allclose(y if ratio else y / x, np.exp(power * SIGMA**2), rtol=0.03)


def test_skewed_rows_are_drawn_as_ratios_on_log_scales(ax):
    p = np.geomspace(1, 1e5, 500)
    plot_reliability(bp.diagnose(p * np.random.default_rng(0).lognormal(0, 0.5, 500), p, "mae"), ax=ax)
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_ylabel()) == ("log", "log", "actual / prediction")
    assert "95% band" in legend(ax)


def test_losses_mark_each_optimum(ax):
    plot_losses([1, 2, 9], ["mse", "mae", "mape"], ax=ax)
    assert legend(ax) == ["MSE: 4.00", "MAE: 2.00", "MAPE: 1.00"]
    x, y = ax.lines[0].get_data()
    np.testing.assert_allclose(y, 1 + (x - 4) ** 2 / np.var([1, 2, 9]))


@pytest.mark.parametrize("spread", [0.1, 2])
def test_the_area_seen_under_a_murphy_curve_is_the_loss(ax, spread):
    y, a, b = np.random.default_rng(0).lognormal(0, spread, (3, 2000))
    plot_murphy(bp.compare(y, {"_a": a, "$b^$": 1.5 * b}, "mae"), ax=ax)
    x, heights = ax.lines[0].get_data()
    assert ax.get_xscale() == ("log" if spread > 1 else "linear")
    assert np.trapezoid(heights, np.log10(x) if spread > 1 else x) == pytest.approx(
        abs(y - a).mean(), rel=0.03
    )
    assert legend(ax) == ["_a", "$b^$"]
    ax.figure.savefig(io.BytesIO())  # which would fail if the name were read as mathematics


def test_of_many_groups_the_most_biased_are_shown():
    y, p = lognormal(10_000)
    groups = np.arange(10_000) % 100
    ax = plot_bias(
        bp.diagnose(y, p * (1 + (groups == 7)) / (1 + (groups == 8)), "mae", groups=groups), "group"
    )
    names = [text.get_text() for text in ax.get_yticklabels()]
    pyplot.close(ax.figure)
    assert (len(names), names[0], names[-1]) == (12, "7", "8")


def test_an_interval_that_is_cut_off_ends_in_an_arrowhead(ax):
    y = [*np.linspace(99, 101, 50), 10, 190]
    plot_bias(bp.diagnose(y, np.full(52, 110), "mse", groups=["many"] * 50 + ["two"] * 2), "group", ax=ax)
    arrows = [line for line in ax.lines if line.get_marker() in ("<", ">")]
    assert {line.get_marker() for line in arrows} == {"<", ">"}
    for line in arrows:
        (bias,), (place,) = line.get_data()
        assert (abs(bias), round(place)) == pytest.approx((0.3, 1))


def test_one_wild_bias_does_not_flatten_the_others(ax):
    groups = np.arange(100) % 10
    y = np.linspace(99, 101, 100)
    plot_bias(bp.diagnose(y, np.where(groups == 9, 9000, 110), "mse", groups=groups), "group", ax=ax)
    assert ax.get_xlim()[1] < 3
    assert [round(line.get_ydata()[0]) for line in ax.lines if line.get_marker() == ">"] == [9, 9]


def test_periods_show_the_totals(ax):
    plot_periods(bp.diagnose([1, 2, 4, 8], [2, 3, 3, 5], "mae", time=[2026, 2025, 2026, 2025]), ax=ax)
    assert [list(line.get_ydata()) for line in ax.lines[:2]] == [[10, 5], [8, 5]]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["2025", "2026"]


def test_refusals(ax):
    report = bp.diagnose([0, 1, 2], [1, 1, 2], "mae")
    with pytest.raises(InputError, match="time="):
        plot_periods(report, ax=ax)
    with pytest.raises(InputError, match="time="):
        plot_bias(report, "time", ax=ax)
    with pytest.raises(InputError, match="MAPE needs"):
        plot_optimal_curves(report, ["mape"], ax=ax)
    with pytest.raises(InputError, match=r"values is zero.*MAPE"):
        plot_losses([0, 1], ["mape"], ax=ax)


def test_the_lognormal_example_draws_the_textbook_factors(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["lognormal.py", str(tmp_path / "picture.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "lognormal.py"))
    factors = [float(line.split()[1].removesuffix("x,")) for line in capsys.readouterr().out.splitlines()]
    assert factors == pytest.approx(np.exp(0.16 * np.array([0.5, 0, -0.5, -1.5, -2])), abs=0.005)
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")
