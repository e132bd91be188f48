"""Pair labels with scores by the words that they share: `click` with `pctr`, and `like` with `like_pred`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np

from diagnose.datatypes.options import Task
from diagnose.load.names import Words, family, fold, has, without, words
from diagnose.load.rows import cells, outcome
from diagnose.load.rows.columns import Column, role_words, widened
from diagnose.support import arrow

Owner = TypeVar("Owner")
_CLEAR = 3  # standard errors
# The words of each of these families name one outcome. The other families list different outcomes.
SYNONYMS = tuple(
    f"outcome.{name}" for name in ("click", "purchase", "default", "fraud", "churn", "relevance")
)


def subject_of(label: str) -> Words:
    """Give the words that say what a label is about. A plain `label` has none."""
    return without(role_words(label), "label.plain", "label.truth", "label.weak", "label.filler")


def _stems(name: Iterable[str]) -> set[str]:
    """`liked` and `plike` both meet `like`."""
    return {re.sub(r"(?<=\w{3})(ed|e)$", "", word) for word in name}


def owner_of(name: Words, subjects: Mapping[Owner, Words]) -> Owner | None:
    """Find the one subject that a name speaks of most fully."""
    stems = _stems([*name, *(word[1:] for word in name if word.startswith("p") and len(word) > 3)])

    def affinity(subject: Words) -> int:
        if subject and _stems(subject) <= stems:
            return 1 + len(subject)
        return any(has(name, path) and subject and not without(subject, path) for path in SYNONYMS)

    affinities = {owner: affinity(subject) for owner, subject in subjects.items()}
    closest = [owner for owner, found in affinities.items() if found == max(affinities.values()) > 0]
    return closest[0] if len(closest) == 1 else None


def is_of_another_outcome(score: Column, label: Column) -> bool:
    """`pctr` cannot be the score of `conversion`."""
    of_score, of_label = ({path for path in SYNONYMS if has(column.words, path)} for column in (score, label))
    return bool(of_score and of_label) and of_score.isdisjoint(of_label)


def scores_by_label(columns: Sequence[Column]) -> dict[Column, list[Column]]:
    """Give each label the model outputs that are named for it, in the order of the labels."""
    labels = [c for c in columns if _may_be_label(c)]
    subjects = {label: subject_of(label.name) for label in labels}
    has_plain_label = any(not subject for subject in subjects.values())
    outputs = [c for c in columns if c not in subjects and c.is_mostly_numbers and not c.is_named_as_id]
    ranks = {column: outcome.rank_as_score(column) for column in outputs}
    owned: dict[Column, list[Column]] = {label: [] for label in labels}
    for score, rank in ranks.items():
        twins = [
            label
            for label in labels
            if score.place and label.place and score.place.entry == label.place.entry
        ]
        label = twins[0] if twins else owner_of(score.words, subjects)
        if label is None:
            continue
        if rank is None and _is_chance_of(score.words, subjects[label]):
            rank = outcome.PLAIN
        is_named_label = outcome.label_rank(label.words) is not None
        if rank is None or rank == outcome.FOREIGN or (has_plain_label and not is_named_label):
            continue
        # A bare `ctr`, or a `premium_score` beside `is_premium`, may be an input.
        is_outranked = any(
            other is not None and other < rank and owner_of(column.words, subjects) is None
            for column, other in ranks.items()
        )
        is_of_an_outcome = is_named_label and rank == outcome.SOME_SCORE
        if rank <= outcome.QUALIFIED or (score.has_fractions and (is_of_an_outcome or not is_outranked)):
            owned[label].append(score)
    owned = {label: scores for label, scores in owned.items() if scores}
    if owned:
        taken = {score for scores in owned.values() for score in scores}
        heads = [score for score in outputs if score not in taken and _is_named_as_a_head(score)]
        unscored = [
            c for c in labels if c not in owned and subjects[c] and outcome.label_rank(c.words) is not None
        ]
        for score in heads:
            ranked = [label for label in unscored if label not in owned and _ranks(score, label)]
            if len(ranked) == 1:
                owned[ranked[0]] = [score]
    return {label: owned[label] for label in labels if label in owned}


def _is_named_as_a_head(score: Column) -> bool:
    """Rankers name a head for its rate, as in `pcvr` and `pltr`."""
    return bool(re.fullmatch(r"p[a-z]{0,4}[tv]r", "".join(score.words))) and score.is_probability


def _ranks(score: Column, label: Column) -> bool:
    """Say whether the positives' scores are clearly the higher, in the rows at hand."""
    if not label.is_boolean or len(score.numbers) != len(label.values):
        return False
    known = np.isfinite(score.numbers)
    classes, places = arrow.encode(cells.class_column(label.values))
    labels = np.array([cells.spelling(value) in family("label.positive") for value in classes])[places][known]
    if not 0 < labels.sum() < len(labels) or not score.numbers[known].std():
        return False
    return bool(np.corrcoef(labels, score.numbers[known])[0, 1] * np.sqrt(len(labels)) > _CLEAR)


