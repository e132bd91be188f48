"""Plan the baseline's tables, so that each answers the same question as the run's."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Options
from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.datatypes.sample import HELD_OUT, Sample, SampleKind
from diagnose.datatypes.table import LABEL, SCORE
from diagnose.load.artifacts import Artifacts
from diagnose.load.names import families, has, words
from diagnose.load.plan import Plan, add_samples, lead_sample, of_task
from diagnose.load.quoting import listed
from diagnose.load.rows import features, outcome, stacked
from diagnose.load.rows.columns import Column, look_up
from diagnose.load.rows.evidence import NoScore
from diagnose.load.rows.layout import Layout
from diagnose.load.rows.roles import Chooser, holds_logits, require_column
from diagnose.load.rows.tasks import find_tasks, owner_of, scores_by_label, subject_of


def shared_lead(run: Plan, baseline: Artifacts) -> SampleKind | None:
    """Give a sample that both models have, if the baseline lacks the one that leads in the run."""
    if not _further_samples(run):
        return None
    marked = stacked.find_samples(baseline.source.name, baseline.columns(baseline.source), None)
    kinds = {one.kind for one in marked} or {baseline.validation.kind}
    kinds |= {candidate.kind for candidate in baseline.other_samples()}
    shared = kinds & {sample.kind for sample in _further_samples(run)}
    return None if kinds & {run.kind, None} else next((kind for kind in HELD_OUT if kind in shared), None)


def _further_samples(plan: Plan) -> list[Sample]:
    return [sample for sample in plan.samples if sample.kind in HELD_OUT and sample.table != "validation"]


def plan_baseline_columns(artifacts: Artifacts, runs: Sequence[Plan], options: Options) -> dict[int, Plan]:
    """Plan the baselines whose scores lie in the run's own table, and name any that were left out."""
    planned = {
        at: _in_column(artifacts, run, options) for at, run in enumerate(runs) if run.task.baseline_score
    }
    used = {plan.layout.fields[SCORE] for plan in (*runs, *planned.values())}
    unused = [
        column
        for column in outcome.named_scores(artifacts.columns(artifacts.source))
        if column.name not in used and has(column.words, "score.baseline")
    ]
    if unused and not planned:
        flag = " ".join(f"--baseline-score {shlex.quote(c.name)}" for c in unused[: len(runs)])
        runs[0].notes.append(Note("unused_baseline", {"column": unused[0].name, "flag": flag}, problem=True))
    subjects = {at: subject_of(run.task.label or "") for at, run in enumerate(runs) if not run.is_fused}
    for at in subjects.keys() - planned.keys() if planned else ():
        if own := [column.name for column in unused if owner_of(column.words, subjects) == at]:
            raise InputError(
                f"{artifacts.source.name}: the task {runs[at].task.name!r} would not be compared. Add "
                f"--baseline-score {shlex.quote(own[0])}, or pick another task with --label."
            )
        runs[at].notes.append(Note("new_task", {"task": runs[at].task.name}, problem=True))
    return planned


def _in_column(artifacts: Artifacts, run: Plan, options: Options) -> Plan:
    source = run.tables["validation"][0]
    name = require_column(
        source.name, "baseline_score", run.task.baseline_score or "", artifacts.columns(source)
    ).name
    if name == run.layout.fields[SCORE]:
        raise InputError(f"{source.name}: {name!r} cannot be both --score and --baseline-score. Change one.")
    plan = Plan(run.task, options.with_columns(score=name))
    for sample in (run.samples[0], *_further_samples(run)):
        source, layout = run.tables[sample.table]
        if score := look_up(name, artifacts.columns(source)):
            plan.tables[sample.table] = source, _scored_by(layout, score)
            plan.samples.append(sample)
    return plan


def _scored_by(layout: Layout, score: Column) -> Layout:
    layout = layout.keeping(lambda key, _: key.role not in features.ROLES)
    return replace(
        layout,
        fields={**layout.fields, SCORE: score.name},
        places={**layout.places, **({score.name: score.place} if score.place else {})},
        score_against=None,
        scores_are_logits=holds_logits(score),
        notes=(),
    )


def plan_baselines(
    current: Artifacts, baseline: Artifacts, runs: Sequence[Plan], flags: Options, options: Options
) -> dict[int, Plan]:
    """A baseline may lack a new task, but not all of them."""
    planned, lacking = {}, []
    for at, run in enumerate(runs):
        try:
            plan = _plan(baseline, run, flags, _with_task(current, baseline, run, options), len(runs) > 1)
            _require_own_score(plan, run, runs)
            planned[at] = plan
        except NoScore as error:
            lacking.append(error)
            run.notes.append(Note("new_task", {"task": run.task.name}, problem=True))
    if not planned:
        raise lacking[0]
    for plan in planned.values():
        sharing = [runs[at] for at, other in planned.items() if _question(other) == _question(plan)]
        if LABEL in plan.layout.fields and len({_question(run)[::2] for run in sharing}) > 1:
            raise InputError(
                f"{plan.layout.name}: {plan.layout.fields[LABEL]!r} could be the label of any of the tasks "
                f"{listed(run.task.name for run in sharing)}. Pick one with --label, or name the columns "
                "as the run does."
            )
    if not (flags.column("label") or flags.column("score")):
        _find_lost_tasks(current, baseline, runs, list(planned.values()))
    return planned


