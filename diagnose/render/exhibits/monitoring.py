"""Evidence over time, and from serving."""

from collections.abc import Sequence
from itertools import groupby

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.launch import Period
from diagnose.render.blocks import Block, Exhibit, Plot, Style, Trace, box, figures, table
from diagnose.render.scale import Axis, auc_axis, band_axis, share_axis
from diagnose.render.tiles import weighting
from diagnose.wording.catalogue import DASH, Wording, show


def _clearly_below(gap: Estimate | Missing) -> bool:
    return isinstance(gap, Estimate) and gap.high is not None and gap.high < 0


def timeline(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.timeline or not (periods := facts.timeline.periods):
        return None
    unit = facts.timeline.unit
    x = band_axis(say(f"unit.{unit}"), [_short_date(period.start, unit) for period in periods])
    late = Trace(say("timeline.late"), "shade", spans=_late_spans(periods))
    plots: list[Block] = []
    scope = say("axis.gauc", weighting=weighting(facts.groups.weighting, say)) if facts.groups else ""
    for metric, y in (("auc", say("timeline.auc_axis")), ("gauc", scope)):
        series = _over_time(periods, metric, say)
        if any(one.dots for one in series):
            plots.append(Plot(say(f"timeline.{metric}"), x, auc_axis(y), [*series, late]))
    plots.insert(1, _scores_over_time(periods, x, say))
    rows = [
        (
            period.start.replace("T", " "),
            show(period.rows, "count"),
            show(period.unlabelled_share, "rate"),
            show(period.positive_rate, "rate"),
            say("timeline.late_cell") if period.late else show(period.auc),
            DASH if period.late else show(period.gauc),
            show(period.score_median, "number"),
        )
        for period in periods
    ]
    listing = table(
        say, "timeline.table", "period rows unlabelled positive_rate auc_within gauc median", rows, scope
    )
    caption = say("timeline.caption", first=rows[0][0], last=rows[-1][0])
    if facts.timeline.late_periods:
        caption += " · " + say("timeline.late_caption", n=facts.timeline.late_periods)
    return Exhibit(caption, plots[:2], [*plots[2:], listing])


def _short_date(start: str, unit: str) -> str:
    return start[5:].replace("T", " ") if unit in ("hour", "day") else start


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
    return (
        Exhibit(caption, [chart, details], [listing])
        if served.differing_share
        else Exhibit(caption, [details])
    )
