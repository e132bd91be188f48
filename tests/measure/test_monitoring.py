"""Periods, cut-offs and late or selected labels, as a user meets them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose import metrics


def loans(days=180, rows=30_000, seed=0, dates=True):
    rng = np.random.default_rng(seed)
    risk = rng.normal(-1.5, 1.2, rows)
    time = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(days * 86_400, size=rows), "s")
    return pd.DataFrame(
        {
            "row_id": np.arange(rows) + seed * rows,
            "timestamp": time.floor("D") if dates else time,
            "label": (rng.random(rows) < 1 / (1 + np.exp(-risk))).astype(float),
            "score": 1 / (1 + np.exp(-risk)),
        }
    )


def points(scores):
    return np.round(560 - 30 * np.log(scores / (1 - scores)))


def finding(report, rule):
    return next(one for one in report.findings if one.rule == rule)


def raised(report):
    return {one.rule for one in report.findings if one.status in ("warn", "fail")}


def blurred(rows, chosen, share):
    """Swap scores among a share of the chosen rows, which keeps their distribution."""
    rng = np.random.default_rng(1)
    at = np.flatnonzero(chosen & (rng.random(len(rows)) < share))
    scores = rows.score.to_numpy().copy()
    scores[at] = rng.permutation(scores[at])
    return rows.assign(score=scores)


def test_one_bad_hour_in_a_week_is_named():
    rows = loans(7, 120_000, dates=False)
    hour = rows.timestamp.dt.floor("h") == "2025-01-04 15:00"
    report = diagnose.check(blurred(rows, hour, 1))
    (where,) = finding(report, "launch.auc-over-time").where
    assert (where.column, where.low, where.high) == (
        "timestamp",
        "2025-01-04T15:00:00",
        "2025-01-04T15:59:59",
    )
    assert len(report.facts.timeline.periods) == 168
    assert diagnose.check(rows).facts.timeline.unit == "day"


def test_hours_that_are_weak_every_night_are_no_fault():
    rows = loans(7, 120_000, dates=False)
    assert not raised(diagnose.check(blurred(rows, rows.timestamp.dt.hour == 3, 0.5)))


def test_a_day_of_a_few_rows_raises_nothing():
    rows = loans(14, 8000)
    day = rows.timestamp == "2025-01-05"
    rows = rows.assign(score=rows.score.mask(day, 0.4 - 0.3 * rows.label))[~day | (day.cumsum() <= 70)]
    assert finding(diagnose.check(rows), "launch.auc-over-time").status == "inconclusive"


def test_one_bad_month_in_daily_dates_is_named_with_its_cost():
    rows = loans()
    broken = blurred(rows, rows.timestamp.dt.month == 2, 0.25)
    found = finding(diagnose.check(broken), "launch.auc-over-time")
    assert (found.where[0].low, found.where[0].high) == ("2025-02-01", "2025-02-28T23:59:59")
    lost = roc_auc_score(rows.label, rows.score) - roc_auc_score(rows.label, broken.score)
    assert found.cost == approx(lost, abs=0.004)


@pytest.mark.parametrize(("period", "count"), [("hour", 180), ("day", 180), ("week", 26), ("month", 6)])
def test_the_period_can_be_stated(period, count):
    timeline = diagnose.check(loans(rows=5000), period=period).facts.timeline
    assert len(timeline.periods) == count
    assert sum(one.rows for one in timeline.periods) == 5000


@pytest.mark.parametrize("months", [[6], [4, 5, 6]])
def test_a_broken_month_is_found_without_labels_and_keeps_its_cutoff(months):
    old, rows = loans(seed=1), loans()
    broken = rows.timestamp.dt.month.isin(months)
    old = old.assign(score=points(old.score), income=old.score * 7).drop(columns="timestamp")
    rows = rows.assign(score=points(rows.score) - 45 * broken, income=(rows.score * 7).mask(broken))
    report = diagnose.check(rows.drop(columns="label"), old, lower_is_positive=True, threshold=590)
    for rule in ("launch.score-shift", "launch.pass-rate"):
        found = finding(report, rule)
        assert int(found.where[0].low[5:7]) in months
        assert found.columns == ("income",)
        assert "feature pipeline" in found.next_step or "Mend the feed of income" in found.next_step
        assert "Move the cut-off" not in found.fix and "retune" not in found.fix
    june = rows[rows.timestamp.dt.month == 6]
    facts = diagnose.check(
        rows.drop(columns="label"), old, lower_is_positive=True, threshold=590, period="month"
    ).facts
    assert facts.shift.periods[5].psi == approx(metrics.psi(june.score, old.score))
    assert facts.decision.periods[5].pass_rate == approx((june.score >= 590).mean())
    assert (facts.timeline.blanks[0].shares[5], facts.timeline.blanks[0].baseline_share) == (1, 0)


def test_a_shift_in_every_month_is_the_models_and_points_need_no_flag():
    old, rows = loans(seed=1), loans()
    old, rows = old.assign(score=points(old.score)), rows.assign(score=points(rows.score) - 25)
    assert "launch.score-shift" in raised(diagnose.check(rows, old, lower_is_positive=True))
    found = finding(diagnose.check(rows, old, lower_is_positive=True, threshold=590), "launch.pass-rate")
    assert found.next_step.startswith("Move the cut-off") and not found.where


def test_a_season_that_moves_both_models_is_no_shift():
    rows = loans()
    rows["score"] **= np.where(rows.timestamp.dt.month == 3, 2, 1)
    report = diagnose.check(rows, rows.assign(score=rows.score * 1.001), threshold=0.2)
    assert not raised(report) & {"launch.score-shift", "launch.pass-rate"}


def test_points_meet_probabilities_at_equal_approval_rates():
    rng, rows = np.random.default_rng(2), loans(rows=5000).drop(columns="timestamp")
    rows["weight"] = rng.integers(1, 4, len(rows))
    rows.loc[::7, "label"] = np.nan
    old = rows.assign(score=points(rows.score) + rng.integers(-25, 25, len(rows)))
    report = diagnose.check(rows, old, baseline_direction="lower", threshold=0.25, weight="weight")
    cutoffs = report.facts.cutoffs
    assert cutoffs.in_use.current.threshold == 0.25 and len(cutoffs.levels) == 11
    for level in cutoffs.levels:
        now, before = rows.score < level.current.threshold, old.score >= level.baseline.threshold
        assert level.baseline.pass_rate == approx(level.current.pass_rate, abs=0.015)
        assert level.baseline.pass_rate == approx(np.average(before, weights=rows.weight))
        parts = level.current, level.baseline, level.swapped_in, level.swapped_out
        for part, chosen in zip(parts, (now, before, now & ~before, before & ~now), strict=True):
            known = rows[chosen & rows.label.notna()]
            assert part.labelled == len(known)
            assert part.bad_rate == approx(np.average(known.label, weights=known.weight))
    assert f"of {cutoffs.in_use.swapped_in.labelled:,}" in report.to_html()


def age_in_days(rows):
    return (rows.timestamp.max() - rows.timestamp).dt.days


@pytest.mark.parametrize("waits_as", ["negative", "blank"])
def test_young_labels_are_set_aside_for_calibration(waits_as):
    rows = loans()
    waits = np.random.default_rng(3).random(len(rows)) > age_in_days(rows) / 70
    label = (
        rows.label.mask(waits, 0) if waits_as == "negative" else rows.label.mask(waits & (rows.label == 0))
    )
    report = diagnose.check(rows.assign(label=label))
    assert raised(report) == {"data.immature-labels"}
    maturity = report.facts.maturity
    mature = rows.assign(label=label)[rows.timestamp < maturity.since].dropna()
    assert maturity.mature_auc.value == approx(roc_auc_score(mature.label, mature.score))
    assert report.facts.calibration.ratio.value == approx(mature.score.sum() / mature.label.sum())
    assert report.facts.calibration.ratio.value == approx(1, abs=0.04)


@pytest.mark.parametrize(
    "look_alike", ["foreseen", "passed season", "old step", "blank at random", "broken scores"]
)
def test_what_only_looks_like_young_labels(look_alike):
    rows, draws = loans(), np.random.default_rng(4).random(30_000)
    age = age_in_days(rows)
    changed = {
        "foreseen": lambda: rows[(age > 40) | (rows.score < 0.15)],
        "passed season": lambda: rows.assign(
            label=rows.label.mask((age.between(15, 60) & (draws < 0.45)) | (age == 0), 0)
        ),
        "old step": lambda: rows.assign(label=rows.label.mask((age < 90) & (draws < 0.4), 0)),
        "blank at random": lambda: rows.assign(label=rows.label.mask((age < 40) & (draws < 0.7))),
        "broken scores": lambda: rows.assign(score=rows.score ** np.where(age < 30, 0.4, 1)),
    }
    assert not raised(diagnose.check(changed[look_alike]())) & {
        "data.immature-labels",
        "sampling.selected-labels",
    }


@pytest.mark.parametrize("with_baseline", [True, False])
def test_labels_only_for_the_approved(with_baseline):
    rows = loans(rows=8000).drop(columns="timestamp")
    old = points(rows.score) + np.random.default_rng(5).integers(-20, 20, len(rows))
    rows["label"] = rows.label.mask(old < 580)
    options = {"baseline": rows.assign(score=old), "baseline_direction": "lower"} if with_baseline else {}
    report = diagnose.check(rows, **options)
    assert report.primary_cause == "sampling.selected-labels"
    selection = report.facts.selection
    assert (selection.by, selection.side) == (("baseline", "low") if with_baseline else ("current", "high"))
    assert selection.labelled + selection.other_labelled == rows.label.count()
    if with_baseline:
        assert selection.cutoff == approx(580, abs=2)
