"""From what a user writes to a Metric."""

import ast
import inspect
import math
import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from bestpoint.errors import MetricError
from bestpoint.formula.text import MAX_LENGTH, syntax
from bestpoint.metrics.catalog import CATALOG, EXAMPLES, FIGURES, TEXTBOOK
from bestpoint.metrics.definition import Metric

MetricLike = str | Metric | Callable[..., Any]
ALIASES = {
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "mean_relative_error": "mre",
    "absolute_log_error": "abs_log_error",
    "quantile": "pinball",
    "within_abs": "within",
    "wmape": "wape",
    "accuracy": "wape",  # the prediction with the highest accuracy, 1 - WAPE, has the lowest WAPE
}


def metric(spec: MetricLike) -> Metric:
    """The metric that a name, a spec such as "pinball(0.9)", a formula or a NumPy function stands for.

    Parameters
    ----------
    spec : str, Metric or callable
        A name in any letter case, with any parameters in brackets. A parameter is a number or the name of a
        column, in quotes unless it is one plain word. Or a loss, as `Metric` takes it.

    Returns
    -------
    Metric

    Examples
    --------
    >>> metric("MAPE")
    <Metric mape: mean(abs((y - c) / y))>
    >>> metric("newsvendor(u='Unit margin', o=0.2)").columns
    ('Unit margin',)
    """
    if isinstance(spec, Metric):
        return spec
    if isinstance(spec, str):
        return _parse(spec)
    if callable(spec):
        return Metric(getattr(spec, "__name__", "custom").replace("<lambda>", "custom"), spec)
    raise MetricError(
        f'A metric is a name such as "mape", a formula or a Metric, not a {type(spec).__name__}.'
    )


def measure(spec: MetricLike) -> Metric:
    """What `score` reports for `spec`: a metric, or one of the planners' figures "bias" and "accuracy"."""
    name = spec.strip().lower() if isinstance(spec, str) else ""
    return FIGURES[name].measure if name in FIGURES else metric(spec)


@lru_cache(maxsize=256)
def _parse(spec: str) -> Metric:
    head, bracket, rest = spec.strip().partition("(")
    name = re.sub(r"[-.\s]+", "_", head.strip().lower())
    name = ALIASES.get(name, name)
    if name in CATALOG:
        return _build(name, syntax(f"{name}({rest if bracket else ')'}"), spec)
    if name == "bias":
        raise MetricError(
            "Bias can be scored but not optimised, since errors of any size can cancel in a total. "
            "Use rmse, which rewards unbiased predictions."
        )
    if len(spec) > MAX_LENGTH or re.search(r"\b(y|y_true|actual)\b", spec):
        return Metric(spec.strip(), spec)
    near = get_close_matches(name, [*CATALOG, *FIGURES], n=1)
    hint = f"Did you mean {near[0]!r}? " if near else ""
    raise MetricError(
        f"Unknown metric {spec!r}. {hint}Give a formula in y and c, or one of: {', '.join(CATALOG)}."
    )


def _build(name: str, call: ast.expr, spec: str) -> Metric:
    try:
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)):
            raise TypeError("only parameters in brackets can follow the name")
        named = {str(keyword.arg).lower(): _parameter(keyword.value) for keyword in call.keywords}
        bound = inspect.signature(CATALOG[name]).bind(*map(_parameter, call.args), **named)
        bound.apply_defaults()
        return CATALOG[name](**bound.arguments)
    except (TypeError, OverflowError, MetricError) as error:
        raise MetricError(f"Cannot use {spec!r}: {error}. An example is {EXAMPLES[name]}.") from error


def _parameter(tree: ast.expr) -> float | str:
    """A number, or the name of a column."""
    match tree:
        case ast.Constant(int() | float() as value) if math.isfinite(value):
            return float(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as value)) if math.isfinite(value):
            return -float(value)
        case ast.Name(name) | ast.Constant(str() as name):
            return name
    raise TypeError(
        "a parameter is a finite number or a column's name, in quotes unless it is one plain word"
    )


def describe() -> list[dict[str, str]]:
    """One row of text for each built-in metric, whose name has example parameters."""
    rows = []
    for name, example in EXAMPLES.items():
        built = metric(example)
        in_words = CATALOG[name](**{key: key for key in built.params})
        limits = [
            f"{side} {domain}" for side, domain in zip("yc", built.domains, strict=True) if domain != "real"
        ]
        rows.append(
            {
                "name": built.spec,
                "formula": f"mean({TEXTBOOK[name]})" if TEXTBOOK[name] else in_words.formula,
                "domain": ", ".join(limits) or "any",
                "optimum": built.functional.words,
                "use": str(CATALOG[name].__doc__),
            }
        )
    return rows
