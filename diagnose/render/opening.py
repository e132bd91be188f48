"""The first words of every output: what is wrong, and what to do next."""

from dataclasses import dataclass, replace
from typing import Literal

from diagnose.judge.outcome import SIX_FAILURES
from diagnose.judge.result import Result
from diagnose.render.missing_inputs import MissingInput
from diagnose.wording.catalogue import Wording, clip

LONGEST_LEAD = 320  # a quoted name must not push the rest off the first screen


@dataclass(frozen=True)
class Opening:
    title: str
    lead: str
    next_step: str
    link: Literal["findings", "wants", ""] = ""  # the part of the report that says more
    comparison: str = ""  # better, the same, worse or unclear, with its figure


def opening(result: Result, wanted: list[MissingInput], say: Wording) -> Opening:
    found = _leading(result, wanted, say)
    if not (compared := result.facts.comparison):
        return found
    headline = compared.gauc if compared.headline == "gauc" and compared.gauc else compared.auc
    change = headline.change
    sentence = say(f"against.{compared.outcome}", metric=compared.headline.upper(), change=change)
    scope = say("against.no_interval" if change.low is None else "against.rows_not_seeds")
    return replace(found, comparison=say.sentences(sentence, scope))


def _leading(result: Result, wanted: list[MissingInput], say: Wording) -> Opening:
    outcome = result.outcome
    by_rule = {finding.rule: finding for finding in outcome.findings}
    failed = any(finding.status == "fail" for finding in outcome.findings)
    # Beside mere warnings, an unmet requirement is why the run fails.
    if outcome.unmet and not failed:
        lead = say("opening.unmet_lead", rules=say.listed(list(outcome.unmet)))
        title, first = say("opening.unmet", n=len(outcome.unmet)), by_rule[outcome.unmet[0]]
        return Opening(title, lead, first.fix or first.message, "wants" if first.missing and wanted else "")
    if outcome.primary_cause:
        primary = by_rule[outcome.primary_cause]
        lead = say.sentences(clip(primary.headline, LONGEST_LEAD), primary.worth)
        return Opening(primary.title, lead, primary.next_step, "findings")
    if not result.facts.ranking:
        return Opening(say("opening.no_labels"), say("opening.no_labels_lead"), say("opening.add_labels"))
    title, lead = _no_fault(result, say)
    if wanted and len(outcome.checked) < len(SIX_FAILURES):
        return Opening(title, lead, say("opening.check_more", what=wanted[0].name), "wants")
    compared = result.facts.comparison
    return Opening(title, lead, say(f"against.step_{compared.outcome}" if compared else "opening.compare"))


def _no_fault(result: Result, say: Wording) -> tuple[str, str]:
    """The title and the lead when nothing is raised. They say what was not looked at."""
    outcome = result.outcome
    if outcome.verdict != "pass":
        return say("opening.nothing"), say("opening.nothing_lead")
    statuses = [finding.status for finding in outcome.findings]
    lead = [say("opening.healthy_lead", n=statuses.count("pass"))]
    if skipped := [say.name("topic", item.topic) for item in outcome.items if item.status == "skipped"]:
        lead.append(say("opening.unchecked", topics=say.listed(skipped)))
    if doubtful := statuses.count("inconclusive"):
        lead.append(say("opening.doubtful", n=doubtful))
    partial = len(outcome.checked) < len(SIX_FAILURES)
    title = "healthy_waived" if "waived" in statuses else "healthy_so_far" if partial else "healthy"
    title = say(f"opening.{title}")
    if compared := result.facts.comparison:
        title = say(f"against.title_{compared.outcome}", title=title)
    return title, say.sentences(*lead)
