"""What a run leaves behind for a leaderboard: each headline figure with its noise, in a fixed size."""

from dataclasses import replace
from functools import partial

from diagnose.datatypes.run import Run
from diagnose.datatypes.table import BASELINE, BUCKET, Held, Table, fields_of
from diagnose.engine.base import Backend
from diagnose.engine.views import View
from diagnose.facts import Facts
from diagnose.measure.comparison import paired_views
from diagnose.measure.context import Context
from diagnose.measure.joins import BASELINE_SCORE
from diagnose.stats.sketch import (
    Sketch,
    Sketches,
    auc_by_bucket,
    buckets_of,
    group_means_by_bucket,
    mean_over_groups,
)


def _bucketed(table: Table) -> Table:
    ids = next((table[field] for field in fields_of(table, "group", "id")), None)
    return table.with_columns({BUCKET: buckets_of(ids, table.rows)})


def with_buckets(backend: Backend[Held], run: Run[Held]) -> Run[Held]:
    """Mark a run as one of many, so that it is sketched as it is measured."""
    bucketed = backend.transform(run.tables["validation"], _bucketed)
    return replace(run, tables={**run.tables, "validation": bucketed})


def _of_view(context: Context, view: View, by_group: bool) -> dict[str, Sketch]:
    influences, undefined = context.engine.sum(auc_by_bucket, view)
    found = {"auc": Sketch(context.engine.order(view).histogram.auc, influences, not undefined)}
    if by_group and view.group:
        sums_of = partial(group_means_by_bucket, weighting=context.weighting, k=context.k)
        means = map(mean_over_groups, context.engine.sum(sums_of, view))
        found |= {name: sketch for name, sketch in zip(("gauc", "ndcg"), means, strict=True) if sketch}
    return found


def measure_sketches(context: Context, facts: Facts) -> Sketches | None:
    if not context.auc or BUCKET not in context.fields(context.view.table):
        return None
    comparison, join = facts.comparison, context.joins.baseline
    views = {context.view: True}
    if comparison:
        is_paired = comparison.pairing != "unpaired"
        current, baseline = (
            paired_views(context, join, BASELINE_SCORE)
            if join and is_paired
            else (context.view, context.view_of(BASELINE))
        )
        views = dict.fromkeys((current, baseline), bool(comparison.gauc)) | views
    sketched = context.engine.parallel_map(lambda view: _of_view(context, view, views[view]), views)
    found = dict(zip(views, sketched, strict=True))
    changes = (
        {name: found[current][name] - old for name, old in found[baseline].items()} if comparison else {}
    )
    return Sketches(found[context.view], changes)
