"""Find every training log in a folder, and tell runs from copies of one run."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Series
from diagnose.load import limits
from diagnose.load.config.files import parse_yaml
from diagnose.load.curves import dvclive, tensorboard
from diagnose.load.curves.documents import read_document
from diagnose.load.curves.pick import UNNAMED_METRIC, is_curve_name, pick, side_of
from diagnose.load.curves.printed import read_printed
from diagnose.load.curves.record import Record, with_hidden_nans
from diagnose.load.curves.resumed import join_resumed
from diagnose.load.curves.tables import axis_of, holds_curves, series_by_run, split_columns
from diagnose.load.folder import (
    CHECKPOINT,
    DATABASES,
    JSON_LINES,
    PICKLES,
    PRINTED,
    TABLES,
    YAML,
    File,
    json_lines,
    natural_order,
    reading,
)
from diagnose.load.formats import opening
from diagnose.load.formats.arrays import Array
from diagnose.load.formats.delimited import DelimitedFile
from diagnose.load.formats.records import JsonLinesFile
from diagnose.load.formats.source import RowSource
from diagnose.load.names import has, is_only_a_split, words
from diagnose.load.rows.columns import role_words
from diagnose.support import arrow

_MOST_FOLDS = 20
_POSITION = re.compile(r"\b(epoch|step|iter\w*)\W{1,4}\d|^\[?\d+[]:]\t", re.I | re.M)
_PRINTED = "printed log"
_LEAST_PRECISE_LAST = ("CSV", "TSV", "Excel", "TensorBoard", _PRINTED)


def find_records(files: Sequence[File], named: bool = False) -> tuple[list[Record], list[InputError]]:
    """Each run, latest first, and what could not be read. `named` says that the user chose these files."""
    records: list[Record] = []
    events, plots, problems = [], [], []
    for file in files:
        try:
            if file.suffix == ".tfevents":
                events.append(tensorboard.read_events(file))
            elif dvclive.is_plot(file):
                plots += (
                    [(file, dvclive.read_plot(file))]
                    if is_curve_name(file.name.rpartition("plots/metrics/")[2])
                    else []
                )
            else:
                records += _read(file, named)
        except InputError as error:
            if (
                named
                or file.suffix == ".tfevents"
                or file.path.name == "meta.yaml"
                or dvclive.is_plot(file)
                or _is_named_as_log(file)
                or isinstance(error, _DamagedLog)
            ):
                problems.append(error)
    records = join_resumed([*_join_halves(records), *tensorboard.runs_of(events), *dvclive.runs_of(plots)])
    records = [replace(record, series=with_hidden_nans(record.series)) for record in records]
    usable = [record for record in records if _points(record) > 1 and not _is_by_fold(record)]
    # What was printed is rounded, so it serves only where it holds more curves than any other log.
    most = max((len(_roles(record)) for record in usable if record.format != _PRINTED), default=-1)
    usable = [record for record in usable if record.format != _PRINTED or len(_roles(record)) > most]
    if not any(record.curves.val_auc for record in usable):
        problems += _unread(files, records, usable)
    usable = [r for r in usable if not CHECKPOINT.fullmatch(r.folder.rpartition("/")[2])] or usable
    usable = usable or [record for record in records if record.format == "MLflow"]
    return sorted(_without_copies(usable), key=_recency, reverse=True), problems


def _unread(files: Sequence[File], records: list[Record], usable: list[Record]) -> Iterator[InputError]:
    """Name the logs that may hold the curves that are lacking."""
    for folder in [file.folder or file.name for file in files if file.suffix == ".wandb"][-1:]:
        yield InputError(
            f"{folder}: a Weights & Biases run is not read. Export its curves with "
            "wandb.Api().run(PATH).history(samples=100_000).to_csv('history.csv'), or pass them to save_run."
        )
    for record in records:
        if record.left_out > 2 and not any(record.files == other.files for other in usable):
            yield InputError(
                f"{record.name}: it prints {record.left_out} figures with no certain step, rows or task. "
                "Print lines such as `epoch 3 train_loss=0.41 val_auc=0.78`, or pass curves to save_run."
            )


class _DamagedLog(InputError):
    """A file that is a log by its content, whatever its name."""


def _is_named_as_log(file: File) -> bool:
    is_log = has(file.words, "file.curves") or file.stem in ("trainer_state", "mlflow", "catboost_training")
    return is_log and file.suffix not in (".log", ".out")


def _read(file: File, named: bool) -> list[Record]:
    if file.path.name == "meta.yaml" or file.suffix in DATABASES:
        from diagnose.load.curves import mlflow

        return mlflow.read_run_folder(file) if file.suffix == ".yaml" else mlflow.read_database(file)
    if file.suffix in PICKLES:
        if has(file.words, "file.curves"):
            raise InputError(
                f"{file.name}: pickles are never loaded, because loading one can run code. Export the "
                "curves with json.dump(history, file), or diagnose.save_run(..., curves=history)."
            )
        return []
    is_likely = named or _is_named_as_log(file)
    if file.suffix not in TABLES | PRINTED and not (file.suffix in YAML and is_likely):
        return []
    if file.suffix in (".json", ".xlsx") and not is_likely and file.size > limits.CONFIG_BYTES:
        return []
    if file.suffix in PRINTED and (printed := _read_printed(file, is_likely)):
        return printed
    format, runs = _read_runs(file, is_likely)
    if (named or file.stem == "curves") and not any(any(pick(found)) for found in runs.values()):
        raise InputError(
            f"{file.name}: found no loss or AUC in it. "
            "Save the columns epoch, train_loss, val_loss and val_auc."
        )
    return [
        Record(
            f"{file.name}#{run}" if len(runs) > 1 else file.name, format, _run_folder(file), (file,), found
        )
        for run, found in runs.items()
    ]


def _read_printed(file: File, is_likely: bool) -> list[Record]:
    start = file.text(1 << 14)
    is_worth_reading = is_likely or file.suffix != ".txt" or has(file.words, "split.training")
    if start.lstrip().startswith('{"') or not (is_worth_reading or _POSITION.search(start)):
        return []
    printed = read_printed(file.text())
    runs = printed.runs or ([{}] if printed.left_out else [])
    numbers = printed.folds if len(printed.folds) == len(runs) else range(1, len(runs) + 1)
    kind = "fold" if printed.folds else "run"
    names = [f"{file.name}#{kind} {number}" for number in numbers] if len(runs) > 1 else [file.name]
    return [
        Record(name, _PRINTED, _run_folder(file), (file,), found, left_out=printed.left_out)
        for name, found in zip(names, runs, strict=False)
    ]


def _read_runs(file: File, is_likely: bool) -> tuple[str, dict[str, dict[str, Series]]]:
    if file.suffix in (*JSON_LINES, ".json", *PRINTED) and opening.is_json_lines(file):
        return "JSON Lines", _read_json_lines(file, is_likely)
    if file.suffix == ".json":
        with reading(file.name, KeyError, TypeError, AttributeError):
            return read_document(file.name, file.document)
    is_printed_dict = file.suffix == ".txt" and is_likely and re.match(r"\{'\w+': \[", file.text(1 << 8))
    if file.suffix in YAML or is_printed_dict:
        with reading(file.name, KeyError, TypeError, AttributeError):
            return "YAML", read_document(file.name, parse_yaml(file.name, file.text()))[1]
    opened = [DelimitedFile(file)] if file.suffix in (".log", ".out") else opening.open_file(file)
    for source in opened:
        if isinstance(source, RowSource) and (runs := _read_table(file, source)):
            return source.format, runs
    lists = {
        a.column: a for a in opened if isinstance(a, Array) and (is_curve_name(a.column) or axis_of(a.column))
    }
    document = {name: array.load(None).to_pylist() for name, array in lists.items()}
    return next((array.format for array in lists.values()), ""), read_document(file.name, document)[1]


def _read_table(file: File, source: RowSource) -> dict[str, dict[str, Series]]:
    names = source.sample.column_names
    # In TensorBoard's download, and in a `loss.csv` of `train` and `val`, the file names the series.
    renamed = {name: file.stem for name in names if name.lower() == "value"}
    renamed |= {name: f"{file.stem}/{name}" for name in split_columns(names)}
    is_export = is_curve_name(file.stem) and bool(renamed)
    if not is_export and not (holds_curves(source.sample) and _has_order(file, source.sample)):
        return {}
    try:
        table = _whole_rows(source)
        if is_export and not holds_curves(source.sample):
            table = table.rename_columns([renamed.get(name, name) for name in names])
        return _with_side(file, series_by_run(table, source.locate))
    except InputError as error:
        raise _DamagedLog(str(error)) from error


def _whole_rows(source: RowSource) -> pa.Table:
    if isinstance(source, DelimitedFile):
        return source.read(source.sample.column_names, cut_off_ok=True)
    return source.read(source.sample.column_names)


def _has_order(file: File, sample: pa.Table) -> bool:
    """Rows of data, and results by model or fold, may also have a `loss` column, but they are not steps."""
    columns = sample.column_names
    if any(role_words(name) in (("label",), ("y",), ("y", "true"), ("target",)) for name in columns):
        return False
    if any(map(axis_of, columns)):
        return True
    if any(has(words(name), "curve.run", "curve.setting", "file.config") for name in columns):
        return False
    if has(file.words, "file.sweep") or ("name",) in map(words, columns):
        return False
    losses = [name for name in columns if "loss" in name.lower()]
    return any(map(side_of, losses)) or (
        has(file.words, "file.curves") and bool(losses or side_of(file.stem))
    )


def _read_json_lines(file: File, is_likely: bool) -> dict[str, dict[str, Series]]:
    head = file.text(1 << 16)
    if not is_likely and not any(word in head.lower() for word in ("loss", "auc")):
        return {}
    table = JsonLinesFile(file).parse() if file.size > limits.MEGABYTE else None
    if table is None:
        text = file.text()
        whole = text if text.rstrip().endswith("}") else text.rpartition("\n")[0]  # a killed job's last line
        return _with_side(file, read_document(file.name, json_lines(file.name, whole))[1])
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    flat = arrow.table_of({n: table[n] for n in table.column_names if not pa.types.is_nested(table[n].type)})
    return _with_side(file, series_by_run(flat, lambda row: f"{file.name}, line {row + 1}"))


def _run_folder(file: File) -> str:
    """`logs/train/` and `logs/val/` hold one run."""
    parent, _, leaf = file.folder.rpartition("/")
    return parent if is_only_a_split(words(leaf)) else file.folder


def _with_side(file: File, runs: dict[str, dict[str, Series]]) -> dict[str, dict[str, Series]]:
    """In `test_error.tsv` or `test/log.csv`, a bare `Logloss` is the test set's."""
    owner = file.stem if side_of(file.stem) else file.folder.removeprefix(_run_folder(file)).lstrip("/")
    if not owner or any(side_of(name) for found in runs.values() for name in found):
        return runs
    return {
        run: {f"{owner}/{name}": replace(s, name=f"{owner}/{name}") for name, s in found.items()}
        for run, found in runs.items()
    }


