"""Turn a `Run` into `Facts`, one module a topic."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from diagnose.datatypes.log import Log
from diagnose.datatypes.note import Note
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import Held
from diagnose.engine.base import Backend
from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.facts.training import Sampling
from diagnose.measure import data, scores, segments
from diagnose.measure.activation import measure_activation
from diagnose.measure.alignment import measure_alignment
from diagnose.measure.baseline import has_the_baselines_scores
from diagnose.measure.bids import measure_bids
from diagnose.measure.calibration import measure_calibration
from diagnose.measure.comparison import comparison_notes, measure_comparison
from diagnose.measure.config import measure_config
from diagnose.measure.context import Context
from diagnose.measure.crowding import measure_crowding
from diagnose.measure.curves import logged_metrics, measure_training
from diagnose.measure.cutoffs import measure_cutoffs
from diagnose.measure.decision import measure_decision
from diagnose.measure.false_negatives import measure_false_negatives
from diagnose.measure.features import measure_features
from diagnose.measure.group_overlap import measure_group_overlaps
from diagnose.measure.groups import measure_groups
from diagnose.measure.labels import count_indeterminate, label_notes
from diagnose.measure.logged import measure_logged_auc
from diagnose.measure.lost import measure_lost_rows
from diagnose.measure.maturity import mature_context, measure_maturity
from diagnose.measure.positions import measure_positions
from diagnose.measure.prepare import prepare
from diagnose.measure.repeats import measure_repeats
from diagnose.measure.review import measure_review
from diagnose.measure.sample_changes import with_changes
from diagnose.measure.samples import measure_samples
from diagnose.measure.sampling import measure_sampling
from diagnose.measure.segment_calibration import measure_segment_calibration
from diagnose.measure.selection import measure_selection
from diagnose.measure.serving import measure_serving
from diagnose.measure.shift import measure_shift
from diagnose.measure.sketches import measure_sketches
from diagnose.measure.synthetic import measure_synthetic
from diagnose.measure.timeline import measure_timeline
from diagnose.stats.sketch import Sketches

NO_LABELS = Missing(Reason.NO_LABELS)
# Each topic gives the facts that its key names, in that order.
Topics = Mapping[str, Callable[[Context], Any]]
TOPICS_WITH_LABELS: Topics = {
    "groups other_groups": measure_groups,
    "comparison": measure_comparison,
    "calibration correction": measure_calibration,
    "ranking ties noise pairs": scores.measure_order,
    "item_heads": segments.measure_item_heads,
    "slices": segments.measure_slices,
    "segment_calibration": measure_segment_calibration,
    "positions": measure_positions,
    "bids": measure_bids,
    "cold_starts": data.measure_cold_starts,
    "class_ratio": data.measure_class_ratio,
    "selection": measure_selection,
    "misalignment": measure_alignment,
    "group_overlaps": measure_group_overlaps,
    "synthetic": measure_synthetic,
    "false_negatives": measure_false_negatives,
}
TOPICS: Topics = {
    "features": measure_features,
    "timeline": measure_timeline,
    "data": data.measure_data,
    "indeterminate_rows": count_indeterminate,
    "scores": scores.measure_scores,
    "activation": measure_activation,
    "repeats": measure_repeats,
    "samples": measure_samples,
    "lost_rows": measure_lost_rows,
    "shift": measure_shift,
    "decision": measure_decision,
    "cutoffs": measure_cutoffs,
    "serving": measure_serving,
    "review": measure_review,
}
# These compare rates, so they leave out the periods whose labels are still arriving.
ON_MATURE_ROWS = ("calibration correction", "segment_calibration", "bids", "class_ratio")


@dataclass(frozen=True)
class Measured:
    facts: Facts
    log: Log  # the one that was used
    notes: tuple[Note, ...]
    is_the_baseline: bool  # every score is the same
    sketches: Sketches | None


def measure(backend: Backend[Held], run: Run[Held], baseline: Run[Held] | None = None) -> Measured:
    context, log, notes = prepare(backend, run, baseline)
    found: dict[str, Any] = {name: NO_LABELS for names in TOPICS_WITH_LABELS for name in names.split()}
    found |= {"other_groups": (), "sampling": Sampling(NO_LABELS, ())}
    with_labels: Topics = (
        {**TOPICS_WITH_LABELS, "sampling": partial(measure_sampling, log=log)} if context.auc else {}
    )
    found |= _measure_topics(context, {**with_labels, **TOPICS})
    found["samples"] = with_changes(context, found["samples"], found["comparison"])
    ranking, calibration = found["ranking"], found["calibration"]
    found["maturity"] = measure_maturity(context) if context.auc else NO_LABELS
    if context.auc and (mature := mature_context(context)):
        found |= _measure_topics(mature, {names: TOPICS_WITH_LABELS[names] for names in ON_MATURE_ROWS})
        if calibration:  # the trainer's log covers every row, and is checked against this loss
            found["calibration"] = replace(found["calibration"], log_loss=calibration.log_loss)
    groupings = [grouping for grouping in (found["groups"], *found["other_groups"]) if grouping]
    log_loss = calibration.log_loss if calibration else None
    rates = (calibration.predicted_rate, calibration.observed_rate) if calibration else None
    facts = Facts(
        **found,
        crowding=measure_crowding(context, log),
        config=measure_config(log.config),
        training=measure_training(log, ranking.auc.value if ranking else None, log_loss, rates),
        logged_auc=measure_logged_auc(context, log, groupings, log_loss) if context.auc else NO_LABELS,
        config_values=log.config.values,
        logged=logged_metrics(log),
    )
    return Measured(
        facts,
        log,
        (*notes, *label_notes(facts), *comparison_notes(facts.comparison)),
        has_the_baselines_scores(context),
        measure_sketches(context, facts),
    )


def _measure_topics(context: Context, topics: Topics) -> dict[str, Any]:
    """Topics run side by side: they share sorts on one machine, and passes over the rows on a cluster."""
    found: dict[str, Any] = {}
    results = context.engine.parallel_map(lambda topic: topic(context), topics.values())
    for names, result in zip(map(str.split, topics), results, strict=True):
        found.update(zip(names, result if len(names) > 1 else [result], strict=True))
    return found
