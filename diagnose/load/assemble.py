"""Put each task's `Run` together with its baseline's, whichever engine reads the rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic

import pyarrow as pa

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Options
from diagnose.datatypes.run import Run
from diagnose.datatypes.source import Artifact, Source
from diagnose.datatypes.table import LABEL, SCORE, Held
from diagnose.load.artifacts import Artifacts, skipped
from diagnose.load.baseline import plan_baseline_columns, plan_baselines, shared_lead
from diagnose.load.config.facts import ScoredRows, stated_facts
from diagnose.load.domain import find_domain
from diagnose.load.folder import SETTINGS_NAME
from diagnose.load.formats.arrays import ArraySet
from diagnose.load.formats.source import RowSource
from diagnose.load.formats.versioned import refuse_versioned
from diagnose.load.given_logs import GivenLogs
from diagnose.load.logs import build_logs
from diagnose.load.names import has, words
from diagnose.load.plan import Plan, add_other_scores, drop_features, plan_run
from diagnose.load.rows.outcome import named_labels
from diagnose.load.rows.reader import RowReader
from diagnose.load.rows.tasks import scores_by_label
from diagnose.load.task_logs import task_filter


@dataclass(frozen=True)
class Loaded(Generic[Held]):
    """Each task's run, in column order, with its baseline if it has one."""

    pairs: Sequence[tuple[Run[Held], Run[Held] | None]]
    switches: Sequence[str]  # what the folders turn off and the flags do not


def load(
    origin: Any,
    baseline_origin: Any,
    flags: Options,
    reader: RowReader[Held],
    follows_switches: bool = True,
    given: GivenLogs | None = None,
) -> Loaded[Held]:
    """Read a run and its baseline. Each is a folder, a file or a table in memory."""
    flags = replace(flags, set=stated_facts(flags.set, "--set"))
    if baseline_origin is not None and flags.baseline_score:
        raise InputError("Both --baseline and --baseline-score were given. Leave one out.")
    apart = baseline_origin if isinstance(baseline_origin, Path) else None
    artifacts = Artifacts(origin, reader, flags, apart=apart, follows_switches=follows_switches, given=given)
    options = flags.over(artifacts.options)

    def open_baseline(like: Plan | None = None) -> Artifacts:
        inside = origin if isinstance(origin, Path) else None
        wanted = like.kind if like else artifacts.validation.kind
        with _of_the_baseline():
            return Artifacts(
                baseline_origin, reader, flags, wanted=wanted, apart=inside, follows_switches=follows_switches
            )

    def has_labels() -> bool | None:
        """A baseline that names its label shows that a run with no such column has none."""
        if baseline_origin is None:
            return None if options.baseline_score else True
        other = open_baseline()
        return False if other.options.column("label") or named_labels(other.columns(other.source)) else None

    plans = plan_run(artifacts, options, has_labels)
    direction = None if options.baseline_direction is None else options.baseline_direction == "lower"
    stated = Options(lower_is_positive=direction, threshold=options.baseline_threshold)
    switches = list(artifacts.switches)
    if baseline_origin is None:
        planned = plan_baseline_columns(artifacts, plans, stated)
        runs = read_runs(artifacts, plans, reader, list(planned.values()))
        baselines = dict(zip(planned, runs[len(plans) :], strict=True))
    else:
        other, lead = open_baseline(plans[0]), plans[0].samples[0]
        with _of_the_baseline():
            wanted = shared_lead(plans[0], other)
        if wanted:
            artifacts = Artifacts(
                origin, reader, flags, wanted=wanted, apart=apart, follows_switches=follows_switches
            )
            plans = plan_run(artifacts, options, has_labels, wanted)
            other, names = open_baseline(plans[0]), {"lead": lead.name, "name": plans[0].samples[0].name}
            plans[0].notes += [Note("measured_with_baseline", names, problem=True)] * (
                plans[0].kind == wanted
            )
        switches += other.switches
        with _of_the_baseline():
            planned = plan_baselines(artifacts, other, plans, flags, stated.over(other.options))
            baselines = dict(
                zip(planned, read_runs(other, list(planned.values()), reader, is_baseline=True), strict=True)
            )
        runs = read_runs(artifacts, plans, reader)
    switches = [name for name in dict.fromkeys(switches) if name not in flags.stated()]
    return Loaded([(runs[at], baselines.get(at)) for at in range(len(plans))], switches)


