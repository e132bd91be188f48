import gc
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose.command.cli import exit_code
from diagnose.load import LocalReader
from diagnose.load.recipes import group_seeds, names_of

ROWS = 6000
RNG = np.random.default_rng(0)
SIGNAL, MISSED = RNG.normal(-1, 1.3, ROWS), RNG.normal(size=ROWS)
LABELS = (RNG.random(ROWS) < 1 / (1 + np.exp(-SIGNAL))).astype(int)


def model(blur, seed, **columns):
    logits = SIGNAL + blur * MISSED + np.random.default_rng(seed).normal(0, 0.1, ROWS)
    logits = -1 + (logits + 1) / (1 + blur**2 / 1.69)
    return pd.DataFrame({"label": LABELS, "score": 1 / (1 + np.exp(-logits)), **columns})


def write(path, rows):
    Path(path).mkdir(parents=True)
    rows.to_parquet(Path(path, "val.parquet"))


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed in (1, 2):
        write(f"runs/wide_seed{seed}", model(0.3, seed))
        write(f"runs/small_seed{seed}", model(1.0, 10 + seed))
        write(f"runs/prod/seed{seed}", model(0.6, 20 + seed))
    Path("runs/crashed").mkdir()
    return sorted(Path("runs").iterdir())


def test_a_sweep_is_ranked_in_every_output(sweep, capsys):
    flags = ["--baseline", "runs/prod", "--json", "out.json", "--markdown", "out.md"]
    assert exit_code([*(str(path.resolve()) for path in sweep), *flags]) == 0
    result = json.loads(Path("out.json").read_text())
    assert [(r["name"], r["seeds"], r["outcome"], r["primary_cause"]) for r in result["runs"]] == [
        ("wide", 2, "better", None),
        ("small", 2, "worse", "launch.regression"),
    ]

    def auc(blur, first):
        return np.mean([roc_auc_score(LABELS, model(blur, first + seed).score) for seed in (1, 2)])

    assert result["runs"][0]["auc"]["value"] == approx(auc(0.3, 0))
    assert result["runs"][1]["change"]["value"] == approx(auc(1.0, 10) - auc(0.6, 20))
    assert result["leaderboard"]["left_out"] == ["crashed"] and result["leaderboard"]["winner_is_clear"]
    files = [Path(name).read_text() for name in ("out.md", "out.json", "runs/diagnose-report.html")]
    for text in (capsys.readouterr().out.partition("Written")[0], *files):
        assert "crashed was left out" in text and "being the baseline: prod" in text
        assert str(Path.cwd()) not in text


def test_the_exit_code_is_the_best_recipes(sweep):
    assert exit_code(["runs/small_seed1", "runs/small_seed2", "--baseline", "runs/prod"]) == 1
    assert exit_code(["runs/crashed", "runs/prod", "--baseline", "runs/prod"]) == 2


def test_each_run_is_read_once(sweep, monkeypatch):
    read, original = [], LocalReader.read
    monkeypatch.setattr(
        LocalReader,
        "read",
        lambda self, source, *how: read.append(source.files[0].path) or original(self, source, *how),
    )
    diagnose.compare(sweep, baseline="runs/prod")
    assert len(read) == len(set(read)) == 6


def test_no_rows_outlive_their_run(sweep):
    gc.collect()
    gc.disable()  # the command collects rarely
    try:
        before = pa.total_allocated_bytes()
        board = diagnose.compare(sweep, baseline="runs/prod")
        assert board.runs and pa.total_allocated_bytes() - before < 8 * ROWS
    finally:
        gc.enable()


