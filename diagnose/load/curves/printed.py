"""Series from what a trainer printed. A figure is taken only where its step and its rows are certain."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from diagnose.datatypes.log import Series
from diagnose.load.curves import consoles
from diagnose.load.curves.consoles import NUMBER, Printed
from diagnose.load.curves.pick import UNNAMED_METRIC, is_curve_name, loss_rank, side_of
from diagnose.load.curves.record import Axis, make_series

_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_EPOCH = re.compile(r"(?<![\w/])epoch(?:[^\w.,;|-]{0,4}|_)(\d+(?:\.\d+)?)|第 ?(\d+) ?轮", re.I)
_STEP = re.compile(
    r"(?:^|\s)\[(\d+)\]\s+\S+(?:'s |-)|^(\d+):\t(?:learn|test)"
    r"|(?<![\w/])(?:global_)?(?:step|iter(?:ation)?)[^\w.,;|-]{0,4}(\d+)",
    re.I,
)
_MEASURE = re.compile(
    r"(?<![\w/@.-])((?:cv_agg's \w+ |\w+'s |(?:train|val|test|eval|dev)[a-z]* )?[^\W\d_][\w/@.-]{0,60})"
    rf"(?:['\"]?\s*[:=：]\s*| +){NUMBER}",
    re.I,
)
_SUMMARY = re.compile(r"\b(best|final|improve[ds]?|early|saving|saved|restor\w+)\b", re.I)
_CLOSING = re.compile(
    r"\b(training (is )?(finished|complete|done|ended)|finished training|(load|restor)\w* .{0,12}best)", re.I
)
_HEADING = re.compile(r"([a-z]+(?: [a-z]+){0,3})(?::|\W{3,})\s*$", re.I)
_WORD = re.compile(r"[^\W\d_]+")
_BAR = re.compile(r"%\||it/s|s/it")
_FOLD = re.compile(r"\bfold\W{0,3}(\d+)", re.I)
_RESUMING = re.compile(r"\bresum(e|ed|ing)\b(?! *[:=])", re.I)
# As in `train/val loss: 0.38/0.41`.
_PAIR = re.compile(
    r"\b(train\w*)/(val\w*|test|dev|eval)[ _]([\w-]+) ?[:=]? *([\d.]+|nan) ?/ ?([\d.]+|nan)", re.I
)
_LONGEST_LINE = 2_000
_FEWEST_FOR_A_CURVE = 2


@dataclass(frozen=True)
class _Figure:
    name: str
    value: float
    step: float | None
    in_bar: bool  # a progress bar shows it, and may show it again


@dataclass
class _Block:
    """All that was printed at one position."""

    at: float
    figures: list[_Figure] = field(default_factory=list)
    closed_after: int | None = None  # how many figures came before training was said to be over


def read_printed(text: str) -> Printed:
    lines = list(_lines(text))
    if found := consoles.fuxictr(lines) or consoles.hugging_face(lines):
        return found
    lines = list(map(consoles.named_rounds, consoles.without_keras_extras(lines)))
    lines = [
        _PAIR.sub(r"\1_\3=\4 \2_\3=\5", line)
        for line in lines
        if _RESUMING.search(line) or not _is_summary(line)
    ]
    epochs = {_position(_EPOCH, line) for line in lines} - {None}
    steps = {_position(_STEP, line) for line in lines} - {None} if len(epochs) < 2 else set()
    axis: Axis = "step" if len(steps) > 1 else "epoch"
    before, *blocks = _blocks(lines, axis)
    starts = [at for at, block in enumerate(blocks) if not at or block.at <= blocks[0].at < blocks[at - 1].at]
    runs = [blocks[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    found_runs = [_series(run, before if len(runs) == 1 else _Block(0), axis) for run in runs]
    kept = {name for run in found_runs for name in run}
    unplaced = Counter(figure.name for block in (before, *blocks) for figure in block.figures)
    left_out = sum(n for name, n in unplaced.items() if name not in kept and n > _FEWEST_FOR_A_CURVE)
    left_out += sum(figure.name in kept and _leads(figure.name, blocks) for figure in before.figures)
    left_out += sum(map(consoles.unnamed_tasks, lines))
    folds = tuple(dict.fromkeys(fold for line in lines for fold in _FOLD.findall(line)))
    return Printed([run for run in found_runs if run], left_out, folds)


def _lines(text: str) -> Iterator[str]:
    """A progress bar rewrites its line. Of each bar, the last state counts."""
    for whole in _COLOUR.sub("", text).split("\n"):
        states = [state for state in re.split(r"[\r\x08]+", whole) if state.strip()]
        for state, later in zip(states, [*states[1:], None], strict=False):
            if later is None or state.partition(":")[0] != later.partition(":")[0]:
                yield state[:_LONGEST_LINE].rstrip()


def _is_summary(line: str) -> bool:
    """Whether a line looks back, as `best epoch: 3, auc: 0.8` does."""
    if not (word := _SUMMARY.search(line)) or _CLOSING.search(line) or line.endswith("iteration is:"):
        return False
    return not any(_is_wanted(measure[1]) for measure in _MEASURE.finditer(line[: word.start()]))


def _is_wanted(name: str) -> bool:
    return is_curve_name(name) or bool(UNNAMED_METRIC.fullmatch(name))


def _position(pattern: re.Pattern[str], line: str) -> float | None:
    found = pattern.search(line)
    return float(next(filter(None, found.groups()))) if found else None


def _blocks(lines: list[str], axis: Axis) -> list[_Block]:
    """The first block holds what came before any position."""
    blocks, heading, previous = [_Block(float("nan"))], None, ""
    is_resuming, offset = False, 0.0
    for line in lines:
        if _RESUMING.search(line):
            is_resuming = len(blocks) > 2
            continue
        repeats_best, previous = previous.endswith("iteration is:"), line
        at = _position(_EPOCH if axis == "epoch" else _STEP, line)
        closes = _CLOSING.search(line) and (at is None or _SUMMARY.search(line) or not _MEASURE.search(line))
        if closes and blocks[-1].closed_after is None:
            blocks[-1].closed_after = len(blocks[-1].figures)
        if repeats_best or closes:
            continue
        if at is not None:
            if is_resuming:  # a counter that starts over goes on from where it stopped
                offset = 2 * blocks[-1].at - blocks[-2].at - at if at <= blocks[1].at else 0.0
            at, is_resuming = at + offset, False
        if at is not None and at != blocks[-1].at:
            blocks.append(_Block(at))
        measures = list(_measures(line, None if at is not None else heading))
        if measures:
            step, in_bar = _position(_STEP, line), bool(_BAR.search(line))
            blocks[-1].figures += [_Figure(*measure, step, in_bar) for measure in measures]
        if at is not None or not (measures or _BAR.search(line)):
            title = _HEADING.search(line[-60:])
            heading = side_of(title[1]) if title else None
    return blocks


def _measures(line: str, side: str | None) -> Iterator[tuple[str, float]]:
    """A name that does not say which rows it is about takes them from the words before it."""
    found, end = [], 0
    matches = list(_MEASURE.finditer(line))
    metrics = Counter(match[1].rpartition(" ")[2].lower() for match in matches)
    for match in matches:
        name, gap, end = match[1], line[end : match.start()], match.end()
        lead = _WORD.findall(gap[-60:])
        side = side_of(" ".join(lead)) or side
        # The word before a name may change its meaning, as in `PR AUC` and `reg loss`.
        is_other = lead and gap.rstrip(" -").endswith(lead[-1]) and not is_curve_name(f"{lead[-1]} {name}")
        if (is_other and is_curve_name(name)) or _SUMMARY.search(gap[-12:]):
            continue
        if not side_of(name) and side and not UNNAMED_METRIC.fullmatch(name):
            name = f"{side} {name}"
        # In `train loss: 0.5, auc: 0.7`, the AUC is as often the validation set's, unless another follows.
        if " " in match[1] and (side_of(name) != "training" or max(metrics.values()) > 1):
            side = side_of(name)
        if _is_wanted(name):
            found.append((name, float(match[2])))
    names = Counter(name for name, _ in found)
    return ((name, value) for name, value in found if names[name] == 1)


def _leads(name: str, blocks: list[_Block]) -> bool:
    """Whether a position is printed before this figure. If so, the last one is followed by it too."""
    return any(figure.name == name for figure in blocks[-1].figures)


def _series(blocks: list[_Block], before: _Block, axis: Axis) -> dict[str, Series]:
    *earlier, last = _without_looking_back(blocks)
    last = replace(last, figures=_without_closing(last, [before, *earlier]))
    blocks = [*earlier, last]
    trailing = {figure.name for figure in before.figures if not _leads(figure.name, blocks)}
    points: dict[str, list[tuple[float, _Figure]]] = defaultdict(list)
    for block, following in zip([before, *blocks], [*blocks, last], strict=True):
        for figure in block.figures:
            if block is before and figure.name not in trailing:
                continue
            at, of_name = following.at if figure.name in trailing else block.at, points[figure.name]
            if figure.in_bar and of_name and of_name[-1][0] == at:
                of_name.pop()
            of_name.append((at, figure))
    mixed = {name for block in blocks for name in _evaluated_twice(block)}
    return {
        name: _placed(name, found, axis)
        for name, found in points.items()
        if len(found) > 1 and name not in mixed
    }


def _is_training_loss(name: str) -> bool:
    return loss_rank(name) is not None and side_of(name) in (None, "training")


def _evaluated_twice(block: _Block) -> Iterator[str]:
    """Two different figures under one name, with no training between, are of two sets or two tasks."""
    latest: dict[tuple[str, float | None], float] = {}
    for figure in block.figures:
        if _is_training_loss(figure.name):
            latest.clear()
        elif math.isnan(figure.value):
            continue
        elif (
            not figure.in_bar and latest.setdefault((figure.name, figure.step), figure.value) != figure.value
        ):
            yield figure.name


def _without_looking_back(blocks: list[_Block]) -> list[_Block]:
    """An earlier position is a restart if training goes on from it, and otherwise a look at a checkpoint."""

    def trains(among: list[_Block]) -> bool:
        return any(_is_training_loss(figure.name) for block in among for figure in block.figures)

    for at in range(1, len(blocks)):
        goes_back = blocks[at].at < blocks[at - 1].at and not trains(blocks[at:])
        if goes_back and (blocks[at - 1].closed_after is not None or trains(blocks[:at])):
            return blocks[:at]
    return blocks


def _without_closing(last: _Block, earlier: list[_Block]) -> list[_Figure]:
    """Evaluations after training look like the last epoch's. It holds no more figures than the others."""
    room: Counter[str] = Counter()
    for block in earlier:
        room |= Counter(figure.name for figure in block.figures)
    closes_each_time = earlier[-1].closed_after is not None
    seen: Counter[str] = Counter()
    kept = []
    for at, figure in enumerate(last.figures):
        seen[figure.name] += 1
        is_open = last.closed_after is None or at < last.closed_after or closes_each_time
        if is_open and (seen[figure.name] <= room[figure.name] or figure.in_bar or len(earlier) == 1):
            kept.append(figure)
    return kept


def _placed(name: str, points: list[tuple[float, _Figure]], axis: Axis) -> Series:
    places, values = [at for at, _ in points], [figure.value for _, figure in points]
    steps = [figure.step for _, figure in points if figure.step is not None]
    if len(set(places)) < len(places) == len(steps) and steps == sorted(set(steps)):
        return make_series(name, "step", steps, values)
    return make_series(name, axis, places, values)
