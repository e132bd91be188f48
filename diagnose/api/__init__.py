"""The Python API, which the command also goes through."""
