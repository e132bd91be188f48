"""Examine the other columns without the model, on a sample of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from diagnose.datatypes.table import BASELINE, SCORE, TRAINING, VALIDATION, Field, TableKey
from diagnose.facts.base import Missing, Reason
from diagnose.facts.features import Feature, FeatureFault, Features, TrainOnly
from diagnose.measure.bins import Bins
from diagnose.measure.context import TOO_FEW, Context
from diagnose.measure.features.faults import SHOWN_PERIODS, FaultSearch
from diagnose.measure.features.rows import FEWEST_ROWS, BinnedRows, Model, psi
from diagnose.measure.features.served import served_features
from diagnose.measure.features.signal import Signal
from diagnose.measure.samples import SCORED_TRAINING
from diagnose.stats.arrays import Bools

LISTED = 20
NO_TRAINING_ROWS = Missing(Reason.NO_TRAINING_ROWS)


def measure_features(context: Context) -> Features | Missing:
    if context.options.no_features:
        return Missing(Reason.FEATURES_OFF)
    if not context.fields_of("feature"):
        return Missing(Reason.NO_FEATURES)
    sample, (name, key) = context.sample(), _reference(context)
    if sample.table.rows < FEWEST_ROWS:
        return TOO_FEW
    bins = {field: _bins(context, field, key) for field in context.fields_of("feature", "slice")}
    whole = BinnedRows.of(sample.table, sample.weights, bins, context.scale)
    whole = replace(
        whole, codes={f: codes for f, codes in whole.codes.items() if not _is_cut_of_score(whole, f)}
    )
    run, reference, training = whole.where(sample.plain), None, None
    if key:
        usual = context.sample(key)
        scale = context.baseline_scale if key == BASELINE else context.scale
        reference = BinnedRows.of(
            usual.table, usual.weights, {field: bins[field] for field in whole.codes}, scale
        )
        training = Signal(reference) if name == "training" and reference.has_labels() else None
        reference = reference.where(usual.plain)
    model = run.fit(list(run.codes), run.logits)
    weights, explained = _weights_in_score(run, model)
    found = FaultSearch(run, reference, name, sample.all_rows, weights).faults()
    signal = Signal(whole) if whole.has_labels() else None
    no_signal = TOO_FEW if context.auc else Missing(Reason.NO_LABELS)
    faults = [] if isinstance(found, Missing) else _unless_train_only(found, run, training)
    broken = {fault.column for fault in faults}
    inputs = [field for field in whole.codes if field.name not in broken]
    train_only: tuple[TrainOnly, ...] | Missing = _why_no_training(context) if signal else no_signal
    if signal and training:
        train_only = signal.train_only(training, [f for f in inputs if f in training.rows.codes], weights)
    time = context.run.column("time") or ""
    faults = [replace(f, where=tuple(replace(c, column=c.column or time) for c in f.where)) for f in faults]
    return Features(
        examined=len(bins),
        rows=len(whole),
        all_rows=sample.all_rows,
        reference=name,
        explained_share=explained,
        periods=tuple(map(run.time_text, run.periods(SHOWN_PERIODS)[0])),
        columns=_listed(run, reference, signal, weights, broken),
        faults=found if isinstance(found, Missing) else tuple(faults),
        leak=signal.leak(whole.codes.keys(), weights) if signal else no_signal,
        train_only=train_only,
        unused=signal.unused(whole.codes.keys(), weights) if signal else no_signal,
        served=served_features(context, run, model),
    )


def _reference(context: Context) -> tuple[Literal["training", "baseline", ""], TableKey | None]:
    def serves(key: TableKey) -> bool:
        has_features = any(field.role == "feature" for field in context.fields(key))
        return has_features and context.table_counts[key].scored >= FEWEST_ROWS

    for key in (SCORED_TRAINING, TRAINING):
        if serves(key):
            return "training", key
    return ("baseline", BASELINE) if serves(BASELINE) else ("", None)


def _why_no_training(context: Context) -> Missing:
    if TRAINING not in context.tables:
        return NO_TRAINING_ROWS
    if not any(field.role == "feature" for field in context.fields(TRAINING)):
        return Missing(Reason.NO_TRAINING_FEATURES)
    return TOO_FEW if context.table_counts[TRAINING].labelled else Missing(Reason.NO_TRAINING_LABELS)


def _bins(context: Context, field: Field, reference: TableKey | None) -> Bins:
    """Cut where the reference's values lie, since a broken column has lost its own."""
    if (
        reference
        and field in context.fields(reference)
        and (bins := context.bins(field, reference)).other > 1
    ):
        return bins
    return context.bins(field, VALIDATION)


