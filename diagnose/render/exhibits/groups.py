"""Evidence by group: within and between, by activity, and head against tail."""

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.groups import ActivityBand, Grouping
from diagnose.render.blocks import Block, Exhibit, Figures, Intervals, Plot, Row, Trace, box, figures, table
from diagnose.render.scale import Axis, auc_axis, band_axis, share_axis
from diagnose.render.tiles import gauc_scope, weighting
from diagnose.wording.catalogue import Wording, show

WEIGHTINGS = ("impressions", "clicks", "uniform")


def within_and_between(facts: Facts, say: Wording) -> Exhibit | None:
    groups, ranking = facts.groups, facts.ranking
    if not groups or not ranking:
        return None
    split, column = groups.split, groups.column
    rows = [
        Row(say("groups.pooled"), ranking.auc, aside=say("groups.all_pairs")),
        Row(
            say("groups.between"),
            split.between_auc,
            "muted",
            say("groups.of_pairs", share=1 - split.within_share),
        ),
        Row(
            say("groups.within"), split.within_auc, "muted", say("groups.of_pairs", share=split.within_share)
        ),
        Row(say("groups.mean_score"), groups.mean_score_auc, "muted", say("groups.mean_score_aside")),
        Row("GAUC", groups.gauc, "second", weighting(groups.weighting, say)),
    ]
    title, note = say("groups.chart", column=column), say("groups.note")
    axis = auc_axis(say("axis.auc_chance"))
    chart = Intervals(title, axis, rows, reference=0.5, note=note)
    weightings = [_weightings(one, say) for one in (groups, *facts.other_groups)]
    caption = (
        say("groups.caption", gauc=groups.gauc.value, scope=gauc_scope(groups, say)) if groups.gauc else ""
    )
    # The split of the pairs is much the same in any run. What marks a fault is how far GAUC falls short.
    shortfall = Intervals(say("groups.shortfall", column=column), axis, [rows[0], rows[-1]], reference=0.5)
    more = [*weightings, _top_of_list(groups, say), _counts(groups, say)]
    return Exhibit(caption, [chart], more, {"shortfall": [shortfall]}, "core")


def _weightings(groups: Grouping, say: Wording) -> Figures:
    estimates = {name: getattr(groups, name) for name in WEIGHTINGS} | {groups.weighting: groups.gauc}
    rows = [(weighting(name, say), show(estimate)) for name, estimate in estimates.items() if estimate]
    return Figures(say("groups.weightings", column=groups.column), rows)


def _counts(groups: Grouping, say: Wording) -> Figures:
    return figures(
        say,
        "groups",
        count=(groups.count, "count"),
        mixed=(groups.mixed, "count"),
        one_class_rows=(groups.one_class_row_share, "rate"),
        one_class_fit=(groups.one_class_fit, "auc"),
    )


def _top_of_list(groups: Grouping, say: Wording) -> Figures:
    rows = []
    if top := groups.top:
        at_k: dict[str, float | Estimate] = {
            "NDCG": top.ndcg,
            say("top.precision"): top.precision,
            say("top.recall"): top.recall,
        }
        rows = [(f"{name}@{top.k}", show(value)) for name, value in at_k.items()] + [("MRR", show(top.mrr))]
    notes = [say("groups.top_note"), say("groups.graded") if top and top.graded else ""]
    if top and top.drawn_negatives:
        return Figures(say("groups.top_sampled"), rows, say("note.drawn_negatives", n=top.drawn_negatives))
    return Figures(say("groups.top"), rows, say.sentences(*notes))


def activity(facts: Facts, say: Wording) -> Exhibit | None:
    groups = facts.groups
    if not groups or not groups.gauc:
        return None
    dots = [(index, band.gauc) for index, band in enumerate(groups.activity) if band.gauc]
    series = [
        Trace(say("activity.band"), dots=dots),
        Trace(say("activity.overall", gauc=groups.gauc.value), "guide", level=groups.gauc.value),
    ]
    x = band_axis(say("activity.x"), [show(band.smallest, "count") for band in groups.activity])
    y = auc_axis(say("axis.gauc", weighting=weighting(groups.weighting, say)))
    by_band = Plot(say("activity.chart"), x, y, series)
    bars = [
        box(index / 10 - 0.04, index / 10 + 0.04, 0, share) for index, share in enumerate(groups.auc_spread)
    ]
    spread = Plot(
        say("activity.spread"),
        Axis(say("activity.spread_x")),
        share_axis(say("activity.spread_y")),
        [Trace(say("groups.mixed"), areas=bars), Trace(say("roc.chance"), "guide", upright=0.5)],
    )
    rows = [
        (_sizes(band), show(band.groups, "count"), show(band.row_share, "rate"), show(band.gauc))
        for band in groups.activity
    ]
    note = say("activity.table_note", scope=gauc_scope(groups, say))
    listing = table(say, "activity.table", "group_size groups rows gauc", rows, note)
    values = [estimate.value for _, estimate in dots]
    if len(values) < 2:
        return Exhibit(say("activity.one_band"), [spread], [listing], heading="segments")
    weakest = groups.activity[dots[values.index(min(values))][0]]
    caption = say("activity.caption", low=min(values), sizes=_sizes(weakest), high=max(values))
    return Exhibit(caption, [by_band, spread], [listing], heading="core")


def _sizes(band: ActivityBand) -> str:
    return "–".join(dict.fromkeys(show(size, "count") for size in (band.smallest, band.largest)))


def head(facts: Facts, say: Wording) -> Exhibit | None:
    captions = []
    by_group: list[Block] = []
    by_item: list[Block] = []
    if facts.groups and (top := facts.groups.head):
        column = facts.groups.column
        scope = say("axis.gauc", weighting=weighting(facts.groups.weighting, say))
        shares = {"members": top.group_share, "rows": top.row_share, "within_pairs": top.pair_share}
        by_group += _head_charts(column, top.larger_than, (top.head_gauc, top.tail_gauc), scope, shares, say)
        captions.append(
            (
                top.gap.value,
                say("head.caption", column=column, head=top.head_gauc.value, tail=top.tail_gauc.value),
            )
        )
    for item in facts.item_heads or ():
        shares = {"members": item.item_share, "rows": item.row_share, "pairs": item.pair_share}
        aucs = (item.head_auc, item.tail_auc)
        by_item += _head_charts(item.column, item.larger_than, aucs, say("head.item_axis"), shares, say)
        captions.append(
            (item.gap.value, say("head.caption", column=item.column, head=aucs[0].value, tail=aucs[1].value))
        )
    if not captions:
        return None
    blocks = by_group + by_item
    return Exhibit(min(captions)[1], blocks[:2], blocks[2:], {"items": by_item[:1]}, "segments")


def _head_charts(
    column: str,
    larger_than: int,
    aucs: tuple[Estimate, Estimate],
    scope: str,
    shares: dict[str, float],
    say: Wording,
) -> list[Block]:
    sides = [
        Row(say("head.head"), aucs[0], aside=say("head.larger", n=larger_than)),
        Row(say("head.tail"), aucs[1], "second", say("head.rest")),
    ]
    held = [Row(say(f"head.{key}", column=column), share) for key, share in shares.items()]
    x = share_axis(say("head.share_axis"), to_whole=True)
    return [
        Intervals(say("head.chart", column=column), auc_axis(scope), sides, reference=0.5),
        Intervals(say("head.holds"), x, held, "rate", bars=True),
    ]
