import shlex
import shutil
import subprocess
import sys
import time
import webbrowser
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import diagnose
from diagnose.api.report import Report
from diagnose.command import progress


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_healthy_run_passes_and_gets_the_same_report_each_time(command, save, frame):
    outputs = save(frame), "--json", "run/result.json", "--markdown", "run/summary.md"
    done, first = command(*outputs), files_under("run")
    assert (done.code, done.err) == (0, "")
    assert "of 6 checked" in done.out and "\x1b" not in done.out
    assert first[Path("run/diagnose-report.html")].lower().startswith(b"<!doctype html>")
    assert command(*outputs).code == 0
    assert files_under("run") == first


@pytest.mark.parametrize(("fail_on", "codes"), [("fail", (0, 1)), ("warn", (1, 1)), ("never", (0, 0))])
def test_the_exit_code_follows_fail_on(command, save, frame, fail_on, codes):
    warns, fails = frame.assign(score=frame.score / 2), frame.assign(score=1 - frame.score)
    assert tuple(command(save(rows), "--fail-on", fail_on).code for rows in (warns, fails)) == codes


def test_a_single_file_gets_its_report_beside_it(command, save, frame):
    assert command(f"{save(frame)}/val.csv").code == 0
    assert Path("run/diagnose-report.html").exists()


@pytest.mark.parametrize(
    ("change", "words", "named"),
    [
        (lambda rows: rows.drop(columns="label"), [], ["val.csv", "--label"]),
        (lambda rows: rows.assign(label=1), [], ["val.csv", "label", "both classes"]),
        (lambda rows: rows.assign(score=None), [], ["val.csv", "score"]),
        (lambda rows: rows.assign(weight=0), [], ["val.csv", "weight 0"]),
        (None, ["--json", "run/val.csv/result.json"], ["result.json", "cannot write"]),
        (None, ["--markdown", "run"], ["run", "cannot write"]),
        (None, ["--out", "run/val.csv"], ["val.csv", "one of the inputs"]),
        (None, ["--out", "a", "--json", "a"], ["two outputs"]),
        (None, ["--k", "0"], ["--k"]),
        (None, ["--threshold", "nan"], ["--threshold"]),
        (None, ["--set", "loss"], ["FACT=VALUE"]),
        (None, ["--baseline", "nowhere"], ["nowhere"]),
        (None, ["--baseline", ""], ["--baseline is empty"]),
        (None, ["--policy", "nowhere.toml"], ["nowhere.toml"]),
        (None, ["--group", "\x1b[2J"], ["\\x1b[2J"]),
        (None, ["--no-such-flag"], ["no-such-flag"]),
    ],
)
def test_bad_input_exits_with_2_and_leaves_nothing(command, save, frame, change, words, named):
    save(change(frame) if change else frame)
    before, done = files_under("."), command("run", *words)
    assert done.code == 2
    assert [word for word in named if word not in done.err] == []
    assert "Traceback" not in done.err and "\x1b[2J" not in done.err
    assert files_under(".") == before


@pytest.mark.parametrize(
    ("error", "code"), [(ZeroDivisionError, 3), (KeyboardInterrupt, 130), (MemoryError, 2)]
)
def test_a_stop_while_writing_is_no_finding_and_leaves_nothing(
    command, save, frame, monkeypatch, error, code
):
    def stop(path, text, **_):
        path.write_bytes(b"half")
        raise error

    save(frame)
    before = files_under(".")
    monkeypatch.setattr(Path, "write_text", stop)
    assert command("run").code == code
    assert files_under(".") == before


@pytest.mark.parametrize(
    ("rows", "words", "figures"),
    [
        ({"label": [1, 0, 0, 1], "score": [0.96, 1.0, 0.0, 0.04]}, [], {"ece": 0.48, "auc": 0.5}),
        ({"label": [0, 1, 0, 1], "logit": [41.0, 43.0, 42.0, 44.0]}, [], {"auc": 1}),
        ({"label": [0, 1, 0], "score": [1e-300, 3e-300, 2e-300]}, [], {"auc": 1}),
        ({"label": [0, 1, 0], "score": [0.2, 0.6, 0.8], "weight": [1, 2, 0]}, [], {"auc": 1, "rows": 2}),
        ({"label": ["paid", "late", "paid"], "score": [0.1, 0.3, 0.4]}, ["--positive", "late"], {"auc": 0.5}),
        ({"label": [0, 1, 0], "score": [700, 500, 650]}, ["--lower-is-positive"], {"auc": 1, "ece": None}),
    ],
)
def test_figures_worked_on_paper(result_of, save, rows, words, figures):
    found = result_of(save(pd.DataFrame(rows)), *words)["metrics"]
    assert {name: found[name]["value"] if name == "auc" else found[name] for name in figures} == approx(
        figures
    )


def test_the_command_in_the_report_reproduces_it(command, save, frame, tmp_path):
    save(frame.assign(region=frame.user_id % 3))
    save(frame.assign(score=frame.score**2), "old run")
    words = "--slice", "region", "--threshold", "0.3", "--set", "loss=bce", "--lang", "zh", "--k", "5"
    command(tmp_path / "run", "--baseline", tmp_path / "old run", *words)
    page = Path("run/diagnose-report.html").read_bytes()
    report = diagnose.check(
        "run", "old run", slice="region", threshold=0.3, set={"loss": "bce"}, lang="zh", k=5
    )
    Path("run/diagnose-report.html").unlink()
    command(*shlex.split(report.to_dict()["run"]["command"])[1:])
    assert Path("run/diagnose-report.html").read_bytes() == page == report.to_html().encode()
    assert str(tmp_path).encode() not in page


def test_jobs_that_need_no_run(command, save, frame):
    assert command("--version").out == f"diagnose {diagnose.__version__}\n"
    assert "ties.coarse-scores" in command("--list-rules").out
    assert "5%" in command("--explain", "ties.coarse-scores").out
    assert command("--explain", "ties.coarse").code == command("--lang", "zh").code == 2
    assert command(save(frame), "--init").code == 0
    assert "user_id" in Path("run/diagnose.toml").read_text(encoding="utf-8")


def test_a_demo_is_trained_diagnosed_and_opened(command, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    done = command("--demo=ties", "--open", "--out", "report.html")
    assert "ties." in done.out
    assert opened == [Path("report.html").resolve().as_uri()]
    assert "overfit" in command("--demo", "list").out
    assert command("--demo", "../elsewhere").code == 2


def test_a_long_run_shows_progress(command, save, frame, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(Report, "save_all", lambda *_: time.sleep(0.8))
    assert "Writing the report" in command(save(frame)).err


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [(["--help"], {"numpy", "jinja2"}), (["run"], {"pandas", "scipy", "sklearn", "pyspark"})],
)
def test_slow_libraries_stay_unloaded(save, frame, tmp_path, words, unwanted):
    save(frame)
    call = [sys.executable, "-X", "importtime", "-m", "diagnose", *words]
    done = subprocess.run(call, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert unwanted & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()} == set()


def test_an_output_cannot_replace_a_rule_of_the_policy(command, save, frame, tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "docs/policies", tmp_path / "gate")
    rule = tmp_path / "gate/team-rules/risk.low-ks.toml"
    before = rule.read_bytes()
    done = command(save(frame), "--policy", "gate/risk.toml", "--json", rule)
    assert done.code == 2 and "one of the inputs" in done.err
    assert rule.read_bytes() == before
