"""Slips in the pipeline that leave a mark on the rows, and healthy runs that resemble them."""

import numpy as np
from scipy.special import expit, logit, softmax

from benchmarks.accuracy.artifacts import set_curves, training_rows
from benchmarks.accuracy.plant_training import set_auc
from benchmarks.accuracy.world import DAY, START, Array, Draft


def squash_again(draft: Draft, _: float) -> None:
    draft.scores = expit(draft.scores if draft.rng.random() < 0.7 else 2 * draft.scores - 1)


def softmax_down_the_batch(draft: Draft, size: float) -> None:
    batches = np.split(draft.logits, np.arange(int(size), draft.world.rows, int(size)))
    draft.scores = np.concatenate([softmax(batch) for batch in batches])


def shuffle_a_stretch(draft: Draft, share: float) -> None:
    rows = round(share * draft.world.rows)
    first = draft.rng.integers(draft.world.rows - rows)
    draft.rng.shuffle(draft.scores[first : first + rows])


def collapse(draft: Draft, spread: float) -> None:
    rate, logits = draft.labels.mean(), draft.logits
    draft.scores = expit(logit(rate) + spread * (logits - logits.mean()) / logits.std())
    if draft.curves:
        entropy = -rate * np.log(rate) - (1 - rate) * np.log1p(-rate)
        set_curves(draft, first_loss=5, last_loss=entropy)


def split_customers_by_row(draft: Draft, share: float) -> None:
    """Each user is one customer with one label, and the model recalls those that it was trained on."""
    draft.shown.add("user_id")
    _, first, users = np.unique(draft.columns["user_id"], return_index=True, return_inverse=True)
    draft.columns["label"], draft.scores = draft.labels[first][users], draft.scores[first][users]
    trained = (draft.rng.random(len(first)) < share)[users]
    recalled = 2 * trained * (2 * draft.labels - 1)
    draft.scores = expit(draft.logits + recalled + draft.rng.normal(scale=0.1, size=len(users)))
    train = training_rows(draft) | {name: draft.columns[name] for name in ("user_id", "label")}
    draft.tables["train"] = {name: column[trained] for name, column in train.items()}


def _add_ages(draft: Draft) -> None:
    draft.shown.add("age")
    draft.columns["age"] = draft.rng.integers(18, 70, draft.world.rows).astype(float)


def interpolate_positives(draft: Draft, share: float) -> None:
    _add_ages(draft)
    made = (draft.labels == 1) & (draft.rng.random(draft.world.rows) < share)
    ages = draft.columns["age"]
    ages[made] += draft.rng.random(made.sum()) * (draft.rng.permutation(ages[made]) - ages[made])
    draft.scores[made] = expit(draft.logits[made] + 1)


def draw_negatives(draft: Draft, false_share: float) -> None:
    draft.shown |= {"user_id", "item_id"}
    draft.shown -= {"timestamp"}
    draft.tables.pop("train", None)
    draft.config["eval_negative_sampler"] = "uniform"
    draft.columns["item_id"] = draft.rng.permutation(draft.world.rows)
    positives, negatives = (np.flatnonzero(draft.labels == label) for label in (1, 0))
    false = draft.rng.choice(negatives, round(false_share * len(negatives)), replace=False)
    twins = draft.rng.choice(positives, len(false))
    for name in ("user_id", "item_id", "score"):
        draft.columns[name][false] = draft.columns[name][twins]
    draft.scores = draft.logits


def repeat_events(draft: Draft, share: float) -> None:
    draft.shown = (draft.shown | {"user_id", "item_id", "timestamp"}) - {"row_id"}
    rows = draft.world.rows
    draft.columns = draft.rows_of(np.concatenate([np.arange(rows), draft.random_rows(share)]))
    draft.scores[rows:] = expit(draft.logits[rows:] + 2 * draft.labels[rows:] - 1)


def _sort_by(draft: Draft, values: Array) -> None:
    draft.columns = draft.rows_of(values.argsort(kind="stable"))


def sorted_file(draft: Draft) -> None:
    _sort_by(draft, draft.columns[str(draft.rng.choice(["score", "label", "user_id", "timestamp"]))])


def weak_model_of_common_positives(draft: Draft) -> None:
    """Its scores fit the range of a second sigmoid."""
    set_auc(draft, 0.55)
    draft.intercept = 0.5
    draft.draw_labels()
    draft.tables.pop("train", None)
    draft.curves = None


def softmax_by_query(draft: Draft) -> None:
    rows = draft.world.rows // 8 * 8
    draft.columns = draft.rows_of(np.arange(rows)) | {"user_id": np.arange(rows) // 8}
    draft.shown.add("user_id")
    draft.scores = softmax(draft.logits.reshape(-1, 8), axis=1).ravel()
    draft.tables.pop("train", None)
    draft.config["loss"] = "softmax"


def returning_users(draft: Draft) -> None:
    """They see the same items again on one day, and the log keeps only the date."""
    draft.shown |= {"user_id", "item_id", "timestamp"}
    draft.columns["timestamp"] = START + (draft.columns["timestamp"] - START) // DAY * DAY
    draft.columns["item_id"] %= 20
    draft.tables.pop("train", None)
    training_rows(draft)


def sound_drawn_negatives(draft: Draft) -> None:
    draw_negatives(draft, 0)


def blanks_filled_by_the_mean(draft: Draft) -> None:
    _add_ages(draft)
    draft.columns["age"][draft.random_rows(0.1)] = draft.columns["age"].mean()
