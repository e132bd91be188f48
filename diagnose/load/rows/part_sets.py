"""Decide which files are the parts of one table, and whether that table is whole."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from diagnose.datatypes.errors import InputError
from diagnose.load.folder import HIVE_PART, SINGLE_TABLES, File, natural_order
from diagnose.load.formats.opening import open_table
from diagnose.load.formats.parts import PartFiles
from diagnose.load.names import family, has, is_only_a_split, sample_kind, split_of, words
from diagnose.load.quoting import listed
from diagnose.load.rows import reruns

_JOB = r"[0-9a-f-]{32,}"
_NUMBERS = re.compile(rf"{_JOB}|(?<=\d-)[0-9a-f]{{16}}$|\d+")  # Hugging Face ends a shard's name with a hash
_PARTITIONS = re.compile(r"((^|/)[^/=]+=[^/]*)+$")
_SHARD = re.compile(r"(\d+)[-_]?of[-_]?(\d+)", re.IGNORECASE)
_RANK = re.compile(r"(?:rank|shard)[-_]?(\d+)", re.IGNORECASE)
_DATE = re.compile(r"\d{8}|\d{4}[-_]\d\d[-_]\d\d")


@dataclass(frozen=True)
class PartSet:
    folder: str  # above any `key=value` folders
    shape: str  # the files' stem, with a star for what differs
    files: tuple[File, ...]

    def open(self, name: str) -> PartFiles:
        for folder in dict.fromkeys(file.folder for file in self.files):
            _require_every_shard([file for file in self.files if file.folder == folder])
        table = self.files[0].path.parents[self.files[0].name.removeprefix(self.folder).strip("/").count("/")]
        if (table / "_temporary").is_dir() and not (table / "_SUCCESS").exists():
            raise InputError(
                f"{name}: the job that writes it has not finished: there is a _temporary folder and no "
                "_SUCCESS. Wait for the job, or run it again."
            )
        source = PartFiles(name, [open_table(file) for file in self.files])
        # Copies within one job, such as those of a distributed sampler, are a finding about the run.
        is_one_job = len({tuple(re.findall(rf"{_JOB}|_copy_\d+", file.stem)) for file in self.files}) == 1
        if pair := reruns.find_rerun(source.parts, copies_count=not is_one_job):
            raise InputError(
                f"{name}: {listed(part.name for part in pair)} hold the same rows, so they were written by "
                "different runs. Remove the earlier run's parts, or save each run to its own folder."
            )
        return source


def part_sets(files: Iterable[File], named: bool) -> Iterator[PartSet]:
    """Group files whose names differ only in their numbers and their `key=value` folders."""
    sets: dict[tuple[str, str, str], list[File]] = defaultdict(list)
    for file in files:
        if file.suffix in SINGLE_TABLES:
            is_bare = re.match(r"part[-_.]", file.stem) and not (
                split_of(words(_NUMBERS.sub("*", file.stem))) or _SHARD.search(file.stem)
            )
            shape = "part" if is_bare or HIVE_PART.fullmatch(file.stem) else _NUMBERS.sub("*", file.stem)
            sets[_PARTITIONS.sub("", file.folder), shape, file.suffix].append(file)
    for (folder, wide_shape, _), alike in sets.items():
        alike.sort(key=lambda file: natural_order(file.name))
        for shape, parts in _sets_apart(wide_shape, alike).items():
            if _are_parts(folder, shape, parts, named):
                yield PartSet(folder, shape, tuple(parts))


def _sets_apart(shape: str, files: list[File]) -> dict[str, list[File]]:
    """Where a part's number comes twice, as in `oot1_rank0` and `oot2_rank0`, the rest names its set."""
    if shape == "part" or len(files) == 1:
        return {shape: files}
    marks = "|".join(sorted(family("file.part") - {"of"}))
    number = re.compile(rf"(?i)((?:{marks})[-_]?)\d+|\d+(?=[-_]?of[-_]?\d)")
    places = {(file.folder, *(found[0] for found in number.finditer(file.stem))) for file in files}
    if len(places) == len(files) or not number.search(files[0].stem):
        return {shape: files}
    sets = defaultdict(list)
    for file in files:
        sets[number.sub(r"\1*", file.stem)].append(file)
    return sets


def _are_parts(folder: str, shape: str, files: Sequence[File], named: bool) -> bool:
    name, partitions = words(shape), words(files[0].folder.removeprefix(folder))
    if has(name + partitions, "file.repeat", "file.curves", "file.config"):
        return False
    if shape == "part":
        return True
    if files[0].suffix == ".json":
        return False
    if len(files) == 1:  # the only shard that is left of a set, unless the user asked for just this one
        return not named and bool(shard := _SHARD.search(files[0].stem)) and int(shard[2] if shard else 0) > 1
    if partitions or has(name, "file.part"):
        return True
    # Files that are only numbered are parts in a folder of their own; at the top they may be epochs.
    is_one_a_sample = is_only_a_split(name) and sample_kind(name) == "out_of_time"
    return bool(folder or not name) and not is_one_a_sample and not _are_repeats(files)


def _are_repeats(files: Sequence[File]) -> bool:
    """Whether these are the same rows scored again, as in one file an epoch or a rerun."""
    with suppress(InputError):
        tables = [open_table(file) for file in files]
        return (
            reruns.have_same_order(*tables[:2])
            or reruns.find_rerun(tables, copies_count=True) is not None
            or (bool(_DATE.search(files[0].stem)) and reruns.have_same_labels(*tables[-2:]))
        )
    return False


def _require_every_shard(files: Sequence[File]) -> None:
    """Check one folder's parts. Spark leaves out the numbers of empty parts, so those prove nothing."""
    if shards := [found for file in files if (found := _SHARD.search(file.stem))]:
        numbers, totals = ({int(shard[at]) for shard in shards} for at in (1, 2))
        if len(totals) == 1 and len(numbers) >= max(totals):
            return
        cause = f"{len(numbers)} of its set's {max(totals)} shards are here"
        cause = cause if len(totals) == 1 else "its folder mixes the shards of different sets"
    else:
        numbers = {int(found[1]) for file in files if (found := _RANK.search(file.stem))}
        if not (gaps := [number + 1 for number in sorted(numbers)[:-1] if number + 1 not in numbers]):
            return
        cause = f"number {gaps[0]} of its set is missing"
    raise InputError(
        f"{files[0].name}: {cause}. Put every shard of one set there, or give one file's path to measure "
        "it alone."
    )
