"""Checks conditions and messages against the types of the facts, before any run is judged.

A type here is `bool`, `float` (any number), `str`, a `Literal`, a dataclass, `tuple[T, ...]`,
`Mapping[str, T]`, `Any` (a config value), or a dict from names to types (a rule's limits).
"""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from functools import cache, reduce
from types import GenericAlias, NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from jinja2 import nodes

from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing
from diagnose.judge.evaluate import LIST_FILTERS, Loop
from diagnose.judge.syntax import ARITHMETIC, COMPARISONS, MEMBERSHIPS, ORDERINGS, ExpressionError
from diagnose.support.validation import suggestion
from diagnose.wording.numbers import ESTIMATE_FORMS, FILTERS, NUMBER_FORMS

Types = Mapping[str, Any]


@cache
def field_types(record: type) -> dict[str, Any]:
    """The type of each field of a dataclass, once it is known to be defined."""
    return {name: _when_defined(hint) for name, hint in get_type_hints(record).items()}


def _when_defined(hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Mapping:
        return GenericAlias(Mapping, (str, _when_defined(arguments[1])))
    if origin not in (Union, UnionType):
        return float if hint is int else hint
    options = [option for option in arguments if option not in (Missing, NoneType)]
    if all(get_origin(option) is Literal for option in options):
        return Literal[tuple(value for option in options for value in get_args(option))]
    return _when_defined(options[0]) if len(options) == 1 else Any


def describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(map(repr, get_args(kind)))
    if kind is Estimate:
        return "an estimate (take its .value, .low or .high)"
    if get_origin(kind) is tuple:
        return "a list"
    names = {bool: "true or false", float: "a number", str: "text", Any: "a config value"}
    return next((name for known, name in names.items() if kind is known), "a group of facts")


def expect(wanted: Any, node: nodes.Node, types: Types) -> None:
    _demand(wanted, infer(node, types))


def infer(node: nodes.Node, types: Types) -> Any:
    """The type of an expression. Every branch is visited, so a typo behind `and` is found too."""
    match node:
        case nodes.Const(value=bool() | str()):
            return type(node.value)
        case nodes.Const(value=int() | float()):
            return float
        case nodes.TemplateData():
            return str
        case nodes.Name():
            return _named(node.name, types)
        case nodes.Getattr():
            return _member(infer(node.node, types), node.attr)
        case nodes.Getitem():
            return _item(infer(node.node, types), node.arg, types)
        case nodes.List(items=[first, *rest]) | nodes.Tuple(items=[first, *rest]):
            return _list_of(_common(first, rest, types))
        case nodes.And() | nodes.Or() | nodes.Not():
            return _all(bool, node.iter_child_nodes(), types)
        case nodes.Neg() | nodes.BinExpr() if node.operator in ARITHMETIC:
            return _all(float, node.iter_child_nodes(), types)
        case nodes.Compare():
            left = node.expr
            for operand in node.ops:
                _comparison(operand.op, infer(left, types), operand.expr, types)
                _spelling(infer(operand.expr, types), left)
                left = operand.expr
            return bool
        case nodes.CondExpr(expr2=nodes.Node() as otherwise):
            expect(bool, node.test, types)
            return _common(node.expr1, [otherwise], types)
        case nodes.Test(name="known", args=[]):
            infer(node.node, types)
            return bool
        case nodes.Test():
            raise ExpressionError(f"has the test 'is {node.name}'; the only test is 'is known'")
        case nodes.Filter(node=nodes.Node() as subject, dyn_args=None, dyn_kwargs=None):
            return _filter(node, infer(subject, types), types)
    raise _unsupported(node)


def check_template(body: Iterable[nodes.Node], types: Types) -> None:
    for node in body:
        match node:
            case nodes.Output():
                for part in node.nodes:
                    _printable(infer(part, types))
            case nodes.If():
                expect(bool, node.test, types)
                check_template([*node.body, *node.elif_, *node.else_], types)
            case nodes.For(target=nodes.Name(name=name), test=None, else_=[], recursive=False):
                check_template(node.body, {**types, name: _element(infer(node.iter, types)), "loop": Loop})
            case _:
                raise _unsupported(node)


def _unsupported(node: nodes.Node) -> ExpressionError:
    return ExpressionError(
        f"uses syntax that rules do not support ({type(node).__name__}). "
        "Keep to facts, limits, arithmetic, comparisons, and/or/not, filters, if and for"
    )


def _widened(kind: Any) -> Any:
    return str if get_origin(kind) is Literal else kind


def _is_single(kind: Any) -> bool:
    return _widened(kind) in (bool, float, str, Any)


def _demand(wanted: Any, found: Any) -> None:
    # A config value's kind is known only once a run is judged.
    may_fit = Any in (wanted, found) and _is_single(wanted) and _is_single(found)
    if not may_fit and _widened(wanted) != _widened(found):
        raise ExpressionError(f"needs {describe(_widened(wanted))} where it has {describe(found)}")


def _printable(kind: Any) -> None:
    if not _is_single(kind):
        raise ExpressionError(f"needs a single value where it has {describe(kind)}")


def _all(wanted: Any, operands: Iterable[nodes.Node], types: Types) -> Any:
    for operand in operands:
        expect(wanted, operand, types)
    return wanted


def _common(first: nodes.Node, rest: Iterable[nodes.Node], types: Types) -> Any:
    return _all(_widened(infer(first, types)), rest, types)


def _named(name: str, types: Types) -> Any:
    if name not in types:
        raise ExpressionError(f"has the unknown name '{name}'.{suggestion(name, types)}")
    return types[name]


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, dict):
        return _named(name, owner)
    if owner is Estimate:
        return _named(name, field_types(Estimate) | {"clearness": float})
    if isinstance(owner, type) and is_dataclass(owner):
        return _named(name, field_types(owner))
    if get_origin(owner) is Mapping:
        raise ExpressionError(f"has .{name} where the key belongs in brackets: ['{name}']")
    raise ExpressionError(f"asks for .{name} of {describe(owner)}")


