"""What a training script does: check rows in memory with their curves, and log the result."""

import json
import re

import pytest

import diagnose
from tests.load.runs import LABELS, SCORES, frame, write

HISTORY = {"train_loss": [0.6, 0.5, float("nan")], "val_auc": [0.6, 0.7, 0.5]}
CONFIG = {"loss": "bce", "scale_pos_weight": 4}


def test_curves_and_config_in_memory_give_what_a_saved_run_does(tmp_path):
    folder = diagnose.save_run(tmp_path, labels=LABELS, scores=SCORES, curves=HISTORY, config=CONFIG)
    saved, held = diagnose.check(folder), diagnose.check(frame(), curves=HISTORY, config=CONFIG)
    assert (held.facts.training, held.facts.config) == (saved.facts.training, saved.facts.config)
    assert held.facts.training.divergence.non_finite and held.facts.config.positive_weight == 4


def test_they_may_be_paths_and_come_before_the_folders_own(tmp_path):
    files = {"run/val.csv": frame(), "run/c.csv": {"train_loss": [9, 8]}, "run/config.json": {"loss": "bpr"}}
    write(tmp_path, files | {"h.json": HISTORY, "p.yaml": "loss: bce"})
    report = diagnose.check(tmp_path / "run", curves=tmp_path / "h.json", config=str(tmp_path / "p.yaml"))
    assert (report.facts.training.train_loss.start, report.facts.config.loss) == (0.6, "bce")
    assert str(tmp_path) not in report.to_json()


@pytest.mark.parametrize("bad", [{"curves": {"lr": [1, 2]}}, {"curves": "nowhere.log"}, {"config": 3}])
def test_check_refuses_what_it_cannot_read(bad):
    with pytest.raises(diagnose.InputError, match=next(iter(bad))):
        diagnose.check(frame(), **bad)


def test_the_flat_dict_holds_only_numbers_under_names_that_trackers_take():
    rows = {"click": LABELS, "click_pred": SCORES, "like (7d)": 1 - LABELS, "like (7d) pred": SCORES}
    report = diagnose.check(
        rows,
        tasks={
            "click": {"label": "click", "score": "click_pred"},
            "like (7d)": {"label": "like (7d)", "score": "like (7d) pred"},
        },
    )
    flat = report.to_flat_dict(prefix="")
    assert {type(value) for value in flat.values()} == {float} and json.dumps(flat, allow_nan=False)
    assert all(re.fullmatch(r"[\w./-]+", name) for name in flat)
    assert not any(other.startswith(f"{name}/") for name in flat for other in flat)
    auc = diagnose.metrics.auc(LABELS, SCORES)
    assert (flat["auc"], flat["tasks/like__7d_/auc"]) == pytest.approx((auc, 1 - auc))
    assert flat["auc_low"] < auc < flat["auc_high"]
    levels = ["pass", "warn", "fail"]
    assert (levels[int(flat["verdict"])], flat["gate_passes"]) == (report.verdict, report.gate_passes)
    rules = {
        name.removeprefix("rules/"): levels[int(at)] for name, at in flat.items() if name.startswith("rules/")
    }
    assert rules == {finding.rule: finding.status for finding in report.findings if finding.status in levels}
