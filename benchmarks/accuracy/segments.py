"""How small a segment's loss the search finds among 100 columns, and how often it flags retrained twins."""

from collections.abc import Callable
from zlib import crc32

import numpy as np

from benchmarks.accuracy.diagnoses import check
from benchmarks.accuracy.plant_segments import add_columns, lose_a_segment
from benchmarks.accuracy.tables import rate, table, tally
from benchmarks.accuracy.world import Draft, World, random_world
from diagnose import Report

COLUMNS = 100
RULES = ("launch.segment-regression", "launch.segment-calibration")
# Rows, the segment's share of them, and its loss of AUC.
LOSSES = (
    (20_000, 0.1, 0.04),
    (20_000, 0.1, 0.08),
    (100_000, 0.1, 0.02),
    (100_000, 0.1, 0.04),
    (100_000, 0.025, 0.04),
)


def _draft(name: object, seed: int, world: Callable[[np.random.Generator], World]) -> Draft:
    rng = np.random.default_rng([seed, crc32(str(name).encode())])
    draft = Draft(world(rng), rng)
    draft.shown |= {"user_id", "row_id"}
    add_columns(draft, COLUMNS)
    return draft


def _blamed(report: Report) -> dict[str, tuple[str, ...]]:
    return {f.rule: f.columns for f in report.findings if f.rule in RULES and f.status in ("warn", "fail")}


def loss_is_found(rows: int, share: float, loss: float, seed: int) -> bool:
    draft = _draft((rows, share, loss), seed, lambda _: World(rows, rate=0.1, auc=0.78))
    lose_a_segment(draft, loss, share, gain=0.002)
    return _blamed(check(draft)).get(RULES[0]) == ("channel",)


def flags_on_twins(seed: int) -> set[str]:
    """Two models of equal merit, each blind to its own part of the signal, on 3,000 to 30,000 rows."""
    draft = _draft("twins", seed, lambda rng: random_world(rng, round(3000 * 10 ** rng.random())))
    known = draft.rng.uniform(0.9, 0.99)
    draft.scores, draft.baseline = (draft.weaker_model(known, known) for _ in range(2))
    return set(_blamed(check(draft)))


def summary(first_seed: int, repeats: int) -> str:
    seeds = range(first_seed, first_seed + 2 * repeats)
    found = [
        (f"{rows:,}", f"{share:.1%}", loss, tally(loss_is_found(rows, share, loss, seed) for seed in seeds))
        for rows, share, loss in LOSSES
    ]
    flags = [flags_on_twins(seed) for seed in range(first_seed, first_seed + 25 * repeats)]
    flagged = [(f"`{rule}`", rate(rule in raised for raised in flags)) for rule in RULES]
    return "\n\n".join(
        [
            table(("Rows", "Segment", "AUC lost there", "Found, with its column"), found),
            table(("Rule", "Twins flagged"), flagged),
        ]
    )
