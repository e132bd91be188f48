"""Merge config files, a log's parameters and the user's word into one `Config`."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Config, ConfigValue
from diagnose.datatypes.note import Note
from diagnose.datatypes.source import Source
from diagnose.load.config.files import Values, scalar
from diagnose.load.config.keys import PAIRWISE, Key, as_number, as_ratio, claims, loss_named, reported_auc
from diagnose.load.config.weights import weight_claims
from diagnose.load.names import meanings, without, words
from diagnose.load.quoting import listed

FACTS = tuple(field.name for field in fields(Config) if field.name != "values")
_SAMPLERS = ("uniform", "popularity", "in_batch", "hard", "mixed", "none")
_CHOICES = {
    "loss": ("bce", "focal", "mse", *PAIRWISE, "softmax", "lambdarank", "bce+pairwise", "other"),
    "negative_sampler": _SAMPLERS,
    "eval_negative_sampler": _SAMPLERS,
    "negative_source": ("exposed", "unexposed"),
    "score_kind": ("probability", "logit", "raw"),
}
_SHARES = ("hard_fraction", "negative_keep_rate", "reported_auc")


@dataclass(frozen=True)
class ConfigFile:
    name: str
    format: str
    values: Values
    distance: int = 0  # from the log; the nearest file that states a fact wins


@dataclass(frozen=True)
class ScoredRows:
    """Which rows the saved scores are of, and so which logged figures are about them."""

    split: str | None
    out_of_fold: bool = False


@dataclass(frozen=True)
class _Statement:
    rank: tuple[int, ...]
    value: ConfigValue
    file: ConfigFile
    key: str


def stated_facts(stated: Mapping[str, ConfigValue], place: str) -> dict[str, ConfigValue]:
    """Check and normalise facts that the user gave."""
    return {fact: _stated(fact, value, place) for fact, value in stated.items()}


def _stated(fact: str, given: ConfigValue, place: str) -> ConfigValue:
    if fact not in FACTS:
        raise InputError(f"{place}: {fact!r} is not a fact. Use one of {listed(FACTS, len(FACTS))}.")
    if choices := _CHOICES.get(fact):
        section = {"negative_source": "source_names", "score_kind": "score_kind_names"}.get(
            fact, "sampler_names"
        )
        text = str(given).strip()
        known = loss_named(text) if fact == "loss" else next(iter(meanings(section, text)), None)
        if found := (text.lower() if text.lower() in choices else known):
            return found
        raise InputError(f"{place}: {fact} cannot be {text!r}. Use one of {listed(choices, len(choices))}.")
    value = scalar(given) if isinstance(given, str) else given
    if fact == "balanced_classes" and (isinstance(value, bool) or value == "sqrt"):
        return value
    number = as_number(value) if isinstance(value, str | int | float) else None
    if fact == "negatives_per_positive" and (ratio := as_ratio(given)):
        number = ratio[1] / ratio[0]
    if fact == "balanced_classes":
        wanted = "true, false or sqrt"
    elif fact in _SHARES:
        wanted = "a number from 0 to 1"
        if number is not None and (0 < number <= 1 or (number == 0 and fact == "hard_fraction")):
            return number
    else:
        is_count = fact.endswith("batch_size")
        wanted = "a whole number over 0" if is_count else "a number over 0"
        if number is not None and number > 0 and not (is_count and number % 1):
            return int(number) if is_count else number
    raise InputError(f"{place}: {fact} cannot be {given!r}. Give {wanted}.")


def merge_config(
    files: Sequence[ConfigFile], stated: Mapping[str, ConfigValue], loss_series: str, scored: ScoredRows
) -> tuple[Config, list[Source], list[Note]]:
    """`loss_series` is the logged loss's name, which may say what no config does."""
    statements: dict[str, list[_Statement]] = defaultdict(list)
    for file in files:
        for fact, statement in _statements(file, scored):
            statements[fact].append(statement)
    used: dict[str, _Statement] = {}
    notes = []
    for fact in (fact for fact in statements if fact not in stated):
        first, *others = sorted(statements[fact], key=lambda statement: statement.rank)
        rival = next((s for s in others if s.rank == first.rank and s.value != first.value), None)
        if rival is None:
            used[fact] = first
        elif fact == "loss" and _are_two_terms(first, rival):
            used[fact] = replace(first, value="bce+pairwise")
        elif fact in FACTS and fact not in ("reported_auc", "batch_size", "eval_batch_size"):
            notes.append(_conflict(fact, first, rival))
    facts: dict[str, Any] = {fact: statement.value for fact, statement in used.items()}
    if "loss" not in statements and (loss := loss_named(loss_series)) not in (None, "mse"):
        facts["loss"] = loss
    # Only LightGBM's `scale_pos_weight` comes on top of balancing. Any other weight restates it.
    weight = used.get("positive_weight")
    if "positive_weight" in stated or (weight and not weight.key.endswith("scale_pos_weight")):
        facts.pop("balanced_classes", None)
    _complete(facts, stated.get("loss"))
    sources = [
        Source("config", file.name, file.format, roles)
        for file in files
        if (roles := tuple((fact, s.key) for fact, s in used.items() if s.file is file and fact in facts))
    ]
    facts |= stated
    farthest_first = sorted(files, key=lambda file: -file.distance)
    return (
        Config(**facts, values={k: v for file in farthest_first for k, v in file.values.items()}),
        sources,
        notes,
    )


