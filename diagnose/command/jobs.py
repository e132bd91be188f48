"""What the command does once its flags are read. Each job returns whether the gate passes."""

import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from diagnose import load
from diagnose.api.leaderboard import diagnose_runs
from diagnose.api.pipeline import Request, open_engine
from diagnose.api.report import Form
from diagnose.command.outputs import default_page
from diagnose.command.progress import Progress
from diagnose.datatypes.options import Options
from diagnose.support.files import descriptor_of
from diagnose.wording.catalogue import wording

DEMO_FOLDER = Path("diagnose-demo")


@dataclass(frozen=True)
class Job:
    request: Request
    out: Path | None
    json: Path | None
    markdown: Path | None
    open_report: bool


def _say(text: str, stream: TextIO | None = None) -> None:
    """A reader that has gone, such as `head`, must not change the exit code."""
    try:
        print(text, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (stream or sys.stdout).fileno())


def run_check(sources: Sequence[Path], job: Job) -> bool:
    page = job.out or default_page(sources)
    asked: dict[Form, Path | None] = {"html": page, "json": job.json, "markdown": job.markdown}
    paths = {form: path for form, path in asked.items() if path}
    with Progress(job.request.lang) as progress:
        report = diagnose_runs(sources, job.request, progress)
        progress("write")
        report.save_all(paths)
    # An output that was sent to standard output has it to itself.
    screen = sys.stderr if 1 in map(descriptor_of, paths.values()) else sys.stdout
    colour = (
        bool(screen)
        and screen.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    )
    _say(report.to_text(colour=colour, width=shutil.get_terminal_size((100, 24)).columns).rstrip(), screen)
    _say(
        "\n" + wording(job.request.lang)("command.written", paths=", ".join(map(str, paths.values()))), screen
    )
    if job.open_report:
        import webbrowser

        with suppress(webbrowser.Error):
            webbrowser.open(page.resolve().as_uri())
    return report.gate_passes


def write_settings(source: Path, job: Job) -> bool:
    with Progress(job.request.lang), open_engine(job.request.engine) as (reader, _):
        written = load.write_settings(source, job.request.options, reader)
    _say(wording(job.request.lang)("command.written", paths=written))
    return True


def run_demo(name: str | None, job: Job) -> bool:
    from diagnose import demo

    if name == "list":
        _say(
            "\n".join(
                f"{demo_name:<21} {entry.summary[job.request.lang]}"
                for demo_name, entry in demo.DEMOS.items()
            )
        )
        return True
    name = name or demo.DEFAULT_DEMO
    with Progress(job.request.lang) as progress:
        progress("train")
        written = demo.write_demo(name, DEMO_FOLDER)
    _say(written.story[job.request.lang] + "\n")
    options = job.request.options.over(Options.of(**written.options))
    request = replace(job.request, options=options, baseline=job.request.baseline or written.baseline)
    return run_check([written.run], replace(job, request=request))
