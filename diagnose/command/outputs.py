"""Where the command's outputs go, and the removal of those that a failed run did not renew."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from diagnose.support.files import REPORT_NAME, descriptor_of

# How the page, the JSON result and the Markdown summary begin. Nothing else is ever removed.
_OUR_OUTPUT = re.compile(
    rb"\s*<!doctype html>.{,400}default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha"
    rb'|\{\n "schema": \d+,\n "verdict": '
    rb"|### .*<sub>diagnose \d",
    re.DOTALL,
)
_HEAD_BYTES = 1 << 20


def default_page(sources: Sequence[Path]) -> Path:
    """A report lies in its run's folder, and a leaderboard beside its runs if they share a folder."""
    if len(sources) == 1 and sources[0].is_dir():
        return sources[0] / REPORT_NAME
    return (sources[0].parent if len({source.parent for source in sources}) == 1 else Path()) / REPORT_NAME


def remove_stale(flags: Mapping[str, Any]) -> None:
    """Remove what an earlier run left where this one was to write, or CI would publish it as this run's."""
    if any(flags.get(job) for job in ("init", "explain", "list_rules")):
        return
    runs = [Path(word) for word in flags.get("run_dirs") or () if word and os.path.lexists(word)]
    inputs = {os.path.realpath(path) for path in (*runs, flags.get("baseline"), flags.get("policy")) if path}
    page = flags.get("out") or (default_page(runs) if runs else None)
    for path in map(Path, filter(None, (page, flags.get("json"), flags.get("markdown")))):
        target = Path(os.path.realpath(path))
        with suppress(OSError):
            if descriptor_of(path) is None and target.is_file() and str(target) not in inputs:
                with target.open("rb") as stream:
                    is_ours = _OUR_OUTPUT.match(stream.read(_HEAD_BYTES))
                if is_ours:
                    target.unlink()
