"""Find scores such as -999, which stand for "not scored" and must not be ranked."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from diagnose.datatypes.table import LABEL, SCORE, UNLABELLED, Field, Held, Table
from diagnose.engine.base import Backend
from diagnose.measure.scale import ROUNDING
from diagnose.stats.arrays import Floats, Reals
from diagnose.stats.sums import HIGHEST, LOWEST

NINES = [sign * (10.0**digits - less) for digits in range(1, 10) for sign in (-1, 1) for less in (1, 2)]
SENTINELS = np.array([-1.0, 0.0, *NINES])
# A sentinel lies at least this many times the other scores' span away from them.
FAR = 0.5
# -1 and 0 are often real scores, so they must repeat. 0 can only stand out among points this high.
FEWEST_REPEATS, LOWEST_POINTS = 3, 100
# Whole numbers in a narrower span are classes or grades, of which a -1 may be one.
NARROWEST_POINTS = 20
FILLS = (0.0, -1.0, 0.5)
# A fill holds this share of the rows, and this many times the rows of any usual score.
FILL_SHARE, FILL_TIES = 0.01, 20
# A real score moves the odds by this factor from the other rows'. To see that takes this many of a class.
MOVES_THE_ODDS, FEWEST_EXPECTED = 1.5, 20


@dataclass(frozen=True)
class ScoreRange:
    lowest: float = field(metadata=LOWEST)
    highest: float = field(metadata=HIGHEST)

    @classmethod
    def of(cls, table: Table) -> "ScoreRange":
        return cls.between(table[SCORE])

    @classmethod
    def between(cls, scores: Reals) -> "ScoreRange":
        return cls(
            float(np.fmin.reduce(scores, initial=np.inf)), float(np.fmax.reduce(scores, initial=-np.inf))
        )

    @property
    def is_unit(self) -> bool:
        return self.lowest >= -ROUNDING and self.highest <= 1 + ROUNDING


def _apart(table: Table) -> tuple[ScoreRange, int, Reals]:
    """Give the other scores' range, how many of them are fractions, and the count of each sentinel."""
    is_sentinel = np.isin(table[SCORE], SENTINELS)
    others = table[SCORE][~is_sentinel & np.isfinite(table[SCORE])]
    counts = np.array(
        [np.count_nonzero(table[SCORE][is_sentinel] == value) for value in SENTINELS], np.float64
    )
    return ScoreRange.between(others), int(np.count_nonzero(others % 1)), counts


def find_sentinels(backend: Backend[Held], table: Held, scores: ScoreRange) -> dict[float, int]:
    """Count the rows of each sentinel."""
    if scores.is_unit or not np.isin([scores.lowest, scores.highest], SENTINELS).any():
        return {}
    others, fractions, counts = backend.scan(_apart, table)
    span = others.highest - others.lowest
    if not span > (0 if fractions else NARROWEST_POINTS):
        return {}
    return {
        value: int(rows)
        for value, rows in zip(SENTINELS.tolist(), counts, strict=True)
        if rows >= (FEWEST_REPEATS if abs(value) < LOWEST_POINTS - 2 else 1)
        if max(others.lowest - value, value - others.highest) >= FAR * span
        if value or others.lowest >= LOWEST_POINTS
    }


def _around(table: Table, score: Field, values: list[float]) -> Floats:
    """Count the negatives and the positives that lie under, on and over each value."""
    scores, known, positive = table[score], table[LABEL] != UNLABELLED, table[LABEL] == 1
    places = [[scores < value, scores == value, scores > value] for value in values]
    classes = (known & ~positive, positive)
    return np.array([[[np.count_nonzero(r & c) for c in classes] for r in rows] for rows in places], float)


def find_fills(backend: Backend[Held], table: Held, score: Field, negated: bool) -> dict[float, int]:
    """Count the rows of each value, as ranked, that holds a mass of rows whose outcome is like any other's.

    A join that found no score leaves such a mass. A real lowest score has far fewer positives than the rest.
    """
    values, found = [-value if negated else value for value in FILLS], {}
    counts = backend.scan(partial(_around, score=score, values=values), table)
    for value, (under, on, over) in zip(values, counts, strict=True):
        others = under + over
        if on.sum() < FILL_SHARE * others.sum() or on.sum() * others.min() <= FEWEST_EXPECTED * others.sum():
            continue
        odds = np.log((on[1] + 0.5) / (on[0] + 0.5) * others[0] / others[1])
        if odds * np.sign(under.sum() - over.sum()) > np.log(MOVES_THE_ODDS):
            continue
        if on.sum() > FILL_TIES * others.sum() / backend.count_distinct(table, [score])[1] > 0:
            found[value] = int(on.sum())
    return found
