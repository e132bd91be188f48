"""What a condition or a message may say, and what it does when a fact is undefined."""

import pytest
from jinja2.sandbox import SandboxedEnvironment

from diagnose.datatypes.errors import InputError
from diagnose.facts.base import Missing, Reason
from diagnose.judge.examples import example_facts
from diagnose.wording.numbers import FILTERS
from tests.judge.support import finding, outcome_of, policy_with, rule_file

GAPS = {
    "groups": Missing(Reason.NO_GROUPS),
    "calibration": Missing(Reason.RAW_SCORES),
    "comparison.auc.change": [0.01],
    "other_groups": [],
    "config_values": {"lr": 0.1, "name": "sgd", "amp": True, "clip": float("nan")},
    "logged": {"norm": {"first": 1, "last": 2, "lowest": 1, "highest": 9}},
}


def own_finding(folder, warn="true", message="Raised.", lang="en"):
    policy = policy_with(folder, rule_file(warn, message))
    return finding(outcome_of(GAPS, policy, lang=lang), "team.own")


@pytest.mark.parametrize(
    ("condition", "status"),
    [
        ("groups.count > 0", "skipped"),
        ("not groups.count > 0", "skipped"),
        ("calibration.brier > 0", "not_applicable"),
        ("comparison.auc.change.low > 0", "inconclusive"),
        ("comparison.auc.change.value > 0", "warn"),
        ("groups.count > 0 or data.rows > 0", "warn"),
        ("data.rows > 0 or groups.count > 0", "warn"),
        ("groups.count > 0 or data.rows < 0", "skipped"),
        ("data.rows < 0 or groups.count > 0", "skipped"),
        ("data.rows > 0 and groups.count > 0", "skipped"),
        ("data.rows < 0 and groups.count > 0", "pass"),
        ("groups is known and groups.count > 0", "pass"),
        ("groups.head.gap.low is not known", "warn"),
        ("other_groups[0].count > 0", "inconclusive"),
        ("other_groups | map(attribute='count') | max > 0", "inconclusive"),
        ("data.rows / data.unlabelled > 1", "inconclusive"),
        ("config_values['lr'] > 0.01 and config_values['amp']", "warn"),
        ("config_values['name'] in ['adam', 'adamw']", "pass"),
        ("config_values['clip'] > 1", "inconclusive"),
        ("config_values['items'] > 1", "skipped"),
        ("logged['norm'].highest > 5", "warn"),
        ("logged['absent'].highest > 5", "skipped"),
    ],
)
def test_status(tmp_path, condition, status):
    assert own_finding(tmp_path, condition).status == status


