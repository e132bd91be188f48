"""Evidence over time, and from serving."""

from collections.abc import Sequence
from itertools import groupby

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.launch import Period, Timeline
from diagnose.render.blocks import Block, Exhibit, Plot, Style, TableBlock, Trace, box, figures, table
from diagnose.render.scale import Axis, auc_axis, band_axis, share_axis
from diagnose.render.tiles import weighting
from diagnose.wording.catalogue import DASH, Wording, clip, show


def _clearly_below(gap: Estimate | Missing) -> bool:
    return isinstance(gap, Estimate) and gap.high is not None and gap.high < 0


def _time_axis(over_time: Timeline, say: Wording) -> Axis:
    unit = over_time.unit
    return band_axis(say(f"unit.{unit}"), [_short_date(period.start, unit) for period in over_time.periods])


def _dots(
    values: Sequence[float | Missing], chosen: Sequence[bool] | None = None
) -> list[tuple[float, Estimate]]:
    return [
        (at, Estimate(value))
        for at, value in enumerate(values)
        if not isinstance(value, Missing) and (chosen is None or chosen[at])
    ]


def _line(name: str, style: Style, values: Sequence[float | Missing]) -> Trace:
    return Trace(name, style, lines=[[(at, dot.value) for at, dot in _dots(values)]])


def _marked(values: Sequence[float], odd: Sequence[bool], say: Wording) -> list[Trace]:
    return [
        Trace(say("timeline.main"), dots=_dots(values, [not one for one in odd])),
        Trace(say("timeline.odd"), "second", dots=_dots(values, odd)),
    ]


def psi_over_time(facts: Facts, say: Wording) -> list[Block]:
    if not (facts.timeline and (moved := facts.shift) and moved.periods):
        return []
    series = _marked([one.psi for one in moved.periods], [one in moved.odd for one in moved.periods], say)
    y = Axis("PSI", include=(0, 0.1), floor=0)
    return [Plot(say("timeline.psi"), _time_axis(facts.timeline, say), y, series)]


def pass_rate_over_time(facts: Facts, say: Wording) -> list[Block]:
    if not (facts.timeline and (decided := facts.decision) and (periods := decided.periods)):
        return []
    series = _marked([one.pass_rate for one in periods], [one in decided.odd for one in periods], say)
    series.append(_line(say("column.baseline"), "guide", [one.baseline_pass_rate for one in periods]))
    y = share_axis(say("column.pass_rate"), to_whole=True)
    return [Plot(say("timeline.pass_rate"), _time_axis(facts.timeline, say), y, series)]


def blanks_over_time(facts: Facts, say: Wording) -> list[Block]:
    if not facts.timeline or not (blanks := facts.timeline.blanks):
        return []
    styles: tuple[Style, ...] = ("main", "second", "muted")
    series = [_line(clip(one.column), style, one.shares) for one, style in zip(blanks, styles, strict=False)]
    if not isinstance(usual := blanks[0].baseline_share, Missing):
        series.append(Trace(say("timeline.old_blanks", column=blanks[0].column), "guide", level=usual))
    return [
        Plot(
            say("timeline.blanks"), _time_axis(facts.timeline, say), share_axis(say("axis.row_share")), series
        )
    ]


