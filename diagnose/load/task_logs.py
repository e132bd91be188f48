"""Give each task the curves and the config values that are about it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from diagnose.datatypes.log import ConfigValue, Series
from diagnose.datatypes.table import LABEL
from diagnose.load.curves.pick import auc_rank, loss_rank, side_of
from diagnose.load.curves.record import Record
from diagnose.load.logs import Configs
from diagnose.load.names import Words, has, words
from diagnose.load.plan import Plan
from diagnose.load.rows.tasks import owner_of, subject_of

TaskFilter = Callable[[Sequence[Record], Configs, bool], tuple[Sequence[Record], Configs]]


def task_filter(plan: Plan, plans: Sequence[Plan], scored_labels: Sequence[str]) -> TaskFilter:
    """`scored_labels` are the labels that have scores in the table, whether or not they are measured."""
    label = plan.task.name if plan.layout.task else plan.layout.fields.get(LABEL, "")
    stacked = [p.task.name for p in plans if p.layout.task]
    subjects = {name: subject_of(name) for name in (label, *scored_labels, *stacked)}
    subjects |= {
        p.task.label or "": subject_of(p.task.name)
        for p in plans
        if p.task in p.options.tasks and not stacked
    }
    # A number in a series' name is an evaluation set's, as in `valid_1`, more often than a task's.
    subjects = {
        name: tuple(word for word in subject if not word.isdigit()) for name, subject in subjects.items()
    }

    def apply(
        records: Sequence[Record], configs: Configs, has_logs: bool
    ) -> tuple[Sequence[Record], Configs]:
        if not has_logs:
            return [], Configs({}, ())
        if len(subjects) < 2:
            return records, configs
        values = {file: _values(found, label, subjects) for file, found in configs.values.items()}
        kept = [replace(record, series=_series(record.series, label, subjects)) for record in records]
        return kept, replace(configs, values=values, given=_values(configs.given, label, subjects))

    return apply


def _series(logged: Mapping[str, Series], label: str, subjects: Mapping[str, Words]) -> dict[str, Series]:
    """A total loss serves a task that has none of its own. An AUC that names no task is no task's."""
    owners = {name: owner_of(words(name), subjects) for name in logged}
    task_losses = {
        side_of(name) or "training"
        for name in logged
        if owners[name] == label and loss_rank(name) is not None
    }

    def is_shared(name: str) -> bool:
        is_replaced = loss_rank(name) is not None and (side_of(name) or "training") in task_losses
        return owners[name] is None and auc_rank(name) is None and not is_replaced

    return {name: series for name, series in logged.items() if owners[name] == label or is_shared(name)}


def _values(
    values: Mapping[str, ConfigValue], label: str, subjects: Mapping[str, Words]
) -> dict[str, ConfigValue]:
    """`val_auc_click` is the task's own `val_auc`. Other tasks' keys, and a bare AUC, are left out."""
    shared, of_task = {}, {}
    for key, value in values.items():
        owner = owner_of(words(key), subjects)
        if owner == label:
            steps = (
                "_".join(w for w in words(step) if owner_of((w,), subjects) != label)
                for step in key.split(".")
            )
            of_task[".".join(filter(None, steps))] = of_task[key] = value
        elif owner is None and not has(words(key), "curve.auc"):
            shared[key] = value
    return shared | of_task
