"""Turn tables into the `Rows` that a view describes. One machine's data is a single shard."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from diagnose.datatypes.table import (
    BUCKET,
    GAUC_WEIGHT,
    GRADE,
    LABEL,
    SAMPLED,
    SCORE,
    VALIDATION,
    WEIGHT,
    Field,
    Table,
    TableKey,
)
from diagnose.engine.keys import encode_together
from diagnose.engine.views import Segment, Splitter, View
from diagnose.stats.arrays import Bools, Ints
from diagnose.stats.histogram import ScoreHistogram
from diagnose.stats.ids import Groups
from diagnose.stats.rows import Rows
from diagnose.support.threads import Memo, blocks, parallel_map

Grids = Mapping[tuple[View, Segment | None], ScoreHistogram]
# These share their group codes, so that they can be compared group by group.
SAME_GROUPS = (VALIDATION, SAMPLED)


class Shard:
    def __init__(self, tables: Mapping[TableKey, Table], grids: Grids | None = None) -> None:
        self.tables, self.grids = tables, grids or {}
        self._keep = Memo()

    def rows(self, view: View, segment: Segment | None = None) -> Rows:
        """Whole tables are kept, with their sorts. Segments are many and used once."""
        if segment or view.negative_weight:
            return self._rows(view, segment)
        return self._keep(view, lambda: self._rows(view, None))

    def each(self, views: Sequence[View], segment: Segment | None) -> list[Rows]:
        """Two models of the same rows fetch a segment's labels and groups only once."""
        found = [self.rows(views[0], segment)]
        for view in views[1:]:
            if segment and replace(view, score=views[0].score) == views[0]:
                scores = self.tables[view.table][view.score].take(self._chosen(view, segment))
                found.append(
                    replace(found[0], scores=scores, grid=self.grids.get((view, segment)), twin=found[0])
                )
            else:
                found.append(self.rows(view, segment))
        return found

    def split(self, view: View, splitter: Splitter) -> list[list[Ints]]:
        """Deal each block's rows into their segments, once for all of them."""
        whole = replace(view, score=SCORE, group=None)
        return self._keep(
            (splitter, whole), lambda: _by_code(splitter, self.tables[view.table], self._usable(whole))
        )

    def _rows(self, view: View, segment: Segment | None) -> Rows:
        table, chosen = self.tables[view.table], self._chosen(view, segment)
        scores = table[view.score][chosen]
        labels = table[LABEL][chosen].view(bool) if view.labelled else np.zeros(len(scores), dtype=bool)
        weights, gauc_weights, gains = (
            table[c][chosen] if c in table else None for c in (WEIGHT, GAUC_WEIGHT, GRADE)
        )
        if view.negative_weight:
            factors = np.where(labels, 1.0, table[view.negative_weight][chosen])
            weights = factors if weights is None else factors * weights
        groups = self._groups(view.table, view.group).take(chosen) if view.group else None
        if groups and segment:
            groups = groups.compact()
        for_intervals = view.labelled and not view.negative_weight
        return Rows(
            labels,
            scores,
            weights,
            groups,
            gauc_weights,
            self.grids.get((view, segment)),
            for_intervals,
            gains,
            buckets=table[BUCKET][chosen] if BUCKET in table and not segment else None,
        )

    def _chosen(self, view: View, segment: Segment | None) -> Ints | slice:
        if segment:
            return np.concatenate([rows[segment[1]] for rows in self.split(view, segment[0])], dtype=np.intp)
        keep = self._usable(replace(view, score=SCORE, group=None))
        return slice(None) if keep.all() else np.flatnonzero(keep)

    def _usable(self, view: View) -> Bools:
        def mark() -> Bools:
            table = self.tables[view.table]
            keep = table.usable(view.labelled)
            if view.scored_by:
                keep &= ~np.isnan(table[view.scored_by])
            if view.negative_weight:
                keep &= (table[LABEL] == 1) | (table[view.negative_weight] > 0)
            return keep

        return self._keep(("usable", view), mark)

    def _groups(self, key: TableKey, group: Field) -> Groups:
        sharing = SAME_GROUPS if key in SAME_GROUPS else (key,)
        keys = tuple(other for other in sharing if other in self.tables and group in self.tables[other])

        def encode() -> Groups:
            return Groups.of(encode_together([self.tables[other][group] for other in keys]))

        start = sum(self.tables[other].rows for other in keys[: keys.index(key)])
        return self._keep((keys, group), encode).take(slice(start, start + self.tables[key].rows))


def _by_code(splitter: Splitter, table: Table, keep: Bools) -> list[list[Ints]]:
    """NumPy sorts such small codes by counting."""
    codes, count = splitter.codes(table), splitter.count

    def split_block(block: slice) -> list[Ints]:
        slots = ((codes[block] + 1) * keep[block]).astype(np.min_scalar_type(count))
        rows = np.add(slots.argsort(kind="stable"), block.start, dtype=np.int32)
        return np.split(rows, np.bincount(slots, minlength=count + 1).cumsum())[1:-1]

    return parallel_map(split_block, blocks(len(codes)) or [slice(0, 0)])
