import json
from html import unescape

import numpy as np
import pytest
from pytest import approx

import diagnose


def test_a_folder_a_frame_and_the_command_agree(result_of, save, frame):
    old = frame.assign(score=frame.score.round(1)).sample(frac=1, random_state=0)
    from_command = result_of(save(frame), "--baseline", save(old, "old"), "--gauc-weight", "clicks")
    assert diagnose.check("run", baseline="old", gauc_weight="clicks").to_dict() == from_command
    from_frames = diagnose.check(frame, baseline=old, gauc_weight="clicks").to_dict()
    assert from_frames["findings"] == from_command["findings"]
    assert from_frames["comparison"]["auc"] == approx(from_command["comparison"]["auc"])


def test_a_run_compared_with_its_own_order_raises_nothing_new(frame):
    def raised(report):
        return {finding.rule for finding in report.findings if finding.status in ("warn", "fail")}

    for rows in (frame, frame.head(300), frame.assign(score=frame.score.round(1))):
        assert raised(diagnose.check(rows, rows.assign(score=rows.score * 0.9999))) - {
            "launch.score-shift"
        } == raised(diagnose.check(rows))


def test_a_report_saves_by_suffix_and_shows_itself(frame, tmp_path):
    untouched = frame.copy()
    report = diagnose.check(frame)
    assert frame.equals(untouched)
    assert (report.verdict, report.primary_cause, report.gate_passes) == ("pass", None, True)
    saved = [
        report.save(tmp_path / "new" / name).read_text(encoding="utf-8")
        for name in ("a.html", "a.md", "a.json")
    ]
    assert saved[:2] == [report.to_html(), report.to_markdown()]
    assert json.loads(saved[2]) == report.to_dict()
    assert '<base href="about:srcdoc">' in unescape(report._repr_html_())
    assert f"{len(report.checked)} of 6 checked" in str(report)


def test_a_saved_run_is_diagnosed(frame, tmp_path):
    curves = {"train_loss": [0.7, 0.6, float("nan")]}
    diagnose.save_run(tmp_path, labels=frame.label, scores=frame.score, groups=frame.user_id, curves=curves)
    assert diagnose.check(tmp_path).primary_cause == "training.diverged"


@pytest.mark.parametrize("options", [{"lang": "fr"}, {"fail_on": "always"}, {"engine": "dask"}, {"k": 2.5}])
def test_bad_options_are_refused(frame, options):
    with pytest.raises(diagnose.InputError, match=next(iter(options))):
        diagnose.check(frame, **options)


def test_numpy_scalars_serve_as_options(frame):
    report = diagnose.check(frame, threshold=frame.score.quantile(0.8), k=np.int64(5))
    assert (report.facts.decision.pass_rate, report.facts.groups.top.k) == (approx(0.8), 5)


def test_few_large_groups_do_not_switch_off_the_gate(frame):
    cohorts = frame.assign(user_id=frame.row_id % 4)
    worse = cohorts.assign(score=cohorts.score.where(cohorts.row_id % 3 > 0, 0.3))
    assert diagnose.check(cohorts, group="user_id").verdict == "pass"
    assert not diagnose.check(worse, cohorts, group="user_id").gate_passes
