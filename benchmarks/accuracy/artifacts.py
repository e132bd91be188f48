"""Healthy optional artifacts for a draft, and the writing of its folder."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import diagnose
from benchmarks.accuracy.curves import random_curves
from benchmarks.accuracy.world import DAY, Array, Columns, Draft
from diagnose import metrics


def set_curves(draft: Draft, **changes: Any) -> None:
    draft.curves = replace(draft.curves or random_curves(draft.rng), **changes)


def use_raw_scores(draft: Draft, loss: str) -> None:
    draft.scores = draft.logits
    draft.config["loss"] = loss


def show_regions(draft: Draft) -> None:
    draft.shown.add("region")
    draft.options["slice"] = ["region"]


def training_rows(draft: Draft) -> Columns:
    """Earlier rows of the same users and items, at the same rate of positives."""
    if "train" not in draft.tables:
        rows = len(draft.labels)
        draft.tables["train"] = {
            "row_id": np.arange(rows),
            "user_id": draft.rng.permutation(draft.columns["user_id"]),
            "item_id": draft.rng.permutation(draft.columns["item_id"]),
            "timestamp": draft.columns["timestamp"] - draft.world.days * DAY,
            "label": (draft.rng.random(rows) < draft.scores.mean()).astype(np.int8),
        }
    return draft.tables["train"]


def thin_training_negatives(draft: Draft, keep_rate: float) -> None:
    train = training_rows(draft)
    kept = (train["label"] == 1) | (draft.rng.random(len(train["label"])) < keep_rate)
    draft.tables["train"] = {name: column[kept] for name, column in train.items()}


def sample_negatives(draft: Draft, chances: Array) -> None:
    """Sampled evaluation rows: every positive, and each negative at its chance."""
    draft.tables["sampled"] = draft.rows_of((draft.labels == 1) | (draft.rng.random(len(chances)) < chances))


def serve(draft: Draft, scores: Array) -> None:
    draft.shown.add("row_id")
    draft.tables["online"] = {"row_id": draft.columns["row_id"], "score": scores}


def add_random_artifacts(draft: Draft) -> None:
    """So that every rule has its chance to raise a false alarm, or to be named ahead of the real cause."""
    rng = draft.rng
    chances = {"user_id": 0.8, "item_id": 0.5, "timestamp": 0.5, "row_id": 0.5}
    draft.shown |= {column for column, chance in chances.items() if rng.random() < chance}
    if rng.random() < 0.4:
        show_regions(draft)
    if rng.random() < 0.7:
        set_curves(draft)
    if rng.random() < 0.5:
        draft.config |= {"loss": "bce", "batch_size": 1024}
    if rng.random() < 0.3:
        training_rows(draft)


def write_and_check(draft: Draft, folder: Path) -> diagnose.Report:
    run, baseline = folder / "run", folder / "baseline"
    for name, columns in {"val": draft.columns, **draft.tables}.items():
        _write_table(run / f"{name}.parquet", columns, draft.shown)
    if draft.curves:
        scored = ~np.isnan(draft.scores)
        curves = draft.curves.draw(metrics.auc(draft.labels[scored], draft.scores[scored]), draft.rng)
        pyarrow.csv.write_csv(pa.table(curves), run / "curves.csv")
    if draft.config:
        (run / "sample_config.json").write_text(json.dumps(draft.config), encoding="utf-8")
    if draft.baseline is None:
        return diagnose.check(run, **draft.options)
    _write_table(
        baseline / "val.parquet",
        draft.baseline_rows or draft.columns | {"score": draft.baseline},
        draft.shown,
    )
    return diagnose.check(run, baseline=baseline, **draft.options)


def _write_table(path: Path, columns: Columns, shown: set[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    table = pa.table({name: column for name, column in columns.items() if name in shown})
    pyarrow.parquet.write_table(table, path, compression="none", use_dictionary=False)
