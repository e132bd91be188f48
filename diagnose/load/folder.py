"""List the files of a run folder, and read their bytes and text."""

from __future__ import annotations

import bz2
import codecs
import gzip
import json
import lzma
import os
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.load import limits
from diagnose.load.names import Words, has, is_only_a_split, words
from diagnose.load.quoting import requoted

SETTINGS_NAME = "diagnose.toml"
PICKLES = frozenset({".pkl", ".pickle", ".joblib", ".pt", ".pth"})
_COMPRESSIONS = frozenset({".gz", ".gzip", ".bz2", ".xz", ".zip", ".zst", ".lz4"})
TEXT = frozenset({".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".part"})
PARQUET = frozenset({".parquet", ".pq", ".parq"})
FEATHER = frozenset({".feather", ".arrow", ".ipc"})
ORC = frozenset({".orc"})
JSON_LINES = frozenset({".jsonl", ".ndjson"})
SINGLE_TABLES = TEXT | PARQUET | FEATHER | ORC | JSON_LINES | {".json"}
TABLES = SINGLE_TABLES | PICKLES | {".xlsx", ".xlsm", ".xls", ".npy", ".npz"}
YAML = frozenset({".yaml", ".yml"})
CONFIGS = YAML | {".toml", ".ini", ".cfg", ".conf"}
PRINTED = frozenset({".txt", ".log", ".out"})
DATABASES = frozenset({".db", ".sqlite", ".sqlite3"})
UNREAD = frozenset({".wandb", ".config", ".pbtxt", ".prototxt", ".gin", ".jsonnet"})  # only named in a note
_READABLE = TABLES | CONFIGS | PRINTED | DATABASES | UNREAD | {".tfevents"}
_SKIPPED_FOLDER = re.compile(
    r"\.(?!hydra$).*|__pycache__|__MACOSX|node_modules|site-packages|venv|_temporary|_delta_log"
    r"|(checkpoint|ckpt|global_step)[-_]?\d+"
)
CHECKPOINT = re.compile(r"checkpoint-\d+")  # Hugging Face's
_TRAINER_STATE = "trainer_state.json"
HIVE_PART = re.compile(r"\d{6}_\d+(_copy_\d+)*")
_BARE_PART = re.compile(rf"part-[\w-]+|{HIVE_PART.pattern}")
_NARROW = ["utf_8", "gb18030", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_DAMAGE = (OSError, EOFError, ValueError, RecursionError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@contextmanager
def reading(name: str, *also: type[Exception]) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one message."""
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, pa.ArrowException, *also) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0] or type(error).__name__
        if mark := getattr(error, "problem_mark", None):  # YAML
            cause = f"line {mark.line + 1}: {getattr(error, 'problem', cause)}"
        cause = re.sub(r"(?<![\w.])/\S*/", "", cause)[:200].rstrip(". ")  # notes hold no absolute path
        raise InputError(f"{name}: cannot be read: {requoted(cause)}. Mend it, or save it again.") from error


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # inside the run folder, with forward slashes

    @cached_property
    def _name_parts(self) -> tuple[str, str, str]:
        if ".tfevents" in self.path.name:
            return self.path.name, ".tfevents", ""
        compression = self.path.suffix.lower() if self.path.suffix.lower() in _COMPRESSIONS else ""
        inner = PurePosixPath(self.path.stem if compression else self.path.name)
        implied = ".part" if _BARE_PART.fullmatch(inner.name) else ".csv" if compression else ""
        return inner.stem, inner.suffix.lower() or implied, compression

    @property
    def stem(self) -> str:
        return self._name_parts[0]

    @property
    def suffix(self) -> str:
        """The suffix is in lower case, and is the one under any compression."""
        return self._name_parts[1]

    @property
    def compression(self) -> str:
        return self._name_parts[2]

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def words(self) -> Words:
        return words(self.stem)

    @property
    def size(self) -> int:
        with reading(self.name):
            return self.path.stat().st_size

    def is_under(self, folder: str) -> bool:
        return not folder or self.name.startswith(f"{folder}/")

    def for_arrow(self) -> pa.NativeFile:
        """Open the file as it lies. Arrow takes a name that is not UTF-8 only as bytes."""
        return pa.OSFile(os.fsencode(self.path))

    def head(self, size: int) -> bytes:
        with reading(self.name), self._open() as stream:
            return stream.read(size)

    def content(self) -> bytes:
        limits.require_memory(self.name, 3 * self.size)
        with reading(self.name), self._open() as stream:
            if not self.compression:
                return stream.read()
            blocks: list[bytes] = []
            while block := stream.read(16 * limits.MEGABYTE):
                blocks.append(block)
                size = sum(map(len, blocks))
                limits.require_sane_expansion(self.name, self.size, size)
                limits.require_memory(self.name, 2 * size)
            return b"".join(blocks)

    @cached_property
    def encoding(self) -> str:
        head = self.head(limits.MEGABYTE)
        is_wide = b"\0" in head[:1024]
        if head.isascii() and not is_wide:
            return "utf_8"
        from charset_normalizer import from_bytes

        # A sample must not end inside a character.
        sample = head[:4096] if is_wide else head[: head.rfind(b"\n") + 1] or head
        matches = from_bytes(sample, cp_isolation=_WIDE if is_wide else _NARROW, threshold=1.0)
        if not matches:
            raise InputError(f"{self.name}: it is not text in a known encoding. Save it as UTF-8.")
        return min(matches, key=lambda match: match.encoding != "utf_8").encoding

    def text(self, size: int | None = None) -> str:
        """All the text, or that of the first `size` bytes."""
        data = self.content() if size is None else self.head(size)
        with reading(self.name):
            decoder = codecs.getincrementaldecoder(self.encoding)()
            return decoder.decode(data, final=size is None).removeprefix("\ufeff")

    @cached_property
    def document(self) -> Any:
        """The file as JSON, parsed once for all who look at it. JSON Lines give a list."""
        text = self.text()
        limits.require_memory(self.name, 12 * len(text))
        with reading(self.name):
            try:
                return json.loads(text)
            except json.JSONDecodeError as error:
                if error.msg != "Extra data":
                    raise
        return json_lines(self.name, text)

    def _open(self) -> IO[bytes]:
        if self.compression == ".zip":
            with zipfile.ZipFile(self.path) as archive:
                names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
                if len(names) != 1:
                    raise InputError(f"{self.name}: the archive holds {len(names)} files. Unpack it.")
                with reading(self.name, RuntimeError):  # encrypted
                    return archive.open(names[0])
        if self.compression in (".zst", ".lz4"):
            return cast(
                "IO[bytes]",
                pa.input_stream(self.for_arrow(), "lz4" if self.compression == ".lz4" else "zstd"),
            )
        openers: dict[str, Any] = {".gz": gzip.open, ".gzip": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
        return cast("IO[bytes]", openers.get(self.compression, open)(self.path, "rb"))


def json_lines(name: str, text: str) -> list[Any]:
    records = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            records += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}: line {number} is not valid JSON. Mend or remove it.") from error
    return records


def scan(root: Path, prefix: str = "") -> list[File]:
    """The files under `root` that some reader knows, shallowest first. A link is followed once."""
    files: list[File] = []
    seen: set[str] = set()
    queue = deque([(root, prefix)])
    entries = 0
    while queue:
        folder, inside = queue.popleft()
        listing = _list(folder, seen, required=folder is root or _may_hold_rows(folder.name))
        entries += len(listing)
        # MLflow keeps one file for each metric and parameter; its reader starts from `meta.yaml`.
        tracked = ("metrics", "params", "tags") if any(e.name == "meta.yaml" for e in listing) else ()
        for entry in listing:
            is_lost_partition = "=" in entry.name and entry.is_symlink() and not os.path.exists(entry)  # noqa: PTH110
            if os.path.isdir(entry) or is_lost_partition:  # noqa: PTH112 - quiet on a loop of links
                if not _SKIPPED_FOLDER.fullmatch(entry.name) and entry.name not in tracked:
                    queue.append((Path(entry), f"{inside}{entry.name}/"))
            elif _may_be_readable(entry.name):
                file = File(Path(entry), inside + entry.name)
                if file.suffix in _READABLE and (file.path.is_file() or not file.path.exists()):
                    files.append(file)
        files += _last_checkpoint_state(listing, inside)
        if entries > limits.FOLDER_ENTRIES or len(files) > limits.READABLE_FILES:
            raise InputError(
                f"{root}: too many files: the limit is {limits.READABLE_FILES:,} tables, logs and configs "
                f"among {limits.FOLDER_ENTRIES:,} files. Name one run's folder, or its predictions file."
            )
    return files


def _last_checkpoint_state(listing: list[os.DirEntry[str]], inside: str) -> list[File]:
    """Unless `save_state` is called, Hugging Face keeps its log only in the checkpoints."""
    last = [entry for entry in listing if CHECKPOINT.fullmatch(entry.name)][-1:]
    if not last or any(entry.name == _TRAINER_STATE for entry in listing):
        return []
    state = File(Path(last[0], _TRAINER_STATE), f"{inside}{last[0].name}/{_TRAINER_STATE}")
    return [state] if os.access(state.path, os.R_OK) else []


def _may_be_readable(name: str) -> bool:
    suffix = name[name.rfind(".") :].lower()
    known = suffix in _READABLE or suffix in _COMPRESSIONS or "." not in name or ".tfevents" in name
    return known and not name.startswith((".", "~$"))


def _may_hold_rows(folder: str) -> bool:
    """Whether other rows would be measured, unnoticed, if this folder were passed over."""
    return "=" in folder or is_only_a_split(words(folder)) or has(words(folder), "file.predictions")


def _list(folder: Path, seen: set[str], required: bool) -> list[os.DirEntry[str]]:
    # Network and object-store mounts may give every folder the same inode number.
    if (real := os.path.realpath(folder)) in seen:
        return []
    seen.add(real)
    try:
        os.stat(f"{folder}/.")  # noqa: PTH116 - fails where names can be listed and not opened
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: (entry.is_symlink(), natural_order(entry.name)))
    except OSError as error:
        if required:
            raise InputError(f"{folder}: cannot be read: {error.strerror}. Check its permissions.") from error
        return []


def natural_order(name: str) -> list[str]:
    """A sort key under which `part-2` comes before `part-10`."""
    return [piece.zfill(24) if piece.isdigit() else piece for piece in re.split(r"(\d+)", name)]
