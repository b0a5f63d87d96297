import numpy as np
import pytest

from bestpoint.formula import variable
from bestpoint.formula.tables import Interp, Lookup, known_labels
from bestpoint.inputs import KnownLabels, labels


@pytest.mark.parametrize("points", [1, 2, 60, 20_000])
@pytest.mark.parametrize("rows", [10, 30_000])
def test_interp_equals_numpy(points, rows):
    rng = np.random.default_rng(0)
    xs, ys = np.sort(rng.lognormal(0, 3, points)), rng.normal(size=points)
    x = np.concatenate([rng.lognormal(0, 4, rows), xs[:5], xs[-5:], [-np.inf, np.inf]])
    np.testing.assert_allclose(Interp(xs, ys)(x), np.interp(x, xs, ys), atol=1e-12)
    assert np.isnan(Interp(xs, ys)(np.append(x, np.nan))[-1])


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize(("entries", "rows"), [(0, 5), (40, 5), (40, 2000)])
def test_lookup_equals_a_dictionary(columns, entries, rows):
    rng = np.random.default_rng(0)
    table = {tuple(key): rng.normal() for key in rng.integers(1, 8, (entries, columns)).tolist()}
    keys = [[str(key[column]) for key in table] for column in range(columns)]
    given = [*table, *map(tuple, rng.integers(0, 10, (rows, columns)).tolist())][-rows - 2 :]
    found = Lookup(keys, ["number"] * columns, list(table.values()))(
        *(labels(column, "g") for column in zip(*given, strict=True))
    )
    assert found.tolist() == [table.get(key, 0) for key in given]


def test_the_known_labels_of_a_formula_are_those_of_all_its_lookups():
    store, item = variable("store"), variable("item")
    by_store = Lookup([["1", "2"]], ["number"], [0.0, 1.0]).of(store)
    by_both = Lookup([["3", "2"], ["a", "a"]], ["number", "text"], [1.0, 2.0]).of(store, item)
    assert known_labels(by_store + by_both) == {
        "store": KnownLabels(("1", "2", "3"), "number"),
        "item": KnownLabels(("a",), "text"),
    }
