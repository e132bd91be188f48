"""AUC in parts of the rows: slices, and the head and tail of the items."""

from collections.abc import Collection, Sequence

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.table import (
    Field,
)
from diagnose.engine.base import rows_field
from diagnose.engine.views import Above, Splitter
from diagnose.facts.base import Condition, Missing, Reason
from diagnose.facts.groups import ItemHead
from diagnose.facts.segments import Slice, Slicing
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.stats import uncertainty
from diagnose.stats.across import auc_part, variance_of_sum, with_covariances
from diagnose.stats.arrays import Floats
from diagnose.stats.auc import AucSums, auc_sums
from diagnose.stats.gauc import head_cutoff

# With fewer rows of a class, AUC is too far from normal for a test among many.
FEWEST_OF_A_CLASS = 10
BLANK_NAME = "∅"


def segment_aucs(context: Context, splitter: Splitter, codes: Sequence[int] | None = None) -> list[AucSums]:
    return context.engine.sum_by(auc_sums, splitter, context.view, codes=codes)


def auc_gap(part: AucSums, other: AucSums) -> Estimate | None:
    if part.value is None or other.value is None:
        return None
    if not (comparable(part) and comparable(other)):
        return Estimate(part.value - other.value)
    return uncertainty.symmetric(
        part.value - other.value, uncertainty.independent([part.variance, other.variance])
    )


def comparable(segment: AucSums) -> bool:
    return segment.rarer >= FEWEST_OF_A_CLASS and segment.variance.se is not None


def gaps_to_the_rest(
    segments: Sequence[AucSums], tests: int, apart: Collection[int] = (), covariances: Floats | None = None
) -> list[Estimate | Missing]:
    """Each segment against the mean of the others' own AUCs, with Bonferroni's allowance for `tests`.

    Pooling the others would add pairs across segments, which are easier than any segment's own. Segments
    that are set `apart` are no part of any rest.
    """
    known = {i: s for i, s in enumerate(segments) if s.variance.se is not None and i not in apart}
    variances = [segment.variance for segment in segments]

    def gap(index: int) -> Estimate | Missing:
        segment, others = segments[index], [i for i in known if i != index]
        if not comparable(segment) or sum(known[i].rarer for i in others) < FEWEST_OF_A_CLASS:
            return TOO_FEW
        weight = sum(known[i].weight for i in others)
        rest = sum(known[i].weight * (known[i].value or 0) for i in others) / weight
        factors = {index: 1.0} | {i: -known[i].weight / weight for i in others}
        variance = variance_of_sum(factors, variances, covariances)
        return uncertainty.symmetric((segment.value or 0) - rest, variance, uncertainty.ALPHA / max(tests, 1))

    return [gap(index) for index in range(len(segments))]


def gap_value(gap: Estimate | Missing) -> float:
    return gap.value if gap else 0.0


def value_name(value: str | None) -> str:
    return BLANK_NAME if value is None else value


def measure_slices(context: Context) -> Slicing | Missing:
    splitters = context.slices
    if not splitters:
        return Missing(Reason.NO_SLICES)
    # The last segment pools the values that are not listed. It counts as part of the rest, and is not shown.
    columns = context.engine.parallel_map(
        lambda splitter: context.engine.sum_across(auc_part, with_covariances, splitter, context.view),
        splitters,
    )
    tests = sum(comparable(segment) for segments, _ in columns for segment in segments[:-1])
    slices = [
        Slice(
            column=splitter.column.name,
            value=value_name(value),
            rows=segment.rows,
            share=segment.rows / context.row_counts.labelled,
            positives=segment.positives,
            auc=or_missing(segment.estimate()),
            gap=gap,
            where=Condition(splitter.column.name, value or ""),
        )
        for splitter, (segments, covariances) in zip(splitters, columns, strict=True)
        for value, segment, gap in zip(
            splitter.values,
            segments,
            gaps_to_the_rest(segments, tests, covariances=covariances),
            strict=False,
        )
    ]
    compared = sorted((part for part in slices if part.gap), key=lambda part: gap_value(part.gap))
    return Slicing(tuple(slices), tuple(compared), context.slice_values_left_out)


def measure_item_heads(context: Context) -> tuple[ItemHead, ...] | Missing:
    if not context.joins.item_sizes:
        return Missing(Reason.NO_ITEMS)
    heads = context.engine.parallel_map(lambda key: _item_head(context, key), context.joins.item_sizes)
    return tuple(sorted((head for head in heads if head), key=lambda head: head.gap.value)) or next(
        head for head in heads if isinstance(head, Missing)
    )


def _item_head(context: Context, key: Field) -> ItemHead | Missing:
    sizes = context.joins.item_sizes[key]
    if not len(sizes.keys):
        return Missing(Reason.NO_ITEMS)
    cutoff = head_cutoff(sizes)
    if cutoff == sizes.keys[-1]:
        return Missing(Reason.NO_HEAD)
    tail, head = segment_aucs(context, Above(rows_field(key), cutoff, ids=key), [0, 1])
    head_auc, tail_auc, gap = head.estimate(), tail.estimate(), auc_gap(tail, head)
    if head_auc is None or tail_auc is None or gap is None:
        return TOO_FEW
    histogram = context.order.histogram
    others = (histogram.positive_weight - head.positive_weight) * (
        histogram.negative_weight - head.negative_weight
    )
    return ItemHead(
        column=key.name,
        larger_than=cutoff,
        item_share=float(sizes.sums[0][sizes.keys > cutoff].sum() / sizes.sums[0].sum()),
        row_share=head.rows / context.row_counts.labelled,
        pair_share=1 - others / histogram.pairs,
        head_auc=head_auc,
        tail_auc=tail_auc,
        gap=gap,
    )
