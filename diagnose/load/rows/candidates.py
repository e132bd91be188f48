"""Gather a folder's files into tables: single files, sets of part files, and sets of arrays."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.sample import SampleKind
from diagnose.load import limits
from diagnose.load.folder import SETTINGS_NAME, SINGLE_TABLES, TABLES, File, natural_order
from diagnose.load.formats import opening
from diagnose.load.formats.arrays import Array, ArraySet, columns_in
from diagnose.load.formats.parts import PartFiles
from diagnose.load.formats.source import RowSource
from diagnose.load.names import (
    SPLIT_FAMILIES,
    Words,
    families,
    has,
    is_development,
    is_only_a_split,
    sample_kind,
    split_of,
    without,
    words,
)
from diagnose.load.quoting import listed
from diagnose.load.rows import keyed
from diagnose.load.rows.bundles import bundles, role_of, roles_in
from diagnose.load.rows.cells import BadCell
from diagnose.load.rows.part_sets import PartSet, part_sets

_ROW_WORDS = (*SPLIT_FAMILIES, "file.predictions", "file.data", "label.plain", "label.truth", "common.filler")


@dataclass(frozen=True)
class Candidate:
    """Something that may be a table of rows. It has a source, or else the reason it cannot be opened."""

    name: str
    files: tuple[File, ...]
    words: Words
    split: str | None
    source: RowSource | None = None
    error: InputError | None = None

    @property
    def folder(self) -> str:
        is_in_parts = isinstance(self.source, PartFiles) or (
            self.error and self.files[0].name not in self.name
        )
        return self.name.rpartition("/")[0] if is_in_parts else self.files[0].folder

    @property
    def kind(self) -> SampleKind | None:
        if self.split == "test":
            names = (self.words, words(self.folder.rpartition("/")[2])) if self.files else ()
            return "out_of_time" if "out_of_time" in map(sample_kind, names) else "test"
        return sample_kind((self.split,)) if self.split else None

    @property
    def sample_name(self) -> str:
        """Give the user's own word for these rows, such as `oot` for `oot_scores.csv`."""
        if is_only_a_split(self.words) and len(self.files) == 1 and "#" not in self.name:
            return self.files[0].stem
        said = (word for word in (*self.words, *words(self.name)) if sample_kind((word,)) == self.kind)
        return next(said, self.kind or "") if self.kind else self.name

    @property
    def is_named_as_rows(self) -> bool:
        return _is_named_as_rows(self.words)


def gather(files: Sequence[File], named: bool = False) -> list[Candidate]:
    """`named` says that the user chose these files, so none is passed over for its name."""
    tables = [file for file in files if file.suffix in TABLES]
    found = [_in_parts(parts) for parts in part_sets(tables, named)]
    in_parts = {file for candidate in found for file in candidate.files}
    loose: dict[str, list[Array]] = defaultdict(list)  # by folder: columns that need others to be of use
    for file in tables:
        if file in in_parts or not (named or _is_worth_opening(file)):
            continue
        try:
            whole, columns = _open(file, named or _is_named_as_rows(file.words))
        except InputError as error:
            found.append(Candidate(file.name, (file,), file.words, _split(file), error=error))
        else:
            found += whole
            loose["" if named else file.folder] += columns
    known = {candidate.name for candidate in found}
    found += [c for columns in loose.values() for c in _bundles(columns) if c.name not in known]
    found = _with_joins(found, [] if named else _submissions(tables), named)
    names = [candidate.words for candidate in found]
    return [replace(c, split="training") if is_development(c.words, names) else c for c in found]


def _submissions(files: Sequence[File]) -> list[Candidate]:
    """A competition's submission is of use only where another file has labels for its ids."""
    found = []
    for file in files:
        if "submission" in file.words and file.suffix in SINGLE_TABLES and not _is_worth_opening(file):
            with suppress(InputError):
                found.append(_table(file, opening.open_table(file)))
    return found


def _with_joins(found: list[Candidate], submissions: list[Candidate], named: bool) -> list[Candidate]:
    """Replace each file of ids and predictions, and the file with its labels, by the two joined."""
    tables = {
        c: keyed.KeyedTable(c.source)
        for c in found + submissions
        if c.source
        and not isinstance(c.source, ArraySet)
        and c.split in (None, "validation", "test")
        and (named or not has(c.words + words(c.folder), "common.other"))
    }
    joins: list[Candidate] = []
    replaced: set[Candidate] = set()
    for scored, table in tables.items():
        with suppress(InputError, BadCell, pa.ArrowException):  # reading names what is damaged
            is_likely = named or scored.is_named_as_rows or "submission" in scored.words
            if not (is_likely and not table.has_label and table.ids and (table.outputs or table.submitted)):
                continue
            matches = [
                (other, joined)
                for other, labelled in tables.items()
                if len({scored.split, other.split} - {None}) < 2
                and other is not scored
                and labelled.has_label
                and (named or table.submitted or not labelled.outputs)  # else they are rivals
                and (joined := keyed.join(table, labelled, bool(scored.split and not other.split)))
            ]
            if len(matches) != 1:
                continue
            other, joined = matches[0]
            bundled = [c for c in found if isinstance(c.source, ArraySet) and scored.files[0] in c.files]
            if keyed.is_by_position(joined) and any(other.files[0] in c.files for c in bundled):
                continue
            join = Candidate(
                joined.name, joined.files, scored.words + other.words, scored.split or other.split, joined
            )
            if tables[other].outputs and not named:
                if keyed.restates(joined, tables[other]):
                    continue
                join = replace(join, words=other.words, source=None, error=_rival_scores(scored, other))
            joins.append(join)
            replaced |= {scored, other, *bundled}
    return [candidate for candidate in found if candidate not in replaced] + joins


