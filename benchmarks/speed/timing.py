"""Run a whole process, and note its wall time and peak memory."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

CONTESTANTS = Path(__file__).with_name("contestants.py")
COMMAND = Path(sys.executable).with_name("diagnose")
# Users have bytecode caching on and their own BLAS settings; The peers would otherwise report their use.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and not name.startswith("OPENBLAS_")
} | {"DO_NOT_TRACK": "1", "DISABLE_LATEST_VERSION_CHECK": "1", "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "1"}


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float
    output: str
    value: float = 0.0


def timed(words: Sequence[object], folder: Path | None = None) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, words)), cwd=folder, env=ENVIRONMENT, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        output.seek(0)
        printed = output.read()
    if process.returncode:
        raise RuntimeError(f"{words} exited with {process.returncode}:\n{printed}")
    return Timing(seconds, usage.ru_maxrss * 1024 / 1e9, printed)


def contestant(python: object, name: str, run: Path) -> Timing:
    timing = timed([python, CONTESTANTS, name, run])
    result = json.loads(timing.output.splitlines()[-1])
    return replace(timing, seconds=result.get("seconds", timing.seconds), value=result["values"][0])


def command(run: Path, options: dict[str, Any] | None = None) -> Timing:
    given = {name: value if isinstance(value, list) else [value] for name, value in (options or {}).items()}
    flags = [word for name, values in given.items() for value in values for word in (f"--{name}", value)]
    runs = [own.name for own in run.parent.iterdir() if own.is_dir() and own.name != "baseline"]
    timing = timed([COMMAND, *runs, *flags, "--fail-on", "never", "--json", "result.json"], run.parent)
    return replace(
        timing, value=json.loads((run.parent / "result.json").read_text())["metrics"]["auc"]["value"]
    )


def best_in_turns(jobs: Sequence[Callable[[], Timing]], rounds: int) -> list[Timing]:
    """Rivals take turns, so that a slow spell of the machine falls on both."""
    results = [[job() for job in jobs] for _ in range(rounds)]
    return [min(own, key=lambda timing: timing.seconds) for own in zip(*results, strict=True)]
