"""Builds the evidence: charts and tables from facts, one module a subject."""

from collections.abc import Callable

from diagnose.facts import Facts
from diagnose.render.blocks import Exhibit
from diagnose.render.exhibits import (
    auction,
    baseline,
    calibration,
    comparison,
    defects,
    features,
    groups,
    lending,
    monitoring,
    ranking,
    rows,
    samples,
    scorecard,
    segments,
    training,
)
from diagnose.wording.catalogue import Wording

# In the report's order. Each has a title under [exhibit], which makes it a rule's `evidence`.
BUILDERS: dict[str, Callable[[Facts, Wording], Exhibit | None]] = {
    "samples": samples.samples,
    "comparison": comparison.comparison,
    "segment-changes": segments.segment_changes,
    "lost-rows": samples.lost_rows,
    "shift": baseline.shift,
    "labels": lending.labels,
    "curves": training.curves,
    "ks": scorecard.ks_curve,
    "roc": ranking.roc,
    "scores": ranking.scores,
    "lift": ranking.lift,
    "cutoffs": lending.cutoffs,
    "decision": baseline.decision,
    "groups": groups.within_and_between,
    "activity": groups.activity,
    "head": groups.head,
    "calibration": calibration.calibration,
    "sampling": training.sampling,
    "negatives": training.negatives,
    "logged": training.logged,
    "pairs": ranking.pairs,
    "noise": ranking.noise,
    "slices": segments.slices,
    "segment-calibration": segments.segment_calibration,
    "positions": auction.positions,
    "bids": auction.bids,
    "timeline": monitoring.timeline,
    "serving": monitoring.serving,
    "cold-start": rows.cold_start,
    "features": features.features,
    "activation": defects.activation,
    "crowding": defects.crowding,
    "alignment": defects.alignment,
    "group-overlap": defects.group_overlap,
    "synthetic": defects.synthetic,
    "false-negatives": defects.false_negatives,
    "data": rows.data,
}


def exhibits(facts: Facts, say: Wording) -> dict[str, Exhibit]:
    """Every exhibit that the facts allow."""
    return {key: exhibit for key, build in BUILDERS.items() if (exhibit := build(facts, say))}
