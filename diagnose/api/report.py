"""A diagnosed run, as the Python API hands it back."""

import html
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from diagnose import render
from diagnose.datatypes.errors import InputError
from diagnose.facts import Facts
from diagnose.judge.outcome import Finding, Verdict
from diagnose.judge.result import Result, leading
from diagnose.render.flat import flat_figures
from diagnose.support.files import write_texts

Form = Literal["html", "json", "markdown"]
FORMS_BY_SUFFIX: dict[str, Form] = {".json": "json", ".md": "markdown", ".markdown": "markdown"}


class Report:
    """What `diagnose.check` found. It prints as the terminal summary, and shows itself in a notebook."""

    def __init__(self, results: Sequence[Result], inputs: Iterable[Path] = ()) -> None:
        self._results, self._inputs = results, frozenset(inputs)

    @property
    def tasks(self) -> dict[str, "Report"]:
        """Each task has a report of its own. `findings`, `checked` and `facts` here are the first task's."""
        return {result.task: Report([result], self._inputs) for result in self._results}

    @property
    def verdict(self) -> Verdict:
        return leading(self._results).outcome.verdict

    @property
    def primary_cause(self) -> str | None:
        """The id of the rule to act on first."""
        return leading(self._results).outcome.primary_cause

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Every rule has a finding, in checklist order."""
        return self._results[0].outcome.findings

    @property
    def checked(self) -> tuple[str, ...]:
        """Those of the six failures that could be checked."""
        return self._results[0].outcome.checked

    @property
    def gate_passes(self) -> bool:
        """Whether the command would exit with 0."""
        return all(result.outcome.gate_passes for result in self._results)

    @property
    def facts(self) -> Facts:
        """Every measured figure, under the names that rules use."""
        return self._results[0].facts

    def to_dict(self) -> dict[str, Any]:
        """The JSON result."""
        return render.to_dict(*self._results)

    def to_flat_dict(self, prefix: str = "diagnose/") -> dict[str, float]:
        """The verdict and the figures as numbers by name, for a tracker. Pass is 0, warn 1 and fail 2."""
        return flat_figures(self.to_dict(), prefix)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False) + "\n"

    def to_html(self) -> str:
        return render.to_html(*self._results)

    def to_markdown(self) -> str:
        return render.to_markdown(*self._results)

    def to_text(self, *, colour: bool = False, width: int = 100) -> str:
        return render.to_terminal(*self._results, colour=colour, width=width)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write JSON to a `.json` path, Markdown to a `.md` path, and otherwise the HTML report."""
        target = Path(path).expanduser()
        self.save_all({FORMS_BY_SUFFIX.get(target.suffix.lower(), "html"): target})
        return target

    def save_all(self, paths: Mapping[Form, Path]) -> None:
        """Write every form, or none if one cannot be written."""
        targets = [Path(os.path.realpath(path)) for path in paths.values()]
        for path, target in zip(paths.values(), targets, strict=True):
            if target in self._inputs:
                raise InputError(f"{path}: this file is one of the inputs. Write the output to another path.")
            if targets.count(target) > 1:
                raise InputError(f"{path}: two outputs were sent to this file. Give each its own path.")
        makers: dict[Form, Callable[[], str]] = {
            "html": self.to_html,
            "json": self.to_json,
            "markdown": self.to_markdown,
        }
        write_texts({path: makers[form]() for form, path in paths.items()})

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return (
            f"<Report {self.verdict}, {len(self.checked)} of 6 checked, primary cause {self.primary_cause}>"
        )

    def _repr_html_(self) -> str:
        """A frame keeps the report's styles out of the notebook's."""
        # Without a base, a link to the evidence would load the notebook's own page into the frame.
        page = self.to_html().replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width:100%;height:52rem;border:0"
        return f'<div><iframe title="diagnose" style="{style}" srcdoc="{html.escape(page)}"></iframe></div>'
