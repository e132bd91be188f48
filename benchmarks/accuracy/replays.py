"""Log an AUC with each known mistake, and see whether the report names that mistake and no other."""

from collections.abc import Callable

import numpy as np

from benchmarks.accuracy.diagnoses import check
from benchmarks.accuracy.plant_evaluation import band_scores
from benchmarks.accuracy.tables import table, tally
from benchmarks.accuracy.world import Draft, World
from diagnose import metrics

NO_MISTAKE = ""


def _thresholds(draft: Draft) -> float:
    """The trapezoid rule over 200 even cut-offs, of which the outer two lie just outside 0 and 1."""
    cutoffs = np.linspace(0, 1, 200) + np.r_[-1e-7, np.zeros(198), 1e-7]
    fpr, tpr = ((draft.scores[draft.labels == side, None] > cutoffs).mean(axis=0) for side in (0, 1))
    return float(-np.diff(fpr) @ (tpr[:-1] + tpr[1:]) / 2)


def _batch_mean(draft: Draft) -> float:
    """Rows come user by user, so that a batch is not a fair sample."""
    draft.columns = draft.rows_of(np.argsort(draft.columns["user_id"]))
    size = int(draft.rng.choice([64, 128]))
    draft.config["eval_batch_size"] = size
    batches = [slice(start, start + size) for start in range(0, len(draft.labels), size)]
    mixed = [rows for rows in batches if np.ptp(draft.labels[rows])]
    return float(np.mean([metrics.auc(draft.labels[rows], draft.scores[rows]) for rows in mixed]))


def _hard_labels(draft: Draft) -> float:
    predicted = draft.scores > 0.5
    return float(predicted[draft.labels == 1].mean() + 1 - predicted[draft.labels == 0].mean()) / 2


def _per_group(draft: Draft) -> float:
    weighting = draft.rng.choice(["impressions", "clicks", "uniform"])
    return metrics.gauc(draft.labels, draft.scores, draft.columns["user_id"], weighting=weighting)


def _flipped(draft: Draft) -> float:
    return metrics.auc(draft.labels, -draft.scores)


def _ties_ignored(draft: Draft) -> float:
    band_scores(draft, 25)
    negatives = np.sort(draft.scores[draft.labels == 0])
    return float(negatives.searchsorted(draft.scores[draft.labels == 1]).mean() / len(negatives))


def _other_rows(draft: Draft) -> float:
    error = float(draft.rng.uniform(0.006, 0.06) * draft.rng.choice([-1, 1]))
    return metrics.auc(draft.labels, draft.scores) + error


MISTAKES: dict[str, Callable[[Draft], float]] = {
    "thresholds": _thresholds,
    "batch-mean": _batch_mean,
    "hard-labels": _hard_labels,
    "per-group": _per_group,
    "flipped": _flipped,
    "ties-ignored": _ties_ignored,
    NO_MISTAKE: _other_rows,
}


def named(mistake: str, seed: int, decimals: int) -> str:
    """The mistake that the report names."""
    rate = 0.004 if mistake == "thresholds" else 0.15
    draft = Draft(World(20_000, rate, 0.78, between_share=0.5), np.random.default_rng(seed))
    draft.shown.add("user_id")
    logged = MISTAKES[mistake](draft)
    draft.config["reported_auc"] = round(logged, decimals)
    claim = check(draft).facts.logged_auc
    return claim.explained_by if claim else NO_MISTAKE


def summary(first_seed: int, repeats: int) -> str:
    rows = []
    for mistake in MISTAKES:
        seeds = range(first_seed, first_seed + repeats * (3 if mistake else 12))
        names = [[named(mistake, seed, decimals) for seed in seeds] for decimals in (6, 4, 3)]
        wrong = sum(name not in (mistake, NO_MISTAKE) for own in names for name in own)
        label = f"`{mistake}`" if mistake else "None of these, so none is named"
        rows.append((label, *(tally(name == mistake for name in own) for own in names), wrong))
    return table(("Mistake", "Right, logged to 6 decimals", "To 4", "To 3", "A wrong one named"), rows)
