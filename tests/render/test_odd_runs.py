"""Runs at the edge of what can be measured still give every output."""

import re

import numpy as np
import pandas as pd
import pytest

import diagnose

ALTERNATING = [0, 1] * 20
ROWS = {
    "two rows": {"label": [0, 1], "score": [0.2, 0.7]},
    "four rows in groups": {"label": [0, 1, 0, 1], "score": [0.1, 0.4, 0.5, 0.8], "user_id": list("aabb")},
    "one-class groups": {"label": [0, 0, 1, 1], "score": [0.1, 0.4, 0.5, 0.8], "user_id": list("aabb")},
    "constant": {"label": ALTERNATING, "score": [0.5] * 40},
    "all zero": {"label": ALTERNATING, "score": [0.0] * 40},
    "infinite": {"label": ALTERNATING, "score": [-np.inf, np.inf, *range(38)]},
    "vast": {"label": ALTERNATING, "score": np.linspace(-1, 1, 40) * 1e150},
    "tiny": {"label": ALTERNATING, "score": np.linspace(1, 2, 40) * 1e-30},
    "nearly equal": {"label": ALTERNATING, "score": 0.5 + np.arange(40) * 1e-15},
}
LOSSES = {
    "one point": [0.5],
    "constant": [0.693] * 8,
    "zero": [0.0] * 8,
    "negative": [-1.0, -2.0, -3.0],
    "exploded": [0.7, 0.6, 9.0, 1e12, 1e38, np.inf],
    "never finite": [np.inf] * 3,
}


def assert_renders(report):
    assert report.to_json() and report.to_markdown() and report.to_text()
    page = report.to_html()
    drawn = re.findall(r' (?:d|c?[xy][12]?|style)="([^"]*)"', page)
    assert drawn
    assert not re.search("nan|inf|None", " ".join(drawn))
    assert not re.search(r"\b(None|Missing\(|nan)\b", page.partition("<main>")[2])


@pytest.mark.parametrize("name", ROWS)
def test_odd_rows(name, tmp_path):
    pd.DataFrame(ROWS[name]).to_csv(tmp_path / "val.csv", index=False)
    baseline = {"score": pd.DataFrame(ROWS[name]).score.to_numpy()[:-1]}
    assert_renders(diagnose.check(tmp_path, baseline=baseline, threshold=0.5, label="label", score="score"))


@pytest.mark.parametrize("name", LOSSES)
def test_odd_curves(name, tmp_path):
    pd.DataFrame(ROWS["four rows in groups"]).to_csv(tmp_path / "val.csv", index=False)
    curves = pd.DataFrame({"train_loss": LOSSES[name], "val_loss": LOSSES[name], "val_auc": 0.75})
    curves.to_csv(tmp_path / "curves.csv", index_label="epoch")
    assert_renders(diagnose.check(tmp_path, lang="zh"))
