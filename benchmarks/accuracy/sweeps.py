"""How often a leaderboard tells equal recipes apart, and how often it finds a real winner.

Runs go straight to the leaderboard's statistics, so that hundreds of sweeps take seconds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, ndtr

from benchmarks.accuracy.tables import rate, table
from diagnose.stats.rows import Rows
from diagnose.stats.seeds import rank
from diagnose.stats.sketch import Sketch, auc_by_bucket, buckets_of

RECIPES, SEEDS, ROWS = 5, 3, 10_000
AUC, POSITIVE_RATE = 0.75, 0.2
# The shares of a score's noise that a recipe, and a seed, have to themselves.
OWN_TO_RECIPE, OWN_TO_SEED = 0.005, 0.005
_SEPARATIONS = np.linspace(0, 3, 3001)


@dataclass(frozen=True)
class Sweep:
    """The first recipe's true AUC is higher by `gain`, and each seed's true AUC varies by `seed_sd`."""

    seed_sd: float
    gain: float = 0.0
    baseline_seeds: int = SEEDS


@dataclass(frozen=True)
class Outcome:
    winner: str | None  # if it was told from every other
    better: set[str]
    worse: set[str]
    covered: bool  # the best recipe's interval holds its true change


SWEEPS = (
    Sweep(0),
    Sweep(0.001),
    Sweep(0.003),
    Sweep(0.001, baseline_seeds=1),
    Sweep(0.001, 0.003),
    Sweep(0.001, 0.006),
)


def run(sweep: Sweep, seed: int) -> Outcome:
    rng, buckets = np.random.default_rng(seed), buckets_of(None, ROWS)
    labels = rng.random(ROWS) < POSITIVE_RATE
    shared = np.sqrt(1 - OWN_TO_RECIPE - OWN_TO_SEED) * rng.normal(size=ROWS)

    def train(gain: float, seeds: int) -> list[Sketch]:
        noise, sketches = shared + np.sqrt(OWN_TO_RECIPE) * rng.normal(size=ROWS), []
        for auc in rng.normal(AUC + gain, sweep.seed_sd, seeds):
            separation = np.interp(auc, ndtr(_SEPARATIONS / np.sqrt(2)), _SEPARATIONS)
            scores = expit(separation * labels + noise + np.sqrt(OWN_TO_SEED) * rng.normal(size=ROWS))
            rows = Rows(labels, scores.astype(np.float32), for_intervals=True, buckets=buckets)
            sketches.append(Sketch(rows.histogram.auc, auc_by_bucket(rows)[0]))
        return sketches

    baseline = train(0, sweep.baseline_seeds)
    figures = {str(at): train(sweep.gain * (at == 0), SEEDS) for at in range(RECIPES)}
    changes = {name: [sketch - baseline[0] for sketch in seeds] for name, seeds in figures.items()}
    ranking = rank(figures, changes, baseline if len(baseline) > 1 else [])
    best, *others = ranking.behind
    is_clear = all((gap := ranking.behind[name]) and (gap.high or 0) < 0 for name in others)
    ends = {name: (change.low or 0, change.high or 0) for name, change in ranking.changes.items()}
    return Outcome(
        best if is_clear else None,
        {name for name, (low, _) in ends.items() if low > 0},
        {name for name, (_, high) in ends.items() if high < 0},
        ends[best][0] <= sweep.gain * (best == "0") <= ends[best][1],
    )


def is_wrong(sweep: Sweep, outcome: Outcome) -> bool:
    """Say whether any two equal recipes were told apart, the baseline among them."""
    return bool(({outcome.winner, *outcome.better} - {None, "0" if sweep.gain else None}) | outcome.worse)


def summary(seed: int, trials: int) -> str:
    rows = []
    for sweep in SWEEPS:
        outcomes = [run(sweep, seed + trial) for trial in range(trials)]
        found = [rate(one.winner == "0" for one in outcomes), rate("0" in one.better for one in outcomes)]
        rows.append(
            [
                sweep.gain or "None",
                sweep.seed_sd,
                sweep.baseline_seeds,
                rate(is_wrong(sweep, one) for one in outcomes),
                *(found if sweep.gain else ["", ""]),
                rate(one.covered for one in outcomes),
            ]
        )
    header = [
        "Real gain",
        "SD over seeds",
        "Baseline's seeds",
        "Equals told apart",
        "Winner told from the rest",
        "And from the baseline",
        "Best recipe's change covered",
    ]
    return table(header, rows)
