"""Curves and a config that a caller holds in memory, or in files apart from the rows."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Series
from diagnose.load.config.files import flatten
from diagnose.load.curves.documents import read_document
from diagnose.load.curves.find import find_records
from diagnose.load.curves.pick import pick, unproved
from diagnose.load.curves.record import Record
from diagnose.load.folder import File, scan
from diagnose.load.logs import Configs, find_configs


@dataclass(frozen=True)
class GivenLogs:
    """Given curves replace a folder's. A given config comes before any other."""

    curves: Any = None
    config: Any = None

    def over(self, records: Sequence[Record], configs: Configs) -> tuple[Sequence[Record], Configs]:
        if isinstance(self.curves, str | os.PathLike):
            files = _files(Path(self.curves).expanduser(), "curves")
            records, problems = find_records(files, named=len(files) == 1)
            if not records:
                raise problems[0] if problems else InputError(f"curves: {self.curves} holds no loss or AUC.")
            configs = replace(configs, values={**configs.values, **find_configs(files).values})
        elif self.curves is not None:
            records = [Record("curves", "Python", "", (), series_of(self.curves, "curves"))]
        if isinstance(self.config, str | os.PathLike):
            found = find_configs(_files(Path(self.config).expanduser(), "config"), named=True)
            if found.problems:
                raise found.problems[0]
            given = {key: value for values in found.values.values() for key, value in values.items()}
            configs = replace(configs, values={**configs.values, **found.values}, given=given)
        elif self.config is not None:
            configs = replace(configs, given=flatten("config", settings_of(self.config, "config")))
        return records, configs


def _files(path: Path, keyword: str) -> list[File]:
    if not path.exists():
        raise InputError(f"{keyword}: there is no file or folder {path}. Correct the path.")
    return scan(path) if path.is_dir() else [File(path, path.name)]


def series_of(curves: Any, place: str) -> Mapping[str, Series]:
    curves = curves.history if isinstance(getattr(curves, "history", None), Mapping) else curves
    if hasattr(curves, "columns"):
        curves = {name: curves[name].to_list() for name in curves.columns}
    document = _plain(curves)
    if isinstance(document, list) and any(isinstance(e, dict) and "train_runtime" in e for e in document):
        document = {"log_history": document}  # Hugging Face's, with its summary
    runs = list(read_document(place, document)[1].values())
    if len(runs) != 1 or not (any(found := pick(runs[0])) or unproved(runs[0], found)):
        raise InputError(
            f"{place} must hold one run's losses or AUC. Give a dict of lists, such as "
            "{'train_loss': [...], 'val_loss': [...], 'val_auc': [...]}."
        )
    return runs[0]


def settings_of(config: Any, place: str) -> dict[str, Any]:
    if not isinstance(settings := _plain(config), dict):
        raise InputError(
            f"{place} cannot be a {type(config).__name__}. Give a dict, a dataclass or an argparse namespace."
        )
    return settings


def _plain(value: Any) -> Any:
    """A value as JSON's types. An object such as a loss module is saved as its printed form."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif type(value).__name__.endswith("Namespace"):
        value = vars(value)
    elif not isinstance(value, Mapping) and hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(child) for key, child in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [_plain(child) for child in value]
    return value if value is None or isinstance(value, str | int | float) else str(value)
