"""Intervals for a recipe, which cover both the rows that it was measured on and the seeds that trained it."""

from collections.abc import Mapping, Sequence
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


def _recipes(seeds: Sequence[Sequence[Sketch]]) -> list[Recipe]:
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


def _estimate(sketch: Sketch, among: Sequence[Recipe], alpha: float = uncertainty.ALPHA) -> Estimate:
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


@dataclass(frozen=True)
class Ranking:
    """One figure, by recipe."""

    figures: dict[str, Estimate]
    changes: dict[str, Estimate]  # from the baseline, with Bonferroni's allowance for the number of recipes
    plain_changes: dict[str, Estimate]
    behind: dict[str, Estimate | None]  # each recipe less the best, which comes first and has None
    covers_seeds: bool


def rank(
    figures: Mapping[str, Sequence[Sketch]],
    changes: Mapping[str, Sequence[Sketch]],
    baseline: Sequence[Sketch],
) -> Ranking:
    """Rank recipes from each seed's figure and its change from the baseline's first seed.

    `baseline` holds that model's seeds if it has several. They may all be off by one shared figure.
    """
    pooled = _recipes([*figures.values(), *[baseline] * bool(baseline)])
    by_figure = dict(zip(figures, pooled, strict=False))
    by_change = {
        name: replace(
            by_figure[name], sketch=mean(seeds) + baseline[0] - mean(baseline) if baseline else mean(seeds)
        )
        for name, seeds in changes.items()
    }

    def change(recipe: Recipe, alpha: float) -> Estimate:
        # A baseline with one seed is one draw too, or a mere reseed of it could be called better.
        return _estimate(recipe.sketch, [recipe, pooled[-1] if baseline else replace(recipe, seeds=1)], alpha)

    def figure(recipe: Recipe) -> Estimate:
        found = _estimate(recipe.sketch, [recipe])
        return found if found.low is None else replace(found, low=max(found.low, 0.0))

    ranked = by_change if len(by_change) == len(by_figure) else by_figure
    order = sorted(ranked.items(), key=lambda pair: -pair[1].sketch.value)
    # The best must beat every other in a two-sided test, which already allows for its having been picked.
    behind = {
        name: _estimate(recipe.sketch - order[0][1].sketch, [recipe, order[0][1]]) if at else None
        for at, (name, recipe) in enumerate(order)
    }
    return Ranking(
        {name: figure(recipe) for name, recipe in by_figure.items()},
        {name: change(recipe, uncertainty.ALPHA / len(by_change)) for name, recipe in by_change.items()},
        {name: change(recipe, uncertainty.ALPHA) for name, recipe in by_change.items()},
        behind,
        any(recipe.noise.degrees for recipe in pooled),
    )
