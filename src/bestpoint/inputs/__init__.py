"""The gate: every input becomes checked numbers or labels here, or is refused."""

from bestpoint.inputs.calendar import Times, ranks, read_times
from bestpoint.inputs.columns import Floats, Ints, Mask, floats, numbers, require_aligned, select, table
from bestpoint.inputs.domains import Domain
from bestpoint.inputs.features import feature_kind, read_feature
from bestpoint.inputs.labels import Labels, cross, labels
from bestpoint.inputs.matching import KnownLabels, check_labels
from bestpoint.inputs.screening import Checked, Policy, Rule, checked

__all__ = [
    "Checked",
    "Domain",
    "Floats",
    "Ints",
    "KnownLabels",
    "Labels",
    "Mask",
    "Policy",
    "Rule",
    "Times",
    "check_labels",
    "checked",
    "cross",
    "feature_kind",
    "floats",
    "labels",
    "numbers",
    "ranks",
    "read_feature",
    "read_times",
    "require_aligned",
    "select",
    "table",
]
