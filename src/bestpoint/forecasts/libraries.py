"""Forecasts in the objects of other libraries: xarray, darts and torch."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bestpoint.errors import InputError
from bestpoint.forecasts.base import Forecast
from bestpoint.forecasts.ensembles import Ensemble
from bestpoint.forecasts.labelled import paired_with
from bestpoint.forecasts.quantiles import Quantiles
from bestpoint.inputs import floats, numbers

LEVEL_DIMENSIONS = {"quantile": 1, "percentile": 100}  # and what each calls the highest level
MEMBER_DIMENSION = re.compile(
    r"(?i)(?:ens(?:emble)?_?)?(?:member|sample|draw|chain|reali[sz]ation|simulation|number|path)s?(?:_?id)?"
    r"|ens(?:emble)?"
)


def library_of(values: Any) -> set[str]:
    """The packages that define the class of `values` and its bases."""
    return {kind.__module__.partition(".")[0] for kind in type(values).__mro__}


def from_xarray(values: Any, sample_weight: Any, axis: str | Sequence[str] | None) -> Forecast:
    """The members lie along the dimensions that `axis` names, or else along those with a customary name."""
    if axis is None:
        named = [dim for dim in values.dims if MEMBER_DIMENSION.fullmatch(str(dim))]
        levels = [dim for dim in values.dims if dim in LEVEL_DIMENSIONS]
        axis = levels or (values.dims if values.ndim == 1 else named)
        if not axis or (len(axis) > 1 and set(axis) != {"chain", "draw"}):
            raise InputError(
                f"Which of the dimensions {values.dims} holds the members of a forecast? Name it with axis=. "
                "To take all the values as one sample, name every dimension."
            )
    dims = [axis] if isinstance(axis, str) else list(axis)
    if absent := [dim for dim in dims if dim not in values.dims]:
        raise InputError(f"axis={absent[0]!r} is not among the dimensions of values, {values.dims}.")
    values = values.transpose(..., *dims)
    if len(dims) == 1 and dims[0] in LEVEL_DIMENSIONS and sample_weight is None:
        return Quantiles(values, values[dims[0]] / LEVEL_DIMENSIONS[dims[0]])
    labels = values.isel(dict.fromkeys(dims, 0), drop=True)
    if sample_weight is not None:
        sample_weight = numbers(
            paired_with(values, sample_weight, "sample_weight"), "sample_weight", flat=False
        )
        if sample_weight.shape == values.shape:
            sample_weight = sample_weight.reshape(*labels.shape, -1)
    forecast = Ensemble(values.to_numpy().reshape(*labels.shape, -1), sample_weight=sample_weight)
    forecast.labels = labels
    return forecast


def from_darts(series: Any, sample_weight: Any) -> Forecast:
    """A forecast for each time and component."""
    if not series.is_stochastic:
        raise InputError(
            "This TimeSeries has one sample for each time. Predict with num_samples= above 1 or, if its "
            "components are quantiles, pass series.to_dataframe()."
        )
    return Ensemble(series.all_values(copy=False), sample_weight=sample_weight)


# For each torch family: its name in SciPy, and the SciPy arguments from a reader of its parameters.
TORCH_FAMILIES: dict[str, tuple[str, Callable[[Callable[[str], Any]], tuple[Any, ...]]]] = {
    "Bernoulli": ("bernoulli", lambda get: (get("probs"),)),
    "Beta": ("beta", lambda get: (get("concentration1"), get("concentration0"))),
    "Binomial": ("binom", lambda get: (get("total_count"), get("probs"))),
    "Cauchy": ("cauchy", lambda get: (get("loc"), get("scale"))),
    "Exponential": ("gamma", lambda get: (1, 0, 1 / get("rate"))),
    "Gamma": ("gamma", lambda get: (get("concentration"), 0, 1 / get("rate"))),
    "Geometric": ("geom", lambda get: (get("probs"), -1)),
    "Gumbel": ("gumbel_r", lambda get: (get("loc"), get("scale"))),
    "HalfNormal": ("halfnorm", lambda get: (0, get("scale"))),
    "InverseGamma": ("invgamma", lambda get: (get("concentration"), 0, get("rate"))),
    "Laplace": ("laplace", lambda get: (get("loc"), get("scale"))),
    "LogNormal": ("lognorm", lambda get: (get("scale"), 0, np.exp(get("loc")))),
    "NegativeBinomial": ("nbinom", lambda get: (get("total_count"), 1 - get("probs"))),
    "Normal": ("norm", lambda get: (get("loc"), get("scale"))),
    "Pareto": ("pareto", lambda get: (get("alpha"), 0, get("scale"))),
    "Poisson": ("poisson", lambda get: (get("rate"),)),
    "StudentT": ("t", lambda get: (get("df"), get("loc"), get("scale"))),
    "Uniform": ("uniform", lambda get: (get("low"), get("high") - get("low"))),
    "Weibull": ("weibull_min", lambda get: (get("concentration"), 0, get("scale"))),
}


def torch_to_scipy(distribution: Any) -> Any:
    """The SciPy distribution with the same law, and one forecast for each element of a draw."""
    from scipy import stats

    # A subclass from elsewhere may change the law, as a zero-inflated one does.
    kind = type(distribution)
    name = kind.__name__ if kind.__module__.startswith("torch.") else ""
    if name == "Independent":
        return torch_to_scipy(distribution.base_dist)
    if name not in TORCH_FAMILIES:
        raise InputError(
            f"torch's {kind.__name__} has no counterpart in SciPy. Pass its draws instead, as in "
            "optimum(distribution.sample((1000,)), metric, axis=0)."
        )
    family, arguments = TORCH_FAMILIES[name]
    return getattr(stats, family)(*arguments(lambda key: floats(getattr(distribution, key), key, flat=False)))
