"""The part of a report that needs no statistics to read."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from bestpoint.calibration.summary import Summary
from bestpoint.evaluation.accuracy import Accuracy
from bestpoint.evaluation.calibrating import CalibratedRows
from bestpoint.evaluation.estimates import Z
from bestpoint.evaluation.words.layout import Grid, Section
from bestpoint.evaluation.words.phrases import ABSENT, amounts, scored, scored_apart
from bestpoint.evaluation.words.translations import phrases_in
from bestpoint.evaluation.worst import LISTED
from bestpoint.metrics import Metric
from bestpoint.observations import Observations
from bestpoint.wording import number, percent

if TYPE_CHECKING:
    from polars import DataFrame, Series

PERIODS_SHOWN, ITEMS_SHOWN, WORST_SHOWN, LAGS_SHOWN = 12, 5, 5, 6
LEVEL_TOTAL = 0.0005  # a smaller bias would print as 0.0%
MISLEADING_TOTAL = 0.05


class FirstPage:
    """Sections in one language. Those for which there is no table are left out."""

    def __init__(self, rows: Observations, metric: Metric, calibration: CalibratedRows, lang: str) -> None:
        self._rows, self._metric, self._calibration = rows, metric, calibration
        self._summary = calibration.calibrator.summary if calibration.calibrator else None
        self._phrases, self._space = phrases_in(lang), " " * (lang != "ja")

    def headline(self, score: float) -> Section:
        """One score before and after, the range of the gain, and the cost to the total."""
        summary = self._summary
        if summary is None or summary.before is None or summary.after is None:
            opening = self._say("unmeasured" if summary else "refused", score=self._score(score))
            return Section("", [opening, *self._extent(None)])
        kind = "blend " * bool(summary.baseline)
        parts: list[str | Grid] = [
            self._say(f"{kind}unchanged", name=summary.baseline, score=self._score(summary.before))
        ]
        if summary.changed:
            before, after = scored_apart(self._metric, summary.before, summary.after)
            has_gain = summary.after <= summary.before
            change = "raises" if has_gain == isinstance(self._metric, Accuracy) else "lowers"
            change = f"{kind}{change}" if has_gain else change
            baseline = summary.baseline and self._say("baseline", name=summary.baseline)
            parts = [
                self._say(change, before=before, after=after),
                self._join(baseline, self._range(summary)),
            ]
        parts += [self._total(summary), *self._extent(summary)]
        if summary.levels:
            body = [[name, *map(self._score, scores)] for name, scores in summary.levels.items()]
            parts += [self._say("levels"), Grid([*map(self._say, ("level", "before", "after"))], body)]
        return Section("", parts)

    def blend(self) -> list[Section]:
        """The weights, and the gain over the two simpler ways of using several forecasts."""
        summary = self._summary
        if not (summary and summary.changed and summary.rivals) or summary.after is None:
            return []
        best, average = summary.rivals["best single"], summary.rivals["average"]
        over_best, over_average = map(
            self._points, self._gains(best - summary.after, average - summary.after)
        )
        words = self._say(
            "rivals", after=self._score(summary.after), over_best=over_best, over_average=over_average
        )
        weights = dict(sorted(summary.weights.items(), key=lambda pair: -pair[1]))
        body = [[name, f"{weight:.0%}"] for name, weight in weights.items()]
        grid = Grid([self._say("forecast"), self._say("weight")], body, bars=list(weights.values()))
        return [Section(self._say("blend title"), [words, grid])]

    def periods(self, table: "DataFrame | None") -> list[Section]:
        if table is None or len(table) < 2:
            return []
        names = ["actual", "forecast", *["calibrated"] * self._calibration.has_change]
        latest, length = table.tail(PERIODS_SHOWN), table["periods"][0]
        cells = amounts(latest.select(names).to_numpy())
        grid = Grid(
            [self._say(name) for name in ("period", *names)],
            [[period, *line] for period, line in zip(latest["period"], cells, strict=True)],
            folded_as=self._say("latest periods"),
        )
        words = self._join(
            self._say("runs", periods=f"{length:,}") * (length > 1),
            self._say("calibrated later") * bool(len(names) > 2 and math.isnan(table["calibrated"][0])),
        )
        return [Section(self._say("periods title"), [words, grid], "periods")]

    def items(self, table: "DataFrame | None") -> list[Section]:
        if table is None or len(table) < 2 or not self._calibration.has_change:
            return []
        gains = table["gain"].to_numpy()
        better, worse = np.flatnonzero(gains > 0), np.flatnonzero(gains < 0)
        shown = np.append(better[:ITEMS_SHOWN], worse[-ITEMS_SHOWN:])
        shares = [f"{share:+.2%}" if math.isfinite(share) else ABSENT for share in gains[shown]]
        body = [
            [*map(self._label, labels), self._score(before), self._score(after), share]
            for (*labels, _, before, after, _), share in zip(table[shown].iter_rows(), shares, strict=True)
        ]
        header = [*self._rows.groups, *map(self._say, ("before", "after", "saves"))]
        words = self._say(
            "items", count=f"{len(table):,}", better=f"{len(better):,}", worse=f"{len(worse):,}"
        )
        grid = Grid(header, body, len(self._rows.groups), bars=gains[shown].tolist())
        return [Section(self._say("items title"), [words, grid])]

    def value_added(self, table: "DataFrame | None") -> list[Section]:
        if table is None or table.is_empty():
            return []
        whole, *lags = table.partition_by("lag", maintain_order=True)
        unit = self._say("in points") * self._metric.percent
        steps = {self._say("over naive"): whole["added_to_naive"]}
        if len(whole) > 2:
            # A blend comes from all the versions, so it is not set against the last of them.
            count = len(self._rows.predictions)
            shown_steps = whole["added_to_previous"].head(count + 1 if count > 1 else len(whole))
            steps[self._say("over previous")] = shown_steps.extend_constant(
                None, len(whole) - len(shown_steps)
            )
        parts: list[str | Grid] = [
            self._say("value added", naive=self._score(whole["value"][0]), unit=unit),
            self._gains_of_versions(steps),
        ]
        if len(lags) > 1:
            shown = np.unique(np.linspace(0, len(lags) - 1, LAGS_SHOWN).round().astype(int))
            columns = {self._say("lag", lag=lags[k]["lag"][0]): lags[k]["added_to_naive"] for k in shown}
            parts += [self._say("by lag"), self._gains_of_versions(columns)]
        return [Section(self._say("value added title"), parts)]

    def worst_rows(self, table: "DataFrame", shares: "DataFrame") -> list[Section]:
        if table.is_empty():
            return []
        sentences = [
            self._say(
                "worst row" if count == 1 else "worst rows" if count == LISTED else "worst part",
                count=count,
                part=f"{part:.0%}",
                share=self._share(share),
            )
            for count, part, share in shares.iter_rows()
        ]
        names = [*self._rows.groups, *[self._say("period")] * bool(self._rows.time)]
        body = [
            [*map(self._label, labels), _amount(y), _amount(p), self._share(share)]
            for _, y, p, share, *labels in table.head(WORST_SHOWN).iter_rows()
        ]
        grid = Grid([*names, *map(self._say, ("actual", "forecast", "share"))], body, len(names))
        return [
            Section(
                self._say("worst title"),
                [self._join(*sentences, self._say("repeats") * bool(self._rows.issued)), grid],
            )
        ]

    def _gains_of_versions(self, columns: "Mapping[str, Series]") -> Grid:
        """Each column has the naive forecast first, then the versions, then any calibrated forecast."""
        gains = np.column_stack([column.to_numpy()[1:] for column in columns.values()])
        cells = amounts(gains * (100 if self._metric.percent else 1), digits=3, sign="+")
        names = [*self._rows.predictions, self._say("calibrated")]
        body = [[name, *line] for name, line in zip(names, cells, strict=False)]
        return Grid([self._say("version"), *columns], body)

    def _range(self, summary: Summary) -> str:
        gain, error = summary.gain, summary.uncertainty
        if gain is None or error is None or not math.isfinite(error):
            return ""
        size, low, high = self._gains(gain, gain - Z * error, gain + Z * error)
        words = self._say("range", gain=self._points(size), low=low, high=self._points(high))
        return self._join(words, self._say("could be none") * (0 < gain < Z * error))

    def _total(self, summary: Summary) -> str:
        if summary.bias_before is None or summary.bias_after is None:
            return ""
        before, after = (
            self._say(
                "right" if abs(bias) < LEVEL_TOTAL else "high" if bias > 0 else "low",
                share=percent(abs(bias)),
            )
            for bias in (summary.bias_before, summary.bias_after)
        )
        if not summary.changed or before == after:
            return self._say("total", before=before)
        misleads = abs(summary.bias_after) > max(MISLEADING_TOTAL, abs(summary.bias_before))
        return self._join(
            self._say("total changes", before=before, after=after), self._say("do not add") * misleads
        )

    def _extent(self, summary: Summary | None) -> list[str]:
        """Which rows the scores are over: those that the `summary` was measured on, or else all."""
        rows, counts = self._rows, {"rows": f"{len(self._rows):,}"}
        reasons = ", ".join(
            f"{self._phrases.get(why, why)}: {count:,}" for why, count in rows.skipped.items()
        )
        skipped = reasons and self._say("left out", reasons=reasons)
        if summary is None:
            return [self._say("all rows", **counts), skipped]
        return [
            self._say("replayed" if rows.time else "held out", tested=f"{summary.rows:,}", **counts),
            self._say("outliers", count=len(summary.left_out)) * bool(summary.left_out),
            skipped,
        ]

    def _gains(self, *differences: float) -> list[str]:
        """Differences of scores, all with the same decimals."""
        values = np.array([differences]) * (100 if self._metric.percent else 1)
        return amounts(values, digits=2 + bool(abs(values).max() >= 10))[0]

    def _points(self, gain: str) -> str:
        return self._say("points", size=gain) if self._metric.percent else gain

    def _score(self, score: float | None) -> str:
        if score == math.inf:
            return self._say("undefined")
        return ABSENT if score is None else scored(self._metric, score)

    def _share(self, share: float) -> str:
        if 0 < share < 0.001:
            return self._say("tiny share") if share < 0.0001 else f"{share:.2%}"
        return percent(share)

    def _label(self, text: str | None) -> str:
        return self._say("blank") if text is None else text

    def _say(self, key: str, **figures: object) -> str:
        return self._phrases[key].format(
            metric=self._phrases.get(self._metric.label, self._metric.label), **figures
        )

    def _join(self, *sentences: str) -> str:
        return self._space.join(filter(None, sentences))


def _amount(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e12 else number(value)
