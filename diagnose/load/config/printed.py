"""The settings that trainers print at the top of a log."""

import json
import re
from contextlib import suppress
from typing import Any

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RECBOLE = re.compile(r"Hyper Parameters: ?\r?\n((?:\w+ =.*\n)+)")
_RECBOLE_LOSS = re.compile(r"(?m)^ +\((?:\w+_)?loss(?:_fct)?\): (BPR|BCE|BCEWithLogits)Loss\(")
# RecBole derives these from `eval_args`, and they name a sampler even where every item is ranked.
_RECBOLE_DERIVED = re.compile(r"(valid|test|eval)_neg_sample_args")
_FUXICTR = re.compile(r"(?ms)^[^\n]* P\d+ INFO (?:Params: )?(\{\r?$.*?^\})")
_HUGGING_FACE = re.compile(r"(?ms)TrainingArguments\(\r?$(.*?)^\)")


def printed_settings(text: str) -> dict[str, Any]:
    """Where several runs were printed, these are the last one's."""
    text = _COLOUR.sub("", text)
    if "Hyper Parameters:" in text:
        return _recbole(text)
    if "batches/epoch" in text:
        for block in _FUXICTR.findall(text)[-1:]:
            with suppress(ValueError, RecursionError):  # the log was cut or interleaved
                return dict(json.loads(block))
    blocks = _HUGGING_FACE.findall(text) if "TrainingArguments(" in text else []
    return dict(re.findall(r"(?m)^(\w+)=(.*),\r?$", blocks[-1])) if blocks else {}


def _recbole(text: str) -> dict[str, Any]:
    pairs = re.findall(r"(?m)^(\w+) = ?(.*)$", "".join(_RECBOLE.findall(text)))
    settings = {key: value.strip() for key, value in pairs if not _RECBOLE_DERIVED.fullmatch(key)}
    if settings.get("loss_type") == "CE":  # over all items, and not over two classes
        settings["loss_type"] = "softmax"
    if len(losses := set(_RECBOLE_LOSS.findall(text))) == 1 and "loss_type" not in settings:
        settings["loss"] = losses.pop()
    return settings
