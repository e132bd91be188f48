"""Write a run folder in the plain form, from a training script."""

import csv
import hashlib
import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Series
from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.datatypes.table import Field
from diagnose.load.formats.frames import frame_table
from diagnose.load.given_logs import series_of, settings_of
from diagnose.load.rows import cells
from diagnose.load.rows.layout import Layout, apply_layout
from diagnose.load.settings import (
    MANIFEST,
    SAVED_SETTINGS,
    SAVED_TABLES,
    superseded_entries,
    superseded_message,
)
from diagnose.support.files import replacing
from diagnose.support.validation import Section

Writer = Callable[[Path], object]
_SAVED = (*SAVED_TABLES.values(), "curves.csv", "sample_config.json")


def save_run(
    folder: str | os.PathLike[str],
    *,
    labels: Any,
    scores: Any,
    slices: Mapping[str, Any] | None = None,
    features: Any = None,
    split: Any = None,
    baseline_scores: Any = None,
    given: Mapping[str, str] | None = None,
    curves: Any = None,
    config: Any = None,
    sampled: Any = None,
    training: Any = None,
    served: Any = None,
    **columns: Any,
) -> Path:
    """Save what `diagnose` needs, and return the folder.

    `labels` and `scores` have one value for each validation row, as do `groups`, `items`, `row_ids`,
    `weights`, `timestamps`, `positions`, `bids`, `split` and `baseline_scores`; `labels` may be None while
    none is known. For several tasks, give `labels`, `scores` and `baseline_scores` as dicts by task, and in
    `given` the task that each is conditional on. `slices` are further columns by name, for `--slice`.
    `features` are the model's inputs for the same rows, as a DataFrame or a dict of columns.

    `curves` is a dict of lists, a Keras `History`, a booster's `evals_result`, a DataFrame or a list of
    dicts. `config` is a dict, a dataclass or an argparse namespace. `sampled`, `training` and `served` are
    DataFrames or dicts of columns, under the plain names `label`, `score`, `user_id`, `item_id`, `row_id`
    and `timestamp`.

    Only `labels` and `scores` can raise `InputError`. Any other argument that cannot be saved is left out
    with a warning, which the report repeats.

    Saving again replaces all that an earlier call wrote. No other file is touched.
    """
    path = Path(folder).expanduser()
    optional = {"given": given, "split": split, "baseline_scores": baseline_scores, **columns}
    optional |= {"slices": slices, "features": features}
    validation, left_out = _with_what_fits(partial(_validation_table, labels, scores), optional)
    ours = _earlier_files(path)
    _require_free(path / "val.parquet", ours)
    writers: dict[str, Writer] = {"val.parquet": partial(_write_table, validation)}
    for keyword, value, name, writer_of in (
        ("sampled", sampled, "sampled.parquet", _table_writer),
        ("training", training, "train.parquet", _table_writer),
        ("served", served, "online.parquet", _table_writer),
        ("curves", curves, "curves.csv", _curves_writer),
        ("config", config, "sample_config.json", _config_writer),
    ):
        if value is not None:
            with _or_left_out(keyword, left_out):
                _require_free(path / name, ours)
                writers[name] = writer_of(value, f"save_run: {keyword}")
    _write(path, writers, ours, list(left_out))
    for keyword, error in left_out.items():
        cause = str(error).removeprefix("save_run: ")
        warnings.warn(f"save_run left out {keyword}, and saved the rest: {cause}", stacklevel=2)
    return path


@contextmanager
def _or_left_out(keyword: str, left_out: dict[str, Exception]) -> Iterator[None]:
    """A caller's object may raise anything, and the scores beside it may be hours of work."""
    try:
        yield
    except Exception as error:
        left_out[keyword] = error


def _with_what_fits(
    table_of: Callable[..., pa.Table], optional: Mapping[str, Any]
) -> tuple[pa.Table, dict[str, Exception]]:
    """Make the table with as many of the optional arguments as it will take, and say why not the others."""
    optional = {keyword: value for keyword, value in optional.items() if value is not None}
    with suppress(Exception):
        return _storable(table_of(**optional)), {}
    table, kept, left_out = table_of(), dict[str, Any](), dict[str, Exception]()
    for keyword, value in optional.items():
        is_by_name = keyword == "slices" and isinstance(value, Mapping)
        for name, part in value.items() if is_by_name else [(None, value)]:
            trial = kept | {keyword: kept.get(keyword, {}) | {name: part} if is_by_name else part}
            with _or_left_out(f"{keyword}[{name!r}]" if is_by_name else keyword, left_out):
                table, kept = _storable(table_of(**trial)), trial
    return table, left_out


def _storable(table: pa.Table) -> pa.Table:
    """Parquet lacks some of Arrow's types. Find that out before any file is touched."""
    from pyarrow import parquet

    parquet.write_table(table.slice(0, 0), pa.BufferOutputStream())
    return table


def _table_writer(rows: Any, place: str) -> Writer:
    return partial(_write_table, _storable(frame_table(rows, f"{place} rows")))


def _curves_writer(curves: Any, place: str) -> Writer:
    return partial(_write_curves, series_of(curves, place))


def _config_writer(config: Any, place: str) -> Writer:
    text = (json.dumps(settings_of(config, place), indent=2, ensure_ascii=False) + "\n").encode()
    return lambda path: path.write_bytes(text)


