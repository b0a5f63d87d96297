"""What a diagnosis and a comparison have in common."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bestpoint.diagnostics.layout import Section, as_html, as_text
from bestpoint.diagnostics.murphy import murphy_columns
from bestpoint.diagnostics.rows import Rows

if TYPE_CHECKING:
    from polars import DataFrame


class Report(ABC):
    """Each part is computed when it is first read."""

    def __init__(self, models: Mapping[str, Rows]) -> None:
        self.models = models
        self.data = next(iter(models.values()))
        self.metric, self.rows, self.skipped = self.data.metric, len(self.data), self.data.skipped

    def murphy(self, thresholds: Any = None) -> "DataFrame":
        """The Murphy curves. `score` is the elementary score, and the area under `loss` is the mean loss."""
        return frame(murphy_columns(self.models, thresholds))

    @abstractmethod
    def sections(self) -> list[Section]:
        """The report in words and tables, the verdict first."""

    @abstractmethod
    def _contents(self) -> dict[str, Any]: ...

    def to_dict(self) -> dict[str, Any]:
        """Everything as values that JSON can hold. An undefined or infinite number is None."""
        common = {"metric": self.metric.spec, "rows": self.rows, "skipped": dict(self.skipped)}
        return _plain(common | self._contents())  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading a name between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(as_html, self.sections()))}</div>'


def frame(columns: Any) -> "DataFrame":
    import polars as pl

    return pl.DataFrame(columns, infer_schema_length=None)


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dicts"):
        return _plain(value.to_dicts())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value
