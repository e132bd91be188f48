"""Choose a table's `Layout` from its columns, the user's word and the validation table's layout."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Literal

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Options, flag_of
from diagnose.datatypes.roles import NO_COLUMN, ROLES
from diagnose.datatypes.sample import HELD_OUT, SampleKind
from diagnose.datatypes.table import (
    BID,
    CLOCK,
    GIVEN,
    GRADE,
    INDETERMINATE,
    LABEL,
    ROW_ID,
    SCORE,
    TIME,
    WEIGHT,
    Field,
)
from diagnose.load.names import Words, family, has, without, words
from diagnose.load.quoting import listed
from diagnose.load.rows import cells, context, grades, outcome, stacked
from diagnose.load.rows.columns import Column, look_up
from diagnose.load.rows.evidence import OutcomeSearch
from diagnose.load.rows.layout import CONDITION, Layout, Selection
from diagnose.load.rows.times import has_zone

Purpose = Literal["validation", "baseline", "sample", "sampled", "training", "served"]
# Another table does not take these from a column of the same name.
_NOT_BY_NAME = ("clock", "feature", "identifier", "grade", "indeterminate")


def require_column(table: str, option: str, name: str, columns: Sequence[Column]) -> Column:
    if column := look_up(name, columns):
        return column
    names = [column.name for column in columns]
    close = get_close_matches(name, names, 1)
    advice = f"Did you mean {close[0]!r}?" if close else "Name one of them."
    raise InputError(
        f"{table}: {flag_of(option)} names {name!r}, but its columns are {listed(names, 20)}. {advice}"
    )


@dataclass
class Chooser:
    """Gives each column its role, taking the roles that were named before those to be found.

    Columns named in `options` must exist, and those of `like` are used if they do.
    """

    table: str
    columns: Sequence[Column]
    options: Options
    purpose: Purpose = "validation"
    like: Layout | None = None
    reserved: Sequence[str] = ()  # other models' scores
    wanted_sample: SampleKind | None = None
    # Says whether the rows must have labels (True), may lack them (None), or are known to (False).
    has_labels: Callable[[], bool | None] = lambda: True
    chosen: dict[Field, Column] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    @property
    def free(self) -> list[Column]:
        taken = {column.name for column in self.chosen.values()}.union(self.reserved)
        return [column for column in self.columns if column.name not in taken]

    def layout(self) -> Layout:
        if not (self.columns and len(self.columns[0].values)):
            raise InputError(f"{self.table}: it has no rows. Save it again, with one row for each example.")
        for role in ROLES:
            self._take_named(role)
        sample, other_samples = self._samples()
        self.reserved = [*self.reserved, *([sample.column] if sample else [])]
        self._find_context()
        against, rivals = self._find_outcome()
        label, score, time = map(self.chosen.get, (LABEL, SCORE, TIME))
        negative = self._take_grades(label) if label else None
        self._take_condition(label)
        step = None
        if self.purpose != "training":
            step = stacked.last_step(self.table, self.free, label, context.named_as_row_id(self.columns))
        if self.like is None:
            self._check_unused()
            if time and has_zone(time.values):
                self.chosen[CLOCK] = time
        for selection in filter(None, (sample if other_samples else None, step)):
            condition = f"{selection.column} = {selection.values[0]}"
            self.notes.append(Note("rows_taken", {"name": self.table, "condition": condition}))
        return Layout(
            name=self.table,
            fields={key: column.name for key, column in self.chosen.items()},
            places={column.name: column.place for column in self.chosen.values() if column.place},
            positive=self._positive(label),
            negative=negative,
            score_against=against.name if against else None,
            score_place=self._score_place(label, score),
            scores_are_logits=score is not None and holds_logits(score),
            date_order=(self.options.date_order or context.settle_date_order(self.table, time))
            if time
            else None,
            whole_floats=frozenset(
                c.name for key, c in self.chosen.items() if key.is_arrow and c.has_whole_floats
            ),
            sample=sample,
            other_samples=other_samples,
            step=step,
            rival_scores=tuple(rivals),
            notes=tuple(self.notes),
        )

    def _alike(self, role: str) -> list[Field]:
        return [key for key in (self.like.fields if self.like else ()) if key.role == role]

    def _take_named(self, role: str) -> None:
        names = [
            n
            for n in self.options.named(role)
            if n != NO_COLUMN or role == "score" or look_up(n, self.columns)
        ]
        named = [require_column(self.table, role, name, self.columns) for name in names]
        if self.like is None or not ROLES[role].several:
            self.chosen |= {Field.of(role, c.name if ROLES[role].several else ""): c for c in named}
        if self.like is None or self.options.turns_off(role) or role in _NOT_BY_NAME:
            return
        if role == "score" and self.purpose == "baseline":  # there, the same name may hold a hard class
            return
        for at, key in enumerate(self._alike(role)):
            if column := named[at] if at < len(named) else look_up(self.like.fields[key], self.columns):
                self.chosen[key] = column

    def _samples(self) -> tuple[Selection | None, tuple[Selection, ...]]:
        split = self.options.split
        if split == NO_COLUMN:
            return None, ()
        sliced = [column for key, column in self.chosen.items() if key.role == "slice"]
        named = require_column(self.table, "split", split, self.columns) if split else None
        samples = stacked.find_samples(self.table, [*self.free, *sliced], named)
        if not samples:
            return None, ()
        kinds = ["training"] if self.purpose == "training" else [self.wanted_sample, *HELD_OUT, "other"]
        lead = next((sample for kind in kinds for sample in samples if sample.kind == kind), None)
        if lead is None and self.purpose != "training":
            raise InputError(
                f"{self.table}: column {samples[0].column!r} marks no row as validation. Save those rows too."
            )
        return lead, tuple(sample for sample in samples if lead and sample is not lead)

    def _find_context(self) -> None:
        """Look for each optional role, unless the user spoke of it or the validation table does without."""
        for role, find in context.FINDERS.items():
            alike = self._alike(role)[:1]
            is_wanted = self.like is None or alike or (role, self.purpose) == ("weight", "baseline")
            if role in self.options.columns or any(key.role == role for key in self.chosen) or not is_wanted:
                continue
            shared = [column for key, column in self.chosen.items() if ROLES[key.role].shared]
            if column := find(self.table, [*self.free, *shared]):
                key = alike[0] if alike else Field.of(role, column.name if ROLES[role].several else "")
                if not key.name or context.same_kind(key.name, column.name):
                    self.chosen[key] = column
        if self.like is not None:
            return
        if not self.options.turns_off("item") and (creator := context.find_creator(self.table, self.free)):
            self.chosen[Field.of("item", creator.name)] = creator
        if ROW_ID not in self.chosen and "id" not in self.options.columns and (sole := self._sole_key()):
            self.chosen[ROW_ID] = sole

    def _sole_key(self) -> Column | None:
        """An id that no two rows share, such as a lender's `customer_id`, also names the row."""
        groups = [column for key, column in self.chosen.items() if key.role == "group"]
        ids = (c for c in (*groups, *self.free) if c.is_named_as_id and not (c.is_index or c.is_counter))
        likely = (column for column in ids if len(column.values) > 20 and column.distinct_share == 1)
        return next((column for column in likely if column.rows.is_unique(column.name)), None)

    def _find_outcome(self) -> tuple[Column | None, list[str]]:
        """Choose the label and the score. Give the other class's logit, if any, and the score's rivals."""
        label, score, rivals = self.chosen.get(LABEL), self.chosen.get(SCORE), list[str]()
        if score and score is label:
            raise InputError(f"{self.table}: {score.name!r} cannot be both --label and --score. Change one.")
        search = OutcomeSearch(
            self.table, [c for c in self.columns if c.name not in self.reserved], self.free, self.notes
        )
        seeks_label = label is None and "label" not in self.options.columns
        label = search.named_label(score) if seeks_label else label
        positive = self._positive_words(label)
        if score is None and self.purpose != "training":
            like = look_up(self.like.fields[SCORE], self.free) if self.like else None
            score, rivals = search.score(label, positive, like)
            outcome.refuse_confidence(self.table, score, self.columns)
        if score and seeks_label and label is None and self.purpose in ("validation", "sampled"):
            has_labels = self.has_labels()
            label = None if has_labels is False else search.unnamed_label(score, required=bool(has_labels))
        self.chosen |= {key: column for key, column in ((LABEL, label), (SCORE, score)) if column}
        if self.like is None and label and "given" not in self.options.columns:
            self._take_other_labels(label, list(search.owned))
        if not (score and has(score.words, "score.logit")) or score.place:
            return None, rivals
        logits = [column for column in self.free if has(column.words, "score.logit")]
        return next((c for c in logits if outcome.is_other_class(c, score, positive)), None), rivals

    def _take_other_labels(self, label: Column, owners: list[Column]) -> None:
        """The rows may show that this task is conditional on one of these."""
        for column in self.free:
            is_click = has(column.words, "outcome.click") and outcome.label_rank(column.words) is not None
            is_plain = outcome.label_rank(column.words) == 0
            if (
                (column in owners or is_click or is_plain)
                and column.is_boolean
                and len(column.all_classes) == 2
            ):
                self.chosen[Field.of("other_label", column.name)] = column
        if others := [owner.name for owner in owners if owner.name != label.name]:
            self.notes.append(Note("other_tasks", {"tasks": ", ".join(others)}))

    def _take_condition(self, label: Column | None) -> None:
        """A conversion is often saved as -1 where there was no click, and so no conversion."""
        self.chosen.pop(CONDITION, None)
        if not label or self.options.positive or label.all_classes != {"-1", "0", "1"}:
            return
        found = [
            column
            for column in self.columns
            if len(column.numbers) == len(label.numbers)
            and column.is_boolean
            and outcome.label_rank(column.words) is not None
            and column is not label
            and (column.numbers[label.numbers == 1] == 1).all()
            and not (column.numbers[label.numbers == -1] == 1).any()
        ]
        if condition := self.chosen.get(GIVEN) or next(iter(found), None):
            self.chosen[CONDITION] = condition

    def _positive_words(self, label: Column | None) -> Words:
        positive = self._positive(label)
        if positive is not None and cells.spelling(positive) not in family("label.positive"):
            return words(positive)
        return without(label.words, "label.plain", "label.truth", "label.weak") if label else ()

    def _positive(self, label: Column | None) -> str | None:
        if self.options.positive is not None or self.like is None or label is None:
            return self.options.positive
        inherited = self.like.positive
        is_foreign = label.is_boolean and not cells.is_boolean(inherited)  # words there, 0 and 1 here
        return None if is_foreign else inherited

    def _take_grades(self, label: Column) -> str | None:
        """Keep what a label holds beyond its two classes, and give the negative class if it was stated."""
        positive, negative = self._positive(label), self.options.negative
        if negative is not None and positive is None:
            raise InputError(f"{self.table}: --negative needs --positive too. Say which label is positive.")
        if self.like and self.options.positive is None and positive is not None:
            negative = self.like.negative
        if grades.is_upward_cut(positive) and label.is_mostly_numbers:  # `>30` may be a class's own name
            self.chosen[GRADE] = label
        if negative is not None:
            self.chosen[INDETERMINATE] = label
        return negative

    def _score_place(self, label: Column | None, score: Column | None) -> Literal[0, 1]:
        """Libraries put the classes of a pair of scores in sorted order."""
        positive = cells.spelling(self._positive(label))
        if not (label and score and positive and score.matrix is not None and score.matrix.shape[1] == 2):
            return 1
        return 0 if positive == min(label.all_classes, default=None) and len(label.all_classes) == 2 else 1

    def _check_unused(self) -> None:
        if BID in self.chosen and not self.chosen[BID].is_mostly_numbers:
            raise InputError(
                f"{self.table}: --bid names {self.chosen[BID].name!r}, which does not hold numbers. "
                "Name another column."
            )
        if WEIGHT in self.chosen and "weight" not in self.options.columns:
            context.refuse_physical_weight(self.table, self.chosen[WEIGHT], self.free)
        if TIME not in self.chosen and "time" not in self.options.columns:
            undated = [column for column in self.free if column.words in (("timestamp",), ("date",))]
            self.notes += [Note("not_a_time", {"column": column.name}) for column in undated]
        if ids := [column.name for column in self.free if context.could_group(column)][:4]:
            self.notes.append(
                Note("unused_ids", {"columns": ", ".join(ids), "flag": f"--group {shlex.quote(ids[0])}"})
            )


def holds_logits(score: Column) -> bool:
    if score.matrix is not None and score.matrix.shape[1] == 2:
        return not score.is_probability or bool((abs(score.matrix.sum(axis=1) - 1) > 0.011).any())
    name = words(score.name)
    return has(name, "score.logit") or name[-2:] == ("log", "odds")
