"""Fit a pipeline in two parts, so that the caller decides how its learner is trained."""

from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import process_routing

from bestpoint.inputs import Floats
from bestpoint.learners.composites import has_head, is_routing_on, weight_parameters
from bestpoint.learners.fit_params import holds_validation_features, map_validation, own_name


def fit_head(
    pipeline: Any, X: Any, y: Floats, w: Floats | None, params: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Fit the steps before the learner in place. Returns the learner's features and its `fit` parameters."""
    name = pipeline.steps[-1][0]
    head = Pipeline([*pipeline.steps[:-1], (name, "passthrough")], memory=pipeline.memory)
    if is_routing_on():
        given = dict(params) | ({} if w is None else {"sample_weight": w})
        for_head = {key: given[key] for key in head.get_metadata_routing().consumes("fit_transform", given)}
        for_learner = dict(process_routing(pipeline, "fit", **params)[name]["fit"])
        head.transform_input = pipeline.transform_input
    else:
        earlier = dict(pipeline.steps[:-1])
        for_head = {key: value for key, value in params.items() if key.partition("__")[0] in earlier}
        for_learner = {key.removeprefix(f"{name}__"): params[key] for key in params if key not in for_head}
        for_head |= {} if w is None else dict.fromkeys(weight_parameters(head), w)
    if not has_head(pipeline):
        return X, for_learner
    features = head.fit_transform(X, y, **for_head)
    pipeline.steps = [*head.steps[:-1], pipeline.steps[-1]]
    listed = pipeline.transform_input or ()
    return features, {
        key: _transformed(head, key, value) if own_name(key) in listed else value
        for key, value in for_learner.items()
    }


def _transformed(head: Any, name: str, value: Any) -> Any:
    if holds_validation_features(name):
        return map_validation(name, value, on_X=head.transform)
    return tuple(map(head.transform, value)) if isinstance(value, tuple) else head.transform(value)
