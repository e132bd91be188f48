"""The first screen: the marks on the figures, and the lines of the checklist."""

import pytest

from diagnose.judge import load_policy
from diagnose.render.summary import summarise
from diagnose.wording.catalogue import wording
from tests.render.results import missing, raising, result_of

RULES = load_policy(None).rules
DOUBTFUL = [
    pytest.param(rule, example.facts, id=rule.id)
    for rule in RULES.values()
    for example in rule.examples
    if example.expect == "inconclusive"
]


def summary_of(overrides):
    return summarise(result_of(overrides), wording("en"))


def details(overrides):
    summary = summary_of(overrides)
    return {check.topic: check.detail for check in summary.six + summary.others}


def flags(overrides):
    return {tile.label: tile.finding.tag for tile in summary_of(overrides).tiles if tile.finding}


def test_the_figure_that_holds_the_problem_is_marked():
    assert flags(None) == {}
    assert flags(raising("scope.between-groups")) == {"GAUC": "Near chance"}
    assert flags(raising("sampling.auc-gap")) == {"Sampled gap": "Biased"}


def test_a_regression_marks_only_the_figure_that_fell():
    assert flags({"comparison.gauc.change": [-0.01, -0.012, -0.008]})["GAUC"] == "Regressed"
    assert "AUC" not in flags({"comparison.gauc.change": [-0.01, -0.012, -0.008]})


def test_a_higher_ece_is_called_worse():
    auc, _, ece, _ = summary_of({"comparison.ece.change": [0.03, 0.02, 0.04]}).tiles
    assert (auc.direction, ece.direction) == ("above the baseline", "worse than the baseline")


@pytest.mark.parametrize(
    ("overrides", "why"),
    [
        ({"groups.gauc": [0.5, 0.5, 0.5]}, "exactly 0.500 in every group"),
        ({"groups.gauc": [0.57], "groups.mixed": 3}, "3 groups hold both classes"),
    ],
)
def test_a_gauc_without_an_interval_says_why(overrides, why):
    tile = summary_of(overrides).tiles[1]
    assert tile.interval == ""
    assert why in tile.scope


def test_a_symptom_names_its_cause():
    assert details(raising("sampling.uncorrected-rate"))["launch"] == (
        "Probabilities are miscalibrated, a result of “Down-sampling was never corrected”"
    )


def test_a_doubt_says_what_it_is_about():
    line = details({"groups.head.gap": [-0.06, -0.13, 0.01]})["head"]
    assert line.startswith("Less active users") and "−0.060 [−0.130, +0.010]" in line
    line = details({"groups.head": missing("no_mixed_groups"), "item_heads": missing("no_items")})["head"]
    assert line.startswith("Heavy users against the rest: Too few groups")


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(("rule", "facts"), DOUBTFUL)
def test_shipped_rules_word_their_own_doubts(rule, facts, lang):
    finding = next(one for one in result_of(facts, lang=lang).outcome.findings if one.rule == rule.id)
    assert wording(lang)("judge.unclear") not in finding.message
    assert "n/a" not in finding.message
