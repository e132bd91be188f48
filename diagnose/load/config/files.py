"""Read JSON, YAML, TOML, INI and printed arguments as scalars by dotted key. Nothing in them is run."""

import ast
import configparser
import re
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import ConfigValue
from diagnose.load import limits
from diagnose.load.config.printed import printed_settings
from diagnose.load.config.references import resolved
from diagnose.load.folder import CONFIGS, PRINTED, SETTINGS_NAME, YAML, File, reading
from diagnose.load.formats.opening import is_json_lines
from diagnose.load.names import has

Values = dict[str, ConfigValue]
_LONGEST_LIST = 16
_LARGEST_UNNAMED = 2_000  # a JSON file with more values, and no name to say otherwise, is data
# How NumPy 2 and PyTorch print a number or a list of them.
_WRAPPED = re.compile(
    r"\b(?:np\.[a-z]+\d*|tensor|array)\((\[[^][()]*\]|[\w.+-]+)(?:,[^()]*)?\)|\bnp\.(True|False)_"
)
_OUR_KEYS = re.compile(r"when$|fail_on$|rule_folders|rules\.\w+\.")  # of a policy or a rule


def is_named_as_config(file: File) -> bool:
    return file.suffix in CONFIGS or (file.suffix in (".json", *PRINTED) and has(file.words, "file.config"))


def may_be_config(file: File) -> bool:
    if file.path.name.lower() in (SETTINGS_NAME, "meta.yaml", "setup.cfg") or has(
        file.words, "file.not_config"
    ):
        return False
    return is_named_as_config(file) or file.suffix in (".json", *PRINTED)


def read_config(file: File, named: bool = False) -> Values:
    """Read a config. Data, logs, policies, rules and our own results give no values."""
    is_config = named or is_named_as_config(file)
    if file.suffix in PRINTED:
        start = file.text(limits.MEGABYTE)
        if (printed := printed_settings(start) | _namespace(start)) or not is_config:
            return flatten(file.name, printed)
    if len(file.head(limits.CONFIG_BYTES + 1)) > limits.CONFIG_BYTES:
        raise InputError(
            f"{file.name}: it is over {limits.CONFIG_BYTES // limits.MEGABYTE} MB, the limit for a config. "
            "Save the settings apart from the data."
        )
    with reading(file.name, configparser.Error):
        document = _parse(file)
    if not isinstance(document, dict) or {"verdict", "findings"} <= document.keys():
        return {}
    values = flatten(file.name, document)
    is_ours = file.suffix == ".toml" and any(map(_OUR_KEYS.match, values))
    return {} if is_ours or (not is_config and len(values) > _LARGEST_UNNAMED) else values


def flatten(name: str, document: Any) -> Values:
    values: Values = {}
    for count, (key, value) in enumerate(_leaves(name, document, ())):
        if count > limits.CONFIG_VALUES:
            raise InputError(
                f"{name}: it has over {limits.CONFIG_VALUES:,} values, the limit for a config. Save the "
                "settings apart from the data."
            )
        if value is not None:
            values[key] = value
    return resolved(values)


def _too_deep(name: str) -> InputError:
    return InputError(
        f"{name}: it nests deeper than {limits.CONFIG_DEPTH} levels, the limit for a config. Flatten it."
    )


def _leaves(name: str, node: Any, path: tuple[str, ...]) -> Iterator[tuple[str, ConfigValue | None]]:
    if len(path) > limits.CONFIG_DEPTH:
        raise _too_deep(name)
    if isinstance(node, str):
        node = scalar(node)
    if isinstance(node, dict) and "value" in node and node.keys() <= {"value", "desc"}:  # Weights & Biases
        yield from _leaves(name, node["value"], path)
    elif isinstance(node, dict | list | tuple):
        yield "", None  # counted, so that a tree of empty aliases also meets the limit
        is_data = not isinstance(node, dict) and len(node) > _LONGEST_LIST
        for key, child in node.items() if isinstance(node, dict) else () if is_data else enumerate(node):
            yield from _leaves(name, child, path if key == "<<" else (*path, str(key)))
    else:
        yield ".".join(path), node if node is None or isinstance(node, bool | int | float) else str(node)


