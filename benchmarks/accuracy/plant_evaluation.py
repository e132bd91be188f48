"""Faults in the scores, their scope and the launch. Each takes a draft and a size."""

import numpy as np
from scipy.special import expit

from benchmarks.accuracy.artifacts import (
    serve,
    set_curves,
    show_regions,
    thin_training_negatives,
    training_rows,
)
from benchmarks.accuracy.world import DAY, START, Draft, intercept_for, spread_for
from diagnose import metrics


def save_classes(draft: Draft, share_positive: float) -> None:
    draft.scores = (draft.scores > np.quantile(draft.scores, 1 - share_positive)).astype(float)


def clip_scores(draft: Draft, tied_share: float) -> None:
    order = np.argsort(draft.scores * draft.rng.choice([-1, 1]))
    labels = draft.labels[order]
    tied = np.cumsum(labels) / labels.sum() * np.cumsum(1 - labels) / (1 - labels).sum()
    clipped = order[: np.searchsorted(tied, tied_share) + 1]
    draft.scores[clipped] = draft.scores[clipped[-1]]


def band_scores(draft: Draft, count: float) -> None:
    """Equal-mass bands, each scored by its mean."""
    bands = np.searchsorted(np.quantile(draft.scores, np.arange(1, count) / count), draft.scores)
    draft.scores = (np.bincount(bands, draft.scores) / np.bincount(bands))[bands]


def mislog_auc(draft: Draft, error: float) -> None:
    if draft.rng.random() < 0.3:
        draft.config["reported_auc"] = round(metrics.auc(draft.labels, draft.scores) + error, 4)
    else:
        set_curves(draft, logged_auc_error=error * draft.rng.choice([-1, 1]))


def know_only_users(draft: Draft, gauc: float) -> None:
    draft.shown.add("user_id")
    draft.between *= draft.rng.uniform(0.9, 1.5) / draft.between.std()
    draft.within *= spread_for(gauc, draft.world.rate) / draft.within.std()
    draft.draw_labels()


def change_class_ratio(draft: Draft, odds_ratio: float) -> None:
    thin_training_negatives(draft, 1 / odds_ratio)


def meet_strangers(draft: Draft, auc_loss: float) -> None:
    column = str(draft.rng.choice(["user_id", "item_id"]))
    draft.shown.add(column)
    is_new = draft.rng.random(draft.columns[column].max() + 1) < draft.rng.uniform(0.2, 0.4)
    draft.weaken(is_new[draft.columns[column]], auc_loss)
    draft.tables.pop("train", None)
    train = training_rows(draft)
    draft.tables["train"] = {name: values[~is_new[train[column]]] for name, values in train.items()}


def skew_serving(draft: Draft, share: float) -> None:
    served, rows = draft.scores.copy(), draft.random_rows(share)
    served[rows] = expit(draft.logits[rows] + draft.rng.normal(size=len(rows)))
    serve(draft, served)


def shrink(draft: Draft, positives: float) -> None:
    draft.columns = draft.rows_of(draft.random_rows(positives / draft.labels.sum()))


def retrain_to_no_effect(draft: Draft, share_known: float) -> None:
    """Two models of equal merit, each blind to its own part of the signal."""
    draft.scores, draft.baseline = (draft.weaker_model(1, share_known) for _ in range(2))


def neglect_light_users(draft: Draft, gauc_loss: float) -> None:
    draft.shown.add("user_id")
    gauc = metrics.gauc(draft.labels, draft.scores, draft.columns["user_id"])
    scale = spread_for(gauc - gauc_loss, draft.world.rate) / spread_for(gauc, draft.world.rate)
    draft.within *= np.where(draft.is_head("user_id"), 1, scale)
    draft.draw_labels()


def neglect_rare_items(draft: Draft, auc_loss: float) -> None:
    draft.shown.add("item_id")
    draft.weaken(~draft.is_head("item_id"), auc_loss)


def regress(draft: Draft, auc_loss: float) -> None:
    known = draft.share_known(auc_loss)
    draft.baseline, draft.scores = draft.scores, draft.weaker_model(known, known)


def misjudge_rate(draft: Draft, ratio: float) -> None:
    rate = draft.scores.mean() * ratio ** draft.rng.choice([-1.0, 1.0])
    draft.scores = expit(draft.logits + intercept_for(draft.logits[:5000], min(rate, 0.9)))


def overstate_confidence(draft: Draft, slope: float) -> None:
    logits = slope * draft.logits
    draft.scores = expit(logits + intercept_for(logits[:5000], draft.scores.mean()))


def shift_scores(draft: Draft, psi: float) -> None:
    """A normal distribution moved by d standard deviations has a PSI of about d squared."""
    draft.baseline = expit(draft.logits + np.sqrt(psi) * draft.logits.std() * draft.rng.choice([-1, 1]))


def move_pass_rate(draft: Draft, change: float) -> None:
    pass_rate = draft.rng.uniform(0.4, 0.7)
    threshold, old = np.quantile(draft.logits, [pass_rate, pass_rate + change * draft.rng.choice([-1, 1])])
    draft.options["threshold"] = float(expit(threshold))
    draft.baseline = expit(draft.logits + threshold - old)


def weaken_region(draft: Draft, auc_loss: float) -> None:
    show_regions(draft)
    draft.weaken(draft.columns["region"] == 1, auc_loss)


def weaken_day(draft: Draft, auc_loss: float) -> None:
    draft.shown.add("timestamp")
    day = draft.rng.integers(draft.world.days)
    draft.weaken((draft.columns["timestamp"] - START) // DAY == day, auc_loss)


def decay_out_of_time(draft: Draft, auc_loss: float) -> None:
    later = Draft(draft.world, draft.rng)
    later.weaken(np.ones(len(later.labels), bool), auc_loss)
    draft.tables["oot"] = later.columns


def lose_positives(draft: Draft, share: float) -> None:
    """The run fails to retrieve this share of the positives."""
    draft.shown.add("row_id")
    draft.baseline = draft.weaker_model(0.9, 0.9)
    draft.baseline_rows = draft.columns | {"score": draft.baseline}
    kept = (draft.labels == 0) | (draft.rng.random(len(draft.labels)) > share)
    draft.columns = {name: column[kept] for name, column in draft.columns.items()}


def leave_labels_young(draft: Draft, share: float) -> None:
    """This share of all positives has not arrived yet, and the latest rows lack the most."""
    draft.shown.add("timestamp")
    age = 1 - (draft.columns["timestamp"] - START) / (draft.world.days * DAY)
    waiting = draft.rng.random(len(age)) < 1 - age / (2 * share)
    draft.columns["label"] = np.where(waiting, 0, draft.labels).astype(np.int8)
    draft.curves = None


def label_the_approved(draft: Draft, ratio: float) -> None:
    """The 30% of rows that the baseline refuses are labelled this many times as often as the others."""
    draft.shown.add("row_id")
    draft.baseline = draft.weaker_model(0.85, 0.85)
    refused = draft.baseline > np.quantile(draft.baseline, 0.7)
    draft.columns["label"] = np.where(
        refused & (draft.rng.random(len(refused)) > ratio), np.nan, draft.labels
    )
    draft.curves = None