def _is_cut_of_score(rows: BinnedRows, field: Field) -> bool:
    """A risk grade is worked out from the score, so its bins hold ranges of scores that never overlap."""
    codes, scores = rows.codes[field][:2000], rows.table[SCORE][:2000]
    held = np.count_nonzero(np.bincount(codes))
    changes = np.count_nonzero(np.diff(codes[scores.argsort()]))
    return bool(held > max(int(changes), 2) and len(np.unique(scores)) > 2 * held)


def _weights_in_score(run: BinnedRows, model: Model) -> tuple[dict[Field, float], float]:
    """Give the share of the score's variance that follows each column, and all of them."""
    logits, variance = run.logits, max(float(run.logits.var()), 1e-12)
    weights = {
        field: min(float(model.effect(field)[codes].var()) / variance, 1)
        for field, codes in run.codes.items()
    }
    return weights, max(1 - float((logits - model.predict(run)).var()) / variance, 0)


def _unless_train_only(
    found: Sequence[tuple[FeatureFault, Bools]], run: BinnedRows, training: Signal | None
) -> list[FeatureFault]:
    """A target encoding gives unseen values its prior, which piles up without any feed having broken."""
    fields, kept = {field.name: field for field in run.codes}, []
    for fault, affected in found:
        field, is_pile = fields[fault.column], fault.kind in ("blank", "constant") and not fault.where
        is_comparable = is_pile and training and field in training.rows.codes and run.has_labels(~affected)
        gap = Signal(run.where(~affected)).gap_to(training, field).low if training and is_comparable else None
        if gap is None or gap < 0.05:
            kept.append(fault)
    return kept


def _listed(
    run: BinnedRows,
    reference: BinnedRows | None,
    signal: Signal | None,
    weights: Mapping[Field, float],
    broken: set[str],
) -> tuple[Feature, ...]:
    starts, periods = run.periods(SHOWN_PERIODS)

    def matters(field: Field) -> tuple[bool, float]:
        return field.name in broken, max(
            weights[field], (2 * signal.alone(field).value - 1) ** 2 if signal else 0
        )

    def describe(field: Field) -> Feature:
        counts, by_period = run.counts(field), run.by_period(field, periods)[: len(starts)]
        usual = reference.counts(field) if reference and field in reference.codes else None
        sizes = by_period.sum(axis=1, keepdims=True)
        typical = np.median(by_period / sizes, axis=0) * len(run) if len(starts) else counts
        return Feature(
            name=field.name,
            auc=signal.alone(field) if signal else Missing(Reason.NO_LABELS),
            weight=weights[field],
            blank_share=float(counts[-1] / counts.sum()),
            reference_blank_share=NO_TRAINING_ROWS if usual is None else float(usual[-1] / usual.sum()),
            shift=NO_TRAINING_ROWS if usual is None else psi(usual, counts),
            blank_shares=tuple((by_period / sizes)[:, -1].tolist()),
            shifts=tuple(psi(typical if usual is None else usual, found) for found in by_period),
        )

    return tuple(map(describe, sorted(run.codes, key=matters, reverse=True)[:LISTED]))
