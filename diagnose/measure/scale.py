"""Decide whether scores are probabilities, logits or only an order."""

from collections.abc import Callable

import numpy as np

from diagnose.datatypes.log import Log
from diagnose.facts.scores import ScoreKind
from diagnose.measure.context import ScoreScale
from diagnose.stats.sorted_classes import Order

# These fix only the differences between scores, so even scores from 0 to 1 are no probabilities.
ORDER_ONLY_LOSSES = frozenset({"bpr", "pairwise_logistic", "hinge", "softmax", "lambdarank"})
# A blend of single-precision probabilities can end just outside 0 to 1.
ROUNDING = 1e-6
SAME_LOSS = 0.002


def in_unit_range(order: Order, negated: bool) -> bool:
    ends = order.quantiles([0, 1]) * (-1 if negated else 1)
    return bool(ends.min() >= -ROUNDING and ends.max() <= 1 + ROUNDING)


def read_scale(
    order: Order,
    negated: bool,
    named_logits: bool,
    log: Log,
    loss_as_logits: Callable[[], float] | None = None,
) -> ScoreScale:
    bounded = in_unit_range(order, negated)
    stated = log.config.score_kind
    kind: ScoreKind = "raw"
    if stated == "logit":
        kind = "logit"
    elif stated == "probability":
        kind = "probability" if bounded else "raw"
    elif stated is None and log.config.loss not in ORDER_ONLY_LOSSES:
        if bounded and not named_logits:
            kind = "probability"
        elif named_logits or _log_proves_logits(log, loss_as_logits):
            kind = "logit"
    return ScoreScale(kind, negated, *order.finite_range())


def _log_proves_logits(log: Log, loss_as_logits: Callable[[], float] | None) -> bool:
    """Read as logits, the scores give the last or the lowest logged validation loss."""
    if log.val_loss is None or loss_as_logits is None:
        return False
    logged = log.val_loss.values[np.isfinite(log.val_loss.values)]
    return len(logged) > 0 and bool(np.isclose([logged[-1], logged.min()], loss_as_logits(), SAME_LOSS).any())
