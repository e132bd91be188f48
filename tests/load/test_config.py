"""Facts from config files, under the names that teams give them."""

import pytest

from diagnose.load import limits
from tests.load.runs import assert_names, frame, load, log_of, notes, problems, refusal


def facts(folder, files, **flags):
    config = log_of(folder, files, **flags).config
    return {name: value for name, value in vars(config).items() if value is not None and name != "values"}


@pytest.mark.parametrize(
    "files",
    [
        {"config.json": {"train": {"loss": {"name": "BPR"}, "neg_ratio": "1:4"}}},
        {"config.json": '{"loss": "bpr", "num_neg": 4}'.encode("utf-16")},
        {"config.yaml": "loss: bpr\npos_neg_ratio: 1:4\n"},
        {"config.yaml": "d: &d {num_neg: 4}\nfit:\n  <<: *d\n  criterion: !!python/name:my.BPRLoss ''"},
        {"config.yaml": "loss: {desc: null, value: bpr}\nn_negs: {value: 4}"},
        {".hydra/config.yaml": "loss: {_target_: my.losses.BPRLoss}\nnegatives: {per_positive: 4}"},
        {"config.yaml": "损失函数: bpr\n正负样本比例: 1：4\n".encode("gbk")},
        {"run.toml": '[loss]\ntype = "bpr"\n[sampler]\nnum_neg = 4'},
        {"run.ini": "[Model]\nLoss = bpr  ; pairwise\n  Negatives Per Positive = 4\nnote = 5%"},
        {"train.conf": "objective = bpr\nneg_samples = 4"},
        {"args.txt": "loss_type: bpr\nneg_num: 4\n"},
        {"stdout.log": "INFO Namespace(loss='bpr', num_ng=4, out=PosixPath('a'), f=<function f at 0x1>)\n"},
        {"model.yaml": "lossFunction: bpr", "data/sampling.json": {"numNegatives": 4}},
    ],
    ids=lambda files: "+".join(files),
)
def test_each_form_of_config(tmp_path, files):
    assert facts(tmp_path, files) == {"loss": "bpr", "negatives_per_positive": 4}


