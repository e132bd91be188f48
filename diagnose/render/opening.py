"""The first words of every output: what is wrong, and what to do next."""

from dataclasses import dataclass, replace
from typing import Literal

from diagnose.judge.outcome import SIX_FAILURES, Finding, Outcome
from diagnose.judge.result import Result
from diagnose.judge.verdict import BLOCKING
from diagnose.render.missing_inputs import MissingInput, concerns
from diagnose.wording.catalogue import Wording, clip

LONGEST_LEAD = 320  # a quoted name must not push the rest off the first screen
Link = Literal["findings", "wants", ""]  # the part of the report that says more


@dataclass(frozen=True)
class Opening:
    title: str
    lead: str
    next_step: str
    link: Link = ""
    comparison: str = ""  # better, the same, worse or unclear, with its figure
    rule: str = ""  # the finding that it is about


def opening(result: Result, wanted: list[MissingInput], say: Wording) -> Opening:
    found = _leading(result, wanted, say)
    if not (compared := result.facts.comparison):
        return found
    headline = compared.gauc if compared.headline == "gauc" and compared.gauc else compared.auc
    change = headline.change
    sentence = say(f"against.{compared.outcome}", metric=compared.headline.upper(), change=change)
    if (samples := result.facts.samples) and not all(one.leads for one in samples.changes):
        lead = next(one.name for one in samples.all if one.leads)
        sentence = say.sentences(sentence, say("samples.compared_on", name=lead))
    covers = "rows_not_seeds" if compared.seeds == 1 else "rows_and_seeds"
    scope = say("against.no_interval" if change.low is None else f"against.{covers}")
    return replace(found, comparison=say.sentences(sentence, scope))


def blocking(outcome: Outcome) -> list[Finding]:
    """List the raised findings that shut the gate, causes before their symptoms."""
    found = [finding for finding in outcome.findings if finding.status in BLOCKING[outcome.fail_on]]
    return sorted(found, key=lambda one: (one.rule != outcome.primary_cause, one.explained_by is not None))


def how_to_meet(finding: Finding, say: Wording) -> str:
    """Say what would let a required rule run. Its own fix is for a fault, and none was found."""
    if finding.status == "not_applicable":
        return say.sentences(finding.message, say("opening.unmet_not_applicable", rule=finding.rule))
    if finding.status == "inconclusive" and not finding.missing:
        return say.sentences(finding.brief, say("opening.unmet_unclear"))
    return finding.message


def _leading(result: Result, wanted: list[MissingInput], say: Wording) -> Opening:
    outcome = result.outcome
    by_rule = {finding.rule: finding for finding in outcome.findings}
    # Unless a failure blocks too, an unmet requirement is why the run fails and the gate is shut.
    if outcome.unmet and not any(finding.status == "fail" for finding in blocking(outcome)):
        lead = say("opening.unmet_lead", rules=say.listed(list(outcome.unmet)))
        first = min((by_rule[rule] for rule in outcome.unmet), key=lambda one: one.status != "skipped")
        link: Link = "wants" if any(first in one.waiting for one in wanted) else ""
        return Opening(say("opening.unmet", n=len(outcome.unmet)), lead, how_to_meet(first, say), link)
    if outcome.primary_cause:
        primary = by_rule[outcome.primary_cause]
        lead = say.sentences(clip(primary.headline, LONGEST_LEAD), primary.worth)
        return Opening(primary.title, lead, primary.next_step, "findings", rule=primary.rule)
    if waived := [finding for finding in outcome.findings if finding.status == "waived"]:
        lead = say("opening.waived_lead", headline=clip(waived[0].headline, LONGEST_LEAD))
        step = say("opening.waived_step", reason=clip(waived[0].waiver or "", LONGEST_LEAD))
        title = say("opening.waived", title=waived[0].title, n=len(waived))
        return Opening(title, lead, step, "findings", rule=waived[0].rule)
    if not result.facts.ranking:
        return Opening(say("opening.no_labels"), say("opening.no_labels_lead"), say("opening.add_labels"))
    title, lead = _no_fault(result, say)
    unchecked = set(SIX_FAILURES) - set(outcome.checked)
    if wanted and unchecked & wanted[0].topics:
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
    lacking = {one.topic for one in outcome.findings if one.status == "skipped" and concerns(one, say)}
    if skipped := [
        say.name("topic", item.topic)
        for item in outcome.items
        if item.status == "skipped" and item.topic in lacking
    ]:
        lead.append(say("opening.unchecked", topics=say.listed(skipped)))
    if doubtful := statuses.count("inconclusive"):
        lead.append(say("opening.doubtful", n=doubtful))
    partial = len(outcome.checked) < len(SIX_FAILURES)
    title = say("opening.healthy_so_far" if partial else "opening.healthy")
    if compared := result.facts.comparison:
        title = say(f"against.title_{compared.outcome}", title=title)
    return title, say.sentences(*lead)
