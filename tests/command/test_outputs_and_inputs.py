"""What the command leaves on disk, and the forms in which callers hold their columns."""

import json
import os
import stat

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pytest

import diagnose
from diagnose import metrics
from diagnose.datatypes.errors import InputError
from diagnose.load import limits
from diagnose.support.paths import without_paths

OUTPUTS = ("--json", "result.json", "--markdown", "summary.md")
LABELS = np.arange(400) % 3 // 2
SCORES = np.round(np.random.default_rng(0).random(400) + 0.3 * LABELS, 2) / 2
USERS = np.arange(400) // 20


@pytest.fixture
def rows():
    return pd.DataFrame({"label": LABELS, "score": SCORES, "user_id": USERS})


def outputs_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.suffix in (".json", ".md", ".html"))


@pytest.mark.parametrize(
    "mistake", [("--label", "absent"), ("--no-such-flag",), ("--k", "many"), ("--baseline", "")]
)
@pytest.mark.parametrize("runs", [("run",), ("run", "other")])
def test_no_earlier_output_outlives_bad_input(command, save, rows, tmp_path, mistake, runs):
    save(rows)
    save(rows.assign(score=SCORES**2 + USERS / 100), "other")
    assert command(*runs, *OUTPUTS).code < 2 and len(outputs_in(tmp_path)) == 3
    assert command(*runs, *mistake, *OUTPUTS).code == 2
    assert outputs_in(tmp_path) == []


def test_bad_input_removes_nothing_else(command, save, rows, tmp_path):
    save(rows)
    command("run", "--json", "result.json")
    (tmp_path / "notes.md").write_text("### Mine\n")
    before = sorted(tmp_path.rglob("*"))
    saved = next((tmp_path / "run").glob("val.*"))
    flags = ("--out", saved, "--markdown", "notes.md", "--json", "result.json")
    assert command("run", "--baseline", "result.json", *flags).code == 2
    assert sorted(tmp_path.rglob("*")) == before


def test_a_stream_keeps_its_text(command, save, rows, tmp_path):
    save(rows)
    log = tmp_path / "log.md"
    log.write_text("earlier\n")
    with log.open("a") as stream:
        command("run", "--markdown", f"/dev/fd/{stream.fileno()}")
    assert log.read_text().startswith("earlier\n### ")


def test_standard_output_holds_only_what_was_sent_there(save, rows, tmp_path, capfd):
    from diagnose.command.cli import exit_code

    save(rows)
    exit_code([str(tmp_path / "run"), "--json", "/dev/stdout"])
    out, err = capfd.readouterr()
    assert json.loads(out)["metrics"]["rows"] == 400 and "AUC" in err


@pytest.mark.parametrize("mode", [0o600, 0o444, 0o664])
def test_a_rewritten_report_keeps_its_mode(rows, tmp_path, mode):
    report = diagnose.check(rows)
    report.save(tmp_path / "report.html").chmod(mode)
    assert stat.S_IMODE(report.save(tmp_path / "report.html").stat().st_mode) == mode


def test_save_run_expands_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert diagnose.save_run("~/x", labels=LABELS, scores=SCORES) == tmp_path / "x"
    assert (tmp_path / "x/val.parquet").exists()


def test_settings_that_name_older_rows_stop_the_run(command, rows, tmp_path):
    rows.assign(score=1 - SCORES).to_csv(tmp_path / "scored.csv")
    command(".", "--init")
    with pytest.warns(UserWarning, match="scored.csv"):
        diagnose.save_run(tmp_path, labels=LABELS, scores=SCORES, groups=USERS)
    assert "save_run has since written val.parquet" in command(".").err
    settings = tmp_path / "diagnose.toml"
    settings.write_text(settings.read_text().replace("scored.csv", "val.parquet"))
    assert diagnose.check(tmp_path).facts.ranking.auc.value == metrics.auc(LABELS, SCORES)


def test_settings_in_any_letter_case(rows, tmp_path):
    rows.assign(other=SCORES[::-1]).to_csv(tmp_path / "val.csv")
    (tmp_path / "diagnose.TOML").write_text('[columns]\nscore = "other"\n')
    assert diagnose.check(tmp_path).facts.ranking.auc.value == metrics.auc(LABELS, SCORES[::-1])


