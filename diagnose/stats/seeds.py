"""Intervals for a recipe, which cover both the rows that it was measured on and the seeds that trained it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from diagnose.datatypes.estimate import Estimate
from diagnose.stats import uncertainty
from diagnose.stats.sketch import Sketch, mean

# A recipe whose seeds vary this many times as much as the others' is not pooled with them.
UNSTABLE = 12.0


@dataclass(frozen=True)
class SeedNoise:
    """How a figure varies from seed to seed."""

    variance: float = 0.0
    degrees: int = 0
    # The part that comes from each seed erring on other rows, which a variance over rows already holds.
    from_rows: float = 0.0

    @classmethod
    def of(cls, seeds: Sequence[Sketch]) -> "SeedNoise":
        centre, degrees = mean(seeds), len(seeds) - 1
        apart = [seed - centre for seed in seeds]
        if not degrees or max(abs(one.value) for one in apart) < 1e-12:  # copies say nothing of seeds
            return cls()
        return cls(
            sum(one.value**2 for one in apart) / degrees,
            degrees,
            sum(one.variance().value for one in apart) / degrees,
        )


@dataclass(frozen=True)
class Recipe:
    """A figure's mean over seeds."""

    sketch: Sketch
    seeds: int
    noise: SeedNoise


def _pooled(noises: Sequence[SeedNoise]) -> SeedNoise:
    degrees = sum(noise.degrees for noise in noises)
    if not degrees:
        return SeedNoise()
    return SeedNoise(
        sum(noise.variance * noise.degrees for noise in noises) / degrees,
        degrees,
        sum(noise.from_rows * noise.degrees for noise in noises) / degrees,
    )


def recipes(seeds: Sequence[Sequence[Sketch]]) -> list[Recipe]:
    """Three seeds say little about their own spread, so recipes share it, and one seed borrows it."""
    noises = [SeedNoise.of(sketches) for sketches in seeds]
    stable = sorted((noise for noise in noises if noise.degrees), key=lambda noise: noise.variance)
    unstable = []
    while len(stable) > 2:
        rest = _pooled(stable[:-1])
        if stable[-1].variance <= UNSTABLE * max(rest.variance, rest.from_rows):
            break
        unstable.append(stable.pop())
    shared = _pooled(stable)
    return [
        Recipe(mean(sketches), len(sketches), noise if noise in unstable else shared)
        for sketches, noise in zip(seeds, noises, strict=True)
    ]


def estimate(sketch: Sketch, among: Sequence[Recipe], alpha: float = uncertainty.ALPHA) -> Estimate:
    """Give the interval of one recipe's figure, or of a difference of two, with Satterthwaite's degrees."""
    rows = sketch.variance()
    if rows.se is None:
        return Estimate(sketch.value)
    shares: dict[SeedNoise, float] = {}
    for recipe in among:
        if recipe.noise.degrees:
            shares[recipe.noise] = shares.get(recipe.noise, 0.0) + 1 / recipe.seeds
    variance = rows.value + sum(max(n.variance - n.from_rows, 0) * share for n, share in shares.items())
    if not variance:
        return uncertainty.symmetric(sketch.value, replace(rows, value=0.0))
    doubt = rows.value**2 / rows.degrees + sum((n.variance * s) ** 2 / n.degrees for n, s in shares.items())
    se = variance**0.5
    half_width = uncertainty.t_quantile(1 - alpha / 2, max(variance**2 / doubt, 1)) * se
    return Estimate(
        sketch.value, max(sketch.value - half_width, -1.0), min(sketch.value + half_width, 1.0), se
    )
