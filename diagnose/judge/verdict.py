"""From findings to the verdict: the primary cause, the state of each topic, and the gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from diagnose.datatypes.options import FailOn, Language
from diagnose.facts import Facts
from diagnose.judge.finding import apply_rule
from diagnose.judge.outcome import (
    SIX_FAILURES,
    Finding,
    Item,
    Outcome,
    PolicySummary,
    Status,
    Verdict,
)
from diagnose.judge.policy import Policy, shipped_rules
from diagnose.judge.rule import Rule
from diagnose.wording.catalogue import wording
from diagnose.wording.numbers import exact

RAISED: tuple[Status, ...] = ("fail", "warn")
FOUND: tuple[Status, ...] = (*RAISED, "waived")
RAN: tuple[Status, ...] = (*FOUND, "pass")
COULD_NOT_RUN: tuple[Status, ...] = ("inconclusive", "skipped")
BLOCKING: dict[FailOn, tuple[Status, ...]] = {"fail": ("fail",), "warn": RAISED, "never": ()}


def judge(facts: Facts, policy: Policy, *, lang: Language = "en", fail_on: FailOn | None = None) -> Outcome:
    """Apply every rule. `fail_on` overrides the policy's."""
    findings = [apply_rule(rule, facts, lang) for rule in policy.rules.values()]
    by_topic = {topic: list(group) for topic, group in groupby(findings, lambda finding: finding.topic)}
    items = [_item(topic, group, policy) for topic, group in by_topic.items()]
    checked = {item.topic for item in items if item.checked}
    unmet = tuple(finding.rule for finding in findings if _is_unmet(finding, policy, checked))
    causes, cause_of = _causes(findings, policy.rules)
    verdict = _verdict({finding.status for finding in findings}, bool(unmet), bool(checked))
    fail_on = fail_on or policy.fail_on
    required = {*policy.required.rules, *policy.required.matched, *unmet}
    by_rule = {finding.rule: finding for finding in findings}
    return Outcome(
        verdict=verdict,
        primary_cause=next(iter(causes), None),
        causes=tuple(causes),
        findings=tuple(
            replace(
                _under(finding, by_rule.get(cause_of.get(finding.rule, ""))),
                required=finding.rule in required,
            )
            for finding in findings
        ),
        items=tuple(items),
        checked=tuple(topic for topic in SIX_FAILURES if topic in checked),
        unmet=unmet,
        fail_on=fail_on,
        gate_passes=not unmet and verdict not in BLOCKING[fail_on],
        policy=PolicySummary(
            policy.name, tuple(change for rule in policy.rules.values() for change in changes(rule, lang))
        ),
    )


def _under(finding: Finding, cause: Finding | None) -> Finding:
    """A symptom's own remedy, such as recalibration, would only hide its cause."""
    if cause is None:
        return finding
    return replace(finding, explained_by=cause.rule, fix=cause.fix, next_step=cause.next_step)


def changes(rule: Rule, lang: Language) -> Iterator[str]:
    """How a policy's rule differs from what ships."""
    if (shipped := shipped_rules().get(rule.id)) is None:
        yield wording(lang)("judge.own_rule", rule=rule.id)
    else:
        for name, default in shipped.limits.items():
            if (value := rule.limits[name]) != default:
                new, old = limit_text(value), limit_text(default)
                yield wording(lang)("judge.limit_changed", rule=rule.id, name=name, new=new, old=old)
    if rule.severity:
        yield wording(lang)(f"judge.severity_{rule.severity}", rule=rule.id)
    if reason := rule.waiver(lang):
        yield wording(lang)("judge.waived", rule=rule.id, reason=reason)


def limit_text(limit: float) -> str:
    """A limit as a policy would write it."""
    return str(limit).lower() if isinstance(limit, bool) else exact(limit)


def _verdict(statuses: set[Status], any_unmet: bool, any_checked: bool) -> Verdict:
    if "fail" in statuses or any_unmet:
        return "fail"
    # A run of which nothing could be checked has not passed anything.
    return "warn" if "warn" in statuses or not any_checked else "pass"


def _item(topic: str, findings: Sequence[Finding], policy: Policy) -> Item:
    statuses = {finding.status for finding in findings}
    main = [finding for finding in findings if not policy.rules[finding.rule].supporting]
    found = next((status for status in FOUND if status in statuses), None)
    checked = found is not None or any(finding.status == "pass" for finding in main)
    if checked:
        # A figure past its limit, though not clearly, is no clean pass. A mere lack of data is no such sign.
        doubtful = any(finding.status == "inconclusive" and not finding.missing for finding in findings)
        status: Status = found or ("inconclusive" if doubtful else "pass")
    else:
        status = next((status for status in COULD_NOT_RUN if status in statuses), "not_applicable")
    return Item(
        topic=topic,
        status=status,
        checked=checked,
        rules_run=sum(finding.status in RAN for finding in findings),
        rules=sum(finding.status != "not_applicable" for finding in findings),
    )


def _is_unmet(finding: Finding, policy: Policy, checked: set[str]) -> bool:
    required = policy.required
    if finding.rule in required.rules:
        return finding.status not in RAN
    if finding.rule in required.matched and finding.status in COULD_NOT_RUN:
        return True
    if finding.topic in required.topics - checked:
        main = [
            rule.id for rule in policy.rules.values() if rule.topic == finding.topic and not rule.supporting
        ]
        return finding.rule in main or not main
    return False


def _causes(findings: Sequence[Finding], rules: Mapping[str, Rule]) -> tuple[list[str], dict[str, str]]:
    """List the root causes in order, and give each symptom's. A waived finding explains nothing."""
    raised = {finding.rule: finding.status for finding in findings if finding.status in RAISED}

    def symptoms(cause: str) -> set[str]:
        direct = raised.keys() & rules[cause].explains
        return direct.union(*map(symptoms, direct))

    def rank(cause: str) -> tuple[bool, bool]:
        # Among warnings, one that explains a failure is why the run failed.
        return raised[cause] != "fail", all(raised[rule] != "fail" for rule in {cause} | symptoms(cause))

    explained = set[str]().union(*map(symptoms, raised))
    roots = [rule for rule in raised if rule not in explained]
    # A symptom of two causes goes to the later one: the checklist runs from general to specific.
    cause_of = {symptom: root for root in roots for symptom in symptoms(root)}
    costs = {finding.rule: abs(finding.cost) for finding in findings if finding.cost is not None}
    equally_severe = (list(group) for _, group in groupby(sorted(roots, key=rank), rank))
    return [cause for group in equally_severe for cause in _costliest_first(group, costs)], cause_of


def _costliest_first(causes: Sequence[str], costs: Mapping[str, float]) -> list[str]:
    """An unknown cost is not a small one, so a cause that has none keeps its place in the checklist."""
    costed = iter(sorted((cause for cause in causes if cause in costs), key=lambda cause: -costs[cause]))
    return [next(costed) if cause in costs else cause for cause in causes]
