"""What the rules concluded. Every text is plain, and in the language that was asked for."""

from dataclasses import dataclass
from typing import Literal

from diagnose.datatypes.options import FailOn
from diagnose.facts.base import Condition, Reason

Status = Literal["pass", "warn", "fail", "skipped", "inconclusive", "not_applicable", "waived"]
Verdict = Literal["pass", "warn", "fail"]

SIX_FAILURES = ("objective", "sampling", "ties", "scope", "noise", "head")
TOPICS = ("data", "feature", "training", *SIX_FAILURES, "launch")


@dataclass(frozen=True)
class Finding:
    rule: str
    topic: str  # the id's first part; a team's own rules may add topics
    status: Status
    title: str  # a few words: the defect if raised or waived, the healthy state if passed, else the check
    headline: str  # one plain sentence with its number if raised or waived, else the message
    message: str  # the figure against its limit, or why the rule could not run
    why: str = ""  # why it matters; empty unless raised, waived or inconclusive, as is the fix
    fix: str = ""
    next_step: str = ""  # the start of the fix, which stands alone
    brief: str = ""  # why it is undecided or does not apply, in one sentence for the checklist
    evidence: str = ""  # the exhibit that proves it
    proof: str = ""  # which of the exhibit's charts lead
    tiles: tuple[str, ...] = ()  # the headline figures that it is about
    tag: str = ""  # what it says of them, in a word or two
    columns: tuple[str, ...] = ()  # that it blames, the likeliest first
    where: tuple[Condition, ...] = ()
    cost: float | None = None  # an estimate of the AUC that a fix would add; negative if AUC is overstated
    worth: str = ""  # the cost in a sentence; empty if it is unknown or too small to print
    missing: Reason | None = None
    explained_by: str | None = None  # the raised rule, itself unexplained, that this is a symptom of
    waiver: str | None = None  # the policy's reason
    required: bool = False


@dataclass(frozen=True)
class Item:
    """One topic of the checklist."""

    topic: str
    status: Status
    checked: bool
    rules_run: int
    rules: int  # that apply


@dataclass(frozen=True)
class PolicySummary:
    name: str | None = None  # the file's own name; None for the defaults
    changes: tuple[str, ...] = ()  # limits, severities, waivers and added rules, each in a line


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    primary_cause: str | None
    causes: tuple[str, ...]  # the raised rules that nothing explains, the primary one first
    findings: tuple[Finding, ...]  # one for every rule, in checklist order
    items: tuple[Item, ...]  # every topic, in checklist order
    checked: tuple[str, ...]  # of the six failures
    unmet: tuple[str, ...]  # required checks that could not run
    fail_on: FailOn
    gate_passes: bool
    policy: PolicySummary
