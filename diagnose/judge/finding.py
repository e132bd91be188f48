"""Applies one rule to the facts, and words the result."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from diagnose.datatypes.options import Language
from diagnose.facts import Facts
from diagnose.judge.evaluate import Lookup, Scope, Undecided, attempt, decide
from diagnose.judge.outcome import Finding, Status
from diagnose.judge.rule import Rule
from diagnose.judge.syntax import parse_expression
from diagnose.wording.catalogue import LONGEST_TEXT, Wording, clip, wording

SMALLEST_COST = 0.0005  # less would print as 0.000
_SENTENCE_END = re.compile(r"(?<=[.?!])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。？！])")


def apply_rule(rule: Rule, facts: Facts, lang: Language) -> Finding:
    scope, say = _scope(rule, facts), wording(lang, facts.review.domain)

    def text(key: str) -> str:
        return clip(
            rule.say(key, lang, scope, say.domain), LONGEST_TEXT
        )  # a team's own rule can quote anything

    def finding(status: Status, title: str, message: str, **more: Any) -> Finding:
        plain = Finding(rule.id, rule.topic, status, title, message, message)
        return replace(plain, evidence=rule.evidence, proof=rule.proof, **more)

    check = text("check") or rule.id
    titled = say("marks.label", label=check)  # the engine's own sentences do not say what they are about
    match _status(rule, scope):
        case Undecided(status=status, reason=reason) as undecided:
            why = say(f"reason.{reason}") if reason else say(f"judge.{undecided.phrase}", key=undecided.key)
            brief = titled * (status == "inconclusive") + first_sentence(why)
            return finding(status, check, why, missing=reason, brief=brief)
        case "not_applicable":
            why = text("not_applicable") or say("judge.not_applicable")
            return finding("not_applicable", check, why, brief=first_sentence(why))
        case "pass":
            return finding("pass", text("healthy") or check, text("message"))
        case "inconclusive":
            doubt = text("unclear")
            message = say.sentences(text("message"), doubt or say("judge.unclear"))
            brief = doubt or titled + say("judge.unclear")
            return finding("inconclusive", check, message, why=text("why"), fix=text("fix"), brief=brief)
        case raised:
            fix = say.sentences(text("next_step"), text("fix"))
            blame = _known(rule, "blame", rule.blame, scope)
            return finding(
                "waived" if rule.waivers else rule.severity or raised,
                text("title"),
                say.sentences(text("message"), text("detail")),
                headline=text("headline") or text("message"),
                why=text("why"),
                fix=fix,
                next_step=first_sentence(fix),
                waiver=rule.waiver(lang),
                tag=text("tag"),
                tiles=tuple(
                    name for name, holds in _known(rule, "tiles", rule.tiles, scope).items() if holds
                ),
                worth=_worth(blame.get("cost", 0.0), say),
                **blame,
            )


def _worth(cost: float, say: Wording) -> str:
    if abs(cost) < SMALLEST_COST:
        return ""
    return say("judge.worth" if cost > 0 else "judge.overstated", cost=abs(cost))


def first_sentence(text: str) -> str:
    """The rule format promises that the first sentence of a fix stands alone."""
    return _SENTENCE_END.split(text, maxsplit=1)[0]


def _known(rule: Rule, section: str, sources: Mapping[str, str], scope: Scope) -> dict[str, Any]:
    """Evaluate a section's expressions, and leave out those that are undecided."""
    values = {}
    for name, source in sources.items():
        with rule.located(f"{section}.{name}"):
            values[name] = attempt(parse_expression(source), scope)
    return {name: value for name, value in values.items() if not isinstance(value, Undecided)}


def _scope(rule: Rule, facts: Facts) -> Scope:
    scope = vars(facts) | {
        "config_values": Lookup(facts.config_values, "no_config_value"),
        "logged": Lookup(facts.logged, "no_logged_metric"),
        "limits": rule.limits,
    }
    for name, source in rule.let.items():
        with rule.located(f"let.{name}"):
            scope[name] = attempt(parse_expression(source), scope)
    return scope


def _status(rule: Rule, scope: Scope) -> Status | Undecided:
    """A condition that holds raises the rule. A pass needs every condition to be decided."""

    def holds(name: str, default: bool = False) -> bool | Undecided:
        with rule.located(f"when.{name}"):
            return decide(parse_expression(rule.when[name]), scope) if name in rule.when else default

    if (applies := holds("applies", default=True)) is not True:
        return applies or "not_applicable"
    undecided = None
    outcomes: tuple[Status, ...] = ("fail", "warn", "inconclusive")
    for status in outcomes:
        if (answer := holds(status)) is True:
            return status
        undecided = undecided or answer
    return undecided or "pass"