def _validation_table(
    labels: Any,
    scores: Any,
    /,
    *,
    baseline_scores: Any = None,
    split: Any = None,
    given: Mapping[str, str] = MappingProxyType({}),
    slices: Mapping[str, Any] = MappingProxyType({}),
    features: Any = None,
    **by_keyword: Any,
) -> pa.Table:
    """Name the columns plainly, and state their roles in the table itself, so that none has to be guessed."""
    outcomes = {"label": labels, "score": scores, "baseline_score": baseline_scores}
    roles = {role.saved_as: role for role in ROLES.values() if role.saved_as and role.name not in outcomes}
    Section("save_run", dict(by_keyword)).allow(roles)
    stated = {role.name: role.plain for keyword, role in roles.items() if by_keyword.get(keyword) is not None}
    columns = {role.plain: by_keyword[keyword] for keyword, role in roles.items() if role.name in stated}
    settings: dict[str, Any] = {"columns": stated}
    if split is not None:
        columns["split"], stated["split"] = split, "split"
    outcomes = {key: values for key, values in outcomes.items() if values is not None or key == "score"}
    if any(isinstance(values, Mapping) for values in outcomes.values()):
        settings["tasks"] = _tasks(outcomes, given)
        columns |= {f"{key}_{task}": values[task] for key, values in outcomes.items() for task in values}
    else:
        columns |= outcomes
        settings["baseline"] = {"score": "baseline_score"} if "baseline_score" in outcomes else {}
    inputs = {} if features is None else _by_name(frame_table(features, "save_run: features"))
    plain = [role.plain for role in roles.values() if not role.shared]
    for kind, names, reserved in (("slice", slices, plain), ("feature", inputs, [])):
        if taken := names.keys() & {*columns, "label", *reserved}:
            raise InputError(f"save_run: a {kind} cannot be called {min(taken)!r}. Give it another name.")
    if "weight" in inputs:  # a parcel's, since row weights are given as `weights`
        stated["weight"] = NO_COLUMN
    table = frame_table(columns | inputs | dict(slices), "save_run")
    if "score" in columns and not cells.list_width(table["label"] if "label" in columns else table["score"]):
        stated |= {"score": "score", "label": "label" if "label" in columns else NO_COLUMN}
        apply_layout(
            table, Layout("save_run", {Field.of(r): stated[r] for r in ("score", "weight") if r in columns})
        )
    return table.replace_schema_metadata({SAVED_SETTINGS: json.dumps(settings)})


def _by_name(table: pa.Table) -> dict[str, Any]:
    return dict(zip(table.column_names, table.columns, strict=True))


def _tasks(outcomes: Mapping[str, Any], given: Mapping[str, str]) -> dict[str, dict[str, str]]:
    names = outcomes["score"]
    if not all(isinstance(values, Mapping) for values in outcomes.values()) or "label" not in outcomes:
        raise InputError("save_run: for several tasks, give both labels and scores as dicts by task.")
    if odd := {*outcomes["label"], *outcomes.get("baseline_score", ()), *given, *given.values()} ^ {*names}:
        raise InputError(f"save_run: the task {min(map(str, odd))!r} needs both labels and scores.")
    return {
        str(task): {key: f"{key}_{task}" for key, values in outcomes.items() if task in values}
        | ({"given": f"label_{given[task]}"} if task in given else {})
        for task in names
    }


def _require_free(path: Path, ours: set[str]) -> None:
    if path.name not in ours and os.path.lexists(path):
        raise InputError(
            f"{path}: save_run did not write this file, or it has changed since, so it is not replaced. "
            "Move it away, or save to another folder."
        )


def _write(folder: Path, writers: Mapping[str, Writer], ours: set[str], left_out: list[str]) -> None:
    # The rows are saved all the same, since they may be hours of work. Reading stops until this is settled.
    superseded = superseded_entries(folder, writers)
    with ExitStack() as stack:
        manifest = stack.enter_context(replacing(folder / MANIFEST))
        digests = {}
        for name, write in writers.items():
            scratch = stack.enter_context(replacing(folder / name))
            write(scratch)
            digests[name] = _digest(scratch)
        record = {"schema": 1, "files": digests, "superseded": superseded, "left_out": left_out}
        manifest.write_text(json.dumps(record, indent=2), encoding="utf-8")
        for name in ours - writers.keys():
            (folder / name).unlink()
    for artifact, entries in superseded.items():
        warnings.warn(superseded_message(artifact, entries), stacklevel=3)


def _write_table(table: pa.Table, path: Path) -> None:
    from pyarrow import parquet

    with path.open("wb") as stream:
        parquet.write_table(table, stream)


def _earlier_files(folder: Path) -> set[str]:
    try:
        digests = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))["files"]
        return {
            name
            for name in _SAVED
            if (folder / name).is_file() and digests.get(name) == _digest(folder / name)
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return set()


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _write_curves(logged: Mapping[str, Series], path: Path) -> None:
    rows: dict[tuple[str, float], dict[str, str]] = {}
    for name, series in logged.items():
        for step, value in zip(series.steps.tolist(), series.values.tolist(), strict=True):
            rows.setdefault((series.axis, step), {series.axis: f"{step:.15g}"})[name] = repr(value)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, [*sorted({axis for axis, _ in rows}), *logged], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[place] for place in sorted(rows))
