"""Calibrators as versioned JSON."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from bestpoint.calibration.columns import CLOCKS, Columns, prediction_variables
from bestpoint.calibration.distribution import Distribution, Errors, Position
from bestpoint.calibration.scale import Scale
from bestpoint.calibration.summary import Summary
from bestpoint.errors import MetricError, StorageError
from bestpoint.formula import C, Expr, Y, fold
from bestpoint.formula.codec import RESULTS, decode, encode
from bestpoint.metrics import Metric, specs
from bestpoint.metrics.loss import Loss
from bestpoint.saving import replacing

FORMAT, VERSION = "bestpoint calibrator", 3
MAX_BYTES = 256 * 2**20


class Saved(NamedTuple):
    """What a file holds of one calibrator."""

    metric: Metric
    formula: Expr
    columns: Columns
    summary: Summary
    outcomes: Distribution | None


def write(path: str | os.PathLike[str], calibrators: list[Saved], targets: list[str] | None = None) -> None:
    text = to_text(calibrators, targets)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def to_text(calibrators: list[Saved], targets: list[str] | None = None) -> str:
    """One calibrator, or one for each of the `targets`."""
    entries = [_entry(saved) for saved in calibrators]
    content = {"targets": targets, "calibrators": entries} if targets else entries[0]
    text = json.dumps(
        {"format": FORMAT, "version": VERSION, "sha256": checksum(content), **content}, allow_nan=False
    )
    if len(text) > MAX_BYTES:
        raise StorageError(f"The calibrator is past the limit of {MAX_BYTES >> 20} MB. Use fewer groups.")
    return text


def read(path: str | os.PathLike[str]) -> tuple[list[Saved], list[str]]:
    """The calibrators in a file and, if there are several, their targets."""
    if Path(path).stat().st_size > MAX_BYTES + 1:
        raise StorageError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a calibrator.")
    return from_text(Path(path).read_bytes(), str(path))


def from_text(text: str | bytes, path: str) -> tuple[list[Saved], list[str]]:
    """`path` is what a refusal calls the text."""
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise StorageError(
            f"{path} is damaged, or is not a calibrator: it is not valid JSON ({error})."
        ) from error
    if not isinstance(content, dict) or content.pop("format", None) != FORMAT:
        raise StorageError(f"{path} is not a bestpoint calibrator.")
    version = content.pop("version", None)
    if type(version) is int and version > VERSION:
        raise StorageError(
            f"{path} has the newer format version {version}, and this release reads up to {VERSION}. "
            "Upgrade bestpoint."
        )
    try:
        if type(version) is not int or version < 1:
            raise ValueError("it has no valid format version")
        if content.pop("sha256") != checksum(content):
            raise ValueError("its content does not match its checksum")
        targets = [str(name) for name in content.get("targets", [])]
        entries = [content["calibrators"][k] for k in range(len(targets))] or [content]
        return [_saved(entry) for entry in entries], targets
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        fault = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise StorageError(f"{path} is damaged: {fault}. Save the calibrator again.") from error


def checksum(content: dict[str, Any]) -> str:
    """Of the values and not their layout, so that a reformatted file still opens."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _entry(saved: Saved) -> dict[str, Any]:
    outcomes, formula, errors = saved.outcomes, saved.formula, None
    if fold(formula, lambda branch, args: branch.op == "call" or any(args)):
        raise StorageError(
            "This calibrator runs its metric's Python function, which a file cannot hold. "
            "Write the loss as a formula in y and c."
        )
    if outcomes is not None:
        formula = Expr(RESULTS, (formula, *outcomes.position))
        errors = {
            key: x.tolist() if isinstance(x, np.ndarray) else x for key, x in asdict(outcomes.errors).items()
        }
    return {
        "metric": _metric_entry(saved.metric),
        "columns": asdict(saved.columns),
        "summary": saved.summary.to_dict(),
        "formula": encode(formula),
        "errors": errors,
    }


def _saved(entry: dict[str, Any]) -> Saved:
    """An earlier format has fewer keys and results, and the missing ones have their defaults."""
    names: Any = {key: tuple(map(str, x)) if type(x) is list else x for key, x in entry["columns"].items()}
    columns = Columns(**names)
    formula, summary, outcomes = decode(entry["formula"]), Summary(**entry["summary"]), None
    _check_variables(formula, columns)
    str(summary)  # fails now, and not later, on a field of the wrong type
    if formula.op == RESULTS:
        formula, *position = formula.args
        parts: Any = {
            key: np.array(x, dtype=float) if isinstance(x, list) else x for key, x in entry["errors"].items()
        }
        errors = Errors(**({"zero_knots": parts["knots"]} | parts | {"scale": Scale(**parts["scale"])}))
        errors.quantiles(np.array([0.5]), Position(*np.zeros((4, 1))))  # as above
        outcomes = Distribution(Position(*position), errors)
    return Saved(_metric(entry["metric"]), formula, columns, summary, outcomes)


def _check_variables(formula: Expr, columns: Columns) -> None:
    known = [name for names in columns.variables.values() for name in names]
    known += [*prediction_variables(columns.preds), *CLOCKS]

    def is_label(branch: Expr, args: list[bool]) -> bool:
        if branch.op == "variable" and branch.value not in known:
            raise ValueError(f"its formula reads the unknown column {branch.value!r}")
        if any(arg != (branch.op == "lookup") for arg in args):
            raise ValueError("its formula mixes up labels and numbers")
        return branch.op == "variable" and branch.value.startswith(("group:", "text:"))

    fold(Expr(RESULTS, (formula,)), is_label)


def _metric_entry(metric: Metric) -> str | dict[str, Any]:
    """A built-in metric's spec, or else the whole definition."""
    try:
        if specs.metric(metric.spec) == metric:
            return metric.spec
    except MetricError:
        pass
    return {
        "name": metric.name,
        "loss": None if metric.loss.is_opaque else encode(metric.loss.formula),
        "divisor": None if metric.divisor is None else encode(metric.divisor),
        "actuals": metric.actuals,
        "predictions": metric.predictions,
        "root": metric.root,
        "percent": metric.percent,
        "params": dict(metric.params),
    }


def _metric(entry: str | dict[str, Any]) -> Metric:
    if isinstance(entry, str):
        return specs.metric(entry)
    loss = Loss(Expr("call", (Y, C), _not_saved)) if entry["loss"] is None else decode(entry["loss"])
    entry |= {"loss": loss, "divisor": entry["divisor"] and decode(entry["divisor"])}
    return Metric(**entry)


def _not_saved(y: Any, c: Any) -> NoReturn:
    raise MetricError("This metric is a Python function, which a file cannot hold. Score with the original.")
