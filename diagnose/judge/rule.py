"""A rule, and how its file is read and checked."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, get_args

from diagnose.datatypes.options import Domain, Language
from diagnose.facts import Facts
from diagnose.facts.base import Condition
from diagnose.judge.evaluate import Scope, render
from diagnose.judge.outcome import Status
from diagnose.judge.syntax import ExpressionError, parse_expression, parse_template
from diagnose.judge.typecheck import Types, check_template, expect, field_types, infer
from diagnose.support.validation import Section, mistake
from diagnose.wording.catalogue import wording

Severity = Literal["warn", "fail"]

LANGUAGES: tuple[Language, ...] = get_args(Language)
CONDITIONS = ("applies", "fail", "warn", "inconclusive")
TILES = ("auc", "gauc", "ece", "gap")
# What a finding blames, where it lies, and the AUC that a fix is worth, each with its type.
BLAME: dict[str, Any] = {"columns": tuple[str, ...], "where": tuple[Condition, ...], "cost": float}
# `--explain` shows these with no run at hand, so they see the limits and no facts.
GENERAL_TEXTS = ("check", "healthy", "title", "about", "why", "fix", "tag")
RUN_TEXTS = ("headline", "message", "detail", "unclear", "not_applicable", "next_step")
KEYS = (
    *("id", "order", "evidence", "proof", "tiles", "explains", "supporting"),
    *("limits", "let", "when", "blame", *LANGUAGES, "examples"),
)
LAST = 1000  # the `order` of a rule that states none


@dataclass(frozen=True)
class Example:
    expect: Status
    facts: Mapping[str, Any]  # overrides for `example_facts`


@dataclass(frozen=True)
class Rule:
    id: str
    path: Path
    order: int  # within its topic
    evidence: str  # the exhibit that proves it
    proof: str  # which of the exhibit's charts lead
    tiles: Mapping[str, str]  # the headline figures that get its tag, each with a condition
    explains: tuple[str, ...]
    supporting: bool  # a pass says too little for its topic to count as checked
    limits: Mapping[str, float]
    let: Mapping[str, str]
    when: Mapping[str, str]
    blame: Mapping[str, str]
    texts: Mapping[Language, Mapping[str, str]]
    examples: tuple[Example, ...]
    # Set by a policy.
    severity: Severity | None = None
    waivers: Mapping[Language, str] = field(default_factory=dict)  # the reason, in one language or both

    @property
    def topic(self) -> str:
        return self.id.partition(".")[0]

    def waiver(self, lang: Language) -> str | None:
        return self.waivers.get(lang) or next(iter(self.waivers.values()), None)

    def say(self, key: str, lang: Language, scope: Scope | None = None, domain: Domain = "") -> str:
        """One of the rule's texts, filled in; empty if it has none. A team's rule may have one language."""
        written = lang if lang in self.texts else next(iter(self.texts))
        if key not in self.texts[written]:
            return ""
        # A line break in the file is a space in English, and nothing in Chinese.
        source = re.sub(r"\s*\n\s*", "" if written == "zh" else " ", self.texts[written][key])
        if domain and self.path.parent == files("diagnose.rules"):  # a team's own words stay
            source = wording(lang, domain).glossary.reword(f"{self.id}.{key}", source)
        if "{" not in source:
            return source
        with self.located(f"{written}.{key}"):
            text = render(parse_template(source), scope or {"limits": self.limits})
        return re.sub(r" (?=[.,:;](?: |$))", "", " ".join(text.split()))

    @contextmanager
    def located(self, key: str) -> Iterator[None]:
        """Turn a mistake in an expression into an error that names this file and the key."""
        try:
            yield
        except ExpressionError as error:
            raise mistake(self.path, key, str(error)) from error


def read_rule(path: Path) -> Rule:
    """Read a rule's file and check its conditions. `check_texts` does the same for its messages."""
    file = Section.read(path)
    file.allow(KEYS)
    if not re.fullmatch(r"[a-z][a-z0-9_-]*\.[a-z0-9][a-z0-9_-]*", file.text("id")):
        raise file.error("id", "must be a topic, a dot and a name in lower case, such as 'team.low-ks'")
    limits, let, when = file.section("limits"), file.section("let"), file.section("when")
    tiles, blame = file.section("tiles"), file.section("blame")
    when.allow(CONDITIONS)
    tiles.allow(TILES)
    blame.allow(BLAME)
    if "warn" not in when and "fail" not in when:
        raise file.error("when", "has no condition that raises the rule. Add when.warn or when.fail")
    if "limits" in let:
        raise let.error("limits", "would hide the rule's limits. Choose another name")
    rule = Rule(
        id=file.text("id"),
        path=path,
        order=file.get("order", int, LAST),
        evidence=file.choice("evidence", ["", *wording("en").keys("exhibit")], ""),
        proof=file.get("proof", str, ""),
        tiles={name: "true" if tiles.values[name] is True else tiles.text(name) for name in tiles},
        blame={name: blame.text(name) for name in blame},
        explains=file.texts("explains"),
        supporting=file.get("supporting", bool, False),
        limits={name: limits.limit(name) for name in limits},
        let={name: let.text(name) for name in let},
        when={name: when.text(name) for name in CONDITIONS if name in when},
        texts={lang: _texts(file.section(lang)) for lang in LANGUAGES if lang in file},
        examples=tuple(map(_example, file.sections("examples"))),
    )
    if not rule.texts:
        raise file.error("en", "is missing. Add an [en] or a [zh] table with a title and a message")
    types = _names(rule)
    for section, sources in (("when", rule.when), ("tiles", rule.tiles), ("blame", rule.blame)):
        for name, source in sources.items():
            with rule.located(f"{section}.{name}"):
                expect(BLAME.get(name, bool), parse_expression(source), types)
    return rule


def check_texts(rule: Rule) -> None:
    types = _names(rule)
    for lang, texts in rule.texts.items():
        for key, source in texts.items():
            with rule.located(f"{lang}.{key}"):
                body = parse_template(source)
                check_template(body, types)
            if key in GENERAL_TEXTS:
                try:
                    check_template(body, {"limits": types["limits"]})
                except ExpressionError as error:
                    problem = f"can use limits but no facts. Put the run's figures in {', '.join(RUN_TEXTS)}"
                    raise mistake(rule.path, f"{lang}.{key}", problem) from error


def _names(rule: Rule) -> Types:
    """All that the rule's expressions can see. Its own names win, so a new fact breaks no stored rule."""
    limits = {name: bool if isinstance(value, bool) else float for name, value in rule.limits.items()}
    types = {**field_types(Facts), "limits": limits}
    for name, source in rule.let.items():
        with rule.located(f"let.{name}"):
            types[name] = infer(parse_expression(source), types)
    return types


def _texts(section: Section) -> dict[str, str]:
    section.allow((*GENERAL_TEXTS, *RUN_TEXTS))
    return {key: section.text(key) for key in ("title", "message", *section)}


def _example(section: Section) -> Example:
    section.allow(("expect", "facts"))
    statuses = [status for status in get_args(Status) if status != "waived"]
    return Example(section.choice("expect", statuses), section.get("facts", dict, {}))