def _roles(record: Record) -> set[int]:
    return {at for at, series in enumerate(record.curves) if series is not None}


def _points(record: Record) -> int:
    unnamed = [series for name, series in record.series.items() if UNNAMED_METRIC.fullmatch(name)]
    return max((len(series.values) for series in (*record.curves, *unnamed) if series), default=0)


def _is_by_fold(record: Record) -> bool:
    """Whether this is the short list of AUCs that cross-validation gives."""
    train_loss, _, auc = record.curves
    is_named = auc is not None and not {"cv", "fold", "split"}.isdisjoint(
        words(f"{record.files[0].stem} {auc.name}")
    )
    return is_named and train_loss is None and _points(record) <= _MOST_FOLDS


def _join_halves(records: list[Record]) -> list[Record]:
    """Join files of one folder that hold no curve twice, such as `train_log.csv` and `val_log.csv`."""
    joined: list[Record] = []
    for record in records:
        for at, other in enumerate(joined):
            is_sibling = (other.folder, other.format) == (record.folder, record.format) and not record.started
            if is_sibling and record.files != other.files and not _roles(other) & _roles(record):
                if _roles(record):
                    name = f"{other.name} + {record.name}" if _roles(other) else record.name
                    series = {**other.series, **record.series}
                    joined[at] = replace(other, name=name, files=other.files + record.files, series=series)
                break
        else:
            joined.append(record)
    return joined


