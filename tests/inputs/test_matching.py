import warnings
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pytest

from bestpoint.errors import BestpointWarning, InputError
from bestpoint.inputs import KnownLabels, check_labels, labels


def check(fitted, given, **options):
    known = {name: labels(column, name) for name, column in fitted.items()}
    check_labels(
        {name: KnownLabels.of(column.texts, column.kind) for name, column in known.items()},
        {name: labels(column, name) for name, column in given.items()},
        **options,
    )


NEAR_MISSES = [
    ("South", "south"),
    ("South", "South "),
    ("008", 8),
    (8, "008"),
    ("A-007", "a7"),
    ("Zürich", "Zurich"),
    ("ＡＢ", "AB"),
    ("7", "7.0"),
    ("abc", b"abc"),
    (0.1 + 0.2, 0.3),
    (datetime(2026, 1, 1, 9, tzinfo=UTC), datetime(2026, 1, 1, 9)),
]


@pytest.mark.parametrize(("fitted", "given"), NEAR_MISSES)
def test_a_near_miss_is_named(fitted, given):
    with pytest.warns(BestpointWarning, match="in 1 of 2 rows.*is not the fitted"):
        check({"g": [fitted, "other"]}, {"g": [given, "other"]})
    with pytest.raises(InputError, match=r"No label of g matches.*is not the fitted"):
        check({"g": [fitted], "h": [1]}, {"g": [given], "h": [1]})


@pytest.mark.parametrize(("fitted", "given"), [(10, 1), (-1, 1), (1.5, 15), (10**17, 10**17 + 1), ("+", "-")])
def test_another_label_is_no_near_miss(fitted, given):
    with pytest.warns(BestpointWarning, match=r"shared fix\.$"):
        check({"g": [fitted]}, {"g": [given]})


def test_new_labels_are_counted_commonest_first():
    message = r"store has 2 labels not seen at fitting \('c', a missing label\), in 7 of 8 rows"
    with pytest.warns(BestpointWarning, match=message):
        check({"store": ["a", "b"]}, {"store": [None, "a", "c"]}, counts=np.array([2, 1, 5]))


def test_known_labels_and_no_rows_are_silent():
    with warnings.catch_warnings(action="error"):
        check({"g": [7, None]}, {"g": ["7", np.nan, 7.0]})
        check({"g": [7]}, {"g": []})
        check({"g": [7]}, {"g": labels([7, 8], "g")[:1]})


def test_a_batch_of_only_new_labels_is_ordinary_input():
    with pytest.warns(BestpointWarning, match="2 labels not seen at fitting") as caught:
        check({"g": ["a", "b"]}, {"g": ["x", "y"]})
    assert len(caught) == 1


def test_new_items_in_known_stores_are_not_refused():
    with pytest.warns(BestpointWarning, match="item has 2 labels"):
        check({"store": [1, 2], "item": ["a", "b"]}, {"store": [1, 2], "item": ["x", "y"]})


def test_a_key_with_the_very_spelling_wins_in_any_slice():
    given = labels(["u", "ü", "u\u0308"], "g")[1:]
    assert KnownLabels(("u\u0308", "ü"), "text").match(given).tolist() == [1, 0]


def test_a_number_prefers_its_shortest_spelling():
    assert KnownLabels(("7.0", "7", "7.000"), "text").match(labels([Decimal("7.00")], "g")).tolist() == [1]
