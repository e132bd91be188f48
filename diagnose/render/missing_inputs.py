"""The inputs that would let more rules run, and the lines that supply them."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from diagnose.facts.base import Missing
from diagnose.judge.outcome import SIX_FAILURES, Finding
from diagnose.judge.policy import shipped_rules
from diagnose.judge.result import Result
from diagnose.wording.catalogue import Wording, resource


@dataclass(frozen=True)
class MissingInput:
    key: str
    name: str
    code: str
    waiting: list[Finding]  # the rules that stopped for lack of it
    unlocks: list[Finding]  # those of them that lack nothing else
    promise: str

    @property
    def topics(self) -> set[str]:
        """Name the topics that it would let count as checked, which a supporting rule does not."""
        return {finding.topic for finding in self.unlocks if not _is_supporting(finding)}


def _is_supporting(finding: Finding) -> bool:
    return finding.rule in shipped_rules() and shipped_rules()[finding.rule].supporting


def concerns(finding: Finding, say: Wording) -> bool:
    """Say whether a report in this domain mentions a rule. One that ran or is required always is."""
    is_foreign = finding.status == "skipped" and finding.missing in say.glossary.needless
    return finding.required or not (
        is_foreign or (say.domain == "risk" and finding.status == "not_applicable")
    )


def missing_inputs(result: Result, say: Wording) -> list[MissingInput]:
    """What is missing, in the order of `reports/inputs.toml`, but first what leaves a failure unchecked."""
    outcome = result.outcome
    skipped = [finding for finding in outcome.findings if finding.status == "skipped"]
    supplies, also_needs, implies = _inputs()
    facts = [*vars(result.facts).values(), *vars(result.facts.data).values()]
    reasons = {one.missing for one in skipped} | {fact.reason for fact in facts if isinstance(fact, Missing)}
    lacking = {key for key, lines in supplies.items() if not reasons.isdisjoint(lines)}
    lacking |= {other for key in lacking for other in implies.get(key, ())}

    def other_needs(finding: Finding, key: str) -> list[str]:
        needs = (need.split(" or ") for need in also_needs.get(finding.rule, ()))
        return [choices[0] for choices in needs if key not in choices and lacking.issuperset(choices)]

    wanted = []
    for key, lines in supplies.items():
        by_needs: dict[tuple[str, ...], list[Finding]] = {}
        for finding in skipped:
            if finding.missing in lines and concerns(finding, say):
                by_needs.setdefault(tuple(other_needs(finding, key)), []).append(finding)
        for needs in list(by_needs):
            if any(set(supplies[need]) <= set(say.glossary.needless) for need in needs):
                by_needs[needs] = [finding for finding in by_needs[needs] if finding.required]
        if waiting := [finding for group in by_needs.values() for finding in group]:
            code = "\n".join(dict.fromkeys(lines[finding.missing] for finding in waiting))
            # With no labels, the rules stop before they can tell what else they lack.
            promises = {} if key == "labels" else dict(sorted(by_needs.items()))
            promise = say.sentences(*(_promise(needs, group, say) for needs, group in promises.items()))
            wanted.append(
                MissingInput(key, say(f"input.{key}"), code, waiting, promises.get((), []), promise)
            )
    unchecked = set(SIX_FAILURES) - set(outcome.checked)
    return sorted(wanted, key=lambda one: one.key != "labels" and unchecked.isdisjoint(one.topics))


def _promise(needs: tuple[str, ...], findings: list[Finding], say: Wording) -> str:
    rules, what = say.listed([f.rule for f in findings]), say.listed([say(f"input.{key}") for key in needs])
    return say("page.unlocks_with" if needs else "page.unlocks", rules=rules, what=what) if rules else ""


@cache
def _inputs() -> tuple[dict[str, dict[Any, str]], dict[str, list[str]], dict[str, list[str]]]:
    supplies = tomllib.loads(resource("inputs.toml"))
    return supplies, supplies.pop("also_needs"), supplies.pop("implies")
