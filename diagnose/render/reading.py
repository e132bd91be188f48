"""What was read: the files, the columns chosen in them, and the rows left out."""

from dataclasses import dataclass

from diagnose.datatypes.source import Source
from diagnose.judge.result import Result
from diagnose.wording.catalogue import LONGEST_TEXT, Wording, clip

MOST_FILES = 40
MOST_ROLES = 30
MOST_NOTES = 30


@dataclass(frozen=True)
class File:
    artifact: str
    path: str
    format: str
    roles: list[tuple[str, str]]
    chosen: str  # the path and the roles, in a line


@dataclass(frozen=True)
class Reading:
    files: list[File]
    rows: str
    left_out: list[str]
    notes: list[str]  # other than problems
    about: list[tuple[str, str]]  # the user's own statements
    fingerprint: str


def reading(result: Result, say: Wording) -> Reading:
    data = result.facts.data
    files = [_file(source, say(f"artifact.{source.artifact}"), say) for source in result.sources]
    for source in result.baseline_sources:
        files.append(_file(source, say("read.of_baseline", artifact=say(f"artifact.{source.artifact}")), say))
    counts = {
        "nan_scores": data.nan_scores.rows,
        "unlabelled": data.unlabelled if result.facts.ranking else 0,
        "zero_weight": data.zero_weight,
        "blank_group": data.blank_group,
    }
    notes = [say.note(note) for note in result.notes if not note.problem][:MOST_NOTES]
    if result.facts.scores.lower_is_positive:
        notes.append(say("read.lower_is_positive"))
    if len(files) > MOST_FILES:
        notes.append(say("read.more_files", n=len(files) - MOST_FILES))
    return Reading(
        files=files[:MOST_FILES],
        rows=say("read.rows_used", used=data.rows, read=data.rows_read),
        left_out=[say(f"read.{key}", n=count) for key, count in counts.items() if count],
        notes=notes,
        about=[
            (say.name("statement", one.name), clip(one.text, LONGEST_TEXT))
            for one in result.facts.review.about[:MOST_NOTES]
        ],
        fingerprint=result.facts.review.fingerprint,
    )


def _file(source: Source, artifact: str, say: Wording) -> File:
    roles = [(say.name("role", role), clip(name)) for role, name in source.roles[:MOST_ROLES]]
    path = clip(source.path, 120)
    listed = say.listed([name if role == name else f"{role} = {name}" for role, name in roles])
    chosen = say("read.chosen", path=path, roles=listed) if roles else path
    return File(artifact, path, source.format, roles, chosen)
