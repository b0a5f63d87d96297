"""Calibrators as versioned JSON."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, NoReturn

from bestpoint.calibration.columns import Columns, feature_variable, group_variable
from bestpoint.calibration.summary import Summary
from bestpoint.errors import MetricError, StorageError
from bestpoint.formula import C, Expr, Y, fold
from bestpoint.formula.codec import decode, encode
from bestpoint.metrics import Metric, specs
from bestpoint.metrics.loss import Loss
from bestpoint.saving import replacing

FORMAT, VERSION = "bestpoint calibrator", 1
MAX_BYTES = 256 * 2**20


def write(
    path: str | os.PathLike[str], metric: Metric, formula: Expr, columns: Columns, summary: Summary
) -> None:
    content = {
        "metric": _metric_entry(metric),
        "columns": asdict(columns),
        "summary": summary.to_dict(),
        "formula": encode(formula),
    }
    text = json.dumps(
        {"format": FORMAT, "version": VERSION, "sha256": checksum(content), **content}, allow_nan=False
    )
    if len(text) > MAX_BYTES:
        raise StorageError(f"The calibrator is past the limit of {MAX_BYTES >> 20} MB. Use fewer groups.")
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read(path: str | os.PathLike[str]) -> tuple[Metric, Expr, Columns, Summary]:
    if Path(path).stat().st_size > MAX_BYTES + 1:
        raise StorageError(f"{path} is past the limit of {MAX_BYTES >> 20} MB for a calibrator.")
    try:
        content = json.loads(Path(path).read_bytes())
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
        if version != VERSION:
            raise ValueError("it has no valid format version")
        if content.pop("sha256") != checksum(content):
            raise ValueError("its content does not match its checksum")
        return _parts(content)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        fault = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise StorageError(f"{path} is damaged: {fault}. Save the calibrator again.") from error


def checksum(content: dict[str, Any]) -> str:
    """Of the values and not their layout, so that a reformatted file still opens."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _parts(content: dict[str, Any]) -> tuple[Metric, Expr, Columns, Summary]:
    names = content["columns"]
    lists = (tuple(map(str, names[key])) for key in ("groups", "features", "text_features"))
    columns = Columns(None if names["pred"] is None else str(names["pred"]), *lists)
    formula, summary = decode(content["formula"]), Summary(**content["summary"])
    _check_variables(formula, columns)
    str(summary)  # fails now, and not later, on a field of the wrong type
    return _metric(content["metric"]), formula, columns, summary


def _check_variables(formula: Expr, columns: Columns) -> None:
    labels = {
        *map(group_variable, columns.groups),
        *(feature_variable(name, True) for name in columns.text_features),
    }
    numbers = {
        "p",
        *(feature_variable(name, False) for name in {*columns.features} - {*columns.text_features}),
    }

    def is_label(branch: Expr, args: list[bool]) -> bool:
        if branch.op == "variable" and branch.value not in labels | numbers:
            raise ValueError(f"its formula reads the unknown column {branch.value!r}")
        if any(arg != (branch.op == "lookup") for arg in args):
            raise ValueError("its formula mixes up labels and numbers")
        return branch.op == "variable" and branch.value in labels

    fold(-formula, is_label)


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
