"""Find the other columns of a table that may be a model's inputs."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diagnose.datatypes.note import Note
from diagnose.datatypes.table import SCORE, Field
from diagnose.load import limits
from diagnose.load.formats.arrays import ArraySet
from diagnose.load.formats.source import RowSource
from diagnose.load.names import has, without, words
from diagnose.load.rows import context, outcome
from diagnose.load.rows.columns import SCORE_WORDS, Column, look_up
from diagnose.load.rows.layout import Layout
from diagnose.load.rows.tasks import scores_by_label
from diagnose.support import arrow

ROLES = ("feature", "identifier")
_MANY_VALUES = 50
_LONG_TEXT = 60  # bytes
_DATE = r"^\d{4}[-/]\d\d?[-/]\d\d?|^\d\d?[-/]\d\d?[-/]\d{4}"


def with_features(
    source: RowSource,
    columns: Sequence[Column],
    layout: Layout,
    reserved: Collection[str | None],
    training: Sequence[Column],
) -> Layout:
    """Add the validation table's features, and the identifiers by which a training row can be known again.

    `reserved` names other tasks' and other models' columns.
    """
    taken = {*layout.columns, *layout.rival_scores}
    taken |= {column.name for name in reserved if name and (column := look_up(name, columns))}
    others = [c for c in _row_for_row(source, columns, layout) if c.saved_name not in taken and _is_input(c)]
    if others:
        owned = scores_by_label(columns)
        # A `hist_ctr` beside `click` is named for the label, and still an input.
        outcomes = {*owned, *(s for label in owned if label.name not in taken for s in owned[label])}
        others = [column for column in others if column not in outcomes]
    identifiers = [column for column in others if _is_identifier(column)]
    features = [column for column in others if column not in identifiers]
    most = min(limits.MOST_FEATURES, int(limits.FEATURE_CELLS / max(source.estimate_rows(), 1)))
    notes = layout.notes
    if len(features) > most:
        notes += (Note("feature_limit", {"examined": most, "columns": len(features)}),)
        features = _closest_to(look_up(layout.fields[SCORE], columns), features, most)
    fields = {Field.of("feature", column.name): column.name for column in features}
    fields |= {Field.of("identifier", c.name): c.name for c in identifiers if look_up(c.name, training)}
    return replace(layout, fields={**layout.fields, **fields}, notes=notes)


def with_same_features(
    source: RowSource, columns: Sequence[Column], layout: Layout, like: Layout, roles: Collection[str]
) -> Layout:
    """Add those of the validation table's features that another table holds too."""
    taken = set(layout.columns)
    free = [c for c in _row_for_row(source, columns, layout) if c.saved_name not in taken and _is_flat(c)]
    twins = {key: look_up(name, free) for key, name in like.fields.items() if key.role in roles}
    return replace(layout, fields={**layout.fields, **{key: c.name for key, c in twins.items() if c}})


def _row_for_row(source: RowSource, columns: Sequence[Column], layout: Layout) -> Sequence[Column]:
    """An array of another length belongs to the model, not to the rows."""
    if not (isinstance(source, ArraySet) and layout.columns):
        return columns
    rows = source.arrays[layout.columns[0]].count()
    return [column for column in columns if source.arrays[column.saved_name].count() == rows]


def _is_flat(column: Column) -> bool:
    kind = column.values.type
    return not (column.place or pa.types.is_nested(kind) or pa.types.is_binary(kind))


def _is_input(column: Column) -> bool:
    is_bookkeeping = not without(column.words, "feature.bookkeeping")
    is_embedding = has(column.words, "feature.embedding") and column.words[-1].isdigit()
    if is_bookkeeping or is_embedding or not _is_flat(column):
        return False
    is_row_number = column.is_index or column.is_counter or context.find_row_id("", [column]) is not None
    return not (is_row_number or _is_output(column) or _is_outcome(column))


def _is_output(column: Column) -> bool:
    """A model wrote `old_score` and `score_band`, and `credit_score` is an input."""
    name, rank = words(column.name), outcome.score_rank(column.words)
    if has(name, "score.feature"):
        return False
    if rank is None:
        return has(name, *SCORE_WORDS) and not without(name, *SCORE_WORDS, "score.never", "score.filler")
    is_of_a_model = has(name, "score.model", "score.fused", "common.other", "split.served")
    return rank <= outcome.QUALIFIED or is_of_a_model


def _is_outcome(column: Column) -> bool:
    rank = outcome.label_rank(column.words)
    if rank is None or has(column.words, "label.plain"):
        return rank is not None
    is_plain = rank <= outcome.SURE_LABEL or not without(column.words, "label.possible", "label.filler")
    return is_plain and len(column.classes) <= 2


def _is_identifier(column: Column) -> bool:
    """Ids, dates and free text tell rows apart, and have no values worth comparing."""
    if column.has_fractions:
        return context.find_time("", [column]) is not None
    is_named = column.is_named_as_id or (context.is_group_name(column.words) and context.could_group(column))
    # A year or a month never comes again, so a model can learn nothing from it that lasts.
    is_calendar = column.words != ("hour",) and not without(column.words, "time.day", "time.period")
    if (
        is_named
        or is_calendar
        or column.words in (("year",), ("quarter",))
        or pa.types.is_temporal(column.values.type)
        or context.find_time("", [column])
    ):
        return True
    is_mostly_distinct = column.distinct_share > 0.5 and len(column.classes) > _MANY_VALUES
    if not arrow.is_text(column.values.type) or column.is_mostly_numbers:
        return is_mostly_distinct and has(column.words[-1:], "common.identifier")
    is_long = (pc.mean(pc.binary_length(column.values)).as_py() or 0) > _LONG_TEXT
    return is_mostly_distinct or is_long or bool(arrow.matches(column.values, _DATE).mean() > 0.5)


def _closest_to(score: Column | None, features: list[Column], most: int) -> list[Column]:
    """Keep the columns that the score follows most closely in the first rows, in their own order."""
    if score is None or not len(score.numbers):
        return features[:most]
    ranks = score.numbers.argsort().argsort() / len(score.numbers) - 0.5

    def explained(column: Column) -> float:
        if len(column.numbers):
            bins = np.sort(column.numbers).searchsorted(column.numbers) * 16 // len(ranks)
        else:
            bins = np.minimum(arrow.encode(column.values)[1], 16)
        return float((np.bincount(bins, ranks) ** 2 / np.maximum(np.bincount(bins), 1)).sum())

    kept = set(sorted(features, key=explained, reverse=True)[:most])
    return [column for column in features if column in kept]
