"""The words by which a header says what its column holds, as patterns for its `plain_name`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

AMOUNT = (
    "(?:sales|demand|shipments?|qty|quantity|units|volume|values?|amount|revenue|absatz|umsatz|menge|wert"
    "|ventes?|ventas?|vendas?|vendite|valeur|valore?|販売|売上|需要|出荷|[数量値金額])"
)
ACTUAL = "actuals?|observed|consuntivo|realizado|werkelijk|実績|実測|实际|實際|실적"
PRED = (
    "forecast(?:s|ed)?|fcst|predicted|predictions?|progno[sz][ea]|pr[ée]visi[oó]n[es]?|previsão"
    "|pron[óo]stico|прогноз|予測|予想|预测|預測|예측"
)
TARGET_TIME = "ds|target(?:end)?date|validtime"
ISSUE_TIME = "cutoff|issued|(?:cutoff|issue|origin|init|forecast|reference)(?:date|time)"


def matching_names(names: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """The positions of the names that fit the first pattern that any fits. A unit, as "(EUR)", is ignored."""
    bare = [plain_name(re.sub(r"[(\[].*?[)\]]", "", folded(name))) for name in names]
    for pattern in patterns:
        if found := [position for position, name in enumerate(bare) if re.fullmatch(pattern, name)]:
            return found
    return []


@lru_cache(maxsize=8192)
def folded(name: str) -> str:
    """A name in lower case, with plain letters and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def plain_name(name: str) -> str:
    """A name without its case, spaces, and the marks that stand for spaces."""
    return re.sub(r"[\s_.\-\ufeff\u200b]", "", folded(name))
