"""The first screen says how the run stands against its baseline."""

import pytest

from diagnose.datatypes.estimate import Estimate
from diagnose.render import to_html, to_markdown
from diagnose.wording.numbers import with_interval
from tests.render.results import missing, result_of


@pytest.mark.parametrize("write", [to_html, to_markdown])
@pytest.mark.parametrize(
    ("outcome", "change", "words"),
    [
        ("better", [0.00214, 0.00102, 0.00326], "better than the baseline by GAUC: +0.0021"),
        ("same", [0.00002, -0.0004, 0.00044], "the same as the baseline by GAUC"),
        ("worse", [-0.004, -0.006, -0.002], "worse than the baseline by GAUC: −0.0040"),
        ("unclear", [0.001, -0.002, 0.004], "by GAUC is unclear"),
    ],
)
def test_the_outcome_is_stated_with_what_its_interval_covers(write, outcome, change, words):
    text = write(result_of({"comparison.outcome": outcome, "comparison.gauc.change": change}))
    assert words in text
    assert "not of training seeds" in text


def test_a_run_with_no_baseline_has_no_such_sentence():
    assert "training seeds" not in to_markdown(result_of({"comparison": missing("no_baseline")}))


@pytest.mark.parametrize(
    ("figures", "text"),
    [
        ((0.000004, -0.00301, 0.00302), "0.0000 [−0.0030, +0.0030]"),
        ((0.01234, -0.00266, 0.02734), "+0.012 [−0.003, +0.027]"),
        ((0.0512, -0.1488, 0.2512), "+0.05 [−0.15, +0.25]"),
        ((0.0, 0.0, 0.0), "0.0000 [0.0000, 0.0000]"),
    ],
)
def test_a_change_has_no_more_places_than_its_interval_warrants(figures, text):
    assert with_interval(Estimate(*figures), "change") == text


@pytest.mark.parametrize(
    ("figures", "form", "text"),
    [
        ((-0.107, -0.109, -0.105), "points", "−10.7 [−10.9, −10.5]"),
        ((0.5, 0.4996, 0.5004), "percent", "50.00% [49.96%, 50.04%]"),
        ((0.000004, -0.003, 0.003), "signed", "0.000 [−0.003, +0.003]"),
        ((0.01, 0.000002, 0.02), "signed", "+0.010 [+0.000, +0.020]"),
        ((1250.2, 1250.0, 1250.4), "number", "1,250.2 [1,250.0, 1,250.4]"),
        ((-0.000004,), "signed", "−0.0000"),
    ],
)
def test_the_width_of_an_interval_sets_the_places_in_every_form(figures, form, text):
    assert with_interval(Estimate(*figures), form) == text
