"""One way to call SciPy's two kinds of distribution, on any rows of their parameters."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Ints, floats, require_aligned

NEW_NAMES = {"ppf": "icdf", "sf": "ccdf", "std": "standard_deviation"}


class Handle:
    """A distribution of x, whose outcome is `loc` + `scale` * x. This class serves the new style."""

    components: Sequence[Any] = ()

    def __init__(self, distribution: Any, discrete: bool) -> None:
        self.distribution, self.discrete = distribution, discrete
        self.shape: tuple[int, ...] = np.broadcast(*distribution.support()).shape
        self.loc, self.scale = self.flat(0.0), self.flat(1.0)
        self.components = getattr(distribution, "components", ())

    def flat(self, parameter: Any) -> Floats:
        return np.broadcast_to(floats(parameter, "a parameter", flat=False), self.shape).reshape(-1)

    def call(self, method: str, rows: Ints, *x: Any) -> Any:
        """`method`, by its classic name, at `x`, whose last axis runs along `rows`."""
        chosen = self.distribution
        if self.shape:
            chosen = copy.copy(chosen)
            chosen._update_parameters(**{name: values[rows] for name, values in self._parameters.items()})
        found = getattr(chosen, method if hasattr(chosen, method) else NEW_NAMES[method])(*x)
        each = np.zeros(len(rows))
        return [end + each for end in found] if method == "support" else found + each

    def quantiles(self, rows: Ints, levels: Any) -> Floats:
        """NaN where SciPy's search for them fails, as it does for `norminvgauss`."""
        try:
            return self.call("ppf", rows, levels)  # type: ignore[no-any-return]
        except (ValueError, RuntimeError):
            return levels + np.full(len(rows), np.nan)  # type: ignore[no-any-return]

    @cached_property
    def _parameters(self) -> dict[str, Floats]:
        """Those of the distribution and of all that it transforms. SciPy has no public way to index one."""
        found: dict[str, Any] = {}
        layer = self.distribution
        while layer is not None:
            found, layer = layer._original_parameters | found, getattr(layer, "_dist", None)
        return {name: self.flat(values) for name, values in found.items()}


class Frozen(Handle):
    """A classic distribution, with its location and scale taken out for the sake of precision."""

    def __init__(self, distribution: Any, discrete: bool) -> None:
        self.family, self.discrete = distribution.dist, discrete
        names = (self.family.shapes or "").replace(",", " ").split()
        given = dict(zip([*names, "loc", "scale"], distribution.args, strict=False)) | distribution.kwds
        if columns := {name: values for name, values in given.items() if hasattr(values, "reindex")}:
            require_aligned(columns)
        self.shape = np.broadcast_shapes(*map(np.shape, given.values()))
        self.loc, self.scale = self.flat(given.get("loc", 0.0)), self.flat(given.get("scale", 1.0))
        self.shapes = [self.flat(given[name]) for name in names]

    def call(self, method: str, rows: Ints, *x: Any) -> Any:
        return getattr(self.family, method)(
            *x, *(shape[rows] for shape in self.shapes), loc=np.zeros(len(rows))
        )


def handle(distribution: Any) -> Handle:
    if isinstance(distribution, stats.Normal):
        distribution = stats.norm(distribution.mu, distribution.sigma)
    elif isinstance(distribution, stats.Uniform):
        distribution = stats.uniform(distribution.a, distribution.b - distribution.a)
    elif type(distribution) is getattr(stats, "Binomial", None):
        distribution = stats.binom(distribution.n, distribution.p)
    family = getattr(distribution, "dist", None)
    if isinstance(family, stats.rv_continuous | stats.rv_discrete):
        if type(family) is type(stats.poisson_binom):  # its parameter is a list, not many forecasts
            return _single(distribution)
        return Frozen(distribution, isinstance(family, stats.rv_discrete))
    kinds = {kind.__name__ for kind in type(distribution).__mro__}
    if not kinds & {"ContinuousDistribution", "DiscreteDistribution", "Mixture"}:
        raise InputError(
            f"This {type(distribution).__name__} is not a univariate SciPy distribution with its parameters. "
            "Give one, or quantiles or samples."
        )
    return Handle(distribution, "DiscreteDistribution" in kinds)


def _single(distribution: Any) -> Handle:
    single = Handle(distribution, discrete=True)
    if single.shape:
        raise InputError(f"Give {distribution.dist.name} forecasts one at a time.")
    return single
