"""The words of a report's first page, in each language. A phrase's figures are filled in by name."""

from bestpoint.errors import InputError

LANGUAGES = ("en", "ja")

_PHRASES = {
    "title": ("Report on {name}, judged on {metric}", "{name}の評価（指標：{metric}）"),
    "lowers": (
        "Calibration lowers {metric} from {before} to {after}.",
        "補正により、{metric}は{before}から{after}に下がります。",
    ),
    "blend lowers": (
        "Blending and calibration lower {metric} from {before} to {after}.",
        "予測の組み合わせと補正により、{metric}は{before}から{after}に下がります。",
    ),
    "blend raises": (
        "Blending and calibration raise {metric} from {before} to {after}.",
        "予測の組み合わせと補正により、{metric}は{before}から{after}に上がります。",
    ),
    "accuracy": ("accuracy", "予測精度"),
    "baseline": (
        "The starting figure is that of the best single forecast, currently {name}.",
        "比較の基準は、単独で最も良い予測（現時点では{name}）です。",
    ),
    "blend unchanged": (
        "Use {name} as it is: blending and calibration bring no reliable gain. {metric} is {score}.",
        "{name}をこのままお使いください。組み合わせや補正による確かな改善は見込めません。{metric}は{score}です。",
    ),
    "raises": (
        "Calibration raises {metric} from {before} to {after}.",
        "補正により、{metric}は{before}から{after}に上がります。",
    ),
    "unchanged": (
        "Keep the forecasts as they are: calibration brings no reliable gain. {metric} is {score}.",
        "予測はこのままお使いください。補正による確かな改善は見込めません。{metric}は{score}です。",
    ),
    "unmeasured": (
        "{metric} is {score}. There are too few rows to measure what calibration would gain.",
        "{metric}は{score}です。行数が少ないため、補正の効果は測定できません。",
    ),
    "refused": (
        "{metric} is {score}. These forecasts cannot be calibrated; the details below say why.",
        "{metric}は{score}です。この予測は補正できません。理由は後半の詳細（英語）にあります。",
    ),
    "undefined": ("undefined", "計算不能"),
    "points": ("{size} points", "{size}ポイント"),
    "range": (
        "The gain is {gain}, with a likely range (95%) of {low} to {high}.",
        "改善幅は{gain}で、見込まれる範囲（95%）は{low}～{high}です。",
    ),
    "could be none": (
        "That range includes no gain at all.",
        "この範囲には、改善しない場合も含まれます。",
    ),
    "total changes": (
        "The forecasts' total goes from {before} to {after}.",
        "予測の合計を実績と比べると、補正前は{before}、補正後は{after}です。",
    ),
    "total": ("The forecasts' total is {before}.", "予測の合計は、実績と比べて{before}です。"),
    "high": ("{share} too high", "{share}の過大"),
    "low": ("{share} too low", "{share}の過小"),
    "right": ("about right", "ほぼ同じ"),
    "do not add": (
        "That is the cost of the gain: do not add the calibrated forecasts up for a budget.",
        "これが改善の代償です。補正後の予測を合計して予算に使うことは避けてください。",
    ),
    "replayed": (
        "Measured on {tested} of {rows} rows, each calibrated with only the actuals known at the time.",
        "全{rows}行のうち{tested}行で測定しました。各行の補正には、予測した時点で判明していた実績だけを使っています。",
    ),
    "held out": (
        "Measured on {tested} of {rows} rows, each calibrated by a fit that did not see it.",
        "全{rows}行のうち{tested}行で測定しました。各行の補正には、その行の実績を使っていません。",
    ),
    "all rows": ("Rows: {rows}.", "対象は{rows}行です。"),
    "left out": ("Some rows are left out ({reasons}).", "除外した行があります（{reasons}）。"),
    "outliers": (
        "The scores leave out the rows that would own most of the error ({count}). They are listed below.",
        "誤差の大半を占める{count}行は、評価から除いています。該当する行は下の表にあります。",
    ),
    "levels": ("The score is the mean of those at these levels:", "評価は、次の各集計単位での値の平均です。"),
    "level": ("level", "集計単位"),
    "blend title": ("The blend", "予測の組み合わせ"),
    "rivals": (
        "The calibrated blend scores {after}. That is {over_average} better than the plain average of the "
        "forecasts, and {over_best} better than the best single one, chosen without hindsight.",
        "組み合わせて補正した結果は{after}です。予測の単純平均より{over_average}、"
        "各時点で選んだ単独で最も良い予測より{over_best}改善します。",
    ),
    "weight": ("weight", "重み"),
    "zero actual": ("zero actual", "実績がゼロ"),
    "missing": ("missing", "欠損"),
    "zero weight": ("zero weight", "重みがゼロ"),
    "periods title": ("Totals by period", "期間別の合計"),
    "runs": (
        "Each point is the mean total of up to {periods} periods.",
        "各点は、最大{periods}期間の合計の平均です。",
    ),
    "calibrated later": (
        "The first periods are for learning, so the calibrated line starts later.",
        "最初の期間は学習に使うため、補正後の線は途中から始まります。",
    ),
    "latest periods": ("The figures of the latest periods", "直近の期間の数値"),
    "period": ("period", "期間"),
    "total axis": ("total", "合計"),
    "actual": ("actual", "実績"),
    "forecast": ("forecast", "予測"),
    "calibrated": ("calibrated", "補正後"),
    "items title": ("The items that gain and lose most", "改善・悪化が大きい項目"),
    "items": (
        "Calibration helps {better} of the {count} items, and hurts {worse}. "
        "The table has each one's {metric}, and the share of the whole error that it saves.",
        "{count}項目のうち、{better}項目が改善し、{worse}項目が悪化します。"
        "表は、各項目の{metric}と、誤差全体を何%減らすかを示します（マイナスは増加）。",
    ),
    "before": ("before", "補正前"),
    "after": ("after", "補正後"),
    "saves": ("error saved", "誤差の削減"),
    "blank": ("(missing)", "（空欄）"),
    "value added title": ("Value added", "予測の付加価値（FVA）"),
    "value added": (
        "A naive forecast, which repeats the last actual known, scores {naive} on {metric}. "
        "The table shows how much each version takes off that{unit}. Plus is better.",
        "直近の実績をそのまま使うナイーブ予測の{metric}は{naive}です。"
        "表は、各版がそこから誤差をどれだけ減らしたかを示します{unit}。プラスが改善です。",
    ),
    "in points": (", in points", "（単位：ポイント）"),
    "version": ("version", "版"),
    "by lag": (
        "Over the naive forecast, by the number of periods ahead:",
        "何期先の予測かで分けた、ナイーブ予測に対する改善です。",
    ),
    "over naive": ("over naive", "対ナイーブ"),
    "over previous": ("over the line above", "上の行との差"),
    "lag": ("lag {lag}", "{lag}期先"),
    "worst title": ("The rows that own the error", "誤差の大きい行"),
    "worst row": (
        "Before calibration, the worst row owns {share} of the whole error.",
        "補正前の予測では、最も外れた1行が誤差全体の{share}を占めます。",
    ),
    "worst rows": ("The worst {count} rows own {share}.", "上位{count}行では{share}です。"),
    "worst part": ("The worst {part} of the rows own {share}.", "上位{part}の行では{share}です。"),
    "repeats": (
        "An actual that was forecast several times can appear more than once.",
        "同じ実績に複数の予測がある場合は、別の行として数えます。",
    ),
    "share": ("share", "割合"),
    "tiny share": ("under 0.01%", "0.01%未満"),
    "details title": ("For the statistician", "統計の詳細（英語）"),
}


def phrases_in(lang: str) -> dict[str, str]:
    if lang not in LANGUAGES:
        raise InputError(f"lang must be one of {', '.join(LANGUAGES)}, not {lang!r}.")
    return {key: texts[LANGUAGES.index(lang)] for key, texts in _PHRASES.items()}
