"""One model's artifacts for one task: what `load` hands to `measure`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic

from diagnose.datatypes.log import Log
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Domain, Options
from diagnose.datatypes.sample import Sample
from diagnose.datatypes.source import Source
from diagnose.datatypes.table import Held


@dataclass(frozen=True)
class Run(Generic[Held]):
    """`Held` is `Table` on one machine, and a handle to distributed rows on Spark."""

    name: str  # the folder's or file's own name
    tables: Mapping[str, Held]  # `validation` is the sample that leads; also `sampled`, `training`, `served`
    task: str = ""
    domain: Domain = ""  # as stated, or as the columns show
    samples: tuple[Sample, ...] = ()
    scores_are_logits: bool = False  # the column's name or shape says so
    score_is_conditional: bool = False  # its name says so, as pCVR does
    score_is_fused: bool = False  # it belongs to no task, so only its order is judged
    rival_scores: tuple[str, ...] = ()  # other columns that a model may have written
    logs: tuple[Log, ...] = (Log(),)  # latest first, and never empty; `measure` picks by the scores
    options: Options = field(default_factory=Options)  # the flags over `diagnose.toml`
    sources: tuple[Source, ...] = ()  # apart from those of the logs
    notes: tuple[Note, ...] = ()
    inputs: frozenset[Path] = frozenset()  # resolved paths of the files read, which no output may replace

    def column(self, role: str) -> str | None:
        """Give the user's name for the first validation column of a role."""
        roles = next((source.roles for source in self.sources if source.artifact == "validation"), ())
        return next((column for played, column in roles if played == role), None)
