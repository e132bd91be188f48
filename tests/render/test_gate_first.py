"""The first screen names what shut the gate, and what to do about it."""

import pytest

from diagnose.facts.base import Condition
from diagnose.render import to_html, to_markdown
from diagnose.render.summary import summarise
from tests.render.results import missing, raising, result_of

NO_SERVING = {"serving": missing("no_served_scores")}


@pytest.fixture
def first_screen(tmp_path):
    def summary_of(policy, overrides=None, **more):
        (tmp_path / "policy.toml").write_text(policy, encoding="utf-8")
        result = result_of(overrides, policy=tmp_path / "policy.toml", **more)
        return summarise(result, result.wording)

    return summary_of


def test_a_failure_that_does_not_block_is_not_blamed(first_screen):
    overrides = raising("scope.between-groups") | NO_SERVING
    summary = first_screen('require = ["scope.serving-skew"]', overrides, fail_on="never")
    assert summary.gate == "Blocks the CI gate: scope.serving-skew (required)"
    assert summary.opening.title == "A required check could not run"
    assert "online.csv" in summary.opening.next_step


def test_a_failure_and_a_requirement_that_both_block_are_both_named(first_screen):
    summary = first_screen('require = ["scope.serving-skew"]', raising("scope.between-groups") | NO_SERVING)
    assert summary.gate == "Blocks the CI gate: scope.between-groups, scope.serving-skew (required)"


def test_the_topic_of_an_unmet_requirement_is_no_pass(first_screen):
    summary = first_screen('require = ["scope.serving-skew"]', NO_SERVING)
    (scope,) = (check for check in summary.six if check.topic == "scope")
    assert (scope.status, scope.rule) == ("fail", "scope.serving-skew")


@pytest.mark.parametrize(
    ("rule", "overrides", "action"),
    [
        ("objective.hinge-saturated", None, "Remove objective.hinge-saturated from the policy"),
        ("scope.between-groups", {"groups.gauc": [0.55, 0.45, 0.65]}, "Evaluate on more rows"),
        ("scope.between-groups", {"groups": missing("no_groups")}, "--group"),
    ],
)
def test_an_unmet_requirement_has_a_step_that_meets_it(first_screen, rule, overrides, action):
    assert action in first_screen(f'require = ["{rule}"]', overrides).opening.next_step


def test_a_waived_finding_is_not_called_nothing_to_fix(first_screen):
    policy = '[rules."objective.gain-between-groups"]\nwaive = "The order within a user is not served."'
    opening = first_screen(policy, raising("objective.gain-between-groups")).opening
    assert opening.title.startswith("Passes only by a waiver")
    assert opening.next_step.endswith("The order within a user is not served.")


@pytest.mark.parametrize("write", [to_html, to_markdown])
def test_of_tasks_that_fail_alike_the_worst_leads_and_is_announced_once(write):
    tasks = [
        result_of({"comparison.auc.change": [loss, loss - 0.002, loss + 0.002]}, task=task)
        for task, loss in (("like", -0.006), ("favourite", -0.065))
    ]
    text, opening = write(*tasks), summarise(tasks[1], tasks[1].wording).opening
    assert f"favourite: {opening.title}" in text
    assert text.count("It is better than the baseline") == 2


def test_a_card_says_where_its_finding_lies():
    say = result_of().wording
    places = [
        Condition("os", "ios"),
        Condition("age", ""),
        Condition("day", low="2026-05-12"),
        Condition("x", None, 0, 2.5),
    ]
    assert list(map(say.place, places)) == ["os = ios", "age = (blank)", "day ≥ 2026-05-12", "x = 0 to 2.5"]
    assert "Where: " in to_html(result_of(raising("launch.segment-regression")))
