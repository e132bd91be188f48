import re
import tomllib
from pathlib import Path
from string import Formatter

import pytest

from diagnose import render
from diagnose.datatypes.estimate import Estimate
from diagnose.facts.base import Missing, Reason
from diagnose.judge.finding import first_sentence
from diagnose.render.exhibits import BUILDERS
from diagnose.render.missing_inputs import missing_inputs
from diagnose.wording.catalogue import clip, show, wording
from tests.render.results import missing, result_of

EN, ZH = wording("en"), wording("zh")


def placeholders(text):
    """Chinese has no plurals, so the choice of a plural does not count."""
    return {(name, form) for _, name, form, _ in Formatter().parse(text) if name and "|" not in form}


def test_both_catalogues_have_the_same_keys():
    assert list(EN.entries) == list(ZH.entries)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_no_key_has_two_homes(lang):
    folder = Path(__file__).parents[2] / "reports" / lang
    sections = [
        section for path in folder.iterdir() for section in tomllib.loads(path.read_text("utf-8")).values()
    ]
    assert sum(map(len, sections)) == len(EN.entries)


def test_both_catalogues_have_the_same_placeholders():
    assert {key: placeholders(text) for key, text in EN.entries.items()} == {
        key: placeholders(text) for key, text in ZH.entries.items()
    }


def test_no_english_sentence_is_left_in_the_chinese_catalogue():
    bare = {key: re.sub(r"\{.*?\}", "", text) for key, text in ZH.entries.items()}
    assert [key for key, text in bare.items() if re.search(r"[a-z]+ [a-z]+ [a-z]+", text)] == []


def test_every_key_that_the_code_names_is_in_the_catalogue():
    package = Path(render.__file__).parents[1]
    sources = [*package.rglob("*.py"), *(package.parent / "reports").glob("*.j2")]
    named = {
        key
        for path in sources
        for key in re.findall(r"""say\(["'](\w+\.\w+)["'][,)]""", path.read_text("utf-8"))
    }
    notes = {key for path in sources for key in re.findall(r'Note\(\s*"(\w+)"', path.read_text("utf-8"))}
    assert len(named) > 100
    assert named | {f"note.{key}" for key in notes} <= EN.entries.keys()
    assert set(BUILDERS) == set(EN.keys("exhibit"))


@pytest.mark.parametrize("reason", [reason for reason in Reason if Missing(reason).status == "skipped"])
def test_every_missing_input_has_a_line_that_supplies_it(reason):
    (missing_input,) = missing_inputs(result_of({"ties": missing(reason)}), EN)
    assert missing_input.code


def test_plurals_and_number_forms():
    assert EN("about.rows", n=1) == "1 row"
    assert EN("about.rows", n=22027) == "22,027 rows"
    assert show(Estimate(0.01, 0.008, 0.012), "signed") == "+0.010 [+0.008, +0.012]"
    assert [show(share, "rate") for share in (0.865, 0.0048, 0.99996)] == ["86.5%", "0.48%", "99.996%"]
    assert show(missing("no_groups")) == "—"


def test_a_figure_and_its_interval_share_their_places():
    assert show(Estimate(0.00031, -0.00022, 0.00084), "signed") == "+0.0003 [−0.0002, +0.0008]"
    assert show(Estimate(0.76, 0.7598, 0.7602)) == "0.7600 [0.7598, 0.7602]"
    assert show(Estimate(0.5, 0.5, 0.5)) == "0.500"


def test_long_names_keep_both_ends_and_stay_distinct():
    names = {clip(f"start{'x' * 100}{middle}{'x' * 100}end") for middle in range(200)}
    assert len(names) == 200
    assert all(name.startswith("start") and name.endswith("end") and len(name) == 64 for name in names)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Keep 0.5 of them. Then stop.", "Keep 0.5 of them."),
        ("Use ids, e.g. user_id. Then stop.", "Use ids, e.g. user_id."),
        ("先保留 0.5。再停止。", "先保留 0.5。"),
    ],
)
def test_first_sentence(text, first):
    assert first_sentence(text) == first
