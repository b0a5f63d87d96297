"""The gate: every input becomes checked numbers or labels here, or is refused."""

from bestpoint.inputs.columns import Floats, Ints, Mask, floats, numbers, require_aligned, select, table
from bestpoint.inputs.domains import Domain
from bestpoint.inputs.labels import Labels, cross, labels, ranks
from bestpoint.inputs.screening import Checked, Policy, Rule, checked

__all__ = [
    "Checked",
    "Domain",
    "Floats",
    "Ints",
    "Labels",
    "Mask",
    "Policy",
    "Rule",
    "checked",
    "cross",
    "floats",
    "labels",
    "numbers",
    "ranks",
    "require_aligned",
    "select",
    "table",
]
