"""Print the Spark table as Markdown: `python -m benchmarks.spark --help`."""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from benchmarks.spark.standalone import Standalone, standalone
from benchmarks.speed.__main__ import header, row
from benchmarks.speed.data import write_shape, write_table

# The last of each shape is the peer.
CONTESTANTS = {
    "plain": {"ours": "`check(DataFrame)`", "ours_from_folder": "`check(run_dir)`", "mllib": "MLlib"},
    "review": {"our_review": "A full review", "mllib_for_both": "MLlib, both models"},
}
ROWS_A_PART = 2_500_000
ROUNDING = 1e-9


def write_run(run: Path, shape: str, rows: int) -> None:
    write_shape(shape, run, rows)
    for whole in run.parent.glob("*/val.parquet"):
        for number, batch in enumerate(parquet.ParquetFile(whole).iter_batches(ROWS_A_PART)):
            write_table(whole.with_name("val") / f"part-{number:05}.parquet", pa.table(batch))
        whole.unlink()


def timed(cluster: Standalone, name: str, run: Path) -> dict[str, float]:
    words = [sys.executable, Path(__file__).with_name("contestants.py"), name, run]
    done = subprocess.run(words, env=cluster.environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    events = cluster.events()
    tasks = [event["Task Metrics"] for event in events if "Task Metrics" in event]
    return json.loads(done.stdout.splitlines()[-1]) | {
        "jobs": sum(event["Event"] == "SparkListenerJobStart" for event in events) - 2,  # less the warm-up
        "shuffled": sum(task["Shuffle Write Metrics"]["Shuffle Bytes Written"] for task in tasks),
    }


def race(cluster: Standalone, run: Path, shape: str, rows: int, rounds: int) -> None:
    names = CONTESTANTS[shape]
    turns = [{name: timed(cluster, name, run) for name in names} for _ in range(rounds)]
    best = {name: min((turn[name] for turn in turns), key=lambda own: own["seconds"]) for name in names}
    peer = best[list(names)[-1]]
    for name, own in best.items():
        auc_miss, gauc_miss = (abs(own[figure] - peer[figure]) for figure in ("auc", "gauc"))
        if auc_miss > own.get("bound", 0) + ROUNDING or gauc_miss > ROUNDING:
            raise SystemExit(f"{name} gives {own}, but MLlib gives {peer}")
        row(
            f"{rows:,}",
            names[name],
            f"{own['seconds']:.1f} s",
            f"{own['seconds'] / peer['seconds']:.2f}",
            f"{own['python_gb']:.2f} + {own['java_gb']:.2f} GB",
            own["jobs"],
            f"{own['shuffled'] / rows:.1f}",
            f"{auc_miss:.0e} ({own['bound']:.0e})" if "bound" in own else "",
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Time the Spark engine beside MLlib, and check that values agree."
    )
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000_000, 100_000_000])
    parser.add_argument("--shapes", choices=CONTESTANTS, nargs="+", default=list(CONTESTANTS))
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    columns = "Driver memory, Python + Java", "Jobs", "Shuffled bytes a row", "AUC off by (bound)"
    header("Rows", "Job", "Time", "Against MLlib", *columns)
    with tempfile.TemporaryDirectory(prefix="diagnose-spark-") as name:
        folder = Path(name)
        with standalone(folder / "cluster", {"spark.executor.memory": "4g"}) as cluster:
            for shape, rows in product(options.shapes, options.rows):
                write_run(run := folder / f"{shape}-{rows}" / "run", shape, rows)
                race(cluster, run, shape, rows, options.rounds)


if __name__ == "__main__":
    main()
