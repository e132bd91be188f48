"""Seeded click logs of many shapes, and the run folders that hold them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

Columns = dict[str, Any]
ROWS_A_USER = 20
LEADERBOARD_RUNS = 15


def clicks(rows: int, seed: int = 0, rate_logit: float = -3.42) -> Columns:
    """Shuffled rows, float32 scores, 5% positives, and skewed users whose int64 ids are random."""
    random = np.random.default_rng(seed)
    users = max(rows // ROWS_A_USER, 1)
    activity = random.lognormal(sigma=1.2, size=users)
    user = np.repeat(np.arange(users, dtype=np.int32), random.multinomial(rows, activity / activity.sum()))
    random.shuffle(user)
    logits = (
        random.standard_normal(rows, np.float32) + random.normal(rate_logit, 0.3, users).astype("f4")[user]
    )
    scores = 1 / (1 + np.exp(-logits))
    labels = (random.random(rows, np.float32) < scores).astype(np.int8)
    ids = np.random.default_rng(0).integers(2**62, size=users)
    return {"label": labels, "score": scores, "user_id": ids[user]}


def _random() -> np.random.Generator:
    return np.random.default_rng(7)


def _changed(change: Callable[[Columns, int], Columns]) -> Callable[[int], Columns]:
    def make(rows: int) -> Columns:
        own = clicks(rows)
        return own | change(own, rows)

    return make


def _times(rows: int, start: str) -> Any:
    return np.datetime64(start, "s") + _random().integers(14 * 86_400, size=rows)


def _context(own: Columns, rows: int) -> Columns:
    random = _random()
    return {
        "item_id": random.zipf(1.2, rows) % (rows // 50),
        "timestamp": _times(rows, "2026-03-02"),
        "country": pa.array([f"country {i}" for i in range(20)]).take(random.integers(20, size=rows)),
        "device": pa.array(["phone", "tablet", "desktop"]).take(random.integers(3, size=rows)),
        "position": random.integers(10, size=rows),
    }


def write_table(path: Path, columns: Columns | pa.Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pa.table(columns)
    if path.suffix == ".parquet":
        pyarrow.parquet.write_table(table, path)
    elif path.suffix == ".csv":
        pyarrow.csv.write_csv(table, path)
    else:
        table.to_pandas().to_json(path, orient="records", lines=True)


def _baseline(folder: Path, own: Columns) -> None:
    rows = len(own["label"])
    order = _random().permutation(rows)
    weaker = own | {"score": own["score"] * _random().uniform(0.7, 1, rows).astype(np.float32)}
    write_table(folder.with_name("baseline") / "val.parquet", pa.table(weaker).take(order))


def _training(folder: Path, own: Columns) -> None:
    rows = 10 * len(own["label"])
    random = _random()
    training = {
        "label": random.permutation(np.tile(own["label"], 10)),
        "user_id": random.permutation(np.tile(own["user_id"], 10)),
        "timestamp": _times(rows, "2026-02-15"),
    }
    write_table(folder / "train.parquet", training)


def _four_tasks(rows: int) -> Columns:
    own = clicks(rows)
    logits, tasks = np.log(own["score"] / (1 - own["score"])), {"user_id": own["user_id"]}
    for seed, task in enumerate(("click", "like", "follow", "share")):
        random = np.random.default_rng(seed + 1)
        scores = 1 / (1 + np.exp(-0.8 * logits + 0.7 - 0.6 * random.standard_normal(rows, np.float32)))
        tasks |= {task: (random.random(rows, np.float32) < scores).astype(np.int8), f"{task}_pred": scores}
    return tasks


def applications(rows: int, seed: int = 0) -> Columns:
    """Forty numbers and ten categories, of which the scores use a quarter."""
    random = np.random.default_rng(seed)
    numbers = {f"amount_{at}": random.standard_normal(rows, np.float32) for at in range(40)}
    codes = {f"kind_{at}": random.integers(3 + 5 * at, size=rows) for at in range(10)}
    logits = 0.3 * (sum(list(numbers.values())[:10]) + (codes["kind_0"] == 1) + (codes["kind_1"] < 2)) - 3
    scores = (1 / (1 + np.exp(-logits))).astype(np.float32)
    words = pa.array([f"value {at}" for at in range(50)])
    outcome = {"label": (random.random(rows) < scores).astype(np.int8), "score": scores}
    return outcome | numbers | {name: words.take(values) for name, values in codes.items()}


def _training_features(folder: Path, own: Columns) -> None:
    write_table(folder / "train.parquet", applications(len(own["label"]), seed=1))


def _other_runs(folder: Path, own: Columns) -> None:
    for run in range(1, LEADERBOARD_RUNS):
        noise = np.random.default_rng(run).uniform(1 - run / 20, 1, len(own["label"])).astype(np.float32)
        write_table(
            folder.with_name(f"recipe_{chr(96 + run)}") / "val.parquet", own | {"score": own["score"] * noise}
        )


def _long_curves(folder: Path, own: Columns) -> None:
    steps = np.arange(1, 1_000_001)
    loss = 0.18 + 0.3 * np.exp(-steps / 1e5) + _random().normal(0, 0.01, len(steps))
    write_table(folder / "curves.csv", {"step": steps, "train_loss": loss, "val_loss": loss + 0.01})


@dataclass(frozen=True)
class Shape:
    columns: Callable[[int], Columns] = clicks
    file: str = "val.parquet"
    beside: Callable[[Path, Columns], None] | None = None  # writes other artifacts
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def changes_arrays(self) -> bool:
        """Whether the functions of `diagnose.metrics` see anything that the plain shape lacks."""
        return self.file == "val.parquet" and not (self.beside or self.options or self.columns is _four_tasks)


SHAPES = {
    "plain": Shape(),
    "float64 scores": Shape(
        _changed(lambda own, n: {"score": own["score"] * (1 - 1e-7 * _random().random(n))})
    ),
    "string ids": Shape(_changed(lambda own, n: {"user_id": pa.array(own["user_id"]).cast(pa.string())})),
    "row weights": Shape(_changed(lambda own, n: {"weight": _random().gamma(2, size=n)})),
    "50% positives": Shape(lambda rows: clicks(rows, rate_logit=0)),
    "heavy ties": Shape(_changed(lambda own, n: {"score": own["score"].round(2)})),
    "one giant group": Shape(_changed(lambda own, n: {"user_id": np.zeros(n, np.int64)})),
    "groups of two": Shape(_changed(lambda own, n: {"user_id": _random().permutation(n) // 2 * 7919})),
    "CSV": Shape(file="val.csv"),
    "JSON Lines": Shape(file="val.jsonl"),
    "a baseline": Shape(
        _changed(lambda own, n: {"row_id": np.arange(n)}), beside=_baseline, options={"baseline": "baseline"}
    ),
    "items, time, 3 slices": Shape(_changed(_context), options={"slice": ["country", "device", "position"]}),
    "10x training rows": Shape(
        _changed(lambda own, n: {"timestamp": _times(n, "2026-03-02")}), beside=_training
    ),
    "a million steps": Shape(beside=_long_curves),
    "four tasks": Shape(_four_tasks),
}
# These are raced against a peer, and not against the plain shape.
REVIEWS = {
    "review": Shape(
        _changed(lambda own, n: _context(own, n) | {"row_id": np.arange(n)}),
        beside=_baseline,
        options={"baseline": "baseline", "slice": ["country", "device", "position"]},
    ),
    "features": Shape(applications, beside=_training_features),
    "leaderboard": Shape(beside=_other_runs),
}


def write_shape(name: str, folder: Path, rows: int) -> None:
    shape = (SHAPES | REVIEWS)[name]
    own = shape.columns(rows)
    write_table(folder / shape.file, own)
    if shape.beside:
        shape.beside(folder, own)
