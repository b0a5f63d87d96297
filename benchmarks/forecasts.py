"""Speed and memory of `optimum`, for each kind of forecast: python -m benchmarks.forecasts"""

import warnings
from functools import partial

import numpy as np
from scipy import optimize, stats
from scipy.special import ndtri

import bestpoint as bp
from benchmarks.timing import duration, extra_bytes, header, race, row, seconds
from bestpoint.forecasts import Ensemble

ROWS = 1_000_000
DECILES = np.arange(1, 10) / 10
DRAWS, DRAWN_AT_ONCE = 200, 10_000
PEER_ROWS = 3  # SciPy takes a good part of a second for each


def weighted_median(values, axis=None):
    return np.quantile(values, 0.5, weights=1 / values, axis=axis, method="inverted_cdf")


def by_integration(distribution):
    def risk(c):
        return distribution.expect(lambda y: abs(1 - c / y))

    return optimize.minimize_scalar(risk, bounds=distribution.ppf([0.001, 0.6]), method="bounded").x


def by_drawing(quantiles, rng):
    """Draw from each row's linear CDF, a block of rows at a time so that the draws fit in memory."""
    points = []
    for start in range(0, len(quantiles), DRAWN_AT_ONCE):
        block = quantiles[start : start + DRAWN_AT_ONCE]
        place = np.interp(rng.random(DRAWS), DECILES, np.arange(len(DECILES)))
        lower = np.minimum(place.astype(int), len(DECILES) - 2)
        draws = block[:, lower] + (place - lower) * (block[:, lower + 1] - block[:, lower])
        points.append(weighted_median(draws, axis=1))
    return np.concatenate(points)


def race_per_row(case, family, shapes, scales, metric="mape", target="1,000x"):
    points = bp.optimum(family(shapes, scale=scales), metric)
    few = [family(shapes[k], scale=scales[k]) for k in range(PEER_ROWS)]
    assert np.allclose([by_integration(one) for one in few], points[:PEER_ROWS], rtol=1e-2)
    mine = seconds(lambda: bp.optimum(family(shapes, scale=scales), metric)) / len(shapes)
    theirs = seconds(lambda: [by_integration(one) for one in few]) / PEER_ROWS
    peer = f"scipy.optimize over expect, on {PEER_ROWS} rows"
    row(f"{case}, per row", duration(mine), peer, duration(theirs), f"{theirs / mine:,.0f}x", target)


def main():
    warnings.simplefilter("ignore", bp.BestpointWarning)
    rng = np.random.default_rng(0)
    sample = rng.lognormal(0, 0.5, 10 * ROWS)
    ensemble = sample.reshape(-1, 100)
    sigmas, shapes, scales = rng.uniform(0.2, 0.8, ROWS), rng.uniform(2, 9, ROWS), rng.lognormal(3, 1, ROWS)
    quantiles = scales[:, None] * (1 + sigmas[:, None] * ndtri(DECILES) / 3) ** 3
    narrow_sample = sample.astype(np.float32)
    narrow = narrow_sample.reshape(ensemble.shape)
    calls = {
        "1e7 values": (lambda: bp.optimum(sample, "mape"), sample.nbytes, 2),
        "1e7 values, float32": (lambda: bp.optimum(narrow_sample, "mape"), narrow.nbytes, 2),
        "1e5 x 100 ensemble": (lambda: bp.optimum(ensemble, "mape", axis=1), ensemble.nbytes, 2),
        "1e5 x 100 ensemble, float32": (lambda: bp.optimum(narrow, "mape", axis=1), narrow.nbytes, 1),
        "1e6 lognormal rows": (lambda: bp.optimum(stats.lognorm(sigmas, scale=scales), "mape"), 16 * ROWS, 3),
        "1e6 gamma rows": (lambda: bp.optimum(stats.gamma(shapes, scale=scales), "mape"), 16 * ROWS, 3),
        "1e6 x 9 quantiles": (
            lambda: bp.optimum(bp.Quantiles(quantiles, DECILES), "mape"),
            quantiles.nbytes,
            3,
        ),
    }

    header()
    for case, peer, target in [
        ("1e7 values", lambda: weighted_median(sample), "20x"),
        ("1e5 x 100 ensemble", lambda: weighted_median(ensemble, axis=1), "30x"),
    ]:
        assert np.array_equal(calls[case][0](), peer())
        race(f"MAPE optimum of {case}", calls[case][0], "numpy.quantile with weights", peer, target)
    race_per_row("1e6 lognormal rows", stats.lognorm, sigmas, scales)
    race_per_row("1e6 gamma rows", stats.gamma, shapes, scales)
    race_per_row(
        "1e4 inverse gamma rows (no closed form)", stats.invgamma, shapes[:10_000], scales[:10_000], target=""
    )
    case, peer_name = "1e6 x 9 quantiles", f"{DRAWS} draws a row, then numpy.quantile with weights"
    race(case, calls[case][0], peer_name, lambda: by_drawing(quantiles, rng), "10x")

    header("case", "MAPE", "sMAPE", "ratio", "limit")
    forecast = bp.Quantiles(quantiles[: ROWS // 10], DECILES)
    mape, smape = (seconds(partial(bp.optimum, forecast, metric)) for metric in ("mape", "smape"))
    row("1e5 x 9 quantiles", duration(mape), duration(smape), f"{smape / mape:.1f}", 10)

    metrics = "mape", "rmse", "pinball(0.9)"
    header("1e5 x 99 sorted counts", *metrics)
    levels = np.arange(1, 100) / 100
    counts = np.floor(scales[: ROWS // 10, None] / 10 * np.exp(sigmas[: ROWS // 10, None] * ndtri(levels)))
    for kind, forecast in {
        "as members": Ensemble(counts),
        "as quantiles": bp.Quantiles(counts, levels),
    }.items():
        row(kind, *(duration(seconds(partial(bp.optimum, forecast, name, zeros="skip"))) for name in metrics))

    header("case", "input", "extra memory", "times the input", "limit")
    for case, (call, size, limit) in calls.items():
        extra = extra_bytes(call)
        row(case, f"{size / 1e6:.0f} MB", f"{extra / 1e6:.1f} MB", f"{extra / size:.2f}", limit)


if __name__ == "__main__":
    main()