def test_a_folder_whose_name_is_not_utf8_gets_every_output(command, tmp_path):
    folder = diagnose.save_run(os.fsdecode(b"run\xe9"), labels=LABELS, scores=SCORES)
    assert diagnose.check(folder).to_html().encode()
    assert command(folder, "--out", "page.html", *OUTPUTS).code < 2 and "page.html" in outputs_in(tmp_path)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_no_output_holds_an_absolute_path(rows, tmp_path, lang):
    root = "/srv/Jo Smith/work"
    parts = {
        "split": np.where(USERS % 2, f"{root}/val", f"{root}/test"),
        "source": [rf"C:\srv\{n % 2}\x.csv" for n in USERS // 2],
    }
    rows.assign(**parts).rename(columns={"score": f"{root}/score"}).to_csv(
        tmp_path / "scored.csv", index=False
    )
    falling = [0.7, 0.6, 0.5]
    (tmp_path / "history.json").write_text(
        json.dumps({f"{root}/train_loss": falling, f"{root}/val_loss": falling})
    )
    (tmp_path / "config.json").write_text(json.dumps({"runs": {f"{root}/a": {"loss": "bpr"}}}))
    report = diagnose.check(tmp_path, lang=lang, score=f"{root}/score", slice="source", split="split")
    for text in (report.to_json(), report.to_html(), report.to_markdown(), report.to_text()):
        assert "srv" not in text and "Smith" not in text
    assert "…/0/x.csv" in report.to_json()


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("curves.csv#/srv/a/b, '/srv/c/b'.", "curves.csv#…/a/b, '…/c/b'."),
        ("val//srv/a/loss file:///srv/x", "val/…/loss file://…/x"),
        (r"\\host\share\run and D:/runs/a", "…/run and …/a"),
        ("/a/x /b/x", "…/x …/x (2)"),
        *(
            (same, same)
            for same in (
                "../data/val.csv",
                "./a/b",
                "dt=*/a/b",
                "s3://b/k/v",
                "03/09/2026",
                "正/负/空",
                "a / b / c",
            )
        ),
    ],
)
def test_paths_keep_the_steps_that_tell_them_apart(text, shown):
    assert without_paths({text: (text,)}) == {shown: (shown,)}


def saved_auc(folder, labels, scores):
    return diagnose.check(diagnose.save_run(folder, labels=labels, scores=scores)).facts.ranking.auc.value


@pytest.mark.parametrize(
    "auc",
    [
        saved_auc,
        lambda _, labels, scores: diagnose.check({"label": labels, "score": scores}).facts.ranking.auc.value,
        lambda _, labels, scores: metrics.auc(labels, scores),
    ],
)
def test_series_are_paired_only_where_their_indexes_leave_no_doubt(tmp_path, auc):
    labels, scores = pd.Series(LABELS, np.arange(400)[::-1] * 3), pd.Series(SCORES)
    assert auc(tmp_path, labels, scores) == metrics.auc(LABELS, SCORES)
    for pair in ((pd.Series(LABELS), scores.sort_values()), (labels, scores.set_axis(labels.index + 1))):
        with pytest.raises(InputError, match="indexes"):
            auc(tmp_path, *pair)


def test_every_argument_of_a_metric_is_checked_for_its_index():
    labels, shuffled = pd.Series(LABELS), pd.Series(SCORES).sort_values()
    for call in (
        lambda: metrics.log_loss(labels, shuffled),
        lambda: metrics.auc_change(labels, SCORES, shuffled),
    ):
        with pytest.raises(InputError, match="indexes"):
            call()


@pytest.mark.parametrize("scores", [SCORES, SCORES[:, None], np.column_stack([1 - SCORES, SCORES])])
def test_masked_entries_are_blank(tmp_path, scores):
    masked = np.ma.array(scores)
    masked[:3] = np.ma.masked
    labels = np.ma.array(LABELS, mask=np.arange(400) >= 300)
    assert saved_auc(tmp_path, labels, masked) == metrics.auc(LABELS[3:300], SCORES[3:300])


