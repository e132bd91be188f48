"""Evidence for the launch review: score shift, and decisions at a threshold."""

from dataclasses import replace

from diagnose.facts import Facts
from diagnose.facts.launch import Decision
from diagnose.render.blocks import (
    Block,
    Exhibit,
    Intervals,
    Plot,
    Row,
    TableBlock,
    Trace,
    box,
    figures,
    table,
)
from diagnose.render.exhibits.lending import bad_rate
from diagnose.render.exhibits.monitoring import blanks_over_time, pass_rate_over_time, psi_over_time
from diagnose.render.scale import band_axis, share_axis
from diagnose.wording.catalogue import Wording, show


def shift(facts: Facts, say: Wording) -> Exhibit | None:
    if not (moved := facts.shift):
        return None
    bins = list(enumerate(moved.bins))
    series = [
        Trace(
            say("column.baseline"),
            "muted",
            areas=[box(i - 0.38, i - 0.03, 0, b.baseline_share) for i, b in bins],
        ),
        Trace(say("column.current"), areas=[box(i + 0.03, i + 0.38, 0, b.share) for i, b in bins]),
    ]
    x = band_axis(say("shift.x"), [str(index + 1) for index, _ in bins])
    note = say("shift.note", psi=moved.psi, noise=moved.noise_psi)
    if not (moved.both_probabilities or moved.both_points):
        note += say("marks.sentences") + say("shift.raw")
    chart = Plot(say("shift.chart"), x, share_axis(say("axis.row_share")), series, note)
    rows = [
        (
            str(index + 1),
            say.span(one.low, one.high),
            show(one.baseline_share, "rate"),
            show(one.share, "rate"),
            show(one.psi),
        )
        for index, one in bins
    ]
    listing = table(say, "shift.table", "bin score_range baseline current psi", rows)
    caption, over_time = say("shift.caption", psi=moved.psi), psi_over_time(facts, say)
    if moved.periods:
        worst = max(moved.periods, key=lambda period: (period in moved.odd, period.psi))
        caption += " · " + say("shift.worst", start=worst.start, psi=worst.psi)
    if moved.odd:
        return Exhibit(
            caption, [*over_time, chart], [*blanks_over_time(facts, say), listing], heading="baseline"
        )
    return Exhibit(caption, [chart], [*over_time, listing], heading="baseline")


def decision(facts: Facts, say: Wording) -> Exhibit | None:
    if not (decided := facts.decision):
        return None
    change = decided.change
    rates = [
        Row(say("column.baseline"), change.baseline_pass_rate if change else None, "muted"),
        Row(say("column.current"), decided.pass_rate),
    ]
    side = "decision.passes_over" if facts.scores.lower_is_positive else "decision.passes_under"
    title, x = (
        say("decision.pass_rate_at", threshold=decided.threshold),
        share_axis(say("axis.row_share"), to_whole=True),
    )
    chart = Intervals(title, x, rates, "rate", bars=True, note=say(side))
    details = figures(
        say,
        "decision",
        pass_rate_change=(change.pass_rate_change if change else None, "points"),
        baseline_threshold=(change.baseline_threshold if change else None, "exact"),
        matching_threshold=(change.matching_threshold if change else None, "exact"),
    )
    bad_rates = {
        "bad_rate": (decided.bad_rate, decided.labelled),
        **({"baseline_bad_rate": (change.baseline_bad_rate, change.baseline_labelled)} if change else {}),
        "rejected_bad_rate": (decided.rejected_bad_rate, decided.rejected_labelled),
    }
    counted = [(say(f"decision.{key}"), bad_rate(*one, say)) for key, one in bad_rates.items() if one[1]]
    details = replace(details, rows=[*counted, *details.rows])
    caption = say("decision.caption", rate=decided.pass_rate, threshold=decided.threshold)
    blocks: list[Block] = [chart, _swaps(decided, say), details]
    over_time = pass_rate_over_time(facts, say)
    if decided.odd:
        caption += " · " + say("decision.worst", start=decided.odd[0].start, rate=decided.odd[0].pass_rate)
        return Exhibit(caption, [*over_time, *blocks], heading="core")
    return Exhibit(caption, blocks, over_time, heading="core")


def _swaps(decided: Decision, say: Wording) -> TableBlock:
    change = decided.change
    swaps = {"swapped_in": change.swapped_in, "swapped_out": change.swapped_out} if change else {}
    rows = [
        (
            say(f"decision.{key}"),
            show(swap.rows, "count"),
            show(swap.share, "rate"),
            bad_rate(swap.bad_rate, swap.labelled, say),
        )
        for key, swap in swaps.items()
        if swap
    ]
    return table(say, "decision.swaps", "who rows share bad_of", rows)
