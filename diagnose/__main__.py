"""`python -m diagnose` is the command."""

from diagnose.command.cli import main

main()
