"""Each sample's own figures, and the gaps between them."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import get_args

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.sample import HELD_OUT, Sample, SampleKind
from diagnose.datatypes.table import SCORE, TRAINING, VALIDATION, TableKey
from diagnose.facts.base import Missing, Reason
from diagnose.facts.samples import SampleFigures, SampleGap, Samples
from diagnose.measure.context import TOO_FEW, Context, or_missing
from diagnose.measure.segments import comparable
from diagnose.stats import shapes, uncertainty
from diagnose.stats.auc import AucSums, auc_sums
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.rows import Rows

SCORED_TRAINING = TableKey(TRAINING.model, "scored training")
NO_SCORES = Missing(Reason.NO_SAMPLES)
Measured = tuple[SampleFigures, AucSums | None]


def measure_samples(context: Context) -> Samples | Missing:
    samples = sorted(context.run.samples, key=lambda sample: get_args(SampleKind).index(sample.kind))
    keys = {sample: _key(context, sample) for sample in samples}
    scored = [s for s in samples if SCORE in context.fields(keys[s]) and context.table_counts[keys[s]].scored]
    if len(scored) < 2:
        return NO_SCORES
    reference = keys[scored[0]]
    edges = shapes.psi_edges(context.engine.order(context.scored(reference)), context.scale.negated)

    def bands(key: TableKey) -> tuple[ScoreHistogram, int]:
        tally = context.engine.sum(partial(Rows.tally, edges=edges), context.scored(key))
        return tally, context.table_counts[key].scored

    reference_bands = bands(reference)

    def measure(sample: Sample) -> Measured:
        counts, view = context.table_counts[keys[sample]], context.view_of(keys[sample])
        sums = context.engine.sum(auc_sums, view) if sample in scored and counts.has_both_classes else None
        unknown = (
            NO_SCORES if sample not in scored else TOO_FEW if counts.labelled else Missing(Reason.NO_LABELS)
        )
        figures = SampleFigures(
            name=sample.name or sample.kind,
            kind=sample.kind,
            leads=keys[sample] == VALIDATION,
            rows=counts.labelled or counts.scored,
            positives=counts.positives,
            positive_rate=counts.positive_rate if counts.labelled else Missing(Reason.NO_LABELS),
            auc=or_missing(sums.estimate()) if sums else unknown,
            ks=context.engine.order(view).histogram.ks if sums else unknown,
            psi=float(shapes.psi_terms(*reference_bands, *bands(keys[sample]))[2].sum())
            if sample in scored
            else NO_SCORES,
        )
        return figures, sums

    measured = context.engine.parallel_map(measure, samples)
    ranked = sorted(((f, sums) for f, sums in measured if sums), key=lambda pair: -(pair[1].value or 0))
    held_out = [pair for pair in ranked if pair[0].kind in HELD_OUT]
    trained = [pair for pair in ranked[:1] if pair[0].kind == "training"]
    return Samples(
        all=tuple(figures for figures, _ in measured),
        reference=scored[0].name or scored[0].kind,
        held_out_gaps=_gaps(list(combinations(held_out, 2))),
        training_gaps=_gaps(list(zip(trained, held_out, strict=False))),
    )


def _key(context: Context, sample: Sample) -> TableKey:
    key = TableKey(VALIDATION.model, sample.table)
    has_scores = SCORED_TRAINING in context.tables and context.table_counts[SCORED_TRAINING].scored
    return SCORED_TRAINING if key == TRAINING and has_scores else key


def _gaps(pairs: Sequence[Sequence[tuple[SampleFigures, AucSums]]]) -> tuple[SampleGap, ...]:
    def gap(high: AucSums, low: AucSums) -> Estimate:
        value, variance = (
            (high.value or 0) - (low.value or 0),
            uncertainty.independent([high.variance, low.variance]),
        )
        if not (comparable(high) and comparable(low)):
            return Estimate(value)
        return uncertainty.symmetric(value, variance, uncertainty.ALPHA / len(pairs))

    gaps = [SampleGap(higher, lower, gap(high, low)) for (higher, high), (lower, low) in pairs]
    return tuple(sorted(gaps, key=lambda one: 1 if one.gap.low is None else -one.gap.low))
