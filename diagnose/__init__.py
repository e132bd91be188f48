"""Names why the loss fell but AUC did not rise, or why AUC rose but the launch did nothing.

report = diagnose.check("run_dir", baseline="old_run")
report.save("report.html")
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.estimate import Estimate
from diagnose.version import VERSION as __version__

if TYPE_CHECKING:
    from diagnose import metrics
    from diagnose.api.check import check, compare
    from diagnose.api.leaderboard import Leaderboard
    from diagnose.api.report import Report
    from diagnose.api.save import save_run

__all__ = [
    "Estimate",
    "InputError",
    "Leaderboard",
    "Report",
    "__version__",
    "check",
    "compare",
    "metrics",
    "save_run",
]

_HOMES = {
    "check": "diagnose.api.check",
    "compare": "diagnose.api.check",
    "Leaderboard": "diagnose.api.leaderboard",
    "Report": "diagnose.api.report",
    "save_run": "diagnose.api.save",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Import on first use, so that `diagnose --help` does not wait for NumPy."""
        if name == "metrics":
            return import_module("diagnose.metrics")
        if name not in _HOMES:
            raise AttributeError(f"module 'diagnose' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return __all__
