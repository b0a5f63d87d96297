from pathlib import Path

import polars as pl
import pytest

from bestpoint.files.read import parquet

SALES = "item,actual,forecast,naive\na,10,12,10\na,20,18,10\n\n007,30,50,20\n007,100,80,30\n007,,70,100\n"
MAPE = (0.2 + 0.1 + 2 / 3 + 0.2) / 4


@pytest.fixture(autouse=True)
def sales(run):
    Path("sales.csv").write_text(SALES)


def test_json_has_a_record_for_each_forecast_and_metric(run):
    records = run("score sales.csv -m MAPE -m mae --pred forecast --pred naive --json").json
    assert records[:2] == [
        {"pred": "forecast", "metric": "mape", "value": pytest.approx(MAPE), "rows": 4},
        {"pred": "forecast", "metric": "mae", "value": 11, "rows": 4},
    ]
    assert records[3] == {"pred": "naive", "metric": "mae", "value": 22.5, "rows": 4}


def test_the_table_shows_percent_and_the_note_counts_what_was_left_out(run):
    result = run("score sales.csv -m mape -m mae")
    assert result.out.split() == ["column", "MAPE", "MAE", "rows", "forecast", "29.2%", "11.0", "4"]
    assert result.err.splitlines() == [
        'Note: sales.csv (a row for each forecast): comparing "forecast" with "actual".',
        "Note: Left out: 1 row (no actual).",
    ]


def test_by_group_to_json_and_to_a_file(run):
    records = run("score sales.csv -m mae --by item --json -o scores.csv").json
    assert [(record["group"], record["value"]) for record in records] == [
        ({"item": "007"}, 20),
        ({"item": "a"}, 2),
    ]
    assert Path("scores.csv").read_text().splitlines()[:2] == [
        "item,pred,metric,value,rows",
        "007,forecast,mae,20.0,2",
    ]


def test_weights_a_formula_and_standard_input(run):
    result = run(
        "score", "-", "-m", "abs(y - c)", "--weight", "naive", "--json", stdin=SALES.encode("utf-16")
    )
    assert result.json[0]["value"] == pytest.approx((20 + 20 + 400 + 600) / 70)


@pytest.mark.parametrize(
    "header",
    [
        "Actuals,Forecast",
        "y_true,y_pred",
        "y,pred",
        "実績,予測",
        "販売実績,予測数量",
        "Actual Sales,Forecast (EUR)",
    ],
)
def test_obvious_headers_need_no_option(run, header):
    result = run("score", "-", "-m", "mape", "--json", stdin=f"{header},forecast error\n10,12,2\n".encode())
    assert result.json[0]["value"] == pytest.approx(0.2)


@pytest.mark.parametrize("streamed", [False, True])
def test_the_librarys_refusal_gets_the_files_row_and_the_options_spelling(run, monkeypatch, streamed):
    monkeypatch.setattr(parquet, "STREAM_ABOVE", 0 if streamed else 100)
    pl.DataFrame({"actual": [None, 5, 0, 0], "forecast": [1, 4, 1, 1]}).write_parquet("zeros.parquet")
    result = run("score zeros.parquet -m mape")
    assert result.code == 2 and "--zeros skip" in result.err
    assert (
        'zeros.parquet: column "actual" is zero in 2 rows' + ("" if streamed else ", first on row 3")
        in result.err
    )
    result = run("score zeros.parquet -m mape --zeros skip --json")
    assert result.json[0]["value"] == pytest.approx(0.2) and "2 rows (zero actual)" in result.err


def test_a_line_number_counts_titles_and_rows_that_were_left_out(run):
    result = run("score", "-", "-m", "mape", stdin=b"Plan\n\nactual,forecast\n,1\n\n0,1\n")
    assert 'column "actual" is zero on line 6' in result.err


def test_groups_come_in_number_order_and_one_with_no_usable_row_has_no_score(run):
    result = run("score - -m mape --by store --zeros skip", stdin=b"store,actual,forecast\n10,4,5\n2,0,1\n")
    assert [line.split()[1:] for line in result.out.splitlines()[1:]] == [
        ["2", "-", "0"],
        ["10", "25.0%", "1"],
    ]


def test_groups_may_be_named_as_the_results_own_columns(run, tmp_path):
    (tmp_path / "in.csv").write_text("value,rows,actual,forecast\na,x,10,12\na,x,10,14\nb,x,10,5\n")
    records = run("score in.csv -m mae --by value --by rows --json").json
    assert [(entry["group"], entry["value"], entry["rows"]) for entry in records] == [
        ({"value": "a", "rows": "x"}, 3, 2),
        ({"value": "b", "rows": "x"}, 5, 1),
    ]


PLAN = """family,item,month,actual,stat,final,cost
x,a,2026-01,10,12,10,1
x,b,2026-01,30,24,27,2
x,a,2026-02,20,14,19,1
x,b,2026-02,40,50,44,2
x,b,2026-03,50,70,,2
"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-m bias", (170 - 150) / 150),
        ("-m accuracy", 1 - 44 / 150),
        ("-m wape --per item", (8 / 30 + 36 / 120) / 2),
        ("-m wape --judged-at family", (4 + 4 + 20) / 150),
        ("-m wape --judged-at item,quarter --judged-at total", ((4 + 24) / 150 + 28 / 150) / 2),
        ("-m Cost*abs(y-c)", (8 + 2 * 36) / 5),
        ("-m mae --pred final", 24 / 4),
    ],
)
def test_planners_figures(run, options, expected):
    record = run(f"score - --pred stat {options} --json", stdin=PLAN.encode()).json[0]
    assert record["value"] == pytest.approx(expected)


def test_value_added_over_the_last_actual_and_the_version_before(run):
    command = "score - -m mae --pred stat --pred final"
    records = run(f"{command} --value-added --json", stdin=PLAN.encode()).json
    found = [(entry["pred"], entry["value"], entry["added_to_previous"], entry["rows"]) for entry in records]
    assert found == [("naive", 10, None, 2), ("stat", 8, 2, 2), ("final", 2.5, 5.5, 2)]
    assert run(command, stdin=PLAN.encode()).out.split()[-5:] == ["final", "2.50", "+7.50", "+5.50", "2"]


def test_a_time_that_is_not_needed_stops_nothing(run):
    result = run("score - -m mae --json", stdin=b"date,actual,forecast\n03/04/2026,1,2\n")
    assert result.json[0]["value"] == 1 and "was not used as the time" in result.err
