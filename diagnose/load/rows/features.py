"""Find the other columns that validation and training rows share."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from diagnose.datatypes.table import Field
from diagnose.load.names import has, words
from diagnose.load.rows import context
from diagnose.load.rows.columns import Column, look_up
from diagnose.load.rows.layout import Layout


def share_features(
    validation: tuple[Sequence[Column], Layout], training: tuple[Sequence[Column], Layout]
) -> tuple[Layout, Layout]:
    """Add the other columns that both tables have, by which a row can be known in both."""
    in_validation, in_training = (
        [column for column in columns if column.saved_name not in layout.columns and _is_feature(column)]
        for columns, layout in (validation, training)
    )
    pairs = [(column, twin) for column in in_validation if (twin := look_up(column.name, in_training))]
    numeric = [pair for pair in pairs if all(c.matrix is not None and not c.is_named_as_id for c in pair)]
    first, second = (
        replace(
            layout,
            fields={**layout.fields, **{Field.of("feature", pair[0].name): pair[at].name for pair in pairs}},
            numeric_features=frozenset(pair[at].name for pair in numeric),
        )
        for at, (_, layout) in enumerate((validation, training))
    )
    return first, second


def _is_feature(column: Column) -> bool:
    name = words(column.name)
    is_output = has(name, "score.probability", "score.prediction", "score.logit") or name == ("score",)
    is_bookkeeping = not column.words or column.words in (("split",), ("fold",), ("set",), ("rank",))
    is_row_number = column.is_index or column.is_counter or context.find_row_id("", [column]) is not None
    return not (is_output or is_bookkeeping or is_row_number or pa.types.is_nested(column.values.type))
