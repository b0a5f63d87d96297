"""Formulas as plain JSON values: a list of nodes, each of which points to earlier ones."""

from dataclasses import fields
from typing import Any

import numpy as np

from bestpoint.formula.tables import TABLES
from bestpoint.formula.tree import Expr, const, fold, node, variable

MAX_NODES = 20_000
RESULTS = "results"  # a last node that holds several formulas, which share their branches


def encode(expr: Expr) -> list[dict[str, Any]]:
    nodes: list[dict[str, Any]] = []

    def read(branch: Expr, args: list[int]) -> int:
        entry: dict[str, Any] = (
            {"op": branch.op, "args": args} if args else {"op": branch.op, "value": branch.value}
        )
        if branch.op in TABLES:
            parts = {field.name: getattr(branch.value, field.name) for field in fields(branch.value)}
            entry["value"] = {
                key: part.tolist() if isinstance(part, np.ndarray) else part for key, part in parts.items()
            }
        nodes.append(entry)
        return len(nodes) - 1

    fold(expr, read)
    return nodes


def decode(nodes: list[dict[str, Any]]) -> Expr:
    """Rebuild a formula from known kinds of node. A fault raises ValueError, TypeError or LookupError."""
    if len(nodes) > MAX_NODES:
        raise ValueError(f"the formula has more than {MAX_NODES:,} nodes")
    built: dict[int, Expr] = {}
    for index, entry in enumerate(nodes):
        op, args = entry["op"], [built[arg] for arg in entry.get("args", [])]
        if op in TABLES:
            table = TABLES[op](**entry["value"])
            if not table.takes(len(args)):
                raise ValueError(f"a {op} node has the wrong number of arguments")
            built[index] = table.of(*args)
        elif op == RESULTS and index == len(nodes) - 1:
            built[index] = Expr(RESULTS, tuple(args))
        elif op == "variable":
            built[index] = variable(str(entry["value"]))
        else:
            built[index] = const(entry["value"]) if op == "const" else node(op, *args)
    return built[len(nodes) - 1]