@pytest.mark.parametrize("ids", ["order", "row_id", "user_id"])
def test_a_gap_from_sketches_has_the_paired_interval(ids):
    keys = {"row_id": [f"loan-number-{i}" for i in range(ROWS)], "user_id": np.arange(ROWS) // 10}
    columns = {"row_id": keys["row_id"], ids: keys[ids]} if ids in keys else {}
    new, old = model(0.3, 1, **columns), model(0.6, 2, **columns)
    old = old.sample(frac=1, random_state=0) if columns else old
    comparison = diagnose.check(new, old).facts.comparison
    paired = (comparison.gauc or comparison.auc).change
    behind = diagnose.compare({"new": new, "old": old}).runs[1].behind
    assert (-behind.value, behind.se) == (approx(paired.value), approx(paired.se, rel=0.07))


def test_seeds_widen_the_interval_and_a_lucky_reseed_is_no_win():
    blurs = {"a_seed1": 0.3, "a_seed2": 0.7, "a_seed3": 0.5, "b_seed1": 0.45, "b_seed2": 0.8, "b_seed3": 0.6}
    runs = {name: model(blur, seed) for seed, (name, blur) in enumerate(blurs.items())}
    board = diagnose.compare(runs, baseline=model(0.62, 9))
    assert board.winner_is_clear is False
    assert [line.standing.outcome for line in board.runs] == ["unclear"] * 2
    assert "launch.regression" not in {report.primary_cause for report in board.reports.values()}
    assert diagnose.compare({"a": runs["a_seed1"], "b": runs["b_seed2"]}).winner_is_clear


def test_a_recipe_whose_every_seed_loses_to_production_is_blocked():
    board = diagnose.compare({"a_seed1": model(0.8, 1), "a_seed2": model(1.2, 2)}, baseline=model(0.6, 9))
    assert (board.primary_cause, board.gate_passes) == ("launch.regression", False)


def test_one_broken_seed_speaks_for_its_recipe():
    runs = {f"a_seed{seed}": model(0.3, seed) for seed in range(3)}
    runs["a_seed1"] = runs["a_seed1"].assign(score=lambda rows: 1 - rows.score)
    board = diagnose.compare(runs, lang="zh")
    assert (board.primary_cause, board.gate_passes, board.runs[0].speaker) == (
        "data.inverted-scores",
        False,
        "a_seed1",
    )
    assert "a_seed1" in board.to_text()


def test_several_tasks_rank_by_the_first_and_are_all_judged():
    def two(first, second, seed):
        click, like = model(first, seed), model(second, seed + 50)[::-1].reset_index(drop=True)
        return pd.DataFrame(
            {"click": click.label, "click_pred": click.score, "like": like.label, "like_pred": like.score}
        )

    board = diagnose.compare(
        {"even": two(0.5, 0.4, 1), "greedy": two(0.2, 1.2, 2)}, baseline=two(0.6, 0.6, 3)
    )
    best = board.to_dict()["runs"][0]
    assert (best["name"], best["verdict"], board.gate_passes) == ("greedy", "fail", False)
    assert [(task["name"], task["outcome"]) for task in best["tasks"]] == [
        ("click", "better"),
        ("like", "worse"),
    ]
    assert "like: AUC change" in board.to_html()


def test_runs_on_other_rows_are_named():
    text = diagnose.compare({"a": model(0.3, 1), "b": model(0.3, 2), "c": model(0.3, 3)[:3000]}).to_text(
        width=110
    )
    assert "may mislead: c." in " ".join(text.split())


@pytest.mark.parametrize(
    ("configs", "recipes"),
    [
        ({"lr0.1_seed1": {}, "lr0.1_seed2": {}, "seed=1,lr=1": {}}, {"lr0.1": 2, "lr=1": 1}),
        ({"dcn-s1": {}, "dcn-s2": {}, "layers2": {}, "layers3": {}}, {"dcn": 2, "layers2": 1, "layers3": 1}),
        ({"m_s64": {"size": 64}, "m_s128": {"size": 128}}, {"m_s64": 1, "m_s128": 1}),
        (
            {f"exp{n}": {"seed": n, "lr": 1 + (n > 11), "output_dir": f"/{n}"} for n in (10, 11, 12)},
            {"exp": 2, "exp12": 1},
        ),
        ({f"{kind}_{n}": {"seed": n} for kind in "ab" for n in (1, 2)}, {"a": 2, "b": 2}),
        ({"a": {"seed": 1}, "b": {"seed": 1}}, {"a": 1, "b": 1}),
    ],
)
def test_seeds_are_grouped_by_name_or_config(configs, recipes):
    assert {name: len(runs) for name, runs in group_seeds(configs).items()} == recipes


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["r/a/seed1", "r/b/seed2"], ["a/seed1", "b/seed2"]),
        (["r/a/eval", "r/b/eval"], ["a", "b"]),
        (["x/a", "y/a", "y/b"], ["x/a", "y/a", "y/b"]),
    ],
)
def test_names_are_as_short_as_tells_runs_apart(paths, names):
    assert names_of([Path(path) for path in paths]) == names
