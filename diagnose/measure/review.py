"""What a sign-off refers to: the user's own statements, and a fingerprint of the rows."""

from functools import partial
from textwrap import wrap

import numpy as np

from diagnose.datatypes.table import LABEL, SCORE, WEIGHT, Table
from diagnose.facts.review import Review, Statement
from diagnose.measure.context import Context

ROWS_AT_ONCE = 1 << 15  # few enough to stay in the processor's cache
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)  # those of SplitMix64
_HALF = np.uint64(32)


def measure_review(context: Context) -> Review:
    total = context.scan(partial(_hash_sum, labelled=context.view.labelled, negated=context.scale.negated))
    about = tuple(Statement(name, text) for name, text in context.options.about)
    return Review(context.run.domain, "-".join(wrap(f"{total % 2**64:016x}", 4)), about)


def _hash_sum(table: Table, labelled: bool, negated: bool) -> int:
    """A sum of the rows' hashes depends neither on their order nor on how they are split.

    Stored reports quote the result, so the hash must never change.
    """
    usable, total = table.usable(labelled), 0
    signs = {SCORE: -1.0 if negated else 1.0} | ({WEIGHT: 1.0} if WEIGHT in table else {})
    for start in range(0, table.rows, ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        hashes = (table[LABEL][rows] + 2).astype(np.uint64) * _FIRST
        for field, sign in signs.items():
            values = np.multiply(table[field][rows], sign, dtype=np.float64)
            values += 0.0  # minus zero is zero
            hashes ^= values.view(np.uint64)
            for factor in (_FIRST, _SECOND):
                hashes ^= hashes >> _HALF
                hashes *= factor
            hashes ^= hashes >> _HALF
        total += int(hashes.sum(where=usable[rows]))
    return total
