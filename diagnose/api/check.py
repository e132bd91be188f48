"""`diagnose.check` and `diagnose.compare`, which turn their keywords into a request."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from diagnose.api.leaderboard import Leaderboard, compare_runs, diagnose_runs
from diagnose.api.pipeline import Request
from diagnose.api.report import Report
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import EngineName, FailOn, Language, Options
from diagnose.load.given_logs import GivenLogs
from diagnose.load.settings import read_tasks
from diagnose.support.validation import Section


def check(
    run: Any,
    baseline: Any = None,
    *,
    curves: Any = None,
    config: Any = None,
    tasks: Mapping[str, Mapping[str, str]] | None = None,
    policy: str | os.PathLike[str] | None = None,
    fail_on: FailOn | None = None,
    lang: Language = "en",
    engine: EngineName | None = None,
    **options: Any,
) -> Report:
    """Diagnose a run. Nothing is written until the report is saved.

    `run` and `baseline` are each a run folder, a predictions file, or a DataFrame (pandas, polars, Arrow or
    Spark). Every other keyword is the command's flag of the same name, such as `label`, `group`, `split` or
    `baseline_score`. `set` maps config facts to their values, and `tasks` is as in `diagnose.toml`.

    `curves` and `config` are the run's, as `save_run` takes them or as paths. They serve rows in memory.

    Raises `InputError`, with the cause and the remedy, where the command would exit with 2.
    """
    request = _request(
        baseline, tasks=tasks, policy=policy, fail_on=fail_on, lang=lang, engine=engine, **options
    )
    return diagnose_runs([as_path(run)], replace(request, logs=GivenLogs(curves, config)))


def compare(runs: Iterable[Any] | Mapping[str, Any], baseline: Any = None, **options: Any) -> Leaderboard:
    """Diagnose many runs, and rank them with the seeds of each recipe together.

    `runs` is a list of paths, or a dict from names to paths or DataFrames. `baseline` may be a folder of
    seeds. The other keywords are those of `check`. A run that cannot be read is left out and named.
    """
    request = _request(baseline, **options)
    if isinstance(runs, Mapping):
        return compare_runs({str(name): as_path(run) for name, run in runs.items()}, request)
    if isinstance(runs, str) or not isinstance(runs, Iterable):
        raise InputError(
            'compare takes a list of runs, such as Path("runs").iterdir(). For one run, use check.'
        )
    return compare_runs([as_path(run) for run in runs], request)


def _request(
    baseline: Any,
    *,
    tasks: object = None,
    policy: object = None,
    fail_on: object = None,
    lang: object = "en",
    engine: object = None,
    **options: Any,
) -> Request:
    given = Section.of_keywords(
        {"tasks": tasks, "policy": policy, "fail_on": fail_on, "lang": lang, "engine": engine}
    )
    return Request(
        replace(Options.of(**options), tasks=read_tasks(given.section("tasks"))),
        as_path(baseline),
        as_path(given.get("policy", str)) if "policy" in given else None,
        given.choice("fail_on", get_args(FailOn)) if "fail_on" in given else None,
        given.choice("lang", get_args(Language)),
        given.choice("engine", get_args(EngineName)) if "engine" in given else None,
    )


def as_path(source: Any) -> Any:
    if isinstance(source, str) and not source:
        raise InputError("An empty path was given. Name a run folder or a file.")
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
