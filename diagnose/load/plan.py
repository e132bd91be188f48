"""Decide, before any table is read in full, which layouts give each task's tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Options, Task
from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.datatypes.sample import Sample, SampleKind
from diagnose.datatypes.table import LABEL, SCORE, Field
from diagnose.load.artifacts import Artifacts, skipped
from diagnose.load.formats.arrays import ArraySet
from diagnose.load.formats.source import RowSource
from diagnose.load.names import has, words
from diagnose.load.quoting import listed, without_contents
from diagnose.load.rows import cells, discover, features, outcome, stacked
from diagnose.load.rows.candidates import Candidate
from diagnose.load.rows.columns import Column, look_up, role_words
from diagnose.load.rows.evidence import NoScore
from diagnose.load.rows.layout import Layout, Selection
from diagnose.load.rows.roles import Chooser, Purpose
from diagnose.load.rows.tasks import find_tasks, owner_of, scores_by_label, subject_of

EXTRAS: tuple[Purpose, ...] = ("sampled", "training", "served")


@dataclass
class Plan:
    """One model's tables for one task, each as its source and its layout."""

    task: Task
    options: Options
    tables: dict[str, tuple[RowSource, Layout]] = field(default_factory=dict)
    samples: list[Sample] = field(default_factory=list)
    is_fused: bool = False
    notes: list[Note] = field(default_factory=list)

    @property
    def layout(self) -> Layout:
        return self.tables["validation"][1]

    @property
    def kind(self) -> SampleKind | None:
        """Give the sample that leads, where a name says which it is."""
        return next(
            (sample.kind for sample in self.samples if sample.table == "validation" and sample.name), None
        )


def plan_run(
    artifacts: Artifacts,
    options: Options,
    has_labels: Callable[[], bool | None],
    wanted: SampleKind | None = None,
) -> list[Plan]:
    tasks, fused = _tasks(artifacts, options)
    sample_files = artifacts.other_samples()
    extras = {purpose: artifacts.extra(purpose) for purpose in EXTRAS}
    reserved = [task.baseline_score for task in tasks if task.baseline_score] + list(
        options.baseline_score or ()
    )
    plans, stated_tasks = [], [*options.tasks, *tasks, *fused]
    for task in [*tasks, *fused]:
        stated = options.with_columns(label=task.label, score=task.score, given=task.given)
        plan = Plan(
            task, stated.with_columns(given=NO_COLUMN) if task in fused else stated, is_fused=task in fused
        )
        source = artifacts.source
        layout = Chooser(
            source.name,
            artifacts.columns(source),
            plan.options,
            reserved=reserved,
            has_labels=has_labels,
            wanted_sample=wanted,
        ).layout()
        layout = of_task(layout, artifacts.columns(source), plan)
        if len(tasks) > 1:
            layout = replace(layout, notes=tuple(note for note in layout.notes if note.key != "other_tasks"))
        plan.tables["validation"] = source, _without_stray_arrays(source, layout, plan)
        plan.samples.append(lead_sample(artifacts.validation, layout))
        for candidate in sample_files:
            _add_table(plan, artifacts, "sample", candidate, is_one_of_several=len(tasks) > 1)
        for purpose, extra in extras.items():
            if extra:
                _add_table(plan, artifacts, purpose, extra, is_one_of_several=len(tasks) > 1)
        _add_stacked_samples(plan, artifacts)
        if not options.no_features:
            _add_features(
                plan, artifacts, [*reserved, *(c for t in stated_tasks for c in (t.label, t.score))]
            )
        plan.notes += artifacts.unused_predictions(sample_files)
        if plan.is_fused:
            plan.notes.append(Note("fused", {"score": task.score, "label": task.label}))
        plans.append(plan)
    return plans


def lead_sample(candidate: Candidate, layout: Layout) -> Sample:
    if layout.sample:
        return _sample(layout.sample, "validation")
    return Sample(
        candidate.sample_name if candidate.kind else "", candidate.kind or "validation", "validation"
    )


def _sample(selection: Selection, table: str) -> Sample:
    is_flag = cells.is_boolean(selection.values[0])
    return Sample(
        (selection.kind or "") if is_flag else selection.values[0], selection.kind or "other", table
    )


