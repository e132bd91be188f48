"""How often each kind of 95% interval holds the truth.

The truth is the same figure on a sample of the same population that is 200 times as large.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np
from scipy.special import expit

from benchmarks.accuracy.artifacts import sample_negatives, show_regions
from benchmarks.accuracy.in_memory import facts_of
from benchmarks.accuracy.tables import table
from benchmarks.accuracy.world import Draft, World
from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts

TARGET = (0.93, 0.97)
_TRUTH_SCALE = 200


@dataclass(frozen=True)
class Setting:
    world: World
    columns: tuple[str, ...] = ()
    calibrated: bool = False


_ROWS = World(5000, 0.15, 0.78, rows_per_user=1, between_share=0, hidden_effect=0, regions=4)
_USERS = replace(_ROWS, rows=10_000, rows_per_user=10, between_share=0.35, hidden_effect=0.7)

SETTINGS = {
    "5,000 rows": Setting(_ROWS),
    "Calibrated": Setting(_ROWS, calibrated=True),
    "Row weights": Setting(_ROWS, ("weight",)),
    "1,000 users": Setting(_USERS, ("user_id",)),
    "200 unequal users": Setting(replace(_USERS, rows_per_user=50, activity_skew=1.5), ("user_id",)),
}

INTERVALS = {
    "AUC": "ranking.auc",
    "GAUC by impressions": "groups.impressions",
    "GAUC by clicks": "groups.clicks",
    "GAUC, uniform": "groups.uniform",
    "NDCG": "groups.top.ndcg",
    "ECE": "calibration.ece",
    "Predicted over observed": "calibration.ratio",
    "Sampled gap": "sampling.measured.gap",
    "Head gap": "groups.head.gap",
    "Change in AUC": "comparison.auc.change",
    "Change in GAUC": "comparison.gauc.change",
    "Change in NDCG": "comparison.ndcg.change",
    "Change in KS": "comparison.ks.change",
    "Change in ECE": "comparison.ece.change",
    "Change in predicted over observed": "comparison.calibration_ratio.change",
}
_SLICE_GAPS = "Slice gaps, all at once"


def draw(setting: Setting, rng: np.random.Generator, scale: int = 1) -> Draft:
    world = replace(setting.world, rows=setting.world.rows * scale)
    draft = Draft(world, rng)
    draft.shown |= {"row_id", *setting.columns}
    show_regions(draft)
    users = draft.columns["user_id"]
    if "user_id" in setting.columns:
        # Some users are easier to rank for than others, which is what makes a user's rows dependent.
        draft.within *= rng.lognormal(sigma=0.4, size=world.users)[users]
    draft.weaken(draft.columns["region"] == 1, 0.05)
    draft.columns["weight"] = rng.lognormal(sigma=0.8, size=world.rows)
    draft.baseline = draft.weaker_model(0.8, 0.9)
    if not setting.calibrated:
        draft.scores = expit(1.3 * draft.logits + 0.6)
        draft.baseline = draft.baseline**0.8
    sample_negatives(draft, 0.15 + 0.5 * draft.scores)
    return draft


def estimates(facts: Facts) -> Iterator[tuple[str, list[Estimate]]]:
    for name, path in INTERVALS.items():
        try:
            estimate = attrgetter(path)(facts)
        except AttributeError:  # a fact on the way is missing
            continue
        if estimate:
            yield name, [estimate]
    if facts.slices:
        yield (
            _SLICE_GAPS,
            [part.gap for part in sorted(facts.slices.all, key=attrgetter("value")) if part.gap],
        )


def measure(
    setting: Setting, first_seed: int, trials: int, truth_scale: int = _TRUTH_SCALE
) -> dict[str, float]:
    """Coverage by kind of interval. An interval that is undefined counts as a miss."""
    rng = np.random.default_rng(first_seed)
    truths = dict(estimates(facts_of(draw(setting, rng, truth_scale))))
    covered: dict[str, int] = defaultdict(int)
    for _ in range(trials):
        for name, found in estimates(facts_of(draw(setting, rng))):
            covered[name] += len(found) == len(truths[name]) and all(map(_covers, found, truths[name]))
    return {name: covered[name] / trials for name in truths}


def summary(first_seed: int, trials: int) -> str:
    columns = [measure(setting, first_seed, trials) for setting in SETTINGS.values()]
    rows = [(name, *(_cell(column.get(name)) for column in columns)) for name in (*INTERVALS, _SLICE_GAPS)]
    return table((f"Coverage in {trials:,} trials", *SETTINGS), rows)


def _covers(estimate: Estimate, truth: Estimate) -> bool:
    return (
        estimate.low is not None
        and estimate.high is not None
        and estimate.low <= truth.value <= estimate.high
    )


def _cell(coverage: float | None) -> str:
    if coverage is None:
        return ""
    return f"{coverage:.1%}" if TARGET[0] <= coverage <= TARGET[1] else f"**{coverage:.1%}**"
