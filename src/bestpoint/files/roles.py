"""The headers that say what a column is for. Patterns are for `Wanted.obvious`, the surest first."""

import re

from bestpoint import header_words as words

_AMOUNT = words.AMOUNT
# These are too short to mean anything inside a longer name.
_SHORT_ACTUAL = "ytrue|act|ist|r[ée]el(?:le)?s?|r[ée]alis[ée]e?s?|real(?:es)?|факт"
_SHORT_PRED = "pred|ypred|yhat|fc|見込み?"
_DERIVED = (
    "err|accura|bias|%|variance|diff|delta|vs|ratio|abs|date|month|week|period|time|version|lag$|horizon|flag"
    "|lower|upper|(?:lo|hi)[0-9]|id$|name|type|model|method|owner|comment|note|status|fehler|abw|誤差|精度|[率差日月]"
    # Such as "Actual LY" and "Forecast YTD" belong to other periods than their row's.
    "|^[lp]y|(?:actuals?|forecast|fcst|sales|qty)[lp]y|[ymq]td|(?:last|prior|prev|previous)y(?:ea)?r|yearago"
    "|cumul|vorjahr|前年|昨年|累計"
)


def _number_patterns(word: str, short: str) -> tuple[str, ...]:
    return f"{word}|{short}", f"{_AMOUNT}*(?:{short}){_AMOUNT}*|(?!.*(?:{_DERIVED})).*(?:{word}).*"


ACTUAL = (*_number_patterns(words.ACTUAL, _SHORT_ACTUAL), "y")
PRED = (
    *_number_patterns(words.PRED, _SHORT_PRED),
    f"{_AMOUNT}*(?:plan|計画){_AMOUNT}*",
    f"{_AMOUNT}*consensus{_AMOUNT}*",
)
AMOUNT = (f"{_AMOUNT}+",)
FIGURE = ("(?:key)?figures?|measures?|kennzahl(?:en)?|指標",)
VERSION = (".*(?:version|scenario)|szenario|バージョン",)
KIND = (*VERSION, ".*(?:type?|kind)|category|variable|attribute|series|tipo|区分|種別")

YEAR = ("(?:fiscal|calendar)?year|fy|(?:geschäfts)?jahr|gj|année|año|anno|ano|jaar|rok|год|年度?|会計年度",)
FISCAL_YEAR = ("fiscalyear|fy|geschäftsjahr|gj|(?:会計)?年度",)
WEEK = (
    "(?:fiscal|calendar|iso)?week(?:no|number)?|wk|kw|(?:kalender)?woche"
    "|semaine|semana|settimana|tydzień|неделя|週|周",
)
QUARTER = ("(?:fiscal)?quarter|qtr|quartal|trimestre|四半期",)
MONTH = (
    "(?:fiscal|calendar|cal|target)?month|(?:kalender)?monat"
    "|mois|m[eê]s|mese|maand|miesiąc|месяц|月[度份]?|월",
)
TIME = (
    words.TARGET_TIME,
    "date(?:time)?|timestamp|datum|fecha|data|дата|日期|날짜|日付|日時|年月日|week(?:start|end)(?:ing)?(?:date)?",
    "(?:cal)?year/?(?:month|week)|yyyymm|(?:対象)?年月",
    *WEEK,
    *MONTH,
    "(?:fiscal)?p[ée]riod[eo]?|time|期間",
    *QUARTER,
)
ISSUED = (f"{words.ISSUE_TIME}|origin|vintage|(?:asof|snapshot)(?:date|time)?|作成日|予測日|予測時点",)
LAG = ("lag|(?:forecast)?horizon|ラグ",)
_CODE = "(?:id|no|nr|number|nummer|code|コード|番号)"
_ITEM = (
    "(?:item|sku|product|material|article|artikel|part|produkt|produit|producto|artículo|produto|prodotto"
    "|articolo|товар|品目|商品|製品|产品|物料|품목|제품)"
)
SERIES = (f"uniqueid|series(?:id)?|{_ITEM}{_CODE}|品番", _ITEM, f"{_ITEM}(?:name|名)|品名")
DESCRIPTION = (".*(?:desc|description|bezeichnung)|(?:material)?text|désignation|descripción",)
PLACE = (f"(?:store|shop|location|plant|customer|warehouse|filiale|werk|kunde|店舗?|拠点|得意先){_CODE}?",)
TOTAL = (
    "(?:grand|sub)?total[es]?|totaal|(?:zwischen|gesamt)?summe|gesamt|razem|итого|[合小総]計|[合总]计|합계",
)

_THOUSANDS = r"\b(?:1?000s?|k|thousands?|tsd)\b|千"
_UNITS = {
    "money": r"revenue|value|turnover|umsatz|wert|\b(?:eur|usd|jpy|gbp)\b|[$€£¥円額]|売上高",
    "a quantity": r"qty|quantity|units|volume|\bpcs\b|cases|menge|stück|数量|[個台]数",
}


def unit_of(name: str) -> str | None:
    """Whether a header says that its numbers are "money" or "a quantity", perhaps "in thousands"."""
    name = name.casefold().replace("_", " ")
    found = [unit for unit, signs in _UNITS.items() if re.search(signs, name)]
    scale = " in thousands" if re.search(_THOUSANDS, name) else ""
    return found[0] + scale if len(found) == 1 else None
