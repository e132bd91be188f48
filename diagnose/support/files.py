"""Atomic output: a file is either whole or untouched."""

import os
import re
import secrets
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from diagnose.datatypes.errors import InputError

REPORT_NAME = "diagnose-report.html"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot write there: it is not a regular file. Give a file name.")
    scratch = target.with_name(f".diagnose-{secrets.token_hex(6)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():  # before any text is in it, so that a private file is never open to others
            scratch.touch(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        yield scratch
        if target.exists():
            shutil.copymode(target, scratch)
            with suppress(OSError, AttributeError):  # only a group's members can, and not on Windows
                os.chown(scratch, -1, target.stat().st_gid)
        scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write there: {error.strerror or error}. Choose a path in a writable folder."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def descriptor_of(path: Path) -> int | None:
    """Give the open stream that a path stands for, such as 1 for /dev/stdout, or None for a file."""
    if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", path.as_posix()):
        return int(numbered[1])
    return {"/dev/stdout": 1, "/dev/stderr": 2}.get(path.as_posix())


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write every file, or none if one cannot be written. A stream keeps what it already holds."""
    streams = {path: number for path in texts if (number := descriptor_of(path)) is not None}
    with ExitStack() as stack:
        for path, text in texts.items():
            if path not in streams:
                stack.enter_context(replacing(path)).write_text(text, encoding="utf-8", newline="\n")
        for path, number in streams.items():
            try:
                with suppress(BrokenPipeError), open(number, "wb", closefd=False) as stream:
                    stream.write(texts[path].encode())
            except OSError as error:
                raise InputError(
                    f"{path}: cannot write there: {error.strerror}. Give a file name."
                ) from error
