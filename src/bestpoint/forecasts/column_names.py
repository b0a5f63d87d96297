"""What the names of a table's columns say: quantile levels, the bounds of intervals, and members."""

import re
from collections.abc import Sequence

import numpy as np

from bestpoint.errors import InputError
from bestpoint.inputs import Floats, Labels
from bestpoint.wording import listed

_NUMBER = r"(?P<number>\d*[.,]?\d+)"
_MODEL = r"(?:(?P<model>.+?)[-_ ./]+)?"
_SIDE = r"(?P<side>lo|hi|lower|upper)"
INTERVALS = [
    re.compile(rf"{_MODEL}{_SIDE}[-_ .]?{_NUMBER}%?", re.IGNORECASE),
    re.compile(rf"(?:(?P<model>.+?)[-_ ]+)?(?P<number>0?[.,]\d+|\d+(?=%))%?[-_ ]{_SIDE}", re.IGNORECASE),
]
BOUNDS = [
    re.compile(rf"{_MODEL}{_SIDE}(?:[-_ .]?bound)?", re.IGNORECASE),
    re.compile(rf"{_SIDE}[-_ .]+(?P<model>.+)", re.IGNORECASE),
]
_MEMBER = r"samples?|members?|draws?|sim|simulation|path|ens|reali[sz]ation|scenario"
MEMBERS = [
    re.compile(rf"(?:(?P<series>.*)[-_ ])?(?P<word>{_MEMBER}|s|m)[-_ .]?\d+", re.IGNORECASE),
    re.compile(rf"(?P<word>{_MEMBER})[-_ .]?\d+[-_ .](?P<series>.+)", re.IGNORECASE),
]
QUANTILE = re.compile(
    rf"{_MODEL}(?:quantile|percentile|pct|ql|q|p)[-_ =]?{_NUMBER}%?"
    r"|(?:(?P<owner>.+?)[-_ ]+)?(?P<bare>0?[.,]\d+|\d+(?:[.,]\d+)?%)",
    re.IGNORECASE,
)
# The number after such a name, as in SES_0.1, is the method's parameter.
METHOD = re.compile(
    r"(?:.*[-_ ])?(?:s?es|des|ets|ew?ma|holt\w*|\w*smooth\w*|croston\w*|tsb|sba"
    r"|theta|ridge|lasso|elasticnet|alpha)",
    re.IGNORECASE,
)
NAMELESS_MIDDLES = ["(?i)median", "(?i)point[-_ .]?forecast"]
Levels = dict[str, float]  # by column


def quantile_columns(names: Sequence[str]) -> dict[str, Levels]:
    """Each model's quantile columns, such as 0.1, q10, sales_p90 or ETS-lo-80. A model can be nameless."""
    spellings: dict[str, dict[str, str]] = {}
    bounds: dict[str, dict[str, re.Match[str]]] = {}
    for name in names:
        if match := _first_match(INTERVALS, name):
            bounds.setdefault(match["model"] or "", {})[name] = match
    models = {model: _interval_levels(matches) for model, matches in bounds.items()}
    for name in (name for name in names if name not in models and not _first_match(INTERVALS, name)):
        if (match := QUANTILE.fullmatch(name)) and not METHOD.fullmatch(match["owner"] or ""):
            model = match["model"] or match["owner"] or ""
            spellings.setdefault(model, {})[name] = (match["number"] or match["bare"]).replace(",", ".")
    for model, spelled in spellings.items():
        if len(spelled) > 1 and not _counts_up(list(spelled.values())):
            models.setdefault(model, {}).update(_levels(spelled))
    return _with_middles(models, names)


def bound_columns(names: Sequence[str], coverage: float) -> dict[str, Levels]:
    """Each model's pair of columns such as yhat_lower and yhat_upper, whose names give no `coverage`."""
    models: dict[str, Levels] = {}
    for name in names:
        if match := _first_match(BOUNDS, name):
            models.setdefault(match["model"] or "", {})[name] = _bound(match, coverage)
    return _with_middles({model: pair for model, pair in models.items() if len(pair) == 2}, names)


def sample_columns(names: Sequence[str]) -> dict[str, list[str]]:
    """Each series' columns of members, such as draw_1 or north_s0. A series can be nameless."""
    found: dict[tuple[str, str], list[str]] = {}
    for name in names:
        if match := _first_match(MEMBERS, name):
            found.setdefault((match["series"] or "", match["word"].lower()), []).append(name)
    found = {key: columns for key, columns in found.items() if len(columns) > 1}
    by_series = {series: columns for (series, _), columns in found.items()}
    if len(by_series) == len(found):
        return by_series
    return {joined_name(key): columns for key, columns in found.items()}


def split_series(names: Sequence[str]) -> dict[str, list[str]]:
    """Columns that are known to be members, by series. There are several where the numbering starts again."""
    if len(found := sample_columns(names)) < 2:
        found = {}
        for name in names:
            found.setdefault(re.sub(r"[-_ .]?\d+$", "", name), []).append(name)
    numbered = [columns for columns in found.values() if len(columns) > 1]
    numbers = [
        re.findall(r"\d+", name.replace(series, "", 1))[-1:] for series in found for name in found[series]
    ]
    if len(numbered) < 2 or len(set(map(tuple, numbers))) == len(numbers):
        return {"": list(names)}
    if strays := [name for name in names if not any(name in columns for columns in numbered)]:
        raise InputError(f"The samples are of several series, and {listed(strays)} belongs to none of them.")
    return found


