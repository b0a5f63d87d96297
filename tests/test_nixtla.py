"""The frames of statsforecast and mlforecast go into calibrate and transform as they are."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

import bestpoint as bp

DEMAND = Path(__file__).parents[1] / "examples/demand.csv"
HORIZON = 6


def statsforecast(frequency):
    models = pytest.importorskip("statsforecast.models")
    chosen = [models.SeasonalNaive(12), models.SimpleExponentialSmoothing(0.3)]
    return pytest.importorskip("statsforecast").StatsForecast(chosen, frequency), ["SeasonalNaive", "SES"]


def mlforecast(frequency):
    chosen = {"linear": LinearRegression(), "neighbours": KNeighborsRegressor()}
    return pytest.importorskip("mlforecast").MLForecast(chosen, frequency, lags=[1, 2, 12]), list(chosen)


@pytest.mark.parametrize("library", [statsforecast, mlforecast])
def test_from_cross_validation_to_a_better_forecast(library):
    sales = pd.read_csv(DEMAND, parse_dates=["ds"])
    is_past = sales["ds"] < sales["ds"].unique()[-HORIZON]
    past, later = sales[is_past], sales["y"][~is_past].to_numpy()
    results = []
    for frame, frequency in [(past, "MS"), (pl.from_pandas(past), "1mo")]:
        forecaster, names = library(frequency)
        cv = forecaster.cross_validation(df=frame, h=HORIZON, n_windows=14, step_size=1)
        cal = bp.calibrate("y", names, "mape", data=cv, groups="unique_id", time="ds", issued="cutoff")
        future = forecaster.fit(frame).predict(h=HORIZON)
        result = cal.transform(future)
        assert type(result) is type(frame) and list(result.columns) == [*future.columns, "calibrated"]

        errors = {name: np.mean(abs(result[name].to_numpy() / later - 1)) for name in [*names, "calibrated"]}
        assert errors.pop("calibrated") < 0.95 * min(errors.values())

        issued = np.full(len(future), past["ds"].to_numpy().max())
        np.testing.assert_allclose(cal.predict(names, issued=issued, data=future), result["calibrated"])
        results.append(result["calibrated"])
    np.testing.assert_allclose(*results, rtol=1e-3)  # mlforecast computes in float32
