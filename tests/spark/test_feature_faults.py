"""The feature checks, on real Spark, against the local engine."""

import pyarrow as pa
import pytest

from tests.measure.test_features import LATE, RUN, TRAINING, scored
from tests.spark.support import assert_engines_agree, write_parts

pytestmark = pytest.mark.usefixtures("spark")


def test_a_broken_column_and_a_skewed_one_are_named_on_a_cluster(tmp_path):
    rows = scored(RUN.assign(price=RUN["price"].mask(LATE), row_id=RUN.index))
    served = scored(rows.assign(plan="basic")).drop(columns="label")
    for name, table in (("val", rows), ("train", TRAINING), ("online", served)):
        write_parts(tmp_path / name, pa.Table.from_pandas(table, preserve_index=False))
    features = assert_engines_agree(tmp_path).facts.features
    assert (features.faults[0].column, features.served[0].name) == ("price", "plan")
