"""Policies, a team's own rule files, and the examples of both in the docs."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from diagnose.datatypes.errors import InputError
from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.judge import explain, list_rules, load_policy
from diagnose.wording.catalogue import wording
from tests.judge.support import finding, item, outcome_of, policy_of, policy_with, raising, rule_file

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "policies.md").read_text(encoding="utf-8")
RAW_SCORES = {"calibration": Missing(Reason.RAW_SCORES)}
NO_BASELINE = {"comparison": Missing(Reason.NO_BASELINE)}
NO_GROUPS = {"groups": Missing(Reason.NO_GROUPS)}


def test_limit_changes_the_rule_its_message_and_its_explanation(tmp_path):
    policy = policy_of(tmp_path, "rules.'ties.coarse-scores'.limits.warn_share = 0.2")
    outcome = outcome_of(raising("ties.coarse-scores"), policy)
    assert outcome.verdict == "pass"
    assert "limit 20%" in finding(outcome, "ties.coarse-scores").message
    assert outcome.policy.name == "gate.toml"
    assert outcome.policy.changes == ("ties.coarse-scores: limit warn_share is 0.2, not 0.05",)
    assert "20% of" in explain("ties.coarse-scores", policy, "en")
    assert outcome_of(raising("ties.coarse-scores")).verdict == "warn"


@pytest.mark.parametrize(("rule", "severity"), [("head.users", "fail"), ("data.no-signal", "warn")])
def test_severity(tmp_path, rule, severity):
    policy = policy_of(tmp_path, f"rules.'{rule}'.severity = '{severity}'")
    assert outcome_of(raising(rule), policy).verdict == severity
    assert outcome_of({}, policy).verdict == "pass"


def test_waiver_keeps_the_finding_and_opens_the_gate(tmp_path):
    policy = policy_of(tmp_path, "rules.'scope.between-groups'.waive = 'Scores pick users, not items.'")
    outcome = outcome_of(raising("scope.between-groups"), policy)
    waived = finding(outcome, "scope.between-groups")
    assert (waived.status, waived.waiver) == ("waived", "Scores pick users, not items.")
    assert (outcome.verdict, outcome.primary_cause, item(outcome, "scope").status) == ("pass", None, "waived")
    assert finding(outcome_of({}, policy), "scope.between-groups").status == "pass"


def test_flag_overrides_the_policys_fail_on(tmp_path):
    policy = policy_of(tmp_path, "fail_on = 'warn'")
    assert not outcome_of(raising("head.users"), policy).gate_passes
    assert outcome_of(raising("head.users"), policy, fail_on="fail").gate_passes


@pytest.mark.parametrize(
    ("entry", "overrides", "unmet"),
    [
        ("launch.regression", {}, ()),
        ("launch.regression", NO_BASELINE, ("launch.regression",)),
        ("launch.regression", {"comparison.auc.change": [-0.003, -0.009, 0.003]}, ("launch.regression",)),
        ("launch.calibration", RAW_SCORES, ("launch.calibration",)),
        ("launch.*", RAW_SCORES, ()),
        ("launch.*", NO_BASELINE, ("launch.regression", "launch.segment-regression")),
        ("head", NO_GROUPS, ()),
        ("head", NO_GROUPS | {"item_heads": Missing(Reason.NO_ITEMS)}, ("head.users", "head.items")),
    ],
)
def test_required_check(tmp_path, entry, overrides, unmet):
    outcome = outcome_of(overrides, policy_of(tmp_path, f"require = ['{entry}']"), fail_on="never")
    assert outcome.unmet == unmet
    assert (outcome.verdict, outcome.gate_passes) == (("fail", False) if unmet else ("pass", True))
    assert all(finding(outcome, rule).required for rule in unmet)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fail_on = ", "not valid TOML"),
        ("failon = 'warn'", "failon is an unknown key. Did you mean 'fail_on'"),
        ("fail_on = 'warning'", "fail_on cannot be 'warning'"),
        ("require = 'ties'", "require must be a list"),
        ("require = [1]", "require must be a list of texts"),
        ("require = ['launch.calibraton']", "Did you mean 'launch.calibration'"),
        ("require = ['lunch.*']", "matches no rule"),
        ("rule_folders = ['absent']", "rule_folders names 'absent'"),
        ("[rules.'head.user']", "rules.\"head.user\" is not a rule. Did you mean 'head.users'"),
        ("[rules.head.users]", "in quotes"),
        ("rules.'head.users' = 'fail'", "must be a table"),
        ("rules.'head.users'.severty = 'fail'", "Did you mean 'severity'"),
        ("rules.'head.users'.severity = 'off'", "severity cannot be 'off'"),
        ("rules.'head.users'.waive = true", "must give the reason"),
        ("rules.'head.users'.waive = ' '", "waive is empty"),
        ("rules.'head.users'.limits.gaps = 0.1", 'rules."head.users".limits.gaps is an unknown key'),
        ("rules.'head.users'.limits.gap = '0.1'", "finite number"),
        ("rules.'head.users'.limits.gap = nan", "finite number"),
        ("rules.'head.users'.limits.gap = true", "must be a number"),
        ("rules.'head.users'.limits.gap = -0.1", "cannot be negative"),
        ("rules.'head.users'.limits.row_share = 25", "write 5% as 0.05"),
        ("rules.'data.unusable-rows'.limits.warn_share = 2", "write 5% as 0.05"),
        ("rules.'launch.score-shift'.limits.raw_scores = 1", "true or false"),
        ("require = ['ties']\n[rules.'head.users']\nfail_on = 'warn'", "fail_on is an unknown key"),
    ],
)
def test_mistake_in_a_policy_names_the_file_and_the_key(tmp_path, text, words):
    with pytest.raises(InputError, match=r"gate\.toml: ") as error:
        policy_of(tmp_path, text)
    assert words in str(error.value)


def test_policy_that_cannot_be_read(tmp_path):
    (tmp_path / "wide.toml").write_text("fail_on = 'warn'", encoding="utf-16")
    (tmp_path / "huge.toml").write_text("#" * 1_100_000)
    causes = {
        "absent.toml": "cannot be read",
        ".": "cannot be read",
        "wide.toml": "UTF-8",
        "huge.toml": "1 MB",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_policy(tmp_path / name)


def test_policy_saved_on_windows(tmp_path):
    (tmp_path / "gate.toml").write_text("fail_on = 'warn'\n", encoding="utf-8-sig", newline="\r\n")
    assert load_policy(tmp_path / "gate.toml").fail_on == "warn"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ([rule_file(rule_id="Own")], "id must be"),
        ([rule_file(rule_id="head.users")], "is taken by head.users.toml"),
        ([rule_file(), rule_file()], "is taken by rule0.toml"),
        ([rule_file(top="explain = []")], "Did you mean 'explains'"),
        ([rule_file(top="explains = ['head.user']")], "Did you mean 'head.users'"),
        ([rule_file(top="explains = ['team.own']")], "circle"),
        ([rule_file(top="evidence = 'pie'")], "evidence cannot be 'pie'"),
        ([rule_file(top="let.a = 'b'\nlet.b = '1'")], "let.a has the unknown name 'b'"),
        ([rule_file().replace("warn =", "warning =")], "when.warning is an unknown key"),
        ([rule_file().replace("warn =", "applies =")], "no condition that raises"),
        ([rule_file().replace("title =", "check =")], "en.title is missing"),
        ([rule_file().partition("[en]")[0]], "en is missing"),
        ([rule_file(more="fix = '{{ data.rows }}'")], "en.fix can use limits but no facts"),
        ([rule_file(more="[[examples]]\nexpect = 'pass'")], "examples[1].expect is 'pass', but"),
        ([rule_file(more="[[examples]]\nexpect = 'warn'\nfacts.ties.shar = 1")], "Did you mean 'share'"),
        ([rule_file(more="[[examples]]\nexpect = 'warn'\nfacts.ranking.auc = 1")], "[value, low, high]"),
        ([rule_file(more="[[examples]]\nexpect = 'warn'\nfacts.ties.share = 'a'")], "must be a number"),
        ([rule_file(more="[[examples]]\nexpect = 'warn'\nfacts.groups.missing = 'no'")], "unknown reason"),
    ],
)
def test_mistake_in_a_rule_names_the_file_and_the_key(tmp_path, files, words):
    with pytest.raises(InputError, match=r"rule\d\.toml: ") as error:
        policy_with(tmp_path, *files)
    assert words in str(error.value)


def test_own_rule_joins_the_checklist(tmp_path):
    policy = policy_with(tmp_path, rule_file(top="explains = ['head.users']"), text="require = ['team']")
    outcome = outcome_of(raising("head.users"), policy, lang="zh")
    assert (outcome.primary_cause, outcome.items[-1].topic, outcome.unmet) == ("team.own", "team", ())
    assert finding(outcome, "team.own").message == "Raised."
    assert list_rules(policy, "zh").splitlines()[-1].startswith("team.own")


def test_own_rules_may_lie_beside_the_policy(tmp_path):
    (tmp_path / "own.toml").write_text(rule_file())
    assert "team.own" in policy_of(tmp_path, "rule_folders = ['.', './']").rules


def test_own_name_may_hide_a_fact(tmp_path):
    policy = policy_with(tmp_path, rule_file("ties > 0", top="let.ties = 'ties.share'"))
    assert finding(outcome_of({}, policy), "team.own").status == "warn"


@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("ranking", raising("objective.gain-between-groups")),
        ("ranking", NO_GROUPS),
        ("bidding", {"calibration.ratio": [1.08, 1.06, 1.1]}),
        ("bidding", RAW_SCORES),
        ("risk", {"shift.psi": 0.15, "shift.both_probabilities": False, "shift.has_threshold": False}),
        ("risk", {"decision.change.pass_rate_change": [0.025, 0.02, 0.03]}),
        ("risk", {"ranking.ks": 0.2}),
    ],
)
def test_example_policy_blocks_what_the_defaults_let_through(name, overrides):
    policy = load_policy(DOCS / "policies" / f"{name}.toml")
    assert outcome_of({}, policy).gate_passes
    assert outcome_of(overrides).gate_passes
    assert not outcome_of(overrides, policy).gate_passes


def test_the_guides_policy_and_rule_load(tmp_path):
    policy, rule = re.findall(r"```toml\n(.*?)```", GUIDE, re.DOTALL)
    assert len(policy_with(tmp_path, rule, text=policy).rules["team.hot-gradients"].examples) == 2


def test_the_guide_lists_every_fact_and_chart(tmp_path):
    rows = dict(re.findall(r"^\| `(\w+)` \|.*\| `(.*)` \|$", GUIDE.partition("### Facts")[2], re.MULTILINE))
    assert list(rows) == [field.name for field in fields(Facts)]
    policy_with(tmp_path, rule_file(" and ".join(f"{example} is known" for example in rows.values())))
    assert all(f"`{chart}`" in GUIDE for chart in wording("en").keys("exhibit"))
