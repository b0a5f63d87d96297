import pytest

from bestpoint.errors import InputError
from bestpoint.files import totals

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
    ],
)
def test_a_total_is_refused_until_an_option_settles_it(pairs, total):
    content = f"{HEADER}{ROWS}{total}\nb,1,7,8\n"
    with pytest.raises(InputError, match=r"line 5 .*total.*--totals skip.*--totals keep"):
        pairs(content)
    assert pairs(content, totals="skip") == [(10, 11), (20, 22), (5, 4), (7, 8)]
    assert len(pairs(content, totals="keep")) == 5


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
    ],
)
def test_rows_that_only_resemble_totals_are_data(pairs, rows):
    assert pairs(HEADER + rows) == pairs(HEADER + rows, totals="keep")


def test_a_total_at_the_end_of_a_long_table_shows_those_inside(pairs, monkeypatch):
    monkeypatch.setattr(totals, "SHEET_ROWS", 5)
    monkeypatch.setattr(totals, "ENDS", 2)
    assert len(pairs(HEADER + 2 * f"{ROWS}a,Total,35,37\n", totals="skip")) == 6
