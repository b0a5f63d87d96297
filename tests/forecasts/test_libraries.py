import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import bestpoint as bp
from bestpoint.forecasts.libraries import TORCH_FAMILIES

VALUES = np.random.default_rng(0).lognormal(size=(5, 3, 3))
MEDIANS = np.median(VALUES, axis=0)
WIDE = {"time": [1], "north_s0": [1], "north_s1": [3], "south_s0": [100], "south_s1": [300]}


@pytest.fixture
def grid():
    xarray = pytest.importorskip("xarray")
    return xarray.DataArray(VALUES, dims=["member", "lat", "lon"], coords={"lat": [0, 10, 20]})


def test_xarray_members_are_found_by_name(grid):
    for found in (bp.optimum(grid, "mae"), bp.optimum(grid.rename(member="run"), "mae", axis="run")):
        assert found.identical(grid.median("member"))
    assert np.array_equal(bp.optimum(grid, "mae", axis=0), MEDIANS)
    assert bp.optimum(grid, "mae", axis=grid.dims) == np.median(VALUES)
    assert bp.optimum(grid.rename(member="chain", lon="draw"), "mse").values == pytest.approx(
        VALUES.mean((0, 2))
    )
    for unclear in (grid.rename(member="run"), grid.rename(lon="sample")):
        with pytest.raises(ValueError, match="Name it with axis="):
            bp.optimum(unclear, "mae")


def test_xarray_quantiles_are_not_members(grid):
    levels = [0.1, 0.2, 0.5]
    quantiles = grid.quantile(levels, "member")
    assert bp.optimum(quantiles, "mae").values == pytest.approx(MEDIANS)
    percentiles = quantiles.rename(quantile="percentile").assign_coords(percentile=[10, 20, 50])
    assert bp.optimum(percentiles, "mae").values == pytest.approx(MEDIANS)
    assert bp.optimum(bp.Quantiles(quantiles, levels), "mae") == pytest.approx(MEDIANS)


def test_xarray_arguments_pair_by_name(grid):
    weights, points = grid["member"] + 1.0, grid.isel(member=0, drop=True)
    found = bp.optimum(grid, "mse", sample_weight=weights)
    assert found.values == pytest.approx(np.average(VALUES, 0, np.arange(1, 6)))
    assert bp.expected_loss(grid, "mae", points.T).values == pytest.approx(abs(VALUES - VALUES[0]).mean(0))
    assert not (bp.optimum(grid * 100, "mae", multiple_of=grid["lat"] + 1) % (grid["lat"] + 1)).any()
    assert bp.backtest(grid, points.T, "mae").scores["median"] == pytest.approx(
        abs(MEDIANS - VALUES[0]).mean()
    )
    with pytest.raises(ValueError, match="different coordinates"):
        bp.expected_loss(grid, "mae", points[::-1])


def test_packs_do_not_pair_with_a_frame_in_another_order():
    with pytest.raises(ValueError, match="different indexes"):
        bp.optimum(pd.DataFrame([[1, 2], [3, 4]]), "mae", axis=1, multiple_of=pd.Series([1, 6], [1, 0]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_frame_gives_a_row_for_each_forecast(frame):
    found = pl.DataFrame(bp.optimum(frame(WIDE), "mse"))
    assert found.to_dict(as_series=False) == {
        "time": [1, 1],
        "model": ["north", "south"],
        "optimum": [2, 200],
    }


def test_a_pandas_index_is_a_key_once():
    frame = pd.DataFrame(WIDE).set_index("time", drop=False)
    assert (
        list(bp.optimum(frame, "mae"))
        == list(bp.optimum(frame.iloc[:, 1:], "mae"))
        == ["time", "model", "optimum"]
    )
    with pytest.raises(bp.BestpointError, match="a name for each column"):
        bp.optimum(frame.iloc[:, [1, 1, 2]], "mae")


def test_a_frame_is_never_pooled():
    frame = pd.DataFrame(WIDE).set_index("time")
    with pytest.raises(ValueError, match='several series, "north", "south"'):
        bp.optimum(frame, "mae", axis=1)
    with pytest.raises(ValueError, match="may hold many forecasts"):
        bp.expected_loss(frame, "mae")
    with pytest.raises(ValueError, match="No columns clearly hold"):
        bp.optimum(pd.DataFrame(VALUES[0]), "mae")
    assert bp.optimum(frame[["north_s0", "north_s1"]], "mse", axis=1).tolist() == [2]


def test_a_tables_outcomes_feed_a_backtest():
    rows = {"ds": [1, 1, 2, 2], "draw": [1, 2, 1, 2], "value": [1, 3, 5, 7], "y": [4, 4, 5, 5]}
    table = bp.read_forecasts(pl.DataFrame(rows))
    (model,) = table.models
    result = bp.backtest(model.forecast, metric="mae", **table.outcomes(model))
    assert (result.score, result.periods[0].start) == (1.5, "1")


def test_darts():
    darts = pytest.importorskip("darts")
    series = darts.TimeSeries.from_values(VALUES.transpose(1, 2, 0))
    assert np.array_equal(bp.optimum(series, "mae"), MEDIANS)
    assert np.array_equal(bp.optimum(series.to_dataframe(), "mae")["optimum"], MEDIANS.T.ravel())
    with pytest.raises(ValueError, match="one sample for each time"):
        bp.optimum(series.mean(), "mae")


def test_torch_samples():
    torch = pytest.importorskip("torch")
    draws = torch.tensor([[1.0, 10, 100], [4, 5, 9]], requires_grad=True)
    assert bp.optimum(draws.bfloat16(), "mae", axis=1).tolist() == [10, 5]


@pytest.mark.parametrize("name", TORCH_FAMILIES)
def test_torch_distributions_against_their_draws(name):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    share, size = torch.tensor([0.35, 0.7], requires_grad=True), torch.tensor([3.0, 7.0])
    alone = {"Bernoulli", "Exponential", "Geometric", "HalfNormal", "Poisson"}
    special = {"StudentT": (size, share, size), "Pareto": (share, size), "Uniform": (share, size)}
    law = getattr(torch.distributions, name)(*special.get(name, (share,) if name in alone else (size, share)))
    draws = law.sample((200_000,)).numpy()
    for level in (0.25, 0.85):
        found = bp.optimum(torch.distributions.Independent(law, 1), f"pinball({level})")
        assert found == pytest.approx(np.quantile(draws, level, axis=0), rel=0.03)
