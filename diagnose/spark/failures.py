"""Carry a worker's error to the driver, and put a failed job in one sentence."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from diagnose.datatypes.errors import InputError

# An error reaches the driver only as text inside a Java stack trace.
_CARRIED = re.compile(r"diagnose-input-error:([0-9a-f]+)")
_PYTHON_ERROR = re.compile(r"^[\w.]*(?:Error|Exception|ArrowInvalid)\b.*", re.MULTILINE)
_JAVA_ERROR = re.compile(r"^(?:Caused by)?: [\w.$]+: (.*)", re.MULTILINE)
_REMEDIES = {
    "No module named|ImportError": "Give the workers the same auc-diagnose, as docs/spark.md describes.",
    "Memory|exited unexpectedly|Connection reset|Broken pipe": (
        "A worker may be out of memory: give it more, or lower spark.diagnose.shardRows. "
        "All the rows of one group must fit on one worker."
    ),
    "": "Mend the cause and run again; the workers' logs hold the details.",
}


class JobFailed(Exception):
    """No `InputError` yet: the loader would skip that table and go on to a partial report."""


@contextmanager
def carried_to_driver() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RuntimeError(f"diagnose-input-error:{str(error).encode(errors='replace').hex()}") from error


def is_from_spark(error: BaseException) -> bool:
    return type(error).__module__.startswith(("pyspark.", "py4j."))


def cause_of(error: BaseException) -> str:
    """The line that says most: Python's last error on the worker, else Java's deepest."""
    text = str(error)
    worker = text.partition("Traceback (most recent call last)")[2].partition("\n\tat ")[0]
    lines = _PYTHON_ERROR.findall(worker) or _JAVA_ERROR.findall(text) or [text.strip().partition("\n")[0]]
    return re.sub(r"(?<=://)[^/\s]*@", "", lines[-1])[:400].rstrip(". ")  # a URI may hold a password


def translated(error: BaseException, doing: str) -> BaseException:
    earlier: BaseException | None = error
    while earlier := earlier and earlier.__context__:
        if isinstance(earlier, KeyboardInterrupt):  # it cut the line to Java, so cleaning up failed
            return KeyboardInterrupt()
    if carried := _CARRIED.search(str(error)):
        return InputError(bytes.fromhex(carried[1]).decode())
    cause = cause_of(error)
    remedy = next(remedy for sign, remedy in _REMEDIES.items() if re.search(sign, cause))
    return JobFailed(f"Spark failed while {doing}: {cause}. No report was made. {remedy}")
