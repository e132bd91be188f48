"""The command's flags and exit codes. The work is imported late, so that `--help` is quick."""

import gc
import io
import logging
import os
import sys
import traceback
from inspect import Parameter, Signature, signature
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer

from diagnose.command.outputs import remove_stale
from diagnose.command.processor import prepare_numpy
from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import SETTINGS, EngineName, FailOn, Language, Options, Setting, flag_of
from diagnose.support.validation import Kind, Section
from diagnose.version import VERSION

GATE_FAILS, BAD_INPUT, BUG, INTERRUPTED = 1, 2, 3, 130

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _flag(panel: str, help: str, *names: str, metavar: str = " ") -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


OUTPUT, MEASURE, GATE, OTHER = "Output", "Measuring", "Launch gate", "Other jobs"
PANELS = {
    "columns": "Columns (found by name and value unless given)",
    "measure": MEASURE,
    "baseline": GATE,
    "report": OUTPUT,
}


def run(
    run_dirs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="RUN_DIR...",
            help="A run folder or a predictions file. Several give a leaderboard.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[
        Path | None, _flag(OUTPUT, "The HTML report; else RUN_DIR/diagnose-report.html.", metavar="FILE")
    ] = None,
    json: Annotated[Path | None, _flag(OUTPUT, "Also write the result as JSON.", metavar="FILE")] = None,
    markdown: Annotated[
        Path | None, _flag(OUTPUT, "Also write a summary for a pull request.", metavar="FILE")
    ] = None,
    open_report: Annotated[bool, _flag(OUTPUT, "Open the report in a browser.", "--open")] = False,
    lang: Annotated[Language, _flag(OUTPUT, "English or Chinese.", metavar="en|zh")] = "en",
    facts: Annotated[
        list[str] | None,
        _flag(MEASURE, "State a config fact, such as loss=bpr.", "--set", metavar="FACT=VALUE"),
    ] = None,
    engine: Annotated[
        EngineName, _flag(MEASURE, "Where the rows are measured.", metavar="local|spark")
    ] = "local",
    baseline: Annotated[
        Path | None, _flag(GATE, "The run to compare with, or a folder of its seeds.", metavar="RUN_DIR")
    ] = None,
    policy: Annotated[
        Path | None, _flag(GATE, "Limits, waivers and a team's own rules.", metavar="FILE")
    ] = None,
    fail_on: Annotated[
        FailOn | None,
        _flag(GATE, "The least finding that exits with 1; fail by default.", metavar="fail|warn|never"),
    ] = None,
    init: Annotated[bool, _flag(OTHER, "Write what was found to RUN_DIR/diagnose.toml.", "--init")] = False,
    demo: Annotated[
        bool,
        _flag(
            OTHER,
            "Train a small model with a known fault and diagnose it. A name may follow, or 'list'.",
            "--demo",
        ),
    ] = False,
    explain: Annotated[str | None, _flag(OTHER, "Describe one rule.", metavar="RULE")] = None,
    list_rules: Annotated[bool, _flag(OTHER, "List every rule.", "--list-rules")] = False,
    version: Annotated[bool, _flag(OTHER, "Print the version.", "--version")] = False,
    **stated: Any,
) -> None:
    """Find out why the loss fell but AUC did not rise, or why AUC rose but the launch did nothing."""
    if version:
        print(f"diagnose {VERSION}")
        return
    if explain is not None or list_rules:
        from diagnose import judge

        rules = judge.load_policy(policy)
        print(judge.list_rules(rules, lang) if explain is None else judge.explain(explain, rules, lang))
        return
    from diagnose.api.pipeline import Request
    from diagnose.command import jobs

    options = Options.read(Section.of_keywords(stated | {"set": dict(map(_fact, facts or ()))}, flag_of))
    job = jobs.Job(
        Request(options, baseline, policy, fail_on, lang, engine), out, json, markdown, open_report
    )
    run_dir, *others = run_dirs or [""]
    if others and (demo or init):
        raise InputError(
            f"{'--demo takes one name' if demo else '--init takes one run'}. Leave out the others."
        )
    if demo:
        passes = jobs.run_demo(run_dir or None, job)
    elif not all((run_dir, *others)):
        raise InputError("No run was given. Run `diagnose RUN_DIR`, or try `diagnose --demo`.")
    elif init:
        passes = jobs.write_settings(Path(run_dir), job)
    else:
        passes = jobs.run_check([Path(one) for one in (run_dir, *others)], job)
    if not passes:
        raise typer.Exit(GATE_FAILS)


