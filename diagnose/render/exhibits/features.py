"""Evidence on the other columns: what each is worth, and the chart that proves each finding."""

from collections.abc import Sequence

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Condition, Missing
from diagnose.facts.features import BinFigures, FeatureFault, Features
from diagnose.render.blocks import Block, Exhibit, Intervals, Plot, Row, Style, TableBlock, Trace, box, table
from diagnose.render.scale import Axis, auc_axis, band_axis, share_axis
from diagnose.wording.catalogue import Wording, clip, show

CHARTED = 8
_STYLES: tuple[Style, ...] = ("main", "second", "muted")


def features(facts: Facts, say: Wording) -> Exhibit | None:
    if not (found := facts.features):
        return None
    proofs: dict[str, list[Block]] = {}
    if found.faults:
        proofs["broken"] = _broken(found, found.faults[0], say)
    if found.leak:
        proofs["leak"] = [_alone(found, facts.ranking.auc if facts.ranking else None, say)]
    if found.train_only:
        worst = found.train_only[0]
        proofs["train-only"] = [_rates("train_only", worst.column, worst.bins, say)]
    if found.unused:
        proofs["unused"] = [_rates("unused", found.unused.columns[0], found.unused.bins, say)]
    more = [*_over_time(found, say), _served(found, say), *proofs.get("leak", ())]
    caption = say("features.none")
    if top := max(found.columns, key=lambda column: column.weight, default=None):
        caption = say("features.caption", column=top.name, weight=top.weight)
    if found.unused and found.unused.joint_gain.high is not None:
        caption += " · " + say("features.left", gain=max(found.unused.joint_gain.value, 0))
    return Exhibit(caption, [_listing(found, say)], more, proofs, heading="data")


def _listing(found: Features, say: Wording) -> TableBlock:
    compared = bool(found.reference)
    rows = [
        (
            clip(column.name),
            show(column.auc.value if column.auc else None),
            show(round(column.weight, 3), "percent"),
            show(column.blank_share, "percent"),
            *[show(column.reference_blank_share, "percent"), show(column.shift)] * compared,
        )
        for column in found.columns
    ]
    note = say.sentences(
        say("features.note", share=round(found.explained_share, 2)),
        say("features.listed", n=len(rows), of=found.examined) * (len(rows) < found.examined),
        say("features.sampled", n=found.rows, of=found.all_rows) * (found.rows < found.all_rows),
    )
    heads = "feature auc_alone weight blank" + f" blank_{found.reference} psi" * compared
    return table(say, "features.table", heads, rows, note)


def _alone(found: Features, auc: Estimate | None, say: Wording) -> Intervals:
    strongest = sorted(found.columns, key=lambda column: -column.auc.value if column.auc else 0)[:CHARTED]
    rows = [Row(clip(one.name), one.auc) for one in strongest]
    rows.insert(0, Row(say("features.model"), auc, "muted"))
    return Intervals(say("features.alone"), auc_axis(say("axis.auc_chance")), rows, reference=0.5)


def _bin_name(rows: Condition | Missing, say: Wording) -> str:
    if not rows:
        return say("features.other")
    if rows.value is not None:
        return clip(rows.value, 12) or say("features.blank")
    edge = rows.high if rows.low is None else rows.low
    return ("≤" if rows.low is None else "≥") + show(float(edge or 0), "number")


def _bins_axis(column: str, bins: Sequence[BinFigures], say: Wording) -> Axis:
    """The last bin, which is often the blank one, is always named."""
    axis = band_axis(clip(column), [_bin_name(one.rows, say) for one in reversed(bins)] or [""])
    ticks = [(len(bins) - 1 - at, name) for at, name in reversed(axis.ticks)]
    return Axis(axis.label, include=axis.include, ticks=ticks)


def _bars(bins: Sequence[BinFigures], expected: str, found: str) -> list[Trace]:
    return [
        Trace(expected, "muted", areas=[box(at - 0.4, at, 0, one.expected) for at, one in enumerate(bins)]),
        Trace(found, areas=[box(at, at + 0.4, 0, one.found) for at, one in enumerate(bins)]),
    ]


def _rates(key: str, column: str, bins: Sequence[BinFigures], say: Wording) -> Plot:
    series = _bars(bins, say(f"features.{key}_expected"), say(f"features.{key}_found"))
    y = share_axis(say("column.positive_rate"))
    return Plot(say(f"features.{key}", column=column), _bins_axis(column, bins, say), y, series)


def _periods_axis(found: Features, say: Wording) -> Axis:
    same_year = found.periods[0][:4] == found.periods[-1][:4]
    return band_axis(say("features.from"), [start[5:] if same_year else start for start in found.periods])


def _broken(found: Features, fault: FeatureFault, say: Wording) -> list[Block]:
    y, place = share_axis(say("axis.row_share")), say("features.there" if fault.where else "column.current")
    series = _bars(fault.bins, say(f"features.usual_{fault.reference}"), place)
    charts: list[Block] = [
        Plot(
            say("features.values", column=fault.column), _bins_axis(fault.column, fault.bins, say), y, series
        )
    ]
    if fault.start:
        segment = f"{clip(fault.segment_column)} = {say.listed(list(map(clip, fault.segment_values)))}"
        bars = [box(at - 0.4, at + 0.4, 0, share) for at, share in enumerate(fault.shares)]
        trace = Trace(segment if fault.segment_column else say("features.all_rows"), areas=bars)
        title = say(f"features.when_{fault.kind}", column=fault.column)
        charts.insert(0, Plot(title, _periods_axis(found, say), y, [trace]))
    return charts


def _over_time(found: Features, say: Wording) -> list[Block]:
    """Draw the few columns that move most."""
    charts: list[Block] = []
    axes = {
        "shifts": Axis(say("column.psi"), include=(0, 0.1), floor=0),
        "blank_shares": share_axis(say("axis.row_share")),
    }
    for key, y in axes.items() if len(found.periods) > 1 else ():
        values = {clip(column.name): getattr(column, key) for column in found.columns}
        moving = sorted((name for name in values if any(values[name])), key=lambda name: -max(values[name]))
        series = [
            Trace(name, style, lines=[list(enumerate(values[name]))])
            for name, style in zip(moving, _STYLES, strict=False)
        ]
        note = say(f"features.against_{found.reference or 'periods'}") * (key == "shifts")
        charts += [Plot(say(f"features.{key}"), _periods_axis(found, say), y, series, note)] if series else []
    return charts


def _served(found: Features, say: Wording) -> TableBlock:
    rows = [
        (
            clip(one.name),
            *(show(s, "percent") for s in (one.differing_share, one.skewed_share, one.blank_share)),
        )
        for one in found.served or ()
    ]
    return table(say, "features.served", "feature differing of_skewed served_blank", rows)
