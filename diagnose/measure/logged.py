"""The AUC that a run claims: which log it is in, and which known mistake would give it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.log import Log
from diagnose.datatypes.note import Note
from diagnose.datatypes.table import (
    LABEL,
    SCORE,
    VALIDATION,
    WEIGHT,
    Table,
)
from diagnose.facts.base import Missing, Reason
from diagnose.facts.groups import Grouping
from diagnose.facts.training import LoggedAuc, Mistake, Replay
from diagnose.measure.context import Context
from diagnose.stats.arrays import Floats, Ints
from diagnose.stats.calibration import Binning, Link, bin_sums
from diagnose.stats.gauc import over_groups
from diagnose.stats.histogram import auc_of_cells
from diagnose.stats.ids import Groups
from diagnose.stats.rows import Rows
from diagnose.stats.within import GroupBlock

# Single precision and a different summing order move an AUC about this much.
SAME_AUC = 2e-5
SAME_LOG = 1e-4
APPROXIMATE_AUC = 0.005
# A figure with two decimals would match too many replays by chance.
COARSEST_CLAIM = 6e-4
# 0.8 stands for 0.80, which lost its last zero.
MOST_ROUNDING = 0.005
WORTH_REPLAYING = 1e-3
KERAS_THRESHOLDS = np.arange(1, 199) / 199
USUAL_BATCHES = (32, 64, 128, 256, 512, 1024, 2048, 4096, 8192)


def logged_aucs(log: Log) -> Floats:
    return np.zeros(0) if log.val_auc is None else log.val_auc.values[np.isfinite(log.val_auc.values)]


def choose_log(logs: Sequence[Log], auc: float | None) -> tuple[Log, list[Note]]:
    """The run that logged the saved scores' AUC, at best as its last or highest; else the latest."""
    if len(logs) == 1:
        return logs[0], []
    # One log may hold several AUCs, such as Keras's unnamed PR AUC beside an approximate ROC AUC.
    readings = [log for log in logs if log.logged is logs[0].logged]
    for rivals, whole_curve, tolerance in (
        (logs, False, SAME_AUC),
        (logs, True, SAME_AUC / 10),
        (logs, False, SAME_LOG),
        (readings if len(readings) > 1 else [], False, APPROXIMATE_AUC),
    ):
        for log in rivals:
            values = logged_aucs(log)
            if auc is not None and len(values):
                points = values if whole_curve else np.array([values[-1], values.max()])
                if np.abs(points - auc).min() <= tolerance:
                    return log, [Note("log_matches", {"n": len(logs), "name": log.name})]
    return logs[0], [Note("latest_log", {"n": len(logs), "name": logs[0].name})]


@dataclass(frozen=True)
class Claim:
    value: float
    rounding: float
    reported: bool = False


def _rounding(values: Sequence[float]) -> float:
    """Half of the last place that the figures were written to."""
    return 0.5 * 10.0 ** min(int(Decimal(repr(value)).as_tuple().exponent) for value in values)


def measure_logged_auc(context: Context, log: Log, groupings: Sequence[Grouping]) -> LoggedAuc | Missing:
    auc, values, reported = context.order.histogram.auc, logged_aucs(log), log.config.reported_auc
    claims = []
    curve_distance = nearest = reported_distance = 0.0
    if len(values):
        rounding = _rounding(values[-20:].tolist())
        claims = [Claim(float(value), rounding) for value in (values[-1], values.max())]
        curve_distance = min(abs(claim.value - auc) for claim in claims)
        nearest = float(np.abs(values - auc).min())
    if reported is not None:
        claims.append(Claim(reported, _rounding([reported]), reported=True))
        if abs(reported - auc) > min(claims[-1].rounding, MOST_ROUNDING):
            reported_distance = abs(reported - auc)
    if not claims:
        return Missing(Reason.NO_LOGGED_AUC)
    curve_miss = curve_distance if nearest > SAME_AUC / 2 else 0.0
    from_report = reported_distance > curve_miss or not len(values)
    claims = [claim for claim in claims if claim.reported == from_report]
    claim = min(claims, key=lambda claim: abs(claim.value - auc))
    replays: list[Replay] = []
    explained: Replay | None = None
    if max(curve_miss, reported_distance) > WORTH_REPLAYING:
        replays = _closest_replays(_replays(context, groupings, claim.rounding), claims)
        matching = [replay for replay in replays if replay.matches]
        # A rounded claim that two different figures both fit names neither.
        if matching and np.ptp([replay.auc for replay in matching]) <= 2 * SAME_AUC:
            explained = matching[0]
            claim = min(claims, key=lambda claim: abs(claim.value - matching[0].auc))
    return LoggedAuc(
        value=claim.value,
        source="reported_auc" if claim.reported else "curve",
        curve_distance=curve_distance,
        nearest_point_distance=nearest,
        reported_distance=reported_distance,
        explained_by=explained.mistake if explained else "",
        replays=tuple(replays),
    )


