"""Run each planter on each table, and count what the product names."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from benchmarks.accuracy.real.datasets import Dataset
from benchmarks.accuracy.real.pipeline import MODELS, Pipeline, Saved
from benchmarks.accuracy.real.planters import FAULTS, LOOK_ALIKES
from benchmarks.accuracy.tables import rate, table, tally

SMALLEST_COST = 0.01
ATTEMPTS = 12  # at a fault that costs that much
BROKEN_RUNS = 2  # of each kind, which need no training


@dataclass(frozen=True)
class Trial:
    run: str
    planter: str
    is_healthy: bool
    raised: tuple[str, ...]  # the causes, the primary one first
    is_named: bool  # the primary cause is the right rule, and blames the right column first
    is_placed: bool | None  # None where the fault has no place
    true_cost: float
    cost: float | None

    @property
    def blames_a_feature(self) -> bool:
        return any(rule.startswith("feature.") for rule in self.raised)


def runs(datasets: Mapping[str, Dataset], seed: int) -> Iterator[tuple[str, str, Saved]]:
    for name, dataset in datasets.items():
        for kind in MODELS:
            rng = np.random.default_rng([seed, crc32(f"{name} {kind}".encode())])
            pipeline = Pipeline(kind, *dataset.split(rng), dataset.segment)
            for planter, plant in FAULTS.items():
                planted = (plant(pipeline, rng) for _ in range(ATTEMPTS))
                costly = (saved for saved in planted if saved and _is_costly(saved))
                for _, saved in zip(range(BROKEN_RUNS), costly, strict=False):
                    yield f"{name}, {kind}", planter, saved
                    if saved.rule != "feature.broken":
                        break
            for planter, dress in LOOK_ALIKES.items():
                if saved := dress(pipeline, rng):
                    yield f"{name}, {kind}", planter, saved


def _is_costly(saved: Saved) -> bool:
    return (-saved.cost if saved.rule == "feature.leak" else saved.cost) >= SMALLEST_COST


def trial(run: str, planter: str, saved: Saved) -> Trial:
    with TemporaryDirectory() as folder:
        report = saved.check(Path(folder))
    found = {f.rule: f for f in report.findings if f.status in ("warn", "fail") and not f.explained_by}
    first = found.get(report.primary_cause or "")
    is_named = first is not None and (first.rule, *first.columns[:1]) == (saved.rule, saved.column)
    placed = {condition.column for condition in first.where} if first and is_named else None
    return Trial(
        run=f"{run}: {saved.about}" if saved.about else run,
        planter=planter,
        is_healthy=saved.rule is None,
        raised=tuple(sorted(found, key=lambda rule: rule != report.primary_cause)),
        is_named=is_named,
        is_placed=placed == saved.place if saved.place else None,
        true_cost=saved.cost,
        cost=first.cost if first and is_named else None,
    )


def _errors(trials: Iterable[Trial]) -> tuple[str, str]:
    pairs = [(one.cost, one.true_cost) for one in trials if one.cost is not None]
    if not pairs:
        return "", ""
    absolute, relative = zip(*((abs(cost - true), abs(cost / true - 1)) for cost, true in pairs), strict=True)
    return f"{median(absolute):.3f}", f"{median(relative):.0%}"


def summary(trials: Iterable[Trial]) -> str:
    every = list(trials)
    faulty, healthy = ([one for one in every if one.is_healthy == wanted] for wanted in (False, True))
    totals = [
        ("Rule and column named first", rate(one.is_named for one in faulty), "95% or more"),
        (
            "Exactly the right period and segment columns",
            rate(o.is_placed for o in faulty if o.is_placed is not None),
            "",
        ),
        (
            "Healthy run flagged by a `feature.*` rule",
            rate(one.blames_a_feature for one in healthy),
            "2% or less",
        ),
        ("Healthy run flagged by any rule but `noise.*`", rate(map(_is_flagged, healthy)), "2% or less"),
        ("Median error of the estimated cost", "{} AUC, or {}".format(*_errors(faulty)), ""),
    ]
    by_fault = [
        (planter, tally(one.is_named for one in own), *_errors(own))
        for planter in FAULTS
        if (own := [one for one in faulty if one.planter == planter])
    ]
    wrong = [
        (one.planter, one.run, f"{one.true_cost:.3f}", ", ".join(one.raised))
        for one in every
        if (_is_flagged(one) if one.is_healthy else not one.is_named)
    ]
    return "\n\n".join(
        [
            table(("Outcome", "Runs", "Target"), totals),
            table(("Fault", "Named first", "Median error of the cost", "As a share"), by_fault),
            table(("Wrong run", "Table and model", "True cost", "Raised"), wrong),
        ]
    )


def _is_flagged(one: Trial) -> bool:
    return any(not rule.startswith("noise.") for rule in one.raised)
