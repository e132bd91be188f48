"""Which column plays which role."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import Options
from diagnose.datatypes.table import GAUC_WEIGHT, LABEL, SCORE, TIME, WEIGHT
from diagnose.load import apply_layout, limits
from diagnose.load.rows.columns import columns_of
from diagnose.load.rows.roles import Chooser
from diagnose.wording.catalogue import wording
from tests.load.runs import (
    FLAG,
    IDS,
    ITEMS,
    LABELS,
    LOGITS,
    OTHER,
    ROWS,
    SCORES,
    USERS,
    assert_names,
    assert_plain_rows,
    frame,
    load,
    load_run,
    named,
    notes,
    refusal,
    roles,
)

DECOYS = {"price": OTHER * 90, "is_mobile": FLAG, "user_age": ITEMS + 8, "position": ITEMS % 5}
HARD = (SCORES > 0.5).astype(int)


def chosen(columns, **flags):
    return roles(load_run(columns, **flags))


@pytest.mark.parametrize(
    "names",
    [
        "clicked|pCTR|userId|itemId",
        "is_click|pred_ctr|uid|adgroup_id",
        "Purchased|Predicted Probability|Customer ID|Product SKU",
        "did_buy|p_buy|shopper|sku",
        "converted_7d|xgb_prob|hashed_visitor_id|offer_id",
        "long_view_label|rank_score|viewer_id|video_id",
        "relevant|ranker_score|qid|docid",
        "booking_bool|model_output|srch_id|hotel_id",
        "answered_correctly|p_correct|learner|question_id",
        "dropped_out|risk|StudentNo|course_code",
        "bad_flag|PD|borrower_id|product_id",
        "default_12m|prob_default|cust_no|offer_code",
        "TARGET|y_hat|MEMBER_ID|CONTENT_ID",
        "ytrue|ypred|userid|itemid",
        "ground_truth|confidence|patient|article",
        "标签|预测分|用户编号|商品编号",
        "是否购买|购买概率|买家ID|商品ID",
        "是否逾期|模型评分|客户号|产品代码",
        "真实值|预测值|学号|课程号",
        "是否完播|打分|观众id|视频id",
        "added_to_cart|eCTR|customer_unique_id|isbn",
        "redeemed|lgbm|search_term|podcast_id",
        "是否复购|匹配度|会员卡号|货号",
        "好坏标签|违约概率|借款人编号|产品编号",
    ],
)
def test_the_names_that_people_use(names):
    label, score, group, item = names.split("|")
    found = chosen({**DECOYS, item: ITEMS, group: USERS, score: SCORES, label: LABELS})
    assert found == {"label": label, "score": score, "group": group, "item": item, "position": "position"}


@pytest.mark.parametrize(
    ("scores", "winner"),
    [
        ({"prediction": HARD, "prob": SCORES}, "prob"),
        ({"y_pred": HARD, "m": SCORES}, "m"),
        ({"logit": LOGITS, "probability": SCORES}, "probability"),
        ({"score": np.round(600 - 50 * LOGITS), "pd": SCORES}, "pd"),
        ({"proba_0": 1 - SCORES, "proba_1": SCORES}, "proba_1"),
        ({"p0": 1 - SCORES, "p1": SCORES}, "p1"),
        ({"prob_bad": SCORES, "prob_good": 1 - SCORES}, "prob_bad"),
        ({"p_no_click": 1 - SCORES, "p_click": SCORES}, "p_click"),
        ({"old_score": OTHER, "online_score": OTHER, "score": SCORES}, "score"),
        ({"baseline_pred": OTHER, "lgb_pred": SCORES}, "lgb_pred"),
        ({"credit_score": OTHER * 800, "xgb_prob": SCORES}, "xgb_prob"),
        ({"propensity_score": OTHER, "hist_ctr": OTHER, "dnn_score": SCORES}, "dnn_score"),
        ({"bm25_score": OTHER, "rerank_score": SCORES}, "rerank_score"),
        ({"score_band": ITEMS, "pred_std": OTHER, "pred": SCORES}, "pred"),
        ({"credit_score": IDS, "risk": SCORES}, "risk"),
        ({"credit_score": IDS, "debt_ratio": OTHER}, "credit_score"),
        ({"test_score": ITEMS, "prediction": SCORES}, "prediction"),
        ({"math_score": OTHER * 90, "model_output": LOGITS}, "model_output"),
        ({"考试分数": ITEMS, "模型输出": SCORES}, "模型输出"),
        ({"predicted_revenue": OTHER * 90, "output": SCORES}, "output"),
        ({"class_0": 1 - SCORES, "class_1": SCORES}, "class_1"),
        ({"prediction": HARD, "price": OTHER * 90}, "prediction"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_the_score_among_its_rivals(scores, winner):
    assert chosen({"label": LABELS, **scores})["score"] == winner


@pytest.mark.parametrize(
    ("labels", "winner"),
    [
        ({"pred_label": HARD, "true_label": LABELS}, "true_label"),
        ({"click": LABELS, "label": FLAG, "pctr": SCORES}, "click"),
        ({"y": LABELS, "label": LABELS}, "label"),
        ({"prev_default": FLAG, "default": LABELS}, "default"),
        ({"target_gender": FLAG, "is_default_browser": FLAG, "click": LABELS}, "click"),
        ({"converted": FLAG, "clicked": LABELS, "pctr": SCORES}, "clicked"),
        ({"is_correct": HARD == LABELS, "pred": HARD, "aa": LABELS}, "aa"),
        ({"hit": HARD == LABELS, "pred": HARD, "correct": LABELS}, "correct"),
        ({"status": FLAG, "enrolled": LABELS}, "enrolled"),
        ({"viewed": FLAG, "bought": LABELS}, "bought"),
        ({"target_id": ITEMS, "sex": FLAG, "outcome": LABELS}, "outcome"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_the_label_among_its_rivals(labels, winner):
    assert chosen(labels if "pctr" in labels else {**labels, "prob": SCORES})["label"] == winner


def test_the_label_chooses_between_columns_for_each_class():
    assert chosen({"good": LABELS, "prob_bad": 1 - SCORES, "prob_good": SCORES})["score"] == "prob_good"
    words = {
        "y": np.where(LABELS, "charged off", "repaid"),
        "p_repaid": 1 - SCORES,
        "prob charged off": SCORES,
    }
    assert chosen(words, positive="charged off")["score"] == "prob charged off"


def test_a_logit_for_each_class():
    run = load_run({"y": LABELS, "logit_0": OTHER, "logit_1": OTHER + LOGITS})
    np.testing.assert_allclose(run.tables["validation"][SCORE], LOGITS)
    assert run.scores_are_logits


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"label": LABELS, "score_a": SCORES, "score_b": OTHER}, ["score_a", "score_b", "--score"]),
        ({"label": LABELS, "score_0": SCORES, "score_1": OTHER}, ["score_0", "score_1", "--score"]),
        ({"label": LABELS, "m1": SCORES, "m2": OTHER}, ["m1", "m2", "--score"]),
        ({"click": LABELS, "like": FLAG, "score": SCORES}, ["click", "like", "--label"]),
        ({"aa": LABELS, "bb": FLAG, "score": SCORES}, ["aa", "bb", "--label"]),
        (frame(customer_id=USERS, member_id=ITEMS), ["customer_id", "member_id", "--group"]),
        ({"y_true": LABELS, "label": HARD, "score": SCORES}, ["y_true", "'label'", "--label"]),
        ({"label": LABELS, "credit_score": IDS, "m": SCORES}, ["credit_score", "'m'", "--score"]),
        (frame(pred=HARD, score=np.maximum(SCORES, 1 - SCORES)), ["confidence", "--score"]),
        ({"score": SCORES, "user_id": USERS}, ["no label", "--label"]),
        ({"label": LABELS, "user_id": USERS}, ["no score", "--score"]),
        (
            {"label": LABELS, "review_score": ITEMS, "propensity_score": SCORES},
            ["may be an input", "--score"],
        ),
        ({"label": LABELS, "utilization": OTHER}, ["utilization", "--score"]),
        ({"label": LABELS, "mystery": OTHER, "age": ITEMS}, ["mystery", "--score"]),
        ({"label": LABELS, "pred": SCORES, "pred_v2": OTHER}, ["pred_v2", "--score"]),
        ({"bought": LABELS, "pctr": SCORES}, ["pctr", "bought", "--score"]),
        ({"is_new_user": FLAG, "age": ITEMS, "score": SCORES / 9}, ["is_new_user", "--label"]),
        ({"relevance": ITEMS % 6, "is_new_user": FLAG, "score": SCORES}, ["relevance"]),
        (frame(weight=OTHER + 60, height=OTHER + 1), ["--weight weight", "--weight none"]),
    ],
    ids=range(19),
)
def test_doubt_stops_and_names_the_flag(tmp_path, columns, words):
    assert_names(refusal(tmp_path, {"val.csv": columns}), "val.csv", *words)


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"session_id": ITEMS, "user_id": USERS}, {"group": "user_id"}),
        ({"subject": ITEMS.astype(str), "student_id": USERS}, {"group": "student_id"}),
        ({"student": np.where(FLAG, "Yes", "No"), "visits": ITEMS, "n_users": ITEMS}, {}),
        ({"group": np.where(FLAG, "control", "treatment"), "age_group": ITEMS}, {}),
        ({"author_user_id": ITEMS, "viewer_id": USERS}, {"group": "viewer_id"}),
        ({"loan_id": IDS, "id": USERS}, {"id": "loan_id"}),
        ({"id": USERS, "device": np.where(FLAG, "ios", "web")}, {}),
        (
            {"weight": 1 + 9 * LABELS, "height": OTHER + 1, "group": np.where(FLAG, "A", "B")},
            {"weight": "weight"},
        ),
        ({"Unnamed: 0": range(ROWS)}, {}),
        ({"customer_id": IDS}, {"group": "customer_id", "id": "customer_id"}),
        ({"item_weight": OTHER, "sample_weight": OTHER}, {"weight": "sample_weight"}),
        ({"watch_time": IDS, "hour": ITEMS, "birth_date": "1990-01-02", "dt": "2026-03-09"}, {"time": "dt"}),
    ],
    ids=range(12),
)
def test_optional_roles(columns, expected):
    assert chosen(frame(**columns)) == {"label": "label", "score": "score", **expected}


def test_a_creator_follows_the_item():
    assert list(named(load_run(frame(author_id=USERS, video_id=ITEMS)).tables["validation"], "item")) == [
        "video_id",
        "author_id",
    ]


def test_unused_ids_are_named_with_their_flag():
    (note,) = load_run(frame(user_id=USERS, branch_id=ITEMS)).notes
    assert_names(wording("en").note(note), "--group branch_id")


def test_flags_override_in_any_letter_case():
    columns = frame(user_id=USERS, Shop=ITEMS, aa=FLAG, bb=OTHER, weight=OTHER, secs=IDS)
    flags = {
        "label": "AA",
        "score": "bb",
        "group": ("shop", "user_id"),
        "weight": "none",
        "gauc_weight": "secs",
    }
    table = load_run(columns, **flags, slice=("aa",)).tables["validation"]
    assert (list(named(table, "group")), list(named(table, "slice")), table.columns.get(WEIGHT)) == (
        ["Shop", "user_id"],
        ["aa"],
        None,
    )
    np.testing.assert_array_equal([table[LABEL], table[SCORE], table[GAUC_WEIGHT]], [FLAG, OTHER, IDS])


def test_a_misspelt_column(tmp_path):
    assert_names(
        refusal(tmp_path, {"val.csv": frame()}, score="scroe"), "val.csv", "--score", "Did you mean 'score'"
    )


def test_unusable_columns_are_still_recognised(tmp_path):
    table = load(tmp_path, {"val.csv": "label,score\n1,nan\n1,\n"}).tables["validation"]
    assert table[LABEL].tolist() == [1, 1]
    assert np.isnan(table[SCORE]).all()


def test_labels_are_absent_where_the_baseline_or_the_user_shows_that(tmp_path):
    unlabelled = {"score": SCORES, "is_mobile": FLAG, "is_new": 1 - FLAG}
    for run in (load_run(unlabelled, baseline=frame()), load_run(unlabelled, label="none")):
        assert set(run.tables["validation"][LABEL]) == {-1}
    with pytest.raises(InputError, match="--label"):
        load_run(unlabelled, baseline=unlabelled)


def test_a_positive_that_lies_beyond_the_sample():
    rare = (np.arange(limits.SAMPLE_ROWS + 9) > limits.SAMPLE_ROWS).astype(int)
    scores = np.linspace(0, 1, len(rare))
    assert chosen({"version": 0 * rare, "aa": rare, "bb": scores}) == {"label": "aa", "score": "bb"}
    with pytest.raises(InputError, match="--label"):
        chosen({"click": rare, "purchase": np.roll(rare, -1), "score": scores})


@pytest.mark.parametrize(
    "marks", [{"split": ["train", "test", "valid"]}, {"is_train": [1, 1, 0]}], ids=["split", "flag"]
)
def test_a_table_that_holds_several_splits(tmp_path, marks):
    ((name, values),) = marks.items()
    parts = (frame(score=OTHER), frame(score=OTHER), frame())
    run = load(
        tmp_path,
        {"scored.csv": pd.concat(part.assign(**{name: v}) for part, v in zip(parts, values, strict=True))},
    )
    assert_plain_rows(run.tables["validation"])
    assert run.tables.get("training").rows == ROWS * values.count(values[0])
    assert_names(" ".join(notes(run)), name)


@pytest.mark.parametrize("kinds", [["train", "bus", "car"], ["learn", "test", "review"]])
def test_a_feature_that_holds_the_name_of_a_split_drops_no_rows(kinds):
    assert_plain_rows(load_run(frame(mode=kinds * (ROWS // 3))).tables["validation"])


def test_scores_from_every_epoch_give_the_last(tmp_path):
    run = load(tmp_path, {"val.csv": pd.concat([frame(score=OTHER, epoch=9), frame(epoch=10)])})
    assert_plain_rows(run.tables["validation"])
    assert_names(" ".join(notes(run)), "epoch = 10")


def test_scores_from_several_models_are_not_pooled(tmp_path):
    files = {"val.csv": pd.concat([frame(score=OTHER, model="lr"), frame(model="gbm")])}
    assert_names(refusal(tmp_path, files), "“lr”", "“gbm”", "--slice model")
    assert load(tmp_path, slice=("model",)).tables["validation"].rows == 2 * ROWS


def test_a_layout_travels_and_reads_any_batch():
    table = pa.table(
        {"y": np.where(LABELS, "bad", "good"), "p": SCORES, "uid": USERS, "day": ["2026-03-09"] * ROWS}
    )
    layout = pickle.loads(
        pickle.dumps(Chooser("rows", columns_of(table), Options.of(positive="bad")).layout())
    )
    batches = [apply_layout(batch, layout) for batch in (table[:0], table[:1], table[1:3], table[3:])]
    np.testing.assert_array_equal(np.concatenate([batch[LABEL] for batch in batches]), LABELS)
    assert [len(batch[TIME]) for batch in batches] == [0, 1, 2, ROWS - 3]
