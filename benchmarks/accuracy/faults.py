"""Every rule's fault at three strengths, and pairs of faults.

A *faint* fault is about 1.3 times its rule's limit, a *clear* one about twice, and a *strong* one more.
Clear and strong faults count towards the target. The sizes are set from the limits, not from results.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import nan

from benchmarks.accuracy import plant_defects as defects
from benchmarks.accuracy import plant_evaluation as evaluation
from benchmarks.accuracy import plant_features as features
from benchmarks.accuracy import plant_segments as segments
from benchmarks.accuracy import plant_training as training
from benchmarks.accuracy.world import Draft

STRENGTHS = ("faint", "clear", "strong")


@dataclass(frozen=True)
class Fault:
    rule: str
    plant: Callable[[Draft, float], None]
    sizes: tuple[float, float, float]  # by strength, in the unit that `plant` names
    world: Mapping[str, float] = field(default_factory=dict)  # what the fault needs in order to exist


_USERS_DIFFER = {"between_share": 0.35}

FAULTS = {
    "inverted": Fault("data.inverted-scores", training.invert, (0.47, 0.4, 0.2)),
    "misaligned": Fault("data.no-signal", training.misalign, (0.515, 0.505, 0.5)),
    "nan": Fault("data.unusable-rows", training.blank_scores, (0.0001, 0.005, 0.05)),
    "duplicates": Fault("data.duplicate-rows", training.repeat_rows, (0.0013, 0.002, 0.05)),
    "overlap": Fault("data.train-overlap", training.leak_rows, (0.013, 0.02, 0.2)),
    "future": Fault("data.time-travel", training.train_on_the_future, (0.065, 0.1, 0.9)),
    "leaked-label": Fault("data.too-good", training.set_auc, (0.992, 0.995, 0.999)),
    "squashed": Fault("data.wrong-activation", defects.squash_again, (1, 1, 1)),
    "batch-softmax": Fault("data.wrong-activation", defects.softmax_down_the_batch, (4096, 256, 16)),
    "stretch": Fault("data.misaligned-rows", defects.shuffle_a_stretch, (0.03, 0.1, 0.4)),
    "events": Fault("data.duplicate-rows", defects.repeat_events, (0.013, 0.02, 0.3)),
    "customers": Fault(
        "data.group-overlap", defects.split_customers_by_row, (0.1, 0.3, 0.8), {"rows_per_user": 3}
    ),
    "smote": Fault("data.synthetic-rows", defects.interpolate_positives, (0.026, 0.04, 0.7)),
    "collapsed": Fault("training.collapsed", defects.collapse, (0.015, 0.01, 0.0001)),
    "false-negatives": Fault("sampling.false-negatives", defects.draw_negatives, (0.013, 0.02, 0.05)),
    "blank-feature": Fault("feature.broken", features.blank_a_feature, (0.0065, 0.012, 0.04)),
    "leaked-feature": Fault("feature.leak", features.leak_a_feature, (0.89, 0.92, 0.97)),
    "own-label": Fault("feature.train-only", features.encode_own_label, (0.08, 0.12, 0.25)),
    "unused-feature": Fault("feature.unused", features.leave_a_feature_out, (0.013, 0.02, 0.06)),
    "diverged": Fault("training.diverged", training.diverge, (2.6, 4, nan)),
    "stalled": Fault("training.stalled", training.stall, (0.0077, 0.005, 0)),
    "overfit-auc": Fault("training.overfit", training.overfit_auc, (0.013, 0.025, 0.06)),
    "overfit-loss": Fault("training.overfit", training.overfit_loss, (0.13, 0.2, 0.6)),
    "hinge": Fault("objective.hinge-saturated", training.saturate_hinge, (0.038, 0.025, 0.005)),
    "hot": Fault("objective.temperature", training.mistune_temperature, (0.19, 0.12, 0.02)),
    "cold": Fault("objective.temperature", training.mistune_temperature, (26, 40, 200)),
    "split": Fault("objective.loss-auc-split", training.split_loss_from_auc, (0.2, 0.3, 0.5)),
    "between-gain": Fault(
        "objective.gain-between-groups", training.gain_between_users, (0.003, 0.01, 0.025), _USERS_DIFFER
    ),
    "position": Fault("objective.position-gain", segments.gain_from_position, (0.3, 0.5, 0.9)),
    "deep-gain": Fault(
        "objective.top-of-list", training.gain_down_the_list, (0.05, 0.3, 1), {"rows_per_user": 30}
    ),
    "sampled-rows": Fault("sampling.auc-gap", training.sample_unevenly, (0.026, 0.04, 0.1)),
    "sampled-log": Fault("sampling.auc-gap", training.log_sampled_auc, (0.026, 0.04, 0.1)),
    "uncorrected": Fault("sampling.uncorrected-rate", training.leave_uncorrected, (0.8, 0.5, 0.05)),
    "easy": Fault("sampling.easy-negatives", training.train_on_easy_negatives, (0.038, 0.025, 0.005)),
    "mined": Fault("sampling.hard-negatives", training.mine_negatives, (0.8, 0.9, 1)),
    "unexposed": Fault("sampling.unexposed-negatives", training.use_unexposed_negatives, (1, 1, 1)),
    "classes": Fault("ties.hard-predictions", evaluation.save_classes, (0.5, 0.3, 0.05)),
    "clipped": Fault("ties.saturated-scores", evaluation.clip_scores, (0.0065, 0.01, 0.08)),
    "banded": Fault("ties.coarse-scores", evaluation.band_scores, (10, 6, 3)),
    "mislogged": Fault("scope.logged-auc", evaluation.mislog_auc, (0.0065, 0.01, 0.05)),
    "users-only": Fault("scope.between-groups", evaluation.know_only_users, (0.56, 0.54, 0.5), _USERS_DIFFER),
    "class-ratio": Fault("scope.class-ratio", evaluation.change_class_ratio, (1.7, 2.25, 10)),
    "strangers": Fault("scope.cold-start", evaluation.meet_strangers, (0.065, 0.1, 0.2)),
    "decay": Fault("scope.sample-gap", evaluation.decay_out_of_time, (0.065, 0.1, 0.16)),
    "serving": Fault("scope.serving-skew", evaluation.skew_serving, (0.013, 0.02, 0.3)),
    "small": Fault("noise.wide-interval", evaluation.shrink, (300, 120, 40)),
    "no-gain": Fault("noise.unproven-gain", evaluation.retrain_to_no_effect, (0.97, 0.9, 0.8)),
    "light-users": Fault(
        "head.users", evaluation.neglect_light_users, (0.065, 0.1, 0.16), {"activity_skew": 1.2}
    ),
    "rare-items": Fault("head.items", evaluation.neglect_rare_items, (0.065, 0.1, 0.2)),
    "lost-positives": Fault("launch.lost-rows", evaluation.lose_positives, (0.013, 0.02, 0.2)),
    "regression": Fault("launch.regression", evaluation.regress, (0.002, 0.008, 0.03)),
    "segment-loss": Fault("launch.segment-regression", segments.lose_a_segment, (0.02, 0.04, 0.08)),
    "segment-rate": Fault("launch.segment-calibration", segments.misjudge_a_segment, (1.45, 1.7, 2.2)),
    "wrong-rate": Fault("launch.calibration", evaluation.misjudge_rate, (1.15, 1.25, 2)),
    "overconfident": Fault("launch.calibration", evaluation.overstate_confidence, (1.4, 1.8, 3)),
    "shifted": Fault("launch.score-shift", evaluation.shift_scores, (0.13, 0.2, 0.6)),
    "pass-rate": Fault("launch.pass-rate", evaluation.move_pass_rate, (0.04, 0.06, 0.1)),
    "weak-region": Fault("launch.weak-slice", evaluation.weaken_region, (0.065, 0.1, 0.2)),
    "young-labels": Fault("data.immature-labels", evaluation.leave_labels_young, (0.06, 0.12, 0.25)),
    "approved-only": Fault("sampling.selected-labels", evaluation.label_the_approved, (0.5, 0.3, 0)),
    "weak-day": Fault("launch.auc-over-time", evaluation.weaken_day, (0.065, 0.1, 0.2)),
}

# Planted in this order, each at its clear size. Both must be raised, and one of them named first.
PAIRS = (
    ("overfit-auc", "banded"),
    ("overfit-auc", "uncorrected"),
    ("users-only", "uncorrected"),
    ("users-only", "overfit-loss"),
    ("light-users", "sampled-rows"),
    ("light-users", "clipped"),
    ("rare-items", "easy"),
    ("weak-region", "duplicates"),
    ("weak-day", "serving"),
    ("strangers", "mislogged"),
    ("regression", "wrong-rate"),
    ("between-gain", "split"),
    ("overlap", "nan"),
    ("hinge", "unexposed"),
    ("small", "banded"),
    ("class-ratio", "future"),
)
