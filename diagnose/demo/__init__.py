"""Small models that really train, each with a known fault or with its fix."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import Language
from diagnose.wording.catalogue import wording

DEFAULT_DEMO = "objective"
FIXED = "-fixed"


@dataclass(frozen=True)
class Demo:
    rule: str | None  # the primary cause that its report names
    summary: Mapping[Language, str]  # what is trained, and how


@dataclass(frozen=True)
class DemoRun:
    run: Path
    baseline: Path | None
    options: dict[str, Any]  # keywords for `diagnose.check`
    story: Mapping[Language, str]


DEMOS: Mapping[str, Demo] = {
    name: Demo(entry.get("rule"), {lang: wording(lang)(f"demo.{name}") for lang in get_args(Language)})
    for name, entry in tomllib.loads((files(__name__) / "demos.toml").read_text(encoding="utf-8")).items()
}


def write_demo(name: str, folder: Path) -> DemoRun:
    """Train the demo, and save it in `folder` as NAME, with any baseline beside it as NAME-baseline."""
    if name not in DEMOS:
        raise InputError(f"There is no demo named {name!r}. Choose one of: {', '.join(DEMOS)}.")
    # Listing the demos must not wait for NumPy.
    from diagnose.demo.scenarios import SCENARIOS

    experiment = SCENARIOS[name.removesuffix(FIXED)](name.endswith(FIXED))
    run, baseline = folder / name, None
    experiment.run.save(run)
    if experiment.baseline:
        baseline = folder / f"{name}-baseline"
        experiment.baseline.save(baseline)
    story = {
        lang: f"{summary}\n{experiment.outcome[lang]}" if experiment.outcome else summary
        for lang, summary in DEMOS[name].summary.items()
    }
    return DemoRun(run, baseline, dict(experiment.options), story)
