"""Choose a table's label and score. Evidence settles the rivals, or else the user has to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.load.names import Words, fold, has
from diagnose.load.quoting import listed, quoted
from diagnose.load.rows import cells, outcome, tasks
from diagnose.load.rows.columns import Column, widened

# Probabilities show that a column is their label if their mean is within this factor of its rate.
FITS_THE_RATE = 1.25


class NoScore(InputError):
    """The table holds no score that is known to be for this label."""


@dataclass
class OutcomeSearch:
    table: str
    columns: Sequence[Column]
    free: Sequence[Column]  # those with no other role
    notes: list[Note] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.owned = tasks.scores_by_label(self.columns)

    def named_label(self, score: Column | None) -> Column | None:
        """Take the label that the score is named for, else the one that is best named as a label."""
        owners = [
            label for label, scores in self.owned.items() if label in self.free and score in (None, *scores)
        ]
        if len(owners) == 1 and (score or not tasks.has_plain_pair(self.columns)):
            return owners[0]
        named = [column for column in outcome.named_labels(self.free) if column is not score]
        label = outcome.settle_label(self.table, named) if named else None
        if label and score and label in self.owned and tasks.is_of_another_outcome(score, label):
            raise InputError(
                f"{self.table}: {score.name!r} is named for another outcome than {label.name!r}. Name its "
                "label with --label."
            )
        return label

    def unnamed_label(self, score: Column, required: bool) -> Column | None:
        """A column with two values may be an input, unless it is all there is or the scores fit it."""
        rivals = [column for column in outcome.two_valued(self.free) if column.name != score.name]
        if not rivals:
            if required:
                raise self._missing("label", "a column with two values, such as 0 and 1")
            return None
        label = outcome.settle_label(self.table, rivals)
        if self._inputs(*rivals, score) and not _fits(label, score):
            raise InputError(
                f"{self.table}: no column is named as the label, and {label.name!r} may be an input. "
                "Name the label with --label, or add --label none if the rows have none."
            )
        self.notes.append(Note("sole_label", {"column": label.name}))
        return label

    def score(self, label: Column | None, positive: Words, like: Column | None) -> tuple[Column, list[str]]:
        """Give the score, and any rivals that it won over by name. `like` has the name of the run's score."""
        others = {s for owner, scores in self.owned.items() if label and owner is not label for s in scores}
        pool = [column for column in self.free if column is not label and column not in others]
        for_label = self.owned.get(label, []) if label else []
        named = list(dict.fromkeys([*outcome.named_scores(pool), *for_label, *filter(None, [like])]))
        if len(named) > 1 or any(len(column.classes) <= 2 for column in named):
            named = widened(named)
        hard = [column for column in named if outcome.is_hard(column)]
        soft = outcome.of_positive_class([column for column in named if column not in hard], positive)
        for column in soft:
            if like and column.name == like.name:
                return column, []
        sure = [column for column in soft if self._rank(column) <= outcome.QUALIFIED]
        if not sure and (found := self._beside_a_class(pool, hard)):
            return found, []
        if not soft:
            return self._unnamed_score(pool, label, others), []
        return self._best_named(soft, label)

    def _best_named(self, soft: list[Column], label: Column | None) -> tuple[Column, list[str]]:
        for_label = {score.name for score in self.owned.get(label, [])} if label else set()
        contenders = [column for column in soft if column.name in for_label] or soft
        best = outcome.best(contenders, lambda column: (self._rank(column), not column.has_fractions))
        score = outcome.settle_score(self.table, best)
        rivals = [
            c
            for c in soft
            if c not in best and self._rank(c) <= outcome.VAGUE and not outcome.same_order(score, c)
        ]
        outputs = [
            c
            for c in rivals
            if c in contenders and (self._rank(c) <= outcome.QUALIFIED or _outdoes_by_name(c, score))
        ]
        # The plain name wins, unless it holds whole points beside a probability.
        is_plain = fold(score.name) == "score" and (
            score.has_fractions or not any(c.is_probability for c in outputs)
        )
        if outputs and not is_plain:
            raise outcome.ambiguous(self.table, "score", [score, *outputs])
        if label and tasks.is_of_another_outcome(score, label):
            raise NoScore(self._belongs_elsewhere([score], label))
        if self._rank(score) >= outcome.SOME_POINTS:
            self._refuse_input(score, label)
        if rivals:
            self.notes.append(
                Note("rival_scores", {"column": score.name, "rivals": ", ".join(c.name for c in rivals[:6])})
            )
        return score, [column.name for column in rivals]

    def _refuse_input(self, score: Column, label: Column | None) -> None:
        """Points or another model's score may be an input, beside an output whose name says nothing."""
        inputs = self._inputs(score, label)
        likely = [
            c for c in inputs if c.has_fractions and c.is_probability and not has(c.words, "score.ratio")
        ]
        if likely and not score.is_probability:
            raise outcome.ambiguous(self.table, "score", [score, *likely])
        if self._rank(score) == outcome.FOREIGN and inputs:
            raise self._may_be_input(score)

    def _beside_a_class(self, pool: list[Column], hard: list[Column]) -> Column | None:
        """A predicted class is the model's. A finer column is too, only if the class is a cut of it."""
        classes = [column for column in hard if self._rank(column) <= outcome.QUALIFIED]
        if not classes:
            return None
        chosen = outcome.settle_score(self.table, outcome.best(classes, self._rank))
        finer = [
            c for c in pool if len(c.classes) > 2 and len(c.numbers) and not (c.is_index or c.is_counter)
        ]
        chosen, *finer = widened([chosen, *finer])
        cut = [column for column in finer if outcome.is_cut_of(chosen, column) and not column.is_named_as_id]
        doubtful = [column for column in finer if self._rank(column) <= outcome.VAGUE]
        if not cut and doubtful:
            raise outcome.ambiguous(self.table, "score", [chosen, *doubtful])
        return outcome.settle_score(self.table, outcome.of_positive_class(cut, ())) if cut else chosen

    def _unnamed_score(self, pool: list[Column], label: Column | None, others: set[Column]) -> Column:
        if others and label:
            raise NoScore(self._belongs_elsewhere(sorted(others, key=self.columns.index), label))
        numbers = [
            c for c in pool if c.matrix is not None and not (c.is_named_as_id or c.is_index or c.is_counter)
        ]
        numbers = widened(numbers) if any(len(column.classes) <= 2 for column in numbers) else numbers
        found = [c for c in numbers if c.has_fractions] or [c for c in numbers if len(c.classes) > 2]
        if not found:
            raise self._missing("score", "a column of numbers from the model")
        score = outcome.settle_score(self.table, outcome.of_positive_class(found, ()))
        inputs = [c for c in self._inputs(label, *found) if label or len(c.classes) > 2]
        if has(score.words, "score.ratio", "score.feature") or any(len(c.numbers) for c in inputs):
            raise self._may_be_input(score)
        self.notes.append(Note("sole_score", {"column": score.name}))
        return score

    def _rank(self, score: Column) -> int:
        rank = outcome.rank_as_score(score)
        is_for_a_label = any(score.name == other.name for scores in self.owned.values() for other in scores)
        return rank if rank is not None else outcome.PLAIN if is_for_a_label else outcome.FOREIGN

    def _inputs(self, *chosen: Column | None) -> list[Column]:
        """List the other columns that look like a model's inputs."""
        names = {column.name for column in chosen if column}
        return [
            column
            for column in self.free
            if not (column.name in names or column.is_named_as_id or column.is_index or column.is_counter)
            and len(column.classes) > 1
            and not outcome.marks_right_predictions(column, self.free)
            and outcome.rank_as_score(column) in (None, outcome.SOME_POINTS, outcome.FOREIGN)
        ]

    def _belongs_elsewhere(self, scores: Sequence[Column], label: Column) -> str:
        return (
            f"{self.table}: {listed(score.name for score in scores)} is named for another outcome than "
            f"{label.name!r}. Save that label's score or, to judge it all the same, name it with --score."
        )

    def _may_be_input(self, score: Column) -> InputError:
        return NoScore(
            f"{self.table}: no column is named as this model's score, and {score.name!r} may be an input. "
            "Save the predictions as `score`, or name their column with --score."
        )

    def _missing(self, role: str, what: str) -> InputError:
        # In a table saved without a header, the names are the first row's cells.
        names = quoted((column.name for column in self.columns), 20)
        return InputError(f"{self.table}: no {role} among {names}. Add {what}, or name one with --{role}.")


def _outdoes_by_name(rival: Column, score: Column) -> bool:
    """Beside probabilities under a model's name, such as `xgb`, a `risk_score` may be an input."""
    is_sure = has(score.words, "score.probability", "score.prediction", "score.logit", "score.model")
    return has(rival.words, "score.model") and rival.is_probability and rival.has_fractions and not is_sure


def _fits(label: Column, score: Column) -> bool:
    """Say whether probabilities have the label's rate, overall and in their upper and lower halves."""
    label, score = widened([label, score])
    if not (label.is_boolean and score.is_probability and score.matrix is not None):
        return False
    labels, scores = cells.labels(label.values, None), score.matrix[:, -1]
    known = (labels >= 0) & ~np.isnan(scores)
    labels, scores = labels[known], scores[known]
    halves = (
        [rows for rows in (scores > np.median(scores), scores <= np.median(scores)) if rows.any()]
        if len(scores)
        else []
    )
    expected, observed = (np.array([values[rows].sum() for rows in halves]) for values in (scores, labels))
    slack = (FITS_THE_RATE - 1) * expected + 2 * np.sqrt(expected)
    return len(halves) == 2 and bool(
        (np.abs(observed - expected) <= slack).all() and observed[0] > observed[1]
    )
