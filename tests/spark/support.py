"""Run folders of part files, and the comparison of the two engines."""

import uuid

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import diagnose
from diagnose.facts.base import Reason
from tests.measure.runs import columns, differences, flat

NAMES = {"user": "user_id", "item": "item_id", "id": "row_id", "time": "timestamp"}
ROUNDING = 1e-9
NEEDS_FILE_ORDER = ".data.first_nan_row"


def rows(*names, count=4000, **more):
    """A label, a score and the named columns, under the names that a run folder uses."""
    own = columns(count, **more)
    return {NAMES.get(name, name): own[name] for name in ("label", "score", *names)}


def write_parts(folder, own, cuts=3, suffix="parquet"):
    """`cuts` is the number of parts, or the rows at which they start."""
    table = pa.table(own)
    starts = np.linspace(0, len(table), cuts, endpoint=False).astype(int) if isinstance(cuts, int) else cuts
    folder.mkdir(parents=True, exist_ok=True)
    write = pyarrow.parquet.write_table if suffix == "parquet" else pyarrow.csv.write_csv
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], len(table)], strict=True)):
        write(table[start:stop], folder / f"part-{number:05}.{suffix}")
    return folder.parent


def disagreements(report, expected, tolerance=ROUNDING):
    found = differences(flat(report.facts), flat(expected.facts), tolerance)
    has_no_order = getattr(report.facts.misalignment, "reason", None) == Reason.NO_FILE_ORDER
    ignored = (NEEDS_FILE_ORDER, *[".misalignment."] * has_no_order)
    return {path: values for path, values in found.items() if not path.startswith(ignored)}


def assert_engines_agree(*runs, **options):
    local, on_spark = (diagnose.check(*runs, **options, engine=engine) for engine in ("local", "spark"))
    assert disagreements(on_spark, local) == {}
    assert [(f.rule, f.status) for f in on_spark.findings] == [(f.rule, f.status) for f in local.findings]
    return on_spark


def frame_of(spark, table, folder):
    """Spark 3.5 cannot take an Arrow table directly."""
    pyarrow.parquet.write_table(pa.table(table), path := folder / f"{uuid.uuid4()}.parquet")
    return spark.read.parquet(path.as_uri())
