"""The one validator, for rules, policies, `diagnose.toml` and keywords. Every error names the key."""

import math
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeVar

from diagnose.datatypes.errors import InputError

LARGEST_FILE = 1_000_000  # bytes
KINDS = {str: "text in quotes", bool: "true or false", int: "a whole number", list: "a list", dict: "a table"}

# What an option takes. A tuple lists its choices, and a value is text or a number that stands for text.
Kind = Literal["text", "texts", "value", "switch", "number", "count"] | tuple[str, ...]
Value = TypeVar("Value")
Choice = TypeVar("Choice", bound=str)


def suggestion(name: str, known: Collection[str]) -> str:
    """A sentence, with a leading space, that offers the nearest name or else all of a few."""
    if close := get_close_matches(name, known, n=1):
        return f" Did you mean '{close[0]}'?"
    return f" Choose from: {', '.join(sorted(filter(None, known)))}." if 0 < len(known) <= 32 else ""


def mistake(path: Path | str, key: str, problem: str) -> InputError:
    place = f"{path}: " if path else ""
    return InputError(f"{place}{key} {problem}{'' if problem.endswith(('.', '?')) else '.'}")


@dataclass(frozen=True)
class Section:
    """One table of a file, or the keywords of a call."""

    path: Path | str  # empty for keywords
    values: dict[str, Any]
    prefix: str = ""
    spell: Callable[[str], str] = str  # writes a key as the user did

    @classmethod
    def read(cls, path: Path) -> "Section":
        try:
            with path.open("rb") as file:
                content = file.read(LARGEST_FILE + 1)
            if len(content) > LARGEST_FILE:
                raise InputError(f"{path}: is over 1 MB, so it is not a policy or a rule. Check the path.")
            return cls(path, tomllib.loads(content.decode("utf-8-sig")))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}. Check the path.") from error
        except UnicodeDecodeError as error:
            raise InputError(f"{path}: is not UTF-8, which TOML requires. Save it as UTF-8.") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{path}: is not valid TOML: {error}. Correct that line.") from error

    @classmethod
    def of_keywords(cls, keywords: Mapping[str, Any], spell: Callable[[str], str] = str) -> "Section":
        """None means that a keyword was not given."""
        return cls(
            "", {key: _plain(value) for key, value in keywords.items() if value is not None}, spell=spell
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def error(self, key: str, problem: str) -> InputError:
        return mistake(self.path, self.spell(self._full(key)), problem)

    def allow(self, keys: Collection[str]) -> None:
        for key in self:
            if key not in keys:
                raise self.error(key, f"is an unknown key.{suggestion(key, keys) or ' Remove it.'}")

    def get(self, key: str, kind: type[Value], default: Value | None = None) -> Value:
        """A value of exactly this kind. With no default, it must be there."""
        value = self.values.get(key, default)
        if value is None:
            raise self.error(key, f"is missing. Add it, as {KINDS[kind]}")
        if type(value) is not kind:
            raise self.error(key, f"must be {KINDS[kind]}")
        return value

    def text(self, key: str) -> str:
        if not (text := self.get(key, str).strip()):
            raise self.error(key, "is empty. Fill it in or remove it")
        return text

    def texts(self, key: str) -> tuple[str, ...]:
        items = self.values.get(key, [])
        if not (isinstance(items, list) and all(isinstance(item, str) and item for item in items)):
            raise self.error(key, "must be a list of texts in quotes")
        return tuple(items)

    def value(self, key: str, kind: Kind) -> Any:
        value = self.values[key]
        match kind:
            case tuple():
                return self.choice(key, kind)
            case "texts":
                return (value,) if isinstance(value, str) else self.texts(key)
            case "value" if isinstance(value, str | int | float):
                return str(value)
            case "switch":
                return self.get(key, bool)
            case "number" if type(value) not in (int, float) or not math.isfinite(value):
                raise self.error(key, "must be a finite number")
            case "count" if type(value) is not int or value < 1:
                raise self.error(key, "must be a whole number from 1 up")
            case "number" | "count":
                return value
        return self.get(key, str)

    def choice(self, key: str, choices: Collection[Choice], default: Choice | None = None) -> Choice:
        value = str(self.get(key, str, default))
        for choice in choices:
            if choice == value:
                return choice
        raise self.error(key, f"cannot be '{value}'.{suggestion(value, choices)}")

    def limit(self, key: str) -> float:
        """A finite number, or a switch."""
        value = self.values[key]
        if not (isinstance(value, int | float) and math.isfinite(value)):
            raise self.error(key, "must be a finite number, or true or false, with no quotes")
        return value

    def section(self, key: str) -> "Section":
        return Section(self.path, self.get(key, dict, {}), f"{self._full(key)}.")

    def sections(self, key: str) -> list["Section"]:
        tables = self.get(key, list, [])
        if not all(isinstance(table, dict) for table in tables):
            raise self.error(key, f"must be tables, each headed [[{key}]]")
        return [Section(self.path, table, f"{self._full(key)}[{n}].") for n, table in enumerate(tables, 1)]

    def _full(self, key: str) -> str:
        return self.prefix + (key if re.fullmatch(r"[\w-]+", key) else f'"{key}"')


def _plain(value: Any) -> Any:
    """Give NumPy's and pandas' values, paths and any other containers the types that TOML has."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return (
        [_plain(item) for item in value]
        if isinstance(value, Iterable) and not isinstance(value, str)
        else value
    )
