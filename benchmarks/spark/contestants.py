"""One timed job on a ready session: `python contestants.py NAME RUN_DIR` prints its figures as JSON."""

import json
import sys
import time
from pathlib import Path

import psutil
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as f


def ours(session: SparkSession, run: Path) -> dict[str, float]:
    """The whole checklist and its report, with the rows read by Spark's own reader as the peer's are."""
    import diagnose

    report = diagnose.check(session.read.parquet((run / "val").as_uri()))
    report.to_html()
    return _figures(report)


def ours_from_folder(session: SparkSession, run: Path) -> dict[str, float]:
    import diagnose

    report = diagnose.check(run, engine="spark")
    report.to_html()
    return _figures(report)


def our_review(session: SparkSession, run: Path) -> dict[str, float]:
    """The same with a shuffled baseline, row ids, items, time and three slices."""
    import diagnose

    frames = (session.read.parquet((own / "val").as_uri()) for own in (run, run.with_name("baseline")))
    report = diagnose.check(*frames, slice=["country", "device", "position"])
    report.to_html()
    return _figures(report)


def _figures(report) -> dict[str, float]:
    ranking = report.facts.ranking
    return {"auc": ranking.auc.value, "gauc": report.facts.groups.gauc.value, "bound": ranking.error_bound}


def mllib(session: SparkSession, run: Path) -> dict[str, float]:
    """Exact AUC, and GAUC by impressions from rank sums. Both window functions share one sort."""
    from pyspark.ml.evaluation import BinaryClassificationEvaluator

    rows = session.read.parquet((run / "val").as_uri())
    scored = rows.select(f.col("score").cast("double").alias("rawPrediction"), "label")
    auc = BinaryClassificationEvaluator(numBins=0).evaluate(scored)
    by_score = Window.partitionBy("user_id").orderBy("score")
    ranked = rows.withColumn("rank", (f.rank().over(by_score) + f.count("*").over(by_score)) / 2)
    users = ranked.groupBy("user_id").agg(
        f.count("*").alias("rows"),
        f.sum("label").alias("positives"),
        f.sum(f.col("rank") * f.col("label")).alias("ranks"),
    )
    positives, negatives = users["positives"], users["rows"] - users["positives"]
    own_auc = (users["ranks"] - positives * (positives + 1) / 2) / (positives * negatives)
    mixed = users.where((positives > 0) & (negatives > 0))
    return {"auc": auc, "gauc": mixed.agg(f.sum(own_auc * users["rows"]) / f.sum("rows")).first()[0]}


def mllib_for_both(session: SparkSession, run: Path) -> dict[str, float]:
    mllib(session, run.with_name("baseline"))
    return mllib(session, run)


def _peak_gb(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def main() -> None:
    session = SparkSession.builder.getOrCreate()
    session.range(2, numPartitions=2).count()
    start = time.perf_counter()
    figures = globals()[sys.argv[1]](session, Path(sys.argv[2]))
    figures["seconds"] = time.perf_counter() - start
    python = psutil.Process()
    figures |= {"python_gb": _peak_gb(python), "java_gb": _peak_gb(python.children()[0])}
    session.stop()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
