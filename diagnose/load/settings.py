"""Read `diagnose.toml`: the files, columns, tasks and facts of one run."""

import glob
import json
import os
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import SETTINGS, Options, Task
from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.load import limits
from diagnose.load.config.facts import stated_facts
from diagnose.load.folder import SETTINGS_NAME, File, reading, scan
from diagnose.load.quoting import listed
from diagnose.support.validation import Section

ARTIFACTS = ("validation", "samples", "sampled", "training", "served", "curves", "config")
SECTIONS = tuple(dict.fromkeys(setting.section for setting in SETTINGS.values()))
# `save_run` states the columns under this key of the table's metadata, in the form of `diagnose.toml`.
SAVED_SETTINGS = b"diagnose"
# It lists each file that it wrote with its SHA-256, so that only those are ever replaced or removed.
MANIFEST = ".diagnose-saved.json"
SAVED_TABLES = {
    "validation": "val.parquet",
    "sampled": "sampled.parquet",
    "training": "train.parquet",
    "served": "online.parquet",
}


@dataclass(frozen=True)
class Settings:
    options: Options = field(default_factory=Options)
    files: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # an empty entry turns an artifact off
    file: File | None = None

    def switches(self) -> list[str]:
        """Name what is turned off here, apart from the label."""
        roles = [role for role in ROLES if role != "label" and self.options.turns_off(role)]
        return [
            *roles,
            *["split"] * (self.options.split == NO_COLUMN),
            *["no_features"] * bool(self.options.no_features),
            *(a for a, f in self.files.items() if not f),
        ]

    def without_switches(self) -> "Settings":
        off = self.switches()
        columns = {role: names for role, names in self.options.columns.items() if role not in off}
        split = None if "split" in off else self.options.split
        options = replace(self.options, columns=columns, split=split, no_features=None)
        return replace(
            self, options=options, files={name: files for name, files in self.files.items() if files}
        )


def key_in_file(option: str) -> str:
    """`--baseline-score` is `score` under `[baseline]`."""
    return option.removeprefix(f"{SETTINGS[option].section}_")


def read_settings(folder: Path) -> Settings:
    file = settings_file(folder)
    if not file.path.is_file():
        return Settings()
    try:
        document = tomllib.loads(file.text(limits.CONFIG_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file.name}: it is not valid TOML: {error}. Mend it, or remove it.") from error
    settings = replace(_parse(Section(file.name, document)), file=file)
    if artifact := next((a for a, entries in _superseded(folder) if settings.files.get(a) == entries), None):
        raise InputError(superseded_message(artifact, settings.files[artifact]))
    return settings


def settings_file(folder: Path) -> File:
    """Find `diagnose.toml` in any letter case, as Windows and macOS would."""
    found = sorted(folder.glob("".join(f"[{sign}{sign.upper()}]" for sign in SETTINGS_NAME)))
    path = found[-1] if found else folder / SETTINGS_NAME  # lower case sorts last
    return File(path, path.name)


def superseded_message(artifact: str, entries: Sequence[str]) -> str:
    return (
        f"{SETTINGS_NAME}: {artifact} names {listed(entries)}, but save_run has since written "
        f"{SAVED_TABLES[artifact]}. Name that file instead, or remove it to keep the earlier rows."
    )


def superseded_entries(folder: Path, written: Collection[str]) -> dict[str, tuple[str, ...]]:
    """List the entries under `[files]` that would hide these tables of `save_run`."""
    try:
        files = Section("", tomllib.loads(settings_file(folder).text(limits.CONFIG_BYTES))).section("files")
        stated = {a: files.value(a, "texts") for a in files if SAVED_TABLES.get(a) in written}
    except (InputError, tomllib.TOMLDecodeError):
        return {}
    return {
        artifact: entries
        for artifact, entries in stated.items()
        if entries and not any(fnmatch(SAVED_TABLES[artifact], os.path.normpath(entry)) for entry in entries)
    }


def _superseded(folder: Path) -> list[tuple[str, tuple[str, ...]]]:
    try:
        noted = json.loads((folder / MANIFEST).read_bytes())["superseded"]
        return [(a, tuple(entries)) for a, entries in noted.items() if (folder / SAVED_TABLES[a]).exists()]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return []


def saved_options(name: str, sample: pa.Table) -> Options:
    """Read what `save_run` stated about a table, if it wrote it and those columns are still there."""
    with reading(name):
        document = json.loads((sample.schema.metadata or {}).get(SAVED_SETTINGS, "{}"))
    options = _parse(Section(name, document if isinstance(document, dict) else {})).options
    named = {column for names in options.columns.values() for column in names} - {NO_COLUMN}
    named |= {column for task in options.tasks for column in (task.label, task.score) if column}
    return options if named <= set(sample.column_names) else Options()


def _parse(document: Section) -> Settings:
    homes = {key_in_file(name): setting.section for name, setting in reversed(list(SETTINGS.items()))}
    for key in document:
        if key in ("rules", "require", "fail_on"):
            raise document.error(key, "is not known here: limits and waivers belong in a --policy file")
        if key in homes:
            raise document.error(key, f"is not known here. Put it under [{homes[key]}]")
    document.allow(("files", *SECTIONS, "tasks", "facts", "about"))
    values: dict[str, Any] = {}
    for name in SECTIONS:
        section = document.section(name)
        options = {
            key_in_file(option): option for option, setting in SETTINGS.items() if setting.section == name
        }
        for key in section.values.keys() & homes.keys() - options.keys():
            raise section.error(key, f"is not known here. Put it under [{homes[key]}]")
        section.allow(options)
        values |= {options[key]: section.value(key, SETTINGS[options[key]].kind) for key in section}
    files = document.section("files")
    files.allow(ARTIFACTS)
    facts = stated_facts(document.section("facts").values, f"{document.path} [facts]")
    return Settings(
        replace(
            Options.of(**values),
            tasks=read_tasks(document.section("tasks")),
            set=facts,
            about=_about(document.section("about")),
        ),
        {artifact: files.value(artifact, "texts") for artifact in files},
    )


def _about(about: Section) -> tuple[tuple[str, str], ...]:
    """A version such as 1.10 would lose its last digit as a number, so only text is taken."""
    return tuple((name, about.text(name)) for name in about)


def read_tasks(tasks: Section) -> tuple[Task, ...]:
    found = []
    for name in tasks:
        task = tasks.section(name)
        task.allow([key.name for key in fields(Task)[1:]])
        found.append(Task(name, **{"label": name} | {key: task.text(key) for key in task}))
    return tuple(found)


def is_uri(entry: str) -> bool:
    return re.match(r"[a-zA-Z][\w+.-]+://", entry) is not None


def named_files(folder: Path, artifact: str, entries: Sequence[str]) -> list[File]:
    """The files that entries under `[files]` name: files, folders or patterns."""
    files = []
    for entry in entries:
        exact = entry if (folder / entry).exists() else entry.rpartition("#")[0] or entry
        matches = [exact] if (folder / exact).exists() else sorted(glob.glob(exact, root_dir=folder))  # noqa: PTH207
        if not matches:
            raise InputError(
                f"{SETTINGS_NAME}: {artifact} names {entry!r}, which does not exist. Correct or remove it."
            )
        for match in matches:
            path = folder / match
            name = path.name if Path(match).is_absolute() else Path(os.path.normpath(match)).as_posix()
            files += scan(path, "" if name == "." else f"{name}/") if path.is_dir() else [File(path, name)]
    return files
