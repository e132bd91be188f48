"""Quotation marks in delimited text. A parser that mistakes one takes the rows after it for one cell."""

import re
from mmap import mmap

import numpy as np

from diagnose.load.limits import MEGABYTE

Text = bytes | mmap

# What follows a cell's opening mark, up to its closing one.
_DOUBLED = rb'[^"]*(?:""[^"]*)*"'
_BACKSLASHED = rb'[^"\\]*(?:\\.[^"\\]*)*"'
_ON_ONE_LINE = rb'[^"\n]*(?:""[^"\n]*)*"(?!")'


def with_doubled_quotes(text: Text, delimiter: str, start: int = 0) -> bytes | None:
    """Rewrite Spark's `\\"` as the standard `""`, or give None if the text is not escaped that way."""
    if (
        text.find(b"\\", start) < 0
        or text.find(b'\\"', start) < 0
        or _first_unclosed(text, start, delimiter, _DOUBLED) is None
        or _first_unclosed(text, start, delimiter, _BACKSLASHED) is not None
    ):
        return None
    return re.sub(rb'(\\\\)|\\(")', rb"\1\2\2", text)


def runaway_line(text: Text, delimiter: str, start: int, rows: int) -> int | None:
    """Find the line, counted from `start`, where a stray mark swallows other lines. `rows` were parsed."""
    if text.find(b'"', start) < 0 or _line_ends(text, start, len(text) - 1) < rows:
        return None
    place = _first_unclosed(text, start, delimiter, _DOUBLED, _ON_ONE_LINE)
    return None if place is None else _line_ends(text, start, place) + 1


def _first_unclosed(text: Text, start: int, delimiter: str, cell: bytes, also: bytes = b"(?!)") -> int | None:
    edge = re.escape(delimiter).encode() + rb"\r\n"
    pattern = rb'"(?<![^%b]")(?:%b(?![^%b])|%b|())' % (edge, cell, edge, also)
    cells = re.compile(pattern, re.DOTALL).finditer(text, start)
    return next((found.start() for found in cells if found.lastindex), None)


def _line_ends(text: Text, start: int, end: int) -> int:
    blocks = (text[at : min(at + MEGABYTE, end)] for at in range(start, end, MEGABYTE))
    return sum(int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) for block in blocks)
