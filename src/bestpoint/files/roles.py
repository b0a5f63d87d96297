"""The headers that say what a column is for. Patterns are for `Wanted.obvious`, the surest first."""

import re

_AMOUNT = (
    "(?:sales|demand|shipments?|qty|quantity|units|volume|values?|amount|revenue"
    "|absatz|umsatz|menge|wert|ventes|ventas|販売|売上|需要|出荷|[数量値金額])"
)
_ACTUAL = "actuals?|observed|実績|実測|实际|실적"
_PRED = (
    "forecast(?:s|ed)?|fcst|predicted|predictions?|prognose|pr[ée]visions?|pron[óo]stico|予測|予想|预测|예측"
)
# These are too short to mean anything inside a longer name.
_SHORT_ACTUAL = "ytrue|act|ist|r[ée]el(?:le)?s?|r[ée]alis[ée]e?s?|real(?:es)?"
_SHORT_PRED = "pred|ypred|yhat|fc|見込み?"
_DERIVED = (
    "err|accura|bias|%|variance|diff|delta|vs|ratio|abs|date|month|week|period|time|version|lag$|horizon|flag"
    "|lower|upper|(?:lo|hi)[0-9]|id$|name|type|model|method|owner|comment|note|status|fehler|abw|誤差|精度|[率差日月]"
)


def _number_patterns(word: str, short: str) -> tuple[str, ...]:
    return f"{word}|{short}", f"{_AMOUNT}*(?:{short}){_AMOUNT}*|(?!.*(?:{_DERIVED})).*(?:{word}).*"


ACTUAL = (*_number_patterns(_ACTUAL, _SHORT_ACTUAL), "y")
PRED = (*_number_patterns(_PRED, _SHORT_PRED), f"{_AMOUNT}*(?:plan|計画){_AMOUNT}*")
AMOUNT = (f"{_AMOUNT}+",)
FIGURE = ("(?:key)?figures?|measures?|kennzahl(?:en)?|指標",)

YEAR = ("(?:fiscal|calendar)?year|fy|(?:geschäfts)?jahr|gj|année|año|年度?|会計年度",)
FISCAL_YEAR = ("fiscalyear|fy|geschäftsjahr|gj|(?:会計)?年度",)
WEEK = ("(?:fiscal|calendar|iso)?week(?:no|number)?|wk|kw|(?:kalender)?woche|semaine|semana|週",)
QUARTER = ("(?:fiscal)?quarter|qtr|quartal|trimestre|四半期",)
MONTH = ("(?:fiscal|calendar|cal|target)?month|(?:kalender)?monat|mois|mes|月度?",)
TIME = (
    "ds|target(?:end)?date",
    "date(?:time)?|timestamp|datum|fecha|日付|日時|年月日|week(?:start|end)(?:ing)?(?:date)?",
    "(?:cal)?year/?(?:month|week)|yyyymm|(?:対象)?年月",
    *WEEK,
    *MONTH,
    "(?:fiscal)?p[ée]riod[eo]?|time|期間",
    *QUARTER,
)
ISSUED = (
    "cutoff|issued|origin|asof|snapshot|vintage"
    "|(?:cutoff|issue|origin|asof|snapshot|forecast|reference)(?:date|time)|作成日|予測日|予測時点",
)
LAG = ("lag|(?:forecast)?horizon|ラグ",)
_CODE = "(?:id|no|nr|number|nummer|code|コード|番号)"
_ITEM = "(?:item|sku|product|material|article|artikel|part|produkt|produit|producto|品目|商品|製品)"
SERIES = (f"uniqueid|series(?:id)?|{_ITEM}{_CODE}|品番", _ITEM, f"{_ITEM}(?:name|名)|品名")
PLACE = (f"(?:store|shop|location|plant|customer|warehouse|filiale|werk|kunde|店舗?|拠点|得意先){_CODE}?",)

_UNITS = {
    "money": r"revenue|value|turnover|umsatz|wert|\b(?:eur|usd|jpy|gbp)\b|[$€£¥円額]|売上高",
    "a quantity": r"qty|quantity|units|volume|\bpcs\b|cases|menge|stück|数量|[個台]数",
}


def unit_of(name: str) -> str | None:
    """Whether a header says that its numbers are "money" or "a quantity"."""
    found = [unit for unit, words in _UNITS.items() if re.search(words, name.casefold().replace("_", " "))]
    return found[0] if len(found) == 1 else None
