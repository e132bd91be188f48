"""What every output leads with: the verdict, its cause, the next step and the checklist."""

from dataclasses import dataclass

from diagnose.facts.base import Missing
from diagnose.judge.outcome import SIX_FAILURES, Finding, Item, Outcome, Status
from diagnose.judge.result import Result
from diagnose.render.blocks import TableBlock
from diagnose.render.exhibits.samples import samples_table
from diagnose.render.missing_inputs import MissingInput, concerns, missing_inputs
from diagnose.render.opening import Opening, blocking, opening
from diagnose.render.tiles import Tile, lesser_figures, tiles
from diagnose.wording.catalogue import Wording, clip

RAISED = ("fail", "warn")
MOST_NAMED = 2  # of the rules that shut the gate


@dataclass(frozen=True)
class Check:
    """One line of the checklist."""

    topic: str
    name: str
    status: Status
    state: str  # the status in words
    detail: str
    rule: str = ""  # the finding that the detail names


@dataclass(frozen=True)
class Cause:
    """A raised finding that no other explains."""

    finding: Finding
    symptoms: list[Finding]


@dataclass(frozen=True)
class Summary:
    name: str
    about: list[str]  # the size of the run, and what it is compared with
    status: Status
    verdict: str
    gate: str  # what the gate does
    tally: list[str]  # "n of 6 checked", and what else there is to see
    opening: Opening
    causes: list[Cause]  # the primary one first
    waived: list[Finding]
    unmet: list[Finding]
    problems: list[str]  # artifacts that could not be read, or only partly compared
    tiles: list[Tile]
    figures: list[tuple[str, str]]
    samples: TableBlock | None
    six: list[Check]
    others: list[Check]
    missing_inputs: list[MissingInput]


def summarise(result: Result, say: Wording) -> Summary:
    outcome = result.outcome
    causes, wanted = _causes(result), missing_inputs(result, say)
    unmet = [finding for finding in outcome.findings if finding.rule in outcome.unmet]
    checks = [_check(item, result, wanted, say) for item in outcome.items]
    six = [check for check in checks if check.topic in SIX_FAILURES]
    problems = [say.note(note) for note in result.notes if note.problem]
    return Summary(
        name=clip(result.name),
        about=_about(result, say),
        status=outcome.verdict,
        verdict=say(f"status.{outcome.verdict}"),
        gate=_gate(outcome, say),
        tally=_tally(result, causes, say),
        opening=opening(result, wanted, say),
        causes=causes,
        waived=[finding for finding in outcome.findings if finding.status == "waived"],
        unmet=unmet,
        problems=problems,
        tiles=tiles(result.facts, [cause.finding for cause in causes], say),
        figures=lesser_figures(result.facts, say),
        samples=samples_table(result.facts.samples, say) if result.facts.samples else None,
        six=six,
        others=[check for check in checks if check.topic not in SIX_FAILURES],
        missing_inputs=wanted,
    )


def _gate(outcome: Outcome, say: Wording) -> str:
    """Say what the gate does and, if it is shut, which rules shut it."""
    gate = say(f"gate.{'open' if outcome.gate_passes else 'shut'}_on_{outcome.verdict}")
    rules = [finding.rule for finding in blocking(outcome)]
    unmet = [say("gate.unmet", rule=rule) for rule in outcome.unmet]
    # One of each kind is always named.
    named = rules[: MOST_NAMED - bool(unmet)]
    named += unmet[: MOST_NAMED - len(named)]
    rest = len(rules) + len(unmet) - len(named)
    listed = say("gate.and_more", rules=say.listed(named), n=rest) if rest else say.listed(named)
    return say("marks.label", label=gate) + listed if listed else gate


def _causes(result: Result) -> list[Cause]:
    raised = [finding for finding in result.outcome.findings if finding.status in RAISED]
    by_rule = {finding.rule: finding for finding in raised}
    roots = [by_rule[rule] for rule in result.outcome.causes]
    return [
        Cause(root, [finding for finding in raised if finding.explained_by == root.rule]) for root in roots
    ]


def _about(result: Result, say: Wording) -> list[str]:
    data, groups = result.facts.data, result.facts.groups
    about = [say("about.rows", n=data.rows)]
    if data.given:
        about.append(say("tasks.given", given=data.given))
    if isinstance(data.positive_rate, Missing):
        about.append(say("undefined.no_labels"))
    else:
        about.append(say("about.positives", rate=data.positive_rate))
    if groups:
        about.append(say("about.groups", n=groups.count, column=groups.column))
    if result.baseline_name is not None:
        about.append(say("about.baseline", name=result.baseline_name))
    return about


def _tally(result: Result, causes: list[Cause], say: Wording) -> list[str]:
    outcome = result.outcome
    counts = {
        "other_causes": len(causes[1:]),
        "waivers": sum(finding.status == "waived" for finding in outcome.findings),
        "unmet": len(outcome.unmet),
    }
    return [
        say("tally.checked", n=len(outcome.checked), of=len(SIX_FAILURES)),
        *(say(f"tally.{key}", n=count) for key, count in counts.items() if count),
    ]


def _check(item: Item, result: Result, wanted: list[MissingInput], say: Wording) -> Check:
    findings = [one for one in result.outcome.findings if one.topic == item.topic and concerns(one, say)]
    unmet = [finding for finding in findings if finding.rule in result.outcome.unmet]
    status, state = item.status, say(f"status.{item.status}")
    alike = [finding for finding in findings if finding.status == status]
    needs = [
        missing_input.name
        for missing_input in sorted(wanted, key=lambda one: item.topic not in one.topics)
        if any(one.topic == item.topic for one in missing_input.waiting)
    ]
    rule = ""
    if unmet and status != "fail":
        status, state, rule = "fail", say("check.unmet"), unmet[0].rule
        detail = say("check.unmet_detail", check=unmet[0].title)
    elif not findings:
        status, state, detail = "not_applicable", say("status.not_applicable"), say("check.other_domain")
    elif status == "pass":
        rest = sum(finding.status in ("skipped", "inconclusive") for finding in findings)
        detail = say("check.some_ran" if rest else "check.all_ran", n=item.rules_run, rest=rest)
    elif status == "skipped" and needs:
        detail = say("check.needs", what=needs[0])
    elif status in (*RAISED, "waived") and alike:
        leading = min(alike, key=lambda finding: finding.explained_by is not None)
        rule = leading.rule
        detail = _raised_detail(leading, findings, result, say)
    elif status == "inconclusive" and alike:
        detail = min(alike, key=lambda finding: finding.missing is not None).brief
    else:
        detail = alike[0].brief if alike else ""
    name = say.name("topic", item.topic)
    if item.topic in SIX_FAILURES:
        name = f"{SIX_FAILURES.index(item.topic) + 1}. {name}"
    return Check(item.topic, name, status, state, detail, rule)


def _raised_detail(leading: Finding, in_topic: list[Finding], result: Result, say: Wording) -> str:
    detail = leading.title
    if leading.explained_by:
        cause = next(one for one in result.outcome.findings if one.rule == leading.explained_by)
        detail = say("check.symptom", title=detail, cause=cause.title)
    others = sum(one.status in RAISED and one is not leading and not one.explained_by for one in in_topic)
    return say("check.more", title=detail, n=others) if others else detail
