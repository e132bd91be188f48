"""Whether the probabilities crowd the base rate, as those of a model that has collapsed do."""

import math
import re

import numpy as np

from diagnose.datatypes.log import Config, Log, Series
from diagnose.datatypes.table import TRAINING
from diagnose.facts.base import Missing, Reason
from diagnose.facts.defects import Crowding
from diagnose.measure.context import Context

# The 1st and the 99th percentile of a normal distribution lie this many standard deviations apart.
NORMAL_RANGE = 4.653
SAME_ODDS = 0.25  # on the logit scale; rates drift this much between training and validation
SAME_LOSS = 0.015
LOWER_LOSS = 0.9
TINY = 1e-12
_TREE_SETTING = re.compile(
    r"leaves|_leaf|max_depth|min_child|_split_(gain|loss)|gain_to_split|n_estimators|boost"
)


def measure_crowding(context: Context, log: Log) -> Crowding | Missing:
    if not (link := context.scale.link):
        return Missing(Reason.RAW_SCORES)
    low, centre, high = link(context.order.quantiles([0.01, 0.5, 0.99])).clip(TINY, 1 - TINY).tolist()
    counts = [context.row_counts, context.table_counts.get(TRAINING)]
    rates = [(c.positive_rate, c.rarer) for c in counts if c and c.has_both_classes]
    near = [
        trained_on
        for rate, rarer in rates
        for trained_on in _as_trained(rate, log.config)
        if abs(_logit(centre) - _logit(trained_on)) < SAME_ODDS + 3 / math.sqrt(rarer)
    ]
    entropy, variance = _entropy(centre), centre * (1 - centre)  # squared error settles at the variance
    train_loss, val_loss = _end(log.train_loss), _end(log.val_loss)
    floors = (entropy, variance, *map(_entropy, near))
    settled = any(abs(end / floor - 1) < SAME_LOSS for end in (train_loss, val_loss) for floor in floors)
    return Crowding(
        centre=centre,
        low=low,
        high=high,
        spread=(_logit(high) - _logit(low)) / NORMAL_RANGE,
        at_base_rate=bool(near) or settled,
        entropy=entropy,
        loss_settled=settled,
        loss_lower=not settled
        and log.config.loss in (None, "bce")
        and val_loss < LOWER_LOSS * entropy
        and not _is_near(val_loss, variance),
        trees=any(_TREE_SETTING.search(key) for key in log.config.values),
    )


def _as_trained(rate: float, config: Config) -> list[float]:
    """Give the rate, and what the config's class weights or sampling make of it."""
    odds = rate / (1 - rate) * (config.positive_weight or 1) / (config.negative_keep_rate or 1)
    drawn = [1 / (1 + config.negatives_per_positive)] if config.negatives_per_positive else []
    return [rate, 0.5 if config.balanced_classes else odds / (1 + odds), *drawn]


def _entropy(rate: float) -> float:
    rate = min(max(rate, TINY), 1 - TINY)
    return -rate * math.log(rate) - (1 - rate) * math.log1p(-rate)


def _is_near(loss: float, floor: float) -> bool:
    return LOWER_LOSS < loss / floor < 1 / LOWER_LOSS


def _end(series: Series | None) -> float:
    """Give NaN, which passes no comparison, where no loss was logged."""
    if series is None or not len(series.values):
        return math.nan
    return float(np.median(series.values[-max(len(series.values) // 10, 1) :]))


def _logit(probability: float) -> float:
    probability = min(max(probability, TINY), 1 - TINY)
    return math.log(probability / (1 - probability))
