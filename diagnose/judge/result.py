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


def _loss(result: Result) -> float:
    """Give the AUC that a task's primary cause costs or, if more, that it lost against the baseline."""
    outcome, compared = result.outcome, result.facts.comparison
    costs = [abs(one.cost or 0) for one in outcome.findings if one.rule == outcome.primary_cause]
    return max(*costs, -compared.auc.change.value if compared else 0) if costs else 0


def leading(results: Sequence[Result]) -> Result:
    """Pick the task that speaks for the run: of those with the worst verdict, the one that loses most."""
    order = ("fail", "warn", "pass")
    return min(
        results,
        key=lambda r: (
            order.index(r.outcome.verdict),
            r.outcome.gate_passes,
            r.outcome.primary_cause is None,
            -_loss(r),
            all(finding.status != "waived" for finding in r.outcome.findings),
        ),
    )
