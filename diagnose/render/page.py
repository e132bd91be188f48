"""The HTML report: one file that needs no network and no JavaScript."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import get_args

from markupsafe import Markup

from diagnose.judge.outcome import Finding, Status
from diagnose.judge.result import Result, leading
from diagnose.render.blocks import Block, Exhibit, Figures, Heading
from diagnose.render.exhibits import exhibits
from diagnose.render.missing_inputs import concerns
from diagnose.render.reading import reading
from diagnose.render.summary import Cause, Summary, summarise
from diagnose.render.tasks import as_part, overview
from diagnose.render.templates import template
from diagnose.version import VERSION
from diagnose.wording.catalogue import Wording, printable, resource

ROOM_FOR_TASKS = 360_000  # bytes, which leaves a page under 400 KB
UNEVENTFUL = ("pass", "skipped", "not_applicable")


@dataclass(frozen=True)
class Panel:
    """An exhibit as shown."""

    key: str
    title: str
    caption: str
    lead: list[Block]
    more: list[Block]


@dataclass(frozen=True)
class Card:
    """The findings that one exhibit proves, beside it."""

    causes: list[Cause]
    panel: Panel | None


@dataclass(frozen=True)
class TaskPart:
    heading: str
    summary: Summary
    leads: bool
    html: Markup


def to_html(*results: Result, above: tuple[Summary, Markup] | None = None) -> str:
    """Write the whole report, under a leaderboard if one is given. The same results give the same text."""
    say, script = results[0].wording, resource("report.js")
    summaries = [summarise(result, say) for result in results]
    whole = overview(results, summaries, say)

    def part(at: int, abridged: bool = False) -> TaskPart:
        result, summary = results[at], summaries[at]
        shown = as_part(summary, result, results, say) if whole else summary
        html = _task_html(result, shown, f"task-{at + 1}-" if whole else "", say, abridged)
        return TaskPart(say("tasks.heading", task=result.task), summary, result is leading(results), html)

    tasks = [part(at) for at in range(len(results))]
    room = ROOM_FOR_TASKS - (len(above[1].encode()) if above else 0)
    for at in sorted(range(len(tasks)), key=lambda at: (tasks[at].summary.status != "pass", -at)):
        if not tasks[at].leads and sum(len(task.html.encode()) for task in tasks) > room:
            tasks[at] = part(at, abridged=True)
    page = template("report.html.j2").render(
        summary=whole.summary if whole else summaries[0],
        whole=whole,
        above=above,
        tasks=tasks,
        prefix="",
        say=say,
        style=Markup(resource("report.css")),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )
    return printable(page)


def _task_html(result: Result, summary: Summary, prefix: str, say: Wording, abridged: bool) -> Markup:
    """An abridged task keeps its first screen, and its findings with their proofs."""
    evidence = exhibits(result.facts, say)
    cards = _cards(summary, evidence, say)
    carded = {card.panel.key for card in cards if card.panel}
    topics = _by_topic(result, say)
    if abridged:
        cards = [replace(card, panel=card.panel and replace(card.panel, more=[])) for card in cards]
        evidence = {key: evidence[key] for key in carded}
        topics = {
            topic: [one for one in group if one.status not in UNEVENTFUL] for topic, group in topics.items()
        }
        summary = replace(summary, missing_inputs=[], opening=replace(summary.opening, link=""))
    panels: dict[Heading, list[Panel]] = {heading: [] for heading in get_args(Heading)}
    for key, exhibit in evidence.items():
        if key not in carded:
            wanted = exhibit.lead if exhibit.heading == "core" else ()
            panels[exhibit.heading].append(_panel(key, exhibit, wanted, say))
    html = template("task.html.j2").render(
        result=result,
        summary=summary,
        prefix=prefix,
        cards=cards,
        core=panels.pop("core"),
        folded={heading: group for heading, group in panels.items() if group},
        evidence=evidence,
        topics=topics,
        abridged=abridged,
        left_out=sum(not concerns(finding, say) for finding in result.outcome.findings),
        rule_counts=_rule_counts(result, say),
        read=reading(result, say),
        intervals=_intervals(result, say),
        say=say,
        version=VERSION,
    )
    return Markup(html)


def _cards(summary: Summary, evidence: Mapping[str, Exhibit], say: Wording) -> list[Card]:
    unmet, waived = ([Cause(finding, []) for finding in group] for group in (summary.unmet, summary.waived))
    causes = [*summary.causes, *unmet] if summary.opening.rule else [*unmet, *summary.causes]
    causes += waived
    together: dict[str, list[Cause]] = {}
    for cause in causes:
        finding = cause.finding
        proven = finding.evidence in evidence and finding not in summary.unmet
        together.setdefault(finding.evidence if proven else finding.rule, []).append(cause)
    return [
        Card(
            group, _panel(key, evidence[key], _proofs(evidence[key], group), say) if key in evidence else None
        )
        for key, group in together.items()
    ]


def _proofs(exhibit: Exhibit, causes: Sequence[Cause]) -> list[Block]:
    """A finding's text gives the figures, so the charts get the room."""
    charts = [block for block in exhibit.lead if not isinstance(block, Figures)]
    return [block for cause in causes for block in exhibit.proofs.get(cause.finding.proof) or charts]


def _panel(key: str, exhibit: Exhibit, wanted: Sequence[Block], say: Wording) -> Panel:
    """The wanted blocks lead and the rest are folded. If none is wanted, all are shown."""
    blocks = [block for block in (*exhibit.lead, *exhibit.more) if block]
    lead = list({id(block): block for block in wanted if block}.values()) or blocks
    return Panel(
        key, say(f"exhibit.{key}"), exhibit.caption, lead, [block for block in blocks if block not in lead]
    )


def _by_topic(result: Result, say: Wording) -> dict[str, list[Finding]]:
    topics: dict[str, list[Finding]] = {item.topic: [] for item in result.outcome.items}
    for finding in result.outcome.findings:
        if concerns(finding, say):
            topics.setdefault(finding.topic, []).append(finding)
    return topics


def _rule_counts(result: Result, say: Wording) -> list[str]:
    counts = Counter(finding.status for finding in result.outcome.findings if concerns(finding, say))
    return [say(f"tally.{status}", n=counts[status]) for status in get_args(Status) if counts[status]]


def _intervals(result: Result, say: Wording) -> str:
    ranking, groups = result.facts.ranking, result.facts.groups
    if ranking and ranking.clustered and groups:
        return say("page.intervals_clustered", column=groups.column)
    return say("page.intervals_plain") if ranking else ""