def _closest_replays(figures: Iterator[tuple[Mistake, float]], claims: Sequence[Claim]) -> list[Replay]:
    """Keep each mistake's variant that matches a claim, else its plainest."""
    replays: dict[Mistake, Replay] = {}
    for mistake, figure in figures:
        matches = any(
            abs(figure - claim.value)
            <= (claim.rounding + SAME_AUC if claim.rounding <= COARSEST_CLAIM else 1e-9)
            for claim in claims
        )
        if mistake not in replays or (matches and not replays[mistake].matches):
            replays[mistake] = Replay(mistake, figure, matches)
        if mistake == "batch-mean" and any(r.matches for r in replays.values()):
            break  # each further batch size costs a sort
    return list(replays.values())


def _replays(
    context: Context, groupings: Sequence[Grouping], rounding: float
) -> Iterator[tuple[Mistake, float]]:
    histogram, link = context.order.histogram, context.scale.link or Link(logits=True)

    def cut_at(edges: Floats, cut_link: Link = link) -> float:
        bins = context.engine.sum(
            partial(bin_sums, link=cut_link, binning=Binning(edges, True)), context.view
        )
        return auc_of_cells(bins.positives, bins.negatives)

    yield "thresholds", cut_at(KERAS_THRESHOLDS)
    yield "hard-labels", cut_at(np.array([0.5]))
    if link.logits:  # cut as if they were probabilities
        yield "thresholds", cut_at(KERAS_THRESHOLDS, Link())
        yield "hard-labels", cut_at(np.array([0.5]), Link())
    for grouping in groupings:
        for gauc in (grouping.gauc, grouping.impressions, grouping.clicks, grouping.uniform):
            if isinstance(gauc, Estimate):
                yield "per-group", gauc.value
    yield "flipped", 1 - histogram.auc
    tied = float(histogram.tied_shares().sum())
    if SAME_AUC < tied < 1:
        lost = histogram.auc - tied / 2
        for figure in (lost, lost + tied, lost / (1 - tied)):
            yield "ties-ignored", figure
    table = context.engine.in_file_order(VALIDATION)
    if table is None:
        return
    rows = np.arange(table.rows)
    if len(table.part_rows) > 1:
        yield from _batch_means(table, np.cumsum(table.part_rows).searchsorted(rows, "right"))
    stated = [size for size in (context.config.eval_batch_size, context.config.batch_size) if size]
    # Trying many sizes against a rounded claim would find one by chance.
    for size in dict.fromkeys([*stated, *(USUAL_BATCHES if rounding < SAME_AUC else ())]):
        if size < len(rows):
            yield from _batch_means(table, rows // size)


def _batch_sums(block: GroupBlock) -> Floats:
    weights = np.array([np.ones(len(block.sizes)), block.sizes])
    return np.array([(weights * values).sum(axis=1) for values in (block.aucs, block.mixed, 1)])


def _batch_means(table: Table, batches: Ints) -> Iterator[tuple[Mistake, float]]:
    """Batches count alike or by size; one with a single class is skipped, or counts as 0 or as 0.5."""
    keep, count = table.usable(), int(batches[-1]) + 1
    groups = Groups(batches[keep].astype(np.int32), count, count)
    rows = Rows(
        table[LABEL][keep] == 1, table[SCORE][keep], table[WEIGHT][keep] if WEIGHT in table else None, groups
    )
    for aucs, mixed, every in over_groups(rows, _batch_sums).T.tolist():
        if mixed:
            for figure in (aucs / mixed, aucs / every, (aucs + (every - mixed) / 2) / every):
                yield "batch-mean", figure
