"""Cut a name into words, and look them up in `vocabulary.toml`."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import get_args

from diagnose.datatypes.sample import SampleKind

Words = tuple[str, ...]

_VOCABULARY: dict[str, dict[str, str]] = tomllib.loads(
    (files("diagnose.load") / "vocabulary.toml").read_text(encoding="utf-8")
)
_KNOWN = frozenset(
    word
    for section, families in _VOCABULARY.items()
    if not section.endswith("_names")
    for text in families.values()
    for word in text.split()
)
_PIECES = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-zß-ÿ]+|\d+|[^\W\d_A-Za-z]+")
_SHORT_AFFIXES = frozenset({"id", "is", "y", "no"})
_LONGEST_CHINESE = 4
SPLITS = ("training", "served", "sampled", "test", "validation")
SPLIT_FAMILIES = tuple(f"split.{split}" for split in SPLITS)


@cache
def family(*paths: str) -> frozenset[str]:
    """The words of one or more families, each named as `section.family`."""
    keys = (path.split(".") for path in paths)
    return frozenset(word for section, key in keys for word in _VOCABULARY[section][key].split())


def families(section: str) -> tuple[str, ...]:
    return tuple(f"{section}.{key}" for key in _VOCABULARY[section])


@lru_cache(maxsize=1 << 16)
def words(name: str) -> Words:
    """`userIds`, `USER_ID` and `userid` all give `("user", "id")`."""
    pieces = _PIECES.findall(unicodedata.normalize("NFKC", name))
    cut = (_cut_latin(piece.lower()) if piece[0] <= "ÿ" else _cut_chinese(piece) for piece in pieces)
    return tuple(word for part in cut for word in part)


def is_familiar(name: str) -> bool:
    """Whether the vocabulary knows every word of a name."""
    return bool(words(name)) and _KNOWN.issuperset(words(name))


def has(name: Iterable[str], *paths: str) -> bool:
    return not family(*paths).isdisjoint(name)


def without(name: Iterable[str], *paths: str) -> Words:
    return tuple(word for word in name if word not in family(*paths))


def split_of(name: Words) -> str | None:
    """Which rows a name speaks of: one of `SPLITS`, or None."""
    text = f" {' '.join(name)} "
    name = tuple(text.replace(" learn to ", " ").split())  # as in learn_to_rank
    if re.search(" (hold out|held out|out of (time|sample)) ", text):
        return "test"
    if " in sample " in text:
        return "training"
    return next((split for split in SPLITS if has(name, f"split.{split}")), None)


def sample_kind(name: Words) -> SampleKind | None:
    """Tell the sample that a name speaks of. Out-of-time rows are a kind of their own."""
    split = split_of(name)
    if split == "test" and (has(name, "split.out_of_time") or " out of time " in f" {' '.join(name)} "):
        return "out_of_time"
    return next((kind for kind in get_args(SampleKind) if kind == split), None)


def is_only_a_split(name: Words) -> bool:
    """`train` and `valid_1` only name a split, and `train_run` says more."""
    return split_of(name) is not None and all(word.isdigit() for word in without(name, *SPLIT_FAMILIES))


def is_development(name: Words, among: Iterable[Words]) -> bool:
    """Lenders fit on the `dev` sample and test out of time. Elsewhere `dev` is for validation."""
    if not has(name, "split.development"):
        return False
    others = list(among)
    return "out_of_time" in map(sample_kind, others) and "training" not in map(split_of, others)


def meanings(section: str, value: str) -> list[str]:
    """The entries of a `*_names` section that a config value matches, best first."""
    text = " ".join(_PIECES.findall(unicodedata.normalize("NFKC", value))).lower()
    return [meaning for meaning, pattern in _VOCABULARY[section].items() if re.search(pattern, text)]


def fold(name: str) -> str:
    """A name with letter case, spaces and separators ignored."""
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _known(word: str) -> str | None:
    singulars = (word, word.removesuffix("s"), re.sub("ies$", "y", word), re.sub("(?<=[sh])es$", "", word))
    return next((form for form in singulars if form in _KNOWN and (form == word or len(form) > 1)), None)


def _cut_latin(piece: str) -> Words:
    if known := _known(piece):
        return (known,)
    for at in range(min(len(piece) - 1, 12), 0, -1):
        first, second = piece[:at], _known(piece[at:])
        if first in _KNOWN and second and all(len(w) > 2 or w in _SHORT_AFFIXES for w in (first, second)):
            return (first, second)
    return (piece,)


def _cut_chinese(piece: str) -> Words:
    found: list[str] = []
    unknown = ""
    while piece:
        word = next((piece[:n] for n in range(_LONGEST_CHINESE, 0, -1) if piece[:n] in _KNOWN), None)
        if word:
            found += [unknown, word]
        unknown = "" if word else unknown + piece[0]
        piece = piece[len(word or piece[0]) :]
    return tuple(word for word in (*found, unknown) if word)
