"""Evidence by slice and by segment."""

from collections.abc import Sequence

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.comparison import SegmentChange
from diagnose.facts.segments import SegmentRatio, Slice
from diagnose.render.blocks import Exhibit, Intervals, Row, Style, table
from diagnose.render.exhibits.comparison import change_axis
from diagnose.render.scale import Axis, auc_axis
from diagnose.render.tiles import trend
from diagnose.wording.catalogue import Wording, clip, show

CHARTED_SLICES = 10
LOSERS, WINNERS = 5, 3
NEAR = 0.1  # a smaller miss is not marked, however clear
LARGE = 0.02  # the share of rows from which the shipped rules judge a segment


def slices(facts: Facts, say: Wording) -> Exhibit | None:
    if not (sliced := facts.slices):
        return None

    def name(one: Slice) -> str:
        return say("slices.name", column=one.column, value=one.value)

    weakest = sorted(sliced.compared or sliced.all, key=lambda one: one.share < LARGE)[:CHARTED_SLICES]
    rows = [
        Row(name(one), one.auc, "second", say("slices.below", share=one.share))
        if _clearly_below(one.gap)
        else Row(name(one), one.auc, aside=say("slices.share", share=one.share))
        for one in weakest
    ]
    pooled = facts.ranking.auc.value if facts.ranking else None
    chart = Intervals(say("slices.chart"), auc_axis(say("slices.axis")), rows, reference=pooled)
    cells = [
        (
            name(one),
            show(one.rows, "count"),
            show(one.positives, "count"),
            show(one.auc),
            show(one.gap, "signed"),
        )
        for one in sliced.all
    ]
    note = say("slices.left_out", n=sliced.values_left_out) if sliced.values_left_out else ""
    merit = [one.gap.value if one.gap else 0 for one in sliced.all]
    listing = table(say, "slices.table", "slice rows positives auc_within gap", cells, note, merit=merit)
    caption = say("slices.caption", n=len(sliced.all))
    if sliced.compared and (first := weakest[0]).auc and first.share >= LARGE:
        caption = say("slices.weakest", share=LARGE, name=name(first), auc=first.auc.value)
    return Exhibit(caption, [chart], [listing], heading="segments")


def segment_changes(facts: Facts, say: Wording) -> Exhibit | None:
    if not (facts.comparison and (segments := facts.comparison.segments) and segments.all):
        return None
    large = [one for one in segments.all if one.share >= LARGE] or segments.all
    charts: list[Intervals] = []
    for metric, whole in (("AUC", facts.comparison.auc), ("GAUC", facts.comparison.gauc)):
        # What the search found and could not confirm is mostly noise, with intervals that dwarf the rest.
        own = [one for one in large if one.metric == metric]
        own = [one for one in own if one.source == "slice" or trend(one.change) != "unclear"] or own
        rows = [_change_row(one, say) for one in own[:LOSERS] + own[LOSERS:][-WINNERS:]]
        if rows and whole:
            rows.append(Row(say("segments.all_rows"), whole.change, "muted"))
            title, note = say("segments.changes", metric=metric), say("segments.note", n=segments.tried)
            chart = Intervals(title, change_axis(say), rows, "change", reference=0, note=note)
            charts.insert(0 if metric == large[0].metric else len(charts), chart)
    cells = [
        (
            clip(one.name),
            one.metric,
            show(one.share, "rate"),
            *map(show, (one.baseline, one.current)),
            show(one.change, "change"),
        )
        for one in segments.all
    ]
    listing = table(say, "segments.table", "segment metric share baseline current change", cells)
    caption = say("segments.lowest", name=large[0].name, metric=large[0].metric, change=large[0].change)
    return Exhibit(caption, charts[:1], [*charts[1:], listing], heading="baseline")


def _change_row(segment: SegmentChange, say: Wording) -> Row:
    tendency = trend(segment.change)
    style: Style = "muted" if tendency == "unclear" else "second" if tendency == "worse" else "main"
    return Row(clip(segment.name), segment.change, style, say(f"segments.{tendency}", share=segment.share))


def segment_calibration(facts: Facts, say: Wording) -> Exhibit | None:
    if not (segments := facts.segment_calibration) or not segments.all:
        return None
    large = [one for one in segments.all if one.share >= LARGE] or segments.all
    note = say("segments.note", n=segments.tried)
    chart = ratio_chart(say("segments.ratios"), large[:CHARTED_SLICES], say, note)
    caption = say("segments.furthest", name=large[0].name, ratio=large[0].ratio)
    return Exhibit(caption, [chart], heading="segments")


def ratio_chart(title: str, segments: Sequence[SegmentRatio], say: Wording, note: str = "") -> Intervals:
    def row(one: SegmentRatio) -> Row:
        aside = say("slices.share", share=one.share)
        if isinstance(one.spend_share, float):
            aside = say("segments.spend", share=one.share, spend=one.spend_share)
        is_clear = (one.ratio.low or 0) > 1 + NEAR or (one.ratio.high or 1) < 1 - NEAR
        return Row(clip(one.name), one.ratio, "second" if is_clear else "main", aside)

    axis = Axis(say("calibration.ratio"), include=(0.8, 1.25))
    return Intervals(title, axis, list(map(row, segments)), reference=1, note=note)


def _clearly_below(gap: Estimate | Missing) -> bool:
    return isinstance(gap, Estimate) and gap.high is not None and gap.high < 0
