"""Evidence by position, and by bid."""

from diagnose.facts import Facts
from diagnose.render.blocks import Block, Exhibit, Intervals, Row, figures, table
from diagnose.render.exhibits.comparison import change_axis, change_row
from diagnose.render.exhibits.segments import ratio_chart
from diagnose.render.scale import auc_axis
from diagnose.wording.catalogue import Wording, show


def positions(facts: Facts, say: Wording) -> Exhibit | None:
    if not (placed := facts.positions) or not facts.ranking:
        return None
    pooled, within, note = say("groups.pooled"), say("positions.within"), say("positions.note")
    rows = [Row(pooled, facts.ranking.auc, "muted"), Row(within, placed.within_auc)]
    charts: list[Block] = [Intervals(say("positions.chart"), auc_axis("AUC"), rows, note=note)]
    caption = say("positions.caption", auc=placed.within_auc.value)
    if facts.comparison and placed.within_change:
        rows = [change_row(pooled, facts.comparison.auc, say), change_row(within, placed.within_change, say)]
        charts.insert(0, Intervals(say("comparison.chart"), change_axis(say), rows, "change", reference=0))
        caption = say("positions.caption_change", change=placed.within_change.change)
    cells = [
        (
            one.value,
            show(one.share, "rate"),
            show(one.positive_rate, "rate"),
            show(one.auc),
            show(one.change, "change"),
        )
        for one in placed.all
    ]
    listing = table(say, "positions.table", "position share positive_rate auc_within change", cells)
    return Exhibit(caption, charts, [listing], heading="segments")


def bids(facts: Facts, say: Wording) -> Exhibit | None:
    if not (valued := facts.bids) or not valued.value_ratio:
        return None
    bands = facts.segment_calibration.bid_bands if facts.segment_calibration else ()
    details = figures(
        say,
        "bids",
        value_ratio=(valued.value_ratio, "auc"),
        value_auc=(valued.value_auc, "auc"),
        bid_alone_auc=(valued.bid_alone_auc, "auc"),
        value_auc_change=(valued.value_auc_change.change if valued.value_auc_change else None, "change"),
    )
    caption = say("bids.caption", ratio=valued.value_ratio.value)
    return Exhibit(caption, [ratio_chart(say("bids.chart"), bands, say), details], heading="segments")
