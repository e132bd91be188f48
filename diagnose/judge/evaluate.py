"""Evaluates conditions and fills in messages. An undefined fact is never mistaken for "no"."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from jinja2 import nodes

from diagnose.facts.base import Missing, Reason
from diagnose.judge.outcome import Status
from diagnose.judge.syntax import ARITHMETIC, COMPARISONS, ORDERINGS, ExpressionError
from diagnose.wording.catalogue import clip
from diagnose.wording.numbers import ESTIMATE_FORMS, NUMBER_FORMS, number

Scope = Mapping[str, Any]
UNKNOWN = "n/a"  # stands in a message for a figure that is undefined


@dataclass
class Undecided(Exception):
    """An expression needed something undefined."""

    status: Status
    reason: Reason | None = None
    phrase: str = ""  # names a sentence under [judge] in `reports/`, where the reason's own would not do
    key: str = ""

    @classmethod
    def because(cls, reason: Reason) -> "Undecided":
        return cls(Missing(reason).status, reason)


@dataclass(frozen=True)
class Loop:
    """What `loop` holds inside a `for` block."""

    first: bool
    last: bool


def attempt(node: nodes.Node, scope: Scope) -> Any:
    """The value of an expression, or the `Undecided` that stopped it."""
    try:
        return evaluate(node, scope)
    except Undecided as undecided:
        return replace(undecided)  # a traceback that is kept would keep the caller's rows alive


def decide(node: nodes.Node, scope: Scope) -> bool | Undecided:
    value = attempt(node, scope)
    return value if isinstance(value, Undecided) else _boolean(value)


def evaluate(node: nodes.Node, scope: Scope) -> Any:
    """The value of an expression that `typecheck` has accepted."""
    match node:
        case nodes.Const():
            return node.value
        case nodes.TemplateData():
            return node.data
        case nodes.Name():
            return _defined(scope[node.name])
        case nodes.Getattr():
            return _attribute(evaluate(node.node, scope), node.attr)
        case nodes.Getitem():
            return _item(evaluate(node.node, scope), evaluate(node.arg, scope))
        case nodes.Slice():
            return slice(*(end and evaluate(end, scope) for end in (node.start, node.stop, node.step)))
        case nodes.List() | nodes.Tuple():
            return tuple(evaluate(item, scope) for item in node.items)
        case nodes.And():
            return _boolean(evaluate(node.left, scope)) and _boolean(evaluate(node.right, scope))
        case nodes.Or():
            return _either(node, scope)
        case nodes.Not():
            return not _boolean(evaluate(node.node, scope))
        case nodes.Neg():
            return -_number(evaluate(node.node, scope))
        case nodes.BinExpr():
            return _calculate(node.operator, evaluate(node.left, scope), evaluate(node.right, scope))
        case nodes.Compare():
            return _compare_chain(node, scope)
        case nodes.CondExpr(expr2=nodes.Node() as otherwise):
            return evaluate(node.expr1 if _boolean(evaluate(node.test, scope)) else otherwise, scope)
        case nodes.Test():
            return not isinstance(attempt(node.node, scope), Undecided)
        case nodes.Filter(node=nodes.Node() as subject):
            arguments = [subject, *node.args, *(keyword.value for keyword in node.kwargs)]
            return _filter(node.name, *(evaluate(argument, scope) for argument in arguments))
    raise AssertionError(f"unchecked node {node!r}")


def render(body: Iterable[nodes.Node], scope: Scope) -> str:
    """Fill in a message. An undefined figure spoils only its own place in the text."""
    return "".join(_render(node, scope) for node in body)


def _render(node: nodes.Node, scope: Scope) -> str:
    match node:
        case nodes.Output():
            return render(node.nodes, scope)
        case nodes.If():
            taken = (arm.body for arm in (node, *node.elif_) if decide(arm.test, scope) is True)
            return render(next(taken, node.else_), scope)
        case nodes.For(target=nodes.Name(name=name)):
            items = attempt(node.iter, scope)
            if isinstance(items, Undecided):
                return UNKNOWN
            return "".join(
                render(node.body, {**scope, name: item, "loop": Loop(place == 1, place == len(items))})
                for place, item in enumerate(items, 1)
            )
    text = _text(attempt(node, scope))
    # A fact that is text is one of the user's names, and a long one must not bury its sentence.
    return clip(text) if isinstance(node, nodes.Getattr | nodes.Getitem) else text


def _text(value: Any) -> str:
    if isinstance(value, Undecided):
        return UNKNOWN
    return number(value) if isinstance(value, float) else str(value)


def _defined(value: Any) -> Any:
    if isinstance(value, Undecided):
        raise replace(value)
    if isinstance(value, Missing):
        raise Undecided.because(value.reason)
    if value is None:  # an interval that too little data left open
        raise Undecided.because(Reason.TOO_FEW_ROWS)
    if isinstance(value, float) and not math.isfinite(value):
        raise Undecided("inconclusive", phrase="undefined_number")
    return value


def _boolean(value: Any) -> bool:
    # NumPy's booleans are not `bool`, hence the test by name.
    if type(value).__name__ != "bool":
        raise ExpressionError("needs true or false, but the run holds another kind of value there")
    return bool(value)


def _number(value: Any) -> Any:
    if isinstance(value, str):
        raise ExpressionError("needs a number, but the run holds text there")
    return value


def _attribute(owner: Any, name: str) -> Any:
    return _item(owner, name) if isinstance(owner, Mapping) else _defined(getattr(owner, name))


def _path(owner: Any, path: str) -> Any:
    return reduce(_attribute, path.split("."), owner)


class Lookup(dict[str, Any]):
    """Values under the team's own names. A name that the run lacks skips the rule."""

    def __init__(self, values: Mapping[str, Any], phrase: str) -> None:
        super().__init__(values)
        self.phrase = phrase

    def __missing__(self, key: str) -> Any:
        raise Undecided("skipped", phrase=self.phrase, key=key)


