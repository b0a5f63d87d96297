"""CalibratedRegressor on a log-target LightGBM, against the same learner trained for MAPE by weighted L1.

    python -m benchmarks.learners DATA_FOLDER

Both train on the `train` and `calib` rows of each set in DATA_FOLDER/tabular, with default settings, and are
scored on its `test` rows. Sets in time order, and those with zero targets, are left out.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor

import bestpoint as bp
from benchmarks.timing import header, row

SETS = (
    "abalone",
    "airbnb_nyc",
    "auto_claims",
    "california_housing",
    "injury_claims",
    "king_county",
    "melbourne_housing",
    "mtpl_severity",
    "used_cars",
)


def load(path):
    frame = pd.read_parquet(path)
    X = frame.drop(
        columns=[name for name in frame if name in ("y", "split") or name.startswith(("pred_", "rival_"))]
    )
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    y, test = frame["y"].to_numpy(float), (frame["split"] == "test").to_numpy()
    return X[~test], y[~test], X[test], y[test]


def errors(X, y, X_test, y_test):
    """The test MAPE of the log-target model, of the same calibrated, and of weighted L1."""
    on_log = TransformedTargetRegressor(LGBMRegressor(verbose=-1), func=np.log, inverse_func=np.exp)
    calibrated = bp.CalibratedRegressor(on_log, "mape").fit(X, y)
    retrained = LGBMRegressor(objective="l1", verbose=-1).fit(X, y, sample_weight=1 / y / np.mean(1 / y))
    return [
        bp.score(y_test, model.predict(X_test), "mape") for model in (on_log.fit(X, y), calibrated, retrained)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds tabular/")
    folder = parser.parse_args().data / "tabular"
    header("set", "log target", "calibrated", "weighted L1", "calibrated / weighted L1")
    ratios = []
    for name in SETS:
        scores = errors(*load(folder / f"{name}.parquet"))
        ratios.append(scores[1] / scores[2])
        row(name, *(f"{score:.1%}" for score in scores), f"{ratios[-1]:.3f}")
    row("geometric mean", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.3f}")


if __name__ == "__main__":
    main()
