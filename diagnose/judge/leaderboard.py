"""Rank recipes from the results of their runs, and say which differences are more than noise."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.note import Note
from diagnose.facts import Facts
from diagnose.facts.comparison import ComparisonOutcome, outcome_of
from diagnose.judge.outcome import Outcome
from diagnose.judge.result import Result, leading
from diagnose.stats.seeds import Ranking, rank
from diagnose.stats.sketch import Sketch
from diagnose.wording.catalogue import clip

Metric = Literal["auc", "gauc"]
Runs = Mapping[str, Sequence[Result]]  # each run's tasks, by the run's name
METRICS = ("auc", "gauc", "ndcg")


@dataclass(frozen=True)
class Standing:
    """One recipe's figures on one task, as means over its seeds."""

    task: str
    metric: Metric  # GAUC where every run has an interval for it
    auc: Estimate
    gauc: Estimate | None
    change: Estimate | None  # in the metric, from the baseline; the interval allows for the number of recipes
    outcome: ComparisonOutcome | None
    by_seed: tuple[float, ...]  # the metric


@dataclass(frozen=True)
class Line:
    name: str
    runs: tuple[str, ...]
    tasks: tuple[Standing, ...]  # the first decides the rank
    behind: Estimate | None  # its metric less the best recipe's; None for that one
    # The seed that speaks for the recipe is its worst by verdict, and otherwise its middle one.
    speaker: str
    results: Sequence[Result]
    seeds_agree: bool  # on the primary cause

    @property
    def standing(self) -> Standing:
        return self.tasks[0]

    @property
    def lead(self) -> Result:
        return leading(self.results)

    @property
    def gate_passes(self) -> bool:
        return all(result.outcome.gate_passes for result in self.results)

    @property
    def is_behind(self) -> bool:
        return self.behind is not None and self.behind.high is not None and self.behind.high < 0


@dataclass(frozen=True)
class Board:
    lines: Sequence[Line]  # best first
    baseline: str | None
    baseline_seeds: int
    covers_seeds: bool  # some recipe has several, so the intervals know how seeds vary
    notes: Sequence[Note]

    @property
    def winner_is_clear(self) -> bool | None:
        return not self.rivals if len(self.lines) > 1 else None

    @property
    def rivals(self) -> list[Line]:
        """List the recipes that cannot be told from the best. Past the next, one that fails is no rival."""
        return [
            line
            for at, line in enumerate(self.lines)
            if at and not line.is_behind and (at == 1 or line.lead.outcome.verdict != "fail")
        ]


def _each(results: Sequence[Result], kind: Literal["figures", "changes"], metric: str) -> list[Sketch]:
    """Give every run's sketch of a figure, or none unless all have one."""
    found = [getattr(result.sketches, kind).get(metric) for result in results if result.sketches]
    return found if all(found) and len(found) == len(results) else []