def level_of_each(column: Labels) -> Floats:
    """The levels in a long table's column: shares, or else 10, 10% or q10, as wide columns are named."""
    texts = {code: str(column.texts[code]).strip() for code in np.flatnonzero(np.bincount(column.codes))}
    texts = {code: "q50" if text.lower() == "median" else text for code, text in texts.items()}
    levels = np.full(len(column.values), np.nan)
    for code, text in texts.items():
        if re.fullmatch(r"\d*[.,]?\d+(?:e-\d+)?", text):
            levels[code] = float(text.replace(",", "."))
    if not (levels < 1).any():
        names = {code: re.sub(r"^(\d)", r"q\1", text) for code, text in texts.items()}
        named = quantile_columns(sorted(set(names.values()))).get("", {})
        if len(named) == len(set(names.values())):
            levels[list(names)] = [named[name] for name in names.values()]
    levels[[code for code, text in texts.items() if text == "q50"]] = 0.5
    return levels[column.codes]


def joined_name(name: object) -> str:
    """One name from the parts of a pandas column label, or from the text that Parquet holds for them."""
    if isinstance(name, str) and (match := re.fullmatch(r"\(('.*', .+)\)", name)):
        name = tuple(quoted or bare for quoted, bare in re.findall(r"'([^']*)'|([^', ]+)", match[1]))
    return "_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name)


def _first_match(patterns: Sequence[re.Pattern[str]], name: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.fullmatch(name) for pattern in patterns)), None)


def _interval_levels(bounds: dict[str, re.Match[str]]) -> Levels:
    """The numbers are coverages, as in lo-80 and hi-80; or levels, as in lower_2.5 and upper_97.5."""
    numbers = {name: float(match["number"].replace(",", ".")) for name, match in bounds.items()}
    lower = {numbers[name] for name, match in bounds.items() if match["side"].lower().startswith("lo")}
    upper = {numbers[name] for name, match in bounds.items() if not match["side"].lower().startswith("lo")}
    whole = 1 if max(numbers.values()) < 1 else 100
    if lower and upper and max(lower) < whole / 2 < min(upper):
        return {name: round(number / whole, 9) for name, number in numbers.items()}
    # Nixtla's libraries always write percent.
    in_percent = {name for name, number in numbers.items() if number >= 1 or re.search("-(?:lo|hi)-|%", name)}
    return {
        name: _bound(bounds[name], number / (100 if name in in_percent else 1))
        for name, number in numbers.items()
    }


def _bound(match: re.Match[str], coverage: float) -> float:
    return round(0.5 + (-coverage if match["side"].lower().startswith("lo") else coverage) / 2, 9)


def _with_middles(models: dict[str, Levels], names: Sequence[str]) -> dict[str, Levels]:
    """A model's own column is the middle of its intervals."""
    for model, levels in models.items():
        middles = [f"{re.escape(model)}[-_]median", re.escape(model)] if model else NAMELESS_MIDDLES
        middle = next((name for form in middles for name in names if re.fullmatch(form, name)), None)
        if middle and 0.5 not in levels.values():
            levels[middle] = 0.5
    return {model: levels for model, levels in models.items() if len(levels) > 1}


def _counts_up(numbers: list[str]) -> bool:
    """Whether they number members or quarters, as P1 to P50 and Q1 to Q4 do. 1 to 99 are percentiles."""
    if not all(number.isdigit() for number in numbers):
        return False
    values = sorted(map(int, numbers))
    return values[0] <= 1 and values == list(range(values[0], values[0] + len(values))) and values[-1] != 99


def _levels(spelled: dict[str, str]) -> Levels:
    """0.1 is a share and 10 or 2.5 a percentage, while 025 and 975 have lost their decimal point."""
    texts = spelled.values()
    shares = all(float(text.rstrip("%")) <= 1 and "%" not in text for text in texts)
    padded = all(len(text) == 3 and text.isdigit() for text in texts)
    by_hundred = padded and all(text.endswith("0") and int(text) < 100 for text in texts)  # p010, p090
    pointless = [text for text in texts if text.isdigit() and len(text) > 2 and (padded or text != "100")]

    def level(text: str) -> float:
        if text in pointless and not by_hundred:
            return float(f"0.{text}")
        return round(float(text.rstrip("%")) / (1 if shares else 100), 9)

    levels = {name: level(text) for name, text in spelled.items()}
    highest = max(levels.values())
    if (
        len(set(levels.values())) < len(levels)
        or highest > 1
        or (highest < 0.1 and all(text.isdigit() for text in texts))  # the quartiles q1 and q3
        or (pointless and any(len(text) == 1 for text in texts))  # is q5 beside q975 a half?
    ):
        raise InputError(
            f"The levels of the columns {listed(list(levels))} are not clear. "
            "Name them as shares, such as q0.25."
        )
    return levels
