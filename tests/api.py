"""The public names, and the page that is made from their docstrings. `python tests/api.py` writes it."""

import ast
import inspect
import re
import textwrap
from functools import cached_property
from importlib import import_module
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/api.md"
BOOSTERS = [
    f"learners.{library}.{name}"
    for library in ("lightgbm", "xgboost", "catboost")
    for name in ("train", "objective", "eval_metric")
]
PLOTS = ["bias", "losses", "murphy", "optimal_curves", "periods", "reliability"]
CHAPTERS = {
    "Calibration": ["calibrate", "load", "Calibrator", "Calibrators", "Summary"],
    "Metrics and scores": [
        *("metric", "Metric", "score", "metrics.scores.Score", "score_by"),
        *("value_added", "naive_scales", "isotonic"),
    ],
    "Probabilistic forecasts": [
        *("optimum", "optimum_by", "expected_loss", "Quantiles", "forecasts.Ensemble"),
        *("forecasts.fit_lognormal", "backtest", "evaluation.backtesting.Backtest"),
    ],
    "Diagnosis": [
        *("diagnose", "evaluation.Diagnosis", "compare", "evaluation.Comparison", "evaluation.Estimate"),
        *("report.write_report", *(f"report.plot_{name}" for name in PLOTS)),
    ],
    "Learners": ["CalibratedRegressor", "MetricRegressor", "scorer", *BOOSTERS],
    "Files": ["read", "Dataset", "read_forecasts", "forecasts.ForecastTable", "files.options.ReadOptions"],
    "Jobs on files": ["calibrate_file", "apply_file", "score_file", "optimum_file"],
    "Errors": [
        "QuestionError",
        "questions.Question",
        "BestpointError",
        *(f"errors.{kind}Error" for kind in ("Input", "Row", "Metric", "NoOptimum", "Storage")),
        "BestpointWarning",
    ],
}
NAMES = [name for names in CHAPTERS.values() for name in names]

# Members that serve bestpoint's other packages, or scikit-learn. Every other member is public.
FORECAST_PROTOCOL = "batches check describe given_at laws locate read remarks size why_not"
ESTIMATOR_PROTOCOL = "estimator_ feature_names_in_ get_metadata_routing n_features_in_"
INTERNAL = {
    "Calibrator": "predictor",
    "Metric": "as_weighted finish isotonic optimum require_finite scale shift solve terms "
    "total_reveals_bad_rows",
    "Score": "over",
    "Estimate": "between",
    "Quantiles": FORECAST_PROTOCOL,
    "Ensemble": FORECAST_PROTOCOL,
    "CalibratedRegressor": ESTIMATOR_PROTOCOL,
    "MetricRegressor": ESTIMATOR_PROTOCOL,
    "ForecastTable": "clocks errors_at_rows numbers of parameters with_points",
}
INTRODUCTION = """\
# API reference

Every public name, from its docstring. `python tests/api.py` writes this page, and the tests run its examples.
They assume that the name which they describe is imported, and NumPy as `np`.

| type | meaning |
|---|---|
| `Values` | A list, array, series or tensor, with a value for each row. |
| `Frame` | A dataframe of pandas, Polars, Arrow, DuckDB, Dask or Spark, or a mapping from names to columns. |
| `Column` | `Values`, or the name of a column of `data`. |
| `Columns` | One column, a list of columns or names, a frame, or an array with two dimensions. |
| `MetricLike` | A [name, a formula or a function](metrics.md), or a `Metric`. |
| `JsonObject` | A dict that `json.dumps` takes. |
| `Regressor` | An estimator with the `fit` and `predict` of scikit-learn. |
| `Floats` | A NumPy array of float64. |
| `FrameT`, `ResultFrame` | A dataframe of the library that the input came from. |
"""


def find(name):
    module, _, last = f"bestpoint.{name}".rpartition(".")
    return getattr(import_module(module), last)


