"""The shipped rules: their examples, their wording and their reference page."""

import re
import tomllib
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import pytest

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing, Reason
from diagnose.judge import explain, list_rules, load_policy
from diagnose.judge.evaluate import UNKNOWN
from diagnose.judge.examples import example_facts
from diagnose.judge.finding import apply_rule
from diagnose.judge.outcome import TOPICS
from diagnose.judge.reference import reference
from diagnose.judge.rule import GENERAL_TEXTS, LANGUAGES, check_texts
from diagnose.wording.catalogue import wording

POLICY = load_policy(None)
CHINESE = re.compile("[一-鿿]")
each_rule = pytest.mark.parametrize("rule", POLICY.rules.values(), ids=POLICY.rules)
each_language = pytest.mark.parametrize("lang", LANGUAGES)


def texts_of(finding):
    return [
        text for text in (finding.title, finding.headline, finding.message, finding.why, finding.fix) if text
    ]


@each_language
@pytest.mark.parametrize(
    ("rule", "example"),
    [
        pytest.param(rule, example, id=f"{rule.id}-{place}")
        for rule in POLICY.rules.values()
        for place, example in enumerate(rule.examples, 1)
    ],
)
def test_example(rule, example, lang):
    finding = apply_rule(rule, example_facts(example.facts), lang)
    assert finding.status == example.expect
    assert finding.message.endswith("。" if lang == "zh" else ".")
    for text in texts_of(finding):
        assert UNKNOWN not in text
        assert bool(CHINESE.search(text)) == (lang == "zh")
    if finding.status in ("warn", "fail"):
        assert finding.why and finding.fix
        assert len(finding.headline) <= 180
        assert len(re.split(r"\. |。", finding.fix)[0]) <= 120


@each_rule
def test_examples_show_every_level_and_a_pass(rule):
    expected = {example.expect for example in rule.examples}
    assert expected >= {"pass", *rule.when} - {"applies"}


@each_rule
def test_rule_is_complete_in_both_languages(rule):
    check_texts(rule)
    assert rule.path.stem == rule.id
    assert rule.topic in TOPICS
    assert rule.texts["en"].keys() == rule.texts["zh"].keys() >= {*GENERAL_TEXTS, "headline"} - {"tag"}
    assert bool(rule.tiles) == ("tag" in rule.texts["en"])
    assert all(CHINESE.search(text) for text in rule.texts["zh"].values())


@each_rule
def test_every_limit_is_used(rule):
    expressions = " ".join([*rule.let.values(), *rule.when.values()])
    assert set(re.findall(r"limits\.(\w+)", expressions)) == set(rule.limits)


def with_one_gap(record, path=""):
    """Copies of the facts in which one optional field is undefined, or one estimate has no interval."""
    if isinstance(record, Estimate):
        yield path, Estimate(record.value)
    elif isinstance(record, tuple) and record:
        yield from ((gap, (variant, *record[1:])) for gap, variant in with_one_gap(record[0], path))
    elif is_dataclass(record):
        for field in fields(record):
            value, inner = getattr(record, field.name), f"{path}.{field.name}".lstrip(".")
            missing = [(inner, Missing(Reason.NO_LABELS))] if "Missing" in str(field.type) else []
            for gap, variant in (*missing, *with_one_gap(value, inner)):
                yield gap, replace(record, **{field.name: variant})


# The gaps that rightly give a pass, because the finding is about the very thing that is missing.
HARMLESS_GAPS = tomllib.loads(Path(__file__).with_name("harmless_gaps.toml").read_text(encoding="utf-8"))


@each_rule
def test_no_gap_in_the_facts_turns_a_finding_into_a_pass(rule):
    raised = [example for example in rule.examples if example.expect in ("warn", "fail")]
    passing = {
        gap
        for example in raised
        for gap, facts in with_one_gap(example_facts(example.facts))
        if apply_rule(rule, facts, "en").status == "pass"
    }
    assert raised
    assert passing == set(HARMLESS_GAPS.get(rule.id, []))


@each_language
@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_a_sentence(reason, lang):
    assert bool(CHINESE.search(wording(lang)(f"reason.{reason}"))) == (lang == "zh")


@each_language
def test_every_rule_is_listed_and_explained(lang):
    assert [line.split()[0] for line in list_rules(POLICY, lang).splitlines()] == list(POLICY.rules)
    for rule in POLICY.rules.values():
        text = explain(rule.id, POLICY, lang)
        assert rule.say("fix", lang) in text
        assert all(name in text for name in rule.limits)


@pytest.mark.parametrize("typed", ["ties.corse-scores", "coarse", "coarse-scores"])
def test_explain_suggests_the_nearest_rule(typed):
    with pytest.raises(InputError, match=r"ties\.coarse-scores"):
        explain(typed, POLICY, "en")


def test_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    assert page.read_text(encoding="utf-8") == reference(), (
        "run python -m diagnose.judge.reference > docs/rules.md"
    )
