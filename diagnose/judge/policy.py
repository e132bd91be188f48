"""A policy: the shipped rules, with a team's changes to them and its own rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from pathlib import Path
from typing import get_args

from diagnose.datatypes.options import FailOn, Language
from diagnose.judge.examples import ExampleError, example_facts
from diagnose.judge.finding import apply_rule
from diagnose.judge.outcome import TOPICS
from diagnose.judge.rule import LANGUAGES, Rule, Severity, check_texts, read_rule
from diagnose.support.validation import Section, mistake, suggestion


@dataclass(frozen=True)
class Requirements:
    rules: frozenset[str] = frozenset()  # named one by one: each must run
    matched: frozenset[str] = frozenset()  # by a pattern: each must run where it applies
    topics: frozenset[str] = frozenset()  # each must be checked


@dataclass(frozen=True)
class Policy:
    rules: Mapping[str, Rule]  # by id, in checklist order, as the policy changed them
    name: str | None = None
    fail_on: FailOn = "fail"
    required: Requirements = field(default_factory=Requirements)


def load_policy(path: Path | None) -> Policy:
    """Read a policy file, or take the defaults. Any mistake in it, or in its rules, is an `InputError`."""
    if path is None:
        return Policy(shipped_rules())
    file = Section.read(path)
    file.allow(("fail_on", "require", "rule_folders", "rules"))
    rules = _checklist([*shipped_rules().values(), *_own_rules(file, path)])
    changes = file.section("rules")
    for rule_id in changes:
        if rule_id not in rules:
            raise changes.error(rule_id, _not_a_rule(rule_id, rules))
        rules[rule_id] = _changed(rules[rule_id], changes.section(rule_id))
    return Policy(rules, path.name, file.choice("fail_on", get_args(FailOn), "fail"), _required(file, rules))


@cache
def shipped_rules() -> Mapping[str, Rule]:
    """Their messages and examples are checked by the tests, to keep every start quick."""
    return _checklist(map(read_rule, Path(str(files("diagnose.rules"))).glob("*.toml")))


def _own_rules(file: Section, policy: Path) -> list[Rule]:
    paths: dict[Path, Path] = {}  # a file that two folders reach is one rule
    for name in file.texts("rule_folders"):
        folder = policy.parent / name
        found = [
            path
            for path in sorted(folder.rglob("*"))
            if path.suffix.lower() == ".toml" and path.resolve() != policy.resolve()
            if not any(part.startswith(".") for part in path.relative_to(folder).parts)
        ]
        if not found:
            problem = (
                f"names '{name}', which is not a folder of .toml files. Paths start at the policy's folder"
            )
            raise file.error("rule_folders", problem)
        paths |= {path.resolve(): path for path in found}
    rules = [read_rule(path) for path in paths.values()]
    for rule in rules:
        check_texts(rule)
        _check_examples(rule)
    return rules


def _check_examples(rule: Rule) -> None:
    for place, example in enumerate(rule.examples, 1):
        try:
            status = apply_rule(rule, example_facts(example.facts), "en").status
        except ExampleError as error:
            raise mistake(rule.path, f"examples[{place}]:", str(error)) from error
        if status != example.expect:
            problem = f"is '{example.expect}', but the rule gives '{status}'. Correct the rule or the example"
            raise mistake(rule.path, f"examples[{place}].expect", problem)


def _checklist(rules: Iterable[Rule]) -> dict[str, Rule]:
    by_id: dict[str, Rule] = {}
    for rule in rules:
        if (first := by_id.setdefault(rule.id, rule)) is not rule:
            raise mistake(rule.path, "id", f"'{rule.id}' is taken by {first.path.name}. Choose another")
    for rule in by_id.values():
        for symptom in rule.explains:
            if symptom not in by_id:
                raise mistake(
                    rule.path, "explains", f"names '{symptom}', which {_not_a_rule(symptom, by_id)}"
                )
    try:
        TopologicalSorter({rule.id: rule.explains for rule in by_id.values()}).prepare()
    except CycleError as error:
        circle = error.args[1][::-1]
        problem = f"goes round in a circle: {' → '.join(circle)}. Remove one link"
        raise mistake(by_id[circle[0]].path, "explains", problem) from error
    return {rule.id: rule for rule in sorted(by_id.values(), key=_position)}


def _position(rule: Rule) -> tuple[int, str, int, str]:
    return TOPICS.index(rule.topic) if rule.topic in TOPICS else len(TOPICS), rule.topic, rule.order, rule.id


def _not_a_rule(name: str, rules: Mapping[str, Rule]) -> str:
    if example := next((rule.id for rule in rules.values() if rule.topic == name), None):
        return f'is a topic, not a rule. Give a whole id, in quotes, as in "{example}"'
    return f"is not a rule.{suggestion(name, rules) or ' See diagnose --list-rules.'}"


def _changed(rule: Rule, change: Section) -> Rule:
    change.allow(("limits", "severity", "waive"))
    limits = change.section("limits")
    limits.allow(rule.limits)
    return replace(
        rule,
        limits={**rule.limits, **{name: _limit(rule, limits, name) for name in limits}},
        severity=change.choice("severity", get_args(Severity)) if "severity" in change else None,
        waivers=_waivers(change) if "waive" in change else {},
    )


def _waivers(change: Section) -> dict[Language, str]:
    if isinstance(reason := change.values["waive"], str):
        return {"en": change.text("waive")}
    if not (isinstance(reason, dict) and reason):
        raise change.error("waive", "must give the reason for the waiver, in quotes")
    reasons = change.section("waive")
    reasons.allow(LANGUAGES)
    return {lang: reasons.text(lang) for lang in LANGUAGES if lang in reasons}


def _limit(rule: Rule, limits: Section, name: str) -> float:
    """A limit on the wrong scale, such as 5 for 5%, would switch its rule off without a word."""
    value, default = limits.limit(name), rule.limits[name]
    if isinstance(value, bool) != isinstance(default, bool):
        raise limits.error(name, f"must be {'true or false' if isinstance(default, bool) else 'a number'}")
    if rule.id in shipped_rules():
        if value < 0:
            raise limits.error(name, f"cannot be negative. Its default is {default}")
        if default < 1 < value:
            raise limits.error(name, f"must be from 0 to 1: write 5% as 0.05. Its default is {default}")
    return value


def _required(file: Section, rules: Mapping[str, Rule]) -> Requirements:
    names = frozenset(file.texts("require"))
    topics = {rule.topic for rule in rules.values()}
    matched: set[str] = set()
    for pattern in sorted(names - topics - rules.keys()):
        if not (matches := {rule_id for rule_id in rules if fnmatchcase(rule_id, pattern)}):
            hint = suggestion(pattern, [*rules, *topics]) or " See diagnose --list-rules."
            raise file.error("require", f"names '{pattern}', which matches no rule or topic.{hint}")
        matched |= matches
    return Requirements(names.intersection(rules), frozenset(matched), names & topics)
