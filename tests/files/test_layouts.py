"""One generated plan in every layout: it reads the same, and what is written reads back."""

import csv
import datetime as dt

import numpy as np
import polars as pl
import pytest

import bestpoint as bp
from bestpoint.errors import InputError
from bestpoint.inputs import read_times

ITEMS = ["007", "Green tea", "ｺｰﾗ"]
MONTHS = [dt.date(2025 + (month > 11), month % 12 + 1, 1) for month in range(9, 14)]
RNG = np.random.default_rng(0)
FORECAST = {(item, month): float(RNG.integers(100, 999)) + 0.5 for item in ITEMS for month in MONTHS}
ACTUAL = {key: float(RNG.integers(100, 999)) if key[1] != MONTHS[-1] else None for key in FORECAST}
FIGURES = {"Actual": ACTUAL, "Forecast": FORECAST}
SHORT = [f"{month:%b-%y}" for month in MONTHS]


def across(item, figure):
    return [FIGURES[figure][item, month] for month in MONTHS]


def long(*figures, months=MONTHS, header=("Item", "Month")):
    rows = [[*key, *(FIGURES[name][key] for name in figures)] for key in FORECAST if key[1] in months]
    return [[*header, *figures], *(row for row in rows if any(row[2:]))]


def numbers_down():
    rows = [[*row[:2], name, row[2]] for name in FIGURES for row in long(name)[1:]]
    return [["Item", "Month", "Type", "Value"], *rows]


def wide(figure, header=SHORT):
    return [["Item", *header], *([item, *across(item, figure)] for item in ITEMS)]


def key_figures(header=SHORT):
    rows = [[item, figure, *across(item, figure)] for item in ITEMS for figure in FIGURES]
    return [["Item", "Key Figure", *header], *rows]


def blocks(*head):
    return [*head, *([item, *across(item, "Actual"), *across(item, "Forecast")] for item in ITEMS)]


def named(pattern):
    return blocks(["Item", *(pattern.format(figure, month) for figure in FIGURES for month in MONTHS)])


def pairs():
    rows = [
        [item, *(FIGURES[name][item, month] for month in MONTHS for name in FIGURES), 1, 2] for item in ITEMS
    ]
    above = [None, *(cell for month in (*MONTHS, "Total") for cell in (month, None))]
    return [["Demand plan"], above, ["Item", *list(FIGURES) * 6], *rows]


def exported():
    """As a planning system exports it: an item's label once, other figures, a unit, a quarter and a total."""
    rows = [["Plan"], [], ["Item", "Unit", "Key Figure", *SHORT[:3], "Q4 2025", *SHORT[3:], "Total"]]
    for item in ITEMS:
        for label, unit, figure in (
            (item, "pcs", "ACTUAL" if item == "007" else "Actual"),
            (None, "PC", "Forecast"),
        ):
            cells = across(item, figure.title())
            rows.append([label, unit, figure, *cells[:3], sum(cells[:3]), *cells[3:], 1])
        rows.append([None, "%", "Forecast Accuracy", "n/a", "#DIV/0!", "85%"])
    return rows


LAYOUTS = {
    "long": {"Plan": long("Actual", "Forecast")},
    "a row for each number": {"Plan": numbers_down()},
    "key figures": {"Plan": key_figures()},
    "key figures under dates": {"Plan": key_figures(MONTHS)},
    "key figures under day numbers": {
        "Plan": key_figures([(day - dt.date(1899, 12, 30)).days for day in MONTHS])
    },
    "key figures under years": {
        "Plan": [[None, None, 2025, None, None, 2026], *key_figures([f"{month:%b}" for month in MONTHS])]
    },
    "exported": {"Plan": exported()},
    "pairs": {"Plan": pairs()},
    "pairs, with the label's name on top": {
        "Plan": [["Item", *pairs()[1][1:]], [None, *pairs()[2][1:]], *pairs()[3:]]
    },
    "blocks": {"Plan": blocks([None, "Actual", *[None] * 4, "Forecast"], ["Item", *SHORT, *SHORT])},
    "named": {"Plan": named("{} {:%b %Y}")},
    "named the other way": {"Plan": named("{1:%Y-%m}_{0}")},
    "named in Japanese": {
        "Plan": blocks(
            ["Item", *(f"{day.year}年{day.month}月{name}" for name in ("実績", "予測") for day in MONTHS)]
        )
    },
    "apart": {"A": long("Actual"), "F": long("Forecast")},
    "apart, named otherwise": {"A": long("Actual", header=("SKU", "Date")), "F": long("Forecast")},
    "apart, named by the sheets": {
        f"{name}s": [["Item", "Month", "Qty"], *long(name)[1:]] for name in FIGURES
    },
    "apart, with months dated by their ends": {
        "A": [
            long("Actual")[0],
            *([item, month.replace(day=28), value] for item, month, value in long("Actual")[1:]),
        ],
        "F": long("Forecast"),
    },
    "a sheet each": {"Actuals": wide("Actual"), "Forecast": wide("Forecast", MONTHS)},
    "long and wide": {"Sales": long("Actual"), "Forecast": wide("Forecast")},
    "continued": {"2025": long(*FIGURES, months=MONTHS[:3]), "2026": long(*FIGURES, months=MONTHS[3:])},
    "continued across, with the year in the title": {
        f"Plan {year}": [
            [*row[:2], *row[2:][part]] for row in key_figures([f"{month:%b}" for month in MONTHS])
        ]
        for year, part in ((2025, slice(3)), (2026, slice(3, None)))
    },
}


