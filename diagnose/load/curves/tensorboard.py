"""TensorBoard event files."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.load.curves.record import Record, make_series, with_epochs
from diagnose.load.folder import File, reading
from diagnose.load.names import is_only_a_split, words

Points = tuple[list[int], list[float]]  # steps and values
Events = tuple[File, float, dict[str, Points]]  # a file, when it was begun, and its scalars by tag

# A record is its length, a checksum of the length, the event, and a checksum of the event.
_FRAME = struct.Struct("<QI")
_CHECKSUM_BYTES = 4
_LARGEST_SCALAR_EVENT = 1 << 16  # larger ones are graphs and images
_TENSOR_TYPES = {1: "<f4", 2: "<f8", 19: "<f2"}  # DT_FLOAT, DT_DOUBLE and DT_HALF


def read_events(file: File) -> Events:
    from google.protobuf.message import DecodeError
    from tensorboardX.proto.event_pb2 import Event

    event, started = Event(), 0.0
    points: dict[str, Points] = defaultdict(lambda: ([], []))
    with reading(file.name, DecodeError):
        for record in _records(file):
            event.ParseFromString(record)
            started = started or event.wall_time
            for value in event.summary.value:
                number = value.simple_value or _other_scalar(value)
                if number is not None:
                    steps, values = points[value.tag]
                    steps.append(event.step)
                    values.append(number)
    return file, started, points


def runs_of(files: Sequence[Events]) -> list[Record]:
    """Join event files into runs: restarts in one folder, and the folders that one run spreads over."""
    runs: dict[str, list[Events]] = defaultdict(list)
    for file, started, points in sorted(files, key=lambda entry: entry[1]):
        owned: dict[str, dict[str, Points]] = defaultdict(dict)
        for tag, found in points.items():
            folder, name = _owner(file.folder, tag)
            owned[folder][name] = found
        for folder, named in owned.items():
            runs[folder].append((file, started, named))
    return [record for folder, entries in runs.items() for record in _attempts(folder, entries)]


def _records(file: File) -> Iterator[bytes]:
    data, at = file.content(), 0
    while at + _FRAME.size <= len(data):
        length, checksum = _FRAME.unpack_from(data, at)
        start = at + _FRAME.size
        if not length or start + length + _CHECKSUM_BYTES > len(data):
            from tensorboardX.record_writer import masked_crc32c

            # A killed job leaves its last record cut off or zeroed. Anything else is damage.
            if checksum != masked_crc32c(data[at : at + 8]) and data[at:].strip(b"\0"):
                raise InputError(f"{file.name}: it is damaged at byte {at}. Copy the file again.")
            return
        if length < _LARGEST_SCALAR_EVENT:
            yield data[start : start + length]
        at = start + length + _CHECKSUM_BYTES


def _other_scalar(value: Any) -> float | None:
    """A plain 0, or a tensor of one number as TensorFlow 2 writes."""
    if value.HasField("simple_value"):
        return 0.0
    tensor = value.tensor
    if tensor.dtype not in _TENSOR_TYPES or value.metadata.plugin_data.plugin_name not in ("", "scalars"):
        return None
    packed = np.frombuffer(tensor.tensor_content, _TENSOR_TYPES[tensor.dtype])
    found = [*tensor.float_val, *tensor.double_val, *packed[:2]]
    return float(found[0]) if len(found) == 1 else None


def _owner(folder: str, tag: str) -> tuple[str, str]:
    """The run that a folder's tag belongs to, and the series' name there."""
    parent, _, leaf = folder.rpartition("/")
    flat = tag.replace("/", "_") + "_"
    if leaf.startswith(flat):  # add_scalars in PyTorch
        return parent, f"{tag}/{leaf.removeprefix(flat)}"
    if f"/{parent}".endswith(f"/{tag}"):  # add_scalars in tensorboardX
        return parent.removesuffix(tag).rstrip("/"), f"{tag}/{leaf}"
    if is_only_a_split(words(leaf)):  # Keras, CatBoost
        return parent, f"{leaf}/{tag}"
    return folder, tag


def _attempts(folder: str, entries: list[Events]) -> Iterator[Record]:
    """A file that goes on from a later step resumes a run. One that starts over is a new run."""
    attempts: list[list[Events]] = [[]]
    for entry in entries:
        firsts = {
            name: found[0][0] for _, _, named in reversed(attempts[-1]) for name, found in named.items()
        }
        if any(len(steps) > 1 and steps[0] <= firsts.get(name, -1) for name, (steps, _) in entry[2].items()):
            attempts.append([])
        attempts[-1].append(entry)
    for attempt in attempts:
        joined: dict[str, Points] = defaultdict(lambda: ([], []))
        for _, _, named in attempt:
            for name, (steps, values) in named.items():
                joined[name][0].extend(steps)
                joined[name][1].extend(values)
        series = {name: make_series(name, "step", *points) for name, points in joined.items()}
        files = tuple(file for file, _, _ in attempt)
        name = files[0].name if not folder or len(attempts) > 1 else folder
        yield Record(name, "TensorBoard", folder, files, with_epochs(series), attempt[0][1])
