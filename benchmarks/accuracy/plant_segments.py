"""Faults that lie in one segment, or come from the position. Each takes a draft and a size."""

import numpy as np

from benchmarks.accuracy.world import Array, Draft


def add_columns(draft: Draft, count: int) -> None:
    """Add numbers that follow the signal, numbers that do not, categories, and traits of the user."""
    rng, rows = draft.rng, len(draft.labels)
    makers = (
        lambda: (draft.within + rng.uniform(1, 5) * rng.normal(size=rows)).astype(np.float32),
        lambda: rng.lognormal(size=rows).astype(np.float32),
        lambda: rng.zipf(1.5, rows).clip(1, rng.integers(2, 30)),
        lambda: rng.integers(18, 80, size=draft.world.users)[draft.columns["user_id"]],
    )
    for at in range(count):
        draft.columns[f"x{at}"] = makers[at % len(makers)]()
        draft.shown.add(f"x{at}")


def add_channel(draft: Draft, share: float) -> Array:
    """Add a column that nothing names as a slice, and mark the rows of its value `partner`."""
    chances = [share, (1 - share) * 0.6, (1 - share) * 0.4]
    draft.columns["channel"] = draft.rng.choice(["partner", "app", "web"], len(draft.labels), p=chances)
    draft.shown.add("channel")
    return np.asarray(draft.columns["channel"] == "partner")


def lose_a_segment(draft: Draft, auc_loss: float, share: float = 0.1, gain: float = 0.02) -> None:
    """The run gains this much AUC on the other rows, which hides its loss in the segment."""
    inside = add_channel(draft, share)
    lost, gained = draft.share_known(auc_loss), draft.share_known(gain)
    draft.baseline = np.where(inside, draft.scores, draft.weaker_model(gained, gained))
    draft.scores = np.where(inside, draft.weaker_model(lost, lost), draft.scores)


def misjudge_a_segment(draft: Draft, ratio: float) -> None:
    """The segment's labels are positive less often than its scores say."""
    inside = add_channel(draft, 0.2)
    draft.columns["label"] = draft.labels * ~(inside & (draft.rng.random(len(inside)) > 1 / ratio))


def gain_from_position(draft: Draft, effect: float) -> None:
    """Only the run knows the position, which adds this standard deviation to the logit."""
    positions = draft.rng.integers(1, 7, size=len(draft.labels))
    bias = -np.log(positions)
    draft.baseline = draft.scores
    draft.within = draft.within + effect * (bias - bias.mean()) / bias.std()
    draft.draw_labels()
    draft.columns["position"] = positions
    draft.shown.add("position")
