import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bestpoint as bp
from bestpoint.errors import InputError
from bestpoint.inputs import labels, require_aligned, table

ACTUAL = xr.DataArray([10, 20, 30, 40], coords={"lat": [0, 10, 20, 30]})
FORECAST = (ACTUAL + 1).sortby("lat", ascending=False)


def test_xarray_in_another_order_is_refused():
    with pytest.raises(InputError, match="different indexes along 'lat'"):
        bp.score(ACTUAL, FORECAST, "mae")
    with pytest.raises(InputError, match="different indexes"):
        bp.score(ACTUAL.to_pandas(), FORECAST, "mae")
    with pytest.raises(InputError, match="different indexes"):
        bp.score(ACTUAL, ACTUAL, "mae", sample_weight=FORECAST)


def test_xarray_that_pairs_up_is_read():
    assert bp.score(ACTUAL, FORECAST.reindex_like(ACTUAL), "mae") == 1
    assert bp.score("y", "p", "mae", data=xr.Dataset({"y": ACTUAL, "p": FORECAST})) == 1
    assert labels(xr.DataArray(["a", "b", "a"]), "g").values == ["a", "b"]


def test_xarray_grids_must_agree_on_every_dimension():
    grid = xr.DataArray([[1, 2], [3, 4]], coords={"lat": [0, 1], "lon": [0, 1]})
    with pytest.raises(InputError, match="dimensions"):
        bp.score(grid, grid.T, "mae")
    with pytest.raises(InputError, match="along 'lon'"):
        bp.score(grid, grid.sortby("lon", ascending=False), "mae")
    require_aligned({"y": grid["lat"], "samples": grid.rename(lon="member")})


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="PyTorch is too large for the test extra")


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_tensors_of_any_precision_with_gradients(torch, dtype):
    y, p = (
        torch.tensor(values, dtype=getattr(torch, dtype), requires_grad=True)
        for values in ([10, 20, 40], [12, 16, 40])
    )
    assert bp.score(y, p, "mae") == bp.score(list(y), p[:, None], "mae") == 2
    assert bp.optimum(y, "mae") == 20
    assert bp.score(torch.stack([y, y], 1), torch.stack([p, y], 1), "mae") == 1
    assert bp.calibrate(y, y / 2, "mae", method="scale").predict(p).tolist() == [24, 32, 80]
    assert table(torch.stack([y, p], 1), "x")["x1"].tolist() == [12, 16, 40]


def test_a_tensor_of_labels_is_read_by_value(torch):
    assert labels(torch.tensor([7, 8, 7]), "g").codes.tolist() == [0, 1, 0]


def test_a_masked_label_is_missing():
    assert labels(np.ma.array([7, 8], mask=[False, True]), "g").values == [7, None]


def test_pandas_in_another_order_is_refused():
    with pytest.raises(InputError, match="different indexes"):
        bp.score(pd.Series([1, 2]), pd.Series([1, 2], index=[1, 0]), "mae")
