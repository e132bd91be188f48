"""Many runs: each goes the one way through by itself, and then their recipes are ranked."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from diagnose.api.pipeline import Request, Stage, choose_engine, diagnose_on, diagnose_run, open_engine
from diagnose.api.report import Report
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.table import Table
from diagnose.judge import judge, load_policy
from diagnose.judge.leaderboard import Board, Line, Runs, rank_recipes
from diagnose.judge.result import Result
from diagnose.load import Layout, LocalReader, RowSource
from diagnose.load.folder import File
from diagnose.load.quoting import without_contents
from diagnose.load.recipes import group_seeds, names_of, seeds_in
from diagnose.render import leaderboard as render
from diagnose.support.files import REPORT_NAME


class Leaderboard(Report):
    """What `diagnose.compare` found. As a `Report`, it is the best recipe's."""

    def __init__(self, board: Board, inputs: Iterable[Path] = ()) -> None:
        super().__init__(board.lines[0].results, inputs)
        self._board = board

    @property
    def runs(self) -> Sequence[Line]:
        """The recipes, best first."""
        return self._board.lines

    @property
    def reports(self) -> dict[str, Report]:
        """Each recipe has a report: that of its worst seed by verdict, and otherwise of its middle one."""
        return {line.name: Report(line.results, self._inputs) for line in self.runs}

    @property
    def winner_is_clear(self) -> bool | None:
        """Whether the best recipe can be told from every other. It is None where there is no other."""
        return self._board.winner_is_clear

    def to_dict(self) -> dict[str, Any]:
        return render.to_dict(self._board)

    def to_html(self) -> str:
        return render.to_html(self._board)

    def to_markdown(self) -> str:
        return render.to_markdown(self._board)

    def to_text(self, *, colour: bool = False, width: int = 100) -> str:
        return render.to_terminal(self._board, colour=colour, width=width)

    def __repr__(self) -> str:
        return f"<Leaderboard of {len(self.runs)} recipes, best {self.runs[0].name!r}, {self.verdict}>"


class _KeepingReader(LocalReader):
    """Reads the rows under some paths only once, since every run is compared with the same baseline."""

    def __init__(self) -> None:
        self._paths: list[Path] = []
        self._kept: dict[tuple[File, ...], tuple[object, Callable[[Layout], Table]]] = {}

    def keep(self, *sources: Any) -> None:
        self._paths = [source.resolve() for source in sources if isinstance(source, Path)]
        self._kept = {files: kept for files, kept in self._kept.items() if self._is_kept(files)}

    def _is_kept(self, files: Sequence[File]) -> bool:
        return bool(files) and any(map(files[0].path.resolve().is_relative_to, self._paths))

    def read(self, source: RowSource, *how: Any) -> Callable[[Layout], Table]:
        if not self._is_kept(source.files):
            return super().read(source, *how)
        if source.files not in self._kept or self._kept[source.files][0] != (source.name, how):
            self._kept[source.files] = (source.name, how), super().read(source, *how)
        return self._kept[source.files][1]


def baseline_seeds(request: Request) -> list[Path]:
    return seeds_in(request.baseline) if isinstance(request.baseline, Path) else []


def _named(
    sources: Sequence[Any] | Mapping[str, Any], baseline: Sequence[Any]
) -> tuple[dict[str, Any], list[str]]:
    """Name the runs, and apart from them those that are the baseline.

    A folder of seeds stands for the runs in it, and a path that repeats counts once.
    """
    if isinstance(sources, Mapping):
        own = [name for name, source in sources.items() if _is_among(source, baseline)]
        named = {
            name if seed is source else f"{name}/{seed.name}": seed
            for name, source in sources.items()
            if name not in own
            for seed in (isinstance(source, Path) and seeds_in(source)) or [source]
        }
        return named, own
    if not all(isinstance(source, Path) for source in sources):
        raise InputError('A DataFrame has no name. Give the runs as a dict, such as {"wide_seed1": frame}.')
    others = [path for path in sources if path.name != REPORT_NAME and not _is_among(path, baseline)]
    paths = {seed.resolve(): seed for path in others for seed in seeds_in(path) or [path]}
    runs = [path for path in paths.values() if not _is_among(path, baseline)]
    own = [path.resolve().name for path in (*sources, *paths) if _is_among(path, baseline)]
    return dict(zip(names_of(runs), runs, strict=True)), own


