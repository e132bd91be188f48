"""Runs built in memory, measured without files or rules."""

import numpy as np
import pyarrow as pa

from diagnose.datatypes.log import Config, Log, Series
from diagnose.datatypes.options import Options
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import GAUC_WEIGHT, LABEL, ROW_ID, SCORE, TIME, UNLABELLED, WEIGHT, Field, Table
from diagnose.engine.backend import LocalBackend
from diagnose.measure import measure

DAY = np.timedelta64(1, "D")
START = np.datetime64("2026-03-02", "us")


def columns(rows=4000, seed=0, users=200, shift=-1.0):
    """A calibrated model over skewed users and items."""
    random = np.random.default_rng(seed)
    user = random.choice(users, rows, p=random.dirichlet(np.ones(users)))
    logit = random.normal(size=rows) + 0.5 * random.normal(size=users)[user] + shift
    score = 1 / (1 + np.exp(-logit))
    return {
        "label": (random.random(rows) < score).astype(np.int8),
        "score": score,
        "user": user,
        "item": random.zipf(1.3, rows) % 300,
        "id": np.arange(rows),
        "time": START + random.integers(6 * 86_400, size=rows) * np.timedelta64(1, "s"),
    }


def only(own, *names):
    return {name: own[name] for name in names}


def take(own, rows):
    return {name: np.asarray(column)[rows] for name, column in own.items()}


FIELDS = {
    "label": LABEL,
    "score": SCORE,
    "weight": WEIGHT,
    "watch": GAUC_WEIGHT,
    "time": TIME,
    "id": ROW_ID,
    **{name: Field.of("group", name) for name in ("user", "visit")},
    **{name: Field.of("feature", name) for name in ("age", "city")},
    "item": Field.of("item", "item"),
    "country": Field.of("slice", "country"),
}


def table(own):
    def column(field, values):
        if field.is_arrow:
            return pa.chunked_array([pa.array(values)])
        if field == TIME:
            return np.asarray(values, "datetime64[us]").view(np.int64)
        return np.asarray(values, {LABEL: np.int8, SCORE: None}.get(field, float))

    own = {"label": np.full(len(next(iter(own.values()))), UNLABELLED), **own}
    return Table(
        {field: column(field, own[name]) for name, field in FIELDS.items() if name in own}, "val.csv"
    )


def log(name="", config=None, **curves):
    series = {
        key: Series(key, "epoch", np.arange(1.0, len(values) + 1), np.asarray(values, float))
        for key, values in curves.items()
    }
    return Log(name, **series, config=Config(**config or {}))


def measured(own, baseline=None, logs=None, config=None, **more):
    tables = {name: table(more.pop(name)) for name in ("sampled", "training", "served") if name in more}
    options = Options.of(**more)
    run = Run(
        "run", {"validation": table(own), **tables}, logs=tuple(logs or [log(config=config)]), options=options
    )
    old = (
        Run(
            "old",
            {"validation": table(baseline)},
            options=Options(lower_is_positive=options.lower_is_positive),
        )
        if baseline
        else None
    )
    return measure(LocalBackend(), run, old)


def facts_of(*args, **more):
    return measured(*args, **more).facts


def flat(value, path=""):
    """Every leaf of the facts by dotted path."""
    if hasattr(value, "__dataclass_fields__"):
        value = vars(value)
    if isinstance(value, tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: value}
    return {key: leaf for name, own in value.items() for key, leaf in flat(own, f"{path}.{name}").items()}


def differences(leaves, expected, tolerance):
    def same(one, other):
        numbers = isinstance(one, float) and isinstance(other, float)
        return abs(one - other) <= tolerance * max(1, abs(other)) if numbers else one == other

    pairs = {path: (leaves.get(path), expected.get(path)) for path in leaves | expected}
    return {path: pair for path, pair in pairs.items() if not same(*pair)}