def _question(plan: Plan) -> tuple[object, ...]:
    return plan.layout.fields.get(LABEL), plan.layout.fields[SCORE], plan.layout.task


def _with_task(current: Artifacts, baseline: Artifacts, run: Plan, options: Options) -> Options:
    """State the baseline's label and score, where names alone would not find those of this task."""
    label, columns = run.layout.fields.get(LABEL, ""), baseline.columns(baseline.source)
    if label in run.layout.places and (own := look_up(label, current.columns(current.source))):
        # The columns of an array have no names, and may stand in another order.
        twins = [(c, scores) for c, scores in scores_by_label(columns).items() if c.values.equals(own.values)]
        if len(twins) == 1 and len(own.classes) > 1:
            options = options.with_columns(label=twins[0][0].name, score=twins[0][1][0].name)
    if run.is_fused and not look_up(run.layout.fields[SCORE], columns):
        fused = {task.score for task in find_tasks(baseline.source.name, columns)[1]}
        options = options.with_columns(score=fused.pop() if len(fused) == 1 else None)
    for task in options.tasks:
        if task.name == run.task.name or task.label == label:
            options = options.with_columns(label=task.label, score=task.score)
    return options


def _plan(artifacts: Artifacts, run: Plan, flags: Options, options: Options, is_one_of_several: bool) -> Plan:
    """The run's flags apply where the baseline has such columns, and its own settings name none."""
    source, columns = artifacts.source, artifacts.columns(artifacts.source)
    off = {role: NO_COLUMN for role in ROLES if flags.turns_off(role) and role not in options.columns}
    options = options.with_columns(**off)
    layout = Chooser(source.name, columns, options, "baseline", run.layout, wanted_sample=run.kind).layout()
    layout = of_task(layout, columns, run)
    if "label" not in options.columns and _is_named_as_the_runs(layout, run.layout):
        options = options.with_columns(label=layout.fields[LABEL])
    lead = lead_sample(artifacts.validation, layout)
    lead = replace(lead, name="") if artifacts.is_named and not layout.sample else lead
    plan = Plan(run.task, options, {"validation": (source, layout)}, [lead])
    if wanted := _further_samples(run):
        found = replace(plan, tables=dict(plan.tables), samples=[])
        add_samples(found, artifacts, is_one_of_several)
        for sample in wanted:
            alike = [other for other in found.samples if other.kind == sample.kind]
            is_sole = len(alike) == 1 == sum(other.kind == sample.kind for other in run.samples)
            if twin := next((other for other in alike if is_sole or other.name == sample.name), None):
                plan.tables[sample.table] = found.tables[twin.table]
    plan.tables["validation"] = (
        source,
        features.with_same_features(source, columns, layout, run.layout, ["feature"]),
    )
    return plan


def _is_named_as_the_runs(layout: Layout, run: Layout) -> bool:
    """Say whether both labels are named for one outcome. If they are named for two, there is no baseline."""
    names = [one.fields.get(LABEL, "") for one in (layout, run)]
    if not all(has(words(name), *families("outcome"), "label.possible") for name in names):
        return False
    if not any(owner_of(words(name), {True: subject_of(other)}) for name, other in (names, names[::-1])):
        raise NoScore(
            f"{layout.name}: its label {names[0]!r} is another outcome than the run's {names[1]!r}. Compare "
            "with a model of that outcome or, if the two are one, give the labels one name."
        )
    return True


def _require_own_score(plan: Plan, run: Plan, runs: Sequence[Plan]) -> None:
    """A head's score cannot stand in for a fused one, nor a pCVR for a pCTCVR."""
    score = plan.layout.fields[SCORE]
    is_found = "score" not in plan.options.columns and score != run.layout.fields[SCORE]
    if is_found and any(other.layout.fields[SCORE] == score and not other.is_fused for other in runs):
        raise NoScore(
            f"{plan.layout.name}: it has no score for {run.task.name!r}. Name the columns as the run does."
        )


def _find_lost_tasks(
    current: Artifacts, baseline: Artifacts, runs: Sequence[Plan], planned: Sequence[Plan]
) -> None:
    """A run that still has a task's label, but not its score, has lost a head."""
    columns = current.columns(current.source)
    kept = {plan.layout.fields.get(LABEL) for plan in planned} | {c.name for c in scores_by_label(columns)}
    is_stated = current.options.tasks or current.options.column("label")
    for label, scores in scores_by_label(baseline.columns(baseline.source)).items():
        if label.name in kept or any(look_up(score.name, columns) and not score.place for score in scores):
            continue
        if look_up(label.name, columns) and not (is_stated or label.place):
            raise InputError(
                f"{baseline.source.name}: {scores[0].name!r} scores {label.name!r}, for which the run has no "
                "score. Save that score or, to leave the task out, name the others with --label or under "
                "[tasks] in the run's diagnose.toml."
            )
        runs[0].notes.append(Note("lost_task", {"task": label.name}, problem=True))
