"""The verdict, the primary cause and the state of each topic."""

from dataclasses import fields
from functools import partial

import pytest

from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.facts.training import ConfigFacts, Training
from diagnose.judge import judge, load_policy
from diagnose.judge.examples import example_facts
from diagnose.judge.outcome import SIX_FAILURES, TOPICS
from diagnose.judge.result import Result
from diagnose.render.markdown import to_markdown
from diagnose.render.page import to_html
from diagnose.render.terminal import to_terminal
from tests.judge.support import finding, item, outcome_of, policy_of, policy_with, raising, rule_file


def without(reason, record=Facts, prefix="", but=()):
    optional = [field.name for field in fields(record) if "Missing" in str(field.type)]
    return {prefix + name: Missing(reason) for name in optional if name not in but}


NO_LOG = (
    without(Reason.NO_TRAIN_LOSS, Training, "training.")
    | without(Reason.NO_CONFIG_FACT, ConfigFacts, "config.")
    | {"sampling.measured": Missing(Reason.NO_SAMPLED_ROWS)}
)
SCORES_ONLY = NO_LOG | without(Reason.NO_GROUPS, but=("ranking", "ties", "noise", "pairs", "calibration"))
NO_LABELS = NO_LOG | without(Reason.NO_LABELS) | {"data.positive_rate": Missing(Reason.NO_LABELS)}


def test_healthy_run_passes_every_topic():
    outcome = outcome_of()
    assert (outcome.verdict, outcome.primary_cause, outcome.gate_passes) == ("pass", None, True)
    assert outcome.checked == SIX_FAILURES
    assert [(item.topic, item.status) for item in outcome.items] == [(topic, "pass") for topic in TOPICS]


def test_topics_that_could_not_be_checked_are_not_passes():
    outcome = outcome_of(SCORES_ONLY)
    assert (outcome.verdict, outcome.checked) == ("pass", ("ties", "noise"))
    assert {item(outcome, topic).status for topic in ("objective", "sampling", "scope", "head")} == {
        "skipped"
    }


def test_a_supporting_pass_does_not_check_its_topic():
    sampling = item(outcome_of(SCORES_ONLY | {"config.negative_source": "exposed"}), "sampling")
    assert (sampling.status, sampling.checked, sampling.rules_run) == ("skipped", False, 1)


def test_a_supporting_finding_does_check_its_topic():
    sampling = item(outcome_of(SCORES_ONLY | {"config.negative_source": "unexposed"}), "sampling")
    assert (sampling.status, sampling.checked) == ("warn", True)


def test_topic_with_nothing_to_ask_is_not_applicable():
    head = item(
        outcome_of({"groups.head": Missing(Reason.NO_HEAD), "item_heads": Missing(Reason.NO_HEAD)}), "head"
    )
    assert (head.status, head.checked, head.rules) == ("not_applicable", False, 0)


def test_topic_with_a_figure_past_its_limit_is_no_clean_pass():
    outcome = outcome_of({"groups.head.gap": [-0.06, -0.15, 0.03]})
    assert (item(outcome, "head").status, outcome.verdict) == ("inconclusive", "pass")


def test_run_of_which_nothing_could_be_checked_does_not_pass():
    outcome = outcome_of(NO_LABELS)
    assert (outcome.verdict, outcome.primary_cause, outcome.checked) == ("warn", None, ())


def test_unlabelled_run_can_pass_on_its_score_distribution():
    outcome = outcome_of({name: value for name, value in NO_LABELS.items() if name != "shift"})
    assert (outcome.verdict, outcome.checked) == ("pass", ())


@pytest.mark.parametrize(
    ("rules", "primary"),
    [
        (["head.users", "data.duplicate-rows"], "data.duplicate-rows"),
        (["data.duplicate-rows", "launch.score-shift"], "launch.score-shift"),
        (["scope.between-groups", "noise.wide-interval", "launch.calibration"], "scope.between-groups"),
        (["ties.coarse-scores", "ties.hard-predictions", "noise.wide-interval"], "ties.hard-predictions"),
        (["data.no-signal", "training.diverged"], "training.diverged"),
        (["data.duplicate-rows", "data.no-signal", "objective.temperature"], "objective.temperature"),
    ],
)
def test_primary_cause(rules, primary):
    outcome = outcome_of(raising(*rules))
    assert {finding(outcome, rule).status for rule in rules} <= {"warn", "fail"}
    assert outcome.primary_cause == primary


def test_chain_of_symptoms_leads_to_its_root_and_still_counts():
    symptoms = ["launch.calibration", "data.no-signal", "training.stalled"]
    outcome = outcome_of(raising(*symptoms, "objective.temperature"))
    assert {finding(outcome, rule).explained_by for rule in symptoms} == {"objective.temperature"}
    assert finding(outcome, "objective.temperature").status == "warn"
    assert (outcome.primary_cause, outcome.verdict) == ("objective.temperature", "fail")


def test_symptom_of_two_causes_goes_to_the_more_specific():
    outcome = outcome_of(raising("launch.calibration", "data.no-signal", "sampling.uncorrected-rate"))
    assert outcome.primary_cause == "data.no-signal"
    assert finding(outcome, "launch.calibration").explained_by == "sampling.uncorrected-rate"


def test_waived_cause_does_not_hide_its_symptom(tmp_path):
    policy = policy_of(tmp_path, "rules.'training.overfit'.waive = 'Known.'")
    outcome = outcome_of(raising("training.overfit", "launch.calibration"), policy)
    assert finding(outcome, "launch.calibration").explained_by is None
    assert outcome.primary_cause == "launch.calibration"


@pytest.mark.parametrize(
    ("rule", "passes_under"),
    [("head.users", {"fail", "never"}), ("ties.hard-predictions", {"never"})],
)
def test_gate(rule, passes_under):
    levels = ("warn", "fail", "never")
    assert {level for level in levels if outcome_of(raising(rule), fail_on=level).gate_passes} == passes_under


@pytest.mark.parametrize(
    ("costs", "order"),
    [((0.01, 0.03), "ba"), ((0.01, -0.03), "ba"), ((None, 0.03), "ab"), ((0.01, None, 0.03), "cba")],
)
def test_of_equally_severe_causes_the_costlier_leads(tmp_path, costs, order):
    rules = [
        rule_file(rule_id=f"team.{name}", more=f"[blame]\ncost = '{cost}'" if cost else "")
        for name, cost in zip("abc", costs, strict=False)
    ]
    policy = policy_with(tmp_path, *rules)
    assert outcome_of(policy=policy).causes == tuple(f"team.{name}" for name in order)
    assert outcome_of(raising("launch.score-shift"), policy).primary_cause == "launch.score-shift"


@pytest.mark.parametrize("output", [to_html, to_markdown, partial(to_terminal, colour=False, width=110)])
def test_every_output_says_what_a_fix_is_worth(output):
    facts = example_facts(raising("ties.coarse-scores"))
    text = output(Result("run", facts, judge(facts, load_policy(None))))
    assert "A fix is worth an estimated 0.014 AUC." in " ".join(text.split())
