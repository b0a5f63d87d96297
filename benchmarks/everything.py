"""Every metric and kind of input through every job, beside its peer.

    python -m benchmarks.everything [ROWS ...]

A cell gives bestpoint's time and its speed-up over the peer. docs/benchmarks.md names the peers.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from model_diagnostics import scoring
from model_diagnostics._utils.isotonic import IsotonicRegression as GeneralIsotonic
from scipy.optimize import minimize_scalar
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import cross_val_predict

import bestpoint as bp
from benchmarks.timing import duration, header, row, seconds
from bestpoint.formula.text import FUNCTIONS
from bestpoint.metrics.catalog import EXAMPLES
from bestpoint.metrics.functionals import Expectile, Mean, Quantile
from bestpoint.wording import number

JOBS = ("score", "optimum", "isotonic", "calibrate", "predict", "diagnose")
OWN = bp.Metric("own: abs(y - c)^1.5", "abs(y - c)^1.5")
SCORERS = {
    "mse": sk.mean_squared_error,
    "mae": sk.mean_absolute_error,
    "mape": sk.mean_absolute_percentage_error,
    "rmse": sk.root_mean_squared_error,
    "msle": sk.mean_squared_log_error,
    "rmsle": sk.root_mean_squared_log_error,
    "poisson": sk.mean_poisson_deviance,
    "gamma": sk.mean_gamma_deviance,
    "pinball": partial(sk.mean_pinball_loss, alpha=0.9),
    "tweedie": partial(sk.mean_tweedie_deviance, power=1.5),
}
NUMPY = vars(np) | {name: getattr(np, ufunc) for name, ufunc in FUNCTIONS.items()}
PEER_LIMIT = 100_000  # model-diagnostics' quantile and expectile fits take minutes past this


def inputs(count):
    rng = np.random.default_rng(count + 1)
    p = rng.gamma(2, 2, count) + 0.2
    y = p * rng.gamma(4, 0.25, count)
    order = np.argsort(p)
    return {
        "plain": lambda: (y, p, None),
        "sorted": lambda: (y[order], p[order], None),
        "reversed": lambda: (y[order[::-1]], p[order[::-1]], None),
        "heavily tied": lambda: (np.ceil(y), np.ceil(p), None),
        "zero-heavy": lambda: (y * (rng.uniform(size=count) < 0.3), p, None),
        "heavy-tailed": lambda: (y * rng.lognormal(0, 3, count), p, None),
        "weighted": lambda: (y, p, rng.exponential(size=count)),
        "float32": lambda: (y.astype("f"), p.astype("f"), None),
        "strided": lambda: (*np.column_stack([y, p]).T, None),
        "pandas": lambda: (pd.Series(y), pd.Series(p), None),
        "Polars": lambda: (pl.Series(y), pl.Series(p), None),
    }


def ours(metric, y, p, w):
    options = {"sample_weight": w, "zeros": "skip"}
    calibrator = bp.calibrate(y, p, metric, method="curve", **options)
    return {
        "score": lambda: bp.score(y, p, metric, **options),
        "optimum": lambda: bp.optimum(y, metric, **options),
        "isotonic": lambda: bp.isotonic(y, p, metric, **options),
        "calibrate": lambda: bp.calibrate(y, p, metric, **options),
        "predict": lambda: calibrator.predict(p),
        "diagnose": lambda: bp.diagnose(y, p, metric, **options).miscalibration,
    }


def general_peers(y, p, w):
    """The same for every metric: the work under squared error, which is all that the peers offer."""
    model = IsotonicRegression(out_of_bounds="clip")
    fitted = IsotonicRegression().fit(p, y, w)
    return {
        "isotonic": lambda: model.fit(p, y, w).predict(p),
        "calibrate": lambda: (cross_val_predict(model, p, y, cv=4), model.fit(p, y, w)),
        "predict": lambda: fitted.predict(p),
        "diagnose": lambda: scoring.decompose(y, p, w, scoring_function=scoring.SquaredError()),
    }


def own_peers(metric, y, p, w):
    """Where a peer has the metric, or plain NumPy or SciPy can do the job."""
    formula = compile(metric.formula.replace("^", "**"), metric.name, "eval")
    functional, peers = metric.functional, {}

    has_zeros = not np.asarray(y).all()

    def plain(c):
        return eval(formula, NUMPY, {"y": y, "c": c})

    def weights():
        tilt = np.asarray(y) ** functional.beta if functional.beta else None
        if has_zeros:
            tilt[y == 0] = 0
        return tilt if w is None else w if tilt is None else tilt * w

    scorer = SCORERS.get(metric.name.lower())
    peers["score"] = partial(scorer, y, p, sample_weight=w) if scorer else partial(plain, p)
    peers["optimum"] = lambda: minimize_scalar(plain, bounds=(y.min(), y.max()))
    if isinstance(functional, Mean):
        peers["optimum"] = lambda: np.average(functional.link.forward(y), weights=weights())
    elif isinstance(functional, Quantile):
        peers["optimum"] = lambda: np.quantile(y, functional.tau, weights=weights(), method="inverted_cdf")
    if (
        isinstance(functional, Quantile | Expectile)
        and not getattr(functional, "beta", 0)
        and len(y) <= PEER_LIMIT
    ):
        model = GeneralIsotonic(functional=type(functional).__name__.lower(), level=functional.tau)
        peers["isotonic"] = lambda: model.fit(p, y).predict(p)
    return peers


def timed(calls):
    times = {}
    for job, call in calls.items():
        try:
            first = seconds(call, budget=1e-9)
            times[job] = first if first > 3 else seconds(call, budget=0.05)
        except bp.BestpointError:
            times[job] = None
    return times


def report(name, metric, data, general):
    mine, theirs = timed(ours(metric, *data)), general | timed(own_peers(metric, *data))
    cells = [
        f"{duration(mine[job])}, {number(theirs[job] / mine[job], 2)}x" if mine[job] else "refused"
        for job in JOBS
    ]
    row(name, *cells)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for count in [int(float(argument)) for argument in sys.argv[1:]] or (100, 10**5, 10**7):
        kinds = inputs(count)
        data = kinds.pop("plain")()
        general = timed(general_peers(*data))
        header(f"{count:,} rows", *(f"`{job}`" for job in JOBS))
        for spec in [*EXAMPLES.values(), OWN]:
            report(getattr(spec, "name", spec), bp.metric(spec), data, general)
        for kind, make in kinds.items():
            data = make()
            report(f"mape, {kind}", bp.metric("mape"), data, timed(general_peers(*data)))
