"""Evidence by slice and by segment."""

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.segments import Slice
from diagnose.render.blocks import Exhibit, Intervals, Row, table
from diagnose.render.scale import auc_axis
from diagnose.wording.catalogue import Wording, show

CHARTED_SLICES = 10


def slices(facts: Facts, say: Wording) -> Exhibit | None:
    if not (sliced := facts.slices):
        return None

    def name(one: Slice) -> str:
        return say("slices.name", column=one.column, value=one.value)

    weakest = (sliced.compared or sliced.all)[:CHARTED_SLICES]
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
    listing = table(say, "slices.table", "slice rows positives auc_within gap", cells, note)
    return Exhibit(say("slices.caption", n=len(sliced.all)), [chart], [listing])


def _clearly_below(gap: Estimate | Missing) -> bool:
    return isinstance(gap, Estimate) and gap.high is not None and gap.high < 0
