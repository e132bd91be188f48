"""Evidence of slips in the pipeline. Each exhibit appears only where the rows show its mark."""

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.render.blocks import Exhibit, Intervals, Plot, Row, Trace
from diagnose.render.scale import Axis, auc_axis, share_axis
from diagnose.wording.catalogue import Value, Wording

# Logits that spread more than this are nowhere near a constant.
CROWDED = 0.1


def _with_and_without(say: Wording, section: str, whole: Value, without: Value) -> Intervals:
    rows = [Row(say("data.with"), whole, "second"), Row(say(f"{section}.without"), without)]
    return Intervals(say(f"{section}.aucs"), auc_axis(say("axis.auc_chance")), rows, reference=0.5)


def activation(facts: Facts, say: Wording) -> Exhibit | None:
    if not (found := facts.activation):
        return None
    for batches in found.down_the_batch:
        sums = [(float(at), Estimate(total)) for at, total in enumerate(batches.sums, 1)]
        x, y = Axis(say("activation.batch"), whole=True), Axis(say("activation.sum"), include=(0, 2))
        caption = say("activation.sums", size=batches.size)
        if sums:
            return Exhibit(caption, [Plot(caption, x, y, [Trace(say("activation.sum"), dots=sums)])])
    for squashed in found.squashed:
        if bands := squashed.bands:
            traces = [
                Trace(say("activation.saved"), "second", [[(b.saved, b.observed) for b in bands]]),
                Trace(say("activation.undone"), "main", [[(b.undone, b.observed) for b in bands]]),
                Trace(say("activation.diagonal"), "guide", [[(0, 0), (1, 1)]]),
            ]
            x, y = (share_axis(say(f"activation.{key}"), to_whole=True) for key in ("predicted", "observed"))
            caption = say("activation.range", low=squashed.low, high=squashed.high)
            return Exhibit(caption, [Plot(say("activation.reliability"), x, y, traces)])
    if not (found.one_unit or found.squashed or found.down_the_batch):
        return None
    rows = [
        Row(say("activation.lowest"), facts.scores.lowest),
        Row(say("activation.highest"), facts.scores.highest),
        Row(say("activation.observed"), facts.data.positive_rate, "second"),
    ]
    caption = say("activation.scores")
    return Exhibit(caption, [Intervals(caption, share_axis("", to_whole=True), rows, "rate", bars=True)])


def crowding(facts: Facts, say: Wording) -> Exhibit | None:
    if not (found := facts.crowding) or found.spread > CROWDED or not found.at_base_rate:
        return None
    rows = [
        Row(say("crowding.low"), found.low),
        Row(say("crowding.high"), found.high),
        Row(say("activation.observed"), facts.data.positive_rate, "second"),
    ]
    axis = Axis(percent=True, include=(0, min(2 * found.centre, 1)), floor=0, ceiling=1)
    charts: list[Plot | Intervals] = [Intervals(say("crowding.chart"), axis, rows, "rate")]
    if curve := facts.training.val_loss or facts.training.train_loss:
        traces = [
            Trace(curve.name, lines=[list(zip(curve.steps, curve.values, strict=True))]),
            Trace(say("crowding.entropy"), "guide", level=found.entropy),
        ]
        x, y = Axis(say(f"axis.{curve.axis}"), whole=True), Axis(say("crowding.loss"))
        charts.append(Plot(say("crowding.curve"), x, y, traces))
    return Exhibit(say("crowding.caption", centre=found.centre), charts, heading="training")


def alignment(facts: Facts, say: Wording) -> Exhibit | None:
    if not (found := facts.misalignment) or not found.stretches or not facts.ranking:
        return None
    steps = [(float(row), band.auc) for band in found.profile for row in (band.first, band.last)]
    traces = [
        Trace(say("alignment.stretch"), "shade", spans=[(s.first, s.last) for s in found.stretches]),
        Trace("AUC", lines=[steps]),
        Trace(say("alignment.chance"), "guide", level=0.5),
    ]
    plot = Plot(
        say("alignment.chart"), Axis(say("alignment.row"), whole=True, floor=0), auc_axis("AUC"), traces
    )
    aucs = _with_and_without(say, "alignment", facts.ranking.auc, found.auc_without)
    return Exhibit(say("alignment.caption", share=found.share), [plot, aucs])


def group_overlap(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.group_overlaps:
        return None
    found = facts.group_overlaps[0]
    trained, fresh = (say("slices.share", share=share) for share in (found.share, 1 - found.share))
    rows = [
        Row(say("cold.seen", column=found.column), found.trained_auc, "second", trained),
        Row(say("cold.unseen", column=found.column), found.fresh_auc, aside=fresh),
    ]
    chart = Intervals(say("cold.chart"), auc_axis(say("cold.axis")), rows, reference=0.5)
    return Exhibit(say("group_overlap.caption", share=found.share, column=found.column), [chart])


def repeats(facts: Facts, say: Wording) -> Intervals:
    for copies in facts.data.class_copies:
        names = ("positives", "negatives") if copies.of_positives else ("negatives", "positives")
        rows = [
            Row(say(f"data.{n}"), share)
            for n, share in zip(names, (copies.share, copies.other_share), strict=True)
        ]
        return Intervals(say("repeats.by_class"), share_axis(say("axis.row_share")), rows, "rate", bars=True)
    whole, first = (
        (facts.ranking.auc, facts.repeats.auc_of_first)
        if facts.ranking and facts.repeats and facts.repeats.rows
        else (None, None)
    )
    return _with_and_without(say, "repeats", whole, first)


def false_negatives(facts: Facts, say: Wording) -> Exhibit | None:
    if not (found := facts.false_negatives) or not found.rows:
        return None
    here = found.share * found.here / found.rows
    rows = [
        Row(say("false_negatives.here"), here, aside=say("about.rows", n=found.here)),
        Row(
            say("false_negatives.earlier"),
            found.share - here,
            aside=say("about.rows", n=found.rows - found.here),
        ),
    ]
    shares = Intervals(
        say("false_negatives.chart"), share_axis(say("false_negatives.axis")), rows, "rate", bars=True
    )
    aucs = _with_and_without(say, "false_negatives", found.auc_with, found.auc_without)
    return Exhibit(say("false_negatives.caption", share=found.share), [shares, aucs])


def synthetic(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.synthetic or not facts.ranking:
        return None
    found = facts.synthetic[0]
    made, real = ("positives", "negatives") if found.of_positives else ("negatives", "positives")
    rows = [Row(say("synthetic.column", column=column.name), column.share) for column in found.columns[:8]]
    axis, note = share_axis(say(f"synthetic.of_{made}")), say(f"synthetic.none_in_{real}")
    shares = Intervals(say("synthetic.chart"), axis, rows, "rate", bars=True, note=note)
    aucs = _with_and_without(say, "synthetic", facts.ranking.auc, found.auc_without)
    return Exhibit(say("synthetic.caption", share=found.share), [shares, aucs])