def scalar(text: str) -> Any:
    """What a value that was written as text stands for. `1:4` stays text; YAML 1.1 would make it 64."""
    text = text.strip()
    words = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
    if text.lower() in words:
        return words[text.lower()]
    if text in ("", "~", "null", "Null", "NULL", "None"):
        return None
    with suppress(ValueError):
        return int(text) if text.isdigit() else float(re.sub(r"^0,(?=\d+$)", "0.", text))
    if len(text) < 4096 and (plain := _WRAPPED.sub(lambda found: found[1] or found[2], text)) != text:
        return scalar(plain)
    if text[0] in "[{('\"" and len(text) < 4096:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return ast.literal_eval(_expression(text))
    return text


def _expression(text: str) -> ast.expr:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about backslashes in Windows paths
        return ast.parse(text, mode="eval").body


def _parse(file: File) -> Any:
    if file.suffix == ".json":
        return None if is_json_lines(file) else file.document
    text = file.text()
    if file.suffix in YAML:
        return parse_yaml(file.name, text)
    if file.suffix == ".toml":
        return tomllib.loads(text)
    if text.lstrip().startswith("{") and isinstance(printed := scalar(text), dict):
        return printed
    if file.suffix in PRINTED:
        return dict(re.findall(r"(?m)^[ \t-]*([\w.-]+)[ \t]*[:=][ \t]*(.*?)[ \t,\r]*$", text))
    parser = configparser.ConfigParser(
        interpolation=None,
        strict=False,
        allow_no_value=True,
        inline_comment_prefixes="#;",
        default_section="\0",
    )
    # LightGBM's train.conf has no sections, and indented keys are not continuation lines here.
    parser.read_string("[<<]\n" + re.sub(r"(?m)^[ \t]+", "", text), file.name)
    return {section: dict(parser[section]) for section in parser.sections()}


def parse_yaml(name: str, text: str) -> Any:
    """Built from the parser's events, so that no tag constructs anything and nesting costs no stack."""
    import yaml

    anchors: dict[str | None, Any] = {}
    stack: list[tuple[yaml.Event | None, list[Any]]] = [(None, [])]
    with reading(name, yaml.YAMLError):
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((event, []))
                if len(stack) > limits.CONFIG_DEPTH:
                    raise _too_deep(name)
            elif isinstance(event, yaml.AliasEvent):
                stack[-1][1].append(anchors.get(event.anchor))
            elif isinstance(event, yaml.ScalarEvent | yaml.CollectionEndEvent):
                start, items = (event, []) if isinstance(event, yaml.ScalarEvent) else stack.pop()
                anchors[getattr(start, "anchor", None)] = node = _yaml_node(start, items)
                stack[-1][1].append(node)
    return next(iter(stack[0][1]), None)


def _yaml_node(start: Any, items: list[Any]) -> Any:
    python_name = (start.tag or "").partition("python/")[2].partition(":")[2]
    if hasattr(start, "value"):
        return start.value or python_name
    if type(start).__name__ != "MappingStartEvent":
        return items
    pairs = [(key, value) for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)]
    merged = [
        part
        for key, value in pairs
        if key == "<<"
        for part in (value if isinstance(value, list) else [value])
    ]
    node = {key: value for part in merged[::-1] if isinstance(part, dict) for key, value in part.items()}
    named = {"class": python_name.rpartition(".")[2]} if "loss" in python_name.lower() else {}
    return node | named | {key: value for key, value in pairs if key != "<<"}


def _namespace(text: str) -> dict[str, Any]:
    """The last `Namespace(...)` that argparse printed."""
    printed = re.findall(r"Namespace\(.*\)", text) or re.findall(r"(?s)Namespace\(.*\)", text)
    if not printed:
        return {}
    try:
        call = _expression(re.sub(r"(?<==)<[^<>]*>", "None", printed[-1]))
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return {}
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return {keyword.arg: scalar(ast.unparse(keyword.value)) for keyword in keywords if keyword.arg}
