"""What a column is for, as far as its name tells. A role is patterns for a `plain_name`, the surest first."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache

from bestpoint.errors import InputError
from bestpoint.questions import ask, setting
from bestpoint.wording import listed

_AMOUNT = (
    "(?:sales|demand|shipments?|qty|quantity|units|volume|values?|amount|revenue|absatz|umsatz|menge|wert"
    "|ventes?|ventas?|vendas?|vendite|valeur|valore?|販売|売上|需要|出荷|[数量値金額])"
)
_ACTUAL = "actuals?|observed|consuntivo|realizado|werkelijk|実績|実測|实际|實際|실적"
_PRED = (
    "forecast(?:s|ed)?|fcst|predicted|predictions?|progno[sz][ea]|pr[ée]visi[oó]n[es]?|previsão"
    "|pron[óo]stico|прогноз|予測|予想|预测|預測|예측"
)
_TARGET_TIME = "ds|target(?:end)?date|targettime(?:stamp)?|validtime"
_ISSUE_TIME = (
    "cutoff|(?:forecast)?issued(?:at|on)?|(?:cutoff|issue|origin|init|forecast|reference)(?:date|time)"
)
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


def _number_patterns(word: str, short: str, *others: str) -> tuple[str, ...]:
    within = "|".join([word, *others])
    return f"{word}|{short}", f"{_AMOUNT}*(?:{short}){_AMOUNT}*|(?!.*(?:{_DERIVED})).*(?:{within}).*"


ACTUAL = (*_number_patterns(_ACTUAL, _SHORT_ACTUAL), "y")
PRED = (
    *_number_patterns(_PRED, _SHORT_PRED, "consensus"),
    f"{_AMOUNT}*(?:plan|計画){_AMOUNT}*",
)
AMOUNT = (f"{_AMOUNT}+",)
SOLD = (".*(?:sold|sales|shipped|ship|demand|orders?|ordered|consum|usage|true|truth|obs|real|販売|出荷).*",)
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
    _TARGET_TIME,
    "date(?:time)?|timestamp|datum|fecha|data|дата|日期|날짜|日付|日時|年月日|week(?:start|end)(?:ing)?(?:date)?",
    "(?:cal)?year/?(?:month|week)|yyyymm|(?:対象)?年月",
    *WEEK,
    *MONTH,
    "(?:fiscal)?p[ée]riod[eo]?|time|期間",
    *QUARTER,
)
ISSUED = (f"{_ISSUE_TIME}|origin|vintage|(?:asof|snapshot)(?:date|time)?|作成日|予測日|予測時点",)
LAG = ("(?:forecast)?(?:lag|horizon)|(?:days|weeks|months|periods|steps)ahead|ラグ",)
_CODE = "(?:id|no|nr|number|nummer|code|コード|番号)"
_ITEM = (
    "(?:item|sku|product|material|article|artikel|part|produkt|produit|producto|artículo|produto|prodotto"
    "|articolo|товар|品目|商品|製品|产品|物料|품목|제품)"
)
SERIES = (f"uniqueid|series(?:id)?|{_ITEM}{_CODE}|品番", _ITEM, f"{_ITEM}(?:name|名)|品名")
DESCRIPTION = (".*(?:desc|description|bezeichnung)|(?:material)?text|désignation|descripción",)
PLACE = (f"(?:store|shop|location|plant|customer|warehouse|filiale|werk|kunde|店舗?|拠点|得意先){_CODE}?",)
LABELS = (*SERIES, *PLACE, *TIME, *YEAR, *ISSUED, *LAG, f"{_CODE}|index|unnamed.*|column[0-9]+")
TOTAL = (
    "(?:grand|sub)?total[es]?|totaal|(?:zwischen|gesamt)?summe|gesamt|razem|итого|[合小総]計|[合总]计|합계",
)

# A table of quantiles or samples takes every other column for a key, so only plain names count there.
_OUTCOME, _VALUE = f"(?:{_ACTUAL}|ytrue)", f"(?:{_PRED}|pred|ypred|yhat)"
OUTCOME = (
    _OUTCOME,
    f"{_AMOUNT}*{_OUTCOME}{_AMOUNT}*",
    "y",
    "obs|observation|outcome|truth|(?:true|oracle)value",
)
VALUE = ("value", _VALUE, f"{_AMOUNT}*{_VALUE}{_AMOUNT}*")
OUTCOME_TIME = (_TARGET_TIME, "date|datetime|timestamp|time")
ISSUE_TIME = (_ISSUE_TIME,)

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


def item_in(name: str) -> str | None:
    """The item in such as "Tea Actual" or "forecast_north". A unit or a total is no item."""
    short = f"(?<![a-z])(?:{_SHORT_ACTUAL}|{_SHORT_PRED})(?![a-z])"
    words, edge = f"{_ACTUAL}|{_PRED}|{short}", r"[\s_:/().-]*"
    found = re.fullmatch(f"(?i)(?:{words}){edge}(?P<item>.+?){edge}", name) or re.fullmatch(
        f"(?i)(?P<item>.+?){edge}(?:{words}){edge}", name
    )
    others = [*AMOUNT, *TOTAL, f"(?:{_DERIVED}).*", words, "s|ed"]
    if not found or unit_of(found["item"]) or is_obvious([found["item"]], others):
        return None
    return found["item"]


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


def as_list(names: str | Sequence[str] | None) -> list[str]:
    """A setting that takes one name or several."""
    return [names] if isinstance(names, str) else list(names or ())


def is_obvious(names: Sequence[str], patterns: Sequence[str]) -> bool:
    """Whether any of the headers `names` fits one of the patterns."""
    return bool(matching_names(names, patterns))


@dataclass(frozen=True)
class Wanted:
    """The column for the setting `role`: the one called `name`, or else the one with an `obvious` header."""

    role: str
    name: str | None = None
    obvious: Sequence[str] = ()

    def positions(self, header: Sequence[str]) -> list[int]:
        if self.name is None:
            return matching_names(header, self.obvious)
        for spelling in (str, folded, plain_name):
            key = spelling(self.name)
            if key and (found := [i for i, cell in enumerate(header) if spelling(cell) == key]):
                return found
        return []

    def rivals(self, header: Sequence[str]) -> list[str]:
        """Every name that fits any of the `obvious` patterns."""
        found = {position for pattern in self.obvious for position in matching_names(header, [pattern])}
        return [header[position] for position in sorted(found)]

    def find(self, names: Sequence[str], where: str = "The table") -> str | None:
        """The one name that fits. None if no name was given and none is obvious."""
        found = [names[position] for position in self.positions(names)]
        if len(found) > 1:
            raise ask(f"{where}: {listed(found)} could each be meant.", self.role, found)
        if not found and self.name is not None:
            close = "".join(f' Did you mean "{name}"?' for name in get_close_matches(self.name, names, n=1))
            purpose = f" for {setting(self.role)}" if self.role else ""
            raise InputError(f'{where} has no column "{self.name}"{purpose}.{close} It has {listed(names)}.')
        return next(iter(found), None)
