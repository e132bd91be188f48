"""How much is read before input is refused. `docs/run-folder.md` states each limit."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from diagnose.datatypes.errors import InputError

MEGABYTE = 1 << 20
FOLDER_ENTRIES = 1_000_000
READABLE_FILES = 50_000
CONFIG_BYTES = 8 * MEGABYTE
CONFIG_DEPTH = 64
CONFIG_VALUES = 50_000
JSON_COLUMNS = 5_000  # more lists than this in one file are a mapping, not a table
EXPANSION = 250  # times the compressed size, once past EXPANSION_FLOOR
EXPANSION_FLOOR = 128 * MEGABYTE
BYTES_PER_ROW = 60  # the least that scored rows take, at the peak of measuring
WORKING_COPIES = 4  # that measuring makes of each column with a role
BYTES_PER_CELL = 14  # while a column is read
SAMPLE_ROWS = 5_000
MOST_FEATURES = 300
FEATURE_CELLS = 120_000_000  # rows times features, so that a long table has fewer of them read
MOST_TASKS = 32  # in arrays with one column a task

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
_CGROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}  # v2, v1


def require_memory(name: str, size: float) -> None:
    """Refuse work that needs `size` bytes if the machine does not have them."""
    if size < 256 * MEGABYTE:
        return
    import psutil

    available = min([psutil.virtual_memory().available, *_free_in_cgroups()])
    if size > available:
        raise InputError(
            f"{name}: too large for this machine: it needs about {size / 1e9:.1f} GB of memory and "
            f"{available / 1e9:.1f} GB is free. Use --engine spark, or a machine with more memory."
        )


def _free_in_cgroups() -> Iterator[int]:
    """Give what is left under each limit of a container or a batch job. Cached files make way."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if controller not in _CGROUP_FILES:
                continue
            limit, used = _CGROUP_FILES[controller]
            for step in (PurePath(group), *PurePath(group).parents):
                folder = _CGROUPS / controller / step.relative_to("/")
                with suppress(OSError, ValueError, KeyError):  # there is no limit at this level
                    usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield max(int((folder / limit).read_text()) - int(usage[used]), 0)


def require_sane_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(EXPANSION_FLOOR, EXPANSION * packed):
        raise InputError(
            f"{name}: it expands to over {EXPANSION} times its size, which is the limit for compressed "
            "files. If it is real data, save it uncompressed or as Parquet."
        )
