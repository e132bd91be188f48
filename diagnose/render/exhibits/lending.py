"""Evidence for lenders: cut-offs at equal approval rates, and which rows have labels."""

from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.facts.launch import Approval, CutoffLevel, Swap
from diagnose.render.blocks import Exhibit, Plot, Style, Trace, box, table
from diagnose.render.scale import band_axis, share_axis
from diagnose.wording.catalogue import DASH, Wording, show


def bad_rate(rate: float | Missing, labelled: int, say: Wording) -> str:
    """A bad rate means little without the number of labelled rows behind it."""
    if isinstance(rate, Missing):
        return say("cutoffs.unlabelled") if rate.reason == Reason.NO_LABELS else DASH
    return say("cutoffs.bad_rate", rate=rate, n=labelled)


def _approval(one: Approval | Missing, say: Wording) -> list[str]:
    if not one:
        return []
    return [f"{one.threshold:.6g}", show(one.pass_rate, "rate"), bad_rate(one.bad_rate, one.labelled, say)]


def _swap(one: Swap | Missing, say: Wording) -> list[str]:
    return [show(one.rows, "count"), bad_rate(one.bad_rate, one.labelled, say)] if one else []


def cutoffs(facts: Facts, say: Wording) -> Exhibit | None:
    if not facts.cutoffs or not (levels := facts.cutoffs.levels):
        return None
    in_use = facts.cutoffs.in_use

    def marked(level: CutoffLevel, cells: list[str]) -> list[str]:
        return [say("cutoffs.in_use", cell=cells[0]), *cells[1:]] if level == in_use else cells

    columns = "cutoff approval bad_of" + " old_cutoff old_approval old_bad_of" * bool(levels[0].baseline)
    rows = [marked(level, _approval(level.current, say) + _approval(level.baseline, say)) for level in levels]
    side = say("decision.passes_over" if facts.scores.lower_is_positive else "decision.passes_under")
    listing = table(say, "cutoffs.table", columns, rows, say.sentences(side, say("cutoffs.note")))
    rows = [
        marked(
            level,
            [
                show(level.current.pass_rate, "rate"),
                *_swap(level.swapped_in, say),
                *_swap(level.swapped_out, say),
            ],
        )
        for level in levels
        if level.swapped_in
    ]
    swaps = table(
        say, "cutoffs.swaps", "approval in_rows in_bad out_rows out_bad", rows, say("cutoffs.swaps_note")
    )
    styles: dict[str, Style] = {"current": "main", "baseline": "muted"}
    series = [
        Trace(say(f"column.{model}"), style, lines=[points])
        for model, style in styles.items()
        if (
            points := [
                (one.pass_rate, one.bad_rate)
                for level in levels
                if (one := getattr(level, model)) and not isinstance(one.bad_rate, Missing)
            ]
        )
    ]
    axes = share_axis(say("column.approval"), to_whole=True), share_axis(say("decision.bad_rate"))
    charts = [Plot(say("cutoffs.chart"), *axes, series)] if series else []
    level = in_use or levels[len(levels) // 2]
    caption = say("cutoffs.caption", rate=level.current.pass_rate, threshold=f"{level.current.threshold:.6g}")
    return Exhibit(caption, [listing, swaps], charts, heading="core" if say.domain == "risk" else "order")


def labels(facts: Facts, say: Wording) -> Exhibit | None:
    if not (selection := facts.selection) or not (bands := [band for band in selection.bands if band.rows]):
        return None
    bars = [box(at - 0.36, at + 0.36, 0, band.labelled / band.rows) for at, band in enumerate(bands)]
    chart = Plot(
        say(f"labels.by_{selection.by}"),
        band_axis(say("labels.x"), [str(at + 1) for at in range(len(bands))]),
        share_axis(say("axis.row_share"), to_whole=True),
        [Trace(say("column.labelled"), areas=bars)],
    )
    rows = [
        (str(at + 1), say.span(band.low, band.high), show(band.rows, "count"), show(band.labelled, "count"))
        for at, band in enumerate(bands)
    ]
    share = (selection.labelled + selection.other_labelled) / (selection.rows + selection.other_rows)
    listing = table(say, "labels.table", "bin score_range rows labelled", rows)
    return Exhibit(say("labels.caption", share=share), [chart, listing])
