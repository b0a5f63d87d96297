"""The quantile levels that the names of wide columns stand for."""

import re
from collections.abc import Sequence

from bestpoint.errors import InputError
from bestpoint.files.headers import listed

_NUMBER = r"(?P<number>\d*[.,]?\d+)"
_MODEL = r"(?:(?P<model>.+?)[-_ ./]+)?"
INTERVAL = re.compile(rf"{_MODEL}(?P<side>lo|hi|lower|upper)[-_ .]?{_NUMBER}%?", re.IGNORECASE)
QUANTILE = re.compile(
    rf"{_MODEL}(?:quantile|percentile|pct|ql|q|p)[-_ =]?{_NUMBER}%?"
    r"|(?:(?P<owner>.+?)[-_ ]+)?(?P<bare>0?[.,]\d+|\d+(?:[.,]\d+)?%)",
    re.IGNORECASE,
)
NAMELESS_MIDDLES = ["(?i)median", "(?i)point[-_ .]?forecast"]
Levels = dict[str, float]  # by column


def quantile_columns(names: Sequence[str]) -> dict[str, Levels]:
    """Each model's quantile columns, such as 0.1, q10, sales_p90 or ETS-lo-80. A model can be nameless."""
    models: dict[str, Levels] = {}
    spellings: dict[str, dict[str, str]] = {}
    for name in names:
        if match := INTERVAL.fullmatch(name):
            coverage = float(match["number"].replace(",", "."))
            half = coverage / (2 if coverage < 1 else 200)
            level = 0.5 - half if match["side"].lower().startswith("lo") else 0.5 + half
            models.setdefault(match["model"] or "", {})[name] = round(level, 9)
        elif match := QUANTILE.fullmatch(name):
            model = match["model"] or match["owner"] or ""
            spellings.setdefault(model, {})[name] = (match["number"] or match["bare"]).replace(",", ".")
    for model, spelled in spellings.items():
        if len(spelled) > 1 and not _counts_up(list(spelled.values())):
            models.setdefault(model, {}).update(_levels(spelled))
    for model, levels in models.items():
        # A model's own column is the middle of its intervals.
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