@pytest.mark.parametrize(
    ("written", "loss"),
    [
        ("BCEWithLogitsLoss()", "bce"),
        ("binary:logistic", "bce"),
        ("Logloss", "bce"),
        ("rank:pairwise", "pairwise_logistic"),
        ("pairwise_logistic", "pairwise_logistic"),
        ("pairwise_hinge", "hinge"),
        ("MarginRankingLoss", "hinge"),
        ("InfoNCE", "softmax"),
        ("sampled_softmax", "softmax"),
        ("rank:ndcg", "lambdarank"),
        ("binary_focal_crossentropy", "focal"),
        ("reg:squarederror", "mse"),
        ("bce+bpr", "bce+pairwise"),
        (["bce", "bpr"], "bce+pairwise"),
        ("poisson", "other"),
        ("torch.nn.MultiLabelSoftMarginLoss", "bce"),
        ("cross_entropy_lambda", "bce"),
        ("xentlambda", "bce"),
        ("lambdarank", "lambdarank"),
        ("LambdaMart", "lambdarank"),
        ("binary:hinge", "other"),
        ("<function <lambda> at 0x1>", "other"),
    ],
)
def test_loss_names(tmp_path, written, loss):
    assert facts(tmp_path, {"config.json": {"loss": written}}) == {"loss": loss}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"scale_pos_weight": 9}, {"positive_weight": 9}),
        ({"loss": {"pos_weight": [9.0]}}, {"positive_weight": 9}),
        ({"class_weights": [0.5, 4.5]}, {"positive_weight": 9}),
        ({"class_weight": {"1": 9}}, {"positive_weight": 9}),
        ({"class_weight": {"neg": 0.5, "pos": 4.5}}, {"positive_weight": 9}),
        ({"objective": {"reg_loss_param": {"scale_pos_weight": "9"}}}, {"positive_weight": 9}),
        ({"use_hard_negatives": False, "hard_ratio": 0.9}, {}),
        ({"negative_sampling": False, "neg_keep_rate": 0.1}, {}),
        ({"downsample": {"enabled": False, "rate": 0.1}}, {}),
        ({"use_pos_weight": False, "pos_weight": 10}, {}),
        ({"stats": {"negatives": 950, "positives": 50}}, {}),
        ({"is_unbalance": True}, {"balanced_classes": True}),
        ({"unbalanced_sets": "true", "application": "binary"}, {"balanced_classes": True, "loss": "bce"}),
        ({"is_unbalance": True, "scale_pos_weight": 2}, {"balanced_classes": True, "positive_weight": 2}),
        ({"auto_class_weights": "SqrtBalanced"}, {"balanced_classes": "sqrt"}),
        ({"auto_class_weights": "Balanced", "class_weights": [1, 9]}, {"positive_weight": 9}),
        ({"class_weight": {"0": 1, "1": 3}, "scale_pos_weight": 3}, {"positive_weight": 9}),
        ({"scale_pos_weight": 1, "fit": {"pos_weight": 9}}, {"positive_weight": 9}),
        (
            {"class_weight": "{np.int64(0): np.float64(0.5), np.int64(1): np.float32(4.5)}"},
            {"positive_weight": 9},
        ),
        ({"class_weights": "tensor([0.5, 4.5], device='cuda:0')"}, {"positive_weight": 9}),
        ({"neg_bagging_fraction": 0.2, "bagging_freq": 1}, {"negative_keep_rate": 0.2}),
        ({"neg_sub_row": 0.1, "pos_subsample": 0.5, "subsample_freq": 5}, {"negative_keep_rate": 0.2}),
        ({"neg_subsample": 0.2, "num_leaves": 31}, {}),
        ({"neg_subsample": 0.2}, {"negative_keep_rate": 0.2}),
        ({"under": {"sampling_strategy": 0.25}}, {"negatives_per_positive": 4}),
        (
            {"train_neg_sample_args": {"distribution": "uniform", "dynamic": True}},
            {"negative_sampler": "hard"},
        ),
        ({"neg_sampling": {"uniform": 2}}, {"negative_sampler": "uniform", "negatives_per_positive": 2}),
        (
            {"a": {"b": [9]}, "c": "${a.b[0]}", "m": {"x": "${c}", "pos_weight": "${.x}"}},
            {"positive_weight": 9},
        ),
        ({"choices": {"one": {"name": "bpr"}}, "loss": "${choices.one}"}, {"loss": "bpr"}),
        ({"loss": "${oc.env:LOSS,bpr}", "pos_weight": "${pos_weight}", "objective": "???"}, {}),
        ({"neg_downsample_rate": 0.1}, {"negative_keep_rate": 0.1}),
        ({"negative_sampling": {"rate": "10%"}}, {"negative_keep_rate": 0.1}),
        ({"downsample": {"negative_factor": 10}, "keep_negatives": 0.1}, {"negative_keep_rate": 0.1}),
        ({"负采样率": 0.1}, {"negative_keep_rate": 0.1}),
        ({"neg_pos_ratio": "4:1"}, {"negatives_per_positive": 4}),
        ({"class_ratio": "1:4"}, {"negatives_per_positive": 4}),
        ({"in_batch_negatives": True, "tau": 0.05}, {"negative_sampler": "in_batch", "temperature": 0.05}),
        (
            {"negatives": {"sampler": "mixed", "hard_ratio": 0.8}},
            {"negative_sampler": "mixed", "hard_fraction": 0.8},
        ),
        ({"num_hard_negatives": 3, "num_random_negatives": 1}, {"hard_fraction": 0.75}),
        ({"neg_source": "non_exposed"}, {"negative_source": "unexposed"}),
        ({"neg_source": "exposed_not_clicked"}, {"negative_source": "exposed"}),
        (
            {"eval": {"neg_sampler": "pop"}, "neg_sampler": "random"},
            {"eval_negative_sampler": "popularity", "negative_sampler": "uniform"},
        ),
        (
            {"eval_args": {"mode": "uni100"}},
            {"eval_negative_sampler": "uniform"},
        ),
        ({"per_device_train_batch_size": 8, "val_batch_size": 32}, {"batch_size": 8, "eval_batch_size": 32}),
        ({"loss": "hinge", "margin": 0.5, "temperature": 2}, {"loss": "hinge", "margin": 0.5}),
        ({"loss": "bce", "bpr_loss_weight": 0.3}, {"loss": "bce+pairwise"}),
        ({"loss": "bce", "temperature": 0.01, "margin": 1}, {"loss": "bce"}),
    ],
    ids=lambda value: "+".join(value),
)
def test_keys_that_teams_use(tmp_path, config, expected):
    assert facts(tmp_path, {"config.json": config}) == expected


