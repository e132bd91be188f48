"""Segments against the baseline and their calibration, on tables as users save them."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose.facts.base import Condition
from diagnose.stats.screening import AucScreen

ROWS = 20_000
REGRESSION, CALIBRATION = "launch.segment-regression", "launch.segment-calibration"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def rows(rng):
    logits = 1.2 * rng.normal(size=ROWS) - 1.5
    return {
        "label": (rng.random(ROWS) < expit(logits)).astype(int),
        "score": expit(logits),
        "age": rng.integers(18, 82, ROWS),
        "city": rng.choice(["Lyon", "Oslo", "Kyiv", "Pune"], ROWS),
        "spend": rng.lognormal(size=ROWS),
    }


def blurred(scores, rng, noise):
    return expit(np.log(scores / (1 - scores)) + noise * rng.normal(size=len(scores)))


def finding(report, rule):
    return next(one for one in report.findings if one.rule == rule)


def with_loss(rows, rng, lost):
    """The run is better than the baseline, except in these rows."""
    old = blurred(rows["score"], rng, 0.4)
    return rows | {"score": blurred(rows["score"], rng, 1.0 * lost), "old": old}


def test_a_band_that_lost_is_found_with_no_slice_and_measured_exactly(rows, rng):
    rows = with_loss(rows, rng, rows["age"] >= 70)
    report = diagnose.check(rows, baseline_score="old")
    found, worst = finding(report, REGRESSION), report.facts.comparison.segments.all[0]
    assert (found.status, found.columns, found.where) == ("warn", ("age",), (worst.where,))
    assert 66 <= worst.where.low <= 74
    inside = (rows["age"] >= worst.where.low) & (rows["age"] <= (worst.where.high or 99))
    expected = [roc_auc_score(rows["label"][inside], rows[name][inside]) for name in ("old", "score")]
    assert [worst.baseline, worst.current, worst.share] == pytest.approx([*expected, inside.mean()])


def test_a_loss_in_a_slice_fails(rows, rng):
    report = diagnose.check(with_loss(rows, rng, rows["city"] == "Oslo"), baseline_score="old", slice="city")
    found = finding(report, REGRESSION)
    assert (found.status, found.where) == ("fail", (Condition("city", "Oslo"),))


def test_a_loss_within_users_is_found_where_auc_gains(rows, rng):
    users = np.arange(ROWS) // 20
    leaning, within = 1.5 * rng.normal(size=ROWS // 20)[users], rng.normal(size=ROWS)
    city = np.where(users % 5 == 0, "Oslo", "Lyon")
    new = leaning + within + np.where(city == "Oslo", 1.0, 0.1) * rng.normal(size=ROWS)
    labels = rng.random(ROWS) < expit(leaning + within)
    table = {"label": labels, "score": new, "old": within, "user_id": users, "city": city}
    worst = diagnose.check(table, baseline_score="old").facts.comparison.segments.all[0]
    assert (worst.name, worst.metric) == ("city = Oslo", "GAUC")
    assert worst.change.high < 0


def test_twins_raise_nothing(rows, rng):
    twins = rows | {name: blurred(rows["score"], rng, 0.2) for name in ("score", "old")}
    report = diagnose.check(twins, baseline_score="old", slice="city")
    assert {finding(report, rule).status for rule in (REGRESSION, CALIBRATION)} == {"pass"}


def test_row_order_changes_nothing(rows, rng):
    rows, order = with_loss(rows, rng, rows["age"] >= 70), rng.permutation(ROWS)
    first, second = (
        diagnose.check(table, baseline_score="old").facts.comparison.segments.all
        for table in (rows, {name: column[order] for name, column in rows.items()})
    )
    assert [one.name for one in first] == [one.name for one in second]


def test_the_screen_is_near_the_exact_change(rows, rng):
    labels, new, old = rows["label"] == 1, blurred(rows["score"], rng, 0.5), rows["score"]
    codes, members = rows["age"] % 3, np.array([[1.0, 0, 0], [0, 1, 1]])
    changes, _ = AucScreen.of(labels, np.ones(ROWS), new, old).changes(members, codes)
    exact = [
        roc_auc_score(labels[at], new[at]) - roc_auc_score(labels[at], old[at])
        for at in (codes == 0, codes > 0)
    ]
    assert changes == pytest.approx(exact, abs=3e-4)


def test_an_overpredicted_segment_is_found(rows):
    inside = rows["city"] == "Pune"
    rows["label"][inside & (np.arange(ROWS) % 5 < 2)] = 0
    report = diagnose.check(rows)
    assert (report.primary_cause, finding(report, CALIBRATION).where) == (
        CALIBRATION,
        (Condition("city", "Pune"),),
    )
    ratio = report.facts.segment_calibration.all[0].ratio
    assert ratio.value == pytest.approx(rows["score"][inside].sum() / rows["label"][inside].sum())


@pytest.mark.parametrize(("slope", "shift"), [(1, 1.5), (2, 1)])
def test_a_miss_of_the_whole_model_is_no_segments(rows, rng, slope, shift):
    logits = np.log(rows["score"] / (1 - rows["score"]))
    rows |= {"score": expit(slope * logits + shift), "history": logits + rng.normal(size=ROWS)}
    report = diagnose.check(rows, slice="city")
    assert (report.primary_cause, finding(report, CALIBRATION).status) == ("launch.calibration", "pass")


def test_a_column_that_came_after_the_label_is_not_searched_for_calibration(rows, rng):
    rows["pages"] = rows["label"] * rng.poisson(0.7, ROWS)
    assert finding(diagnose.check(rows), CALIBRATION).status == "pass"


def test_a_rare_value_is_never_named(rows, rng):
    rows = {name: column[:3000] for name, column in rows.items()}
    rows["owner"] = np.where(np.arange(3000) < 90, "Ann Lee", "others")
    rows["score"][:90] = 0.9
    assert "Ann Lee" not in str(diagnose.check(rows).to_dict())


@pytest.mark.parametrize("gap", [0.02, 0.05])
def test_rows_needed_exceeds_the_rows_at_hand_while_the_change_is_unproven(rows, rng, gap):
    twins = rows | {name: blurred(rows["score"], rng, gap) for name in ("score", "old")}
    compared = diagnose.check(twins, baseline_score="old").facts.comparison
    change = compared.auc.change
    assert (compared.outcome, change.low < 0 < change.high) == ("same", True)
    assert compared.rows_needed == pytest.approx(ROWS / change.clearness**2, abs=1)
    assert compared.rows_to_settle < ROWS < compared.rows_needed


def test_a_policy_can_require_a_gain(rows, rng, tmp_path):
    rows["old"] = blurred(rows["score"], rng, 0.3)
    for gain, status in ((0.001, "pass"), (0.05, "warn")):
        (tmp_path / "gate.toml").write_text(f'[rules."noise.unproven-gain"]\nlimits = {{ gain = {gain} }}')
        report = diagnose.check(rows, baseline_score="old", policy=tmp_path / "gate.toml")
        assert finding(report, "noise.unproven-gain").status == status


def test_the_faulty_segment_is_blamed_before_a_small_one_that_is_further_off(rows, rng):
    logits, inside = np.log(rows["score"] / (1 - rows["score"])), rows["city"] == "Pune"
    rows["score"] = expit(logits + 0.7 * inside)
    rows["trusted"] = inside & (logits < -1.5)
    assert finding(diagnose.check(rows, slice=["city", "trusted"]), CALIBRATION).columns == ("city",)