def _list_of(kind: Any) -> Any:
    return GenericAlias(tuple, (kind, ...))


def _element(kind: Any) -> Any:
    if get_origin(kind) is not tuple:
        raise ExpressionError(f"needs a list where it has {describe(kind)}")
    return _when_defined(get_args(kind)[0])


def _item(owner: Any, key: nodes.Node, types: Types) -> Any:
    if get_origin(owner) is Mapping:
        expect(str, key, types)
        return get_args(owner)[1]
    element = _element(owner)
    is_slice = isinstance(key, nodes.Slice) and key.step is None
    for position in key.iter_child_nodes() if is_slice else [key]:
        digits = position.node if isinstance(position, nodes.Neg) else position
        if not (isinstance(digits, nodes.Const) and isinstance(digits.value, int)):
            raise ExpressionError("needs a whole number as the position in a list")
    return owner if is_slice else element


def _comparison(name: str, left: Any, right: nodes.Node, types: Types) -> None:
    kind = infer(right, types)
    if name in ORDERINGS:
        _demand(float, left)
        _demand(float, kind)
        return
    _printable(left)
    _demand(left, _element(kind) if name in MEMBERSHIPS else kind)
    _spelling(left, right)


def _spelling(kind: Any, other: nodes.Node) -> None:
    """A comparison with a value that the fact never takes would be false for ever."""
    if get_origin(kind) is Literal:
        for value in other.items if isinstance(other, nodes.List | nodes.Tuple) else [other]:
            if isinstance(value, nodes.Const) and value.value not in get_args(kind):
                raise ExpressionError(f"compares {value.value!r} with a fact that is {describe(kind)}")


def _filter(node: nodes.Filter, subject: Any, types: Types) -> Any:
    name, arguments = node.name, node.args
    if name not in (known := {*FILTERS, *LIST_FILTERS, "abs"}):
        raise ExpressionError(f"has the unknown filter '{name}'.{suggestion(name, known)}")
    if name in LIST_FILTERS:
        return _list_filter(node, _element(subject), types)
    if node.kwargs or (arguments and not _takes_more(name)):
        raise _misused(name)
    _demand(Estimate if name in ESTIMATE_FORMS else float, subject)
    if name in ESTIMATE_FORMS and arguments:
        form, *arguments = arguments
        if not (isinstance(form, nodes.Const) and form.value in NUMBER_FORMS):
            raise _misused(name)
    _all(float, arguments, types)
    return float if name == "abs" else str


def _takes_more(name: str) -> bool:
    return name in FILTERS and len(inspect.signature(FILTERS[name]).parameters) > 1


def _list_filter(node: nodes.Filter, element: Any, types: Types) -> Any:
    def along(path: str) -> Any:
        return reduce(_member, path.split("."), element)

    match node.name, node.args, node.kwargs:
        case "length", [], []:
            return float
        case "list", [], []:
            return _list_of(element)
        case "first" | "last", [], []:
            return element
        case "min" | "max" | "sum", [], []:
            _demand(float, element)
            return float
        case "join", [nodes.Const(value=str())], []:
            _printable(element)
            return str
        case "map", [], [nodes.Keyword(key="attribute", value=nodes.Const(value=str(path)))]:
            return _list_of(along(path))
        case "selectattr", [nodes.Const(value=str(path)), nodes.Const(value="known")], []:
            along(path)
            return _list_of(element)
        case "selectattr", [nodes.Const(value=str(path)), nodes.Const(value=test), other], [] if (
            test in COMPARISONS
        ):
            _comparison(test, along(path), other, types)
            return _list_of(element)
    raise _misused(node.name)


def _misused(name: str) -> ExpressionError:
    usage = {
        "join": "join(', ')",
        "map": "map(attribute='share')",
        "selectattr": "selectattr('share', '>=', 0.02) or selectattr('gap', 'known')",
    } | {form: f"{form} or {form}('signed')" for form in ESTIMATE_FORMS}
    return ExpressionError(f"gives '{name}' the wrong arguments. Write {usage.get(name, name)}")
