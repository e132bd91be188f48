"""The command: its flags, its jobs and what it prints while it works."""
