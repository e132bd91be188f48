"""The headline figures: AUC, GAUC, ECE and the sampled gap, then the lesser ones."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.facts.comparison import Change
from diagnose.facts.groups import Grouping
from diagnose.judge.outcome import Finding
from diagnose.wording.catalogue import DASH, Wording, is_exact, show, with_interval

Trend = Literal["better", "worse", "unclear"]
GOOD_MISS = 0.1  # of the rarer class's rate, beyond noise: the default limit on calibration


@dataclass(frozen=True)
class Tile:
    label: str
    scope: str  # what the figure covers, or why there is none
    evidence: str
    value: str = DASH
    interval: str = ""
    change: str = ""  # from the baseline, with its interval
    direction: str = ""  # of the change, in words
    trend: Trend = "unclear"
    finding: Finding | None = None  # that is about this figure

    @property
    def defined(self) -> bool:
        return self.value != DASH


def tiles(facts: Facts, causes: Sequence[Finding], say: Wording) -> list[Tile]:
    builders = {"auc": _auc, "gauc": _gauc, "ece": _ece, "gap": _sampled_gap}
    found = [_tagged(build(facts, say), key, causes) for key, build in builders.items()]
    if say.domain != "risk":
        return found
    # A lender has no use for an empty GAUC or sampled gap, and reads KS and Gini first.
    auc, gauc, ece, gap = found
    return [auc, *_scorecard_tiles(facts, say), *(tile for tile in (gauc, ece, gap) if tile.defined)]


def _scorecard_tiles(facts: Facts, say: Wording) -> list[Tile]:
    if not (ranking := facts.ranking):
        return []
    ks = Tile("KS", say("tile.ks_scope"), "ks", show(ranking.ks))
    ends = (end if end is None else 2 * end - 1 for end in (ranking.auc.low, ranking.auc.high))
    gini = Tile("Gini", say("tile.gini_scope"), "roc", *with_interval(Estimate(ranking.gini, *ends)))
    return [_compared(ks, facts.comparison.ks if facts.comparison else None, say), gini]


def lesser_figures(facts: Facts, say: Wording) -> list[tuple[str, str]]:
    """The figures that risk teams look for first."""
    figures = []
    if (ranking := facts.ranking) and say.domain != "risk":
        figures += [("KS", show(ranking.ks)), ("Gini", show(ranking.gini))]
    # The PSI of two unrelated scales is huge and means nothing, unless a threshold ties them.
    if shift := facts.shift:
        one_scale = shift.both_probabilities or shift.both_points or shift.unlabelled
        if one_scale or shift.has_threshold:
            # A lender would take a bare PSI for the one between samples.
            name = say("tile.psi") if say.domain == "risk" else "PSI"
            figures.append((name if one_scale else say("tile.psi_raw"), show(shift.psi)))
    if decision := facts.decision:
        label = say("decision.pass_rate_at", threshold=decision.threshold)
        figures.append((label, show(decision.pass_rate, "rate")))
        if not isinstance(decision.bad_rate, Missing):
            counted = say("cutoffs.bad_rate", rate=decision.bad_rate, n=decision.labelled)
            figures.append((say("decision.bad_rate"), counted))
    if ranking and ranking.error_bound:
        figures.append((say("roc.error_bound"), f"±{show(ranking.error_bound, 'number')}"))
    return figures


def only_sampled(facts: Facts) -> bool:
    """The saved scores are those of a sampled evaluation."""
    return facts.sampling.measured == Missing(Reason.NO_FULL_ROWS)


def gauc_scope(groups: Grouping, say: Wording) -> str:
    return say("tile.gauc_scope", column=groups.column, weighting=weighting(groups.weighting, say))


def weighting(name: str, say: Wording) -> str:
    return say.entries.get(f"weighting.{name}") or say("tile.weighted_by", column=name)


def trend(change: Estimate, *, higher_is_better: bool = True) -> Trend:
    if change.low is None or change.high is None or change.low <= 0 <= change.high:
        return "unclear"
    return "better" if (change.value > 0) == higher_is_better else "worse"


def _tagged(tile: Tile, key: str, causes: Sequence[Finding]) -> Tile:
    return replace(tile, finding=next((one for one in causes if key in one.tiles and one.tag), None))


def _auc(facts: Facts, say: Wording) -> Tile:
    if isinstance(facts.ranking, Missing):
        return _undefined("AUC", facts.ranking, say)
    scope = say("tile.auc_scope_sampled" if only_sampled(facts) else "tile.auc_scope")
    if facts.data.weighted:
        scope = say("tile.row_weights", scope=scope)
    auc, change = facts.ranking.auc, facts.comparison.auc if facts.comparison else None
    if auc.low is None:
        scope = say("tile.no_interval", scope=scope)
    return _compared(Tile("AUC", scope, "roc", *with_interval(auc)), change, say)


def _gauc(facts: Facts, say: Wording) -> Tile:
    if isinstance(facts.groups, Missing):
        return _undefined("GAUC", facts.groups, say)
    if isinstance(facts.groups.gauc, Missing):
        return _undefined("GAUC", facts.groups.gauc, say)
    gauc, change = facts.groups.gauc, facts.comparison.gauc if facts.comparison else None
    scope = say("tile.gauc_named", scope=gauc_scope(facts.groups, say))
    if gauc.low is None:
        scope = say("tile.few_groups", scope=scope, n=facts.groups.mixed)
    elif is_exact(gauc):
        scope = say("tile.groups_alike", scope=scope, gauc=gauc.value)
    return _compared(Tile("GAUC", scope, "groups", *with_interval(gauc)), change, say)


def _ece(facts: Facts, say: Wording) -> Tile:
    if isinstance(facts.calibration, Missing):
        return _undefined("ECE", facts.calibration, say)
    ece, change = facts.calibration.ece, facts.comparison.ece if facts.comparison else None
    good = facts.calibration.noise_ece + GOOD_MISS * facts.calibration.rarer_rate
    # With rare positives ECE is tiny, so it gets the places that two significant digits need.
    places = 1 - math.floor(math.log10(round(ece.value, 6) or 1))
    tile = Tile(
        "ECE",
        say("tile.ece_scope", good=float(f"{good:.2g}")),
        "calibration",
        *with_interval(ece, "auc", places),
    )
    return _compared(tile, change, say, places, higher_is_better=False)


def _sampled_gap(facts: Facts, say: Wording) -> Tile:
    label, measured = say("tile.sampled_gap"), facts.sampling.measured
    if not isinstance(measured, Missing):
        scope = say(f"tile.gap_from_{measured.source}")
        return Tile(label, scope, "sampling", *with_interval(measured.gap, "signed"))
    evaluated_with = facts.config.eval_negative_sampler
    for replay in sorted(facts.sampling.simulated, key=lambda replay: replay.sampler != evaluated_with):
        if replay.configured:
            scope = say("tile.gap_simulated", sampler=say.name("sampler", replay.sampler))
            return Tile(say("tile.simulated_gap"), scope, "sampling", show(replay.gap, "signed"))
    return _undefined(label, measured, say)


def _compared(
    tile: Tile,
    against: Change | Missing | None,
    say: Wording,
    places: int = 0,
    *,
    higher_is_better: bool = True,
) -> Tile:
    if not against:
        return tile
    change = against.change
    tendency = trend(change, higher_is_better=higher_is_better)
    # One figure's gain does not make a better model, so it is only called higher or lower.
    direction = ("higher" if higher_is_better else "lower") if tendency == "better" else tendency
    text = " ".join(with_interval(change, "signed" if places else "change", places)).rstrip()
    return replace(tile, change=text, direction=say(f"trend.{direction}"), trend=tendency)


def _undefined(label: str, missing: Missing, say: Wording) -> Tile:
    return Tile(label, say.entries.get(f"undefined.{missing.reason}") or say("undefined.other"), "")
