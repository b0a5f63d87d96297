import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestpoint.errors import InputError
from bestpoint.files.layout.totals import total_rows

HEADER = "item,month,actual,forecast\n"
ROWS = "a,1,10,11\na,2,20,22\na,3,5,4\n"


@pytest.mark.parametrize(
    "total",
    [
        "Total,,35,37",
        "Razem,all,35,37",
        "合計,,35,37",
        "Итого,,35,37",
        "a 集計,,35,37",
        ",,35,37",
        "a,,35,37",
        "Total North,all,35,37",
    ],
)
def test_a_total_is_refused_until_an_option_settles_it(pairs, total):
    content = f"{HEADER}{ROWS}{total}\nb,1,7,8\n"
    with pytest.raises(InputError, match=r"(?s)line 5 .*total.*totals=.skip.*totals=.keep"):
        pairs(content)
    assert pairs(content, totals="skip") == [(10, 11), (20, 22), (5, 4), (7, 8)]
    assert len(pairs(content, totals="keep")) == 5


def test_a_first_row_of_sums_under_any_name(pairs):
    content = f"{HEADER}Company,all,70,74\n{ROWS}{ROWS}"
    with pytest.raises(InputError, match=r"line 2 .*looks like a total"):
        pairs(content)
    assert pairs(content, totals="skip") == pairs(HEADER + 2 * ROWS)


def test_unlabelled_subtotals_and_their_sum(pairs):
    assert len(pairs(f"{HEADER}{ROWS},,35,37\n{ROWS},,35,37\n,,70,74\n", totals="skip")) == 6


def test_a_last_row_of_sums_in_a_table_with_no_labels(pairs):
    with pytest.raises(InputError, match="line 8 looks like a total"):
        pairs("actual,forecast\n" + "1,2\n" * 6 + "6,12\n\n")


@pytest.mark.parametrize(
    "rows",
    [
        "Colgate Total,1,1,2\nSummer hat,1,1,2\n時計,1,1,2\n",
        "Colgate Total,,1,2\nb,,5,2\nc,,7,2\n" + ROWS,
        "a,1,1,1\na,2,1,1\na,3,2,2\n",
        ROWS + "Total,,,\n",
        "a,-1.5,1,1\nb,22.25,2,2\nc,7,3,3\n",
        "Tea,1,1,1\nCola,1,2,2\nJuice,1,3,3\nGin,1,4,4\n",
        "Average,1,1,2\nGood,1,3,2\nAverage,2,5,2\n",
        "a,1,10,11\nb,1,20,22\nc,1,30,33\n",
        "a,1,1,1\nb,1,1,1\nTotal,1,3,2\nColgate Total,2,5,3\nColgate Total,3,4,6\n",
    ],
)
def test_rows_that_only_resemble_totals_are_data(pairs, rows):
    assert pairs(HEADER + rows) == pairs(HEADER + rows, totals="keep")


@pytest.mark.parametrize("last", ["Average,all,11.7,12.3", "Total,all,70,", "Stale total,,60,65"])
def test_a_last_row_that_sums_up_the_table(pairs, last):
    assert pairs(f"{HEADER}{ROWS}{ROWS}{last}\n", totals="skip") == pairs(HEADER + 2 * ROWS)


def report(rng, above, grand, rounded):
    """Families of items of months, with subtotals at both levels: its text, and the rows that are data."""
    data = []

    def block(name, depth):
        if not depth:
            data.append(rng.uniform(50, 900, 2) if rounded else rng.integers(1, 900, 2))
            return [(name, data[-1])], data[-1]
        parts = [block(f"{name}.{part}", depth - 1) for part in range(rng.integers(1 + (depth == 3), 5))]
        rows, total = [row for part, _ in parts for row in part], sum(total for _, total in parts)
        on_top = grand if depth == 3 else above
        return ([(name, total), *rows] if on_top else [*rows, (name, total)]), total

    lines = [f"{name},{total[0]:.0f},{total[1]:.0f}\n" for name, total in block("x", 3)[0]]
    return "name,actual,forecast\n" + "".join(lines), [tuple(row.round()) for row in data]


@given(st.integers(0, 10**6), st.booleans(), st.booleans(), st.booleans())
def test_nested_subtotals_above_or_below_their_rows(pairs, seed, above, grand, rounded):
    content, data = report(np.random.default_rng(seed), above, grand, rounded)
    assert pairs(content, totals="skip") == data


def test_each_month_may_have_its_own_totals(read):
    sales = {"a": 3, "b": 8, "ab": 11, "c": 5, "d": 9, "cd": 14}
    lines = [
        f"{item},{month},{size * month},{size * 7}\n" for item, size in sales.items() for month in (1, 2, 5)
    ]
    columns = read(HEADER + "".join(lines), totals="skip", labels=["item"], totals_within=["month"])
    assert set(columns.frame.drop_nulls()["item"]) == set("abcd")


def test_totals_are_found_in_rows_of_any_order(pairs):
    rows = ["Result,1,30,33", "a,2,7,1", "b,1,20,22", "Result,2,9,6", "a,1,10,11", "b,2,2,5"]
    assert len(pairs(HEADER + "\n".join(rows), totals="skip")) == 4


@pytest.mark.parametrize("mean", [0.3, 2, 50])
def test_counts_seldom_add_up_by_chance(mean):
    rng = np.random.default_rng(0)
    labels = pl.DataFrame({"item": np.repeat(["nut", "bolt", "screw", "washer"], 12)})
    tables = [
        pl.DataFrame(rng.poisson(mean * rng.lognormal(size=(48, 1)), (48, 2)) * 1.0) for _ in range(100)
    ]
    assert sum(len(total_rows(labels, table)) > 0 for table in tables) <= 1


@pytest.mark.parametrize("total", ["Total", "Grand total", "合計"])
def test_a_large_total_that_matches_no_sum_is_known_by_its_name(pairs, total):
    content = f"{HEADER}a,1,10,11\nb,1,20,25\n{total},1,41,47\na,2,7,9\nb,2,12,8\n{total},2,33,29\n"
    with pytest.raises(InputError, match="2 rows look like totals, first line 4"):
        pairs(content)
    assert pairs(content, totals="skip") == [(10, 11), (20, 25), (7, 9), (12, 8)]
