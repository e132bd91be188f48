"""Rows of one class that were copied, as by random oversampling before the split."""

from functools import reduce

import numpy as np

from diagnose.datatypes.table import LABEL, SCORE
from diagnose.engine.keys import combine, encode_together
from diagnose.facts.rows import ClassCopies
from diagnose.measure.context import Context

FEWEST_COPIED = 20
# Of the class's different rows. One common row, such as that of idle users, is no oversampling.
COPIED_SHARE = 0.1
TIMES_THE_OTHER = 10


def find_class_copies(context: Context) -> tuple[ClassCopies, ...]:
    """Coarse features repeat in both classes, so the other class shows what chance gives."""
    if not context.auc or not (keys := context.fields_of("feature", "slice")):
        return ()
    table = context.sample().table
    codes = encode_together([table[SCORE]])
    # Equal rows have equal scores, which clears most runs at once.
    if table.rows - len(np.unique(codes.values)) < FEWEST_COPIED:
        return ()
    codes = reduce(combine, (encode_together([table[key]]) for key in keys), codes)
    counts = [np.unique(codes.values[table[LABEL] == label], return_counts=True)[1] for label in (0, 1)]
    shares = [1 - len(rows) / max(int(rows.sum()), 1) for rows in counts]
    rarer = int(len(counts[1]) < len(counts[0]))
    copied = np.count_nonzero(counts[rarer] > 1)
    is_widespread = copied >= max(FEWEST_COPIED, COPIED_SHARE * len(counts[rarer]))
    if not is_widespread or shares[rarer] < TIMES_THE_OTHER * shares[1 - rarer]:
        return ()
    return (ClassCopies(rarer == 1, shares[rarer], shares[1 - rarer], len(keys)),)