@pytest.mark.parametrize(
    "groups",
    [
        [(user // 5, user % 5) for user in USERS.tolist()],
        [(f"shop {user // 5}", user % 5) for user in USERS.tolist()],
        pd.Series(list(zip(USERS // 5, USERS % 5, strict=True))),
        pd.MultiIndex.from_arrays([USERS // 5, (USERS % 5).astype(str)]),
        pd.cut(USERS, 20),
        pd.Series(pd.cut(USERS, 20)),
    ],
)
def test_tuples_and_intervals_as_groups(tmp_path, groups):
    expected = pytest.approx(metrics.gauc(LABELS, SCORES, USERS))
    assert metrics.gauc(LABELS, SCORES, groups) == expected
    assert set(metrics.group_aucs(LABELS, SCORES, groups)) == set(groups)
    folder = diagnose.save_run(tmp_path, labels=LABELS, scores=SCORES, groups=groups)
    assert diagnose.check(folder).facts.groups.impressions.value == expected


def test_categories_as_polars_hands_them_over(tmp_path):
    names = pa.array([f"user {user}" for user in range(20)], pa.string_view())
    groups = pa.DictionaryArray.from_arrays(pa.array(USERS, pa.uint32()), names)
    folder = diagnose.save_run(
        tmp_path, labels=LABELS, scores=SCORES, groups=groups, training=pa.table({"user_id": groups})
    )
    expected = pytest.approx(metrics.gauc(LABELS, SCORES, USERS))
    assert diagnose.check(folder).facts.groups.impressions.value == expected
    assert metrics.gauc(LABELS, SCORES, groups) == expected


def test_bands_as_slices(rows):
    assert "(9, 19]" in diagnose.check(rows.assign(band=pd.cut(USERS, [-1, 9, 19])), slice="band").to_json()


class Tensor:
    """As in PyTorch, this gives its values only once it is detached and has a type that NumPy knows."""

    def __init__(self, values, dtype, is_attached=True):
        self.values, self.dtype, self.is_attached = values, dtype, is_attached

    def __len__(self):
        return len(self.values)

    def detach(self):
        return Tensor(self.values, self.dtype, False)

    def cpu(self):
        return self

    def float(self):
        return Tensor(self.values.astype(np.float32), "torch.float32", self.is_attached)

    def numpy(self):
        assert not self.is_attached and "bfloat" not in self.dtype
        return self.values


def test_tensors(tmp_path):
    labels, scores = Tensor(LABELS, "torch.int64"), Tensor(SCORES, "torch.bfloat16")
    assert metrics.gauc(labels, scores, Tensor(USERS, "torch.int64")) == metrics.gauc(LABELS, SCORES, USERS)
    assert saved_auc(tmp_path, labels, scores) == metrics.auc(LABELS, SCORES)


def test_a_group_keeps_its_auc_however_light_it_is():
    within = np.random.default_rng(1).random(400)
    expected = metrics.group_aucs(LABELS, SCORES, USERS, weights=within)
    assert metrics.group_aucs(LABELS, SCORES, USERS, weights=within * 1e-10**USERS) == pytest.approx(expected)
    assert (
        metrics.gauc([1, 0, 1, 0], [9, 1, 9, 1], [1, 1, 2, 2], "uniform", weights=[1, 1, 1e-17, 1e-17]) == 1
    )


@pytest.mark.parametrize(
    ("membership", "limit", "used"),
    [
        ("0::/job/step", "job/memory.max", "anon"),
        ("4:memory:/docker/1f", "memory/memory.limit_in_bytes", "total_rss"),
    ],
)
def test_the_memory_limit_of_a_container(tmp_path, monkeypatch, membership, limit, used):
    (tmp_path / limit).parent.mkdir()
    (tmp_path / limit).write_text("900000000\n")
    (tmp_path / limit).with_name("memory.stat").write_text(f"file 500000000\n{used} 300000000\n")
    (tmp_path / "cgroup").write_text(f"9:cpu:/\n{membership}\n")
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    machine = psutil.virtual_memory()._replace(available=1e11)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)
    limits.require_memory("val.csv", 5e8)
    with pytest.raises(InputError, match=r"0\.6 GB is free"):
        limits.require_memory("val.csv", 7e8)
