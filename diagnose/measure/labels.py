"""What the labels' own form does to the figures."""

import numpy as np

from diagnose.datatypes.note import Note
from diagnose.datatypes.table import INDETERMINATE, VALIDATION, Table
from diagnose.facts import Facts
from diagnose.measure.context import Context


def _indeterminate(table: Table) -> int:
    return int(np.count_nonzero(table[INDETERMINATE]))


def count_indeterminate(context: Context) -> int:
    return context.scan(_indeterminate) if INDETERMINATE in context.fields(VALIDATION) else 0


def label_notes(facts: Facts) -> list[Note]:
    notes = []
    if rows := facts.indeterminate_rows:
        notes.append(Note("indeterminate", {"rows": rows, "share": rows / facts.data.rows_read}))
    if facts.groups and (top := facts.groups.top) and top.drawn_negatives:
        notes.append(Note("drawn_negatives", {"n": top.drawn_negatives}))
    return notes
