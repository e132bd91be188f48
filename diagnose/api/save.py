"""Write a run folder in the plain form, from a training script."""

import csv
import dataclasses
import hashlib
import json
import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Series
from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.datatypes.table import Field
from diagnose.load.curves.documents import read_document
from diagnose.load.curves.pick import pick
from diagnose.load.formats.frames import frame_table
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

    Saving again replaces all that an earlier call wrote. No other file is touched.
    """
    outcomes = {"label": labels, "score": scores, "baseline_score": baseline_scores}
    validation = _validation_table(outcomes, columns, split, given or {}, slices or {}, features)
    writers: dict[str, Callable[[Path], object]] = {"val.parquet": partial(_write_table, validation)}
    for name, rows in (("sampled", sampled), ("train", training), ("online", served)):
        if rows is not None:
            writers[f"{name}.parquet"] = partial(_write_table, frame_table(rows, f"save_run: {name} rows"))
    if curves is not None:
        writers["curves.csv"] = partial(_write_curves, _series(curves))
    if config is not None:
        text = json.dumps(_plain(config), indent=2, ensure_ascii=False)
        writers["sample_config.json"] = lambda path: path.write_text(text + "\n", encoding="utf-8")
    _write(path := Path(folder).expanduser(), writers)
    return path


def _validation_table(
    outcomes: Mapping[str, Any],
    by_keyword: Mapping[str, Any],
    split: Any,
    given: Mapping[str, str],
    slices: Mapping[str, Any],
    features: Any,
) -> pa.Table:
    """Name the columns plainly, and state their roles in the table itself, so that none has to be guessed."""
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


def _write(folder: Path, writers: Mapping[str, Callable[[Path], object]]) -> None:
    ours = _earlier_files(folder)
    for name in writers:
        if name not in ours and os.path.lexists(folder / name):
            raise InputError(
                f"{folder / name}: save_run did not write this file, or it has changed since, so it is not "
                "replaced. Move it away, or save to another folder."
            )
    # The rows are saved all the same, since they may be hours of work. Reading stops until this is settled.
    superseded = superseded_entries(folder, writers)
    with ExitStack() as stack:
        manifest = stack.enter_context(replacing(folder / MANIFEST))
        digests = {}
        for name, write in writers.items():
            scratch = stack.enter_context(replacing(folder / name))
            write(scratch)
            digests[name] = _digest(scratch)
        manifest.write_text(
            json.dumps({"schema": 1, "files": digests, "superseded": superseded}, indent=2), encoding="utf-8"
        )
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


def _series(curves: Any) -> Mapping[str, Series]:
    curves = curves.history if isinstance(getattr(curves, "history", None), Mapping) else curves
    if hasattr(curves, "columns"):
        curves = {name: curves[name].to_list() for name in curves.columns}
    runs = read_document("save_run: curves", _plain(curves))[1]
    if len(runs) != 1 or not any(pick(found := next(iter(runs.values())))):
        raise InputError(
            "save_run: curves must hold one run's losses or AUC. Give a dict of lists, such as "
            "{'train_loss': [...], 'val_loss': [...], 'val_auc': [...]}."
        )
    return found


def _write_curves(logged: Mapping[str, Series], path: Path) -> None:
    rows: dict[tuple[str, float], dict[str, str]] = {}
    for name, series in logged.items():
        for step, value in zip(series.steps.tolist(), series.values.tolist(), strict=True):
            rows.setdefault((series.axis, step), {series.axis: f"{step:.15g}"})[name] = repr(value)
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, [*sorted({axis for axis, _ in rows}), *logged], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows[place] for place in sorted(rows))


def _plain(value: Any) -> Any:
    """A value as JSON's types. An object such as a loss module is saved as its printed form."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif type(value).__name__.endswith("Namespace"):
        value = vars(value)
    elif hasattr(value, "tolist") and not isinstance(value, Mapping):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(child) for key, child in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(child) for child in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
