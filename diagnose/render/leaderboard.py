"""A leaderboard in each output: the ranking, and after it the best recipe's own report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from markupsafe import Markup

from diagnose.datatypes.estimate import Estimate
from diagnose.judge.leaderboard import Board, Line, Standing
from diagnose.render import json_result, markdown, page, terminal
from diagnose.render.blocks import Intervals, Row
from diagnose.render.opening import Opening
from diagnose.render.scale import Axis
from diagnose.render.summary import Summary, summarise
from diagnose.render.tasks import Overview, TaskLine
from diagnose.render.templates import template
from diagnose.wording.catalogue import DASH, Wording, clip, with_interval

PLACES = 4  # real gains are 0.001 to 0.003
CHARTED = 30
FAR_BEHIND = 0.05  # such a recipe would squeeze all others into a point


@dataclass(frozen=True)
class Cause:
    """The primary cause of one line."""

    name: str
    status: str
    rule: str
    text: str


def _shown(estimate: Estimate | None, form: str = "auc", interval: bool = True) -> str:
    if estimate is None:
        return ""
    value, ends = with_interval(estimate, form, PLACES)
    return f"{value} {ends}".rstrip() if interval else f"{estimate.value:.{PLACES}f}"


def _opening(board: Board, summary: Summary, say: Wording) -> Opening:
    best, *others = board.lines
    standing, tied = best.standing, board.rivals
    metric, lead = standing.metric.upper(), []
    if others:
        rival = (tied or others)[0]
        assert rival.behind is not None
        low, high = (None if end is None else -end for end in (rival.behind.high, rival.behind.low))
        gap = _shown(Estimate(-rival.behind.value, low, high), "signed")
        title = say("board.tied" if tied else "board.clear", name=best.name, next=rival.name)
        lead.append(say("board.gap", metric=metric, next=rival.name, gap=gap))
        lead += [say("board.more_tied", n=len(tied) - 1)] if len(tied) > 1 else []
    else:
        title = say("board.alone", name=best.name)
    if standing.outcome:
        change = _shown(standing.change, "signed")
        lead.append(say(f"board.is_{standing.outcome}", metric=metric, change=change))
    if len(best.results) > 1:
        lead.append(say("board.by_task", task=standing.task))
    if best.lead.outcome.verdict == "fail":
        title = say("board.fails", name=best.name)
        step = [say("board.mend", cause=summary.opening.title), summary.opening.next_step]
        step += [say("board.best_sound", name=o.name) for o in others if o.lead.outcome.verdict != "fail"][:1]
    elif standing.outcome in ("same", "worse", "unclear"):
        step = [say("board.unproven" if standing.outcome == "unclear" else "board.keep")]
    elif sound := [line for line in tied if line.lead.outcome.verdict != "fail"]:
        step = [say("board.choose", names=say.listed([clip(line.name) for line in (best, *sound)][:5]))]
    elif best.lead.outcome.primary_cause:
        step = [say("board.look", cause=summary.opening.title), summary.opening.next_step]
    else:
        step = [say("board.launch" if board.covers_seeds else "board.reseed", name=best.name)]
    return Opening(title, say.sentences(*lead), say.sentences(*step))


def _cells(board: Board, line: Line, say: Wording) -> dict[str, str]:
    standing, outcome = line.standing, line.lead.outcome
    metric = standing.metric.upper()
    cells = {
        say("board.seeds"): str(len(line.runs)),
        say("column.auc"): _shown(standing.auc, interval=False),
        "GAUC": _shown(standing.gauc, interval=False),
        say("board.change", metric=metric): _shown(standing.change, "signed"),
        say("board.outcome"): say(f"board.{standing.outcome}") if standing.outcome else "",
        say("board.behind"): say("board.behind_clear" if line.is_behind else "board.unclear")
        if line.behind
        else "",
    }
    for other in line.tasks[1:]:
        heading = say(
            "board.task_change" if other.change else "board.task",
            task=other.task,
            metric=other.metric.upper(),
        )
        figure = other.gauc if other.metric == "gauc" else other.auc
        cells[heading] = _shown(other.change, "signed") or _shown(figure, interval=False)
    return cells | {say("board.cause"): outcome.primary_cause or ""}


def _overview(board: Board, say: Wording) -> Overview:
    best = board.lines[0]
    summary = summarise(best.lead, say)
    counts = [
        say("board.recipes", n=len(board.lines)),
        say("board.runs", n=sum(len(line.runs) for line in board.lines)),
    ]
    about = list(counts)
    if board.baseline is not None:
        about.append(say("about.baseline", name=board.baseline))
        about += [say("board.baseline_seeds", n=board.baseline_seeds)] * (board.baseline_seeds > 1)
    rows = [_cells(board, line, say) for line in board.lines]
    head = sorted(
        dict.fromkeys(heading for row in rows for heading in row if any(r.get(heading) for r in rows)),
        key=lambda heading: heading == say("board.cause"),
    )
    return Overview(
        replace(
            summary,
            name=say("board.name"),
            about=about,
            tally=counts,
            opening=_opening(board, summary, say),
            problems=[say.note(note) for note in board.notes if note.problem],
        ),
        [say("board.recipe"), say("column.state"), *head],
        [
            TaskLine(
                clip(line.name), line.lead.outcome.verdict, [row.get(heading) or DASH for heading in head]
            )
            for line, row in zip(board.lines, rows, strict=True)
        ],
    )


def _causes(board: Board, say: Wording) -> list[Cause]:
    causes = []
    for line in board.lines:
        lead = line.lead
        for finding in lead.outcome.findings:
            if finding.rule == lead.outcome.primary_cause:
                place = [clip(line.speaker)] * (not line.seeds_agree) + [clip(lead.task)] * (
                    len(line.results) > 1
                )
                text = say.sentences(
                    finding.headline, say("board.seen_in", place=say.listed(place)) if place else ""
                )
                causes.append(Cause(clip(line.name), finding.status, finding.rule, text))
    return causes


def _remarks(board: Board, say: Wording) -> list[str]:
    allows = board.baseline is not None and len(board.lines) > 1
    return [
        say.sentences(
            say("board.covers_seeds" if board.covers_seeds else "board.covers_rows"),
            say("board.allows", n=len(board.lines)) if allows else "",
        ),
        *(say.note(note) for note in board.notes if not note.problem),
    ]


def _best_heading(board: Board, say: Wording) -> str:
    best = board.lines[0]
    return say(
        "board.best_seed" if len(best.runs) > 1 else "board.best_run", name=best.name, run=best.speaker
    )


def _charts(board: Board, say: Wording) -> list[Intervals]:
    metric = board.lines[0].standing.metric.upper()
    near = [line for line in board.lines if not line.behind or line.behind.value > -FAR_BEHIND]
    lines = (near if len(near) > 1 else board.lines)[:CHARTED]
    note = say("board.uncharted", n=len(board.lines) - len(lines)) if len(lines) < len(board.lines) else ""

    def spread(line: Line) -> str:
        values = line.standing.by_seed
        low, high = (f"{value:.{PLACES}f}" for value in (min(values), max(values)))
        return say("board.spread", n=len(values), low=low, high=high) if len(values) > 1 else ""

    changes = [
        Row(
            clip(line.name),
            line.standing.change,
            "main" if line.standing.outcome in ("better", "worse") else "muted",
            spread(line),
        )
        for line in lines
    ]
    gaps = [
        Row(clip(line.name), line.behind, "main" if line.is_behind else "muted", spread(line))
        for line in lines
    ]
    charts = [
        Intervals(
            say(f"board.{key}_chart", metric=metric, name=lines[0].name),
            Axis(say(f"board.{key}_axis"), include=(-0.001, 0.001)),
            rows,
            "change",
            reference=0,
            note=note,
        )
        for key, rows in (("change", changes), ("behind", gaps))
    ]
    return [chart for chart in charts if chart]


def to_html(board: Board) -> str:
    results = board.lines[0].results
    say = results[0].wording
    whole = _overview(board, say)
    ranking = template("leaderboard.html.j2").render(
        whole=whole,
        summary=whole.summary,
        charts=_charts(board, say),
        causes=_causes(board, say),
        remarks=_remarks(board, say),
        heading=_best_heading(board, say),
        prefix="",
        say=say,
    )
    return page.to_html(*results, above=(whole.summary, Markup(ranking)))


def to_markdown(board: Board) -> str:
    results = board.lines[0].results
    say = results[0].wording
    whole = _overview(board, say)
    ranking = template("leaderboard.md.j2", markdown.as_text).render(
        whole=whole,
        summary=whole.summary,
        causes=_causes(board, say),
        remarks=_remarks(board, say),
        heading=_best_heading(board, say),
        marks=markdown.MARKS,
        say=say,
    )
    return f"{ranking}\n{markdown.to_markdown(*results)}"


def to_terminal(board: Board, *, colour: bool, width: int) -> str:
    """A table takes the whole width of the screen. The best recipe's checklist is left to the page."""
    say = board.lines[0].results[0].wording
    whole, screen = _overview(board, say), terminal.Screen.of(colour, width)
    if causes := _causes(board, say):  # they follow the table, which then fits a narrower screen
        whole = replace(
            whole, head=whole.head[:-1], lines=[replace(one, cells=one.cells[:-1]) for one in whole.lines]
        )
    paragraphs: Sequence[Sequence[str]] = [
        *map(
            list, terminal.overview_lines(whole, screen, say, replace(screen, width=max(width, screen.width)))
        ),
        [
            screen.line(
                terminal.status_mark(cause.status),
                (say("marks.label", label=f"{cause.name} · {cause.rule}") + cause.text, ""),
            )
            for cause in causes
        ],
        [screen.line(("  ", ""), (remark, terminal.DIM)) for remark in _remarks(board, say)],
    ]
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _figures(standing: Standing) -> dict[str, object]:
    return {key: getattr(standing, key) for key in ("auc", "gauc", "change", "outcome")}


def to_dict(board: Board) -> dict[str, Any]:
    """The top level is the best recipe's result, so a program that reads one run reads this too."""
    results = board.lines[0].results
    say = results[0].wording
    runs = [
        {
            "name": line.name,
            "seeds": len(line.runs),
            **_figures(line.standing),
            "verdict": line.lead.outcome.verdict,
            "primary_cause": line.lead.outcome.primary_cause,
            "behind": line.behind,
            "members": line.runs,
            "by_seed": line.standing.by_seed,
            "tasks": [{"name": standing.task, **_figures(standing)} for standing in line.tasks],
        }
        for line in board.lines
    ]
    about = {
        "metric": board.lines[0].standing.metric,
        "winner_is_clear": board.winner_is_clear,
        "covers_seeds": board.covers_seeds,
        "baseline_seeds": board.baseline_seeds,
        "left_out": [
            note.values["name"] for note in board.notes if note.key in ("run_left_out", "lacks_task")
        ],
        "notes": [{"text": say.note(note), "problem": note.problem} for note in board.notes],
    }
    ranking: dict[str, Any] = json_result.plain({"runs": runs, "leaderboard": about})
    return json_result.to_dict(*results) | ranking
