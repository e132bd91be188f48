"""Keep the machine's paths out of a result, whichever name or value carried them in."""

import copy
import re
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

Node = TypeVar("Node")

_WORD = r"""[^\s/\\'"“”‘’`,;|()<>，。；：、（）「」]+"""
# A root that is not the middle of a relative path or a URL, then folders, such as `My Drive`.
_PATH = re.compile(
    r"(?:(?<![^\W_])(?<![…*)\]}>%~-])(?<!:/)(?<!\W\.)(?<!^\.)/|\b[A-Za-z]:[\\/]+|\\\\)"
    rf"(?P<steps>(?:{_WORD}(?: [A-Z]\w+){{0,2}}[\\/]+)+{_WORD}(?<![.:])[\\/]?)"
)


def without_paths(result: Node) -> Node:
    """Shorten each absolute path to as many of its last steps as tell it from the others."""
    paths: dict[str, list[str]] = {}

    def collect(text: str) -> str:
        paths.update(
            {found[0]: re.split(r"[\\/]+", found["steps"].rstrip("\\/")) for found in _PATH.finditer(text)}
        )
        return text

    _with_texts(result, collect)
    short = _short_names(paths)
    # A file's name may also hold bytes that no output can encode.
    clean: Node = _with_texts(
        result, lambda text: _PATH.sub(lambda found: short[found[0]], text).encode(errors="replace").decode()
    )
    return clean


def _short_names(paths: dict[str, list[str]]) -> dict[str, str]:
    endings = Counter(tuple(steps[at:]) for steps in paths.values() for at in range(1, len(steps)))
    names, used = {}, Counter[str]()
    for path, steps in sorted(paths.items()):
        own = (steps[at:] for at in reversed(range(1, len(steps))) if endings[tuple(steps[at:])] == 1)
        name = "/".join(["…", *next(own, steps[-1:])])
        used[name] += 1
        names[path] = name if used[name] == 1 else f"{name} ({used[name]})"
    return names


def _with_texts(node: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to every text in a tree that may need it. Whatever does not change is shared."""
    if isinstance(node, str):
        is_plain = node.isascii() and "/" not in node and "\\" not in node
        return node if is_plain or (text := change(node)) == node else text
    if isinstance(node, dict):
        pairs = _with_texts(before := tuple(node.items()), change)
        return node if pairs is before else dict(pairs)
    if isinstance(node, tuple | list):
        if node and isinstance(node[0], float) and isinstance(node[-1], float):  # a curve
            return node
        items = [_with_texts(item, change) for item in node]
        return node if _are_same(items, node) else getattr(node, "_make", type(node))(items)
    if is_dataclass(node) and not isinstance(node, type):
        old = {field.name: getattr(node, field.name) for field in fields(node)}
        if (new := _with_texts(old, change)) is not old:
            node = copy.copy(node)
            for name, value in new.items():
                object.__setattr__(node, name, value)
    return node


def _are_same(items: Collection[Any], others: Collection[Any]) -> bool:
    return all(item is other for item, other in zip(items, others, strict=True))
