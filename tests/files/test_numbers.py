import math
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestpoint.errors import InputError, RowError
from bestpoint.files.read.numbers import read_numbers, shown_mark, unshown_mark


def column(*cells):
    return pl.Series("x", cells, dtype=pl.String)


SPELLINGS = {
    "1,234.5": 1234.5,
    " 12 ": 12,
    "1\u00a0234.5": 1234.5,
    "1\u202f234": 1234,
    "1'234.5": 1234.5,
    "12,34,567": 1234567,
    "$1,200": 1200,
    "-$5": -5,
    "$-5": -5,
    "($1,200.50)": -1200.5,
    "$ (7)": -7,
    "5-": -5,
    "−5": -5,
    "▲300": -300,
    "１２．５": 12.5,
    "￥1,200": 1200,
    "\\1,200": 1200,
    "1,200円": 1200,
    "12.5 €": 12.5,
    "EUR 3": 3,
    "12.5%": 0.125,
    "1.5E+3": 1500,
    ".5": 0.5,
}
NOT_NUMBERS = [
    "12²",
    "1,2,3",
    "1,23",
    "12 34",
    "0,123",
    "5k",
    "1.2M",
    "(5",
    "-5-",
    "1-2",
    "nan",
    "inf",
    "1e999",
    "$",
]


@pytest.mark.parametrize("mark", ".,")
def test_spellings(mark):
    swap = str.maketrans(".,．", ",.，") if mark == "," else {}
    cells = [cell.translate(swap) for cell in (*SPELLINGS, *NOT_NUMBERS)]
    assert read_numbers(column(*cells), mark).to_list() == [*SPELLINGS.values(), *[None] * len(NOT_NUMBERS)]


@pytest.mark.parametrize(
    ("actuals", "forecasts", "separator", "expected"),
    [
        (["1.200", "12,5"], ["1", "2"], ";", [1200, 12.5]),
        (["1.200", "950"], ["1", "2,5"], ";", [1200, 950]),
        (["1.200", "1.200.000"], ["1", "2"], ";", [1200, 1200000]),
        (["1.200", "0.125"], ["1", "2"], ";", [1.2, 0.125]),
        (["1.200", "3.457"], ["1", "2"], ",", [1.2, 3.457]),
        (["12.000", "15.000"], ["11.532", "14.870"], ",", [12, 15]),
        (["1.201", "3"], ["1", "2"], ",", [1.201, 3]),
        (['"1,200"', "950"], ["1", "2"], ",", [1200, 950]),
        (['"1,200"', '"9,5"'], ["1", "2"], ",", [1.2, 9.5]),
    ],
)
def test_the_file_settles_the_decimal_mark(pairs, actuals, forecasts, separator, expected):
    lines = [("actual", "forecast"), *zip(actuals, forecasts, strict=True)]
    assert [actual for actual, _ in pairs("\n".join(map(separator.join, lines)))] == expected


@pytest.mark.parametrize(
    "content",
    [
        "actual;forecast\n950;9\n1.200;8",
        "actual,forecast\n950,9\n1.200,8",
        "actual\tforecast\n950\t9.5\n1.200\t8",
    ],
)
def test_a_number_with_two_readings_is_refused_until_an_option_settles_it(pairs, content):
    with pytest.raises(InputError, match=r'(?s)"actual".*"1.200", on line 3.*decimal='):
        pairs(content)
    assert pairs(content, decimal=".")[1] == (1.2, 8)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [("1.200,1.100\n2.450,2.500", [1200, 2450]), ("1.234,1.111\n950,2.345", [1234, 950])],
)
def test_commas_between_cells_do_not_settle_what_looks_like_thousands(pairs, rows, expected):
    with pytest.raises(InputError, match=r"(?s)two ways.*line 2.*decimal="):
        pairs(f"actual,forecast\n{rows}")
    assert [actual for actual, _ in pairs(f"actual,forecast\n{rows}", decimal=",")] == expected


def test_decimal_comma_option(pairs):
    assert pairs("actual;forecast\n950;9\n1.200;8", decimal=",") == [(950, 9), (1200, 8)]


def test_late_cells_are_read_by_the_same_rule(pairs):
    assert pairs("actual;forecast\n" + "1.200;7\n" * 5000 + "7,6;7\n")[::5000] == [(1200, 7), (7.6, 7)]


def test_mixed_marks_are_never_skipped(pairs):
    with pytest.raises(InputError, match='"2,5", on line 3'):
        pairs("actual;forecast\n1.5;1\n2,5;1", missing="skip")


@pytest.mark.parametrize("cell", ["#N/A", "n/a", "NaN", "-", "about 7", "inf"])
def test_a_forecast_that_is_no_number(read, pairs, cell):
    content = f"actual,forecast\n1,2\n3,{cell}\n"
    with pytest.raises(InputError, match=f'(?s)"forecast".*"{cell}", on line 3.*missing=.skip'):
        pairs(content)
    assert pairs(content, missing="skip") == [(1, 2), (3, None)]
    assert "line 3" in read(content, missing="skip").notes[0]


def test_an_actual_may_be_unknown_but_a_dash_may_mean_zero(pairs):
    assert pairs("actual,forecast\nNA,1\n#N/A,2\n ,3") == [(None, 1), (None, 2), (None, 3)]
    with pytest.raises(InputError, match="line 2"):
        pairs("actual,forecast\n-,1")


def settled(text):
    mark = shown_mark(text)
    return read_numbers(text, unshown_mark(text, None) if mark is None else mark or ".")


@settings(max_examples=150)
@given(
    st.lists(st.integers(-(10**10), 10**10) | st.integers(-5000, 5000), min_size=1, max_size=5),
    st.integers(0, 4),
    st.sampled_from([",.", ".,", " ,", "\u00a0,", "'.", " ."]),
    st.booleans(),
    st.sampled_from(["{}", "${}", "{} €", " {} "]),
)
def test_formatted_numbers_are_read_right_or_refused(integers, places, marks, grouped, dress):
    values = [Decimal(integer).scaleb(-places) for integer in integers]
    cells = [
        dress.format(f"{value:{',' * grouped}f}".translate(str.maketrans(",.", marks))) for value in values
    ]
    try:
        assert settled(column(*cells)).to_list() == [float(value) for value in values]
    except RowError:
        assert places == 3 or (places == 0 and grouped)


@settings(max_examples=150)
@given(
    st.lists(
        st.none() | st.text("0123456789.,' -+()eE%$€１\u00a0²", max_size=8) | st.text(max_size=5), max_size=6
    )
)
def test_any_cells_give_finite_numbers_blanks_or_a_refusal(cells):
    try:
        numbers = settled(column(*cells))
    except RowError as error:
        assert error.answers[0] == "decimal"
        return
    for cell, number in zip(cells, numbers, strict=True):
        assert number is None or (math.isfinite(number) and any(char.isdecimal() for char in cell))
