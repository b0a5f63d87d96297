"""Every refusal that bestpoint makes. All are `ValueError`s."""


class BestpointError(ValueError):
    """A refusal whose message names the cause and the way out."""


class InputError(BestpointError):
    """The data or an argument cannot be used as given."""


class RowError(InputError):
    """Some rows of one argument cannot be used. The parts stay apart for a file reader to reword."""

    def __init__(self, column: str, problem: str, count: int, row: int | None, advice: str) -> None:
        super().__init__(column, problem, count, row, advice)
        self.column, self.problem, self.count, self.row, self.advice = column, problem, count, row, advice

    def __str__(self) -> str:
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        first = "" if self.row is None else f", first at position {self.row}"
        return f"{self.column} {self.problem} in {rows}{first}. {self.advice}"


class MetricError(BestpointError):
    """A metric's name, parameters or formula is not valid."""


class NoOptimumError(BestpointError):
    """No useful prediction minimises the metric on this data."""


class StorageError(BestpointError):
    """A calibrator cannot be saved, loaded or exported."""


class BestpointWarning(UserWarning):
    """The result is right, and there is something to know about it."""
