"""A small set of validation rows, and shorthand for saving and loading folders."""

import json

import numpy as np
import pandas as pd
import pytest

from diagnose import load as loader
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import Options
from diagnose.datatypes.table import LABEL, SCORE, fields_of
from diagnose.wording.catalogue import wording

ROWS = 60
_random = np.random.default_rng(7)
LABELS = (np.arange(ROWS) % 3 == 0).astype(int)
SCORES = np.round(0.2 * LABELS + 0.7 * _random.random(ROWS) + 0.01, 6)
OTHER = np.round(_random.random(ROWS), 6)
LOGITS = np.log(SCORES / (1 - SCORES))
FLAG = _random.integers(0, 2, ROWS)
USERS = np.arange(ROWS) // 6 + 100
ITEMS = _random.integers(10, 30, ROWS)
IDS = _random.permutation(ROWS) + 1000


def frame(**columns):
    return pd.DataFrame({"label": LABELS, "score": SCORES, **columns})


def write(folder, files):
    """Save each value in the form that its file's name implies."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".npy":
            np.save(path, content)
        elif path.suffix == ".npz":
            np.savez(path, **content)
        elif path.suffix == ".json":
            path.write_text(json.dumps(content))
        elif path.suffix == ".parquet":
            pd.DataFrame(content).to_parquet(path)
        else:
            pd.DataFrame(content).to_csv(path, index=False)
    return folder


def load_pair(origin, baseline=None, **flags):
    """The first task's run and baseline."""
    return loader.load(origin, baseline, Options.of(**flags), loader.LocalReader()).pairs[0]


def load_run(origin, **flags):
    return load_pair(origin, **flags)[0]


def named(table, role):
    """A table's columns of one role, by the user's names."""
    return {field.name: table[field] for field in fields_of(table, role)}


def notes(run):
    return [wording("en").note(note) for note in run.notes]


def load(folder, files=None, **flags):
    return load_run(write(folder, files or {}), **flags)


def log_of(folder, files, **flags):
    """The latest log of a folder that also holds plain validation rows."""
    return load(folder, {"val.csv": frame(), **files}, **flags).logs[0]


def roles(run):
    """The first column chosen for each role."""
    return dict(reversed(run.sources[0].roles))


def problems(run):
    return [wording("en").note(note) for note in run.notes if note.problem]


def refusal(folder, files=None, **flags):
    with pytest.raises(InputError) as caught:
        load(folder, files, **flags)
    return str(caught.value)


def assert_plain_rows(table):
    np.testing.assert_array_equal(table[LABEL], LABELS)
    np.testing.assert_allclose(table[SCORE], SCORES, rtol=1e-6)


def assert_names(message, *words):
    assert [word for word in words if word not in message] == [], message
