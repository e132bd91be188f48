"""Join the validation rows to the baseline, the served scores, the training rows and their items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, Literal

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.table import (
    BASELINE,
    LABEL,
    ROW_ID,
    SCORE,
    SERVED,
    TRAINING,
    UNLABELLED,
    VALIDATION,
    Field,
    Held,
    HeldTable,
    Table,
    TableKey,
    fields_of,
)
from diagnose.engine.base import Backend, label_field
from diagnose.measure.counts import RowCounts
from diagnose.stats.sums import SumsByKey

BASELINE_SCORE = Field.of("baseline score")
CURRENT_SCORE = Field.of("current score")
SERVED_SCORE = Field.of("served score")
IN_TRAINING = Field.of("in training")
# Padding and retries score some ids again. Beyond these shares, the id is no row's own.
SCORED_AGAIN = 0.01
SERVED_AGAIN = 0.5
AGREEING_ROWS = 0.9
SAME_SCORE = 1e-6  # as a share, which covers single precision


def seen_field(key: Field) -> Field:
    return Field.of("seen", key)


@dataclass(frozen=True)
class Matched:
    scored: int
    labelled: int
    positives: int
    differing: int  # rows that the two tables score differently
    conflicts: int  # rows that the two tables label differently

    @property
    def rarer(self) -> int:
        return min(self.positives, self.labelled - self.positives)

    @property
    def has_both_classes(self) -> bool:
        return self.rarer > 0


@dataclass(frozen=True)
class Join:
    by: Literal["id", "order"]
    keys: tuple[Field, ...]
    matched: Matched


@dataclass(frozen=True)
class Joins:
    baseline: Join | None
    baseline_rows: HeldTable | None  # with `CURRENT_SCORE`, if the run scores only some of them
    served: Join | None
    overlap_keys: tuple[Field, ...]  # empty unless they can show a leak
    seen_keys: tuple[Field, ...]
    item_sizes: dict[Field, SumsByKey]


def shared_fields(left: HeldTable, right: HeldTable | None, *roles: str) -> list[Field]:
    """List the fields that both tables have, in the order of the roles."""
    return [field for field in fields_of(left, *roles) if right and field in right.fields]


def join_tables(
    backend: Backend[Held], tables: Mapping[TableKey, Held], counts: Mapping[TableKey, RowCounts]
) -> tuple[Held, Joins]:
    """Give the validation table with the columns that the joins add, and what the joins found."""
    table, baseline, served = tables[VALIDATION], None, None
    labelled, lost = {key for key in counts if counts[key].any_label}, None
    if BASELINE in tables:  # first, since a join on Spark loses the order of the file
        pairing = Pairing(backend, table, tables[BASELINE], BASELINE_SCORE, SCORED_AGAIN)
        table, baseline = pairing.join(labelled={VALIDATION, BASELINE} <= labelled, by_order=True)
    if baseline and baseline.matched.conflicts:
        raise InputError(
            f"{table.name} and the baseline's {tables[BASELINE].name}: {baseline.matched.conflicts:,} of "
            f"{baseline.matched.scored:,} rows with the same id have different labels. Score both models on "
            "the same labelled rows, or name the column that identifies a row with --id."
        )
    if baseline and baseline.matched.scored < counts[BASELINE].scored:
        lost = backend.match(tables[BASELINE], tables[VALIDATION], CURRENT_SCORE, baseline.keys or None)
    seen_keys = shared_fields(table, tables.get(TRAINING), "group", "item")
    for key in seen_keys:
        table = backend.mark(table, tables[TRAINING], seen_field(key), [key])
    if overlap_keys := shared_fields(table, tables.get(TRAINING), "time", "feature", "identifier"):
        overlap_keys += [*seen_keys, LABEL] if TRAINING in labelled else seen_keys
        table = backend.mark(table, tables[TRAINING], IN_TRAINING, overlap_keys)
    if SERVED in tables:
        pairing = Pairing(backend, table, tables[SERVED], SERVED_SCORE, SERVED_AGAIN)
        table, served = pairing.join(labelled=False, by_order=False)
    item_sizes = {}
    for item in fields_of(table, "item"):
        table, item_sizes[item] = backend.count_by(table, item)
    return table, Joins(baseline, lost, served, tuple(overlap_keys), tuple(seen_keys), item_sizes)


@dataclass(frozen=True)
class Pairing(Generic[Held]):
    """Finds each validation row's score in another table."""

    backend: Backend[Held]
    left: Held
    right: Held
    score: Field  # the field that it gets
    scored_again: float  # the share of ids on the right that may have a second score

    def join(self, labelled: bool, by_order: bool) -> tuple[Held, Join | None]:
        """Pair by row id; else by file order; else by who was shown what, if that names each row once."""
        parties, shown = self._shared("group", "item"), self._shared("group", "item", "time")
        if keys := self._id_keys(shown):
            table, join = self._match(keys)
            # Labels expose ids that were renumbered. Without labels, the group and the item have to.
            in_doubt = parties and not labelled and keys == [ROW_ID]
            if (
                not in_doubt
                or self._match([*keys, *parties])[1].matched.scored >= AGREEING_ROWS * join.matched.scored
            ):
                return (table, join) if join.matched.scored else (self.left, None)
        if by_order and self.backend.same_order(self.left, self.right, shown):
            return self._match(None)
        if self._shared("group") and self._shared("item"):
            counts = [self.backend.count_distinct(table, shown) for table in (self.left, self.right)]
            if all(rows == distinct for rows, distinct in counts):
                table, join = self._match(shown)
                if join.matched.scored and not join.matched.conflicts:
                    return table, join
        return self.left, None

    def _shared(self, *roles: str) -> list[Field]:
        return shared_fields(self.left, self.right, *roles)

    def _match(self, keys: Sequence[Field] | None) -> tuple[Held, Join]:
        table = self.backend.match(self.left, self.right, self.score, keys)
        matched = self.backend.scan(partial(_count_matches, score=self.score), table)
        return table, Join("id" if keys else "order", tuple(keys or ()), matched)

    def _id_keys(self, shown: list[Field]) -> list[Field] | None:
        """Take the row id, with what was shown if it needs that to name one row in both tables."""
        for keys in ([ROW_ID], [ROW_ID, *shown])[: 1 + bool(shown)] if self._shared("id") else ():
            if self._identifies(self.left, keys, SCORED_AGAIN) and self._identifies(
                self.right, keys, self.scored_again
            ):
                return keys
        return None

    def _identifies(self, table: Held, keys: list[Field], scored_again: float) -> bool:
        rows, distinct = self.backend.count_distinct(table, keys)
        if rows == distinct:
            return rows > 0
        if self.backend.count_distinct(table, [*keys, LABEL])[1] > distinct:
            return False
        return self.backend.count_distinct(table, [*keys, SCORE])[1] / distinct - 1 <= scored_again


def _count_matches(table: Table, score: Field) -> Matched:
    labels, other_labels = table[LABEL], table[label_field(score)]
    scored = table.usable(labelled=False) & ~np.isnan(table[score])
    labelled = scored & (labels != UNLABELLED)
    conflicts = labelled & (other_labels != UNLABELLED) & (other_labels != labels)
    differing = scored & ~np.isclose(table[SCORE], table[score], rtol=SAME_SCORE, atol=0)
    return Matched(
        *(
            int(np.count_nonzero(rows))
            for rows in (scored, labelled, scored & (labels == 1), differing, conflicts)
        )
    )
