"""What holds for the text of the HTML, the Markdown and the terminal summary."""

import json
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from markupsafe import Markup

from diagnose.judge import load_policy
from diagnose.measure.comparison import comparison_notes
from diagnose.render import to_dict, to_html, to_markdown, to_terminal
from diagnose.render.exhibits import BUILDERS
from diagnose.render.terminal import columns
from tests.render.results import MARKUP, huge, missing, named, raising, result_of, without_labels

RULES = load_policy(None).rules


def to_plain(result, width=110):
    return to_terminal(result, colour=False, width=width)


def as_read(text):
    return " ".join(text.replace("\u2060", "").split())


@pytest.fixture(params=[to_html, to_markdown, to_plain])
def text_of(request):
    return lambda result: as_read(request.param(result))


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("rule_id", RULES)
def test_every_rule_is_shown_with_a_chart(rule_id, lang):
    result = result_of(raising(rule_id), lang=lang)
    finding = next(finding for finding in result.outcome.findings if finding.rule == rule_id)
    page = to_html(result)
    assert f'id="finding-{rule_id}"' in page
    assert as_read(finding.message) in Markup(page).striptags()
    assert finding.evidence in (*BUILDERS, "")
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
    assert rule_id in to_markdown(result)
    assert rule_id in to_plain(result)


def test_the_primary_cause_and_its_next_step_lead():
    result = result_of(raising("ties.hard-predictions"))
    primary = next(f for f in result.outcome.findings if f.rule == result.outcome.primary_cause)
    opening = to_html(result).partition('class="verdict')[2].partition("</section>")[0]
    text = Markup(opening).striptags()
    assert f"{primary.title} {primary.headline}" in text
    assert f"Next step {primary.fix[:20]}" in text


def test_every_output_says_how_much_was_checked(text_of):
    text = text_of(result_of({"groups": missing("no_groups"), "item_heads": missing("no_items")}))
    assert re.search(r"[45] of 6 checked", text)
    assert "Needs a user or query id" in text
    assert "No fault found in what could be checked" in text


def test_a_run_without_labels_does_not_read_as_healthy(text_of):
    text = text_of(result_of(without_labels()))
    assert "0 of 6 checked" in text
    assert "No labels yet" in text
    assert "No fault found" not in text


def test_figures_name_their_scope(text_of):
    text = text_of(
        result_of({"sampling.measured": missing("no_sampled_rows"), "ranking.error_bound": 1.5e-6})
    )
    for words in ("All validation rows, pooled", "weighted by impressions", "(simulated)", "±1.5e-06"):
        assert words in text


def test_waivers_and_unmet_requirements_are_shown(text_of, tmp_path):
    policy = tmp_path / "gate.toml"
    policy.write_text(
        'require = ["scope.serving-skew"]\n[rules."ties.coarse-scores"]\nwaive = "Banded by law"'
    )
    overrides = {
        **raising("ties.coarse-scores"),
        **raising("launch.weak-slice"),
        "serving": missing("no_served_scores"),
    }
    text = text_of(result_of(overrides, policy=policy))
    assert "Waived by the policy: Banded by law" in text
    assert "A required check could not run" in text


@pytest.mark.parametrize(
    ("rule_id", "fail_on", "said"),
    [
        (None, "warn", "Passes the CI gate"),
        ("launch.weak-slice", "fail", "A warning does not block the CI gate"),
        ("launch.weak-slice", "warn", "set to block on a warning"),
        ("ties.hard-predictions", "fail", "Blocks the CI gate"),
        ("ties.hard-predictions", "never", "set to let failures through"),
    ],
)
def test_every_output_says_what_the_gate_does(text_of, rule_id, fail_on, said):
    assert said in text_of(result_of(rule_id and raising(rule_id), fail_on=fail_on))


@pytest.mark.parametrize(
    ("overrides", "said"),
    [
        ({"comparison.pairing": "unpaired"}, "could not be paired"),
        (
            {"comparison.rows": 40_000, "comparison.row_share": 0.4},
            "only the 40,000 rows that both runs hold",
        ),
    ],
)
def test_a_partial_comparison_is_said_before_the_figures(text_of, overrides, said):
    result = result_of(overrides)
    text = text_of(replace(result, notes=tuple(comparison_notes(result.facts.comparison))))
    assert said in text.partition("All validation rows, pooled")[0]
    assert text.partition("All validation rows, pooled")[0].count(said) == 1
    assert said not in text_of(result_of())


def test_a_long_name_is_shortened_and_its_sentence_kept(text_of):
    text = text_of(named("start" + "x" * 3000 + "end")).replace("\n", "")
    assert re.search(r"weaker where startx+…\w+…x+end is startx+…\w+…x+end \(.*is 0.200 under the rest", text)


def test_no_output_holds_config_values_or_logged_metrics():
    metric = {"first": 1, "last": 1, "lowest": 1, "highest": 1}
    result = result_of({"config_values": {"token": "hunter2"}, "logged": {"hunter2": metric}})
    outputs = to_html(result), to_markdown(result), to_plain(result), json.dumps(to_dict(result))
    assert not any("hunter2" in output for output in outputs)


def test_control_characters_are_neutralised(text_of):
    text = text_of(named("a\x1b[2J\x07\x9b\u202e\udcffb"))
    assert "2J" in text
    assert not re.search("[\x1b\x07\x9b\u202e\udcff]", text)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_sizes_are_bounded(lang):
    result = result_of(huge(), lang=lang)
    assert len(to_html(result).encode()) < 400_000
    assert len(to_markdown(result)) < 65_536


def test_the_same_result_gives_the_same_report():
    assert to_html(result_of()) == to_html(result_of())


@pytest.mark.parametrize("text", [MARKUP, "x\n\n# h\n- i\n    c", "_a_ ~~b~~ ![i](u) &amp; \\*c* $x$ <b"])
def test_user_text_is_not_markup_in_markdown(text):
    def tags(name):
        html = MarkdownIt("gfm-like", {"linkify": False}).render(to_markdown(named(name)))
        return re.findall(r"<(/?\w+)", html)

    assert tags(text) == tags("plain")


def test_markdown_mentions_and_links_nobody():
    text = to_markdown(named("@team #12 http://x.test www.x.test a@x.test :tada: GH-1")).replace("\\", "")
    assert not re.search(r"@\w|#\d|://|www\.|:tada|GH-", text)


def test_colour_is_only_paint():
    result = result_of(raising("ties.hard-predictions"))
    painted = to_terminal(result, colour=True, width=110)
    assert "\x1b[31m" in painted
    assert as_read(re.sub(r"\x1b\[[\d;]*m", "", painted)) == as_read(to_plain(result))


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("width", [50, 80])
def test_the_terminal_summary_fits_its_width(lang, width):
    text = to_plain(result_of(raising("scope.between-groups"), lang=lang), width)
    assert max(map(columns, text.splitlines())) <= width


def test_the_terminal_shows_what_was_chosen_and_what_could_not_be_read():
    assert "val.csv (label = clicked, score = pctr)" in to_plain(result_of())
    assert "! Skipped broken log" in to_plain(named("broken log"))


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_the_terminal_never_breaks_an_interval(lang):
    result = result_of(raising("objective.gain-between-groups"), lang=lang)
    for width in range(40, 100, 3):
        assert not re.search(r"\[[−+\d.]+,\n|（\n", to_plain(result, width))
