"""Folders with decoy files and columns give the right figure or a stop, and never another figure."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import diagnose
from diagnose.load import limits
from tests.load.runs import write
from tests.shapes.runs import auc_of, scored

ROWS = 400
LABELS = ["label", "y_true", "target", "clicked", "bad_flag", "是否逾期", "outcome", "zz"]
SCORES = ["score", "pred", "prob", "y_pred", "xgb_prob", "预测概率", "model_score", "qq"]


def decoy_columns(random, rows):
    def unit():
        return random.random(rows).round(5)

    return {
        "utilization": unit(),
        "propensity_score": unit(),
        "hist_ctr": unit(),
        "old_score": unit(),
        "credit_score": random.integers(300, 850, rows),
        "price": 90 * unit(),
        "is_new_user": random.integers(2, size=rows),
        "prev_default": random.integers(2, size=rows),
        "blank": np.full(rows, np.nan),
        "mode": random.choice(["train", "bus", "car"], rows),
        "step": random.integers(5, size=rows),
    }


def folder_with_decoys(random):
    truth, other = scored(ROWS, random.integers(1, 99)), scored(ROWS + 30, 100, noise=2)
    names = {"label": random.choice(LABELS), "score": random.choice(SCORES)}
    pool = decoy_columns(random, ROWS)
    decoys = {name: pool[name] for name in random.choice(list(pool), random.integers(5), replace=False)}
    if "price" in decoys:
        decoys["weight"] = 30 * random.random(ROWS)
    table = truth.rename(columns=names).assign(**decoys)
    if random.random() < 0.3:
        table["prediction"] = (truth.score > 0.4).astype(int)
    if random.random() < 0.3:
        table = table.sort_values(names["label"])
    table = table[random.permutation(table.columns)]
    name = random.choice(["val.csv", "val_predictions.parquet", "out/predictions.csv"])
    files = {name: table}
    if random.random() < 0.3:  # the scores were saved apart from the inputs
        inputs = table.drop(columns=[names["score"], "prediction"], errors="ignore")
        files = {"val.csv": inputs, "predictions.csv": table[["row_id", names["score"]]]}
    others = {
        "train.csv": other.rename(columns=names),
        "baseline/val.csv": truth.assign(score=random.random(ROWS)),
        "val_errors.csv": table[:40],
        "feature_importance.csv": pd.DataFrame({"feature": list("abc"), "score": [0.5, 0.3, 0.2]}),
        "data/test.csv": pd.DataFrame({"label": other.label, **decoy_columns(random, ROWS + 30)}),
    }
    files |= {name: others[name] for name in random.choice(list(others), random.integers(3), replace=False)}
    return files, roc_auc_score(truth.label, truth.score)


def test_the_right_figure_or_a_stop(tmp_path):
    outcomes = {}
    for seed in range(150):
        files, auc = folder_with_decoys(np.random.default_rng(seed))
        try:
            found = auc_of(diagnose.check(write(tmp_path / str(seed), files)))
            outcomes[seed] = "right" if found == approx(auc) else "wrong"
        except diagnose.InputError:
            outcomes[seed] = "stop"
    assert [seed for seed, outcome in outcomes.items() if outcome == "wrong"] == []
    assert list(outcomes.values()).count("right") > len(outcomes) / 2


@pytest.mark.parametrize(
    "rival",
    [
        {"val_predictions.parquet": scored(ROWS, noise=1)},
        {"out/val_scores.csv": scored(ROWS + 9)},
        {"predictions.csv": scored(ROWS, noise=1)[["row_id", "score"]].rename(columns={"score": "pred"})},
    ],
    ids=lambda files: next(iter(files)),
)
def test_a_second_file_of_other_scores_stops(tmp_path, rival):
    with pytest.raises(diagnose.InputError, match=next(iter(rival))):
        diagnose.check(write(tmp_path, {"val.csv": scored(ROWS), **rival}))


def test_the_first_rows_do_not_decide():
    rows = scored(limits.SAMPLE_ROWS + 3000)
    floored = rows.assign(score=rows.score.where(rows.score.rank() > limits.SAMPLE_ROWS + 9, 0)).sort_values(
        "score"
    )
    assert auc_of(diagnose.check(floored.assign(pred=floored.score > 0.5))) == approx(
        roc_auc_score(floored.label, floored.score)
    )
    later = rows.score.where(rows.row_id < limits.SAMPLE_ROWS, rows.score[::-1].to_numpy())
    with pytest.raises(diagnose.InputError, match="--score"):
        diagnose.check(rows.rename(columns={"score": "prob_a"}).assign(prob_b=later))
