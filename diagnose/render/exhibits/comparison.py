"""Evidence of the changes from the baseline."""

from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.facts.comparison import Change, Comparison
from diagnose.render.blocks import (
    Block,
    Exhibit,
    Intervals,
    Row,
    figures,
    table,
)
from diagnose.render.scale import Axis
from diagnose.render.tiles import trend, weighting
from diagnose.wording.catalogue import Wording, show

CHARTED_SLICES = 8


def comparison(facts: Facts, say: Wording) -> Exhibit | None:
    if not (compared := facts.comparison):
        return None
    ranking = _ranking_changes(facts, compared, say)
    rows = [change_row(label, change, say) for label, change in ranking.items() if change]
    note = say(f"comparison.{compared.pairing}", rows=compared.rows, share=compared.row_share)
    chart = Intervals(say("comparison.chart"), change_axis(say), rows, "change", reference=0, note=note)
    changes = [(label, change, "auc") for label, change in ranking.items()]
    changes += [
        ("ECE", compared.ece, "number"),
        (say("calibration.ratio"), compared.calibration_ratio, "auc"),
    ]
    listing = table(
        say,
        "comparison.table",
        "metric baseline current change",
        [_change_cells(label, change, form) for label, change, form in changes if change],
    )
    details = figures(
        say,
        "comparison",
        rela_impr=(compared.rela_impr, "percent"),
        rows=(compared.rows, "count"),
        baseline_rows=(compared.baseline_rows, "count"),
        rows_needed=(compared.rows_needed, "rough"),
    )
    split, by_slice = _gain_split(compared, say), _by_slice(compared, say)
    proofs: dict[str, list[Block]] = {
        "gain-split": [split, chart],
        "slices": [chart, by_slice[0]],
    }
    changed = {label: change.change for label, change in ranking.items() if change}
    worst = min(changed, key=lambda label: changed[label].value)
    caption = say("comparison.caption", change=compared.auc.change)
    if changed[worst] is not compared.auc.change:
        caption += " · " + say("comparison.lowest", metric=worst, change=changed[worst])
    return Exhibit(caption, [chart], [listing, split, *by_slice, details], proofs, "baseline")


def _ranking_changes(facts: Facts, compared: Comparison, say: Wording) -> dict[str, Change | Missing]:
    changes: dict[str, Change | Missing] = {say("axis.auc"): compared.auc}
    if groups := facts.groups:
        changes[say("axis.gauc", weighting=weighting(groups.weighting, say))] = compared.gauc
        changes[say("comparison.head")] = compared.head_gauc
        changes[say("comparison.tail")] = compared.tail_gauc
        if groups.top:
            name = f"NDCG@{groups.top.k}"
            changes[say("groups.sampled", name=name) if groups.top.drawn_negatives else name] = compared.ndcg
    return changes | {"KS": compared.ks}


def change_axis(say: Wording) -> Axis:
    return Axis(say("comparison.axis"), include=(-0.001, 0.001))


def change_row(label: str, change: Change, say: Wording) -> Row:
    aside = say("comparison.from_to", old=change.baseline, new=change.current)
    return Row(label, change.change, "muted" if trend(change.change) == "unclear" else "main", aside)


def _change_cells(label: str, change: Change, form: str = "auc") -> tuple[str, ...]:
    return (
        label,
        show(change.baseline, form),
        show(change.current, form),
        show(change.change, "change" if form == "auc" else "signed"),
    )


def _gain_split(compared: Comparison, say: Wording) -> Intervals:
    """Nearly all pairs lie between groups in any run, so each part is shown for its own pairs."""
    rows = []
    if split := compared.split:
        parts = {
            "between": (split.between, 1 - split.within_share),
            "within": (split.within, split.within_share),
        }
        rows = [
            Row(say(f"groups.{name}"), part / share, aside=say("groups.of_pairs", share=share))
            for name, (part, share) in parts.items()
            if share
        ]
    note = say("comparison.split_note")
    return Intervals(
        say("comparison.split"), change_axis(say), rows, "change", reference=0, bars=True, note=note
    )


def _by_slice(compared: Comparison, say: Wording) -> list[Block]:
    named = [(say("slices.name", column=one.column, value=one.value), one.auc) for one in compared.slices]
    rows = [change_row(label, change, say) for label, change in named[:CHARTED_SLICES]]
    cells = [_change_cells(*one) for one in named] if len(named) > CHARTED_SLICES else []
    return [
        Intervals(say("comparison.slices"), change_axis(say), rows, "change", reference=0),
        table(say, "comparison.slices_table", "slice baseline current change", cells),
    ]
