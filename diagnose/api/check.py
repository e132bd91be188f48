"""`diagnose.check`, which turns its keywords into a request."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from diagnose.api.pipeline import Request, diagnose_run
from diagnose.api.report import Report
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import EngineName, FailOn, Language, Options
from diagnose.load.settings import read_tasks
from diagnose.support.validation import Section


def check(
    run: Any,
    baseline: Any = None,
    *,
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

    Raises `InputError`, with the cause and the remedy, where the command would exit with 2.
    """
    given = Section.of_keywords(
        {"tasks": tasks, "policy": policy, "fail_on": fail_on, "lang": lang, "engine": engine}
    )
    request = Request(
        replace(Options.of(**options), tasks=read_tasks(given.section("tasks"))),
        as_path(baseline),
        as_path(given.get("policy", str)) if "policy" in given else None,
        given.choice("fail_on", get_args(FailOn)) if "fail_on" in given else None,
        given.choice("lang", get_args(Language)),
        given.choice("engine", get_args(EngineName)) if "engine" in given else None,
    )
    return diagnose_run(as_path(run), request)


def as_path(source: Any) -> Any:
    if isinstance(source, str) and not source:
        raise InputError("An empty path was given. Name a run folder or a file.")
    return Path(source).expanduser() if isinstance(source, str | os.PathLike) else source
