"""Print the speed tables as Markdown: `python -m benchmarks.speed --help`."""

import argparse
import multiprocessing
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.speed.timing import COMMAND, best_in_turns, command, contestant, timed

AGREEMENT = 1e-9


def apart(job: Callable[..., Any], *arguments: Any) -> Any:
    """A child's peak memory starts from its parent's, so this process never holds the rows."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


@contextmanager
def written(shape: str, rows: int) -> Iterator[Path]:
    from benchmarks.speed.data import write_shape

    folder = Path(tempfile.mkdtemp(prefix="diagnose-speed-"))
    try:
        apart(write_shape, shape, folder / "run", rows)
        yield folder / "run"
    finally:
        shutil.rmtree(folder)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


@dataclass(frozen=True)
class Race:
    name: str
    ours: str | None  # a contestant, or else the command
    peer_name: str
    peer: str
    target: int
    shape: str = "plain"
    fewer: int = 1  # it has this many times fewer rows than `--rows`
    environment: str = "peers"


RACES = (
    Race("`metrics.auc`", "our_auc", "`scors.roc_auc`", "scors_auc", 10),
    Race("`metrics.gauc`", "our_gauc", "polars", "polars_gauc", 3),
    Race("`metrics.auc_interval`", "our_interval", "pauc", "pauc_interval", 8),
    Race("Plain rows", None, "scikit-learn", "sklearn_script", 2),
    Race("Plain rows", None, "Evidently", "evidently_script", 10, fewer=10, environment="evidently"),
    Race("A full review", None, "scikit-learn", "sklearn_script", 1, "review"),
    Race("A leaderboard of 15 runs", None, "scikit-learn", "sklearn_leaderboard", 1, "leaderboard", 10),
    Race("50 features", None, "deepchecks", "deepchecks_script", 50, "features", 10, "deepchecks"),
)


def peers(options: argparse.Namespace) -> None:
    from benchmarks.speed.data import REVIEWS

    header("Ours", "Rows", "Peer", "Our time", "Its time", "Ratio", "Target", "Our peak memory")
    chosen = [race for race in RACES if options.race in f"{race.name} {race.peer_name}"]
    for (shape, fewer), races in groupby(chosen, lambda race: (race.shape, race.fewer)):
        with written(shape, options.rows // fewer) as run:
            for race in races:
                flags = REVIEWS[shape].options if shape in REVIEWS else {}
                ours = (
                    partial(contestant, sys.executable, race.ours, run)
                    if race.ours
                    else partial(command, run, flags)
                )
                python = options.environments / race.environment / "bin/python"
                new, old = best_in_turns([ours, partial(contestant, python, race.peer, run)], options.rounds)
                if abs(new.value - old.value) > AGREEMENT:
                    raise SystemExit(f"{race.name} gives {new.value}, but {race.peer_name} gives {old.value}")
                times = f"{new.seconds:.3f} s", f"{old.seconds:.2f} s", f"{old.seconds / new.seconds:.1f}x"
                memory = "" if race.ours else f"{new.peak_gb:.2f} GB"
                row(
                    race.name, f"{options.rows // fewer:,}", race.peer_name, *times, f"{race.target}x", memory
                )


def shapes(options: argparse.Namespace) -> None:
    from benchmarks.speed.calls import api_times
    from benchmarks.speed.data import SHAPES

    header(
        "Shape", "The command", "Against plain", "Peak memory", "`check`", "`auc`", "`gauc`", "`auc_interval`"
    )
    plain = None
    for name, shape in SHAPES.items():
        with written(name, options.rows) as run:
            [timing] = best_in_turns([partial(command, run, shape.options)], options.rounds)
            calls = [f"{seconds:.2f} s" for seconds in apart(api_times, name, run, options.rows)]
        plain = plain or timing.seconds
        figures = f"{timing.seconds:.2f} s", f"{timing.seconds / plain:.1f}x", f"{timing.peak_gb:.2f} GB"
        row(name, *figures, *calls, *[""] * (4 - len(calls)))


def sizes(options: argparse.Namespace) -> None:
    header("The command on", "Time", "Peak memory")
    [timing] = best_in_turns([partial(timed, [COMMAND, "--help"])], options.rounds)
    row("`--help`", f"{timing.seconds:.2f} s", f"{timing.peak_gb:.2f} GB")
    for rows in (1000, options.rows // 10, options.rows, options.rows * 10):
        with written("plain", rows) as run:
            [timing] = best_in_turns([partial(command, run)], options.rounds)
        row(f"{rows:,} rows", f"{timing.seconds:.2f} s", f"{timing.peak_gb:.2f} GB")


def main() -> None:
    tables = {table.__name__: table for table in (peers, shapes, sizes)}
    parser = argparse.ArgumentParser(
        description="Time diagnose beside its peers, and check that values agree."
    )
    parser.add_argument("--only", choices=tables, help="print one table")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--race", default="", help="run only the races that have this in their names")
    parser.add_argument("--environments", type=Path, default=".venv", help="holds the peers' environments")
    options = parser.parse_args()
    for name, table in tables.items():
        if options.only in (None, name):
            table(options)


if __name__ == "__main__":
    main()
