"""Get weights and validation rows to every stage of a composite estimator, or refuse it."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from sklearn import config_context, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bestpoint.errors import InputError
from bestpoint.learners.fit_params import holds_validation_features, own_name
from bestpoint.learners.wrapping import Wrapper, fresh


def is_routing_on() -> bool:
    return bool(get_config()["enable_metadata_routing"])


def members(estimator: Any) -> Iterator[Any]:
    """The estimators directly inside a composite."""
    parts = estimator.get_params() if hasattr(estimator, "get_params") else {}
    return (part for name, part in parts.items() if "__" not in name and _is_estimator(part))


def _is_estimator(part: Any) -> bool:
    return hasattr(part, "fit") and not isinstance(part, type | FrozenEstimator)


def weight_parameters(estimator: Any) -> list[str]:
    """The names under which weights reach each stage that takes them, while metadata routing is off."""
    if not _is_estimator(estimator):
        return []
    if isinstance(estimator, Pipeline):
        return [f"{name}__{inner}" for name, step in estimator.steps for inner in weight_parameters(step)]
    if isinstance(estimator, TransformedTargetRegressor):
        return ["sample_weight"] if estimator.regressor is None else weight_parameters(estimator.regressor)
    if isinstance(estimator, SelectFromModel):
        return weight_parameters(estimator.estimator)
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    # What is left hands its keywords to its members as they are, as a search or a vote does.
    inside = [weight_parameters(member) for member in members(estimator) if hasattr(member, "predict")]
    if not any(inside) or not hasattr(estimator, "predict"):
        return []
    if _takes_keywords(estimator) and all(names == ["sample_weight"] for names in inside):
        return ["sample_weight"]
    raise InputError(
        f"The weights cannot reach every stage of {type(estimator).__name__}. Turn on scikit-learn's "
        "metadata routing, and say with set_fit_request which of its parts get them."
    )


def _takes_keywords(estimator: Any) -> bool:
    parameters = inspect.signature(estimator.fit).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def requesting_weights(estimator: Any) -> Any:
    """A copy in which each stage that takes weights requests them, unless its owner has said otherwise."""
    estimator = fresh(estimator)
    parts = [estimator, *estimator.get_params().values()] if hasattr(estimator, "get_params") else []
    with config_context(enable_metadata_routing=True):
        for part in filter(_is_estimator, parts):
            if hasattr(part, "set_fit_request") and has_fit_parameter(part, "sample_weight"):
                requests = getattr(part.get_metadata_routing(), "fit", None)
                if requests is not None and requests.requests.get("sample_weight") is None:
                    part.set_fit_request(sample_weight=True)
    return estimator


def require_prepared_validation(estimator: Any, params: Mapping[str, Any], *, transforms: bool) -> None:
    """Refuse validation rows that would reach the learner without passing the steps before it.

    `transforms` tells whether a pipeline's `transform_input` will be heeded.
    """
    for name, value in params.items():
        if value is not None and holds_validation_features(name):
            _require_prepared(estimator, own_name(name), transforms)


def _require_prepared(estimator: Any, name: str, transforms: bool) -> None:
    if isinstance(estimator, TransformedTargetRegressor):
        raise InputError(
            f"TransformedTargetRegressor would pass {name} on with its targets untransformed. Let the "
            "learner hold out its own validation rows, or train it yourself and use bestpoint.calibrate."
        )
    if isinstance(estimator, Pipeline) and has_head(estimator):
        listed = estimator.transform_input
        if listed is None or (len(listed) and not (transforms and name in listed)):
            raise InputError(
                f"{name} would skip the pipeline's earlier steps. Build the pipeline with transform_input="
                f"[{name!r}], or with transform_input=[] if you have transformed it."
                + ("" if transforms else " scikit-learn needs metadata routing for that.")
            )
    for member in [estimator.steps[-1][1]] if isinstance(estimator, Pipeline) else members(estimator):
        if hasattr(member, "predict") and not isinstance(estimator, Wrapper):  # a wrapper checks for itself
            _require_prepared(member, name, transforms)


def has_head(pipeline: Any) -> bool:
    """Whether any step comes before the learner."""
    return any(hasattr(step, "transform") for _, step in pipeline.steps[:-1])
