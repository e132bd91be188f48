"""Series from a table: wide, with a column for each series, or long, with a column of their names."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Series
from diagnose.load.curves.pick import is_curve_name, side_of
from diagnose.load.curves.record import Axis, make_series
from diagnose.load.names import has, is_only_a_split, split_of, without, words
from diagnose.load.rows import cells
from diagnose.support import arrow

Floats = NDArray[np.float64]
_MOST_RUNS = 200


def axis_of(name: str) -> Axis | None:
    core = without(words(name.rpartition(".")[2]), "curve.axis_filler")
    if len(core) != 1:
        return None
    return "step" if has(core, "curve.step") else "epoch" if has(core, "curve.epoch") else None


def holds_curves(table: pa.Table) -> bool:
    """Whether a table's first rows look like a log."""
    return any(map(is_curve_name, table.column_names)) or _name_column(table) is not None


def series_by_run(table: pa.Table, locate: Callable[[int], str]) -> dict[str, dict[str, Series]]:
    """The series of each run in a table. Most tables hold one run, named ""."""
    table = arrow.table_of({name: arrow.plain(table[name]) for name in table.column_names})
    run = _column(
        table, lambda name: has(name[:1], "curve.run") and not without(name[1:], "common.identifier")
    )
    keys = [name for name in (_split_column(table), _name_column(table)) if name]
    measured = dict(_measurements(table.drop_columns([name for name in (run, *keys) if name]), locate))
    axes = {name: measured.pop(name)[0] for name in list(measured) if axis_of(name)}
    if _name_column(table):
        values_in = [name for name in measured if _is_value_column(name)]
        by_split = {name: measured[name] for name in split_columns(measured)}
        measured = by_split or ({"": measured[values_in[0]]} if values_in else {})
    found: dict[str, dict[str, Series]] = {}
    runs = list(_row_sets(table, [run] if run else []))
    if len(runs) == table.num_rows > 1 and not any(map(_counts_up, axes.values())):
        return {}  # one row of results for each run or fold
    if run and "fold" in words(run):
        runs = [(name if "fold" in words(name) else f"fold {name}", rows) for name, rows in runs]
    for run_name, in_run in (
        runs if 1 < len(runs) <= min(_MOST_RUNS, table.num_rows / 2) else _row_sets(table, [])
    ):
        positions = _positions(
            {name: np.where(in_run, values, np.nan) for name, values in axes.items()}, in_run
        )
        for key, in_key in _row_sets(table, keys):
            for column, (values, is_logged) in measured.items():
                rows = np.flatnonzero(in_run & in_key & is_logged)
                owner, _, metric = column.rpartition(" - ")  # how Weights & Biases names an exported column
                if side_of(owner) and not side_of(metric):
                    owner, metric = "", column
                name = "/".join(filter(None, [key, metric]))
                if len(rows := _without_padding(rows, values)):
                    found.setdefault(run_name or owner, {})[name] = _series(name, positions, rows, values)
    return found


def split_columns(names: Iterable[str]) -> list[str]:
    """Columns called just `train` and `val`. Alone, `val` is short for value."""
    found = [name for name in names if is_only_a_split(words(name))]
    return found if len(found) > 1 else []


def _counts_up(steps: Floats) -> bool:
    strides = np.diff(steps)
    return bool(strides[0] > 0 and (strides == strides[0]).all())


def _column(table: pa.Table, is_named: Callable[[tuple[str, ...]], bool]) -> str | None:
    return next((name for name in table.column_names if is_named(words(name))), None)


def _texts(table: pa.Table, name: str) -> list[str]:
    column = arrow.plain(table[name])
    return pc.unique(pc.drop_null(column))[:1000].to_pylist() if arrow.is_text(column.type) else []


def _is_value_column(name: str) -> bool:
    return (
        bool(words(name))
        and not without(words(name), "curve.value", "curve.filler")
        and not axis_of(name)
        and words(name) not in (("metric",), ("set",))
    )


def _name_column(table: pa.Table) -> str | None:
    if not (any(map(_is_value_column, table.column_names)) or split_columns(table.column_names)):
        return None
    named = (name for name in table.column_names if has(words(name), "curve.name"))
    return next((name for name in named if any(map(is_curve_name, _texts(table, name)))), None)


