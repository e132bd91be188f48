"""Tables that stack the rows of several samples, tasks, steps or runs, which must never be pooled."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.sample import SampleKind
from diagnose.load.folder import natural_order
from diagnose.load.limits import MOST_TASKS
from diagnose.load.names import (
    SPLIT_FAMILIES,
    Words,
    family,
    fold,
    has,
    is_development,
    sample_kind,
    without,
    words,
)
from diagnose.load.quoting import listed, quoted
from diagnose.load.rows import cells
from diagnose.load.rows.columns import Column
from diagnose.load.rows.layout import Selection

_MOST_EPOCHS = 100_000  # above this, `epoch` is a time
_MOST_SAMPLES = 12
_FEWEST_ROWS_A_STEP = 10


def find_samples(table: str, columns: Sequence[Column], named: Column | None) -> list[Selection]:
    """List the samples that a column marks. If two columns mark them differently, stop."""
    found = [
        samples for column in ([named] if named else columns) if (samples := _samples(column, bool(named)))
    ]
    for column in [] if found else [named] if named else filter(_is_called_split, columns):
        if len(values := _values(column)) > 1 or named:
            raise InputError(
                f"{table}: the values of {column.name!r}, {quoted(values)}, do not say which sample is "
                "which. Mark the rows as train, validation, test or oot or, to pool them, add --split none."
            )
    plain = [samples for samples in found if _is_named_as_split(words(samples[0].column))]
    found = plain or found
    names = [samples[0].column for samples in found]
    if len(found) > 1 and len(columns[0].rows.counts(names)) > max(map(len, found)):
        raise InputError(
            f"{table}: the samples could be marked by any of {listed(names)}. Choose one with --split or, "
            "if each marks some of them, save one column of train, validation, test and oot."
        )
    return max(found, key=len, default=[])


def _is_named_as_split(name: Words) -> bool:
    rest = without(name, "split.column", "split.vague_column", "common.identifier", "common.filler")
    return has(name, "split.column") and not rest


def _is_called_split(column: Column) -> bool:
    name = words(column.name)
    return "split" in name and _is_named_as_split(name) and len(column.classes) <= _MOST_SAMPLES


def _samples(column: Column, is_stated: bool) -> list[Selection]:
    name = words(column.name)
    if len(name) == 2 and name[0] in ("is", "是否") and (marked := sample_kind(name)) and column.is_boolean:
        kinds = {
            v: marked if cells.spelling(v) in family("label.positive") else _other(marked)
            for v in _values(column)
        }
        return (
            _selections(column, kinds) if len(set(kinds.values())) > 1 or "training" in kinds.values() else []
        )
    is_named = is_stated or _is_named_as_split(name)
    if not is_stated and (
        len(column.classes) > _MOST_SAMPLES
        or not any(_kind(words(text), is_named) for text in column.classes)
    ):
        return []
    values = _values(column)
    every = [words(value) for value in values]
    found = {_kind(value, is_named) for value in every}
    # Under another name, other words need two samples beside them: train, bus and car mark none.
    is_sure = len(found) > 2 and any(has(value, "split.sure") for value in every)
    if len(values) > _MOST_SAMPLES or found <= {None} or (None in found and not (is_named or is_sure)):
        return []
    samples = _selections(
        column,
        {
            value: "training" if is_development(name, every) else _kind(name, is_named) or "other"
            for value, name in zip(values, every, strict=True)
        },
    )
    is_marking = is_named or not without(column.words, "split.vague_column")
    return samples if is_marking or len({sample.kind for sample in samples}) > 1 else []


def _other(kind: SampleKind) -> SampleKind:
    """Name the rows that a flag such as `is_test` does not mark."""
    return "validation" if kind == "training" else "training"


def _kind(value: Words, among_other_words: bool) -> SampleKind | None:
    rest = [
        word
        for word in without(value, *SPLIT_FAMILIES, "split.development", "split.filler")
        if not word.isdigit()
    ]
    kind = "validation" if has(value, "split.development") and not sample_kind(value) else sample_kind(value)
    return kind if among_other_words or not rest else None


def _selections(column: Column, kinds: dict[str, SampleKind]) -> list[Selection]:
    spellings: dict[str, list[str]] = defaultdict(list)
    for value in sorted(kinds, key=natural_order):
        spellings[fold(value)].append(value)
    return [Selection(column.name, tuple(values), kinds[values[0]]) for values in spellings.values()]


def _values(column: Column) -> list[str]:
    return [value for (value,) in column.rows.counts([column.name]) if value]


def task_rows(columns: Sequence[Column]) -> dict[str, Selection]:
    """Give each task's rows, where a column such as `task` says which task a row is of."""
    for column in columns:
        name = without(column.words, "common.identifier", "split.vague_column")
        if len(name) == 1 and has(name, "stack.task") and len(column.classes) <= MOST_TASKS:
            values = sorted(_values(column), key=natural_order)
            if len(values) <= MOST_TASKS:
                return {value: Selection(column.name, (value,)) for value in values}
    return {}


def last_step(
    table: str, columns: Sequence[Column], label: Column | None, ids: Sequence[Column]
) -> Selection | None:
    """Take the last step of rows that were scored at several. Rows scored by several runs are refused."""
    last = None
    for column in columns:
        name = without(column.words, "stack.filler", "common.identifier")
        kind = next((k for k in ("checkpoint", "step", "run") if name and has(name[:1], f"stack.{k}")), None)
        is_plain = not without(name, "stack.checkpoint", "stack.step", "stack.run", "file.repeat")
        if not (kind and is_plain) or column.distinct_share > 0.5:
            continue
        if name == ("epoch",) and (column.numbers >= _MOST_EPOCHS).any():
            continue
        values = _values(column)
        if len(values) < 2 or not (
            kind == "checkpoint" or _repeats(column, label if kind == "step" else None, ids)
        ):
            continue
        if last or kind == "run" or not all(any(map(str.isdigit, value)) for value in values):
            raise InputError(
                f"{table}: column {column.name!r} stacks the scores of {quoted(values)}. Save each one's "
                f"rows in its own file or, to pool them, add --slice {column.name}."
            )
        latest = max(values, key=float) if len(column.numbers) else max(values, key=natural_order)
        last = Selection(column.name, (latest,))
    return last


def _repeats(column: Column, label: Column | None, ids: Sequence[Column]) -> bool:
    """Say whether the values hold the same rows: equally many of each class, or the same ids."""
    outcome = [label.name] if label and not label.place else []
    by_value: dict[str, list[tuple[tuple[str, ...], int]]] = defaultdict(list)
    for (value, *labels), rows in sorted(column.rows.counts([column.name, *outcome]).items()):
        by_value[value].append((tuple(labels), rows))
    shape, alike = Counter(map(tuple, by_value.values())).most_common(1)[0]
    if alike > len(by_value) / 2 and sum(rows for _, rows in shape) >= (_FEWEST_ROWS_A_STEP if label else 2):
        return True
    for key in ids[:1]:
        (rows, once), (_, with_label), (_, with_value) = (
            column.rows.count_distinct([key.name, *more]) for more in ([], outcome, [column.name])
        )
        return once == with_label < 0.7 * rows and with_value > 0.95 * rows
    return False
