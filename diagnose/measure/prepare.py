"""Check the rows, join the tables and settle how to read the scores, before any topic is measured."""

from dataclasses import replace
from functools import partial

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Log
from diagnose.datatypes.note import Note
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import (
    BASELINE,
    LABEL,
    SAMPLED,
    SCORE,
    SERVED,
    TRAINING,
    UNLABELLED,
    VALIDATION,
    WEIGHT,
    Field,
    Held,
    HeldTable,
    Table,
    TableKey,
    fields_of,
)
from diagnose.engine.base import Backend
from diagnose.engine.views import Values, View
from diagnose.measure.baseline import require_comparable
from diagnose.measure.context import Context
from diagnose.measure.counts import RowCounts, count_rows, require_both_classes, require_scores
from diagnose.measure.given import find_given, is_given
from diagnose.measure.joins import BASELINE_SCORE, join_tables
from diagnose.measure.logged import choose_log
from diagnose.measure.repetition import refuse_repeated_rows
from diagnose.measure.samples import SCORED_TRAINING
from diagnose.measure.scale import in_unit_range, read_scale
from diagnose.measure.sentinels import ScoreRange, find_fills, find_sentinels
from diagnose.stats.auc import auc_sums
from diagnose.stats.calibration import Link, loss_sums

MOST_SLICE_VALUES = 50


def prepare(
    backend: Backend[Held], run: Run[Held], baseline: Run[Held] | None
) -> tuple[Context, Log, list[Note]]:
    tables = {TableKey(VALIDATION.model, key): rows for key, rows in run.tables.items()}
    if baseline:
        tables[BASELINE] = baseline.tables["validation"]
    ranges = {
        key: backend.scan(ScoreRange.of, table) for key, table in tables.items() if SCORE in table.fields
    }
    sentinels = {key: find_sentinels(backend, tables[key], ranges[key]) for key in ranges}
    negated = bool(run.options.lower_is_positive)
    baseline_negated = baseline is not None and _baseline_is_negated(run, baseline, ranges)
    for key, found in sentinels.items():
        negate = baseline_negated if key == BASELINE else negated
        if found or negate:
            tables[key] = backend.transform(
                tables[key], partial(_ranked, sentinels=list(found), negate=negate)
            )
    tables[VALIDATION] = backend.numbered(tables[VALIDATION])
    given, given_name = find_given(backend, run, tables[VALIDATION]), ""
    if given:
        given_name = given.name or run.options.column("given") or ""
        tables = _given_rows(backend, tables, given, given_name)
    if TRAINING in ranges:  # a row with no score was still trained on
        tables[SCORED_TRAINING], tables[TRAINING] = (
            tables[TRAINING],
            backend.transform(tables[TRAINING], _unscored),
        )
    counts = {key: backend.scan(count_rows, table) for key, table in tables.items()}
    _require_rows(tables, counts)
    for key in (VALIDATION, BASELINE):
        if isinstance(in_order := tables.get(key), Table):
            refuse_repeated_rows(in_order)
    notes = [
        Note("sentinel", {"name": tables[key].name, "value": value, "rows": rows}, problem=True)
        for key, found in sentinels.items()
        for value, rows in found.items()
    ]
    notes += _drop_unusable(tables, counts)
    if given:
        values = {"label": run.column("label"), "given": given_name, "rows": counts[VALIDATION].read}
        notes.append(Note("given", values))
    joined, joins = join_tables(backend, tables, counts)
    if baseline and (counts[BASELINE].any_label or joins.baseline):
        labelled = (tables[BASELINE], SCORE) if counts[BASELINE].any_label else (joined, BASELINE_SCORE)
        for value, rows in find_fills(backend, *labelled, baseline_negated).items():
            notes.append(
                Note(
                    "filled",
                    {"value": (-value if baseline_negated else value) + 0, "rows": rows},
                    problem=True,
                )
            )
            tables[BASELINE] = backend.transform(
                tables[BASELINE], partial(_ranked, sentinels=[value], negate=False)
            )
            counts[BASELINE] = backend.scan(count_rows, tables[BASELINE])
            joined, joins = join_tables(backend, tables, counts)
    tables[VALIDATION] = joined

    engine, validation = backend.engine(tables), tables[VALIDATION]
    view = View(group=next(iter(fields_of(validation, "group")), None))
    view = view if counts[VALIDATION].any_label else View(labelled=False)
    auc = engine.sum(auc_sums, view) if counts[VALIDATION].any_label else None
    log, log_notes = choose_log(run.logs, auc.value if auc else None)
    order = engine.order(view)

    def loss_as_logits() -> float:
        return float(engine.sum(partial(loss_sums, link=Link(logits=True)), view)[0]) / order.histogram.weight

    slices = {
        key: backend.commonest(validation, key, MOST_SLICE_VALUES) for key in fields_of(validation, "slice")
    }
    context = Context(
        backend=backend,
        tables=tables,
        engine=engine,
        run=run,
        baseline=baseline,
        config=log.config,
        table_counts=counts,
        joins=joins,
        given=given_name,
        slices=[Values(key, tuple(values)) for key, (values, _) in slices.items()],
        slice_values_left_out=sum(count - len(values) for values, count in slices.values()),
        view=view,
        order=order,
        auc=auc,
        scale=read_scale(order, negated, run.scores_are_logits, log, loss_as_logits if auc else None),
    )
    return (
        _with_baseline(context, baseline, baseline_negated) if baseline else context,
        log,
        notes + log_notes,
    )


