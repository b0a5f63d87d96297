from enum import StrEnum
from typing import Annotated, Any

from typer import Option

import bestpoint as bp
from bestpoint.cli import options
from bestpoint.cli.printing import say, say_json
from bestpoint.cli.source import Source


class Interpolation(StrEnum):
    PROBIT_LOG = "probit-log"
    LINEAR = "linear"


def _column(name: str, help: str, metavar: str = "COLUMN") -> Any:
    return Option(name, metavar=metavar, help=help, rich_help_panel=options.COLUMNS)


def optimum(
    source: Source,
    metric: options.Metric,
    integer: Annotated[bool, Option("--integer", help="Outcomes are counts: give whole numbers.")] = False,
    zeros: options.Zeros = options.Policy.RAISE,
    nonnegative: Annotated[
        bool, Option("--nonnegative", help="Outcomes cannot be negative: read a negative quantile as 0.")
    ] = False,
    interpolation: Annotated[
        Interpolation, Option("--interpolation", help="How to join quantiles. Linear suits noisy ones.")
    ] = Interpolation.PROBIT_LOG,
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

    It reads quantile columns (0.1, q10, p90, model-lo-80), sample columns, and files with a row for each
    quantile or sample, as forecast hubs have. Where there are outcomes, it tries the mean, the median, the
    optimum and the calibrated optimum on them, and uses the best.

    Example: `bestpoint optimum quantiles.csv --metric mape -o points.csv`
    """
    from bestpoint.cli.best_points import best_points, preview, stacked
    from bestpoint.cli.forecast_file import Asked, read_forecasts
    from bestpoint.files.writing import write_table
    from bestpoint.forecasts.task import Task
    from bestpoint.inputs import Policy

    task = Task(bp.metric(metric), Policy(zeros.value, source.missing.value), integer)
    source.check_outputs(output)
    joining = {"interpolation": interpolation.value, "nonnegative": nonnegative}
    asked = Asked(
        pred, quantile, samples or (), keys or (), weight, actual, time or (), issued, by or (), joining
    )
    file = read_forecasts(source, asked, not no_backtest)
    results = [best_points(file, model, task) for model in file.models]
    table = stacked(file, results)
    if output:
        write_table(output, table, file.columns)
    if as_json:
        points = {} if output else {"points": table.to_dicts()}
        models = [result.to_dict() for result in results]
        say_json({"metric": task.metric.spec, "models": models, "output": output, **points}, output=output)
        return
    say("\n\n".join(map(str, results)), output=output)
    if output is None:
        say(f"\n{preview(table)}\nWrite the points with -o FILE.")
    elif output != "-":
        say(f'Wrote {output}: one row for each forecast, with its point in "{table.columns[-1]}".')
