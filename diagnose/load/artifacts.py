"""Find which of a run's files hold its rows, its curves and its config."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Options
from diagnose.datatypes.sample import SampleKind
from diagnose.load.curves.find import find_records
from diagnose.load.curves.record import Record
from diagnose.load.folder import PICKLES, SETTINGS_NAME, TABLES, File, scan
from diagnose.load.formats.joined import JoinedTable
from diagnose.load.formats.source import RowSource
from diagnose.load.given_logs import GivenLogs
from diagnose.load.logs import Configs, find_configs
from diagnose.load.quoting import listed, without_contents
from diagnose.load.rows import discover
from diagnose.load.rows.bundles import role_of
from diagnose.load.rows.candidates import Candidate, gather, stack
from diagnose.load.rows.columns import Column, columns_of, look_up
from diagnose.load.rows.reader import RowReader
from diagnose.load.settings import MANIFEST, Settings, is_uri, named_files, read_settings, saved_options


def skipped(problems: Iterable[InputError]) -> list[Note]:
    return [Note("skipped", {"cause": without_contents(str(error))}, problem=True) for error in problems]


class Artifacts:
    """The artifacts of one model: a folder, a file or a table in memory.

    `hints` say which columns to look for, and `wanted` which sample. Nothing under `apart` belongs to it.
    """

    def __init__(
        self,
        origin: Any,
        reader: RowReader[Any],
        hints: Options,
        *,
        wanted: SampleKind | None = None,
        apart: Path | None = None,
        follows_switches: bool = True,
        given: GivenLogs | None = None,
    ) -> None:
        self._given = given or GivenLogs()
        self.origin, self.reader, self.notes = origin, reader, list[Note]()
        self._unchosen: Sequence[Candidate] = ()
        self.folder = origin if isinstance(origin, Path) and origin.is_dir() else None
        self.name = origin.resolve().name if isinstance(origin, Path) else "DataFrame"
        settings = read_settings(self.folder) if self.folder else Settings()
        self.switches = settings.switches()
        self.settings = settings if follows_switches else settings.without_switches()
        self._hints = hints.over(self.settings.options)
        self._files = _own_files(self.folder, apart) if self.folder else []
        self._candidates = gather(self._files)
        self._columns: dict[RowSource, list[Column]] = {}
        self.is_named = self.folder is None or bool(self.settings.files.get("validation"))
        self.validation = self._choose_validation(wanted)
        self.source = discover.source_of(self.validation)

    @cached_property
    def options(self) -> Options:
        """Give what the run states about itself: `diagnose.toml`, over what `save_run` knew."""
        saved = saved_options(self.source.name, self.source.sample)
        is_saved = any(
            f.path.name == "val.parquet" and f.path.with_name(MANIFEST).exists() for f in self.source.files
        )
        if is_saved and look_up("weight", self.columns(self.source)):
            saved = saved.over(Options().with_columns(weight="weight"))
        return self.settings.options.over(saved)

    def columns(self, source: RowSource) -> list[Column]:
        if source not in self._columns:
            self._columns[source] = columns_of(source.sample, self.reader.all_rows(source))
        return self._columns[source]

    def forget_columns(self) -> None:
        """Release whatever was read to settle the layouts."""
        self._columns.clear()

    def _choose_validation(self, wanted: SampleKind | None) -> Candidate:
        if not isinstance(self.origin, Path):
            return Candidate(self.name, (), (), None, self.reader.open_frame(self.origin, self.name))
        candidates = self._candidates if self.folder else gather([_single_file(self.origin)], named=True)
        if entries := self.settings.files.get("validation"):
            candidates = self._named("validation", entries)
            if is_uri(entries[0]):
                return candidates[0]
            # A named file of predictions still finds its labels.
            files = {file for candidate in candidates for file in candidate.files}
            joins = [c for c in self._candidates if isinstance(c.source, JoinedTable)]
            candidates = [c for c in joins if {c.files[0]} == files] or candidates
        chosen = discover.choose_validation(str(self.origin), candidates, self._hints, self.is_named, wanted)
        others = discover.other_runs(self._candidates, chosen, self._hints)
        self._unchosen, self._files = candidates, _outside(self._files, others)
        self._candidates = [c for c in self._candidates if not any(map(c.files[0].is_under, others))]
        self.notes += skipped(
            c.error
            for c in candidates
            if c.error and role_of(c.files[0].stem) == "group" and c.files[0].suffix not in PICKLES
        )
        return chosen

    def _named(self, artifact: str, entries: Sequence[str]) -> list[Candidate]:
        if is_uri(entries[0]):
            source = self.reader.open_uri(*entries)
            return [Candidate(source.name, (), (), None, source)]
        folder = self.folder or Path()
        files = named_files(folder, artifact, entries)
        found = gather(files, named=True)
        is_listed = files and not any((folder / entry).is_dir() for entry in entries)
        is_whole = any(len(candidate.files) == len(files) for candidate in found)
        if is_listed and not is_whole and (stacked := stack(f"{files[0].name}, …", files)):
            return [stacked]
        return [c for c in found if c.name in entries and "#" in c.name] or found

    def extra(self, artifact: str) -> Candidate | None:
        """Find the sampled, training or served rows."""
        entries = self.settings.files.get(artifact)
        if entries is None:
            others = [c for c in self._candidates if c.split != self.validation.split]
            return discover.choose_extra(artifact, others, self.source)
        return min(
            self._named(artifact, entries) if entries else [], key=lambda c: c.split != artifact, default=None
        )

    def other_samples(self) -> list[Candidate]:
        entries = self.settings.files.get("samples")
        if entries is not None:
            return [candidate for entry in entries for candidate in self._named("samples", [entry])[:1]]
        return discover.other_samples(self._candidates, self.validation, self._hints)

    def unused_predictions(self, samples: Sequence[Candidate]) -> list[Note]:
        return discover.unused_predictions(self._unchosen, [self.validation, *samples], self._hints)

    def logs(
        self, tables: Iterable[RowSource], with_curves: bool
    ) -> tuple[list[Record], Configs, list[Note]]:
        """Read the curves and the configs among the files that are not these tables."""
        rows = {file for source in tables if source.format != "NumPy" for file in source.files}
        rest = [file for file in self._files if file not in rows]
        chosen = {
            artifact: named_files(self.folder, artifact, entries)
            for artifact, entries in self.settings.files.items()
            if self.folder and artifact in ("curves", "config")
        }
        records, problems = (
            find_records(chosen.get("curves", rest), "curves" in chosen) if with_curves else ([], [])
        )
        configs = find_configs(chosen.get("config", rest), "config" in chosen)
        problems = [*problems * (self._given.curves is None), *configs.problems]
        logs, configs = self._given.over(records, configs)
        return list(logs), configs, skipped(problems) + self._unsaved()

    def _unsaved(self) -> list[Note]:
        """The warning of `save_run` may have gone unseen, and what it left out may change the figures."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = self.folder and json.loads((self.folder / MANIFEST).read_text(encoding="utf-8"))
            if manifest and manifest["left_out"]:
                return [Note("not_saved", {"names": listed(manifest["left_out"])}, problem=True)]
        return []


def _own_files(folder: Path, apart: Path | None) -> list[File]:
    """A subfolder with its own `diagnose.toml` is another run, and so is the baseline."""
    files, root = scan(folder), folder.resolve()
    if apart and root in apart.resolve().parents:
        inside = apart.resolve().relative_to(root).as_posix()
        files = [file for file in files if file.name != inside and not file.is_under(inside)]
    return (
        _outside(files, {f.folder for f in files if f.path.name.lower() == SETTINGS_NAME and f.folder})
        or files
    )


def _single_file(path: Path) -> File:
    if not path.is_file():
        raise InputError(
            f"{path}: no such file or folder. Give a run folder, or a file of labels and scores."
        )
    file = File(path, path.name)
    if file.suffix not in TABLES:
        raise InputError(
            f"{path}: this is not a kind of table that can be read. Give a run folder, or a CSV, TSV, "
            "Parquet, Feather, JSON, JSON Lines, xlsx or npz file."
        )
    return file


def _outside(files: Iterable[File], folders: set[str]) -> list[File]:
    return [file for file in files if not any(file.is_under(folder) for folder in folders)]
