"""Compare the run with its baseline on every held-out sample that both have."""

from dataclasses import replace
from functools import partial
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Log
from diagnose.datatypes.run import Run
from diagnose.datatypes.sample import HELD_OUT, Sample
from diagnose.datatypes.table import GIVEN, SCORE, VALIDATION, Field, Table, TableKey, fields_of
from diagnose.facts.base import Missing
from diagnose.facts.comparison import Comparison
from diagnose.facts.samples import SampleChange, Samples
from diagnose.measure.baseline import require_telling
from diagnose.measure.comparison import measure_comparison
from diagnose.measure.context import Context
from diagnose.measure.counts import count_rows
from diagnose.measure.prepare import prepare


def with_changes(
    context: Context, samples: Samples | Missing, leading: Comparison | Missing
) -> Samples | Missing:
    """Check that each comparison tells something, and add it to the samples."""
    if leading:
        require_telling(context, leading)
    if not (samples and context.baseline):
        return samples
    changes = []
    for sample in context.run.samples:
        leads = sample.table == VALIDATION.sample
        try:
            comparison = leading if leads else _on_sample(context, sample)
        except InputError as error:
            raise InputError(f"On the sample {sample.name!r}, {error}") from error
        if comparison:
            figures = {"AUC": comparison.auc_by_row or comparison.auc, "GAUC": comparison.gauc}
            changes += [
                SampleChange(one.baseline, one.current, one.change, sample.name or sample.kind, leads, metric)
                for metric, one in figures.items()
                if one
            ]
    changes.sort(key=lambda one: 1 if one.change.high is None else one.change.high)
    return replace(samples, changes=tuple(changes))


def _on_sample(context: Context, sample: Sample) -> Comparison | Missing | None:
    """Each sample is paired and checked as the one that leads is."""
    key, baseline = TableKey(VALIDATION.model, sample.table), context.baseline
    if sample.kind not in HELD_OUT or not (baseline and sample.table in baseline.tables):
        return None
    if SCORE not in context.fields(key) or not context.table_counts[key].has_both_classes:
        return None
    if not context.backend.scan(count_rows, baseline.tables[sample.table]).scored:
        return None

    def alone(run: Run[Any]) -> Run[Any]:
        rows = context.backend.transform(run.tables[sample.table], partial(_bare, given=context.given))
        return replace(run, tables={"validation": rows}, samples=(), rival_scores=(), logs=(Log(),))

    own = replace(prepare(context.backend, alone(context.run), alone(baseline))[0], leads=False)
    if comparison := measure_comparison(own):
        require_telling(own, comparison)
    return comparison


def _bare(table: Table, given: str) -> Table:
    """Leave out what only segments need, and state the condition that was found on the sample that leads."""
    found = Field.of("other_label", given)
    stated = table.with_columns({GIVEN: table[found]}) if found in table else table
    return stated.without(fields_of(table, "other_label", "slice", "feature", "identifier"))
