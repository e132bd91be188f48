"""Give each training log the config files that belong to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import ConfigValue, Log
from diagnose.datatypes.note import Note
from diagnose.datatypes.source import Source
from diagnose.load.config.facts import ConfigFile, merge_config
from diagnose.load.config.files import flatten, is_named_as_config, may_be_config, read_config
from diagnose.load.curves.pick import pick, rivals
from diagnose.load.curves.record import Record
from diagnose.load.folder import File
from diagnose.load.names import has, words

_FORMATS = {
    ".json": "JSON",
    ".yaml": "YAML",
    ".yml": "YAML",
    ".toml": "TOML",
    ".txt": "text",
    ".log": "text",
    ".out": "text",
}
_NO_RECORD = Record("", "", "", (), {})
_PLAIN, _PARAMS = -1000, -999  # nearer than any folder


@dataclass(frozen=True)
class Configs:
    values: Mapping[File, dict[str, ConfigValue]]
    problems: Sequence[InputError]


def find_configs(files: Sequence[File], named: bool = False) -> Configs:
    values, problems = {}, []
    for file in files if named else filter(may_be_config, files):
        try:
            if found := read_config(file, named):
                values[file] = found
        except InputError as error:
            if named or is_named_as_config(file):
                problems.append(error)
    return Configs(values, problems)


def build_logs(
    records: Sequence[Record], configs: Configs, stated: Mapping[str, ConfigValue], scored_split: str | None
) -> tuple[tuple[Log, ...], list[Note]]:
    logs, notes = [], []
    for record in records or [_NO_RECORD]:
        curves = pick(record.series, scored_split)
        loss = curves.train_loss or curves.val_loss
        files = list(_config_files(record, records, configs))
        config, sources, conflicts = merge_config(files, stated, loss.name if loss else "", scored_split)
        readings = {record.name: curves} | {
            f"{record.name}#{rival.val_auc.name}": rival
            for rival in rivals(record.series, curves, scored_split)
            if rival.val_auc
        }
        for name, reading in readings.items():
            roles = tuple((role, series.name) for role, series in reading._asdict().items() if series)
            curve_sources = [Source("curves", record.name, record.format, roles)] if roles else []
            logs.append(Log(name, *reading, record.series, config, (*curve_sources, *sources)))
        notes += conflicts
    return tuple(logs), list(dict.fromkeys(notes))


def _config_files(record: Record, records: Sequence[Record], configs: Configs) -> Iterator[ConfigFile]:
    if record.params:
        name, params = record.params
        yield ConfigFile(name, "MLflow", flatten(name, dict(params)), _PARAMS)
    for file, values in configs.values.items():
        nearness = _shared_depth(file.folder, record.folder)
        if record.folder and any(_shared_depth(file.folder, other.folder) > nearness for other in records):
            continue  # it lies with another run's log
        # `base.yaml` holds defaults, but `baseline.yaml` describes another model.
        is_foreign = has(file.words + (() if nearness else words(file.folder)), "common.other")
        if not is_foreign or "base" in file.words or len(configs.values) == 1:
            distance = _PLAIN if file.stem == "sample_config" else is_foreign - 2 * nearness
            yield ConfigFile(file.name, _FORMATS.get(file.suffix, "INI"), values, distance)


def _shared_depth(first: str, second: str) -> int:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1] != "", pairs)))
