"""Find the label and the score among a table's columns."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.load.names import Words, families, has, without, words
from diagnose.load.quoting import listed
from diagnose.load.rows import cells
from diagnose.load.rows.columns import SCORE_WORDS, Column, all_values
from diagnose.support import arrow

Rank = TypeVar("Rank", int, tuple[int, ...])
_OUTCOMES = families("outcome")
_LABEL_KINDS = (("label.plain",), ("label.truth",), _OUTCOMES, ("label.weak",))
SURE_LABEL, _VAGUE_LABEL = 2, 6
_ENOUGH_ROWS = 20
_MOST_GRADES = 11
# How well a name says "score": plainly, with other words, as a score of something, by a vague word,
# as whole points for something, or as an input or some other model's.
PLAIN, QUALIFIED, SOME_SCORE, VAGUE, SOME_POINTS, FOREIGN = range(6)


def best(columns: Sequence[Column], rank: Callable[[Column], Rank | None]) -> list[Column]:
    """The columns that share the lowest rank. None is no rank at all."""
    ranked = [(found, column) for column in columns if (found := rank(column)) is not None]
    lowest = min((found for found, _ in ranked), default=None)
    return [column for found, column in ranked if found == lowest]


def ambiguous(table: str, role: str, columns: Sequence[Column]) -> InputError:
    names = listed(column.name for column in columns)
    return InputError(
        f"{table}: the {role} could be any of {names}, and they differ. Choose one with --{role}."
    )


def is_never_a_label(name: Sequence[str]) -> bool:
    """`cvr` is a score, but `cvr_label` is its label."""
    return has(name, "label.never") or (
        has(name, "label.rate") and not has(name, "label.plain", "label.explicit")
    )


def label_rank(name: Sequence[str]) -> int | None:
    """Rank `label`, `y_true` and `click` 0 to 2, the same among other words 3 to 5, and `status` 6."""
    kind = next((at for at, paths in enumerate(_LABEL_KINDS) if has(name, *paths)), None)
    is_possible = has(name, "label.possible") and kind in (None, len(_LABEL_KINDS) - 1)
    if is_never_a_label(name):
        return None
    rest = without(name, "label.filler", *(path for paths in _LABEL_KINDS for path in paths))
    rest = without(rest, "label.possible", "label.possible_filler") if is_possible else rest
    pure = all(word.isdigit() or (len(word) == 1 and word.isascii()) for word in rest)
    if is_possible:
        return _VAGUE_LABEL - 1 if pure else None
    if kind is None:
        return None
    if kind == len(_LABEL_KINDS) - 1:
        return _VAGUE_LABEL if pure else None
    return kind if pure else kind + SURE_LABEL + 1


def score_rank(name: Sequence[str]) -> int | None:
    if has(name, "score.never") or has(name[-1:], "row_id.bare"):
        return None
    rest = without(name, *SCORE_WORDS, "score.weak", "score.filler", "score.class_one", "score.class_zero")
    rest = without(rest, "label.plain", *_OUTCOMES)
    pure, names_model = not rest, has(name, "score.model") and not without(rest, "score.model")
    if has(name, *SCORE_WORDS) or (tuple(name[:1]) == ("p",) and len(name) > 1 and pure):
        if has(name, "common.other", "score.feature"):
            return FOREIGN
        # A `credit_score` may be an input; an `xgb_prob` is not.
        return PLAIN if pure else QUALIFIED if names_model or has(name, *SCORE_WORDS[:3]) else SOME_SCORE
    if names_model:
        return QUALIFIED if has(name, "score.weak") else VAGUE
    return VAGUE if has(name, "score.weak") and pure else None


def named_labels(columns: Sequence[Column]) -> list[Column]:
    """List the columns that are best named as a label."""
    columns = [column for column in columns if not marks_right_predictions(column, columns)]
    named = best(columns, _rank_as_label)
    if len(named) > 1 or (named and (_rank_as_label(named[0]) or 0) > SURE_LABEL):
        named = [column for column in named if len(column.all_classes) > 1] or named
    return named


def two_valued(columns: Sequence[Column]) -> list[Column]:
    columns = [column for column in columns if not marks_right_predictions(column, columns)]
    unnamed = [c for c in columns if score_rank(c.words) is None and not (c.is_named_as_id or c.is_index)]
    few = [column for column in unnamed if len(column.classes) <= 2 and not column.has_fractions]
    plainly_two = [column for column in few if len(column.classes) == 2]
    return plainly_two if len(plainly_two) > 1 else [column for column in few if len(column.all_classes) == 2]


def marks_right_predictions(column: Column, columns: Sequence[Column]) -> bool:
    """Whether this is the `correct` that people add to say where the predicted class is the label."""
    if not has(column.words, "label.agreement") or len(column.classes) != 2 or not column.is_boolean:
        return False
    pairs = [
        other for other in columns if other is not column and len(other.classes) == 2 and other.is_boolean
    ]
    marks = cells.labels(column.values, None) == 1
    return any(
        np.array_equal(marks, cells.labels(guess.values, None) == cells.labels(truth.values, None))
        for guess in pairs
        if has(guess.words, "score.prediction")
        for truth in pairs
        if not has(truth.words, "label.agreement")
    )


def _rank_as_label(column: Column) -> int | None:
    rank = label_rank(column.words)
    if rank is None or column.words == ("label",):
        return rank
    if column.has_fractions or (not column.classes and rank > SURE_LABEL):
        return None
    if len(column.classes) <= 2:
        is_incidental = SURE_LABEL + 1 < rank < _VAGUE_LABEL and not column.is_boolean  # `pay_method`
        return None if is_incidental else 0 if rank == 1 and has(column.words, "label.explicit") else rank
    # A label with a stray value is still the label, and reading will point to that value.
    most = _MOST_GRADES if rank < SURE_LABEL or has(column.words, "outcome.relevance") else 4
    is_stray = rank == 0 or (rank <= SURE_LABEL and len(column.classes) <= most)
    return _VAGUE_LABEL + 1 if is_stray else None


def named_scores(columns: Sequence[Column]) -> list[Column]:
    return [column for column in columns if rank_as_score(column) is not None and column.is_mostly_numbers]


def is_hard(score: Column) -> bool:
    """Say whether a column holds a predicted class rather than a score."""
    return not score.has_fractions and len(score.all_classes) <= 2


def is_cut_of(classes: Column, score: Column) -> bool:
    """Say whether a predicted class is the score over some threshold, which shows that a model wrote both."""
    if len(classes.values) != len(score.numbers) or len(classes.classes) != 2:
        return False
    places = arrow.encode(cells.class_column(classes.values))[1]
    first, others = (
        score.numbers[rows & ~np.isnan(score.numbers)] for rows in (places == places[0], places != places[0])
    )
    return bool(len(first) and len(others) and (first.min() >= others.max() or others.min() >= first.max()))


def of_positive_class(columns: Sequence[Column], positive: Words) -> list[Column]:
    return [c for c in columns if not any(is_other_class(c, rival, positive) for rival in columns)]


def rank_as_score(column: Column) -> int | None:
    rank, name = score_rank(column.words), words(column.name)
    if rank is not None and has(name, "split.served"):
        return FOREIGN
    is_of_something = rank == SOME_SCORE or name == ("test", "score")
    return SOME_POINTS if is_of_something and not column.has_fractions else rank


def refuse_confidence(table: str, score: Column, columns: Sequence[Column]) -> None:
    """PyCaret and Hugging Face pipelines save the probability of whichever class they predicted."""
    if not (score.is_probability and len(score.numbers) >= _ENOUGH_ROWS and (score.numbers >= 0.5).all()):
        return
    for column in columns:
        if (
            has(column.words, "score.prediction")
            and len(column.classes) == 2
            and not is_cut_of(column, score)
        ):
            raise InputError(
                f"{table}: {score.name!r} is never under 0.5, so it looks like the confidence in the "
                f"class that {column.name!r} predicts. Save the probability of the positive class or, if "
                "this is that, name it with --score."
            )


def settle_label(table: str, candidates: list[Column]) -> Column:
    if len(candidates) > 1:
        rows = dict(zip(candidates, all_values(candidates), strict=True))
        try:
            first, *others = (cells.labels(rows[column], None) for column in candidates)
            agree = all(np.array_equal(first, other) for other in others)
        except cells.BadCell:
            readable = [column for column in candidates if column.is_boolean]
            pair = (arrow.encode(cells.class_column(rows[column]))[1] for column in candidates)
            if len(readable) == 1 and all(np.array_equal(*two) for two in combinations(pair, 2)):
                return readable[0]  # the others spell out the same classes in words
            agree = False
        if not agree:
            raise ambiguous(table, "label", candidates)
    return candidates[0]


def settle_score(table: str, candidates: list[Column]) -> Column:
    """Choose the probability among several forms of one score, or else the finest."""
    chosen = min(
        candidates, key=lambda c: (not c.is_probability, -c.distinct_share, c.values.type.num_fields)
    )
    if not all(same_order(chosen, other) for other in candidates if other is not chosen):
        raise ambiguous(table, "score", candidates)
    return chosen


def is_other_class(column: Column, chosen: Column, positive: Words) -> bool:
    """Whether `column` is to `chosen` as `proba_0` is to `proba_1`, or `logit_0` to `logit_1`."""
    if _class_affinity(column, positive) >= _class_affinity(chosen, positive):
        return False
    if has(column.words, "score.logit") and has(chosen.words, "score.logit"):
        return _class_affinity(column, positive) != 0 and len(column.words) == len(chosen.words)
    return _sum_to_one(column, chosen)


def _class_affinity(column: Column, positive: Words) -> int:
    """Above 0 if the name says "positive class", and below if it says "negative class"."""
    name = set(words(column.name))
    if has(name - set(positive), "score.class_zero"):
        return -1
    if positive and name.issuperset(positive):
        return 2
    return -1 if "good" in name else int(has(name, "score.class_one", *_OUTCOMES))


def _sum_to_one(first: Column, second: Column) -> bool:
    if len(first.numbers) != len(second.numbers):
        return False
    return not (np.abs(first.numbers + second.numbers - 1) > 0.011).any()


def same_order(chosen: Column, other: Column) -> bool:
    """Whether `other` only restates `chosen`: as a logit, rounded, or as points that fall as risk rises."""
    if len(chosen.numbers) != len(other.numbers) or not len(other.numbers):
        return False
    known = ~np.isnan(chosen.numbers + other.numbers)
    if known.sum() < np.count_nonzero(~np.isnan(other.numbers)) / 2:
        return False
    first, second = chosen.numbers[known], other.numbers[known]
    signs = (1, -1) if chosen.is_probability and not other.is_probability else (1,)
    slack = 1e-6 * float(np.abs(second).max(initial=0))  # two float32 values may swap by rounding
    return any(
        (np.diff((sign * second)[np.lexsort((sign * second, first))]) >= -slack).all() for sign in signs
    )