def _is_chance_of(name: Words, subject: Words) -> bool:
    """`p_follow` and `plike` are scores only because a label is called so."""
    rest = name[1:] if name[:1] == ("p",) else (name[0][1:], *name[1:]) if name[0].startswith("p") else ()
    return _stems(rest) == _stems(subject)


def _may_be_label(column: Column) -> bool:
    is_output = outcome.is_never_a_label(column.words) or (
        column.words[:1] == ("p",) and len(column.words) > 1
    )
    is_two_valued = len(column.classes) <= 2 or column.classes == {"-1", "0", "1"}  # -1 marks no outcome
    return is_two_valued and not (is_output or column.has_fractions or column.is_named_as_id)


def has_plain_pair(columns: Sequence[Column]) -> bool:
    return {"label", "score"} <= {fold(column.name) for column in columns}


def find_tasks(table: str, columns: Sequence[Column]) -> tuple[list[Task], list[Task]]:
    """List the tasks of a table that has several, and each fused score against each of their labels."""
    owned = scores_by_label(columns)
    if has_plain_pair(columns):  # beside these, a `fraud_score` is more likely an input than a head
        owned = {label: sure for label, scores in owned.items() if (sure := list(filter(_is_head, scores)))}
    if not owned:
        return [], []
    taken = {*owned, *(score for scores in owned.values() for score in scores)}
    rest = [column for column in columns if column not in taken]
    spare = [c for c in outcome.named_scores(rest) if _is_model_output(c) and not outcome.is_hard(c)]
    plain = [c for c in outcome.named_labels(rest) if not subject_of(c.name) and len(c.classes) <= 2]
    if len(plain) == 1 and (sure := [c for c in spare if outcome.rank_as_score(c) == outcome.PLAIN]):
        owned[plain[0]], spare = sure, [column for column in spare if column not in sure]
        if has_plain_pair(columns):
            owned[plain[0]] = [score for score in sure if fold(score.name) == "score"]
            columns, spare = [plain[0], *(column for column in columns if column is not plain[0])], []
    pairs = [
        (label, scores)
        for label in columns
        for is_joint in (False, True)  # pCVR and pCTCVR answer different questions about one label
        if (scores := [s for s in owned.get(label, []) if has(s.words, "score.joint") == is_joint])
    ]
    if len(pairs) < 2:
        return [], []
    tasks: list[Task] = []
    for label, scores in pairs:
        score, name = _one_score(table, scores), _name(label)
        name = f"{name} ({score.name})" if any(task.name == name for task in tasks) else name
        tasks.append(Task(name, label.name, score.name))
    fused = [
        Task(f"{_name(label)} ({score.name})", label.name, score.name) for score in spare for label in owned
    ]
    return tasks, fused


def _is_head(score: Column) -> bool:
    return outcome.rank_as_score(score) in (None, outcome.PLAIN, outcome.QUALIFIED) and score.has_fractions


def _is_model_output(score: Column) -> bool:
    rank = outcome.rank_as_score(score)
    return rank is not None and (
        rank <= outcome.QUALIFIED or (rank < outcome.FOREIGN and has(score.words, "score.fused"))
    )


def _one_score(table: str, scores: list[Column]) -> Column:
    scores = widened(scores) if len(scores) > 1 else scores
    soft = [score for score in scores if not outcome.is_hard(score)] or scores
    return outcome.settle_score(table, outcome.of_positive_class(soft, ()))


def _name(label: Column) -> str:
    """`is_click` and `label_click` are both the task `click`."""
    name = re.sub(r"(?i)^(is|has|label|y|target)[_ ]+|[_ ]+(label|true|flag|target)$", "", label.name)
    return label.name if label.place or not subject_of(name) or not words(name)[0].isalpha() else name
