"""Write a commented `diagnose.toml` from what was found in a folder."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.log import Log
from diagnose.datatypes.options import SETTINGS, Options
from diagnose.datatypes.roles import ROLES
from diagnose.load.artifacts import Artifacts
from diagnose.load.assemble import read_runs
from diagnose.load.config.facts import FACTS, stated_facts
from diagnose.load.formats.arrays import ArraySet
from diagnose.load.formats.joined import JoinedTable
from diagnose.load.formats.source import RowSource
from diagnose.load.plan import Plan, plan_run
from diagnose.load.rows.reader import LocalReader, RowReader
from diagnose.load.settings import SECTIONS, key_in_file, settings_file
from diagnose.support.files import write_texts

_EXAMPLE_FILES = {
    "validation": "val.csv",
    "sampled": "sampled.csv",
    "training": "train.csv",
    "served": "online.csv",
}


def write_settings(path: Path, flags: Options, reader: RowReader[Any] | None = None) -> Path:
    """Write `diagnose.toml` into a run folder. An existing one is never replaced."""
    target, reader = settings_file(path).path, reader or LocalReader()
    if path.is_file():
        raise InputError(f"{path}: --init describes a folder. Give the folder that holds this file.")
    if os.path.lexists(target):
        raise InputError(f"{target}: it already exists. Edit it, or remove it to start again.")
    flags = replace(flags, set=stated_facts(flags.set, "--set"))
    artifacts = Artifacts(path, reader, flags)
    options = flags.over(artifacts.options)
    plans = plan_run(artifacts, options, has_labels=lambda: None)
    log = read_runs(artifacts, plans, reader)[0].logs[0]
    lines = [
        "# This file describes the run; flags override it. What is commented out is worked out on each run.",
        "# Limits and waivers belong in a policy: diagnose RUN_DIR --policy FILE",
        *_files(plans[0], log),
        *_options(plans, options),
        *_facts(options, log),
        "\n[about]",
        "# Free text for the report's sign-off, under any names.",
        *(_line(name, None, "") for name in ("model", "version", "label_definition")),
    ]
    write_texts({target: "\n".join(lines) + "\n"})
    return target


def _files(plan: Plan, log: Log) -> Iterator[str]:
    yield "\n[files]"
    yield "# A file, a folder, a pattern or a list of them, from this folder. [] turns an artifact off."
    validation = plan.tables["validation"][0]
    apart = {
        key: source
        for key, (source, _) in plan.tables.items()
        if key == "validation" or source is not validation
    }
    for artifact, example in _EXAMPLE_FILES.items():
        yield _line(artifact, _entry(apart[artifact]) if artifact in apart else None, example)
    yield _line(
        "samples", None, [s.name for key, s in apart.items() if key not in _EXAMPLE_FILES] or ["test.csv"]
    )
    yield _line("curves", None, log.name.partition("#")[0].split(" + ") if log.name else "curves.csv")
    configs = [
        source.path for source in log.sources if source.artifact == "config" and source.format != "MLflow"
    ]
    yield _line("config", None, configs or "sample_config.json")


def _options(plans: Sequence[Plan], options: Options) -> Iterator[str]:
    layout, tasks = plans[0].layout, [plan for plan in plans if not plan.is_fused]
    found: dict[str, Any] = {"split": layout.sample and layout.sample.column}
    for role, column in layout.roles:
        found[role] = [*found.get(role, []), column] if ROLES[role].several else column
    for name, value in options.stated().items():
        found[name] = value[0] if name in ROLES and not ROLES[name].several else value
    of_tasks = ("label", "score", "given", "baseline_score") if len(tasks) > 1 else ()
    for section in SECTIONS:
        yield f"\n[{section}]"
        if section == "columns":
            yield '# "none" turns off a column that would be found by its name.'
        for name, setting in SETTINGS.items():
            if setting.section == section and name not in of_tasks:
                example = layout.date_order if name == "date_order" and layout.date_order else setting.example
                yield _line(key_in_file(name), found.get(name), example, setting.help)
    # Fused scores are found only beside tasks that are found too, so those tasks stay commented out.
    mark = "# " * (len(plans) > len(tasks))
    for plan in tasks if of_tasks else ():
        yield f"\n{mark}[tasks.{json.dumps(plan.task.name, ensure_ascii=False)}]"
        stated = {
            **vars(plan.task),
            **{role: column for role, column in plan.layout.roles if role in of_tasks},
        }
        yield from (mark + _line(key, stated[key], None) for key in of_tasks if stated[key])


def _facts(options: Options, log: Log) -> Iterator[str]:
    yield "\n[facts]"
    yield "# A fact stated here overrides the config files."
    found = {fact: value for fact in FACTS if (value := getattr(log.config, fact)) is not None}
    yield from (_line(fact, options.set.get(fact), value) for fact, value in found.items())
    yield f"# Not found: {', '.join(fact for fact in FACTS if fact not in found)}"


def _entry(source: RowSource) -> str | list[str]:
    if isinstance(source, ArraySet) and len(source.files) > 1:
        return [file.name for file in source.files]
    return [side.source.name for side in source.sides] if isinstance(source, JoinedTable) else source.name


def _line(key: str, value: object, example: object, comment: str = "") -> str:
    """A setting or, where it has no value, an example that is commented out."""
    line = f"{key} = {json.dumps(example if value is None else value, ensure_ascii=False)}"
    return ("# " if value is None else "") + line + (f"  # {comment}" if comment else "")