def _with_baseline(context: Context, baseline: Run[Held], negated: bool) -> Context:
    require_comparable(context, baseline)
    if not context.joins.baseline and context.weighted_apart:
        raise InputError(
            f"{context.tables[VALIDATION].name} and the baseline's {context.tables[BASELINE].name}: "
            "only one has row weights, and the rows cannot be paired. Give both a weight column, or both the "
            "same row id."
        )
    order = context.engine.order(context.scored(BASELINE))
    # `--set score_kind=logit` speaks for the baseline too, unless that holds probabilities.
    stated = context.options.set.get("score_kind") == "logit" and not in_unit_range(order, negated)
    scale = read_scale(order, negated, baseline.scores_are_logits or stated, baseline.logs[0])
    return replace(context, baseline_scale=scale)


def _baseline_is_negated(run: Run[Held], baseline: Run[Held], ranges: dict[TableKey, ScoreRange]) -> bool:
    """A baseline with no direction takes the run's, unless it holds probabilities and the run points."""
    if baseline.options.lower_is_positive is not None or not run.options.lower_is_positive:
        return bool(baseline.options.lower_is_positive)
    return ranges[VALIDATION].is_unit or not ranges[BASELINE].is_unit


def _ranked(table: Table, sentinels: list[float], negate: bool) -> Table:
    scores = np.where(np.isin(table[SCORE], sentinels), np.nan, table[SCORE]) if sentinels else table[SCORE]
    return table.with_columns({SCORE: -scores if negate else scores})


def _unscored(table: Table) -> Table:
    return table.without([SCORE])


def _unlabelled(table: Table) -> Table:
    return table.with_columns({LABEL: np.full(table.rows, UNLABELLED, np.int8)})


def _given_rows(
    backend: Backend[Held], tables: dict[TableKey, Held], given: Field, name: str
) -> dict[TableKey, Held]:
    """Keep the rows where the other label is positive. Labels on any other rows mean something else."""
    keep, rows = partial(is_given, given=given), tables[VALIDATION].rows
    kept = {key: backend.filter(table, keep) for key, table in tables.items() if given in table.fields}
    if not kept[VALIDATION].rows:
        raise InputError(f"{tables[VALIDATION].name}: {name!r} is positive in no row. Correct --given.")
    if BASELINE in tables.keys() - kept.keys() and tables[BASELINE].rows > (rows + kept[VALIDATION].rows) / 2:
        raise InputError(
            f"the baseline's {tables[BASELINE].name}: it lacks {name!r}, which says on which rows this "
            "task is judged. Add that column, or add --given none."
        )
    return {
        key: kept.get(key) or (table if key == BASELINE else backend.transform(table, _unlabelled))
        for key, table in tables.items()
    }


def _require_rows(tables: dict[TableKey, Held], counts: dict[TableKey, RowCounts]) -> None:
    require_scores(counts[VALIDATION], tables[VALIDATION].name)
    if BASELINE in tables:
        require_scores(counts[BASELINE], f"the baseline's {tables[BASELINE].name}")
    if counts[VALIDATION].any_label or BASELINE not in tables:
        require_both_classes(counts[VALIDATION], tables[VALIDATION].name)


def _drop_unusable(tables: dict[TableKey, Held], counts: dict[TableKey, RowCounts]) -> list[Note]:
    notes = []
    if SAMPLED in tables and (
        cause := _unusable_sampled(tables[VALIDATION], tables[SAMPLED], counts[SAMPLED])
    ):
        notes.append(Note(cause, {"name": tables[SAMPLED].name}, problem=True))
        del tables[SAMPLED], counts[SAMPLED]
    if SERVED in tables and (blank := counts[SERVED].nan_scores):
        notes.append(Note("served_blank", {"name": tables[SERVED].name, "rows": blank}, problem=True))
    return notes


def _unusable_sampled(validation: HeldTable, sampled: HeldTable, counts: RowCounts) -> str | None:
    if not (SCORE in sampled.fields and counts.has_both_classes):
        return "sampled_one_class"
    return "sampled_unweighted" if WEIGHT in validation.fields and WEIGHT not in sampled.fields else None
