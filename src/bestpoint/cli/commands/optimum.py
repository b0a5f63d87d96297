from enum import StrEnum
from typing import Annotated, Any

from typer import Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.failures import reworded
from bestpoint.cli.printing import note, progress, say, say_json
from bestpoint.cli.source import Source
from bestpoint.errors import InputError
from bestpoint.files.headers import Wanted


class Interpolation(StrEnum):
    PROBIT_LOG = "probit-log"
    LINEAR = "linear"


def _column(name: str, help: str, metavar: str = "COLUMN") -> Any:
    return Option(name, metavar=metavar, help=help, rich_help_panel=options.COLUMNS)


def optimum(
    source: Source,
    metric: options.Metric,
    integer: Annotated[bool, Option("--integer", help="Outcomes are counts: give whole numbers.")] = False,
    multiple_of: options.MultipleOf = None,
    zeros: options.Zeros = options.Policy.RAISE,
    nonnegative: Annotated[
        bool, Option("--nonnegative", help="Outcomes cannot be negative: read a negative quantile as 0.")
    ] = False,
    interpolation: Annotated[
        Interpolation, Option("--interpolation", help="How to join quantiles. Linear suits noisy ones.")
    ] = Interpolation.PROBIT_LOG,
    interval: Annotated[
        float | None,
        Option(
            "--interval",
            metavar="SHARE",
            help="The coverage, such as 0.95, of columns like yhat_lower and yhat_upper.",
        ),
    ] = None,
    no_backtest: Annotated[
        bool, Option("--no-backtest", help="Trust the forecasts, even if the file has outcomes.")
    ] = False,
    samples: Annotated[
        list[str] | None,
        _column("--samples", "The columns of samples, such as 'draw*'. Can be repeated.", "PATTERN"),
    ] = None,
    pred: Annotated[
        str | None, _column("--pred", "With a row for each quantile or sample: the column of values.")
    ] = None,
    quantile: Annotated[
        str | None, _column("--quantile", "With a row for each quantile: the column of levels.")
    ] = None,
    keys: Annotated[
        list[str] | None,
        _column("--key", "A column that identifies a forecast. Can be repeated. By default, all others do."),
    ] = None,
    weight: Annotated[
        str | None, _column("--weight", "With a row for each sample: the column of their weights.")
    ] = None,
    actual: options.Actual = None,
    time: options.Time = None,
    issued: Annotated[
        str | None, _column("--issued", "When each forecast was made, so that no later outcome is used.")
    ] = None,
    by: Annotated[
        list[str] | None, _column("--by", "Let the backtest calibrate each value of this column on its own.")
    ] = None,
    output: options.Output = None,
    as_json: options.Json = False,
) -> None:
    """Turn quantiles or samples into the one best number for each forecast.

    It reads quantile columns (0.1, q10, p90, model-lo-80), sample columns, files with a row for each
    quantile or sample, a forecast hub's folder, and what Prophet, darts and sktime write.
    Where there are outcomes, it tries the mean, the median, the
    optimum and the calibrated optimum on them, and uses the best.

    Example: `bestpoint optimum quantiles.csv --metric mape -o points.csv`
    """
    from dataclasses import replace

    import narwhals.stable.v2 as nw
    import polars as pl

    from bestpoint.cli.best_points import best_points, columns_used, preview
    from bestpoint.files.forecasts import errors_with_line_numbers, read_forecast_file
    from bestpoint.files.writing import write_table
    from bestpoint.forecasts.layouts import Roles
    from bestpoint.inputs import Policy

    loss, policy, pack = (
        bp.metric(metric),
        Policy(zeros.value, source.missing.value),
        options.pack_size(multiple_of),
    )
    source.check_outputs(output)
    roles = Roles(pred, quantile, samples or (), keys or (), weight, actual, None, issued, interval)
    with progress(f"Reading {source.file}"):
        forecasts, columns = read_forecast_file(
            source.file,
            roles,
            {"interpolation": interpolation.value, "nonnegative": nonnegative},
            source.options,
            numbers=[*loss.columns, *([pack] if isinstance(pack, str) else [])],
            time=time or (),
            read_clocks=not no_backtest,
        )
    for text in forecasts.notes:
        note(reworded(text))
    groups = [columns.table.find(Wanted("--by", name)) for name in by or ()]
    if forecasts.actual in groups:
        raise InputError(f'"{forecasts.actual}" holds the outcomes, so it cannot also be a group.')
    with (
        progress("Finding the best points", long=columns.table.streamed),
        errors_with_line_numbers(columns.table),
    ):
        results = [
            best_points(forecasts, model, loss, policy, integer, pack, groups, not no_backtest)
            for model in forecasts.models
        ]
    if columns.table.typed_by_hand:  # keys are written as they were typed
        typed = columns.table.cells.select(forecasts.keys).collect()
        forecasts = replace(forecasts, frame=nw.from_native(forecasts.frame.to_native().with_columns(typed)))
    table = forecasts.with_points([result.points for result in results])
    points = pl.col(table.columns[-1]).fill_nan(None)
    is_whole = integer or (pack is not None and (table.to_series(-1).drop_nans() % 1 == 0).all())
    table = table.with_columns(points.cast(pl.Int64) if is_whole else points)
    if output:
        write_table(output, table, columns)
    if as_json:
        rows = {} if output else {"points": table.to_dicts()}
        models = [result.to_dict() for result in results]
        say_json({"metric": loss.spec, "models": models, "output": output, **rows}, output=output)
        return
    say(columns_used(forecasts, any(result.backtest for result in results)), output=output)
    say("\n\n".join(map(str, results)), output=output)
    if output is None:
        say(f"\n{preview(table)}\nWrite the points with -o FILE.")
    elif output != "-":
        say(f'Wrote {output}: one row for each forecast, with its point in "{table.columns[-1]}".')
