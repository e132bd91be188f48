"""Check that the baseline is another model, read rightly, on the same thing as the run."""

from collections.abc import Sequence
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import BASELINE, VALIDATION
from diagnose.engine.views import View
from diagnose.measure.context import Context
from diagnose.stats.auc import auc_sums

# A baseline whose AUC is clearly under this ranks no better than chance, so any model would beat it.
CHANCE = 0.55
# Rows are compared in pairs if this share of the smaller table has a partner.
FEWEST_SHARED = 0.25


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
    name = f"{context.tables[VALIDATION].name} and the baseline's {context.tables[BASELINE].name}"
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
