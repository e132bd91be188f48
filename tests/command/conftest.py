import json
from dataclasses import dataclass

import pandas as pd
import pytest

from diagnose.command.cli import exit_code
from tests.measure.runs import columns


@dataclass
class Done:
    code: int
    out: str
    err: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        code = exit_code([str(word) for word in words])
        return Done(code, *capsys.readouterr())

    return run


@pytest.fixture
def frame():
    own = columns(8000)
    names = {"label": "label", "score": "score", "user": "user_id", "id": "row_id"}
    return pd.DataFrame({name: own[key] for key, name in names.items()})


@pytest.fixture
def save(tmp_path):
    def write(rows, name="run"):
        (tmp_path / name).mkdir(exist_ok=True)
        rows.to_csv(tmp_path / name / "val.csv", index=False)
        return name

    return write


@pytest.fixture
def result_of(command, tmp_path):
    def run(*words):
        done = command(*words, "--json", "result.json")
        assert done.code in (0, 1), done.err
        return json.loads((tmp_path / "result.json").read_text(encoding="utf-8"))

    return run
