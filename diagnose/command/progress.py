"""Show what a long run is doing. A short run shows nothing."""

import sys
import threading
import time
from types import TracebackType

from diagnose.datatypes.options import Language
from diagnose.wording.catalogue import wording

QUIET_SECONDS = 2.0
ERASE_LINE = "\r\x1b[K"


class Progress:
    """A terminal gets one line with a running clock, and a log gets one line a stage."""

    def __init__(self, lang: Language) -> None:
        self._lang, self._stage = lang, "read"
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._show, daemon=True)

    def __call__(self, stage: str) -> None:
        self._stage = stage

    def __enter__(self) -> "Progress":
        self._thread.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._done.set()
        self._thread.join()

    def _show(self) -> None:
        started, shown = time.monotonic(), None
        wait, on_terminal = QUIET_SECONDS, sys.stderr.isatty()
        while not self._done.wait(wait):
            stage, wait = wording(self._lang)(f"command.{self._stage}"), 0.25
            line = f"{stage} ({time.monotonic() - started:.0f} s)"
            if on_terminal:
                print(ERASE_LINE + line, end="", file=sys.stderr, flush=True)
            elif stage != shown:
                print(line, file=sys.stderr, flush=True)
            shown = stage
        if on_terminal and shown:
            print(ERASE_LINE, end="", file=sys.stderr, flush=True)
