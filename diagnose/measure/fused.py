"""A fused score blends several tasks, so it owes none of them an order as long as it orders one."""

from collections.abc import Sequence
from dataclasses import replace

from diagnose.datatypes.estimate import Estimate
from diagnose.datatypes.note import Note
from diagnose.datatypes.run import Run
from diagnose.datatypes.table import VALIDATION, Held
from diagnose.engine.base import Backend
from diagnose.engine.views import View
from diagnose.stats.auc import auc_sums

Pair = tuple[Run[Held], Run[Held] | None]
# An AUC that is clearly this far from 0.5 is meant, and no side effect of another task.
MEANT = 0.05


def settle_fused(backend: Backend[Held], pairs: Sequence[Pair[Held]]) -> list[tuple[Pair[Held], bool]]:
    """Give each pair, and whether its score is a fused one that orders some task.

    A label that such a score pushes down, as it does a skip, is judged in that direction. The baseline
    says which those are, so that a run cannot turn a task round unseen.
    """
    aucs = [_auc(backend, run) if run.score_is_fused else None for run, _ in pairs]
    working = {
        run.column("score")
        for (run, _), auc in zip(pairs, aucs, strict=True)
        if auc and auc.low and auc.low > 0.5 + MEANT / 2
    }
    settled: list[tuple[Pair[Held], bool]] = []
    for (run, baseline), auc in zip(pairs, aucs, strict=True):
        works = run.score_is_fused and run.column("score") in working
        meant = _auc(backend, baseline) if works and baseline else auc
        if works and meant and meant.high is not None and meant.high < 0.5 - MEANT:
            note = Note("fused_against", {"score": run.column("score"), "label": run.column("label")})
            run, baseline = replace(_turned(run), notes=(*run.notes, note)), baseline and _turned(baseline)
        settled.append(((run, baseline), works))
    return settled


def _auc(backend: Backend[Held], run: Run[Held]) -> Estimate | None:
    auc = backend.engine({VALIDATION: run.tables["validation"]}).sum(auc_sums, View()).estimate()
    if auc and auc.low is not None and auc.high is not None and run.options.lower_is_positive:
        return Estimate(1 - auc.value, 1 - auc.high, 1 - auc.low)
    return auc


def _turned(run: Run[Held]) -> Run[Held]:
    return replace(run, options=replace(run.options, lower_is_positive=not run.options.lower_is_positive))
