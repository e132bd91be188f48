"""The one way through: load, measure, judge."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from diagnose.api.report import Report
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import EngineName, FailOn, Language, Options
from diagnose.datatypes.run import Run
from diagnose.engine.backend import LocalBackend
from diagnose.engine.base import Backend, is_spark_frame
from diagnose.judge import Policy, judge, load_policy
from diagnose.judge.result import Result
from diagnose.load import LocalReader, RowReader, load
from diagnose.load.given_logs import GivenLogs
from diagnose.measure import Measured, measure
from diagnose.measure.baseline import require_two_models
from diagnose.measure.fused import settle_fused
from diagnose.measure.sketches import with_buckets
from diagnose.support.paths import without_paths

Stage = Callable[[str], None]
Diagnosed = tuple[list[Result], list[Path]]  # each task's result, and the files that were read


@dataclass(frozen=True)
class Request:
    """All that the user asked for, apart from the run itself and the outputs."""

    options: Options = field(default_factory=Options)
    baseline: Any = None
    policy: Path | None = None
    fail_on: FailOn | None = None
    lang: Language = "en"
    engine: EngineName | None = None
    logs: GivenLogs = field(default_factory=GivenLogs)


def diagnose_run(source: Any, request: Request, on_stage: Stage = lambda stage: None) -> Report:
    policy = load_policy(request.policy)  # first, since a mistake in it should not wait for the rows
    request = replace(request, engine=choose_engine(request.engine, source, request.baseline))
    with open_engine(request.engine, source, request.baseline) as (reader, backend):
        return Report(*diagnose_on(source, request.baseline, request, policy, reader, backend, on_stage))


def diagnose_on(
    source: Any,
    against: Any,
    request: Request,
    policy: Policy,
    reader: RowReader[Any],
    backend: Backend[Any],
    on_stage: Stage,
    sketched: bool = False,
) -> Diagnosed:
    """`against` is the request's baseline, or one of its seeds. A leaderboard needs its runs `sketched`."""

    def read(follows_switches: bool) -> tuple[Diagnosed, list[str]]:
        on_stage("read")
        loaded = load(source, against, request.options, reader, follows_switches, request.logs)
        on_stage("measure")
        pairs, switches = list(loaded.pairs), list(loaded.switches)
        if "score_kind" not in request.options.set and any(_says_raw(run) for run, _ in pairs):
            switches.append("calibration")
            pairs = pairs if follows_switches else [(_without_raw(run), baseline) for run, baseline in pairs]
        notes = (
            []
            if follows_switches
            else [Note("switch_ignored", {"switches": ", ".join(switches)}, problem=True)]
        )
        if sketched:
            pairs = [(with_buckets(backend, run), old and with_buckets(backend, old)) for run, old in pairs]
        settled = settle_fused(backend, pairs)
        pairs = [pair for pair, _ in settled]
        measured = [_excused(measure(backend, *pair), works) for pair, works in settled]
        compared = [one for one, (_, baseline) in zip(measured, pairs, strict=True) if baseline]
        require_two_models([one.is_the_baseline for one in compared], pairs[0][0].name)
        results = [
            _result(one, *pair, policy, request, notes) for one, pair in zip(measured, pairs, strict=True)
        ]
        inputs = [path for pair in pairs for run in pair if run for path in run.inputs]
        inputs += [
            path.resolve() for path in (request.policy, *(r.path for r in policy.rules.values())) if path
        ]
        return (results, inputs), switches

    found, switches = read(follows_switches=True)
    # A run folder may turn things off, but never so as to open the gate.
    if switches and Report(*found).gate_passes and (request.fail_on or policy.fail_on) != "never":
        with suppress(InputError):  # the run cannot be read without them
            strict = read(follows_switches=False)[0]
            found = found if Report(*strict).gate_passes else strict
    return found


@contextmanager
def open_engine(name: EngineName | None, *sources: Any) -> Iterator[tuple[RowReader[Any], Backend[Any]]]:
    if name != "spark":
        yield LocalReader(), LocalBackend()
        return
    from diagnose.spark import on_spark

    with on_spark([source for source in sources if is_spark_frame(source)]) as engine:
        yield engine


def choose_engine(asked: EngineName | None, *sources: Any) -> EngineName:
    if not any(map(is_spark_frame, sources)):
        return asked or "local"
    if asked == "local":
        raise InputError("A Spark DataFrame is measured on Spark. Leave out engine, or give frame.toArrow().")
    return "spark"


def _excused(measured: Measured, serves_other_tasks: bool) -> Measured:
    data = replace(measured.facts.data, serves_other_tasks=serves_other_tasks)
    return replace(measured, facts=replace(measured.facts, data=data))


def _says_raw(run: Run[Any]) -> bool:
    return not run.score_is_fused and any(log.config.score_kind == "raw" for log in run.logs)


def _without_raw(run: Run[Any]) -> Run[Any]:
    logs = tuple(replace(log, config=replace(log.config, score_kind=None)) for log in run.logs)
    return replace(run, logs=logs) if _says_raw(run) else run


def _result(
    measured: Measured,
    run: Run[Any],
    baseline: Run[Any] | None,
    policy: Policy,
    request: Request,
    notes: list[Note],
) -> Result:
    result = Result(
        name=run.name,
        task=run.task,
        facts=measured.facts,
        outcome=judge(measured.facts, policy, lang=request.lang, fail_on=request.fail_on),
        lang=request.lang,
        sources=(*run.sources, *measured.log.sources),
        notes=tuple(
            dict.fromkeys((*notes, *run.notes, *(baseline.notes if baseline else ()), *measured.notes))
        ),
        baseline_name=baseline.name if baseline else None,
        baseline_sources=baseline.sources if baseline else (),
        command=_command(run, request),
        engine=request.engine or "local",
        sketches=measured.sketches,
    )
    return without_paths(result)


def _command(run: Run[Any], request: Request) -> str:
    """Paths are reduced to their own names, since a report leaves the machine."""
    is_path = isinstance(request.baseline, Path)
    settings = {
        "--baseline": request.baseline.resolve().name
        if is_path
        else None
        if request.baseline is None
        else "DataFrame",
        "--policy": request.policy and request.policy.name,
        "--fail-on": request.fail_on,
        "--lang": None if request.lang == "en" else request.lang,
        "--engine": None if request.engine == "local" else request.engine,
    }
    baseline, *others = ([flag, str(value)] if value else [] for flag, value in settings.items())
    return shlex.join(
        ["diagnose", run.name, *baseline, *request.options.flags(), *(w for pair in others for w in pair)]
    )
