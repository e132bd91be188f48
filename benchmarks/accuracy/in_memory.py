"""Measure a draft without writing it, for the checks that need thousands of trials."""

import pyarrow as pa

from benchmarks.accuracy.world import Columns, Draft
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import LABEL, ROW_ID, SCORE, WEIGHT, Field, Table
from diagnose.engine.backend import LocalBackend
from diagnose.facts import Facts
from diagnose.measure import measure

FIELDS = {
    "weight": WEIGHT,
    "row_id": ROW_ID,
    "user_id": Field.of("group", "user_id"),
    "region": Field.of("slice", "region"),
}


def facts_of(draft: Draft) -> Facts:
    tables = {"validation": _table(draft.columns, draft.shown)}
    if "sampled" in draft.tables:
        tables["sampled"] = _table(draft.tables["sampled"], draft.shown)
    baseline = None
    if draft.baseline is not None:
        rows = _table(draft.columns | {"score": draft.baseline}, draft.shown - {"region"})
        baseline = Run("baseline", {"validation": rows})
    return measure(LocalBackend(), Run("run", tables), baseline).facts


def _table(columns: Columns, shown: set[str]) -> Table:
    optional = {
        field: pa.chunked_array([columns[name]]) if field.is_arrow else columns[name]
        for name, field in FIELDS.items()
        if name in shown
    }
    return Table({LABEL: columns["label"], SCORE: columns["score"], **optional}, "val")
