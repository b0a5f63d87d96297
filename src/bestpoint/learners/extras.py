"""The boosters are optional."""

from importlib import import_module
from typing import Any


def require(library: str) -> Any:
    try:
        return import_module(library)
    except ModuleNotFoundError as error:
        advice = (
            f"{library} is not installed. Add the extra bestpoint[{library}], or run: pip install {library}"
        )
        raise ModuleNotFoundError(advice, name=library) from error
