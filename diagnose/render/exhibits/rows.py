"""Evidence on the rows themselves, and on how they relate to the training rows."""

from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.defects import Repeats
from diagnose.facts.rows import Overlap, RowCount
from diagnose.render.blocks import Block, Exhibit, Intervals, Row, figures
from diagnose.render.exhibits.defects import repeats
from diagnose.render.scale import auc_axis, share_axis
from diagnose.wording.catalogue import Wording


def data(facts: Facts, say: Wording) -> Exhibit:
    rows, ranking, ratio = facts.data, facts.ranking, facts.class_ratio
    first_copies = repeats(facts, say)
    counts: dict[str, RowCount | Repeats | Overlap | Missing] = {
        "nan_scores": rows.nan_scores,
        "duplicates": rows.duplicates,
        "repeats": facts.repeats,
        "overlap": rows.overlap,
        "before_training_end": rows.before_training_end,
    }
    suspect = Intervals(
        say("data.suspect"),
        share_axis(say("axis.row_share")),
        [
            Row(say(f"data.{key}"), count.share, aside=say("about.rows", n=count.rows))
            for key, count in counts.items()
            if count and count.rows
        ],
        "rate",
        bars=True,
    )
    aucs = []
    if ranking and rows.overlap and rows.overlap.rows:
        aucs = [
            Row(say("data.with"), ranking.auc, "second"),
            Row(say("data.without"), rows.overlap.auc_without),
        ]
    without = Intervals(say("data.leak"), auc_axis(say("axis.auc_chance")), aucs, reference=0.5)
    rates = []
    if ratio:
        rates = [
            Row(say("artifact.training"), ratio.training_rate),
            Row(say("artifact.validation"), ratio.validation_rate),
        ]
    classes = Intervals(
        say("data.classes"), share_axis(say("column.positive_rate")), rates, "rate", bars=True
    )
    details = figures(
        say,
        "data",
        read=(rows.rows_read, "count"),
        used=(rows.rows, "count"),
        positives=(rows.positives if ranking else None, "count"),
        negatives=(rows.negatives if ranking else None, "count"),
        **{key: (count.rows if count else None, "count") for key, count in counts.items()},
        chance_overlap=(rows.overlap.chance_share if rows.overlap else None, "rate"),
        unlabelled=(rows.unlabelled, "count"),
        odds_ratio=(ratio.odds_ratio if ratio else None, "auc"),
    )
    proofs: dict[str, list[Block]] = {
        "overlap": [without, suspect],
        "repeats": [first_copies, suspect],
        "class-ratio": [classes],
    }
    caption = say("read.rows_used", used=rows.rows, read=rows.rows_read).rstrip(".。")
    if suspect:
        worst = max(suspect.strips, key=lambda strip: strip.at)
        caption += f" · {say('marks.label', label=worst.row.label)}{worst.value}"
    return Exhibit(caption, [suspect], [without, first_copies, classes, details], proofs)


def cold_start(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.cold_starts:
        return None
    rows = []
    for one in facts.cold_starts:
        seen, unseen = say("slices.share", share=1 - one.share), say("slices.share", share=one.share)
        rows.append(Row(say("cold.seen", column=one.column), one.seen_auc, aside=seen))
        rows.append(Row(say("cold.unseen", column=one.column), one.unseen_auc, "second", unseen))
    chart = Intervals(say("cold.chart"), auc_axis(say("cold.axis")), rows, reference=0.5)
    first = facts.cold_starts[0]
    caption = say("cold.caption", share=first.share, column=first.column)
    if first.unseen_auc:
        caption += " · " + say("cold.worst", auc=first.unseen_auc)
    return Exhibit(caption, [chart], heading="segments")
