"""The summary for a terminal: a compact checklist in plain ANSI colours."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from diagnose.judge.outcome import Finding
from diagnose.judge.result import Result, leading
from diagnose.render.reading import reading
from diagnose.render.summary import Summary, summarise
from diagnose.render.tasks import Overview, as_part, overview
from diagnose.wording.catalogue import Wording, columns, one_line

NARROWEST, WIDEST = 40, 110
BOLD, DIM = "1", "2"
COLOURS = {"pass": "32", "warn": "33", "fail": "31"}
MARKS = {
    "pass": "✓",
    "warn": "!",
    "fail": "✗",
    "skipped": "○",
    "inconclusive": "?",
    "not_applicable": "-",
    "waived": "~",
}

# Chinese may break between any two characters, but not inside its punctuation. An interval stays whole.
_WORD = re.compile(
    r"(?:[（“]*[\u3400-\u9fff]|(?:\[[−+\d.%]+, )?[^\s\u3400-\u9fff，。；：、（）“”]+|[（“][!-~]*|\S)"
    r"[，。；：、）”]*\s*"
)


def to_terminal(*results: Result, colour: bool, width: int) -> str:
    """Write the verdict, the figures, the checklist and what was read, wrapped to `width` columns."""
    say, screen = results[0].wording, Screen.of(colour, width)
    summaries = [summarise(result, say) for result in results]
    paragraphs: list[Iterable[str]] = []
    if whole := overview(results, summaries, say):
        paragraphs += overview_lines(whole, screen, say, screen)
    for result, summary in zip(results, summaries, strict=True):
        if whole:
            summary = as_part(summary, result, results, say)
        paragraphs += [
            _verdict(summary, screen, say),
            _figures(summary, screen),
            _table([summary.samples.head, *summary.samples.rows], screen) if summary.samples else (),
            _checklist(summary, screen) if not whole or result is leading(results) else (),
            _findings(summary, screen, say),
        ]
    read = (line for result in results for line in _read(result, screen, say))
    return "\n\n".join(filter(None, ("\n".join(lines) for lines in (*paragraphs, dict.fromkeys(read)))))


@dataclass(frozen=True)
class Screen:
    colour: bool
    width: int

    @classmethod
    def of(cls, colour: bool, width: int) -> "Screen":
        return cls(colour, min(max(width, NARROWEST), WIDEST))

    def line(self, *cells: tuple[str, str]) -> str:
        """Cells of (text, style) side by side. The last wraps under itself, or below if it has no room."""
        *heads, (body, style) = [(one_line(text), style) for text, style in cells]
        indent = sum(columns(text) for text, _ in heads)
        head = "".join(self._paint(*cell) for cell in heads)
        if self.width - indent < min(24, columns(body)):
            indent, head = 4, f"{head.rstrip()}\n    "
        lines = [self._paint(line, style) for line in _wrap(body, self.width - indent)]
        return (head + ("\n" + " " * indent).join(lines)).rstrip()

    def _paint(self, text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self.colour and style and text.strip() else text


def overview_lines(whole: Overview, screen: Screen, say: Wording, for_table: Screen) -> list[Iterable[str]]:
    lines = [
        [line.name, f"{MARKS[line.status]} {say(f'status.{line.status}')}", *line.cells]
        for line in whole.lines
    ]
    return [_verdict(whole.summary, screen, say), _table([whole.head, *lines], for_table)]


def _wrap(text: str, width: int) -> Iterator[str]:
    line = ""
    for word in _WORD.findall(text):
        if line and columns((line + word).rstrip()) > width:
            yield line.rstrip()
            line = ""
        line += word
    yield line.rstrip()


def _padded(texts: list[str]) -> list[str]:
    width = max(map(columns, texts), default=0) + 2
    return [text + " " * (width - columns(text)) for text in texts]


def _table(rows: Sequence[Sequence[str]], screen: Screen) -> Iterator[str]:
    """A table that is too wide for the screen becomes one wrapped line a row."""
    *heads, last = zip(*rows, strict=True)
    padded = [_padded(list(column)) for column in heads]
    fits = 2 + sum(columns(column[0]) for column in padded) + min(max(map(columns, last)), 24) <= screen.width
    for at, row in enumerate(rows):
        style = "" if at else DIM
        if fits:
            yield screen.line(("  " + "".join(column[at] for column in padded), style), (row[-1], style))
        elif at:
            cells = (f"{head} {cell}" for head, cell in zip(rows[0][1:], row[1:], strict=True))
            yield screen.line(("  ", ""), (" · ".join((row[0], *cells)), ""))


def status_mark(status: str) -> tuple[str, str]:
    return f"{MARKS[status]} ", COLOURS.get(status, DIM)


def _verdict(summary: Summary, screen: Screen, say: Wording) -> Iterator[str]:
    verdict = f"{MARKS[summary.status]} {summary.verdict.upper()}  ", f"{BOLD};{COLOURS[summary.status]}"
    yield screen.line(verdict, (" · ".join(filter(None, (summary.name, summary.gate))), ""))
    if summary.opening.title:
        yield screen.line(("  ", ""), (summary.opening.title, BOLD))
        yield screen.line(("  ", ""), (summary.opening.lead, ""))
    if summary.opening.comparison:
        yield screen.line(("  ", ""), (summary.opening.comparison, ""))
    if summary.opening.next_step:
        yield screen.line(
            (f"  {say('marks.label', label=say('page.next_step'))}", BOLD), (summary.opening.next_step, "")
        )
    yield screen.line(("  ", ""), (" · ".join(summary.tally), DIM))
    yield from (screen.line(status_mark("warn"), (problem, COLOURS["warn"])) for problem in summary.problems)


def _figures(summary: Summary, screen: Screen) -> Iterator[str]:
    shown = [tile for tile in summary.tiles if tile.defined]
    labels = _padded([tile.label for tile in shown])
    values = _padded([f"{tile.value} {tile.interval}" for tile in shown])
    for tile, label, value in zip(shown, labels, values, strict=True):
        mark = status_mark(tile.finding.status) if tile.finding else ("  ", "")
        yield screen.line(mark, (label, BOLD), (value, ""), (tile.scope, DIM))
        if tile.change:
            style = COLOURS["fail"] if tile.trend == "worse" else ""
            yield screen.line((" " * (2 + columns(label)), ""), (f"{tile.change} {tile.direction}", style))
    if summary.figures:
        yield screen.line(("  ", ""), (" · ".join(map(" ".join, summary.figures)), DIM))


def _checklist(summary: Summary, screen: Screen) -> Iterator[str]:
    checks = summary.six + summary.others
    names, states = _padded([check.name for check in checks]), _padded([check.state for check in checks])
    for check, name, state in zip(checks, names, states, strict=True):
        style = COLOURS.get(check.status, DIM)
        detail = check.detail, "" if check.status in ("warn", "fail") else DIM
        yield screen.line(status_mark(check.status), (name, ""), (state, style), detail)


def _findings(summary: Summary, screen: Screen, say: Wording) -> Iterator[str]:
    def entry(finding: Finding, text: str, indent: str = "") -> str:
        return screen.line(
            (indent, ""), status_mark(finding.status), (say("marks.label", label=finding.rule) + text, "")
        )

    for cause in summary.causes:
        finding = cause.finding  # the primary cause's headline is above
        is_primary = cause is summary.causes[0]
        yield entry(
            finding, finding.message if is_primary else say.sentences(finding.headline, finding.worth)
        )
        yield from (entry(symptom, symptom.headline, "  ") for symptom in cause.symptoms)
    yield from (entry(finding, say("finding.unmet", why=finding.message)) for finding in summary.unmet)
    yield from (entry(finding, say("finding.waived", reason=finding.waiver)) for finding in summary.waived)


def _read(result: Result, screen: Screen, say: Wording) -> Iterator[str]:
    read = reading(result, say)
    for file in read.files:
        yield screen.line(("  ", ""), (say("marks.label", label=file.artifact) + file.chosen, DIM))
    yield from (screen.line(("  ", ""), (note, DIM)) for note in (*read.left_out, *read.notes))
