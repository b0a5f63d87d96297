"""The named methods, which fit what they are asked to, on all rows."""

from collections.abc import Callable
from functools import partial

from bestpoint.calibration import groups, maps
from bestpoint.calibration.curves import curve, curves, groundwork
from bestpoint.calibration.fix import Fix, unchanged
from bestpoint.calibration.rows import Rows
from bestpoint.calibration.selection import Stage
from bestpoint.calibration.task import Outcome, Task
from bestpoint.metrics import Metric

MAPS: dict[str, Callable[[Metric, Rows, Fix], Fix]] = {
    "none": lambda metric, rows, fix: fix,
    "scale": maps.scale,
    "shift": maps.shift,
    "power": maps.power,
    "curve": curve,
    "isotonic": maps.isotonic,
    "features": lambda metric, rows, fix: curves(metric, rows, groundwork(rows, fix))[0],
}


def named(task: Task, method: str) -> Outcome:
    metric, evidence = task.metric, task.evidence
    stages: list[Stage] = [lambda rows, fix: [MAPS[method](metric, rows, fix)]]
    if evidence.groups and method != "none":
        stages.append(partial(groups.exact, metric, groups.Grouping.of(evidence.groups)))
    if evidence.features:
        procedure = task.procedure(task.sample).then(*stages, task.features, *task.total_limit(may_bend=True))
        return Outcome(task.settled(procedure.fit()), procedure.by_quarters())
    stages += task.total_limit(may_bend=method in ("power", "curve"))
    fix = unchanged(metric, evidence.rows)
    for stage in stages:
        (fix,) = stage(evidence.rows, fix)
    # Steps are finer than cells, which would flatter them.
    tested = task.sample if method == "isotonic" else task.cells
    return Outcome(task.settled(fix), task.procedure(tested).then(*stages).held_out())