def test_unrelated_keys_say_nothing(tmp_path):
    config = {
        "sampling_method": "uniform",
        "subsample": 0.8,
        "keep_prob": 0.5,
        "neg_bagging_fraction": 0.5,
        "negative_slope": 0.2,
        "neg_ratio": None,
        "split_ratio": "8:2",
        "sampler": "BatchSampler",
        "distill": {"temperature": 4, "loss": "mse"},
        "bagging_temperature": 1,
        "train_sampling_strategy": "random",
        "optuna": {"sampler": "random"},
        "target_auc": 0.9,
        "loss": 0.43,
        "num_batches": 50,
        "num_pos": 30,
        "num_neg": 900,
        "pos_embedding_weight": 3,
    }
    assert facts(tmp_path, {"config.json": config, "vocab.json": {"margin": 7}}) == {}


@pytest.mark.parametrize(
    ("files", "auc"),
    [
        ({"metrics.json": {"val_auc": 0.7, "train_auc": 0.9, "test_auc": 0.6, "val_pr_auc": 0.2}}, 0.7),
        ({"config.json": {"reported_auc": 0.7}}, 0.7),
        ({"metrics.json": {"auc": 0.8, "val_auc": 0.7}}, None),
        (
            {
                "metrics.json": {"best_val_auc": 0.7},
                "cv_results.json": {"auc": 0.6},
                "config.json": {"auc": 0.5},
            },
            None,
        ),
    ],
)
def test_only_a_plain_figure_is_the_reported_auc(tmp_path, files, auc):
    assert facts(tmp_path, files).get("reported_auc") == auc


def test_the_logged_name_gives_the_loss_when_nothing_else_does(tmp_path):
    files = {"curves.csv": "epoch,bpr_loss\n1,0.6\n2,0.5\n"}
    assert facts(tmp_path, files) == {"loss": "bpr"}
    assert facts(tmp_path, {"config.json": {"loss": "hinge"}}) == {"loss": "hinge"}


def test_files_that_disagree_leave_the_fact_unknown(tmp_path):
    run = load(tmp_path, {"val.csv": frame(), "a.yaml": "loss: bpr", "b.yaml": "loss: hinge"})
    assert run.logs[0].config.loss is None
    assert_names(notes(run)[0], "a.yaml", "b.yaml", "--set loss=")
    assert facts(tmp_path, {"sample_config.json": {"loss": "bce"}}) == {"loss": "bce"}


def test_stated_facts_override(tmp_path):
    stated = {"loss": "BPR", "temperature": "0.5", "negatives_per_positive": "1:4"}
    found = facts(tmp_path, {"config.json": {"loss": "bce", "batch_size": 8}}, set=stated)
    assert found == {"loss": "bpr", "temperature": 0.5, "negatives_per_positive": 4, "batch_size": 8}


@pytest.mark.parametrize(
    ("fact", "value"),
    [
        ("los", "bpr"),
        ("loss", "magic"),
        ("negative_keep_rate", "5"),
        ("margin", "nan"),
        ("batch_size", "1.5"),
    ],
)
def test_bad_stated_facts_are_refused(tmp_path, fact, value):
    assert_names(refusal(tmp_path, {"val.csv": frame()}, set={fact: value}), "--set", fact)


def test_python_tags_run_nothing(tmp_path):
    text = f"x: !!python/object/apply:os.mkdir ['{tmp_path}/made']\nloss: bpr"
    assert facts(tmp_path, {"config.yaml": text}) == {"loss": "bpr"}
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("config.yaml", "a: " + "[" * 500, "nests deeper"),
        ("config.json", '{"a":' * 99 + "1" + "}" * 99, "nests deeper"),
        ("config.json", "[" * 99_000, "cannot be read"),
        (
            "config.yaml",
            "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "values",
        ),
        ("config.toml", "#" * (limits.CONFIG_BYTES + 1), "MB"),
    ],
    ids=["deep YAML", "deep JSON", "bottomless JSON", "aliases", "large"],
)
def test_configs_past_a_limit_are_refused(tmp_path, name, text, cause):
    (problem,) = problems(load(tmp_path, {"val.csv": frame(), name: text}))
    assert_names(problem, name, cause)


@pytest.mark.parametrize(("rows", "auc"), [("oof.csv", 0.7), ("test.csv", None), ("val.csv", None)])
@pytest.mark.parametrize(
    "results", [{"cv_auc": 0.7, "cv_auc_std": 0.01}, {"cv_auc": 0.6, "oof_metrics": {"auc": 0.7}}]
)
def test_a_cross_validated_auc_is_claimed_only_for_out_of_fold_rows(tmp_path, rows, auc, results):
    assert load(tmp_path, {rows: frame(), "results.json": results}).logs[0].config.reported_auc == auc


def test_a_config_that_is_not_read_is_named(tmp_path):
    (problem,) = problems(load(tmp_path, {"val.csv": frame(), "pipeline.config": "model { loss: SOFTMAX }"}))
    assert_names(problem, "pipeline.config", "--set")
