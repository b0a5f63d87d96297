import pytest

from bestpoint.errors import InputError

HEADER = "item,month,actual,forecast\n"
ROWS = "a,1,10,11\na,2,20,22\na,3,5,4\n"


@pytest.mark.parametrize(
    "total",
    [
        "Total,,35,37",
        "GRAND TOTAL:,all,1,1",
        "合計,,35,37",
        "a Total,,1,1",
        "a 集計,,35,37",
        ",,35,37",
        "a,,35,37",
        "Total North,all,35,37",
        "Average,all,11.7,12.3",
    ],
)
def test_a_total_is_refused_until_an_option_settles_it(pairs, total):
    content = f"{HEADER}{ROWS}{total}\nb,1,7,8\n"
    with pytest.raises(InputError, match=r"line 5 .*total.*--totals skip.*--totals keep"):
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
        "Average,1,1,2\nGood,1,3,2\nAverage,2,5,2\n",
        "a,1,1,1\nb,1,1,1\nColgate Total,1,2,2\nColgate Total,2,5,3\nColgate Total,3,4,6\n",
    ],
)
def test_rows_that_only_resemble_totals_are_data(pairs, rows):
    assert pairs(HEADER + rows) == pairs(HEADER + rows, totals="keep")


def test_a_lone_total_deep_inside_a_table_too_long_for_a_sheet(read):
    half = ROWS * 180_000
    with pytest.raises(InputError, match=r"line 540002 .*looks like a total"):
        read(f"{HEADER}{half}Total,all,35,37\n{half}")
