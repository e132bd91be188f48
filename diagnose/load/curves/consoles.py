"""The printed logs of trainers whose lines cannot be read one by one."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from diagnose.datatypes.log import Series
from diagnose.load.curves.documents import hugging_face_series
from diagnose.load.curves.record import make_series

# A figure, also as NumPy 2, PyTorch and Hugging Face print one.
NUMBER = r"(?:np\.float\d+\(|tensor\(|')?(-?(?:\d+\.\d*(?:e[-+]?\d+)?|\d+e-\d+|nan\b|inf\b))"

_FUXI_START = re.compile(r"Start training: (\d+) batches/epoch")
_FUXI_END = re.compile(r"\* Epoch=+(\d+) end \*")
_FUXI_BATCH = re.compile(r"Evaluation @epoch \d+ - batch (\d+)|--- (\d+)/\d+ batches finished")
_FUXI_LOSS = re.compile(rf"Train loss: {NUMBER}")
_FUXI_METRICS = re.compile(r"(?:\[Task: ([^]]+)\])?\[Metrics\] (.*)")
_FUXI_CLOSING = re.compile(r"Training finished|Load best model|\* [\w/]+ evaluation \*")
_HUGGING_FACE = re.compile(r"\{'(?:loss|eval_\w+|train_runtime)': .*\}")
_KERAS_EPOCH = re.compile(r"\bEpoch \d+/\d+$")
_KERAS_FIGURES = re.compile(r"(?:(\d+)/(\d+) .*?)?(?:ETA: [\d:]+s?|\b\d+s\b)\S*(?: \S+/\w+)? - .*loss: ")
_CATBOOST_ROUND = re.compile(r"\d+:\t(?:learn|test)")
_TASK_LIST = re.compile(r"validation scores: +\[.*\]")


@dataclass(frozen=True)
class Printed:
    runs: Sequence[Mapping[str, Series]]  # in the order printed
    left_out: int = 0  # figures whose step, rows or task is not certain
    folds: Sequence[str] = ()  # their numbers, as printed


def fuxictr(lines: Sequence[str]) -> Printed | None:
    starts = [at for at, line in enumerate(lines) if _FUXI_START.search(line)]
    runs = [_fuxictr_run(lines[start:end]) for start, end in pairwise([*starts, len(lines)])]
    return Printed([run for run in runs if run]) if any(runs) else None


def _fuxictr_run(lines: Sequence[str]) -> dict[str, Series]:
    """Only an epoch's end is marked, and `[Metrics]` means the validation set only until training ends.

    Version 2.1 and later give the batch between the training loss and the metrics, and earlier ones after
    the metrics. So figures wait for the next batch unless one has just been announced.
    """
    batches = max(1, int(_FUXI_START.findall(lines[0])[0]))
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    waiting: dict[str, float] = {}
    done, announced = 0, None

    def place(at: float) -> None:
        for name, value in waiting.items():
            points[name].append((at, value))
        waiting.clear()

    for line in lines:
        if _FUXI_CLOSING.search(line):
            place(done + 1)
            break
        if end := _FUXI_END.search(line):
            place(done := int(end[1]))
        elif batch := _FUXI_BATCH.search(line):
            place(at := done + int(batch[1] or batch[2]) / batches)
            announced = at if batch[1] else None
        elif loss := _FUXI_LOSS.search(line):
            waiting["train_loss"] = float(loss[1])
        elif metrics := _FUXI_METRICS.search(line):
            task = f"_{metrics[1]}" if metrics[1] else ""
            waiting |= {
                f"val_{name}{task}": float(v) for name, v in re.findall(rf"(\S+): {NUMBER}", metrics[2])
            }
            if announced:
                place(announced)
    return {name: make_series(name, "epoch", *zip(*found, strict=True)) for name, found in points.items()}


def hugging_face(lines: Sequence[str]) -> Printed | None:
    """Each printed dict holds its own epoch. After the summary, an evaluation may be of any rows."""
    runs: list[list[dict[str, float]]] = [[]]
    is_over = False
    for found in filter(None, map(_HUGGING_FACE.search, lines)):
        pairs = re.findall(
            r"'(\w+)': (?:np\.float\d+\(|')?(-?(?:\d+\.?\d*(?:e[-+]?\d+)?|nan|inf))[,')}]", found[0]
        )
        entry = {name: float(value) for name, value in pairs}
        if is_over and "loss" in entry:
            runs.append([])
        is_over = "train_runtime" in entry or (is_over and "loss" not in entry)
        if "epoch" in entry and not is_over:
            runs[-1].append(entry)
    found_runs = [hugging_face_series("the printed log", run) for run in runs if len(run) > 1]
    return Printed(found_runs) if found_runs else None


def without_keras_extras(lines: Sequence[str]) -> Iterator[str]:
    """Keep one line of figures for each epoch. The rest are a progress bar's, or those of `evaluate`."""
    starts = [at for at, line in enumerate(lines) if _KERAS_EPOCH.search(line)]
    for start, end in pairwise([0, *starts, len(lines)]):
        block = lines[start:end]
        figures = {
            at: found
            for at, line in enumerate(block)
            if "loss: " in line and (found := _KERAS_FIGURES.search(line))
        }
        whole = [at for at, found in figures.items() if found[1] == found[2] and "ETA" not in found[0]]
        kept = next((at for at in whole if " - val_" in block[at]), whole[0] if whole else None)
        is_epoch = bool(block) and bool(_KERAS_EPOCH.search(block[0]))
        yield from (
            line
            for at, line in enumerate(block)
            if at not in figures or (is_epoch and at == kept) or not starts
        )


def named_rounds(line: str) -> str:
    """CatBoost prints a figure under its set's name alone. The config may say which metric it is."""
    return re.sub(r"\b(learn|test\d*):", r"\1_score:", line) if _CATBOOST_ROUND.match(line) else line


def unnamed_tasks(line: str) -> int:
    """Count the figures in torch-rechub's list by task, which names neither the tasks nor the metric."""
    found = _TASK_LIST.search(line)
    return found[0].count(",") + 1 if found else 0
