"""Join a file of ids and predictions, such as a competition's submission, to the file that has the labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnose.load.formats.joined import JoinedTable, Side
from diagnose.load.formats.source import RowSource
from diagnose.load.names import fold
from diagnose.load.rows import outcome
from diagnose.load.rows.all_rows import as_keys
from diagnose.load.rows.bundles import role_of
from diagnose.load.rows.columns import Column, columns_of
from diagnose.load.rows.context import find_row_id
from diagnose.support import arrow

PREDICTION = "prediction"


@dataclass(frozen=True)
class KeyedTable:
    """A table, with what its first rows show of its ids, labels and model outputs."""

    source: RowSource

    @cached_property
    def columns(self) -> list[Column]:
        return [column for column in columns_of(self.source.sample) if not column.place]

    @cached_property
    def ids(self) -> list[Column]:
        row_id = find_row_id("", self.columns)
        named = (c for c in self.columns if c is row_id or c.is_named_as_id or role_of(c.name) == "group")
        return [column for column in named if not (column.is_index or column.has_fractions)]

    @cached_property
    def has_label(self) -> bool:
        return any(role_of(c.name) == "label" and not c.has_fractions for c in self.columns)

    @cached_property
    def outputs(self) -> list[Column]:
        ranks = {column: outcome.rank_as_score(column) for column in outcome.named_scores(self.columns)}
        return [column for column, rank in ranks.items() if rank is not None and rank <= outcome.QUALIFIED]

    @cached_property
    def submitted(self) -> Column | None:
        """Find the only column beside the ids, which a submission names after the label."""
        others = [column for column in self.columns if column not in self.ids and not column.is_index]
        is_one = len(others) == 1 and others[0].has_fractions and len(others[0].classes) > 2
        return others[0] if is_one and not self.outputs else None


def join(predictions: KeyedTable, labelled: KeyedTable, only_predicted: bool) -> JoinedTable | None:
    """Join on ids that name each row once in both tables, if they share most of the smaller one's.

    A labelled row with no prediction stays, with a blank score, unless `only_predicted`.
    """
    for keys in _key_choices(predictions, labelled):
        ours, theirs = (
            as_keys(table.source.read([pair[at].name for pair in keys])).combine_chunks()
            for at, table in enumerate((predictions, labelled))
        )
        if any(len(pc.unique(ids)) < len(ids) for ids in (ours, theirs)):
            continue
        places = pc.index_in(theirs, value_set=ours)
        shared = len(places) - places.null_count
        # Rows that each file numbers from its own start are the same rows only if there are as many.
        is_renumbered = keys[0][0].is_counter and len(keys) == 1 and len(ours) != len(theirs)
        if 2 * shared > min(len(ours), len(theirs)) and not is_renumbered:
            return _joined(predictions, labelled, keys, places, len(ours), only_predicted)
    return None


def _key_choices(predictions: KeyedTable, labelled: KeyedTable) -> Iterator[list[tuple[Column, Column]]]:
    """Try each id of the same name, then all of them together, then ids such as `id` and `loan_id`."""
    pairs = [(one, other) for one in predictions.ids for other in labelled.ids]
    alike = [pair for pair in pairs if fold(pair[0].name) == fold(pair[1].name)]
    unique = [pair for pair in pairs if all(column.distinct_share == 1 for column in pair)]
    yield from ([pair] for pair in alike if pair in unique)
    if len(alike) > 1:
        yield alike
    if not alike:
        yield from ([pair] for pair in unique if not any(column.is_counter for column in pair))


def _joined(
    predictions: KeyedTable,
    labelled: KeyedTable,
    keys: Sequence[tuple[Column, Column]],
    places: pa.Array,
    predicted: int,
    only_predicted: bool,
) -> JoinedTable:
    ours, theirs = arrow.to_numpy(places, -1), np.arange(len(places))
    if only_predicted:
        ours, theirs = ours[ours >= 0], theirs[ours >= 0]
    unlabelled = np.flatnonzero(np.bincount(ours[ours >= 0], minlength=predicted) == 0)
    rows = (np.r_[ours, unlabelled], np.r_[theirs, np.full(len(unlabelled), -1)])
    # Beside the predictions, a column of the labelled file that is named as a score is an input.
    dropped = {column.name for column in labelled.outputs}
    kept = {name: name for name in labelled.source.sample.column_names if name not in dropped}
    dropped = {*kept, *(pair[0].name for pair in keys)}
    added = {name: name for name in predictions.source.sample.column_names if name not in dropped}
    if predictions.submitted:
        added = {PREDICTION: predictions.submitted.name}
    return JoinedTable(
        *(
            Side(table.source, columns, arrow.blanked(arrow.from_numpy(at), at < 0))
            for table, columns, at in zip((predictions, labelled), (added, kept), rows, strict=True)
        )
    )


def is_by_position(table: JoinedTable) -> bool:
    """Whether the two files already held the same rows in the same order."""
    return bool(table.sides[0].rows.equals(table.sides[1].rows))


def restates(table: JoinedTable, labelled: KeyedTable) -> bool:
    """Whether a submission only repeats a score that the labelled file has."""
    submitted = next(column for column in columns_of(table.sample) if column.name == PREDICTION)
    own = table.sides[1].rows[: len(submitted.values)]
    saved = labelled.source.read([column.name for column in labelled.outputs]).take(own)
    return any(outcome.same_order(submitted, column) for column in columns_of(saved))