def _parameter(name: str, setting: Setting) -> Parameter:
    """Make the flag for one of the options that `check` and `diagnose.toml` also take."""
    kinds: dict[Kind, Any] = {"texts": list[str], "switch": bool, "number": float, "count": int}
    metavar = "|".join(setting.kind) if isinstance(setting.kind, tuple) else setting.metavar or " "
    help = setting.help + " Repeatable." * (setting.kind == "texts")
    flag = _flag(PANELS[setting.section], help, flag_of(name), metavar=metavar)
    annotation = Annotated[kinds.get(setting.kind, str) | None, flag]  # type: ignore[valid-type]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _add_command() -> None:
    parameters = list(signature(run).parameters.values())[:-1]
    parameters += [_parameter(name, setting) for name, setting in SETTINGS.items()]
    vars(run)["__signature__"] = Signature(parameters)
    run.__annotations__ |= {parameter.name: parameter.annotation for parameter in parameters}
    epilog = "Exit codes: 0 the gate passes, 1 it does not, 2 bad input or usage, 3 a bug in diagnose."
    app.command(no_args_is_help=True, epilog=epilog)(run)


_add_command()


def _fact(setting: str) -> tuple[str, str]:
    name, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"--set {setting}: write it as FACT=VALUE, such as --set loss=bpr.")
    return name.strip(), value.strip()


def exit_code(arguments: list[str]) -> int:
    # `--demo` is a switch, and its name arrives in the place of RUN_DIR.
    words = [w for word in arguments for w in (word.split("=", 1) if word.startswith("--demo=") else [word])]
    code = _run_words(words)
    if code > GATE_FAILS:
        # The flags are read again leniently, since a mistake among them may be what stopped the run.
        command = typer.main.get_command(app)
        remove_stale(
            command.make_context(
                "diagnose", words, resilient_parsing=True, ignore_unknown_options=True
            ).params
        )
    return code


def _run_words(words: list[str]) -> int:
    """Typer would exit with 1 on an uncaught error, which reads as a finding."""
    try:
        # An unset variable in a CI job must not stand for the current folder.
        for flag, value in pairwise(
            w for word in words for w in ([word[:-1], ""] if word.endswith("=") else [word])
        ):
            if flag in ("--baseline", "--policy") and not value:
                raise InputError(f"{flag} is empty. Give a path, or leave the flag out.")
        app(list(words), prog_name="diagnose")
    except SystemExit as stop:
        return int(stop.code or 0)
    except InputError as error:
        print(f"diagnose: {_printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print(
            "diagnose: the rows do not fit in memory. Use --engine spark, or a larger machine.",
            file=sys.stderr,
        )
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:
        print(_printable(traceback.format_exc()), file=sys.stderr)
        print("diagnose: this is a bug in diagnose, not a finding about the run.", file=sys.stderr)
        return BUG
    return 0


def _printable(text: str) -> str:
    """A file or column name must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def main() -> None:
    prepare_numpy()
    logging.disable()  # Spark's bridge to Java logs a stack trace at Ctrl-C
    gc.set_threshold(200_000)  # imports make many objects and little garbage
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    code = exit_code(sys.argv[1:])
    if code == INTERRUPTED:  # outputs are already cleaned up; do not wait for sorts in other threads
        os._exit(code)
    sys.exit(code)
