"""Shared branches of a formula, computed once each inside one SQL expression."""

from collections.abc import Collection
from typing import NamedTuple

from bestpoint.errors import StorageError
from bestpoint.formula.dialects import Dialect


class Field(NamedTuple):
    text: str
    step: int


class Chain:
    """Steps that each pass a record on. A field is computed in the step after those that it reads."""

    def __init__(self, dialect: Dialect, columns: Collection[str]) -> None:
        self._templates = dialect.steps
        self._prefix = "shared_"
        while any(name.lower().startswith(self._prefix) for name in columns):  # ours would hide the column
            self._prefix += "_"
        self._record = f"{self._prefix}values"
        self._fields: list[Field] = []
        self._last_read: dict[int, int] = {}

    def add(self, text: str, reads: Collection[int]) -> int:
        """Add a field whose text reads the given ones, and return its number."""
        step = 1 + max((self._fields[field].step for field in reads), default=0)
        if step > self._templates.most:
            raise StorageError(f"SQL cannot hold this formula: it needs over {self._templates.most} steps.")
        self._last_read |= {field: max(step, self._last_read.get(field, 0)) for field in reads}
        self._fields.append(Field(text, step))
        return len(self._fields) - 1

    def reference(self, field: int) -> str:
        return f"{self._record}.{self._prefix}{field}"

    def finish(self, text: str, reads: Collection[int]) -> str:
        """The whole expression for `text`."""
        if not reads:
            return text
        last = self._fields[self.add(text, reads)].step
        chain = self._templates.start
        for step in range(1, last):
            fields = [
                self._templates.field.format(
                    name=f"{self._prefix}{number}",
                    value=field.text if field.step == step else self.reference(number),
                )
                for number, field in enumerate(self._fields)
                if field.step <= step < self._last_read.get(number, 0)
            ]
            chain = self._templates.step.format(before=chain, record=self._record, fields=", ".join(fields))
        return self._templates.finish.format(before=chain, record=self._record, value=text)
