"""Put columns that were saved apart back together."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.load.folder import File
from diagnose.load.formats.arrays import Array, ArraySet, in_memory
from diagnose.load.names import sample_kind, split_of, words
from diagnose.load.rows import cells, outcome
from diagnose.load.rows.columns import role_words
from diagnose.load.rows.context import is_group_name
from diagnose.support import arrow


def role_of(name: str) -> str | None:
    """What a column is by its name alone: "score", "label", "group" or None."""
    found = role_words(name)
    if (rank := outcome.score_rank(found)) is not None and rank != outcome.FOREIGN:
        return "score"
    return "label" if outcome.label_rank(found) is not None else "group" if is_group_name(found) else None


def roles_in(arrays: Sequence[Array]) -> set[str]:
    return set(filter(None, (role_of(array.column) for array in arrays)))


def bundles(
    arrays: Sequence[Array], split_of_file: Callable[[File], str | None]
) -> Iterator[tuple[str | None, ArraySet]]:
    """One table for each split. `labels.npy`, which names no split, goes with `val_scores.npy`."""
    late = [array for array in arrays if sample_kind(words(array.file.stem)) == "out_of_time"]
    if late and any(split_of_file(array.file) == "test" for array in arrays if array not in late):
        yield from bundles(late, split_of_file)
        arrays = [array for array in arrays if array not in late]
    by_split: dict[str | None, list[Array]] = defaultdict(list)
    for array in arrays:
        # In one table, `val_score` or `test_date` is only a column's name.
        keys_name_splits = array.format in ("NumPy", "JSON") and not _is_one_table(arrays)
        by_key = split_of(words(array.key)) if keys_name_splits else None
        by_split[by_key or split_of_file(array.file)].append(array)
    unsplit = by_split.get(None, [])
    _offer_both_labels(by_split)
    for split, members_of_split in by_split.items():
        roles = roles_in(members_of_split)
        shared = unsplit if split in ("validation", "test") and roles else []
        if members := _usable(
            members_of_split + [array for array in shared if role_of(array.column) not in roles]
        ):
            yield split, members


def _offer_both_labels(by_split: dict[str | None, list[Array]]) -> None:
    """`y_pred.npy` may go with `y_val.npy` or `y_test.npy`. Its length decides, or else the user."""
    score = next((array for array in by_split.get(None, []) if role_of(array.column) == "score"), None)
    rivals = {split: by_split.get(split, []) for split in ("validation", "test")}
    if (
        score is None
        or score.refusal
        or any(roles_in(found) - {"group"} != {"label"} for found in rivals.values())
    ):
        return
    labels = {
        split: [a for a in found if role_of(a.column) == "label" and a.count() == score.count()]
        for split, found in rivals.items()
    }
    if labels["test"] and labels["validation"]:
        by_split["validation"] += labels["test"]
    elif labels["test"]:
        del by_split["validation"]


def _is_one_table(arrays: Sequence[Array]) -> bool:
    labels = sum(role_of(array.column) == "label" for array in arrays)
    return len({array.file for array in arrays}) == 1 and labels < 2 and len({a.count() for a in arrays}) == 1


def _usable(arrays: list[Array]) -> ArraySet | None:
    """Set aside what cannot be these rows': a `weights.npy` of another length belongs to the model."""
    lead = next((array for array in arrays if role_of(array.column) == "score"), None)
    kept: list[Array] = []
    unused: list[InputError] = []
    for array in arrays:
        role = role_of(array.column)
        if role in ("label", "score"):
            kept.append(array)
        elif array.refusal:
            unused += [array.refusal] if role else []
        elif role == "group" and lead and (ids := _from_sizes(array, lead)):
            kept.append(ids)
        else:
            kept.append(array)
    return ArraySet(_with_one_id_name(kept), unused) if kept else None


def _with_one_id_name(arrays: list[Array]) -> list[Array]:
    """Give one name to an `id` and a `row_id` of the same ids, so that their order is checked."""
    ids = [array for array in arrays if array.key and not array.refusal and words(array.key)[-1:] == ("id",)]
    if len({array.file for array in ids}) < 2 or not {"label", "score"} <= roles_in(arrays):
        return arrays

    def values(array: Array) -> frozenset[str]:
        return frozenset(map(str, array.load(None).to_pylist()))

    first = min(ids, key=lambda array: len(words(array.key)))
    if words(first.key)[:-1] not in ((), ("row",), ("sample",), ("example",)):
        return arrays
    named = {array.file for array in ids if array.key == first.key}
    twins = [array for array in ids if array.file not in named and values(array) == values(first)]
    return [replace(array, key=first.key) if array in twins else array for array in arrays]


def _from_sizes(array: Array, lead: Array) -> Array | None:
    """LightGBM and XGBoost take groups as the number of rows in each."""
    if role_words(array.column)[:1] not in (("group",), ("query",)) or array.count() >= lead.count():
        return None
    try:
        sizes = cells.numbers(array.load(None))
    except cells.BadCell:
        return None
    if not (sizes >= 1).all() or sizes.sum() != lead.count():
        return None
    ids = np.repeat(np.arange(len(sizes)), sizes.astype(np.int64))
    return in_memory(array.file, array.key, array.format, lambda: arrow.from_numpy(ids))
