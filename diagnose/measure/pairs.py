"""Pairwise losses on the validation scores, from each class's mean score in about 200 cells."""

from functools import partial
from itertools import pairwise

import numpy as np

from diagnose.facts.scores import DifficultyBand, Pairs, TemperatureRow
from diagnose.measure.context import Context
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.pairs import TEMPERATURES, PairGaps, cell_means, cell_score_sums, mean_hinge_loss
from diagnose.stats.shapes import auc_against

DIFFICULTY_LEVELS = (0.0, 0.5, 0.75, 0.9, 0.99, 1.0)


def measure_pairs(context: Context, profile: ScoreHistogram) -> Pairs:
    lowest, highest = map(context.scale.summable, (-np.inf, np.inf))
    sums_of = partial(cell_score_sums, edges=profile.edges, lowest=lowest, highest=highest)
    sums = context.engine.sum(sums_of, context.view)
    positives, negatives = cell_means(profile, sums)
    gaps = PairGaps(positives, negatives)
    temperature = context.config.temperature or 1.0
    margin = 1.0 if context.config.margin is None else context.config.margin
    table = {tau: gaps.logistic(tau) for tau in sorted({*TEMPERATURES, temperature})}
    median_gap = gaps.median_size()
    by_difficulty = auc_against(context.order.histogram, np.array(DIFFICULTY_LEVELS)).tolist()
    return Pairs(
        temperature=temperature,
        margin=margin,
        median_gap=median_gap,
        gap_over_temperature=median_gap / temperature,
        zero_one_loss=1 - context.order.histogram.auc,
        logistic_loss=table[temperature][0],
        hinge_loss=mean_hinge_loss(positives, negatives, margin),
        hinge_active_share=gaps.share_under(margin),
        temperatures=tuple(TemperatureRow(tau, *row, tau == temperature) for tau, row in table.items()),
        difficulty=tuple(
            DifficultyBand(*band, auc)
            for band, auc in zip(pairwise(DIFFICULTY_LEVELS), by_difficulty, strict=True)
        ),
    )