def _split_column(table: pa.Table) -> str | None:
    """Under any other name, such as that of a pandas index, every value must name a split."""
    for name in table.column_names:
        splits = [split_of(words(text)) for text in _texts(table, name) if text]
        is_named = has(words(name), "split.column", "split.vague_column") or words(name) == ("data",)
        if any(splits) and (
            is_named or (all(splits) and len(set(splits)) > 1 and name != _name_column(table))
        ):
            return str(name)
    return None


def _measurements(
    table: pa.Table, locate: Callable[[int], str]
) -> Iterator[tuple[str, tuple[Floats, NDArray[np.bool_]]]]:
    """Each numeric column's values, and where it is not blank."""
    for name in table.column_names:
        try:
            column = cells.number_column(_ungrouped(table[name]) if axis_of(name) == "step" else table[name])
        except cells.BadCell as error:
            is_vital = is_curve_name(name) or axis_of(name) or name.lower() == "value"
            if is_vital and error.row is not None and arrow.matches(table[name], r"^\s*-?[\d.,]+\s*$").any():
                raise InputError(f"{locate(error.row)}: column {name!r}: {error}") from None
            continue
        if not name.startswith("Unnamed: "):
            yield name, (arrow.to_numpy(column, np.nan).astype(np.float64), arrow.to_numpy(column.is_valid()))


def _ungrouped(steps: pa.ChunkedArray) -> pa.ChunkedArray:
    """Steps are whole, so 1.500 and 1,500 are both 1500, unless every step has such a mark and only zeros."""
    if not arrow.is_text(steps.type) or arrow.matches(steps, r"^\d+[.,]000$|^$").all():
        return steps
    is_grouped = arrow.matches(steps, r"^(\d{1,3}([.,]\d{3})*)?$").all()
    return pc.replace_substring_regex(steps, "[.,]", "") if is_grouped else steps


def _row_sets(table: pa.Table, columns: list[str]) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    """Each combination of these columns' values, joined with slashes, and the rows that have it."""
    if not columns:
        yield "", np.ones(table.num_rows, bool)
        return
    values, places = arrow.encode(table[columns[0]])
    for rest, among in _row_sets(table, columns[1:]):
        for at, value in enumerate(values[: 5 * _MOST_RUNS]):
            yield (
                "/".join(filter(None, [str("" if value is None else value).strip(), rest])),
                among & (places == at),
            )


def _positions(axes: dict[str, Floats], rows: NDArray[np.bool_]) -> list[tuple[Axis, Floats]]:
    """Where each row lies, by each usable axis, best first."""
    found: dict[Axis, Floats] = {}
    for name in sorted(axes, key=lambda name: ("global" not in name, "step" not in name.lower())):
        found.setdefault(axis_of(name) or "step", axes[name])
    if len(found) == 2:
        step, epoch = found["step"][rows], found["epoch"][rows]
        both = ~np.isnan(step + epoch)
        starts_again_each_epoch = ((np.diff(step[both]) < 0) & (np.diff(epoch[both]) > 0)).any()
        if starts_again_each_epoch or (np.isnan(step).any() and not np.isnan(epoch).any()):
            del found["step"]
    return sorted(found.items(), key=lambda pair: pair[0] != "step")


def _series(
    name: str, positions: list[tuple[Axis, Floats]], rows: NDArray[np.intp], values: Floats
) -> Series:
    for axis, at in positions:
        placed = rows[np.isfinite(at[rows])]
        if 2 * len(placed) > len(rows):
            return make_series(name, axis, at[placed], values[placed])
    steps = rows + 1 if len(rows) * 2 > len(values) or "/" not in name else np.arange(1, len(rows) + 1)
    return make_series(name, "epoch", steps, values[rows])


def _without_padding(rows: NDArray[np.intp], values: Floats) -> NDArray[np.intp]:
    """Drop NaN that stands for "not measured this time". Unlike divergence, it gives way to numbers."""
    measured = np.flatnonzero(~np.isnan(values[rows]))
    if not 0 < len(measured) <= 0.6 * len(rows):
        return rows
    is_padding = len(rows) - 1 - measured[-1] < np.diff(measured, prepend=-1).max()
    return rows[measured] if is_padding and measured[-1] >= len(measured) else rows
