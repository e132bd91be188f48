"""Atomic output: a file is either whole or untouched."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from diagnose.datatypes.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot write there: it is not a regular file. Give a file name.")
    scratch = target.with_name(f".diagnose-{secrets.token_hex(6)}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write there: {error.strerror or error}. Choose a path in a writable folder."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write every file, or none if one cannot be written."""
    with ExitStack() as stack:
        for path, text in texts.items():
            stack.enter_context(replacing(path)).write_text(text, encoding="utf-8", newline="\n")
