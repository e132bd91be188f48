"""Faults in the feature columns, and healthy runs that look like them."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose.facts.base import Condition
from diagnose.load import limits
from diagnose.measure import row_sample
from diagnose.stats.additive import Additive, auc_of, logistic_fit

ROWS = 6000
PLANS = {"basic": -0.9, "plus": 0.0, "premium": 0.9}


def scored(rows):
    """A sound model: it reads a blank as the mean, and an unknown plan as the middle one."""
    price = np.log(rows["price"].fillna(20).clip(lower=1)) - 3
    return rows.assign(score=expit(-1 - 1.3 * price + 0.6 * rows["age"] + rows["plan"].map(PLANS).fillna(0)))


def month(seed):
    rng = np.random.default_rng(seed)
    rows = scored(
        pd.DataFrame(
            {
                "date": pd.Timestamp(2025, 4 + seed, 1) + pd.to_timedelta(rng.integers(30, size=ROWS), "D"),
                "price": rng.lognormal(3, 0.8, ROWS),
                "age": rng.normal(size=ROWS),
                "plan": rng.choice(list(PLANS), ROWS),
                "platform": rng.choice(["android", "ios"], ROWS),
                "idle": rng.normal(size=ROWS),
            }
        )
    )
    return rows.assign(label=(rng.random(ROWS) < rows["score"]).astype(int))


TRAINING, RUN = month(0).drop(columns="score"), month(1)
LATE = RUN["date"] >= "2025-05-12"


@pytest.fixture
def check(tmp_path):
    def run(rows, options=None, **tables):
        for name, table in {"val": rows, **tables}.items():
            table.to_csv(tmp_path / f"{name}.csv", index=False)
        return diagnose.check(tmp_path, **options or {})

    return run


def finding(report, rule):
    return next(finding for finding in report.findings if finding.rule == rule)


def raised(report):
    return [f.rule for f in report.findings if f.topic == "feature" and f.status in ("warn", "fail")]


def loss(rows):
    return roc_auc_score(RUN["label"], RUN["score"]) - roc_auc_score(rows["label"], rows["score"])


def test_a_blank_feed_is_placed_and_costed_with_no_training_rows(check):
    rows = scored(RUN.assign(price=RUN["price"].mask(LATE & (RUN["platform"] == "android"))))
    report = check(rows)
    found = finding(report, report.primary_cause)
    assert found.headline == "price has been blank where platform is android since 2025-05-12."
    assert found.where == (
        Condition("platform", "android"),
        Condition("date", None, "2025-05-12", "2025-05-30"),
    )
    assert found.cost == pytest.approx(loss(rows), rel=0.3)


@pytest.mark.parametrize(
    ("kind", "column", "values"),
    [
        ("constant", "price", 0.0),
        ("constant", "plan", "basic"),
        ("clipped", "price", RUN["price"].clip(upper=15)),
        ("rescaled", "price", RUN["price"] / 100),
        ("reversed", "age", -RUN["age"]),
        ("respelt", "plan", RUN["plan"].str.upper()),
    ],
)
def test_each_kind_of_fault_is_told_against_the_training_rows(check, kind, column, values):
    rows = scored(RUN.assign(**{column: values}))
    report = check(rows, train=TRAINING)
    fault = report.facts.features.faults[0]
    assert (report.primary_cause, fault.column, fault.kind, fault.where) == (
        "feature.broken",
        column,
        kind,
        (),
    )
    assert fault.cost == pytest.approx(loss(rows), rel=0.4)


def test_monitoring_needs_no_labels():
    rows = scored(RUN.assign(price=RUN["price"].mask(LATE))).drop(columns="label")
    found = finding(
        diagnose.check(rows, scored(TRAINING).drop(columns="label"), label="none"), "feature.broken"
    )
    assert (found.status, found.columns, found.where[0].low) == ("fail", ("price",), "2025-05-12")


@pytest.mark.parametrize(
    "rows",
    [
        RUN.assign(idle=RUN["idle"].mask(LATE)),
        RUN[RUN["price"] > 25],
        RUN[RUN["plan"] == "basic"],
        RUN.assign(price=RUN["price"] * 100),  # saved in cents, and scored rightly
        RUN.assign(plan=RUN["plan"].str.upper()),
        RUN.assign(watch_time=RUN["label"] * RUN["price"], grade=pd.qcut(RUN["score"], 5, list("abcde"))),
        RUN.assign(price=np.inf, age=1e308, plan=None, idle="x").assign(score=RUN["score"])[:150],
    ],
    ids=["idle", "dearer", "one plan", "cents", "capitals", "outcomes", "few rows"],
)
def test_what_does_no_harm_raises_nothing(check, rows):
    assert raised(check(rows, train=TRAINING)) == []


def test_a_leak_through_blanks_is_named_with_the_auc_without_it(check):
    filled = np.random.default_rng(5).random(ROWS) < np.where(RUN["label"], 0.95, 0.03)
    rows = RUN.assign(refund=RUN["idle"].where(filled), score=expit(6 * filled - 3 + np.log(RUN["score"])))
    found = finding(check(rows), "feature.leak")
    assert found.headline.startswith("Whether refund is blank alone")
    assert found.cost == pytest.approx(loss(rows), abs=0.02)


def test_an_unused_column_offers_the_auc_that_it_gives(check):
    rows = RUN.assign(score=scored(RUN.assign(age=0.0))["score"])
    found = finding(check(rows), "feature.unused")
    assert (found.status, found.columns) == ("warn", ("age",))
    assert found.cost == pytest.approx(loss(rows), abs=0.006)
    assert "used up" in finding(check(RUN), "feature.unused").message


def test_a_serving_skew_blames_its_column_and_not_an_idle_one(check):
    served = scored(RUN.assign(price=RUN["price"].mask(LATE), idle=RUN["idle"] + 1)).drop(columns="label")
    report = check(RUN.assign(row_id=RUN.index), online=served.assign(row_id=RUN.index)[::-1])
    found = finding(report, "scope.serving-skew")
    assert found.columns == ("price",)
    assert "price was served blank" in found.headline


def test_a_sample_gives_the_same_facts_in_any_order_and_says_so(monkeypatch):
    monkeypatch.setattr(row_sample, "ROWS_A_CLASS", 2500)
    rows = scored(RUN.assign(price=RUN["price"].mask(LATE)))
    first, second = (diagnose.check(table) for table in (rows, rows[::-1]))
    assert first.to_dict()["facts"]["features"] == second.to_dict()["facts"]["features"]
    assert first.primary_cause == "feature.broken"
    assert "on a sample of" in first.to_html()


def test_only_inputs_are_examined_and_no_rare_value_is_shown():
    names = [f"person {at % 900}" for at in range(ROWS)]
    others = {
        "old_score": RUN["age"],
        "like": RUN["label"],
        "shop_id": 3,
        "emb_0": 0.5,
        "tags": [[1, 2, 3]] * ROWS,
    }
    report = diagnose.check(RUN.assign(**others, nickname=names, note=[f"note {at}" for at in RUN.index]))
    assert {one.name for one in report.facts.features.columns} == {
        "price",
        "age",
        "plan",
        "platform",
        "idle",
        "nickname",
    }
    assert "person " not in json.dumps(report.to_dict()) + report.to_html()


def test_the_limit_keeps_the_columns_that_the_score_follows_and_is_stated(monkeypatch):
    monkeypatch.setattr(limits, "MOST_FEATURES", 2)
    report = diagnose.check(RUN[RUN.columns[::-1]])
    assert {one.name for one in report.facts.features.columns} == {"price", "plan"}
    assert "Of 5 other columns, the 2" in report.to_html()


def test_features_can_be_left_alone_and_saved(tmp_path):
    diagnose.save_run(tmp_path, labels=RUN["label"], scores=RUN["score"], features={"weight": RUN["age"]})
    assert [one.name for one in diagnose.check(tmp_path).facts.features.columns] == ["weight"]
    assert finding(diagnose.check(tmp_path, no_features=True), "feature.leak").status == "not_applicable"


def test_the_small_models_agree_with_scikit_learn():
    labels, weights = RUN["label"].to_numpy(float), RUN["price"].to_numpy()
    ranks = RUN["score"].round(1).to_numpy()
    expected = roc_auc_score(labels, ranks, sample_weight=weights)
    assert auc_of(ranks, weights * labels, weights * (1 - labels)) == pytest.approx(expected)
    model = LogisticRegression(C=1e6, tol=1e-8).fit(RUN[["age"]], labels)
    fitted = logistic_fit([RUN["age"].to_numpy()], labels, np.ones(ROWS))
    assert fitted == pytest.approx(model.decision_function(RUN[["age"]]), abs=1e-3)
    codes = [pd.qcut(RUN[name], 4, labels=False).to_numpy() for name in ("age", "price")]
    dummies = np.hstack([np.eye(4)[column] for column in codes])
    expected = LogisticRegression(C=1e6).fit(dummies, labels).decision_function(dummies)
    assert Additive.of_labels(codes, labels, np.ones(ROWS)).predict(codes) == pytest.approx(
        expected, abs=0.06
    )


def test_features_that_cannot_be_read_do_not_stop_the_run(tmp_path):
    (tmp_path / "val").mkdir()
    RUN.to_parquet(tmp_path / "val/part-0.parquet")
    RUN.drop(columns="idle").to_parquet(tmp_path / "val/part-1.parquet")
    report = diagnose.check(tmp_path)
    assert report.facts.data.rows == 2 * ROWS
    assert "The other columns were not examined" in report.to_text(width=1000)


def graded(rows, spoil=lambda grades: grades):
    """The model reads age as a grade from 1 to 5, and any other code as the middle one."""
    grades = spoil(np.digitize(rows["age"], [-1.3, -0.5, 0.2, 0.9]) + 1)
    ages = pd.Series(grades, rows.index).map({1: -1.8, 2: -0.9, 3: -0.15, 4: 0.55, 5: 1.45}).fillna(0)
    return scored(rows.assign(age=ages)).assign(age=grades)


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("constant", lambda grades: np.where(np.arange(ROWS) % 2, -999, grades)),
        ("recoded", lambda grades: grades + 2),
        ("reversed", lambda grades: 6 - grades),
    ],
)
def test_codes_that_changed_their_meaning_are_broken(check, kind, spoil):
    report = check(graded(RUN, spoil), train=graded(TRAINING).drop(columns="score"))
    assert (report.primary_cause, report.facts.features.faults[0].kind) == ("feature.broken", kind)


def test_a_counter_that_runs_on_is_not_broken(check):
    before, now = (
        rows.assign(days_live=(rows["date"] - TRAINING["date"].min()).dt.days + 1).drop(columns="date")
        for rows in (TRAINING, RUN[~LATE])
    )
    assert check(now, train=before).facts.features.faults == ()
