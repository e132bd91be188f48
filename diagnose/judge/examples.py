"""Facts written as data: a healthy run, with whatever an example changes."""

import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal, get_args, get_origin

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.judge.typecheck import describe, field_types
from diagnose.support.validation import suggestion

Z_95 = 1.96


class ExampleError(ValueError):
    """An override does not fit the facts."""


def example_facts(overrides: Mapping[str, Any] | None = None) -> Facts:
    """The facts of a healthy run that has every artifact, with overrides.

    Keys are nested, or dotted. An estimate is `[value, low, high]`, or `[value]` with no interval.
    An undefined fact is `{"missing": "no_groups"}`. Each entry of a list changes the healthy entry
    in its place. Ready-made facts, such as a `Missing`, are taken as they are.

    >>> example_facts({"ties.share": 0.17, "groups": {"missing": "no_groups"}}).ties.share
    0.17
    """
    facts: Facts = _build(Facts, _healthy(), overrides or {}, "facts")
    return facts


@cache
def _healthy() -> Any:
    """Teams' stored examples rely on these values, so they may be added to and never changed."""
    values: dict[str, Any] = {}
    for file in (files("diagnose.judge") / "healthy").iterdir():
        values |= tomllib.loads(file.read_text(encoding="utf-8"))
    return _build(Facts, None, values, "facts")


def _build(kind: Any, base: Any, value: Any, where: str) -> Any:
    origin = get_origin(kind)
    if is_dataclass(value):
        return value
    if origin is Mapping and isinstance(value, Mapping):
        entry = get_args(kind)[1]
        return {key: _build(entry, None, item, f"{where}.{key}") for key, item in value.items()}
    if isinstance(value, Mapping) and "missing" in value:
        return _missing(value["missing"], where)
    if kind is Estimate:
        return _estimate(value, where)
    if is_dataclass(kind) and isinstance(value, Mapping):
        return _record(kind, base, value, where)
    if origin is tuple and isinstance(value, list | tuple):
        bases = base or [None]
        return tuple(
            _build(get_args(kind)[0], bases[min(place, len(bases) - 1)], item, f"{where}[{place}]")
            for place, item in enumerate(value)
        )
    if not _fits(kind, value):
        raise ExampleError(f"{where} must be {describe(kind)}")
    return value


def _fits(kind: Any, value: Any) -> bool:
    if get_origin(kind) is Literal:
        return value in get_args(kind)
    return type(value) in {float: (int, float), Any: (int, float, bool, str)}.get(kind, (kind,))


def _record(kind: Any, base: Any, values: Mapping[str, Any], where: str) -> Any:
    types = field_types(kind)
    built = (
        dict(vars(base)) if base else {f.name: f.default for f in fields(kind) if f.default is not MISSING}
    )
    for key, value in values.items():
        name, _, rest = key.partition(".")
        if name not in types:
            raise ExampleError(f"{where}.{name} is not a fact.{suggestion(name, types)}")
        built[name] = _build(
            types[name], built.get(name), {rest: value} if rest else value, f"{where}.{name}"
        )
    if lacking := [name for name in types if name not in built]:
        raise ExampleError(f"{where} also needs {', '.join(lacking)}")
    return kind(**built)


def _estimate(value: Any, where: str) -> Estimate:
    match value:
        case [int() | float() as point]:
            return Estimate(point)
        case [int() | float() as point, int() | float() as low, int() | float() as high]:
            return Estimate(point, low, high, (high - low) / (2 * Z_95))
    raise ExampleError(f"{where} must be [value, low, high], or [value] if it has no interval")


def _missing(reason: Any, where: str) -> Missing:
    if reason not in list(Reason):
        raise ExampleError(f"{where} has an unknown reason.{suggestion(str(reason), list(Reason))}")
    return Missing(Reason(reason))
