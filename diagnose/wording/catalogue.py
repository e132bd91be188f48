"""The wording of the outputs. Each language has a folder in `reports/`, with one file a subject."""

import re
import tomllib
import unicodedata
import zlib
from functools import cache
from importlib.resources import files
from string import Formatter
from typing import Any

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Domain, Language
from diagnose.facts.base import Condition, Missing
from diagnose.wording import numbers
from diagnose.wording.glossary import Glossary

Value = float | Estimate | Missing | None

DASH = "—"
LONGEST_NAME, LONGEST_TEXT = 64, 1000

# Control codes, overrides of the writing direction, and the stand-ins for undecodable bytes in file names.
_UNPRINTABLE = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t-\r\u2028\u2029]+")


def printable(text: str) -> str:
    """`text` without the characters that act on a display, apart from white space."""
    return _UNPRINTABLE.sub("\ufffd", text)


def one_line(text: str) -> str:
    return printable(_BREAKS.sub(" ", text))


def columns(text: str) -> int:
    """Measure a text's width, in which a Chinese character counts twice."""
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def clip(text: str, longest: int = LONGEST_NAME) -> str:
    """Shorten in the middle. A checksum stands in for what is cut, so that different names stay different."""
    if len(text) <= longest:
        return text
    mark, tail = f"…{zlib.crc32(text.encode(errors='replace')) >> 8:06x}…", longest // 3
    return text[: longest - tail - len(mark)] + mark + text[-tail:]


def show(value: Value, form: str = "auc") -> str:
    """A fact in one of the shared number forms, with its interval if it has one."""
    if value is None or isinstance(value, Missing):
        return DASH
    if isinstance(value, Estimate):
        return " ".join(with_interval(value, form)).rstrip()
    return numbers.NUMBER_FORMS[form](value)


def with_interval(estimate: Estimate, form: str = "auc", fewest_places: int = 0) -> tuple[str, str]:
    """The value and its interval, to the same number of places. An interval of no width is left out."""
    shown = Estimate(estimate.value) if is_exact(estimate) else estimate
    return numbers.aligned(shown, form, fewest_places=fewest_places)


def is_exact(estimate: Estimate) -> bool:
    """Its interval has no width, because nothing that it averages varies."""
    low, high = estimate.low, estimate.high
    return low is not None and high is not None and high - low < 10**-numbers.MOST_PLACES


def _edge(edge: float | str | None) -> str:
    """The last second of a day is written as the day."""
    if isinstance(edge, str):
        return edge.removesuffix("T23:59:59").replace("T", " ")
    return "" if edge is None else numbers.exact(edge)


class Wording(Formatter):
    """Fills in catalogue entries.

    `{x:percent}` names a form in `numbers`, `{n:row|rows}` picks by count, and `{x:name}` shortens a name.
    """

    def __init__(self, lang: Language, domain: Domain = "") -> None:
        self.domain, self.glossary = domain, Glossary.of(domain, lang)
        subjects = sorted((files("diagnose.reports") / lang).iterdir(), key=lambda file: file.name)
        self.entries: dict[str, str] = {
            f"{section}.{key}": text
            for file in subjects
            for section, entries in tomllib.loads(file.read_text(encoding="utf-8")).items()
            for key, text in entries.items()
        }
        if domain:
            self.entries = {key: self.glossary.reword(key, text) for key, text in self.entries.items()}

    def __call__(self, key: str, /, **values: object) -> str:
        return self.format(self.entries[key], **values)

    def name(self, section: str, name: str) -> str:
        """Our word for `name`. A name that we do not know is the user's own, and stays."""
        return self.entries.get(f"{section}.{name}", clip(name))

    def keys(self, section: str) -> list[str]:
        return [key.partition(".")[2] for key in self.entries if key.startswith(f"{section}.")]

    def note(self, note: Note) -> str:
        return self(f"note.{note.key}", **note.values)

    def sentences(self, *texts: str) -> str:
        return self.entries["marks.sentences"].join(filter(None, texts))

    def listed(self, texts: list[str]) -> str:
        return self.entries["marks.list"].join(texts)

    def span(self, low: float, high: float) -> str:
        """A range of scores, with enough digits to tell its ends apart."""
        ends = numbers.number(low, high), numbers.number(high, low)
        return ends[0] if low == high else self("marks.range", low=ends[0], high=ends[1])

    def place(self, condition: Condition) -> str:
        """The rows that a condition picks, in symbols: platform = android."""
        column = self.name("place", condition.column)
        if condition.value is not None:
            return f"{column} = {clip(condition.value) or self('marks.blank')}"
        low, high = _edge(condition.low), _edge(condition.high)
        if low and high:
            return f"{column} = {low if low == high else self('marks.range', low=low, high=high)}"
        return f"{column} ≥ {low}" if low else f"{column} ≤ {high}"

    def format_field(self, value: Any, format_spec: str) -> str:
        if "|" in format_spec:
            one, many = format_spec.split("|")
            return one if value == 1 else many
        if format_spec == "name":
            return clip(value)
        return show(value, format_spec) if format_spec else str(value)


@cache
def wording(lang: Language, domain: Domain = "") -> Wording:
    return Wording(lang, domain)


def resource(name: str) -> str:
    """The text of a file in `reports/`."""
    return (files("diagnose.reports") / name).read_text(encoding="utf-8")