def _without_copies(records: list[Record]) -> Iterator[Record]:
    """Keep the fullest and most precise of one run's logs, with the parameters that any holds."""

    def quality(record: Record) -> tuple[int, int]:
        format = record.format
        return -len(_roles(record)), _LEAST_PRECISE_LAST.index(
            format
        ) if format in _LEAST_PRECISE_LAST else -1

    left = sorted(sorted(records, key=_recency, reverse=True), key=quality)
    while left:
        kept, *rest = left
        left = []
        for other in rest:
            if _is_copy(kept, other):
                kept = replace(kept, params=kept.params or other.params, files=kept.files + other.files)
            else:
                left.append(other)
        yield kept


def _is_copy(first: Record, second: Record) -> bool:
    if first.format == second.format:
        return False
    tolerances = (1e-3, 1e-4) if _PRINTED in (first.format, second.format) else (1e-5, 1e-7)
    pairs = [(a.values, b.values) for a, b in zip(first.curves, second.curves, strict=True) if a and b]
    return any(len(a) == len(b) and np.allclose(a, b, *tolerances, equal_nan=True) for a, b in pairs)


def _recency(record: Record) -> tuple[float, list[str]]:
    """Copying a folder resets file times, so numbered versions go by their number alone."""
    if "version_" in record.folder:
        return float("inf"), natural_order(record.folder)
    return record.started or int(record.files[0].path.stat().st_mtime), natural_order(record.name)
