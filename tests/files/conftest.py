import pytest
import xlsxwriter

from bestpoint.files.layout.columns import read_columns
from bestpoint.files.options import ReadOptions
from bestpoint.files.read.opening import Source
from bestpoint.roles import Wanted


@pytest.fixture
def read(tmp_path):
    """Read "actual" and "forecast" as numbers from a path, or from the content of a file."""

    def read(content, *, labels=(), features=(), totals_within=(), **options):
        path = tmp_path / "in.csv"
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            path = content
        options = ReadOptions(**options)
        wanted = [Wanted("actual", "actual"), Wanted("pred", "forecast")]
        table = Source(path).table(wanted, options)
        numbers = [table.find(column) for column in wanted]
        return read_columns(
            table,
            options,
            numbers=numbers,
            gaps=numbers[:1],
            labels=labels,
            features=features,
            totals_within=totals_within,
        )

    return read


@pytest.fixture
def pairs(read):
    """The (actual, forecast) of each row that has either."""

    def pairs(content, **options):
        return [row for row in read(content, **options).frame.rows() if row != (None, None)]

    return pairs


@pytest.fixture
def workbook(tmp_path):
    def workbook(merged=None, **sheets):
        path = tmp_path / "in.xlsx"
        with xlsxwriter.Workbook(
            path, {"default_date_format": "d/m/yy", "strings_to_formulas": False}
        ) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for cells in merged or ():
                    sheet.merge_range(cells, "")
                for number, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        if str(cell).startswith("#"):
                            sheet.write_formula(number, column, "=NA()", None, cell)
                        elif cell is not None:
                            sheet.write(number, column, cell)
        return path

    return workbook