def _middle(runs: Runs) -> str:
    """Pick the seed whose first task's AUC is the median, or the higher of the middle two."""

    def auc(name: str) -> float:
        ranking = runs[name][0].facts.ranking
        return ranking.auc.value if ranking else 0.0

    return sorted(runs, key=auc)[len(runs) // 2]


def _rank(metric: str, recipes: Mapping[str, Sequence[Result]], baseline: Sequence[Result]) -> Ranking:
    """`baseline` holds one run against each of its seeds, if it has several."""
    return rank(
        {name: found for name, runs in recipes.items() if (found := _each(runs, "figures", metric))},
        {name: found for name, runs in recipes.items() if (found := _each(runs, "changes", metric))},
        [change.times(-1) for change in _each(baseline, "changes", metric)],
    )


def _metric(results: Sequence[Result]) -> Metric:
    def has_gauc(result: Result) -> bool:
        sketches = _each([result], "changes" if result.facts.comparison else "figures", "gauc")
        return any(sketch.has_interval for sketch in sketches)

    return "gauc" if all(map(has_gauc, results)) else "auc"


def _as_recipe(
    facts: Facts, name: str, count: int, ranked: Mapping[str, Ranking], outcome: ComparisonOutcome | None
) -> Facts:
    """Put the recipe's changes in the place of one seed's, so that a seed's luck raises or passes nothing.

    Being one of many makes a gain harder to prove, and must not make a loss easier to pass.
    """
    if not (comparison := facts.comparison) or outcome is None:
        return facts
    changes = {}
    # One seed may borrow the spread of the other recipes' seeds.
    seeds = max(count, 2) if ranked["auc"].covers_seeds else 1
    for metric, figure in ranked.items():
        if (
            (own := getattr(comparison, metric))
            and (change := figure.changes.get(name))
            and change.se is not None
        ):
            current = figure.figures[name].value if comparison.row_share == 1 else own.baseline + change.value
            changes[metric] = replace(
                own,
                baseline=current - change.value,
                current=current,
                change=replace(change, high=figure.plain_changes[name].high),
            )
    return replace(facts, comparison=replace(comparison, outcome=outcome, seeds=seeds, **changes))


def _has_lost(result: Result) -> bool:
    comparison = result.facts.comparison
    changes = [getattr(comparison, metric) for metric in METRICS] if comparison else []
    return any(one and one.change.high is not None and one.change.high < 0 for one in changes)


def rank_recipes(
    recipes: Mapping[str, Runs],
    baseline_seeds: Runs,
    notes: Sequence[Note],
    judge_again: Callable[[Facts], Outcome],
) -> Board:
    """Every run's first task must be the same one. Its other tasks are matched by name."""

    def of_task(runs: Runs, task: str | None) -> list[Result]:
        return [
            r
            for tasks in runs.values()
            for at, r in enumerate(tasks)
            if (r.task == task and at if task else not at)
        ]

    every = [tasks for runs in recipes.values() for tasks in runs.values()]
    standings: dict[str, list[Standing]] = {name: [] for name in recipes}
    judged: dict[int, Result] = {}
    rankings: list[Ranking] = []
    for task in [None, *dict.fromkeys(r.task for tasks in every for r in tasks[1:] if r.sketches)]:
        results = {name: found for name, runs in recipes.items() if (found := of_task(runs, task))}
        metric = _metric([result for found in results.values() for result in found])
        ranked = {one: _rank(one, results, of_task(baseline_seeds, task)) for one in METRICS}
        rankings.append(ranked[metric])
        for name in ranked["auc"].figures:
            change = ranked[metric].changes.get(name)
            outcome = outcome_of(change) if change else None
            by_seed = tuple(sketch.value for sketch in _each(results[name], "figures", metric))
            auc, gauc = ranked["auc"].figures[name], ranked["gauc"].figures.get(name)
            standings[name].append(
                Standing(results[name][0].task, metric, auc, gauc, change, outcome, by_seed)
            )
            if not baseline_seeds and all(map(_has_lost, results[name])):
                continue  # whichever seed is launched, it is worse than the one model in production
            for result in results[name]:
                facts = _as_recipe(result.facts, name, len(results[name]), ranked, outcome)
                if facts is not result.facts:
                    judged[id(result)] = replace(result, facts=facts, outcome=judge_again(facts))
    lines = []
    for name, behind in rankings[0].behind.items():
        runs = {run: [judged.get(id(r), r) for r in tasks] for run, tasks in recipes[name].items()}
        speaker, causes = _speaker(runs), {leading(tasks).outcome.primary_cause for tasks in runs.values()}
        lines.append(
            Line(name, tuple(runs), tuple(standings[name]), behind, speaker, runs[speaker], len(causes) == 1)
        )
    compared = lines[0].results[0].baseline_name
    return Board(
        lines,
        compared,
        len(baseline_seeds) or int(compared is not None),
        rankings[0].covers_seeds,
        [*notes, *_doubts(recipes, lines)],
    )


def _doubts(recipes: Mapping[str, Runs], lines: Sequence[Line]) -> Iterator[Note]:
    firsts = {name: tasks[0] for runs in recipes.values() for name, tasks in runs.items()}
    sizes = {name: (result.facts.data.rows, result.facts.data.positives) for name, result in firsts.items()}
    usual = Counter(sizes.values()).most_common(1)[0][0]
    if others := [name for name, size in sizes.items() if size != usual]:
        yield Note("other_rows", {"names": clip(", ".join(others), 200), "rows": usual[0]}, problem=True)
    for line in lines:
        if len(line.runs) > 1 and len(set(line.standing.by_seed)) == 1:
            yield Note("same_seeds", {"name": line.name}, problem=True)


def _speaker(runs: Runs) -> str:
    leads = {name: leading(tasks) for name, tasks in runs.items()}
    worst = leading(list(leads.values())).outcome
    alike = {
        name: runs[name]
        for name, lead in leads.items()
        if (lead.outcome.verdict, lead.outcome.gate_passes) == (worst.verdict, worst.gate_passes)
    }
    return _middle(alike)
