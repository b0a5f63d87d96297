"""The gate: every input becomes checked numbers or labels here, or is refused."""

from bestpoint.inputs.columns import Floats, Ints, Mask, floats, numbers, require_aligned, select, table
from bestpoint.inputs.domains import Domain
from bestpoint.inputs.labels import Labels, cross, labels
from bestpoint.inputs.screening import Checked, Policy, Rule, checked
from bestpoint.inputs.times import Times, ranks, read_times

__all__ = [
    "Checked",
    "Domain",
    "Floats",
    "Ints",
    "Labels",
    "Mask",
    "Policy",
    "Rule",
    "Times",
    "checked",
    "cross",
    "floats",
    "labels",
    "numbers",
    "ranks",
    "read_times",
    "require_aligned",
    "select",
    "table",
]