def members(owner):
    """The public methods and the public properties of a class, each by name."""
    methods, properties = {}, {}
    internal = INTERNAL.get(owner.__name__, "").split()
    for name in dir(owner) if inspect.isclass(owner) else []:
        member = inspect.getattr_static(owner, name)
        function = getattr(member, "fget", None) or getattr(member, "func", None) or getattr(owner, name)
        is_ours = str(getattr(function, "__module__", "")).startswith("bestpoint")
        if is_ours and inspect.isroutine(function) and name[0] != "_" and name not in internal:
            (properties if isinstance(member, property | cached_property) else methods)[name] = function
    return methods, properties


def sections(documented):
    """The parts of a numpydoc docstring by their headings. The opening text has the heading ""."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(documented) or "", flags=re.M)
    return {title: text.strip() for title, text in zip(["", *parts[1::2]], parts[::2], strict=True)}


def definition(documented):
    """The signature as its source spells it, or None for a class that users do not construct."""
    if inspect.isclass(documented) and "Parameters" not in sections(documented):
        return None
    node = ast.parse(textwrap.dedent(inspect.getsource(documented))).body[0]
    if isinstance(node, ast.ClassDef):
        fields = ", ".join(ast.unparse(line) for line in node.body if isinstance(line, ast.AnnAssign))
        written = [line for line in node.body if getattr(line, "name", "") == "__init__"]
        node = (written or ast.parse(f"def __init__({fields}) -> None: ...").body)[0]
    node.args.args = [argument for argument in node.args.args if argument.arg not in ("self", "cls")]
    return node


def entries(text):
    """Each entry of a section such as Parameters, as its names, its type and its description."""
    for head, body in re.findall(r"^(\S.*)((?:\n +.*)*)", text, flags=re.M):
        names, _, kind = head.partition(" : ")
        yield names, kind, " ".join(body.split())


def signature(name, node):
    result = "" if node.name == "__init__" else f" -> {ast.unparse(node.returns)}"
    text = f"{name}({ast.unparse(node.args)}){result}".replace("types.", "").replace("=", " = ")
    unbroken = re.sub(r"(?<!,) ", "\0", re.sub(r"(: |-> )'(.*?)'", r"\1\2", text))
    lines = textwrap.fill(unbroken, 100, subsequent_indent="    ", break_on_hyphens=False)
    return "```text\n" + lines.replace("\0", " ") + "\n```"


def bullet(names, kind, description):
    return f"- `{names}`" + (f" ({kind})" if kind else "") + (f": {description}" if description else "")


def describe(name, documented, heading):
    methods, properties = members(documented)
    node = definition(documented)
    blocks = [f"{heading} {name}", *([signature(name, node)] if node else [])]
    for title, text in sections(documented).items():
        if title == "Examples":
            blocks.append(f"```pycon\n{text}\n```")
        elif title in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
            blocks += [f"**{title}**", "\n".join(bullet(*entry) for entry in entries(text))]
        else:
            blocks.append(f"**{title}.** {text}" if title else text)
    if properties:
        texts = {key: " ".join(sections(function)[""].split()) for key, function in properties.items()}
        blocks += ["**Properties**", "\n".join(bullet(key, "", text) for key, text in texts.items())]
    for key, method in methods.items():
        blocks.append(describe(f"{documented.__name__}.{key}", method, "####"))
    return "\n\n".join(blocks)


def link(name):
    """Headings that differ only in case, as those of metric and Metric do, get numbered anchors."""
    earlier = sum(other.lower() == name.lower() for other in NAMES[: NAMES.index(name)])
    return f"[{name}](#bestpoint{name.replace('.', '').lower()}{f'-{earlier}' if earlier else ''})"


def page():
    index = ["| topic | names |", "|---|---|"]
    chapters = []
    for title, names in CHAPTERS.items():
        index.append(f"| {title} | {', '.join(map(link, names))} |")
        chapters += [f"## {title}", *(describe(f"bestpoint.{name}", find(name), "###") for name in names)]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(index), *chapters]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
