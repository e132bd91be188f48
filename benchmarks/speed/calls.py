"""Time the Python API on one shape."""

from contextlib import chdir
from pathlib import Path

import diagnose
from benchmarks.speed.contestants import best_time
from benchmarks.speed.data import SHAPES
from diagnose import metrics


def api_times(name: str, run: Path, rows: int) -> list[float]:
    own = SHAPES[name].columns(rows)
    given, weights = (own.get("label"), own.get("score")), own.get("weight")
    jobs = [
        lambda: diagnose.check(run, **SHAPES[name].options).to_html(),
        lambda: metrics.auc(*given, weights=weights),
        lambda: metrics.gauc(*given, own["user_id"], weights=weights),
        lambda: metrics.auc_interval(*given, own["user_id"], weights=weights),
    ]
    with chdir(run.parent):
        return [best_time(job)[0] for job in jobs[: 4 if SHAPES[name].changes_arrays else 1]]
