import pandas as pd
import pytest
from pytest import approx
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose import metrics
from tests.load.runs import write
from tests.shapes.runs import auc_of, raised, scored

TRAIN, TEST, OOT = scored(seed=1), scored(seed=2), scored(seed=3, shift=-0.8)


def auc(rows):
    return roc_auc_score(rows.label, rows.score)


def stacked(column, **parts):
    return pd.concat([rows.assign(**{column: name}) for name, rows in parts.items()])


@pytest.mark.parametrize("form", ["files", "column", "arrays"])
def test_samples_stand_side_by_side_and_out_of_time_leads(tmp_path, form):
    samples = {"train": TRAIN, "test": TEST, "oot": OOT}
    files = {
        "files": {f"{name}_scores.csv": rows for name, rows in samples.items()},
        "column": {"scored.parquet": stacked("source", **samples)},
        "arrays": {
            f"{name}_{c}s.npy": rows[c].to_numpy()
            for name, rows in samples.items()
            for c in ("label", "score")
        },
    }
    result = diagnose.check(write(tmp_path, files[form])).to_dict()
    assert result["metrics"]["auc"]["value"] == approx(auc(OOT)) and list(result["samples"]) == list(samples)
    for name, rows in samples.items():
        found, by_class = result["samples"][name], [rows.score[rows.label == label] for label in (0, 1)]
        expected = (len(rows), auc(rows), ks_2samp(*by_class).statistic, metrics.psi(rows.score, TRAIN.score))
        assert (found["rows"], found["auc"]["value"], found["ks"], found["psi"]) == approx(expected)


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("样本", ["训练集", "测试集", "跨期"]),
        ("where", ["Dev", "in-time test", "Out of time"]),
        ("split", ["train", "calibration", "valid"]),
        ("set", ["train", "oot2", "oot1"]),
    ],
)
def test_the_words_for_samples(column, names):
    assert auc_of(
        diagnose.check(stacked(column, **dict(zip(names, (TRAIN, TEST, OOT), strict=True))))
    ) == approx(auc(OOT))


def test_a_split_can_be_named_or_turned_off():
    table = stacked("x", train=TRAIN, hold=TEST, val=OOT)
    assert auc_of(diagnose.check(table, split="x")) == approx(auc(OOT))
    assert diagnose.check(stacked("split", train=TRAIN, val=OOT), split="none").facts.data.rows == 6000
    with pytest.raises(diagnose.InputError, match="--split"):
        diagnose.check(stacked("x", a=TRAIN, b=OOT), split="x")


@pytest.mark.parametrize(
    ("others", "status", "advice"),
    [
        ({"oot": scored(seed=3, noise=4)}, "fail", "drift"),
        ({"test": scored(seed=3, noise=4)}, "fail", "leak"),
        ({"train": TRAIN.assign(score=(TRAIN.score + TRAIN.label) / 2)}, "warn", "Regularise"),
        ({"test": scored(60, seed=3, noise=1)}, None, ""),
        ({"test": TRAIN}, None, ""),
    ],
)
def test_a_gap_between_samples_is_named_by_which_is_higher(others, status, advice):
    report = diagnose.check(stacked("split", val=TEST, **others))
    assert raised(report).get("scope.sample-gap") == status
    assert advice in next(
        finding.next_step for finding in report.findings if finding.rule == "scope.sample-gap"
    )


@pytest.mark.parametrize(
    ("column", "steps"),
    [
        ("step", [500, 1000, 9000]),
        ("checkpoint", ["ckpt-9", "ckpt-10", "ckpt-200"]),
        ("global_step", [1, 2, 10]),
    ],
)
def test_rows_stacked_by_step_give_the_last(column, steps):
    parts = [
        scored(seed=2, noise=noise).assign(**{column: step})
        for noise, step in zip((2, 1, 0), steps, strict=True)
    ]
    assert auc_of(diagnose.check(pd.concat(parts))) == approx(auc(TEST))
    ragged = pd.concat([parts[0][:2000], parts[1][:2500], parts[2]])
    assert auc_of(diagnose.check(ragged)) == approx(auc(TEST))


@pytest.mark.parametrize("column", ["run", "seed", "model_name"])
def test_rows_stacked_by_run_are_refused(column):
    with pytest.raises(diagnose.InputError, match=f"'{column}' stacks"):
        diagnose.check(stacked(column, a=TEST, b=scored(seed=2, noise=1)))


def test_a_step_that_is_an_input_drops_no_rows():
    assert diagnose.check(TEST.assign(step=TEST.row_id % 5)).facts.data.rows == len(TEST)