@pytest.fixture
def files(tmp_path):
    """Save each table as a CSV under its title."""

    def files(**tables):
        for title, rows in tables.items():
            with (tmp_path / f"{title}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(row + [None] * (max(map(len, rows)) - len(row)) for row in rows)
        return [tmp_path / f"{title}.csv" for title in tables]

    return files


def by_key(dataset, column):
    days = read_times(dataset.frame[dataset.time]).values
    months = [dt.date(1970, 1, 1) + dt.timedelta(day) for day in days]
    keys = zip(dataset.frame[dataset.groups[0]], months, strict=True)
    return dict(zip(keys, dataset.frame[column], strict=True))


@pytest.mark.parametrize("kind", ["xlsx", "csv"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_the_same_and_takes_new_values(layout, kind, workbook, files, tmp_path):
    paths = [workbook(**LAYOUTS[layout])] if kind == "xlsx" else files(**LAYOUTS[layout])
    plan = bp.read(*paths)
    assert len(plan.frame) == len(FORECAST)
    assert (by_key(plan, plan.actual), by_key(plan, plan.preds[0])) == (ACTUAL, FORECAST)

    for ending in ("xlsx", "csv", "parquet"):
        path = tmp_path / f"calibrated.{ending}"
        plan.write(path, plan.frame[plan.preds[0]] * 2)
        is_alone = ending != "parquet" and len(LAYOUTS[layout]) > 1 and (kind, ending) != ("xlsx", "xlsx")
        again = bp.read(path, pred="calibrated", has_actuals=not is_alone)
        assert by_key(again, "calibrated") == {key: 2 * value for key, value in FORECAST.items()}
        assert is_alone or by_key(again, again.actual) == ACTUAL


def test_an_error_names_the_cell_in_the_sheet(workbook):
    rows = key_figures()
    rows[3][4] = 0
    plan = bp.read(workbook(Plan=rows))
    with pytest.raises(InputError, match='"Actual" is zero under "Dec-25" on row 4'), plan.rows() as past:
        bp.score("Actual", "Forecast", "mape", data=past)


def test_total_rows_of_each_figure(workbook):
    sums = [
        ["All", name, *(sum(FIGURES[name][item, month] or 0 for item in ITEMS) for month in MONTHS)]
        for name in FIGURES
    ]
    path = workbook(Plan=key_figures() + sums)
    with pytest.raises(InputError, match="2 rows look like totals, first row 8"):
        bp.read(path)
    assert by_key(bp.read(path, totals="skip"), "Forecast") == FORECAST


def test_figures_with_other_names_are_listed_and_can_be_chosen(workbook):
    rows = [
        [{"Actual": "Shipped", "Forecast": "Consensus"}.get(cell, cell) for cell in row]
        for row in key_figures()
    ]
    with pytest.raises(InputError, match='actual="Shipped"'):
        bp.read(workbook(Plan=rows))
    assert by_key(bp.read(workbook(Plan=rows), actual="shipped", pred="consensus"), "Shipped") == ACTUAL


def test_a_period_given_twice_is_refused(workbook):
    with pytest.raises(InputError, match='same figure for "Oct-25"'):
        bp.read(workbook(Plan=key_figures([*SHORT[:4], SHORT[0]])))


def test_keys_that_repeat_or_do_not_match(workbook):
    actuals, forecasts = long("Actual"), long("Forecast")
    for sheets in (
        {"A": actuals + actuals[1:2], "F": forecasts},
        {"A": actuals, "F": forecasts + forecasts[1:2]},
    ):
        with pytest.raises(InputError, match=r'repeats the "Item" and time .* in 1 row, first on row 1[47]'):
            bp.read(workbook(**sheets))
    plan = bp.read(workbook(A=[*actuals, ["Gone", MONTHS[0], 5]], F=forecasts))
    assert '1 value of "Actual" with no match' in plan.notes[0]

    def with_source(rows, source):
        return [[*rows[0], "Source"], *([*row, source] for row in rows[1:])]

    path = workbook(A=with_source(actuals, "ERP"), F=with_source(forecasts, "APO"))
    with pytest.raises(InputError, match=r'(?s)Nothing in .* "Item" and "Source" and time .* keys='):
        bp.read(path)
    assert by_key(bp.read(path, keys="item"), "Actual") == ACTUAL


def test_lags_share_an_actual_and_give_the_issue_times(workbook):
    lags = [
        ["Lag", "Item", "Month", "Forecast"],
        *([f"Lag {lag}", *row] for row in long("Forecast")[1:] for lag in (0, 1)),
    ]
    plan = bp.read(workbook(A=long("Actual"), F=lags))
    assert plan.frame["Actual"].to_list() == [value for value in ACTUAL.values() for _ in range(2)]
    assert plan.frame[plan.issued][:2].to_list() == [dt.datetime(2025, 9, 1), dt.datetime(2025, 8, 1)]


def test_sheets_that_may_be_versions_are_asked_about(workbook):
    path = workbook(East=long(*FIGURES), West=long(*FIGURES), Raw=long("Actual"))
    with pytest.raises(InputError, match=r'(?s)"East", "West" .* sheet='):
        bp.read(path)
    both = bp.read(path, sheet=["East", "West"])
    assert (len(both.frame), both.series) == (2 * len(FORECAST), ["sheet", "Item"])
    assert 'Not read: sheet "Raw"' in bp.read(workbook(Plan=long(*FIGURES), Raw=long("Actual"))).notes[0]


def test_a_weight_comes_from_whichever_sheet_has_it(workbook):
    actuals = [[*row, number or "Price"] for number, row in enumerate(long("Actual"))]
    plan = bp.read(workbook(A=actuals, F=long("Forecast")), numbers="Price")
    assert plan.frame["Price"][:6].to_list() == [1, 2, 3, 4, None, 5]


def test_too_few_values_are_refused(files, tmp_path):
    with pytest.raises(InputError, match="2 values for 15 rows"):
        bp.read(*files(Plan=long(*FIGURES))).write(tmp_path / "out.csv", [1, 2])


def test_parquet_with_periods_across(tmp_path):
    header, *rows = named("{} {:%Y-%m}")
    pl.DataFrame(rows, header, orient="row").write_parquet(tmp_path / "in.parquet")
    assert by_key(bp.read(tmp_path / "in.parquet"), "Actual") == ACTUAL


def test_an_empty_label_pairs_with_an_empty_one(workbook):
    actuals, forecasts = (
        [[*row, None if number else "Remark"] for number, row in enumerate(long(name))] for name in FIGURES
    )
    assert by_key(bp.read(workbook(A=actuals, F=forecasts)), "Actual") == ACTUAL


def test_a_further_file_fills_in_the_latest_actuals(files):
    early = [[*row[:2], None, *row[3:]] if row[1] == MONTHS[3] else row for row in long(*FIGURES)]
    assert by_key(bp.read(*files(Plan=early, Late=long("Actual", months=MONTHS[3:]))), "Actual") == ACTUAL


def test_a_row_with_a_date_is_no_header(workbook):
    plan = bp.read(workbook(Forecast=[["Item", "Month", "Boxes"], *long("Forecast")[1:]]), has_actuals=False)
    assert by_key(plan, "Forecast") == FORECAST


def test_a_label_named_in_an_upper_header_row_can_be_asked_for(workbook):
    assert bp.read(workbook(**LAYOUTS["pairs, with the label's name on top"]), groups="item").groups == [
        "Item"
    ]


def test_a_flag_does_not_name_figures(files):
    rows = [["Item", "Promotion", "Sales", "Stat"], ["a", "Y", 1, 2], ["b", "N", 3, 4]]
    with pytest.raises(InputError, match="no name says which are the actuals"):
        bp.read(*files(Plan=rows), pred="Stat")


@pytest.mark.parametrize(("days", "period"), [(1, "day"), (7, "week")])
def test_a_shorter_period_is_not_paired_with_its_month(workbook, days, period):
    actuals = [[item, MONTHS[0] + dt.timedelta(day), 5] for item in ITEMS for day in range(0, 60, days)]
    with pytest.raises(InputError, match=f"each month, .* each {period}"):
        bp.read(workbook(A=[long("Actual")[0], *actuals], F=long("Forecast")))


@pytest.mark.parametrize(("label", "twin"), [("007", "7"), ("Green tea", "GREEN  TEA")])
def test_an_item_spelled_in_two_ways_is_not_dropped(workbook, label, twin):
    actuals = [[twin if cell == label else cell for cell in row] for row in long("Actual")]
    with pytest.raises(InputError, match=f'"{label}" in .* "{twin}" in'):
        bp.read(workbook(A=actuals, F=long("Forecast")))


def test_a_sheet_that_may_hold_the_actuals_is_named(workbook):
    sheets = {
        title: [["Item", "Month", "Qty"], *long(name)[1:]]
        for title, name in (("Sold", "Actual"), ("Forecast",) * 2)
    }
    with pytest.raises(InputError, match='actual="Sold": that sheet'):
        bp.read(workbook(**sheets))
    assert by_key(bp.read(workbook(**sheets), actual="Sold"), "Sold") == ACTUAL


@pytest.mark.parametrize("name", ["Actual LY", "PY Actuals", "Actual YTD", "Last year actual", "前年実績"])
def test_actuals_of_other_periods_are_not_obvious(files, name):
    with pytest.raises(InputError, match="no name says which are the actuals"):
        bp.read(*files(Plan=[[name, "Sold", "Forecast"], [1, 2, 3]]))


@pytest.mark.parametrize(
    "header",
    [
        "Articolo Mese Consuntivo Previsione",
        "Produto Mês Realizado Previsão",
        "产品 月份 实际 预测",
        "Товар Месяц Факт Прогноз",
    ],
)
def test_headers_in_other_languages(files, header):
    plan = bp.read(*files(Plan=[header.split(), *long(*FIGURES)[1:]]))
    assert [*plan.groups, plan.time, plan.actual, *plan.preds] == header.split()


def test_a_repeated_header_is_passed_over(files):
    assert (
        by_key(
            bp.read(*files(Plan=long(*FIGURES, months=MONTHS[:2]) + long(*FIGURES, months=MONTHS[2:]))),
            "Actual",
        )
        == ACTUAL
    )


@pytest.mark.parametrize("title", ["Plan", "Plan 2025"])
def test_weeks_run_on_into_the_next_year(workbook, title):
    plan = bp.read(workbook(**{title: key_figures(["W50", "W51", "W52", "W1", "W2"])}))
    first = plan.frame.filter(Item=ITEMS[0]).sort(plan.time)
    assert first["Forecast"].to_list() == across(ITEMS[0], "Forecast")


@pytest.mark.parametrize(
    "months",
    [
        "paź 2025,lis 2025,gru 2025,sty 2026,lut 2026",
        "окт.25,ноя.25,дек.25,янв.26,фев.26",
        "2025년 10월,2025년 11월,2025년 12월,2026년 1월,2026년 2월",
    ],
)
def test_months_in_other_languages(files, months):
    assert by_key(bp.read(*files(Plan=key_figures(months.split(",")))), "Actual") == ACTUAL


def with_column(rows, name, *cells):
    return [[*rows[0], name], *([*row, cell] for row in rows[1:] for cell in cells)]


def test_an_items_actual_is_not_given_to_each_customer(workbook):
    with pytest.raises(InputError, match='a row for each "Customer"'):
        bp.read(workbook(A=long("Actual"), F=with_column(long("Forecast"), "Customer", "x", "y")))


def test_a_description_need_not_match(workbook):
    sheets = {name: with_column(long(name), "Description", name.lower()[:2]) for name in FIGURES}
    assert by_key(bp.read(workbook(**sheets)), "Actual") == ACTUAL


def test_versions_are_kept_apart(files):
    (path,) = files(Plan=with_column(long(*FIGURES), "Version", "Stat", "Final"))
    assert bp.read(path).series == ["Item", "Version"]
    assert 'groups="Version"' in bp.read(path).notes[0]
    assert not bp.read(path, groups="Version").notes


def test_thousands_are_not_compared_with_units(files):
    with pytest.raises(InputError, match="holds a quantity in thousands"):
        bp.read(*files(Plan=[["Actual (units)", "Forecast (000 units)"], [1200, 1.1]]))
