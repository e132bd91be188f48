"""Faults in the feature columns of a simulated run. The real tables of `pipelines` test them harder."""

import numpy as np
from scipy.special import expit

from benchmarks.accuracy.world import Array, Draft


def _save(draft: Draft, **columns: Array) -> None:
    draft.columns |= columns
    draft.shown |= columns.keys()


def _split_signal(draft: Draft, auc_loss: float) -> tuple[Array, Array]:
    """Save the signal as two independent columns, of which `price` is worth this much AUC."""
    signal, kept = draft.between + draft.within, draft.share_known(auc_loss)
    rest = kept * signal + np.sqrt(kept * (1 - kept)) * draft.rng.normal(scale=signal.std(), size=len(signal))
    _save(draft, price=signal - rest, tenure=rest)
    return signal - rest, rest


def blank_a_feature(draft: Draft, auc_loss: float) -> None:
    price, rest = _split_signal(draft, 2 * auc_loss)
    times = draft.columns["timestamp"]
    broken = times > np.sort(times)[len(times) // 2]
    draft.shown.add("timestamp")
    draft.scores = expit(draft.logits - broken * price)
    _save(draft, price=np.where(broken, np.nan, price), tenure=rest)


def leak_a_feature(draft: Draft, auc: float) -> None:
    calls = np.where(draft.rng.random(len(draft.labels)) < auc, draft.labels, 1 - draft.labels)
    draft.scores = expit(draft.logits + (2 * calls - 1) * np.log(auc / (1 - auc)))
    _save(draft, calls=calls, tenure=draft.within * 0.5 + draft.rng.normal(size=len(calls)))


def encode_own_label(draft: Draft, gap: float) -> None:
    """The encoding is noise in validation, and follows the label in training."""
    rows, lift = len(draft.labels), 3.6 * gap
    labels = draft.rng.permutation(draft.labels)
    seen = draft.rng.normal(size=rows) + lift * labels
    draft.tables["train"] = {"label": labels, "shop_rate": seen}
    _save(draft, shop_rate=draft.rng.permutation(seen))
    draft.scores = expit(draft.logits + lift * (draft.columns["shop_rate"] - seen.mean()))


def leave_a_feature_out(draft: Draft, auc_loss: float) -> None:
    price, rest = _split_signal(draft, auc_loss)
    draft.scores = draft.probabilities(rest, price.var() + draft.world.hidden_effect**2)
