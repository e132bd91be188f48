"""One timed job, run as `python contestants.py NAME RUN_DIR` in whichever environment has its library.

Prints the figures that the job gave and, for a function, its best time on arrays that are already in memory.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

CALLS = 3
Job = Callable[[], list[float]]


def our_auc(y: Any, s: Any, users: Any) -> Job:
    from diagnose import metrics

    return lambda: [metrics.auc(y, s)]


def our_gauc(y: Any, s: Any, users: Any) -> Job:
    from diagnose import metrics

    return lambda: [metrics.gauc(y, s, users)]


def our_interval(y: Any, s: Any, users: Any) -> Job:
    from diagnose import metrics

    return lambda: [metrics.auc_interval(y, s, users).value]


def scors_auc(y: Any, s: Any, users: Any) -> Job:
    import scors

    labels = y.astype(bool)
    return lambda: [scors.roc_auc(labels, s)]


def polars_gauc(y: Any, s: Any, users: Any) -> Job:
    import polars as pl

    frame = pl.DataFrame({"y": y.astype(bool), "s": s, "user": users})
    ranks, rows, hits = pl.col("ranks"), pl.col("rows").cast(pl.Float64), pl.col("hits").cast(pl.Float64)

    def job() -> list[float]:
        groups = frame.group_by("user").agg(
            ranks=pl.col("s").rank().filter("y").sum(), rows=pl.len(), hits=pl.sum("y")
        )
        aucs = (ranks - hits * (hits + 1) / 2) / (hits * (rows - hits))
        return [groups.filter(hits > 0, hits < rows).select((aucs * rows).sum() / rows.sum()).item()]

    return job


def pauc_interval(y: Any, s: Any, users: Any) -> Job:
    import pauc

    # Its interval is symmetric, so the middle is the AUC.
    return lambda: [float(sum(pauc.ci_auc(pauc.ROC(y, s, direction="<"))) / 2)]


def sklearn_script(folder: Path) -> list[float]:
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    frame = pd.read_parquet(folder / "val.parquet", columns=["label", "score"])
    return [roc_auc_score(frame["label"], frame["score"])]


def sklearn_leaderboard(folder: Path) -> list[float]:
    return [max(sklearn_script(run.parent)[0] for run in folder.parent.glob("*/val.parquet"))]


def deepchecks_script(folder: Path) -> list[float]:
    """Its suite gives no AUC, so there is no figure to agree on."""
    import pandas as pd
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.suites import train_test_validation

    frames = [pd.read_parquet(folder / f"{name}.parquet").drop(columns="score") for name in ("train", "val")]
    categories = list(frames[0].select_dtypes(object))
    result = train_test_validation().run(
        *(Dataset(own, label="label", cat_features=categories) for own in frames)
    )
    result.save_as_html(str(folder.with_name("deepchecks.html")), as_widget=False)
    return [float("nan")]


def evidently_script(folder: Path) -> list[float]:
    import pandas as pd
    from evidently import BinaryClassification, DataDefinition, Dataset, Report
    from evidently.presets import ClassificationPreset

    frame = pd.read_parquet(folder / "val.parquet", columns=["label", "score"])
    definition = DataDefinition(
        classification=[BinaryClassification(target="label", prediction_probas="score")]
    )
    result = Report([ClassificationPreset()]).run(Dataset.from_pandas(frame, data_definition=definition))
    result.save_html(str(folder.with_name("evidently.html")))
    return [
        next(own["value"] for own in result.dict()["metrics"] if own["metric_name"].startswith("RocAuc("))
    ]


FUNCTIONS = {
    job.__name__: job for job in (our_auc, our_gauc, our_interval, scors_auc, polars_gauc, pauc_interval)
}
SCRIPTS = {
    job.__name__: job for job in (sklearn_script, sklearn_leaderboard, deepchecks_script, evidently_script)
}


def best_time(job: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return min(times), result


def main(name: str, folder: Path) -> dict[str, Any]:
    if name in SCRIPTS:
        return {"values": SCRIPTS[name](folder)}
    import pyarrow.parquet

    table = pyarrow.parquet.read_table(folder / "val.parquet")
    seconds, values = best_time(
        FUNCTIONS[name](*(table[c].to_numpy() for c in ("label", "score", "user_id")))
    )
    return {"seconds": seconds, "values": values}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], Path(sys.argv[2]))))