def _rival_scores(scored: Candidate, labelled: Candidate) -> InputError:
    return InputError(
        f"{scored.name} and {labelled.name} hold different scores for the same ids. To measure the first, "
        f'list both in diagnose.toml: [files] validation = ["{scored.name}", "{labelled.name}"]. '
        "To measure the second, give its path in place of the folder."
    )


def one_file_a_task(place: str, files: Sequence[File]) -> InputError | None:
    """Give the error for files that are named for different outcomes, as `val_click` and `val_like` are."""
    outcomes = [tuple(word for word in file.words if has((word,), *families("outcome"))) for file in files]
    if not all(outcomes) or len(set(outcomes)) < 2:
        return None
    columns = ", ".join(f"{name[0]}, {name[0]}_pred" for name in dict.fromkeys(outcomes))
    return InputError(
        f"{place}: {listed(file.name for file in files)} hold different tasks, which are never pooled. "
        f"To gate them all, save one table with the columns {columns}, or give each file's path in turn."
    )


def stack(name: str, files: Sequence[File]) -> Candidate | None:
    """Files that the user listed as one artifact, if they are tables with the same columns."""
    if (
        len(files) < 2
        or len({file.suffix for file in files}) > 1
        or files[0].suffix not in SINGLE_TABLES - {".json"}
    ):
        return None
    parts = [opening.open_table(file) for file in sorted(files, key=lambda file: natural_order(file.name))]
    try:
        first, second = ({array.key for array in columns_in(part)} for part in parts[:2])
    except InputError as error:
        return Candidate(name, tuple(files), (), None, error=error)
    if first != second or len(first) < 2:
        return None
    refusal = one_file_a_task(SETTINGS_NAME, files)
    return Candidate(name, tuple(files), (), None, None if refusal else PartFiles(name, parts), refusal)


def _open(file: File, is_likely: bool) -> tuple[list[Candidate], list[Array]]:
    """A file's tables, and its columns if they lack a label or a score."""
    opened = opening.open_file(file)
    sources = [source for source in opened if isinstance(source, RowSource)]
    arrays = [array for array in opened if isinstance(array, Array)]
    if len(arrays) == 1 and not role_of(arrays[0].key) and role_of(file.stem):
        arrays = [replace(arrays[0], key="")]
    if file.suffix == ".json" and not is_likely:
        # A saved model also has lists called `class_name` and `output`, deep inside it.
        arrays = arrays if roles_in([array for array in arrays if array.key.count(".") < 2]) else []
    whole = [_table(file, source) for source in sources] + (_bundles(arrays) if len(arrays) > 1 else [])
    if len(sources) == 1 and is_likely:
        arrays = columns_in(sources[0])
        arrays = arrays if roles_in(arrays) else []
    return whole, [] if {"label", "score"} <= roles_in(arrays) else arrays


def _bundles(arrays: Sequence[Array]) -> list[Candidate]:
    found = []
    for split, source in bundles(arrays, _split):
        name = [
            word for array in source.arrays.values() if role_of(array.column) for word in array.file.words
        ]
        found.append(Candidate(source.name, source.files, tuple(name), split, source))
    return found


def _table(file: File, source: RowSource) -> Candidate:
    sheet = words(source.name.removeprefix(file.name))
    return Candidate(source.name, (file,), file.words + sheet, split_of(sheet) or _split(file), source)


def _is_named_as_rows(name: Words) -> bool:
    rest = [word for word in without(name, *_ROW_WORDS) if not word.isdigit()]
    if has(name, "file.not_rows", "file.curves", "file.config") or ("result" in name and rest):
        return False
    return has(name, "file.predictions") or (bool(name) and not rest)


def _is_worth_opening(file: File) -> bool:
    if has(file.words, "file.not_rows") and not has(file.words, "file.predictions", *SPLIT_FAMILIES):
        return False
    is_slow = file.suffix in (".json", ".xlsx") and file.path.exists() and file.size > limits.CONFIG_BYTES
    return not is_slow or _is_named_as_rows(file.words)


def _split(file: File) -> str | None:
    return split_of(file.words) or _folder_split(file.folder)


def _folder_split(folder: str) -> str | None:
    """`val/` and `train_preds/` name a split; `train_run_3/` does not."""
    name = words(folder.rpartition("/")[2])
    return None if without(name, *_ROW_WORDS) else split_of(name)


def _in_parts(parts: PartSet) -> Candidate:
    folder, shape, first = parts.folder, parts.shape, parts.files[0]
    is_whole_folder = not without(words(shape), "file.part", "file.data")
    pattern = f"{folder}/{shape}{first.suffix}{first.compression}".lstrip("/")
    shown = (folder or ".") if is_whole_folder or first.folder != folder else pattern
    name = words(folder.rpartition("/")[2] if is_whole_folder else shape)
    split = split_of(name) or _folder_split(folder.rpartition("/")[0] if is_whole_folder else folder)
    try:
        return Candidate(shown, parts.files, name, split, parts.open(shown))
    except InputError as error:
        return Candidate(shown, parts.files, name, split, error=error)
