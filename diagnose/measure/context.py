"""What every topic needs to know before it asks the engine for its own sums."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.log import Config
from diagnose.datatypes.options import Options
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import (
    BASELINE,
    GAUC_WEIGHT,
    VALIDATION,
    WEIGHT,
    Field,
    HeldTable,
    Table,
    TableKey,
    fields_of,
)
from diagnose.engine.base import Backend, Engine
from diagnose.engine.views import Values, View
from diagnose.facts.base import Missing, Reason
from diagnose.facts.scores import ScoreKind
from diagnose.measure.bins import Bins
from diagnose.measure.counts import RowCounts
from diagnose.measure.joins import Joins
from diagnose.measure.row_sample import RowSample
from diagnose.stats.arrays import Floats
from diagnose.stats.auc import AucSums
from diagnose.stats.calibration import Link
from diagnose.stats.gauc import BY_COLUMN, WEIGHTINGS
from diagnose.stats.sorted_classes import Order
from diagnose.support.threads import Memo

T = TypeVar("T")
DEFAULT_K = 3
LARGEST_SCORE = 1e30
TOO_FEW = Missing(Reason.TOO_FEW_ROWS)
HAS_INTERVAL = Missing(Reason.HAS_INTERVAL)
NO_MIXED_GROUPS = Missing(Reason.NO_MIXED_GROUPS)


@dataclass(frozen=True)
class ScoreScale:
    """How one model's scores are to be read. Engines rank them negated if lower is positive."""

    kind: ScoreKind
    negated: bool
    lowest: float  # finite, as ranked
    highest: float

    @property
    def link(self) -> Link | None:
        return (
            None if self.kind == "raw" else Link(self.kind == "logit", self.negated and self.kind != "logit")
        )

    def saved(self, score: float) -> float:
        """A ranked score as the user saved it, held to the finite range."""
        finite = float(np.clip(score, self.lowest, self.highest))
        return (-finite if self.negated else finite) + 0.0

    def convert(self, scores: Floats, other: "ScoreScale") -> Floats:
        """Ranked scores of another model as this one's, if the two state their probabilities differently."""
        target, source = self.link, other.link
        return target.inverse(source(scores)) if target and source and target != source else scores

    def summable(self, score: float) -> float:
        """A ranked score held to the finite range, and to a size that cannot overflow a sum."""
        return float(np.clip(np.clip(score, self.lowest, self.highest), -LARGEST_SCORE, LARGEST_SCORE))

    def saved_range(self, low: float, high: float) -> tuple[float, float]:
        ends = self.saved(low), self.saved(high)
        return min(ends), max(ends)


@dataclass(frozen=True)
class Context:
    backend: Backend[Any]
    tables: Mapping[TableKey, HeldTable]  # with scores as they are ranked, and the joined columns
    engine: Engine  # over those tables
    run: Run[Any]
    baseline: Run[Any] | None
    config: Config
    table_counts: Mapping[TableKey, RowCounts]
    joins: Joins
    given: str  # the label that a row needs to be judged, if any
    slices: Sequence[Values]
    slice_values_left_out: int
    view: View  # the usable validation rows, clustered by the first group
    order: Order
    auc: AucSums | None  # None with no labels
    scale: ScoreScale
    baseline_scale: ScoreScale | None = None
    leads: bool = True  # false for another sample, which is only compared with the baseline
    # What several topics need, made by the first to ask. It may use the backend and never the engine,
    # since on Spark a pass would wait for the topics that are waiting here.
    shared: Memo = field(default_factory=Memo)

    @property
    def options(self) -> Options:
        return self.run.options

    @property
    def row_counts(self) -> RowCounts:
        return self.table_counts[VALIDATION]

    @property
    def k(self) -> int:
        return self.options.k or DEFAULT_K

    @property
    def weighting(self) -> str:
        """This is the headline GAUC's weighting, as `stats.gauc` names it."""
        if GAUC_WEIGHT in self.fields(VALIDATION):
            return BY_COLUMN
        return self.options.column("gauc_weight") or WEIGHTINGS[0]

    @property
    def weighted_apart(self) -> bool:
        """Say whether only one of the run and its baseline has row weights."""
        return (WEIGHT in self.fields(BASELINE)) != (WEIGHT in self.fields(VALIDATION))

    def fields(self, table: TableKey) -> Sequence[Field]:
        return self.tables[table].fields if table in self.tables else ()

    def fields_of(self, *roles: str) -> list[Field]:
        return fields_of(self.tables[VALIDATION], *roles)

    def scan(self, sums_of: Callable[[Table], T], table: TableKey = VALIDATION) -> T:
        return self.engine.scan(sums_of, table)

    def sample(self, table: TableKey = VALIDATION) -> RowSample:
        return self.shared(("sample", table), lambda: self.backend.scan(RowSample.of, self.tables[table]))

    def bins(self, column: Field, table: TableKey = VALIDATION) -> Bins:
        """Give the bins that a table's sample cuts a feature or a slice into."""
        return self.shared(("bins", column, table), lambda: Bins.of(self.sample(table), column))

    def count_distinct(self, keys: Sequence[Field]) -> tuple[int, int]:
        return self.backend.count_distinct(self.tables[VALIDATION], keys)

    def view_of(self, table: TableKey) -> View:
        """Describe a table's usable rows, clustered by the run's first group if the table has that column."""
        return View(
            table, group=next((g for g in self.fields_of("group")[:1] if g in self.fields(table)), None)
        )

    def scored(self, table: TableKey) -> View:
        """Describe every scored row of a table, labelled or not."""
        view, counts = self.view_of(table), self.table_counts[table]
        return view if counts.labelled == counts.scored else replace(view, labelled=False, group=None)


def or_missing(estimate: Estimate | None, reason: Reason = Reason.TOO_FEW_ROWS) -> Estimate | Missing:
    return Missing(reason) if estimate is None else estimate
