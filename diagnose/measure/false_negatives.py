"""Drawn negatives that the same user in fact chose."""

from functools import partial

import numpy as np

from diagnose.datatypes.table import LABEL, SAMPLED, SCORE, TIME, TRAINING, VALIDATION, Field, Table, TableKey
from diagnose.engine.base import label_field
from diagnose.engine.views import Above
from diagnose.facts.base import Missing, Reason
from diagnose.facts.defects import FalseNegatives
from diagnose.measure.context import Context, or_missing
from diagnose.stats.arrays import Bools
from diagnose.stats.auc import auc_sums
from diagnose.stats.ids import blanks_of
from diagnose.stats.rows import Rows
from diagnose.stats.sums import SumsByKey

HERE, EARLIER, IS_FALSE = Field.of("positive here"), Field.of("positive in training"), Field.of("is false")
FEWEST_GROUPS = 30
MOSTLY = 0.9
SHOWN = Missing(Reason.SHOWN_NEGATIVES)


def measure_false_negatives(context: Context) -> FalseNegatives | Missing:
    """Negatives count as drawn on two signs of three: the config, the lists' shape, and one score a pair."""
    groups, items = context.fields_of("group"), context.fields_of("item")
    if not (groups and items):
        return Missing(Reason.NO_ITEMS if groups else Reason.NO_GROUPS)
    backend, config, keys = context.backend, context.config, [groups[0], *items]
    name = SAMPLED if set(keys) <= set(context.fields(SAMPLED)) else VALIDATION
    is_stated = config.eval_negative_sampler not in (None, "none") or config.negative_source == "unexposed"
    is_shaped = _has_drawn_shape(context, name, keys)
    # A sampler may only have thinned the negatives of a log, whose rows have times of their own.
    if not is_shaped and (not is_stated or TIME in context.fields(name)):
        return SHOWN
    table = context.tables[name]
    positives = backend.filter(table, partial(_is_positive, keys=keys, has_labels=True))
    table = backend.match(table, positives, HERE, keys)
    if set(keys) <= set(context.fields(TRAINING)):
        # Training rows with no labels are a list of what was chosen.
        chosen = partial(_is_positive, keys=keys, has_labels=context.table_counts[TRAINING].any_label)
        table = backend.mark(table, backend.filter(context.tables[TRAINING], chosen), EARLIER, keys)
    table = backend.transform(table, _with_false_negatives)
    rows, here, same_score = backend.scan(_count, table)
    # An item that is shown again is scored again, in another context.
    if same_score < here / 2 and not (is_stated and is_shaped):
        return SHOWN
    engine, view = backend.engine({name: table}), context.view_of(name)
    (kept,) = engine.sum_by(auc_sums, Above(IS_FALSE), view, codes=[0])
    keyed, distinct = backend.count_distinct(context.tables[name], [*keys, LABEL])
    return FalseNegatives(
        columns=tuple(key.name for key in keys),
        rows=rows,
        share=rows / context.table_counts[name].negatives,
        here=here,
        repeated=keyed - distinct,
        auc_with=or_missing(context.engine.sum(auc_sums, view).estimate()),
        auc_without=or_missing(kept.estimate()),
    )


def _has_drawn_shape(context: Context, name: TableKey, keys: list[Field]) -> bool:
    """Each positive has the same number of negatives, or a retrieval model ranks the whole catalogue."""
    ratios, sizes = context.engine.sum(_list_shapes, context.view_of(name))
    groups = sizes.sums.sum()
    if groups < FEWEST_GROUPS:
        return False
    if ratios.sums.max(initial=0) >= MOSTLY * groups:
        return True
    if context.config.negative_sampler in (None, "none") or sizes.sums.max() < MOSTLY * groups:
        return False
    return bool(sizes.keys[-1] == context.backend.count_distinct(context.tables[name], keys[1:])[1])


def _list_shapes(rows: Rows) -> tuple[SumsByKey, SumsByKey]:
    """Count the groups by their negatives for each positive, where that is whole, and by their size."""
    assert rows.groups is not None
    sizes = np.bincount(rows.groups.codes)
    positives = np.bincount(rows.groups.codes[rows.labels], minlength=len(sizes))
    ratios, left_over = np.divmod(sizes[positives > 0], positives[positives > 0])
    return SumsByKey.of(ratios[(left_over == 0) & (ratios > 1)], None), SumsByKey.of(sizes[sizes > 0], None)


def _is_positive(table: Table, keys: list[Field], has_labels: bool) -> Bools:
    keep: Bools = (table[LABEL] == 1) | (not has_labels)
    for key in keys:
        keep[blanks_of(table[key])] = False
    return keep


def _with_false_negatives(table: Table) -> Table:
    chosen = (table[label_field(HERE)] == 1) | table.columns.get(EARLIER, False)
    return table.with_columns({IS_FALSE: chosen & table.usable() & (table[LABEL] == 0)})


def _count(table: Table) -> tuple[int, ...]:
    here = table[IS_FALSE] & (table[label_field(HERE)] == 1)
    same_score = here & np.isclose(table[SCORE], table[HERE], rtol=1e-4, atol=1e-6)
    return tuple(int(np.count_nonzero(rows)) for rows in (table[IS_FALSE], here, same_score))