def test_skipped_rule_says_what_is_missing(tmp_path):
    skipped = own_finding(tmp_path, "groups.count > 0")
    assert skipped.missing is Reason.NO_GROUPS
    assert "--group" in skipped.message
    assert "grad_norm" in own_finding(tmp_path, "logged['grad_norm'].last > 0", lang="zh").message


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("tie.share > 0", "Did you mean 'ties'"),
        ("false and ties.shar > 0", "Did you mean 'share'"),
        ("ties.shar is known", "Did you mean 'share'"),
        ("ties.items > 0", "unknown name 'items'"),
        ("ties.share > limits.absent", "unknown name 'absent'"),
        ("ties.share", "needs true or false"),
        ("groups and true", "needs true or false"),
        ("ranking.auc > 0.5", ".value"),
        ("ranking.auc == 0.5", ".value"),
        ("config.loss > 1", "needs a number"),
        ("config.loss == 1", "needs text"),
        ("scores.kind == 'probabilty'", "'probability'"),
        ("'logits' == scores.kind", "'logit'"),
        ("scores.kind in ['raw', 'logits']", "'logit'"),
        ("slices.all | selectattr('shar', '>', 0) | length > 0", "Did you mean 'share'"),
        ("slices.all | selectattr('share', 'over', 0) | length > 0", "wrong arguments"),
        ("slices.all | map(attribute='gap.hi') | max > 0", "Did you mean 'high'"),
        ("(slices.all | first).shar > 0", "Did you mean 'share'"),
        ("slices.all[0.5].share > 0", "whole number"),
        ("ties.share | absolute > 0", "unknown filter"),
        ("groups is defined", "'is known'"),
        ("config_values.lr > 0", "brackets"),
        ("logged['loss'].latest > 0", "Did you mean 'last'"),
        ("ties.share >", "cannot be parsed"),
        ("ties.share > 0 0", "cannot be parsed"),
        ("true if data.weighted", "do not support"),
        ("ties.share == none", "do not support"),
        ("ties.share ** 2 > 0", "do not support"),
        ("config.loss.startswith('b')", "do not support"),
        ("ties.__class__ is known", "unknown name"),
    ],
)
def test_mistake_in_a_condition_is_found_at_load(tmp_path, condition, words):
    with pytest.raises(InputError, match=r"rule0\.toml: when\.warn") as error:
        policy_with(tmp_path, rule_file(condition))
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        ("{{ ties.shar }}", "Did you mean 'share'"),
        ("{% if false %}{% elif true %}{{ tie }}{% endif %}", "Did you mean 'ties'"),
        ("{% for slice in slices.all %}{{ slice.name }}{% endfor %}", "unknown name 'name'"),
        ("{% for slice in slices.all %}{% endfor %}{{ slice.value }}", "unknown name 'slice'"),
        ("{{ ranking.auc }}", "single value"),
        ("{{ config_values }}", "single value"),
        ("{{ ranking.auc | percent }}", "needs a number"),
        ("{{ ranking.auc | interval('sined') }}", "wrong arguments"),
        ("{{ data.rows | count(2) }}", "wrong arguments"),
        ("{% include 'other' %}", "do not support"),
        ("{{ ties.share", "cannot be parsed"),
    ],
)
def test_mistake_in_a_message_is_found_at_load(tmp_path, message, words):
    with pytest.raises(InputError, match=r"rule0\.toml: en\.message") as error:
        policy_with(tmp_path, rule_file(message=message))
    assert words in str(error.value)


@pytest.mark.parametrize(
    "condition", ["config_values['name'] > 1", "config_values['name'] == 1", "config_values['lr']"]
)
def test_config_value_of_the_wrong_kind_is_an_error_that_does_not_show_it(tmp_path, condition):
    with pytest.raises(InputError, match=r"rule0\.toml: when\.warn") as error:
        own_finding(tmp_path, condition)
    assert "sgd" not in str(error.value)


def test_undefined_figure_spoils_only_its_place_in_a_message(tmp_path):
    message = (
        "{{ groups.count }} groups, {{ data.rows | count }} rows{% if groups.count > 0 %} in all{% endif %}."
    )
    raised = own_finding(tmp_path, message=message)
    assert (raised.status, raised.message) == ("warn", "n/a groups, 100,000 rows.")


@pytest.mark.parametrize(
    "message",
    [
        "{{ (1 - 2 * ties.share / 4 + -data.rows) | abs | auc }}",
        "{{ 'in' if 0 < ties.share < 1 else 'out' }} {{ 'in' if 0 < ties.share < 0 else 'out' }}",
        "{{ slices.all | selectattr('gap.value', '<', 0) | map(attribute='value') | join(', ') }}",
        "{{ slices.all | map(attribute='rows') | sum }} {{ slices.all[-1].rows }} {{ [3, 1, 2] | min }}",
        "{% for s in slices.all[:2] %}{{ s.value }}{% if not loop.last %}, {% endif %}{% endfor %}",
        "{% if data.rows < 1 %}a{% elif config.loss not in ['bpr'] %}b{% else %}c{% endif %}",
    ],
)
def test_messages_mean_what_they_do_in_jinja(tmp_path, message):
    jinja = SandboxedEnvironment()
    jinja.filters |= FILTERS
    assert own_finding(tmp_path, message=message).message == jinja.from_string(message).render(
        vars(example_facts())
    )


def test_users_text_is_not_evaluated():
    name = "{{ data.rows }}"
    slices = [{"value": name, "gap": [-0.2, -0.3, -0.1]}]
    assert name in finding(outcome_of({"slices.compared": slices}), "launch.weak-slice").headline
