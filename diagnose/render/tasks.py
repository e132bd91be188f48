"""What leads a run with several tasks: one verdict, and a table of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from diagnose.judge.outcome import Status
from diagnose.judge.result import Result, leading
from diagnose.render.opening import Opening
from diagnose.render.summary import Summary
from diagnose.wording.catalogue import Wording, clip, show

HEAD = ("task", "state", "rows", "auc", "gauc", "auc_change", "finding")


@dataclass(frozen=True)
class TaskLine:
    name: str
    status: Status
    cells: Sequence[str]  # under the headings that follow the task's and its state's


@dataclass(frozen=True)
class Overview:
    summary: Summary  # the leading task's, worded for the whole run
    head: Sequence[str]
    lines: Sequence[TaskLine]


def overview(results: Sequence[Result], summaries: Sequence[Summary], say: Wording) -> Overview | None:
    if len(results) < 2:
        return None
    lead = leading(results)
    summary = next(summary for result, summary in zip(results, summaries, strict=True) if result is lead)
    opening = replace(
        summary.opening, title=say("tasks.title", task=lead.task, title=summary.opening.title), link=""
    )
    if not _opens_the_whole(summary):
        opening = Opening(say("tasks.healthy", n=len(results)), say("tasks.healthy_lead"), opening.next_step)
    count = say("tasks.count", n=len(results))
    compared = [say("about.baseline", name=lead.baseline_name)] if lead.baseline_name is not None else []
    problems = list(dict.fromkeys(problem for one in summaries for problem in one.problems))
    rows = [_cells(result, one) for result, one in zip(results, summaries, strict=True)]
    shown = [at for at in range(len(rows[0])) if any(row[at] for row in rows)]
    return Overview(
        replace(
            summary,
            about=[count, *compared],
            tally=[count],
            opening=opening,
            problems=problems,
        ),
        [say(f"column.{name}") for name in (*HEAD[:2], *(HEAD[2 + at] for at in shown))],
        [
            TaskLine(clip(result.task), result.outcome.verdict, [row[at] or show(None) for at in shown])
            for result, row in zip(results, rows, strict=True)
        ],
    )


def _opens_the_whole(summary: Summary) -> bool:
    return summary.status != "pass" or bool(summary.waived)


def as_part(summary: Summary, result: Result, results: Sequence[Result], say: Wording) -> Summary:
    """Leave out what the overview has said: the gate, the problems, and the leading task's opening."""
    if result is leading(results) and _opens_the_whole(summary):
        summary = replace(summary, opening=Opening("", "", "", rule=summary.opening.rule))
    return replace(summary, name=say("tasks.heading", task=result.task), gate="", problems=[])


def _cells(result: Result, summary: Summary) -> list[str]:
    auc, values = summary.tiles[0], {tile.label: tile.value for tile in summary.tiles if tile.defined}
    figures = [values.get(label, "") for label in ("AUC", "GAUC")]
    return [show(result.facts.data.rows, "count"), *figures, auc.change, summary.opening.title]
