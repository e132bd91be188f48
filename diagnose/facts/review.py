"""Facts for those who sign the report: whose it is, and which rows it is about."""

from dataclasses import dataclass

from diagnose.datatypes.options import Domain


@dataclass(frozen=True)
class Statement:
    """One entry under `[about]` in `diagnose.toml`."""

    name: str
    text: str


@dataclass(frozen=True)
class Review:
    domain: Domain
    fingerprint: str  # of the label, score and weight of each row used, in any order
    about: tuple[Statement, ...]