def timeline(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.timeline or not (periods := facts.timeline.periods):
        return None
    x = _time_axis(facts.timeline, say)
    late = Trace(say("timeline.late"), "shade", spans=_late_spans(periods))
    plots: list[Block] = []
    scope = say("axis.gauc", weighting=weighting(facts.groups.weighting, say)) if facts.groups else ""
    for metric, y in (("auc", say("timeline.auc_axis")), ("gauc", scope)):
        series = _over_time(periods, metric, say)
        if any(one.dots for one in series):
            plots.append(Plot(say(f"timeline.{metric}"), x, auc_axis(y), [*series, late]))
    plots.insert(1, _scores_over_time(periods, x, say))
    plots += blanks_over_time(facts, say)
    rates: list[Block] = []
    if dots := _dots([period.positive_rate for period in periods]):
        series = [Trace(say("timeline.main"), dots=dots), late]
        rates.append(Plot(say("timeline.rates"), x, share_axis(say("column.positive_rate")), series))
    more = [*plots[2:], *rates, _periods_table(facts, facts.timeline, scope, say)]
    return Exhibit(
        _caption(facts.timeline, say), plots[:2], more, {"rates": [*rates, plots[0]]}, heading="segments"
    )


def _caption(over_time: Timeline, say: Wording) -> str:
    parts = [say("timeline.caption", first=over_time.periods[0].start, last=over_time.periods[-1].start)]
    if over_time.compared and (worst := over_time.compared[0]).auc:
        parts.insert(0, say("timeline.worst", start=worst.start, auc=worst.auc.value))
    if over_time.late_periods:
        parts.append(say("timeline.late_caption", n=over_time.late_periods))
    if over_time.earlier_periods:
        parts.append(say("timeline.earlier", n=over_time.earlier_periods))
    return " · ".join(parts)


def _periods_table(facts: Facts, over_time: Timeline, note: str, say: Wording) -> TableBlock:
    """Columns with nothing in them are left out."""
    periods = over_time.periods
    shifts, rates = (
        facts.shift.periods if facts.shift else (),
        facts.decision.periods if facts.decision else (),
    )
    columns = {
        "period": [period.start for period in periods],
        "rows": [show(period.rows, "count") for period in periods],
        "unlabelled": [show(period.unlabelled_share or None, "rate") for period in periods],
        "positive_rate": [show(period.positive_rate, "rate") for period in periods],
        "auc_within": [say("timeline.late_cell") if period.late else show(period.auc) for period in periods],
        "gauc": [DASH if period.late else show(period.gauc) for period in periods],
        "median": [show(period.score_median, "number") for period in periods],
        "psi": [show(one.psi) for one in shifts],
        "pass_rate": [show(one.pass_rate, "rate") for one in rates],
        "old_pass_rate": [show(one.baseline_pass_rate, "rate") for one in rates],
    }
    shown = {key: cells for key, cells in columns.items() if set(cells) - {DASH}}
    merit = [period.gap.value if period.gap and not period.late else 0.0 for period in periods]
    for at, one in enumerate(shifts):
        merit[at] -= one.psi
    return table(
        say, "timeline.table", " ".join(shown), list(zip(*shown.values(), strict=True)), note, merit=merit
    )


def _short_date(start: str, unit: str) -> str:
    return {"hour": start[5:], "day": start[5:], "month": start[:7], "year": start[:4]}.get(unit, start)


def _late_spans(periods: Sequence[Period]) -> list[tuple[float, float]]:
    runs = [list(run) for late, run in groupby(range(len(periods)), lambda i: periods[i].late) if late]
    return [(run[0] - 0.5, run[-1] + 0.5) for run in runs]


def _over_time(periods: Sequence[Period], metric: str, say: Wording) -> list[Trace]:
    """A late period's figure would look like a drop, so it is not drawn."""
    dots: dict[Style, list[tuple[float, Estimate]]] = {"main": [], "second": []}
    for index, period in enumerate(periods):
        if not period.late and (estimate := getattr(period, metric)):
            weak = metric == "auc" and not period.late and _clearly_below(period.gap)
            dots["second" if weak else "main"].append((index, estimate))
    return [Trace(say(f"timeline.{style}"), style, dots=points) for style, points in dots.items()]


def _scores_over_time(periods: Sequence[Period], x: Axis, say: Wording) -> Plot:
    tops = [(index + side, period.score_p90) for index, period in enumerate(periods) for side in (-0.5, 0.5)]
    bottoms = [
        (index + side, period.score_p10) for index, period in enumerate(periods) for side in (-0.5, 0.5)
    ]
    medians = [
        [(i - 0.5, period.score_median), (i + 0.5, period.score_median)] for i, period in enumerate(periods)
    ]
    series = [
        Trace(say("column.median"), lines=[[point for step in medians for point in step]]),
        Trace(say("timeline.spread"), "muted", areas=[tops + bottoms[::-1]]),
    ]
    return Plot(say("timeline.scores"), x, Axis(say("scores.raw")), series)


def serving(facts: Facts, say: Wording) -> Exhibit | None:
    if not (served := facts.serving):
        return None
    bars = [
        box(index - 0.36, index + 0.36, 0, band.differing_share) for index, band in enumerate(served.bands)
    ]
    chart = Plot(
        say("serving.chart"),
        band_axis(say("serving.x"), [str(index + 1) for index in range(len(bars))]),
        share_axis(say("axis.row_share")),
        [Trace(say("serving.differ", tolerance=served.tolerance), areas=bars)],
    )
    auc = served.auc
    details = figures(
        say,
        "serving",
        rows=(served.rows, "count"),
        differing=(served.differing_share, "rate"),
        offline_auc=(auc.baseline if auc else None, "auc"),
        served_auc=(auc.current if auc else None, "auc"),
        change=(auc.change if auc else None, "signed"),
    )
    rows = [
        (
            str(index + 1),
            say.span(band.low, band.high),
            show(band.differing_share, "rate"),
            show(band.mean_difference, "signed"),
        )
        for index, band in enumerate(served.bands)
    ]
    listing = table(say, "serving.table", "bin score_range differing mean_difference", rows)
    caption = say("serving.caption", share=served.differing_share)
    if not served.differing_share:
        return Exhibit(caption, [details], heading="training")
    return Exhibit(caption, [chart, details], [listing], heading="training")
