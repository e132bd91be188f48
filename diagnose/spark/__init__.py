"""The same checklist on Spark: rows stay on the workers, and only sums reach the driver."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from diagnose.spark.backend import SparkBackend
from diagnose.spark.cluster import Cluster
from diagnose.spark.reader import SparkReader
from diagnose.spark.session import spark_session


@contextmanager
def on_spark(frames: Sequence[Any] = ()) -> Iterator[tuple[SparkReader, SparkBackend]]:
    """Work in the session of these DataFrames. Whatever is held in Spark is released on leaving."""
    with _without_pandas_warning(), spark_session(frames) as session, Cluster(session) as cluster:
        yield SparkReader(cluster), SparkBackend(cluster)


@contextmanager
def _without_pandas_warning() -> Iterator[None]:
    """Rows cross between Spark and Python as Arrow, so pyspark's doubts about pandas do not apply."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
        yield