def _tasks(artifacts: Artifacts, options: Options) -> tuple[list[Task], list[Task]]:
    """List the tasks and the fused scores. `--label` or `--score` picks one task."""
    label, score, source = options.column("label"), options.column("score"), artifacts.source
    columns, old_scores = artifacts.columns(source), options.baseline_score or ()
    tasks, fused = list(options.tasks), list[Task]()
    if label or score:
        picked = [
            task for task in tasks if (label in (task.name, task.label) if label else score == task.score)
        ]
        tasks = [replace(task, score=score or task.score) for task in picked[:1]]
    elif not tasks:
        old = [look_up(name, columns) for name in old_scores]
        tasks, fused = find_tasks(source.name, [column for column in columns if column not in old])
    tasks = tasks or [Task()]
    if not tasks[0].name and len(stacked_tasks := _stacked_tasks(columns, options)) > 1:
        tasks = [Task(name) for name in stacked_tasks]
    tasks = [replace(task, given=options.column("given") or task.given) for task in tasks]
    if options.column("given") and len(tasks) > 1:  # a label is not conditional on itself
        tasks = [replace(task, given=NO_COLUMN) if task.label == task.given else task for task in tasks]
    subjects = {task.name: subject_of(task.label or task.name) for task in tasks}
    for name in old_scores:
        if len(old_scores) == 1 and {task.score for task in tasks} == {None}:  # they share their columns
            return [replace(task, baseline_score=name) for task in tasks], fused
        owner = tasks[0].name if len(tasks) == len(old_scores) == 1 else owner_of(words(name), subjects)
        if owner is None:
            raise InputError(
                f"{source.name}: --baseline-score names {name!r}, which could be for any of the tasks "
                f"{listed(subjects)}. Pick one with --label, or give each its baseline_score under [tasks]."
            )
        tasks = [replace(task, baseline_score=name) if task.name == owner else task for task in tasks]
    return tasks, fused


def _stacked_tasks(columns: Sequence[Column], options: Options) -> dict[str, Selection]:
    """A column that the user gave a role, such as a slice, does not mark tasks."""
    stated = {name for role in ROLES for name in options.named(role)}
    return stacked.task_rows([column for column in columns if column.name not in stated])


def of_task(layout: Layout, columns: Sequence[Column], plan: Plan) -> Layout:
    """Keep the task's own rows, where the table stacks those of several."""
    rows = _stacked_tasks(columns, plan.options)
    is_stacked = "validation" in plan.tables and plan.layout.task is not None
    if plan.task.name in rows:
        return replace(layout, task=rows[plan.task.name])
    if is_stacked or (len(rows) > 1 and "validation" in plan.tables and plan.task.label is None):
        raise NoScore(f"{layout.name}: it does not mark any rows as this task's. Use the same tasks in both.")
    return layout


def _without_stray_arrays(source: RowSource, layout: Layout, plan: Plan) -> Layout:
    """A `weights.npy` or `item_ids.npy` of another length belongs to the model, not to the rows."""
    if not isinstance(source, ArraySet):
        return layout
    rows = source.arrays[layout.keeping(lambda key, _: key == SCORE).columns[0]].count()
    stray = {
        column
        for key, column in layout.fields.items()
        if key.role not in ("label", "score", "group", *plan.options.columns)
        if column in source.arrays and source.arrays[column].count() != rows
    }
    for column in sorted(stray):
        plan.notes.append(
            Note("stray_array", {"name": source.arrays[column].name, "rows": rows}, problem=True)
        )
    return layout.keeping(lambda _, column: column not in stray)


