"""Evidence on which rows were measured: the samples side by side, and the rows lost against the baseline."""

from diagnose.facts import Facts
from diagnose.facts.samples import Samples
from diagnose.render.blocks import Exhibit, Intervals, Row, TableBlock, figures, table
from diagnose.render.scale import auc_axis, share_axis
from diagnose.wording.catalogue import Wording, clip, show


def samples_table(samples: Samples, say: Wording) -> TableBlock:
    changes = {one.sample: one.change for one in samples.changes if one.metric == "AUC"}
    rows = [
        (
            say("samples.leads", name=one.name) if one.leads else clip(one.name),
            show(one.rows, "count"),
            show(one.positive_rate, "rate"),
            show(one.auc),
            *([show(changes.get(one.name), "change")] if changes else []),
            show(one.ks),
            show(one.psi),
        )
        for one in samples.all
    ]
    note = say("samples.note", reference=samples.reference)
    columns = f"sample rows positive_rate auc {'auc_change' if changes else ''} ks psi"
    return table(say, "samples.table", columns, rows, note)


def samples(facts: Facts, say: Wording) -> Exhibit | None:
    if not (found := facts.samples):
        return None
    rows = [
        Row(
            clip(one.name),
            one.auc,
            "muted" if one.kind == "training" else "main",
            say("about.rows", n=one.rows),
        )
        for one in found.all
    ]
    chart = Intervals(say("samples.chart"), auc_axis(say("axis.auc_chance")), rows, reference=0.5)
    caption = " · ".join(f"{clip(one.name)} {show(one.auc.value)}" for one in found.all if one.auc)
    return Exhibit(caption, [chart, samples_table(found, say)], heading="core")


def lost_rows(facts: Facts, say: Wording) -> Exhibit | None:
    if not (lost := facts.lost_rows) or not lost.rows.rows:
        return None
    rows = [
        Row(say("column.baseline"), lost.baseline_recall, "muted"),
        Row(say("column.current"), lost.recall),
    ]
    chart = Intervals(say("lost.chart"), share_axis(say("lost.axis"), to_whole=True), rows, "rate", bars=True)
    details = figures(
        say,
        "lost",
        rows=(lost.rows.rows, "count"),
        positives=(lost.positives.rows, "count"),
        new_rows=(lost.new_rows, "count"),
        new_positives=(lost.new_positives, "count"),
    )
    return Exhibit(say("lost.caption", n=lost.rows.rows), [chart, details], heading="baseline")
