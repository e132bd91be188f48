"""Name many runs, and find those that are seeds of one recipe."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path

from diagnose.datatypes.log import ConfigValue
from diagnose.load.folder import SETTINGS_NAME, TABLES, File, scan
from diagnose.load.logs import find_configs

Values = Mapping[str, ConfigValue]
_SEPARATORS = "-_.,= /"
_SEED = re.compile(r"(?i)(?:(?:random|rng|manual)[-_]?)?(?:seed|random[-_]?state|种子)[-_= ]?\d+")
_SHORT_SEED = re.compile(r"(?i)(?<![^-_.,= /])(?:s|sd|rs)[-_=]?\d+(?![^-_.,= /])")
_SEED_KEY = re.compile(r"(?i)(?:^|[._/-])(?:seed(?:_everything)?|random_?(?:state|seed))$")
# These say where and when a run was made, or how it ended, and not how it was trained.
_BOOKKEEPING = re.compile(
    r"(?i)(?:^|[._/-])(?:(?:out|output|logs?|logging|save|work|run|model|checkpoint|ckpt|default_root)"
    r"[._]?(?:dir|folder)|(?:out|output|save|log)_?(?:path|file)|(?:run|job|exp|experiment)[._]?(?:name|id)"
    r"|timestamp|(?:start|end)_?time|created(?:_at)?|host(?:name)?|pid|device|gpus?|best_\w+|reported_auc)$"
)


def names_of(paths: Sequence[Path]) -> list[str]:
    """Use each run's own name, with as many of its folders as it takes to tell the runs apart."""
    parts = [_without_suffix(Path(os.path.abspath(path))).parts[1:] for path in paths]  # noqa: PTH100
    while len(parts) > 1 and len({p[-1:] for p in parts}) == 1 and min(map(len, parts)) > 1 < len(set(parts)):
        parts = [p[:-1] for p in parts]  # each run's file is named alike
    for depth in range(1, max(map(len, parts), default=0) + 1):
        # A name that is only a seed takes its folder's name too.
        names = ["/".join(p[-depth - (not _without_seed("".join(p[-depth:]))) :]) for p in parts]
        if len(set(names)) == len(names):
            return names
    return [f"{path.name} ({at})" for at, path in enumerate(paths, 1)]


def _without_suffix(path: Path) -> Path:
    return path.with_name(File(path, path.name).stem or path.name) if path.is_file() else path


def _without_seed(name: str, marks: Sequence[re.Pattern[str]] = (_SEED, _SHORT_SEED)) -> str:
    mark = next((mark for mark in marks if mark.search(name)), None)
    pieces = (piece.strip(_SEPARATORS) for piece in mark.split(name)) if mark else [name]
    return "_".join(filter(None, pieces))


def _seed_of(config: Values) -> tuple[ConfigValue, ...]:
    return tuple(value for key, value in sorted(config.items()) if _SEED_KEY.search(key))


def _settings_of(name: str, config: Values) -> Hashable:
    """Give all of a config that could make it another recipe."""
    own_name = name.rpartition("/")[2]
    return frozenset(
        (
            key,
            ""
            if isinstance(value, str) and own_name in re.split(r"[/\\]", value) and _is_place(key)
            else str(value),
        )
        for key, value in config.items()
        if not (_SEED_KEY.search(key) or _BOOKKEEPING.search(key))
    )


def _is_place(key: str) -> bool:
    return key.lower() in ("name", "id") or key.lower().endswith(("dir", "path", "folder", "out", "output"))


def group_seeds(configs: Mapping[str, Values]) -> dict[str, list[str]]:
    """Group runs, given by name with their configs, into recipes that are named without the seed."""
    groups: dict[tuple[str, Hashable], list[str]] = defaultdict(list)
    for name, config in configs.items():
        if _SEED.search(name):
            groups["name", _without_seed(name)].append(name)
        elif _SHORT_SEED.search(name):  # `s2` may be a stage or a size, which the configs would show
            groups["short", (_without_seed(name), _settings_of(name, config))].append(name)
        elif _seed_of(config):
            groups["config", _settings_of(name, config)].append(name)
        else:
            groups["alone", name].append(name)
    found: list[list[str]] = []
    for (kind, _), names in groups.items():
        found += _by_config(names, configs) if kind == "config" else [names]
    titles = [_title(names) for names in found]
    return {
        title if titles.count(title) == 1 else " + ".join(names): names
        for title, names in zip(titles, found, strict=True)
    }


def _by_config(names: list[str], configs: Mapping[str, Values]) -> list[list[str]]:
    """Two runs with one config and one seed differ in something that the config does not record."""

    def distinct(group: Sequence[str]) -> bool:
        return len({_seed_of(configs[name]) for name in group}) == len(group)

    if distinct(names):
        return [names]
    by_stem: dict[str, list[str]] = defaultdict(list)
    for name in names:
        by_stem[name.rstrip("0123456789")].append(name)
    return [
        part for group in by_stem.values() for part in ([group] if distinct(group) else [[n] for n in group])
    ]


def _title(names: Sequence[str]) -> str:
    if len(names) == 1:
        return _without_seed(names[0], [_SEED]) or names[0]
    if len(stems := {_without_seed(name) for name in names}) == 1 and "" not in stems:
        return stems.pop()
    shared = os.path.commonprefix(list(names))  # noqa: RUF071
    whole_words = re.sub(r"[^-_.,= /]*$", "", shared).rstrip(_SEPARATORS)
    is_numbered = all(name.removeprefix(shared).isdigit() for name in names)
    return (shared.rstrip("0123456789").rstrip(_SEPARATORS) if is_numbered else whole_words) or " + ".join(
        names
    )


def seeds_in(folder: Path) -> list[Path]:
    """List the runs in a folder that holds several seeds of one recipe and no rows of its own."""
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    except OSError:
        return []
    tables = [
        path for path in entries if path.is_file() and File(path, path.name).suffix in TABLES - {".json"}
    ]
    runs = tables or [path for path in entries if path.is_dir()]
    if len(runs) < 2 or folder / SETTINGS_NAME in entries:
        return []
    names = [_without_suffix(path).name for path in runs]
    marks = [_SEED] if tables else [_SEED, _SHORT_SEED]  # `val_s1.csv` is more likely a shard
    marked = [
        (path, name) for path, name in zip(runs, names, strict=True) if _without_seed(name, marks) != name
    ]
    if len(marked) > 1 and (len(marked) == len(runs) or not tables):
        return [path for path, _ in marked] if len({_without_seed(name) for _, name in marked}) == 1 else []
    if tables:
        return []
    configs = {}
    for path in runs:
        found = find_configs(scan(path)).values.values()
        configs[path.name] = {key: value for values in found for key, value in values.items()}
        if not _seed_of(configs[path.name]):
            return []
    return runs if len(group_seeds(configs)) == 1 else []
