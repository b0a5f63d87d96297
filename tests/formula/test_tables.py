import numpy as np
import pytest

from bestpoint.formula.tables import Interp


@pytest.mark.parametrize("points", [1, 2, 60, 20_000])
@pytest.mark.parametrize("rows", [10, 30_000])
def test_interp_equals_numpy(points, rows):
    rng = np.random.default_rng(0)
    xs, ys = np.sort(rng.lognormal(0, 3, points)), rng.normal(size=points)
    x = np.concatenate([rng.lognormal(0, 4, rows), xs[:5], xs[-5:], [-np.inf, np.inf]])
    np.testing.assert_allclose(Interp(xs, ys)(x), np.interp(x, xs, ys), atol=1e-12)
    assert np.isnan(Interp(xs, ys)(np.append(x, np.nan))[-1])
