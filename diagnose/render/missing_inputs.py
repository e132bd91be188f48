"""The inputs that would let more rules run, and the lines that supply them."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

from diagnose.judge.outcome import SIX_FAILURES, Finding, Outcome
from diagnose.wording.catalogue import Wording, resource


@dataclass(frozen=True)
class MissingInput:
    name: str
    code: str
    unlocks: list[Finding]


def missing_inputs(outcome: Outcome, say: Wording) -> list[MissingInput]:
    """What is missing, in the order of `reports/inputs.toml`, but first what leaves a failure unchecked."""
    skipped = [finding for finding in outcome.findings if finding.status == "skipped"]
    wanted = []
    for key, supplies in _inputs().items():
        if unlocks := [finding for finding in skipped if finding.missing in supplies]:
            lines = [supplies[finding.missing] for finding in unlocks]
            wanted.append(MissingInput(say(f"input.{key}"), "\n".join(dict.fromkeys(lines)), unlocks))
    unchecked = set(SIX_FAILURES) - set(outcome.checked)
    return sorted(
        wanted, key=lambda missing_input: unchecked.isdisjoint(one.topic for one in missing_input.unlocks)
    )


@cache
def _inputs() -> dict[str, dict[Any, str]]:
    return tomllib.loads(resource("inputs.toml"))
