"""Check that the baseline is another model, read rightly, on the same thing as the run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import BASELINE, SCORE, VALIDATION, Table
from diagnose.engine.views import View
from diagnose.facts.comparison import Comparison
from diagnose.measure.context import LARGEST_SCORE, Context
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.measure.lost import is_same_period
from diagnose.stats.arrays import Floats
from diagnose.stats.auc import auc_sums

# A baseline whose AUC is clearly under this ranks no better than chance, so any model would beat it.
CHANCE = 0.55
# Rows are compared in pairs if this share of the smaller table has a partner.
FEWEST_SHARED = 0.25
# A baseline that covers less of the run than that must still rule out a loss of this much AUC.
HIDDEN_LOSS = 0.01
# Drift moves the odds of a positive by less than the first factor. Labels that are known by name to be
# one outcome are allowed the second.
DRIFT, NAMED_DRIFT = 1.5, 3.0
CLEAR = 3.0  # standard errors
SAME_ROWS = 0.1  # two models' scores correlate at least so much on the same rows


def has_the_baselines_scores(context: Context) -> bool:
    join, counts = context.joins.baseline, context.table_counts
    return bool(
        join
        and not join.matched.differing
        and join.matched.scored == counts[VALIDATION].scored == counts[BASELINE].scored
    )


def require_two_models(unchanged: Sequence[bool], name: str) -> None:
    """One head of several may have been left as it was, but a run that is its baseline proves nothing."""
    if unchanged and all(unchanged):
        raise InputError(
            f"{name}: every score is the baseline's, so this is one model. Check the path of --baseline."
        )


def require_comparable(context: Context, baseline: Run[Any]) -> None:
    join, counts, rivals = context.joins.baseline, context.table_counts, context.run.rival_scores
    name = _names(context)
    if join and rivals and not join.matched.differing:
        raise InputError(
            f"{name}: {context.run.column('score')!r} holds the baseline's own scores. Name this model's "
            f"column with --score, such as {rivals[0]!r}."
        )
    smaller = min(counts[VALIDATION].scored, counts[BASELINE].scored)
    if (
        join
        and context.auc
        and not counts[BASELINE].any_label
        and join.matched.scored < FEWEST_SHARED * smaller
    ):
        raise InputError(
            f"{name}: they share only {join.matched.scored:,} rows, and the baseline has no labels. "
            "Score both models on the same rows, or name the column that identifies a row with --id."
        )
    if _is_left_uncompared(context):
        raise InputError(
            f"{name}: they may be the same rows, but "
            + (
                "the baseline has no labels and nothing pairs them. Give it the labels, or both a row id."
                if context.auc
                else "only the baseline has labels, so AUC cannot be compared. Give the run its labels."
            )
            + " To compare only the distributions of the scores, add --label none."
        )
    sample, baseline_sample = (
        next((one for one in run.samples if one.table == "validation" and one.name), None)
        for run in (context.run, baseline)
    )
    is_compared = not join and context.auc and counts[BASELINE].has_both_classes
    if is_compared and sample and baseline_sample and sample.kind != baseline_sample.kind:
        raise InputError(
            f"{name}: the run is measured on {sample.name!r} and the baseline on {baseline_sample.name!r}, "
            "and they share no rows. Score both models on one sample or, to compare these all the same, give "
            "--baseline the path of its file."
        )


def _names(context: Context) -> str:
    return f"{context.tables[VALIDATION].name} and the baseline's {context.tables[BASELINE].name}"


def _is_left_uncompared(context: Context) -> bool:
    """Distributions alone are meant only if neither model has labels, or the rows are plainly others."""
    join, current, baseline = context.joins.baseline, context.row_counts, context.table_counts[BASELINE]
    if current.any_label == baseline.any_label or context.options.turns_off("label"):
        return False
    if not (
        is_same_period(current.last_time, baseline.last_time)
        and is_same_period(baseline.last_time, current.last_time)
    ):
        return False
    if current.any_label:
        return not join and current.read == baseline.read
    rows = context.tables[VALIDATION]
    if join and join.matched.scored == current.scored == baseline.scored:
        return True
    if not join and current.read == baseline.read and context.engine.in_file_order(VALIDATION):
        rows = context.backend.match(rows, context.tables[BASELINE], BASELINE_SCORE, None)
    elif not join or join.matched.scored < FEWEST_SHARED * current.scored:
        return False
    # Row numbers pair any two tables, so the scores must show that these are the same rows.
    moments = context.backend.scan(_moments, rows)
    count = max(moments[0, 0], 1)
    (first, both), (_, second) = moments[1:, 1:] - np.outer(moments[0, 1:], moments[0, 1:]) / count
    return bool(both**2 > max(SAME_ROWS**2, CLEAR**2 / count) * first * second)


def _moments(table: Table) -> Floats:
    columns = np.array([np.ones(table.rows), table[SCORE], table[BASELINE_SCORE]])
    columns = columns[:, (np.abs(columns) < LARGEST_SCORE).all(axis=0)]
    return np.asarray(columns @ columns.T)


def require_telling(context: Context, comparison: Comparison) -> None:
    """Stop where the comparison is of two outcomes, or rests on so few rows that it could hide a loss."""
    assert context.baseline is not None
    current, baseline = context.row_counts, context.table_counts[BASELINE]
    change = (comparison.auc_by_row or comparison.auc).change
    if comparison.pairing == "unpaired":
        odds = [math.log(one.positive_weight / one.negative_weight) for one in (current, baseline)]
        noise = math.sqrt(
            sum(
                (1 / one.positives + 1 / one.negatives) * one.scored / one.effective_rows
                for one in (current, baseline)
            )
        )
        is_named = "label" in context.baseline.options.columns
        if abs(odds[0] - odds[1]) - CLEAR * noise > math.log(NAMED_DRIFT if is_named else DRIFT):
            raise InputError(
                f"{_names(context)}: the rows cannot be paired, and {current.positive_rate:.2%} are positive "
                f"in the run but {baseline.positive_rate:.2%} in the baseline, so the labels may be of "
                "different outcomes. Score both models on the same rows"
                + ("." if is_named else " or, if it is one outcome, name both labels for it, as `click` is.")
            )
    covered = comparison.baseline_rows if comparison.pairing == "unpaired" else comparison.rows
    is_open = change.low is None or change.high is None or (change.low < -HIDDEN_LOSS and change.high >= 0)
    if covered < FEWEST_SHARED * current.labelled and is_open:
        raise InputError(
            f"{_names(context)}: the baseline scores only {covered:,} rows against the run's "
            f"{current.labelled:,}, too few to rule out a loss of {HIDDEN_LOSS} AUC. Score the other rows "
            "with the baseline too, or keep only its rows in the run."
        )


def require_sound_order(context: Context, current: View, baseline: View) -> None:
    """The baseline must pass the checks on its scores that the run's own rules make."""
    assert context.baseline is not None
    name = (
        f"The baseline's {context.baseline.column('score') or 'score'!r} in {context.tables[BASELINE].name}"
    )
    order, current_order = context.engine.order(baseline), context.engine.order(current)
    if "score" not in context.baseline.options.columns and order.distinct() <= 2 < current_order.distinct():
        raise InputError(
            f"{name} holds a predicted class, which any score would beat. Save its scores or, if it has "
            "none, name this column as `score` in the baseline's diagnose.toml."
        )
    if context.run.score_is_fused or not context.leads:  # it may ignore this label, or have decayed here
        return
    if order.histogram.auc > CHANCE or current_order.histogram.auc <= max(order.histogram.auc, 0.5):
        return
    auc = context.engine.sum(auc_sums, baseline).estimate()
    if auc and (auc.high or auc.value) < 0.5:
        other = "higher" if context.baseline_scale and context.baseline_scale.negated else "lower"
        raise InputError(
            f"{name} runs backwards: its AUC reads {auc.value:.3f}. If a {other} score means "
            f"positive there, add --baseline-direction {other}."
        )
    if auc and auc.high and auc.high < CHANCE:
        raise InputError(
            f"{name} ranks at chance (AUC {auc.value:.3f}), so any model would beat it. Check that its "
            "scores belong to its rows, or leave the baseline out."
        )
