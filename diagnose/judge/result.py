"""All that is known about one task of a run: what `render` turns into each output."""

from collections.abc import Sequence
from dataclasses import dataclass

from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Language
from diagnose.datatypes.source import Source
from diagnose.facts import Facts
from diagnose.judge.outcome import Outcome
from diagnose.stats.sketch import Sketches
from diagnose.wording.catalogue import Wording, wording


@dataclass(frozen=True)
class Result:
    name: str  # the run folder's own name
    facts: Facts
    outcome: Outcome
    task: str = ""
    lang: Language = "en"
    sources: tuple[Source, ...] = ()
    notes: tuple[Note, ...] = ()
    baseline_name: str | None = None
    baseline_sources: tuple[Source, ...] = ()
    command: str = ""  # reproduces the report; paths are reduced to their own names
    engine: str = "local"
    sketches: Sketches | None = None  # only in a leaderboard

    @property
    def wording(self) -> Wording:
        return wording(self.lang, self.facts.review.domain)


def leading(results: Sequence[Result]) -> Result:
    """Pick the task that speaks for the run: the first of those with the worst verdict."""
    order = ("fail", "warn", "pass")
    return min(
        results,
        key=lambda r: (
            order.index(r.outcome.verdict),
            r.outcome.gate_passes,
            r.outcome.primary_cause is None,
        ),
    )
