"""Every statistic of the report, on plain array-likes.

Labels are 0/1, -1/+1 or booleans, and a higher score means positive. Input that leaves a figure undefined
raises `InputError`, a `ValueError`; no function returns NaN. Rows of weight 0 count for nothing.

>>> from diagnose import metrics
>>> metrics.auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
0.75
"""

from diagnose.datatypes.estimate import Estimate
from diagnose.metrics.grouped import (
    gauc,
    gauc_change,
    gauc_interval,
    group_aucs,
    mrr,
    ndcg,
    ndcg_change,
    one_class_fit,
    pair_split,
    precision_at_k,
    recall_at_k,
)
from diagnose.metrics.pairwise import (
    expected_sampled_metrics,
    pairwise_loss,
    sampled_auc_gap,
    temperature_table,
)
from diagnose.metrics.probability import (
    brier,
    correct_downsampling,
    ece,
    ece_interval,
    log_loss,
    predicted_over_observed,
    reliability,
)
from diagnose.metrics.ranking import (
    auc,
    auc_change,
    auc_interval,
    auc_lost_to_ties,
    average_precision,
    gini,
    ks,
    ks_change,
    lift_table,
    psi,
    rela_impr,
    tied_pairs,
)

__all__ = [
    "Estimate", "auc", "auc_change", "auc_interval", "auc_lost_to_ties", "average_precision", "brier",
    "correct_downsampling", "ece", "ece_interval", "expected_sampled_metrics", "gauc", "gauc_change",
    "gauc_interval", "gini", "group_aucs", "ks", "ks_change", "lift_table", "log_loss", "mrr", "ndcg",
    "ndcg_change", "one_class_fit", "pair_split", "pairwise_loss", "precision_at_k",
    "predicted_over_observed", "psi", "recall_at_k", "rela_impr", "reliability", "sampled_auc_gap",
    "temperature_table", "tied_pairs",
]  # fmt: skip
