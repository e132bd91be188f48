"""Give each training log the config files that belong to it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import ConfigValue, Log, Series
from diagnose.datatypes.note import Note
from diagnose.datatypes.source import Source
from diagnose.load.config.facts import ConfigFile, ScoredRows, merge_config
from diagnose.load.config.files import flatten, is_named_as_config, may_be_config, read_config
from diagnose.load.curves.pick import UNNAMED_METRIC, auc_rank, is_fold_mean, pick, rivals, unproved
from diagnose.load.curves.record import Record
from diagnose.load.curves.resumed import VERSION
from diagnose.load.folder import PRINTED, UNREAD, File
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
_MOST_NAMED = 3
_NO_RECORD = Record("", "", "", (), {})
_GIVEN, _PLAIN, _PARAMS = -1001, -1000, -999  # nearer than any folder


@dataclass(frozen=True)
class Configs:
    values: Mapping[File, dict[str, ConfigValue]]
    problems: Sequence[InputError]
    given: dict[str, ConfigValue] = field(default_factory=dict)  # passed in memory


def find_configs(files: Sequence[File], named: bool = False) -> Configs:
    values, problems = {}, []
    for file in files if named else filter(may_be_config, files):
        try:
            if found := read_config(file, named):
                values[file] = found
        except InputError as error:
            if named or is_named_as_config(file):
                problems.append(error)
    problems += [
        InputError(
            f"{file.name}: this kind of config is not read. State its facts with --set, such as "
            "--set loss=softmax, or save them as JSON or YAML."
        )
        for file in files
        if file.suffix in UNREAD - {".wandb"} and not named
    ][:_MOST_NAMED]
    return Configs(values, problems)


def build_logs(
    records: Sequence[Record], configs: Configs, stated: Mapping[str, ConfigValue], scored: ScoredRows
) -> tuple[tuple[Log, ...], list[Note]]:
    logs: list[Log] = []
    notes = []
    for record, files in _with_config_files(records or [_NO_RECORD], configs):
        series = _with_metric_names(record.series, files)
        curves = pick(series, scored.split)
        loss = curves.train_loss or curves.val_loss
        config, sources, conflicts = merge_config(files, stated, loss.name if loss else "", scored)
        held_out = curves.val_auc or curves.val_loss
        is_by_fold = (len(records) > 1 and "fold" in words(record.name)) or (
            held_out is not None and is_fold_mean(held_out.name, series)
        )
        left_out = Note("figures_left_out", {"name": record.name, "n": record.left_out})
        guesses = unproved(series, curves)
        for reading in (curves, *rivals(series, curves, scored.split), *guesses):
            if reading is curves or reading.val_auc:
                name = record.name + (
                    f"#{reading.val_auc.name}" if reading.val_auc and reading is not curves else ""
                )
                roles = tuple((role, found.name) for role, found in reading._asdict().items() if found)
                curve_sources = [Source("curves", record.name, record.format, roles)] if roles else []
                log = Log(
                    name,
                    *reading,
                    series,
                    config,
                    (*curve_sources, *sources),
                    (left_out,) * bool(record.left_out),
                )
                is_guess = bool(guesses) and reading is not curves
                logs.append(replace(log, cross_validated=is_by_fold, unproved=is_guess))
        notes += conflicts
    return tuple(logs), list(dict.fromkeys(notes))


def _with_metric_names(logged: Mapping[str, Series], files: Sequence[ConfigFile]) -> Mapping[str, Series]:
    """RecBole and CatBoost log a figure without its name, which their settings give."""
    if not any(map(UNNAMED_METRIC.fullmatch, logged)):
        return logged
    farthest_first = sorted(files, key=lambda file: -file.distance)
    settings = {k.rpartition(".")[2]: str(v) for file in farthest_first for k, v in file.values.items()}
    metric = settings.get("valid_metric") or settings.get("eval_metric") or settings.get("loss_function")
    found = {name: s for name, s in logged.items() if not (metric and UNNAMED_METRIC.fullmatch(name))}
    for name in logged.keys() - found.keys():
        renamed = f"{name.removesuffix('_score').replace('Vaild', 'valid')} {metric}"
        if not (auc_rank(renamed) is not None and pick(found).val_auc):
            found[renamed] = replace(logged[name], name=renamed)
    return found


def _with_config_files(
    records: Sequence[Record], configs: Configs
) -> Iterator[tuple[Record, list[ConfigFile]]]:
    logs = {file for record in records for file in record.files}
    # Every folder that holds a log or leads to one. A config belongs to the logs under the deepest such.
    leads = {
        "/".join(steps[:n]) for r in records for steps in [r.folder.split("/")] for n in range(len(steps) + 1)
    }
    if any(VERSION.fullmatch(record.folder) for record in records):  # even a version with no log is a run
        leads |= {file.folder for file in configs.values if VERSION.fullmatch(file.folder)}
    owners = {file: _deepest_among(file.folder, leads) for file in configs.values}
    for record in records:
        files = [ConfigFile("config", "Python", configs.given, _GIVEN)] if configs.given else []
        if record.params:
            name, params = record.params
            files.append(ConfigFile(name, "MLflow", flatten(name, dict(params)), _PARAMS))
        for file, owner in owners.items():
            if record.folder and owner and not f"{record.folder}/".startswith(f"{owner}/"):
                continue  # it lies with another run's log
            if file in logs and file.suffix in PRINTED:  # settings printed in a log are that log's alone
                files += [ConfigFile(file.name, "text", configs.values[file], _PARAMS)] * (
                    file in record.files
                )
                continue
            nearness = _shared_depth(file.folder, record.folder)
            # `base.yaml` holds defaults, but `baseline.yaml` describes another model.
            is_foreign = has(file.words + (() if nearness else words(file.folder)), "common.other")
            if not is_foreign or "base" in file.words or len(configs.values) == 1:
                distance = _PLAIN if file.stem == "sample_config" else is_foreign - 2 * nearness
                files.append(
                    ConfigFile(file.name, _FORMATS.get(file.suffix, "INI"), configs.values[file], distance)
                )
        yield record, files


def _deepest_among(folder: str, folders: set[str]) -> str:
    while folder and folder not in folders:
        folder = folder.rpartition("/")[0]
    return folder


def _shared_depth(first: str, second: str) -> int:
    pairs = zip(first.split("/"), second.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1] != "", pairs)))
