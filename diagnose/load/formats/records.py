"""JSON and JSON Lines."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from diagnose.load import limits
from diagnose.load.folder import File, json_lines, reading
from diagnose.load.formats.source import RowSource
from diagnose.support import arrow

_DEEPEST_LIST = 4


class JsonLinesFile(RowSource):
    format = "JSON Lines"

    def __init__(self, file: File) -> None:
        super().__init__(file.name, [file])
        self._file = file

    def estimate_rows(self) -> float:
        head = self._file.head(limits.MEGABYTE)
        return self._file.size * head.count(b"\n") / max(1, len(head))

    def _head(self, rows: int) -> pa.Table:
        text = self._file.text(limits.MEGABYTE)
        if len(self._file.head(limits.MEGABYTE + 1)) > limits.MEGABYTE:
            text = text.rpartition("\n")[0]
        return from_records(json_lines(self.name, "\n".join(text.split("\n")[:rows])))

    def read(self, columns: Sequence[str]) -> pa.Table:
        # Stated types keep Arrow from reading 64-bit ids as floats, and ids that look like dates as dates.
        schema = pa.schema([self.sample.schema.field(name) for name in columns])
        table = None if any("." in name for name in columns) else self.parse(schema)
        return table or from_records(json_lines(self.name, self._file.text()), columns)

    def parse(self, schema: pa.Schema | None = None) -> pa.Table | None:
        """Read with Arrow's threads, or give None where a key changes type or a line is damaged."""
        from pyarrow import json

        file = self._file
        is_plain = file.encoding == "utf_8" and not file.compression
        others = "infer" if schema is None else "ignore"
        options = json.ParseOptions(explicit_schema=schema, unexpected_field_behavior=others)
        with reading(self.name), suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            source = file.for_arrow() if is_plain else pa.BufferReader(file.text().encode())
            return json.read_json(source, parse_options=options)
        return None


def from_values(values: Sequence[Any]) -> pa.Array:
    """A column of Python values. Mixed types, and integers that no Arrow type holds, become text."""
    kinds = set(map(type, values)) - {type(None)}
    blank = np.array([value is None for value in values], bool)
    with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
        if kinds and kinds <= {int, float}:
            numbers = np.array([value or 0 for value in values], np.float64 if float in kinds else np.int64)
            if len(kinds) == 1 or not (np.abs(numbers) > 2**53).any():
                return arrow.blanked(arrow.from_numpy(numbers), blank)
        elif str not in kinds:
            return pa.array(values)
    blank |= [isinstance(value, float) and math.isnan(value) for value in values]
    return arrow.blanked(arrow.texts(list(map(str, values))), blank)


def from_records(records: Sequence[Any], columns: Sequence[str] | None = None) -> pa.Table:
    """A table from a list of objects, whose nested keys are joined with dots, or from a list of values."""
    if not all(isinstance(record, Mapping) for record in records):
        return arrow.table_of({"column 1": from_values(records)})
    flat = [dict(_leaves(record)) for record in records]
    names = columns or dict.fromkeys(name for record in flat for name in record)
    return arrow.table_of({name: from_values([record.get(name) for record in flat]) for name in names})


def _leaves(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < limits.CONFIG_DEPTH:
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def json_columns(document: Any, prefix: str = "") -> dict[str, list[Any]]:
    """The lists in a JSON document by dotted key, in any of the shapes that pandas writes."""
    if isinstance(document, list):
        if not document or not all(isinstance(record, dict) for record in document):
            return {prefix.rstrip("."): document} if document else {}
        flat = [dict(_leaves(record, prefix)) for record in document]
        names = dict.fromkeys(name for record in flat for name in record)
        return {name: [record.get(name) for record in flat] for name in names}
    if not isinstance(document, dict) or not document or prefix.count(".") > _DEEPEST_LIST:
        return {}
    if isinstance(document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        names = document["columns"]
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return json_columns([dict(zip(names, row, strict=True)) for row in rows], prefix)
    if all(re.fullmatch(r"(?i)(epoch[ _]?)?\d+", str(key)) for key in document):
        return json_columns(list(document.values()), prefix)
    if len(document) > limits.JSON_COLUMNS:
        return {}
    if "schema" in document and "data" in document:
        return json_columns(document["data"], prefix)
    wraps_records = len(lists := [v for v in document.values() if isinstance(v, list) and v]) == 1
    if wraps_records and isinstance(lists[0][0], dict):
        return json_columns(lists[0], prefix)
    found: dict[str, list[Any]] = {}
    for key, value in document.items():
        found |= json_columns(value, f"{prefix}{key}.")
    return found
