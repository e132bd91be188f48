"""Series from JSON: Keras's history, the boosters' results, CatBoost's log and Hugging Face's state."""

from collections import defaultdict
from typing import Any

import numpy as np

from diagnose.datatypes.log import Series
from diagnose.load.curves.pick import is_curve_name
from diagnose.load.curves.record import Axis, make_series, with_hidden_nans
from diagnose.load.curves.tables import axis_of, holds_curves, series_by_run
from diagnose.load.formats.records import from_values, json_columns
from diagnose.support import arrow


def read_document(name: str, document: Any) -> tuple[str, dict[str, dict[str, Series]]]:
    """The format of a parsed JSON log, and the series of each run in it."""
    if isinstance(document, dict) and isinstance(document.get("log_history"), list):
        return "Hugging Face", {"": hugging_face_series(name, document["log_history"])}
    if isinstance(document, dict) and {"meta", "iterations"} <= document.keys():
        return "CatBoost", {"": _catboost(document)}
    if isinstance(document, dict) and {"verdict", "findings"} <= document.keys():  # our own result
        return "JSON", {}
    return "JSON", _lists(name, json_columns(document))


def hugging_face_series(name: str, history: list[dict[str, Any]]) -> dict[str, Series]:
    """The entry with `train_runtime` sums training up. What follows is a later look at the final model."""
    end = max((at for at, entry in enumerate(history) if "train_runtime" in entry), default=len(history))
    resumed = any("loss" in entry for entry in history[end:])
    entries = [entry for entry in history if "train_runtime" not in entry]
    during = _lists(
        name, json_columns(entries if resumed else [e for e in history[:end] if "train_runtime" not in e])
    )
    found = _lists(name, json_columns(entries)).get("", {}) | during.get("", {})
    return with_hidden_nans(found, is_hugging_face=True)


def _catboost(document: dict[str, Any]) -> dict[str, Series]:
    meta, found = document["meta"], {}
    for side in ("learn", "test"):
        for part in meta[f"{side}_sets"]:
            rounds = [entry for entry in document["iterations"] if part in entry]
            for at, metric in enumerate(meta[f"{side}_metrics"]):
                # With `metric_period`, rounds in between hold only some of the metrics.
                full = [entry for entry in rounds if len(entry[part]) == len(meta[f"{side}_metrics"])]
                name = f"{part}/{metric['name']}"
                steps = [entry["iteration"] for entry in full]
                found[name] = make_series(name, "step", steps, [float(entry[part][at]) for entry in full])
    return found


def _lists(name: str, columns: dict[str, list[Any]]) -> dict[str, dict[str, Series]]:
    """Lists of one length make a table, unless they sit beside a list of steps of their own."""
    if not any(is_curve_name(key) or key.endswith("value") for key in columns):
        return {}
    owners = {key.rpartition(".")[0] for key in columns if axis_of(key)}
    tables: dict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    for key, values in columns.items():
        if all(isinstance(value, list | tuple) and len(value) == 2 for value in values):
            places, logged = zip(*values, strict=True)
            tables[key, len(values)] = {"step": from_values(places), key: from_values(logged)}
        else:
            owner = key.rpartition(".")[0]
            tables[owner if owner in owners else "", len(values)][key] = from_values(values)
    longest = max(length for _, length in tables)
    is_nested = all("." in key for key in columns)  # as the boosters nest metrics under sets
    beside_epochs = any(
        axis_of(key) for (_, length), table in tables.items() if length < longest for key in table
    )
    axis: Axis = "step" if is_nested or beside_epochs else "epoch"
    first = 0 if any(key.startswith("validation_") for key in columns) else 1  # XGBoost counts from 0
    runs: dict[str, dict[str, Series]] = defaultdict(dict)
    for (_, length), lists in tables.items():
        if not any(map(axis_of, lists)):
            # A shorter list was logged every few epochs.
            every = longest // length
            counted = [
                found for key, found in columns.items() if axis_of(key) == axis and len(found) == longest
            ]
            steps = np.asarray(counted[0], float) if counted else np.arange(first, first + longest)
            lists[axis] = arrow.from_numpy(steps[every - 1 :: every][:length])
        if holds_curves(table := arrow.table_of(lists)):
            for run, found in series_by_run(table, lambda row: f"{name}, entry {row + 1}").items():
                runs[run] |= found
    return runs
