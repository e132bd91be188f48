"""Decide which table holds the validation rows, and which the sampled, training and served ones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.note import Note
from diagnose.datatypes.options import Options
from diagnose.datatypes.sample import HELD_OUT, SampleKind
from diagnose.load.curves.pick import is_curve_name
from diagnose.load.folder import PICKLES, File, natural_order
from diagnose.load.formats.joined import JoinedTable
from diagnose.load.formats.source import RowSource
from diagnose.load.names import has, is_only_a_split, words
from diagnose.load.quoting import listed
from diagnose.load.rows import outcome
from diagnose.load.rows.candidates import Candidate, one_file_a_task
from diagnose.load.rows.columns import Column, columns_of, look_up
from diagnose.load.rows.reruns import find_rerun, have_same_order
from diagnose.support import arrow

# How surely a table holds predictions.
_SURE, _NAMED, _PICKLED, _SCORED, _POSSIBLE, _UNREADABLE, _NO = range(7)
_SPLIT_ORDER = ("validation", "test", None, "sampled", "served", "training")
_PRECISE_FORMATS = ("Parquet", "Feather", "NumPy")


class _Rank(NamedTuple):
    """The lowest rank is the best."""

    is_unusable: bool
    is_set_aside: bool  # training rows, or another run's
    lacks_named_column: bool
    is_excerpt: bool
    evidence: int
    is_another_sample: bool  # than the run's, for a baseline
    split: int
    is_in_time: bool
    is_not_plain: bool
    depth: int
    is_not_named_as_predictions: bool
    is_one_of_many: int  # an epoch's or a fold's; below 0 for the best or the final


def source_of(candidate: Candidate) -> RowSource:
    if candidate.source is None:
        raise candidate.error or InputError(f"{candidate.name}: it holds no table.")
    return candidate.source


def choose_validation(
    place: str,
    candidates: Sequence[Candidate],
    options: Options,
    named: bool,
    wanted: SampleKind | None = None,
) -> Candidate:
    """`named` says that the user pointed at these files, so training rows will do."""
    ranked = sorted(((_rank(c, options, wanted), c) for c in candidates), key=lambda pair: pair[0])
    if not ranked or (ranked[0][0].evidence == _NO and not named and not ranked[0][1].is_named_as_rows):
        seen = f" in {listed(c.name for _, c in ranked)}" if ranked else ""
        raise InputError(
            f"{place}: found no table with a label and a score{seen}. Save the validation rows as val.csv "
            "with the columns label and score, or name the columns with --label and --score."
        )
    top, chosen = ranked[0]
    if chosen.split == "training" and not named:
        raise InputError(
            f"{place}: found only training rows, in {chosen.name}. Save labels and scores for the validation "
            "rows as val.csv. To measure this file all the same, give its path in place of the folder."
        )
    if top.evidence <= _POSSIBLE:
        chosen = _settle(place, [candidate for rank, candidate in ranked if rank == top])
    if not named:
        _refuse_rivals(place, chosen, top, ranked)
    return chosen


def _refuse_rivals(
    place: str, chosen: Candidate, top: _Rank, ranked: Sequence[tuple[_Rank, Candidate]]
) -> None:
    """Stop where another table holds other scores for what may be the same rows."""
    for rank, rival in ranked:
        are_joins = rival is not chosen and all(isinstance(c.source, JoinedTable) for c in (rival, chosen))
        if (
            (set(rival.files) & set(chosen.files) and not are_joins)
            or rank.evidence > _POSSIBLE
            or not (rival.source and chosen.source)
        ):
            continue
        is_another_run = (
            rank.depth >= top.depth and rival.folder != chosen.folder and rival.words == chosen.words
        )
        is_lesser = rank.is_set_aside or rank.is_one_of_many > top.is_one_of_many
        is_another_sample = (
            None not in (rival.kind, chosen.kind)
            and rival.sample_name != chosen.sample_name
            and (rival.kind != chosen.kind or any(map(str.isdigit, rival.sample_name + chosen.sample_name)))
        )
        if rank.is_excerpt > top.is_excerpt and rank.evidence < top.evidence and not is_lesser:
            raise _ambiguous(place, [chosen, rival])
        if (
            rank.is_excerpt > top.is_excerpt
            or is_another_run
            or is_lesser
            or is_another_sample
            or rank.lacks_named_column > top.lacks_named_column
        ):
            continue
        if (scores := _scores_of(rival.source, outcome.QUALIFIED)) is None:
            continue
        measured = _scores_of(chosen.source, outcome.FOREIGN)
        has_same_rows = measured is None or len(scores.values) == len(measured.values)
        if (has_same_rows or (rank.evidence <= _NAMED and rival.split == chosen.split)) and not _agree(
            measured, scores
        ):
            raise _ambiguous(place, [chosen, rival])


def other_samples(candidates: Sequence[Candidate], chosen: Candidate, options: Options) -> list[Candidate]:
    """List the best table of each other held-out sample, where it has a score and no equal."""
    ranked: dict[str, list[tuple[_Rank, Candidate]]] = defaultdict(list)
    for candidate in candidates:
        is_other = candidate.kind != chosen.kind or any(map(str.isdigit, candidate.sample_name))
        if candidate.kind in HELD_OUT and is_other and not set(candidate.files) & set(chosen.files):
            rank = _rank(candidate, options)
            if rank.evidence <= _NAMED and not (
                rank.is_set_aside or rank.is_excerpt or rank.is_one_of_many > 0
            ):
                ranked[candidate.sample_name].append((rank, candidate))
    found = []
    for name, tables in ranked.items():
        with suppress(InputError):
            best = min(rank for rank, _ in tables)
            found += [_settle(name, [candidate for rank, candidate in tables if rank == best])]
    return [candidate for candidate in found if candidate.sample_name != chosen.sample_name]


def unused_predictions(
    candidates: Sequence[Candidate], used: Sequence[Candidate], options: Options
) -> list[Note]:
    files = {file for candidate in used for file in candidate.files}
    others = [
        c.name
        for c in candidates
        if c.split in _SPLIT_ORDER[:3]
        and files.isdisjoint(c.files)
        and _rank(c, options).evidence <= _PICKLED
    ]
    shown = ", ".join(others[:4]) + (", …" if len(others) > 4 else "")
    return [Note("other_predictions", {"name": used[0].name, "others": shown})] if others else []


def choose_extra(split: str, candidates: Sequence[Candidate], validation: RowSource) -> Candidate | None:
    """The table for the sampled, training or served rows: the one most like the validation table."""

    def likeness(candidate: Candidate) -> int:
        try:
            columns = columns_of(source_of(candidate).sample)
        except InputError:
            return int(candidate.is_named_as_rows)
        if _is_curves(columns) or (split != "training" and "metric" in candidate.words):
            return 0
        shared = sum(look_up(name, columns) is not None for name in validation.sample.column_names)
        has_role = _has_label(columns) if split == "training" else _score_rank(columns) is not None
        return 2 * (shared + has_role) or int(candidate.words == (split,))

    found = [(likeness(c), c) for c in candidates if c.split == split and not _is_foreign(c)]
    likeliest, chosen = max(found, key=lambda pair: pair[0], default=(0, None))
    return chosen if likeliest else None


def other_runs(candidates: Sequence[Candidate], chosen: Candidate, options: Options) -> set[str]:
    """Folders that hold a run of their own, such as `baseline/`."""
    folders = set()
    for candidate in candidates:
        if candidate.split in _SPLIT_ORDER[:3] and _rank(candidate, options).evidence <= _NAMED:
            steps = candidate.folder.split("/")
            foreign = [at for at, step in enumerate(steps) if has(words(step), "common.other")]
            if foreign or candidate.split == chosen.split:
                folders.add("/".join(steps[: foreign[0] + 1] if foreign else steps))
    return {folder for folder in folders if not chosen.files[0].is_under(folder)}


def _rank(candidate: Candidate, options: Options, wanted: SampleKind | None = None) -> _Rank:
    try:
        columns = columns_of(source_of(candidate).sample)
        evidence = _evidence(candidate, columns, options)
    except InputError:
        columns = []
        is_pickle = candidate.files[0].suffix in PICKLES
        evidence = (_PICKLED if is_pickle else _SURE) if candidate.is_named_as_rows else _UNREADABLE
        evidence = _NO if is_pickle and evidence == _UNREADABLE else evidence
    named = filter(None, (options.column("label"), options.column("score")))
    is_plain = candidate.words == ("val",) and {"label", "score"} <= {column.name for column in columns}
    return _Rank(
        is_unusable=evidence >= _POSSIBLE
        and not (candidate.is_named_as_rows and candidate.split != "training"),
        is_set_aside=candidate.split in _SPLIT_ORDER[3:] or _is_foreign(candidate),
        lacks_named_column=bool(columns) and any(look_up(name, columns) is None for name in named),
        evidence=evidence,
        is_excerpt=has(candidate.words, "file.excerpt"),
        is_another_sample=wanted is not None and candidate.kind != wanted,
        split=_SPLIT_ORDER.index(candidate.split),
        is_in_time=candidate.kind != "out_of_time",
        is_not_plain=not is_plain,
        depth=len(candidate.folder.split("/")) if candidate.folder else 0,
        is_not_named_as_predictions=not has(candidate.words, "file.predictions"),
        is_one_of_many=-1
        if has(candidate.words, "file.chosen")
        else not {"epoch", "step", "fold"}.isdisjoint(candidate.words),
    )


def _evidence(candidate: Candidate, columns: list[Column], options: Options) -> int:
    has_label = _has_label(columns) or look_up(options.column("label") or "", columns) is not None
    score = outcome.PLAIN if look_up(options.column("score") or "", columns) else _score_rank(columns)
    says_predictions = has(candidate.words, "file.predictions")
    if has_label and (score is not None or (says_predictions and len(columns) > 1)):
        return _SURE if says_predictions or (score or 0) <= outcome.QUALIFIED else _NAMED
    if _is_curves(columns):
        return _NO
    if not columns or not len(columns[0].values):
        return _POSSIBLE if candidate.is_named_as_rows else _NO
    two_valued = any(0 < len(column.classes) <= 2 for column in columns) and len(columns) > 1
    if score is not None and score < outcome.VAGUE:
        return _SCORED if two_valued else _POSSIBLE
    is_possible = has_label or (two_valued and any(len(column.numbers) > 2 for column in columns))
    return _POSSIBLE if is_possible else _NO


def _has_label(columns: Sequence[Column]) -> bool:
    ranks = ((outcome.label_rank(column.words), column) for column in columns)
    return any(rank == 0 or (rank is not None and len(column.classes) <= 2) for rank, column in ranks)


def _score_rank(columns: Sequence[Column]) -> int | None:
    ranks = ((outcome.score_rank(column.words), column) for column in columns)
    return min(
        (rank for rank, column in ranks if rank is not None and column.is_mostly_numbers), default=None
    )


def _is_curves(columns: Sequence[Column]) -> bool:
    return any(is_curve_name(column.name) for column in columns) and not _has_label(columns)


def _is_foreign(candidate: Candidate) -> bool:
    return has(words(candidate.folder) + candidate.words, "common.other")


def _settle(place: str, tied: list[Candidate]) -> Candidate:
    if len({re.sub(r"version_\d+", "", candidate.name) for candidate in tied}) == 1:
        return max(tied, key=lambda candidate: natural_order(candidate.name))
    if len({re.sub(r".*/artifacts/", "", candidate.name) for candidate in tied}) == 1:
        starts = [_mlflow_start(candidate.files[0]) for candidate in tied]
        if any(starts):
            return tied[starts.index(max(starts))]
    if _are_periods(tied):
        return max(tied, key=lambda candidate: natural_order(candidate.name))
    readable = sorted(
        tied,
        key=lambda c: (c.source is None, c.source and c.source.format not in _PRECISE_FORMATS, len(c.name)),
    )
    first, *others = readable
    scores = (_scores_of(source_of(candidate), outcome.FOREIGN) for candidate in (first, *others))
    if not others or all(_agree(one, other) for one, other in pairwise(scores)):
        return max(readable, key=lambda c: source_of(c).sample.num_columns)
    raise _ambiguous(place, tied)


def _are_periods(tied: Sequence[Candidate]) -> bool:
    """`oot_202401` and `oot_202402` are two samples, unless they hold the same rows."""
    return (
        len({candidate.sample_name for candidate in tied}) == len(tied) > 1
        and all(c.kind == "out_of_time" and is_only_a_split(c.words) and c.words[-1].isdigit() for c in tied)
        and not any(
            have_same_order(*pair) or find_rerun(pair, True) for pair in pairwise(map(source_of, tied))
        )
    )


def _ambiguous(place: str, rivals: Sequence[Candidate]) -> InputError:
    return one_file_a_task(place, [candidate.files[0] for candidate in rivals]) or InputError(
        f"{place}: the validation rows could be any of {listed(c.name for c in rivals)}. Give the path of "
        'one in place of the folder, or name it in diagnose.toml: [files] validation = "...".'
    )


def _mlflow_start(file: File) -> float:
    """When the run began that logged this file as an artifact, or 0."""
    from diagnose.load.curves.mlflow import start_of

    metas = (folder.with_name("meta.yaml") for folder in file.path.parents if folder.name == "artifacts")
    return next((start_of(File(meta, meta.name)) or 0 for meta in metas if meta.is_file()), 0)


def _scores_of(source: RowSource, worst_rank: int) -> Column | None:
    """Read all of the column that is best named as a table's score."""
    named = outcome.named_scores(columns_of(source.sample))
    ranked = {c: rank for c in named if (rank := outcome.rank_as_score(c)) is not None and rank <= worst_rank}
    if not ranked:
        return None
    best = min(outcome.of_positive_class(list(ranked), ()), key=lambda c: (len(c.classes) <= 2, ranked[c]))
    return Column(best.name, arrow.plain(source.read([best.saved_name])[0]), best.rows)


def _agree(first: Column | None, second: Column | None) -> bool:
    """Say whether one table's scores are the other's, saved in another form or another order."""
    if first is None or second is None or not 0 < len(first.numbers) == len(second.numbers):
        return False
    is_same_set = np.allclose(np.sort(first.numbers), np.sort(second.numbers), atol=1e-6, equal_nan=True)
    # Two files that are each sorted by score are in the same order, whatever rows they put first.
    steps = np.diff(first.numbers[np.isfinite(first.numbers)])
    if (steps >= 0).all() or (steps <= 0).all():
        return bool(is_same_set)
    return bool(is_same_set or outcome.same_order(first, second) or outcome.same_order(second, first))
