"""What a diagnosis and a comparison have in common."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from bestpoint.evaluation.murphy import murphy_columns
from bestpoint.evaluation.words.layout import Section, as_html, as_text
from bestpoint.inputs.types import JsonObject, Language, Values
from bestpoint.observations import Observations

if TYPE_CHECKING:
    from polars import DataFrame


class Report(ABC):
    """A result that prints as text and shows as HTML. Each part is computed when it is first read."""

    def __init__(self, observations: Observations) -> None:
        self.observations = observations
        self.metric, self.rows, self.skipped = observations.metric, len(observations), observations.skipped
        self.reported = self.metric  # as the first page speaks of it

    def murphy(self, thresholds: Values | None = None) -> "DataFrame":
        """The Murphy curves: where on the scale of the actuals each model's loss arises.

        Parameters
        ----------
        thresholds : array-like, optional
            Where to evaluate the curves. By default, enough places to draw them.

        Returns
        -------
        polars.DataFrame
            For each `model` and `threshold`, the elementary `score`, and the `loss` whose area is the mean
            loss.

        Examples
        --------
        >>> import bestpoint as bp
        >>> bp.diagnose([0], [4], "mse").murphy([1, 3, 9])["loss"].to_list()
        [2.0..., 6.0..., 0.0]
        """
        return frame(murphy_columns(self._models, thresholds))

    def to_dict(self) -> JsonObject:
        """Everything as values that JSON can hold.

        Returns
        -------
        dict
            Tables are lists of records, and an undefined or infinite number is None.

        Examples
        --------
        >>> import bestpoint as bp
        >>> bp.diagnose([1, 2], [1, 4], "mae").to_dict()["score"]
        1.0
        """
        common = {"metric": self.metric.spec, "rows": self.rows, "skipped": dict(self.skipped)}
        return _plain(common | self._contents())  # type: ignore[no-any-return]

    @abstractmethod
    def first_page(self, lang: Language = "en") -> list[Section]:
        """The sections that need no statistics to read, which a page opens with.

        Parameters
        ----------
        lang : {"en", "ja"}

        Returns
        -------
        list of Section
            Each has a `title`, and `parts` that are sentences or tables of text.

        Examples
        --------
        >>> import bestpoint as bp
        >>> bp.diagnose([1, 2], [1, 4], "mae").first_page("ja")[-1].title
        '誤差の大きい行'
        """

    @abstractmethod
    def details(self) -> list[Section]:
        """The statistician's sections, in English.

        Returns
        -------
        list of Section

        Examples
        --------
        >>> import bestpoint as bp
        >>> bp.diagnose([1, 2], [1, 4], "mae").details()[1].title
        'What the model predicts'
        """

    @property
    def _models(self) -> Observations:
        """The rows with the predictions that the report is about."""
        return self.observations

    def _sections(self) -> list[Section]:
        """What is printed."""
        details = self.details()
        return self.first_page() + details

    @abstractmethod
    def _contents(self) -> dict[str, Any]: ...

    def __repr__(self) -> str:
        return as_text(self._sections())

    def _repr_html_(self) -> str:
        # The classes keep a notebook from reading a name between two dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(as_html, self._sections()))}</div>'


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