def _cause(error: InputError, *sources: Any) -> str:
    """A report holds no cell of a file and no path outside a run."""
    text = without_contents(str(error))
    for source in sources:
        if isinstance(source, Path):
            for spelt in (str(source.resolve()), os.path.abspath(source), str(source)):  # noqa: PTH100
                text = re.sub(rf"(?<!\S){re.escape(spelt)}", lambda _: source.resolve().name, text)  # noqa: B023
    return text


def diagnose_runs(sources: Sequence[Any], request: Request, on_stage: Stage = lambda stage: None) -> Report:
    """One run gives its report. Several, or a baseline with several seeds, give a leaderboard."""
    if len(sources) == 1 and not baseline_seeds(request):
        return diagnose_run(sources[0], request, on_stage)
    is_frame = len(sources) == 1 and not isinstance(sources[0], Path)
    return compare_runs({"DataFrame": sources[0]} if is_frame else sources, request, on_stage)


def compare_runs(
    sources: Sequence[Any] | Mapping[str, Any], request: Request, on_stage: Stage = lambda stage: None
) -> Leaderboard:
    policy, seeds = load_policy(request.policy), baseline_seeds(request)
    named, own = _named(sources, [request.baseline, *seeds])
    request = replace(request, engine=choose_engine(request.engine, *named.values(), request.baseline))
    baseline, *other_seeds = seeds or [request.baseline]
    notes = [Note("is_baseline", {"names": ", ".join(own)})] * bool(own)
    keeping, inputs = _KeepingReader(), set[Path]()

    def diagnose(name: str, source: Any, against: Any) -> list[Result]:
        """The rows of one run are let go before the next is read."""
        with open_engine(request.engine, source, against) as (reader, backend):
            reader = keeping if request.engine == "local" else reader
            results, read = diagnose_on(
                source, against, request, policy, reader, backend, lambda stage: None, True
            )
        inputs.update(read)
        if not results[0].sketches:
            raise InputError("it has no labels, so it cannot be ranked. Check it by itself.")
        whole = {"baseline_name": request.baseline.resolve().name} if seeds else {}
        return [replace(result, name=name, **whole) for result in results]

    on_stage("measure")
    runs: dict[str, Sequence[Result]] = {}
    against_seeds: dict[str, Sequence[Result]] = {}
    errors = []
    for name, source in named.items():
        # One run is compared with every seed of the baseline, which places those seeds for all runs.
        places_seeds = bool(seeds) and not against_seeds
        keeping.keep(baseline, *[source] * places_seeds)
        try:
            runs[name] = diagnose(name, source, baseline)
        except InputError as error:
            errors.append(f"{name}: {error}")
            cause = _cause(error, source, baseline).removeprefix(f"{name}: ")
            notes.append(Note("run_left_out", {"name": name, "cause": cause}, problem=True))
        else:
            against_seeds |= {baseline.name: runs[name]} if places_seeds else {}
            for seed in other_seeds * places_seeds:
                try:
                    against_seeds[seed.name] = diagnose(name, source, seed)
                except InputError as error:
                    raise InputError(f"{seed}: {error}") from error
    if not runs:
        cause = errors[0] if errors else "Name some runs apart from the baseline."
        raise InputError(f"No run could be ranked. {cause}")
    runs = _on_one_task(runs, notes)
    groups = group_seeds({name: tasks[0].facts.config_values for name, tasks in runs.items()})
    recipes = {recipe: {name: runs[name] for name in names} for recipe, names in groups.items()}
    judge_again = partial(judge, policy=policy, lang=request.lang, fail_on=request.fail_on)
    return Leaderboard(rank_recipes(recipes, against_seeds, notes, judge_again), inputs)


def _is_among(source: Any, others: Sequence[Any]) -> bool:
    paths = {other.resolve() for other in others if isinstance(other, Path)}
    return source.resolve() in paths if isinstance(source, Path) else any(source is one for one in others)


def _on_one_task(runs: Runs, notes: list[Note]) -> dict[str, Sequence[Result]]:
    """Put the commonest first task first in every run. Runs with one task each may name it as they like."""
    if all(len(tasks) == 1 for tasks in runs.values()):
        return dict(runs)
    task = Counter(tasks[0].task for tasks in runs.values()).most_common(1)[0][0]
    led = {name: sorted(tasks, key=lambda result: result.task != task) for name, tasks in runs.items()}
    lacking = [name for name, tasks in led.items() if tasks[0].task != task or not tasks[0].sketches]
    notes += [Note("lacks_task", {"name": name, "task": task}, problem=True) for name in lacking]
    return {name: tasks for name, tasks in led.items() if name not in lacking}