def _add_table(
    plan: Plan, artifacts: Artifacts, purpose: Purpose, candidate: Candidate, is_one_of_several: bool
) -> None:
    """What cannot be read is reported, and the rest goes on."""
    try:
        source = discover.source_of(candidate)
        if purpose == "sample" and not _has_score(source, plan, artifacts):
            return
        columns, like = artifacts.columns(source), plan.layout
        if purpose == "training" and (twin := _twin(like.fields[SCORE], columns)):
            like = replace(like, fields={**like.fields, SCORE: twin.name})
        if is_one_of_several and not any(
            look_up(like.fields.get(key, ""), columns) for key in (LABEL, SCORE)
        ):
            if purpose != "training":  # a plain `score` could be any task's
                raise InputError(
                    f"{source.name}: it lacks {like.fields[SCORE]!r}. Use the same names in both."
                )
            stated = Options(date_order=plan.options.date_order).with_columns(label=NO_COLUMN)
        else:
            stated = Options(date_order=plan.options.date_order)
        layout = Chooser(
            source.name, columns, stated, purpose, like, has_labels=lambda: purpose == "sampled"
        ).layout()
        layout = of_task(layout, columns, plan)
    except InputError as error:
        plan.notes += skipped([error])
        return
    key = f"sample {candidate.sample_name}" if purpose == "sample" else purpose
    if layout.fields:
        plan.tables[key] = source, layout
        if purpose in ("sample", "training"):
            kind = "training" if purpose == "training" else candidate.kind or "test"
            plan.samples.append(Sample(candidate.sample_name, kind, key))


def _twin(name: str, columns: Sequence[Column]) -> Column | None:
    """`train_scores` is the twin of `val_scores`. In one table, both may be columns of other rows."""
    twins = [column for column in columns if column.words == role_words(name)]
    return look_up(name, columns) or (twins[0] if len(twins) == 1 else None)


def _has_score(source: RowSource, plan: Plan, artifacts: Artifacts) -> bool:
    """A test file may hold only inputs, and one of them may be named as a score."""
    columns = artifacts.columns(source)
    ranks = [outcome.rank_as_score(column) for column in outcome.named_scores(columns)]
    return bool(look_up(plan.layout.fields[SCORE], columns)) or any(
        (r or 0) <= outcome.QUALIFIED for r in ranks
    )


def add_samples(plan: Plan, artifacts: Artifacts, is_one_of_several: bool) -> None:
    """Add the samples that do not lead, from other files and from the same table."""
    for candidate in artifacts.other_samples():
        _add_table(plan, artifacts, "sample", candidate, is_one_of_several)
    _add_stacked_samples(plan, artifacts)


def _add_stacked_samples(plan: Plan, artifacts: Artifacts) -> None:
    source, layout = plan.tables["validation"]
    for selection in layout.other_samples:
        key, other = f"sample {selection.values[0]}", replace(layout, sample=selection, notes=())
        if (
            selection.kind == "training"
            and "training" not in plan.tables
            and "training" not in artifacts.settings.files
        ):
            key = "training"
        plan.tables[key] = source, other
        plan.samples.append(_sample(selection, key))


def _add_features(plan: Plan, artifacts: Artifacts, reserved: list[str | None]) -> None:
    source, layout = plan.tables["validation"]
    training = artifacts.columns(plan.tables["training"][0]) if "training" in plan.tables else ()
    like = features.with_features(source, artifacts.columns(source), layout, reserved, training)
    plan.tables["validation"] = source, like
    for key, roles in (("training", features.ROLES), ("served", ["feature"])):
        if key in plan.tables:
            source, layout = plan.tables[key]
            columns = artifacts.columns(source)
            plan.tables[key] = source, features.with_same_features(source, columns, layout, like, roles)


def add_other_scores(plan: Plan, artifacts: Artifacts) -> None:
    """The click model shows whether a score that is named as a pCVR holds it as a factor."""
    source, layout = plan.tables["validation"]
    if not has(words(layout.fields[SCORE]), "score.conditional"):
        return
    scores = {
        Field.of("other_score", label.name): score.name
        for label, (score, *_) in scores_by_label(artifacts.columns(source)).items()
        if Field.of("other_label", label.name) in layout.fields and score.is_probability and not score.place
    }
    plan.tables["validation"] = source, replace(layout, fields={**layout.fields, **scores})


def drop_features(plan: Plan, cause: InputError) -> bool:
    """Plan to do without the features, and say whether there were any."""
    if not any(key.role in features.ROLES for key in plan.layout.fields):
        return False
    for name, (source, layout) in plan.tables.items():
        plan.tables[name] = source, layout.keeping(lambda key, _: key.role not in features.ROLES)
    plan.notes.append(Note("features_unread", {"cause": without_contents(str(cause))}, problem=True))
    return True
