"""The AUC that a run claims: which log it is in, and whether the log or the saved scores are at fault."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np

from diagnose.datatypes.log import Log, Series
from diagnose.datatypes.note import Note
from diagnose.datatypes.table import VALIDATION, WEIGHT
from diagnose.facts.base import Missing, Reason
from diagnose.facts.groups import Grouping
from diagnose.facts.training import LoggedAuc, LoggedLoss, Mistake, Replay
from diagnose.measure.context import Context
from diagnose.measure.replays import SAME_AUC, replayed
from diagnose.stats.arrays import Floats

SAME_LOG = 1e-4
APPROXIMATE_AUC = 0.005
# A figure with two decimals would match too many replays by chance.
COARSEST_CLAIM = 6e-4
# 0.8 stands for 0.80, which lost its last zero.
MOST_ROUNDING = 0.005
WORTH_REPLAYING = 1e-3
# As shares of the log loss. A mean over batches of unequal size lies between the two.
SAME_LOSS, OTHER_LOSS = 5e-4, 0.02


def logged_aucs(log: Log) -> Floats:
    """The AUCs that a log claims for the saved rows."""
    return np.zeros(0) if log.cross_validated else _finite(log.val_auc)


def _finite(series: Series | None) -> Floats:
    return np.zeros(0) if series is None else series.values[np.isfinite(series.values)]


def choose_log(logs: Sequence[Log], auc: float | None) -> tuple[Log, list[Note]]:
    """The run that logged the saved scores' AUC, at best as its last or highest; else the latest."""
    named = [log for log in logs if not log.unproved]
    log = None if auc is None else _matching(logs, auc)
    notes = []
    if log and len(named) > 1:
        notes.append(Note("log_matches", {"n": len(named), "name": log.name}))
    elif len(named) > 1:
        notes.append(Note("latest_log", {"n": len(named), "name": named[0].name}))
    if log:
        return replace(log, cross_validated=False), [*notes, *log.notes]
    log = named[0]
    if log.cross_validated:
        notes.append(Note("cross_validated", {"name": log.name}))
    unproved = [other.val_auc for other in logs if other.unproved and other.logged is log.logged]
    notes += [Note("auc_unproved", {"series": series.name}) for series in unproved[:1] if series and auc]
    return log, [*notes, *log.notes]


def _matching(logs: Sequence[Log], auc: float) -> Log | None:
    # One log may hold several AUCs, such as Keras's unnamed PR AUC beside an approximate ROC AUC.
    readings = [log for log in logs if log.logged is logs[0].logged and not log.unproved]
    for rivals, whole_curve, tolerance in (
        (logs, False, SAME_AUC),
        (logs, True, SAME_AUC / 10),
        (logs, False, None),
        (readings if len(readings) > 1 and not logs[0].cross_validated else [], False, APPROXIMATE_AUC),
    ):
        for log in rivals:
            if len(values := _finite(log.val_auc)):
                points = values if whole_curve else np.array([values[-1], values.max()])
                rounded = max(SAME_LOG, min(_rounding(values[-20:].tolist()), COARSEST_CLAIM))
                if np.abs(points - auc).min() <= (tolerance or rounded):
                    return log
    return None


@dataclass(frozen=True)
class Claim:
    value: float
    rounding: float
    reported: bool = False


def _rounding(values: Sequence[float]) -> float:
    """Half of the last place that the figures were written to."""
    return 0.5 * 10.0 ** min(int(Decimal(repr(value)).as_tuple().exponent) for value in values)


def measure_logged_auc(
    context: Context, log: Log, groupings: Sequence[Grouping], log_loss: float | None
) -> LoggedAuc | Missing:
    """`log_loss` is that of the saved scores."""
    auc, values, reported = context.order.histogram.auc, logged_aucs(log), log.config.reported_auc
    claims = []
    curve_distance = nearest = reported_distance = 0.0
    if len(values):
        rounding = _rounding(values[-20:].tolist())
        claims = [Claim(float(value), rounding) for value in (values[-1], values.max())]
        curve_distance = min(abs(claim.value - auc) for claim in claims)
        nearest = float(np.abs(values - auc).min())
        # A tracker's summary repeats the last point, even where an earlier checkpoint was restored.
        if reported is not None and abs(reported - values[-1]) < SAME_AUC and nearest <= rounding + SAME_LOG:
            reported = None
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
        replays = _closest_replays(replayed(context, groupings, claim.rounding), claims)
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
        loss=_logged_loss(context, log, log_loss),
    )


def _logged_loss(context: Context, log: Log, saved: float | None) -> LoggedLoss | Missing:
    """Scores that give a logged loss are those that were evaluated, whatever AUC was logged beside it."""
    values = np.zeros(0) if log.cross_validated else _finite(log.val_loss)
    if saved is None or log.val_loss is None or not len(values):
        return Missing(Reason.NO_VAL_LOSS)
    claims = [values[-1], values.min()]
    if log.val_auc and len(log.val_auc.values) == len(log.val_loss.values) == len(values):
        claims.append(values[np.nan_to_num(log.val_auc.values).argmax()])
    logged = float(min(claims, key=lambda claim: abs(claim - saved)))
    distance, rounding = abs(logged - saved), _rounding(values[-20:].tolist())
    # A penalty, a class weight or another loss would part the two in any case.
    is_plain = log.config.loss == "bce" or "logloss" in log.val_loss.name.lower()
    is_plain &= (log.config.class_weight(0.1) or 1) == 1 and WEIGHT not in context.fields(VALIDATION)
    return LoggedLoss(
        logged,
        saved,
        matches=rounding <= COARSEST_CLAIM and distance <= SAME_LOSS * saved + rounding,
        differs=is_plain and distance > OTHER_LOSS * saved + rounding,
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
