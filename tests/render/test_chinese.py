"""No English is left in the Chinese report."""

import re
from pathlib import Path

import pytest

from diagnose.facts.base import Missing, Reason
from diagnose.judge import load_policy
from diagnose.render import to_html
from diagnose.render.missing_inputs import missing_inputs
from tests.render.results import raising, result_of, visible

POLICIES = sorted((Path(__file__).parents[2] / "docs/policies").glob("*.toml"))
# Names of metrics and tools stay in Latin letters. A sentence gives itself away by its small words.
ENGLISH = r"(?<![\w./-])(?:the|or|and|of|is|are|with|for|to|in|not|by|rows?|blank|other)(?![\w./-])"


def english(text):
    return re.findall(f".{{0,20}}{ENGLISH}.{{0,20}}", text, re.ASCII | re.IGNORECASE)


@pytest.mark.parametrize("rule", load_policy(None).rules)
def test_a_report_that_raises_any_rule(rule):
    assert english(visible(to_html(result_of(raising(rule), lang="zh")))) == []


@pytest.mark.parametrize("policy", POLICIES, ids=lambda path: path.stem)
def test_a_report_under_a_shipped_policy(policy):
    overrides = raising("launch.calibration") | {"ranking.ks": 0.1}
    assert english(visible(to_html(result_of(overrides, lang="zh", policy=policy)))) == []


def test_the_lines_that_supply_an_input():
    for reason in Reason:
        result = result_of({"ties": Missing(reason)}, lang="zh")
        assert [english(entry.code) for entry in missing_inputs(result, result.wording)] in ([], [[]])