@contextmanager
def _of_the_baseline() -> Iterator[None]:
    """Its files are often named as the run's are."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In the baseline, {error}") from error


def read_runs(
    artifacts: Artifacts,
    plans: Sequence[Plan],
    reader: RowReader[Held],
    in_same_table: Sequence[Plan] = (),
    is_baseline: bool = False,
) -> list[Run[Held]]:
    """Read the tables and the logs of each plan, and then the tables of the baselines in the same table."""
    every = [*plans, *in_same_table]
    for plan in () if is_baseline else plans:
        add_other_scores(plan, artifacts)
    labels = [label.name for label in scores_by_label(artifacts.columns(artifacts.source))]
    artifacts.forget_columns()
    try:
        tables, sources = _read_tables(every, reader)
    except InputError as error:  # a column that only the feature checks need must not stop the others
        if not [plan for plan in every if drop_features(plan, error)]:
            raise
        tables, sources = _read_tables(every, reader)
    read = [source for plan in every for source, _ in plan.tables.values()]
    records, configs, problems = artifacts.logs(read, with_curves=not is_baseline)
    files = [file for source in read for file in source.files]
    files += [*(file for record in records for file in record.files), *configs.values]
    settings = [Source("settings", SETTINGS_NAME, "TOML")] if artifacts.settings.file else []
    inputs = frozenset(file.path.resolve() for file in (*files, artifacts.settings.file) if file)
    runs = []
    for at, plan in enumerate(every):
        score, is_column = plan.layout.fields[SCORE], at >= len(plans)
        split = {"out_of_time": "test", None: artifacts.validation.split}.get(plan.kind, plan.kind)
        names = (artifacts.source.name, *artifacts.source.sample.column_names)
        out_of_fold = any(not {"oof", "fold"}.isdisjoint(words(name)) for name in names) and split != "test"
        of_task = task_filter(plan, plans, labels)
        facts = {"score_kind": "raw"} if plan.is_fused else plan.options.set
        has_logs = not (plan.is_fused or is_column)
        logs, notes = build_logs(*of_task(records, configs, has_logs), facts, ScoredRows(split, out_of_fold))
        notes = [*artifacts.notes, *plan.notes, *problems, *notes] * (not is_column)
        run = Run(
            name=score if is_column else artifacts.name,
            tables=tables[at],
            task=plan.task.name or plan.layout.fields.get(LABEL, ""),
            domain="" if is_baseline or is_column else find_domain(plan.layout.roles, plan.options),
            samples=tuple(sample for sample in plan.samples if sample.table in tables[at]),
            scores_are_logits=plan.layout.scores_are_logits,
            score_is_conditional=has(words(score), "score.conditional"),
            score_is_fused=plan.is_fused,
            rival_scores=plan.layout.rival_scores,
            logs=logs,
            options=plan.options,
            sources=(*sources[at], *settings * (not is_column)),
            notes=tuple(dict.fromkeys(notes)),
            inputs=inputs,
        )
        runs.append(run)
    return runs


def _read_tables(
    plans: Sequence[Plan], reader: RowReader[Held]
) -> tuple[list[dict[str, Held]], list[list[Source]]]:
    """Read each source once for all of its layouts. Only the validation rows must be readable."""
    uses: dict[RowSource, list[tuple[int, str]]] = defaultdict(list)
    for at, plan in enumerate(plans):
        for key, (source, _) in plan.tables.items():
            uses[source].append((at, key))
    tables: list[dict[str, Held]] = [{} for _ in plans]
    sources: list[list[Source]] = [[] for _ in plans]
    for source, users in uses.items():
        columns = list(
            dict.fromkeys(column for at, key in users for column in plans[at].tables[key][1].columns)
        )
        unused = skipped(source.unused) if isinstance(source, ArraySet) else []
        source = source.only(columns) if isinstance(source, ArraySet) else source
        by_layout = None
        for at, key in users:
            plan = plans[at]
            layout = replace(plan.tables[key][1], name=source.name)
            plan.tables[key] = source, layout
            try:
                if source.format == "Parquet" and source.files:
                    refuse_versioned(source.name, source.files[0])
                by_layout = by_layout or reader.read(source, columns)
                tables[at][key] = by_layout(layout)
            except InputError as error:
                if key == "validation":
                    raise
                plan.notes += skipped([error])
            else:
                plan.notes += [*unused, *layout.notes]
                sources[at].append(Source(_artifact(key), source.name, source.format, layout.roles))
        del by_layout
        pa.default_memory_pool().release_unused()  # or the text that was parsed stays with Arrow
    return tables, sources


def _artifact(table: str) -> Artifact:
    artifacts: tuple[Artifact, ...] = ("validation", "sampled", "training", "served")
    return next((artifact for artifact in artifacts if artifact == table), "sample")
