"""Find the user's Spark session, or start one for the length of a run."""

import os
import shutil
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from diagnose.datatypes.errors import InputError

# For a session on this machine alone, wherever the user's own settings are silent.
LOCAL_SETTINGS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Nothing crosses a network, and scores and ids hardly shrink.
    "spark.shuffle.compress": "false",
    "spark.rdd.compress": "false",
}
HEAP_MEGABYTES_A_CORE = 512
OLDEST_SPARK = (3, 5)


@contextmanager
def spark_session(frames: Sequence[Any] = ()) -> Iterator[Any]:
    """The session of these DataFrames, else the active one. Only one that is started here is stopped."""
    try:
        from pyspark import SparkContext, __version__
        from pyspark.sql import SparkSession
    except ImportError:
        raise InputError(
            "The Spark engine needs pyspark. In a checkout of diagnose, run: pip install '.[spark]'"
        ) from None
    if tuple(map(int, __version__.split(".")[:2])) < OLDEST_SPARK:
        raise InputError(
            f"This is Spark {__version__}, and the Spark engine needs 3.5 or later. Use a later Spark, or "
            "save the rows as Parquet and run diagnose on one machine."
        )
    if _is_connect(frames):
        raise InputError(
            "This is a Spark Connect session, which cannot hold the rows between passes. "
            "Run diagnose in a classic session, for example with spark-submit."
        )
    session = frames[0].sparkSession if frames else SparkSession.getActiveSession()
    if session is None and SparkContext._active_spark_context:
        session = SparkSession.builder.getOrCreate()
    if session is not None:
        yield session
        return
    session = _start()
    try:
        yield session
    finally:
        session.stop()


def _is_connect(frames: Sequence[Any]) -> bool:
    """This is told without contacting the server."""
    if frames:
        return any(".connect." in type(frame).__module__ for frame in frames)
    return "SPARK_REMOTE" in os.environ or "SPARK_CONNECT_MODE_ENABLED" in os.environ


def has_java() -> bool:
    home = os.environ.get("JAVA_HOME")
    return shutil.which("java", path=f"{home}/bin" if home else None) is not None


def _start() -> Any:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    remedy = "Install Java 17 (on Debian: apt install default-jre-headless), or set JAVA_HOME."
    if not has_java() and "PYSPARK_GATEWAY_PORT" not in os.environ:  # set under spark-submit
        raise InputError(f"The Spark engine needs Java, and none was found. {remedy}")
    # Spark prefers any spark.driver.memory to this variable.
    heap = {"SPARK_DRIVER_MEMORY": f"{max(os.cpu_count() or 1, 4) * HEAP_MEGABYTES_A_CORE}m"}
    try:
        with _environment_defaults(heap):
            SparkContext._ensure_initialized()  # only a running JVM can tell the user's settings
    except Exception as error:
        raise InputError(f"Spark did not start; its own message is above. {remedy}") from error
    settings = SparkConf()
    settings.set("spark.ui.showConsoleProgress", "false")  # it would overwrite our own progress line
    settings.setIfMissing("spark.log.level", "OFF")
    is_local = settings.get("spark.master", "local").startswith("local")
    for name, value in LOCAL_SETTINGS.items() if is_local else ():
        settings.setIfMissing(name, value)
    if settings.get("spark.app.name") == "pyspark-shell":
        settings.setAppName("diagnose")
    try:
        with _environment_defaults({"PYSPARK_PYTHON": sys.executable} if is_local else {}), _same_interrupt():
            return SparkSession(SparkContext(conf=settings))
    except Exception as error:
        cause = getattr(error, "java_exception", error)
        raise InputError(f"Spark did not start: {cause}. Check the master and the other settings.") from error


@contextmanager
def _same_interrupt() -> Iterator[None]:
    """pyspark's Ctrl-C handler outlives its session, and then fails. `Cluster` cancels our jobs itself."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGINT) is not handler:
            signal.signal(signal.SIGINT, handler)


@contextmanager
def _environment_defaults(values: Mapping[str, str]) -> Iterator[None]:
    added = {name: value for name, value in values.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
