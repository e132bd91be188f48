"""Every fact, on real Spark, against the local engine."""

import numpy as np
import pyarrow as pa
import pytest

import diagnose
from diagnose.demo import DEMOS, write_demo
from tests.measure.runs import DAY, flat, take
from tests.spark.support import assert_engines_agree, disagreements, rows, write_parts

pytestmark = pytest.mark.usefixtures("spark")


@pytest.mark.parametrize("name", ["objective", "sampling", "ties", "scope", "noise", "head", "healthy"])
def test_demos(name, tmp_path, sizes):
    sizes(shardRows=20_000)
    demo = write_demo(name, tmp_path)
    assert assert_engines_agree(demo.run, demo.baseline, **demo.options).primary_cause == DEMOS[name].rule


def blanked(values, share, random):
    return pa.array(values, mask=random.random(len(values)) < share)


def test_every_table_with_untidy_rows(tmp_path, sizes):
    """Blanks, NaN, infinities, weights, repeated rows, and ids of unlike types in the other tables."""
    sizes(shardRows=1500)
    random = np.random.default_rng(1)
    own = rows("user", "item", "id", "time")
    own["score"][:40], own["score"][40:43] = np.nan, [np.inf, -np.inf, -0.0]
    own |= {
        "weight": random.gamma(2, size=4000) * (random.random(4000) > 0.01),
        "session_id": random.integers(2**63, 2**64, 900, np.uint64)[random.integers(900, size=4000)],
        "country": random.choice(["中国", "NA", "", *map(str, range(55))], 4000),
        "age": random.normal(size=4000).round(3),
    }
    ours = own | {name: blanked(own[name], 0.05, random) for name in ("label", "user_id", "item_id")}
    run = write_parts(tmp_path / "run/val", pa.table(ours).take(np.r_[:4000, 100:110]))

    training = take(own, np.r_[200:1500])
    training["timestamp"][100:] -= 6 * DAY
    training["user_id"] = np.append(training["user_id"][1:].astype(str), "a guest")
    training["user_id"] = np.roll(training["user_id"], 1)
    write_parts(run / "train", {name: training[name] for name in training if name != "score"}, suffix="csv")
    write_parts(run / "sampled", take(own, (own["label"] == 1) | (random.random(4000) < 0.3)))
    served = {"row_id": [*map(str, own["row_id"][:3000]), "x"], "score": own["score"][:3001].round(2)}
    write_parts(run / "online", served)
    weaker = own | {"score": (own["score"] * random.uniform(0.5, 1, 4000)).astype(np.float32)}
    baseline = write_parts(tmp_path / "old/val", take(weaker, random.permutation(4000)[:3500]))

    options = {
        "group": ["user_id", "session_id"],
        "slice": "country",
        "weight": "weight",
        "set": {"negative_sampler": "popularity"},
    }
    facts = assert_engines_agree(run, baseline, threshold=0.4, **options).facts
    assert facts.comparison.pairing == "id" and facts.serving.rows > 2900 and facts.data.overlap.rows > 50
    assert facts.slices.values_left_out and facts.data.duplicates.rows == 10 and facts.other_groups


def test_an_unpaired_baseline_where_lower_is_positive(tmp_path, sizes):
    sizes(shardRows=1500)
    new, old = rows("user"), rows("user", count=3000, seed=1)
    for own in (new, old):
        own["score"] = np.rint(700 - 200 * own["score"])
    runs = write_parts(tmp_path / "new/val", new), write_parts(tmp_path / "old/val", old)
    report = assert_engines_agree(*runs, lower_is_positive=True, threshold=640)
    assert report.facts.comparison.pairing == "unpaired" and report.facts.ranking.auc.value > 0.7


def test_scores_without_labels(tmp_path):
    new, old = ({"score": rows(seed=seed)["score"]} for seed in (0, 1))
    write_parts(tmp_path / "new/val", new | {"user_id": np.arange(4000) % 50})
    write_parts(tmp_path / "old/val", {"score": old["score"][:3000], "user_id": np.arange(3000) % 50})
    assert assert_engines_agree(tmp_path / "new", tmp_path / "old").facts.shift.psi > 0


@pytest.mark.parametrize("shard_rows", [10**6, 2000, 220])
def test_a_user_with_a_fifth_of_the_rows_in_any_number_of_shards(shard_rows, tmp_path, sizes):
    sizes(shardRows=shard_rows)
    own = rows("user")
    own["user_id"][::5] = 7
    assert_engines_agree(write_parts(tmp_path / "val", own, cuts=1 + 1000 // shard_rows))


def test_no_groups_with_empty_and_one_class_parts(tmp_path, sizes):
    sizes(shardRows=1000)
    own = rows()
    own = take(own, own["label"].argsort())
    write_parts(tmp_path / "sampled", take(own, np.r_[:1000, 2500:4000]))
    assert_engines_agree(write_parts(tmp_path / "val", own, cuts=[0, 0, 1500, 1500, 3500, 4000]))


def test_empty_and_one_class_shards(tmp_path, sizes):
    sizes(shardRows=10)
    own = rows("time", count=80)
    own["user_id"] = np.where(np.arange(80) < 30, 2, own["label"])
    assert_engines_agree(write_parts(tmp_path / "val", own))


def test_a_small_grid_stays_within_its_stated_bound_however_the_rows_lie(tmp_path, sizes):
    own = rows("user", count=30_000)
    local, reports = diagnose.check(own), []
    for number, (parts, shard_rows) in enumerate([(1, 10**6), (5, 8000)]):
        sizes(gridEdges=1000, shardRows=shard_rows)
        run = write_parts(tmp_path / f"run{number}/val", take(own, slice(None, None, (-1) ** number)), parts)
        reports.append(diagnose.check(run, engine="spark"))
    assert disagreements(*reports) == {}
    ranking = reports[0].facts.ranking
    assert 0 < abs(ranking.auc.value - local.facts.ranking.auc.value) <= ranking.error_bound < 1e-3
    assert "Score-grid error" in reports[0].to_html()
    inexact = disagreements(reports[0], local)
    exact = (".data.", ".groups.gauc", ".groups.top", ".calibration.", ".ranking.lift", ".scores.histogram")
    assert all(any(path.startswith(own) for path in flat(local.facts)) for own in exact)
    assert [path for path in inexact if path.startswith(exact)] == []
