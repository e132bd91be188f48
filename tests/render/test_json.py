import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import get_args, get_type_hints

from diagnose.datatypes.estimate import Estimate
from diagnose.facts import Facts
from diagnose.facts.base import Missing
from diagnose.render import to_dict
from tests.render.results import missing, result_of, without_labels


def test_headline_metrics():
    result = to_dict(result_of())
    assert (result["schema"], result["verdict"], result["primary_cause"]) == (1, "pass", None)
    metrics = result["metrics"]
    assert (metrics["rows"], metrics["ece"], metrics["ks"]) == (100_000, 0.002, 0.42)
    assert metrics["auc"].keys() == {"value", "low", "high", "se"}
    assert metrics["gauc"]["clicks"]["value"] == 0.738
    assert metrics["logged_auc"] == {"value": 0.78, "explained_by": None}
    assert result["curves"]["val_auc"]["steps"] == [1, 2, 3, 4, 5, 6]
    assert (result["comparison"]["auc"]["value"], result["comparison"]["psi"]) == (0.01, 0.0016)


def test_it_is_plain_strict_json():
    result = to_dict(result_of(without_labels()))
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    assert type(result["findings"][0]["missing"]) is str


def test_what_is_undefined_is_null_and_says_why():
    result = to_dict(result_of(without_labels()))
    assert result["metrics"]["auc"] is None
    assert result["metrics"]["gauc"] == {"impressions": None, "clicks": None, "uniform": None}
    assert result["comparison"] is None
    assert result["undefined"]["ranking"] == "no_labels"


def test_an_undecodable_file_name_can_be_written():
    assert to_dict(result_of(name="run\udcff"))["run"]["name"].encode() == b"run?"


def test_psi_needs_no_labels():
    comparison = to_dict(result_of({"comparison": missing("no_labels")}))["comparison"]
    assert (comparison["auc"], comparison["gauc"], comparison["psi"]) == (None, None, 0.0016)


def test_a_simulated_gap_is_not_given_as_the_measured_one():
    result = to_dict(result_of({"sampling.measured": missing("no_sampled_rows")}))
    assert result["metrics"]["sampled_auc_gap"] is None
    assert result["facts"]["sampling"]["simulated"]


def fact_names(kind, prefix=""):
    if is_dataclass(kind) and kind not in (Estimate, Missing):
        for field in fields(kind):
            yield prefix + field.name
            yield from fact_names(get_type_hints(kind)[field.name], f"{prefix}{field.name}.")
    for inner in get_args(kind):
        yield from fact_names(inner, prefix)


def test_no_published_fact_is_renamed_or_removed():
    """Stored results use these names. Add to the list, and never take from it."""
    published = Path(__file__).with_name("published_facts.txt").read_text(encoding="utf-8").split()
    assert set(published) - set(fact_names(Facts)) == set()
