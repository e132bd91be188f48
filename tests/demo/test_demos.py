import re
import subprocess
import sys

import pytest

import diagnose
from diagnose.demo import DEFAULT_DEMO, DEMOS, FIXED, write_demo
from diagnose.judge.outcome import SIX_FAILURES
from diagnose.render.blocks import Intervals, Plot
from diagnose.render.exhibits import exhibits
from diagnose.wording.catalogue import wording

FAULTY = [name for name, demo in DEMOS.items() if demo.rule]


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    folder, done = tmp_path_factory.mktemp("demos"), {}

    def report_of(name):
        if name not in done:
            written = write_demo(name, folder)
            done[name] = diagnose.check(written.run, baseline=written.baseline, **written.options)
        return done[name]

    return report_of


def raised(report):
    return [finding.rule for finding in report.findings if finding.status in ("warn", "fail")]


def test_each_of_the_six_failures_has_a_demo_of_its_name():
    assert [DEMOS[name].rule.split(".")[0] for name in SIX_FAILURES] == list(SIX_FAILURES)
    assert DEFAULT_DEMO in SIX_FAILURES


@pytest.mark.parametrize("name", FAULTY)
def test_the_trained_fault_is_named_first(diagnosed, name):
    assert diagnosed(name).primary_cause == DEMOS[name].rule


@pytest.mark.parametrize("name", FAULTY)
def test_following_the_advice_clears_the_report(diagnosed, name):
    report = diagnosed(name + FIXED)
    assert raised(report) == []
    status = next(finding.status for finding in report.findings if finding.rule == DEMOS[name].rule)
    assert status in ("pass", "not_applicable")


def proof(report, rule):
    """Give the charts that stand beside a rule's finding."""
    finding = next(finding for finding in report.findings if finding.rule == rule)
    exhibit = exhibits(report.facts, wording("en"))[finding.evidence]
    blocks = exhibit.proofs.get(finding.proof) or exhibit.lead
    return [block for block in blocks if block and isinstance(block, Plot | Intervals)]


def marks(chart):
    """Give a chart's ticks, and where its marks stand, in percent of each axis."""
    if isinstance(chart, Intervals):
        return [tick.label for tick in chart.x.ticks], [
            x for s in chart.strips for x in (s.at, s.low, s.high)
        ]
    paths = " ".join(path for layer in chart.layers for _, path in layer.paths)
    places = [
        *map(float, re.findall(r"[\d.]+", paths)),
        *(x for one in chart.layers for dot in one.dots for x in dot),
    ]
    return [tick.label for axis in (chart.x, chart.y) for tick in axis.ticks], places


@pytest.mark.parametrize("name", FAULTY)
def test_the_first_chart_of_a_proof_differs_visibly_from_its_twins(diagnosed, name):
    reports = [diagnosed(one) for one in (name, name + FIXED)]
    tasks = reports[0].tasks.items()
    task = next(task for task, report in tasks if report.primary_cause == DEMOS[name].rule)
    charts, twins = (proof(report.tasks[task], DEMOS[name].rule) for report in reports)
    assert charts
    if twins:  # the twin may have nothing of the kind to draw
        (ticks, places), (twin_ticks, twin_places) = marks(charts[0]), marks(twins[0])
        moved = max(abs(place - twin) for place, twin in zip(places, twin_places, strict=False))
        assert moved >= 10 or (ticks != twin_ticks and moved >= 3)


def test_the_healthy_run_passes_all_six_checks(diagnosed):
    report = diagnosed("healthy")
    assert raised(report) == []
    assert report.to_dict()["checked"] == list(SIX_FAILURES)


def test_unbanded_scores_gain_what_was_estimated(diagnosed):
    before, after = diagnosed("ties").facts, diagnosed("ties-fixed").facts
    gain = after.ranking.auc.value - before.ranking.auc.value
    assert before.ties.auc_cost == pytest.approx(gain, abs=0.002)


def test_the_best_checkpoint_gains_what_was_promised(diagnosed):
    before, after = diagnosed("overfit").facts, diagnosed("overfit-fixed").facts
    gain = after.ranking.auc.value - before.ranking.auc.value
    assert before.training.best.auc_given_away == pytest.approx(gain, abs=1e-6)


def test_the_correction_reaches_the_promised_ece(diagnosed):
    before, after = diagnosed("down-sampling").facts, diagnosed("down-sampling-fixed").facts
    assert before.correction.ece == pytest.approx(after.calibration.ece.value, abs=1e-6)


def test_the_rows_asked_for_give_about_the_promised_interval(diagnosed):
    before, after = diagnosed("noise").facts, diagnosed("noise-fixed").facts
    assert after.data.rows >= before.noise.rows_needed
    assert after.noise.half_width == pytest.approx(before.noise.target_half_width, rel=0.3)


@pytest.mark.parametrize("name", ["objective", "scope", "hinge"])
def test_the_fix_gives_users_a_better_order(diagnosed, name):
    assert diagnosed(name + FIXED).facts.groups.gauc.low > diagnosed(name).facts.groups.gauc.high


def test_weighting_users_lifts_the_tail(diagnosed):
    before, after = (diagnosed(name).facts.groups.head.tail_gauc for name in ("head", "head-fixed"))
    assert after.low > before.high


def test_the_loss_comparison_tells_the_figures_of_its_run(tmp_path):
    written = write_demo("losses", tmp_path)
    facts = diagnose.check(written.run, baseline=written.baseline).facts
    for story in written.story.values():
        auc, ece, pairwise_auc, _, change = map(float, re.findall(r"(-?0\.\d{4}) \[", story))
        told = (auc, ece, pairwise_auc, -change)
        measured = facts.comparison.auc
        expected = (measured.current, facts.calibration.ece.value, measured.baseline, measured.change.value)
        assert told == pytest.approx(expected, abs=1e-4)


def test_a_demo_can_be_written_again_and_comes_out_the_same(tmp_path):
    first = (write_demo("noise", tmp_path).run / "val.parquet").read_bytes()
    assert (write_demo("noise", tmp_path).run / "val.parquet").read_bytes() == first


@pytest.mark.parametrize("name", ["nosie", "healthy-fixed", "../ties"])
def test_an_unknown_name_lists_the_demos(tmp_path, name):
    with pytest.raises(diagnose.InputError, match="objective, objective-fixed, sampling"):
        write_demo(name, tmp_path)
    assert not any(tmp_path.iterdir())


def test_listing_the_demos_does_not_import_numpy():
    code = "import sys, diagnose.demo; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
