import re
import shlex
from pathlib import Path

from diagnose.command.cli import exit_code

PAGE = Path(__file__).parents[2] / "docs/start.md"


def test_every_command_on_the_start_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.DOTALL)).splitlines()
    assert len(commands) > 4
    assert [command for command in commands if exit_code(shlex.split(command)[1:]) > 1] == []
