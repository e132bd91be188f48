"""A lender's report, and the sign-off."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import diagnose
from diagnose.judge import load_policy
from diagnose.judge.examples import example_facts
from diagnose.judge.finding import apply_rule
from diagnose.render import to_html
from diagnose.render.exhibits import exhibits
from diagnose.wording.catalogue import wording
from diagnose.wording.glossary import Glossary
from tests.render.results import MARKUP, result_of, visible

RISK = {"review.domain": "risk"}
FOREIGN = {
    "en": r"\bbids?\b|user.id|sampler|temperature|positive rate|positives|GAUC",
    "zh": "出价|用户或|user_id|负采样|温度|正样本|负样本|GAUC",
}


def loans(rows=3000, seed=0):
    rng = np.random.default_rng(seed)
    chance = expit(rng.normal(-1.5, 1, rows))
    return pd.DataFrame({"is_bad": (rng.random(rows) < chance).astype(int), "score": chance})


@pytest.mark.parametrize(
    ("names", "options", "domain"),
    [
        ({}, {}, "risk"),
        ({"is_bad": "是否逾期"}, {}, "risk"),
        ({"is_bad": "y", "score": "pd"}, {}, "risk"),
        ({"is_bad": "y"}, {"lower_is_positive": True, "threshold": 0.2}, "risk"),
        ({"is_bad": "good"}, {"positive": 0, "domain": "risk"}, "risk"),
        ({"is_bad": "y"}, {}, ""),
        ({"is_bad": "click"}, {"threshold": 0.2}, ""),
        ({}, {"positive": 0}, ""),
        ({"is_bad": "repaid"}, {"lower_is_positive": True, "threshold": 0.2}, ""),
        ({}, {"domain": "ranking"}, "ranking"),
    ],
)
def test_the_domain_is_taken_from_the_run(names, options, domain):
    assert diagnose.check(loans(300).rename(columns=names), **options).facts.review.domain == domain


def test_good_loans_are_never_called_bad():
    with pytest.raises(diagnose.InputError, match="it is the good one"):
        diagnose.check(loans(300).rename(columns={"is_bad": "repaid"}), domain="risk")


@pytest.mark.parametrize(("lang", "word"), [("en", "Bad rate"), ("zh", "坏样本率")])
def test_a_lenders_report_speaks_their_language(lang, word):
    text = visible(diagnose.check(loans(), lang=lang).to_html())
    assert word in text
    assert re.findall(FOREIGN[lang], text, re.IGNORECASE) == []


def test_the_domain_changes_no_status():
    plain, lending = (diagnose.check(loans(), domain=name).findings for name in ("ranking", "risk"))
    assert [finding.status for finding in plain] == [finding.status for finding in lending]


def test_terms_spare_flags_placeholders_and_the_users_names():
    say = wording("en", "risk")
    assert say("noise.now", n=1) == "With today’s 1 bad"
    assert say("tasks.given", given="positive") == "only where positive is bad"
    text = "Positives: {{ data.positives }}, --positive, positive_weight"
    assert say.glossary.reword("", text) == "Bads: {{ data.positives }}, --positive, positive_weight"


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_glossary_rewords_only_texts_that_exist(lang):
    rules = load_policy(None).rules.values()
    keys = {f"{rule.id}.{key}" for rule in rules for key in rule.texts[lang]} | wording(lang).entries.keys()
    assert wording(lang, "risk").glossary.texts.keys() <= keys


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_no_rule_speaks_to_a_lender_of_bids(lang):
    rules = [rule for rule in load_policy(None).rules.values() if rule.examples]
    for rule, key in product(rules, ("why", "fix", "title")):
        assert not re.search(r"\bbids?\b|出价", rule.say(key, lang, domain="risk"), re.IGNORECASE), rule.id


@pytest.mark.parametrize(("lang", "words"), [("en", r"\bpositives\b|positive rate"), ("zh", "正样本")])
def test_every_finding_takes_the_lenders_words(lang, words):
    for rule in load_policy(None).rules.values():
        for example in rule.examples:
            finding = apply_rule(rule, example_facts({**example.facts, **RISK}), lang)
            assert not re.search(
                words, f"{finding.title} {finding.headline} {finding.message} {finding.fix}"
            ), rule.id


def test_bands_count_rows_and_bads():
    table = loans()
    listing = exhibits(diagnose.check(table).facts, wording("en", "risk"))["lift"].lead[1]
    counts = table.groupby(pd.qcut(-table.score, 10), observed=True).is_bad.agg(["size", "sum"])
    assert [[int(cell) for cell in row[1:3]] for row in listing.rows] == counts.to_numpy().tolist()


@pytest.mark.parametrize(
    ("rates", "said"),
    [
        ((0.3, 0.2, 0.1), "· monotonic"),
        ((0.3, 0.2, 0.201), "but for noise in band 3"),
        ((0.2, 0.3, 0.1), "clearly rises in band 2"),
    ],
)
def test_a_reversal_is_told_from_noise(rates, said):
    facts = example_facts({"ranking.lift": [{"rate": rate, "share": 1 / 3} for rate in rates]})
    assert exhibits(facts, wording("en", "risk"))["lift"].caption.endswith(said)


def test_a_lenders_core_is_open():
    page = to_html(result_of(RISK))
    opened = re.findall(r'<details class="fold" open>\s*<summary><b>(.*?)</b>', page)
    assert {"Samples", "KS curve", "Score bands", "Calibration"} <= set(opened)


def fingerprint(table, **options):
    return diagnose.check(table, **options).facts.review.fingerprint


def test_the_fingerprint_follows_the_rows_and_not_their_order():
    table = loans(40_000)
    same = fingerprint(table)
    unscored = pd.concat([table, pd.DataFrame({"is_bad": [1], "score": [np.nan]})], ignore_index=True)
    assert fingerprint(unscored.sample(frac=1, random_state=0), lower_is_positive=True) == same
    first_bad, first_good = table.is_bad.idxmax(), table.is_bad.idxmin()
    swapped, nudged = table.copy(), table.copy()
    swapped.loc[[first_bad, first_good], "is_bad"] = [0, 1]
    nudged.loc[39_999, "score"] += 1e-12
    others = [swapped, nudged, table[1:], table.assign(weight=np.arange(40_000) + 1.0)]
    assert len({same, *map(fingerprint, others)}) == 5


def test_the_fingerprint_never_changes():
    table = pd.DataFrame({"label": [1, 0, 1, 0], "score": [0.75, 0.5, 0.25, 0.125]})
    assert fingerprint(table) == "7c99-e9b5-0b3b-fbc9"


def test_free_text_is_shown_as_text(tmp_path):
    loans(300).to_csv(tmp_path / "val.csv", index=False)
    settings = f"[about]\nlabel_definition = '{MARKUP}'\n'审批人' = 'Li'\n"
    (tmp_path / "diagnose.toml").write_text(settings, encoding="utf-8")
    report = diagnose.check(tmp_path, threshold=0.2)
    assert re.search(rf"Label definition\s+{re.escape(MARKUP)}\s+审批人\s+Li", visible(report.to_html()))
    assert "<img" not in report.to_html() + report.to_markdown().replace("\\<", "")


def test_a_lender_reads_of_the_ratio_once_and_never_as_pcoc():
    glossary = Glossary.of("risk", "zh")
    texts = ("预估值与实际值之比（PCOC）为", "预估/实际（PCOC）", "各分群的 PCOC")
    reworded = [glossary.reword("", text) for text in texts]
    assert [(text.count("之比"), "PCOC" in text) for text in reworded] == [(1, False)] * 3