def _item(owner: Any, key: Any) -> Any:
    try:
        return _defined(owner[key])
    except IndexError:
        raise Undecided.because(Reason.TOO_FEW_ROWS) from None


def _either(node: nodes.Or, scope: Scope) -> bool:
    """One true arm is enough, even if the other is undecided. A false one is not."""
    left = decide(node.left, scope)
    if left is True or (right := decide(node.right, scope)) is True:
        return True
    return bool(_defined(left) or _defined(right))


def _calculate(symbol: str, left: Any, right: Any) -> Any:
    undefined = symbol == "/" and right == 0
    return _defined(math.nan if undefined else ARITHMETIC[symbol](_number(left), _number(right)))


def _compare(name: str, left: Any, right: Any) -> bool:
    if name in ORDERINGS or isinstance(right, int | float) or isinstance(left, int | float):
        left, right = _number(left), _number(right)
    return bool(COMPARISONS[name](left, right))


def _compare_chain(node: nodes.Compare, scope: Scope) -> bool:
    left = evaluate(node.expr, scope)
    for operand in node.ops:
        right = evaluate(operand.expr, scope)
        if not _compare(operand.op, left, right):
            return False
        left = right
    return True


def _select(items: Sequence[Any], path: str, test: str, *other: Any) -> tuple[Any, ...]:
    def chosen(item: Any) -> bool:
        if test != "known":
            return _compare(test, _path(item, path), *other)
        try:
            _path(item, path)
        except Undecided:
            return False
        return True

    return tuple(filter(chosen, items))


LIST_FILTERS: dict[str, Callable[..., Any]] = {
    "length": len,
    "list": tuple,
    "first": lambda items: _item(items, 0),
    "last": lambda items: _item(items, -1),
    "min": lambda items: _item(sorted(map(_number, items)), 0),
    "max": lambda items: _item(sorted(map(_number, items)), -1),
    "sum": lambda items: sum(map(_number, items)),
    "join": lambda items, separator: separator.join(clip(_text(item)) for item in items),
    "map": lambda items, path: tuple(_path(item, path) for item in items),
    "selectattr": _select,
}


def _filter(name: str, value: Any, *arguments: Any) -> Any:
    if name in LIST_FILTERS:
        return LIST_FILTERS[name](value, *arguments)
    if name in ESTIMATE_FORMS:
        return ESTIMATE_FORMS[name](value, *arguments)
    return abs(_number(value)) if name == "abs" else NUMBER_FORMS[name](*map(_number, (value, *arguments)))