def _are_two_terms(first: _Statement, second: _Statement) -> bool:
    """Whether two losses are entries of one list, and so are added up."""
    in_one_list = (
        re.sub(r"\.\d+", "", first.key) == re.sub(r"\.\d+", "", second.key) and first.file is second.file
    )
    return in_one_list and loss_named(f"{first.value}+{second.value}") == "bce+pairwise"


def _statements(file: ConfigFile, scored: ScoredRows) -> Iterator[tuple[str, _Statement]]:
    name = words(file.name.rpartition("/")[2].rpartition(".")[0])
    counts_rows = any(re.search(r"(^|\.)((n|num)_?pos|positives$)", key) for key in file.values)
    switched_off = tuple(_sections_switched_off(file.values))
    for dotted, value in file.values.items():
        if f"{dotted}.".startswith(switched_off):
            continue
        key = Key(dotted, name)
        found = weight_claims(dotted, file.values)
        found = list(claims(key, value)) if found is None else found
        if reported_auc(key, value, scored.split, scored.out_of_fold):
            found.append(("reported_auc", value))
        for fact, claimed in found:
            if (
                fact == "negatives_per_positive"
                and counts_rows
                and re.search(r"(^|\.)((n|num)_?neg|negatives$)", dotted)
            ):
                continue  # beside `num_pos`, `num_neg` counts rows
            yield fact, _Statement(_rank(fact, claimed, key, file), claimed, file, dotted)


def _sections_switched_off(values: Values) -> Iterator[str]:
    """Those that say `enabled: false`, and a key such as `pos_weight` beside `use_pos_weight: false`."""
    for dotted, value in values.items():
        section, _, last = dotted.rpartition(".")
        if section and value is False and words(last) and not without(words(last), "config.switch"):
            yield f"{section}."
        elif value is False and (switch := re.fullmatch(r"(?:use|enable|apply)_(\w+?)s?", last)):
            yield from (f"{section}.{switch[1]}{plural}.".lstrip(".") for plural in ("", "s"))


def _rank(fact: str, claimed: ConfigValue, key: Key, file: ConfigFile) -> tuple[int, ...]:
    """Lowest wins. Statements of one rank must agree."""
    is_exact = key.dotted.rpartition(".")[2] == fact
    if fact == "reported_auc":
        return not is_exact, "oof" not in words(key.dotted)
    is_flag = isinstance(file.values[key.dotted], bool)
    # A saved model lists `scale_pos_weight` at its default, whatever else weighs the classes.
    is_vague = claimed == "other" or (claimed == 1 and key.dotted.endswith("scale_pos_weight"))
    return is_vague, file.distance, not is_exact, is_flag, key.side == "test", key.dotted.count(".")


def _complete(facts: dict[str, Any], stated_loss: ConfigValue | None) -> None:
    """Draw what follows from several keys, and drop what the loss does not use."""
    second, hard, easy = (facts.pop(name, None) for name in ("second_loss", "hard_count", "easy_count"))
    if second and "loss" in facts and loss_named(f"{facts['loss']}+{second}") == "bce+pairwise":
        facts["loss"] = "bce+pairwise"
    total = hard + easy if hard is not None and easy is not None else facts.get("negatives_per_positive")
    if hard is not None and total and hard <= total:
        facts.setdefault("hard_fraction", hard / total)
    if facts.pop("mined_negatives", False):
        facts["negative_sampler"] = "hard"
    negative_weight = facts.pop("negative_weight", 1)
    if "positive_weight" in facts:
        facts["positive_weight"] /= negative_weight
    for switch, fact in (("no_hard_negatives", "hard_fraction"), ("no_sampling", "negative_keep_rate")):
        if facts.pop(switch, False):
            facts.pop(fact, None)
    loss = stated_loss or facts.get("loss")
    if loss in ("bce", "focal", "mse", "hinge", "lambdarank"):
        facts.pop("temperature", None)
    if loss not in (None, "hinge", "bce+pairwise", "other"):
        facts.pop("margin", None)


def _conflict(fact: str, first: _Statement, second: _Statement) -> Note:
    one, other = (f"{statement.key} ({statement.file.name})" for statement in (first, second))
    return Note("facts_disagree", {"one": one, "other": other, "fact": fact})
