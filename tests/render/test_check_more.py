"""Each entry of "To check more" is followed word for word, and must settle the rules that it promises."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import diagnose
from diagnose.render.missing_inputs import missing_inputs

ROWS = 2000
PLACEHOLDERS = {
    "loss": "hinge",
    "negative_sampler": "uniform",
    "negative_source": "exposed",
    "negative_keep_rate": "0.5",
    "hard_fraction": "0.5",
    "--slice": "device",
    "--threshold": "0.3",
    "--baseline": "old",
}


def draw(seed):
    """Give the names that the entries use, for one sample."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["age", "tenure", "spend"])
    chance = expit(features.age + features.tenure / 2 - 1)
    labels = (rng.random(ROWS) < chance).astype(int)
    return {
        "val": pd.DataFrame({"label": labels, "score": chance}),
        "features": features,
        "labels": labels,
        "user_ids": rng.zipf(1.3, ROWS) % 150,
        "item_ids": rng.zipf(1.3, ROWS) % 150,
        "row_ids": np.arange(ROWS) + seed * ROWS,
        "times": pd.Timestamp("2026-03-01") + pd.to_timedelta(rng.uniform(0, 7, ROWS) + 7 * seed, "D"),
        "positions": rng.integers(1, 6, ROWS),
        "bids": rng.lognormal(size=ROWS),
    }


class User:
    """Has a run, and does exactly what the report says."""

    def __init__(self):
        self.names, self.earlier, self.flags = draw(1), draw(0), {}
        history = {"epoch": range(1, 9), "train_loss": np.linspace(0.6, 0.5, 8)}
        history |= {"val_loss": np.linspace(0.6, 0.52, 8), "val_auc": np.linspace(0.7, 0.75, 8)}
        self.names |= {
            "history": pd.DataFrame(history),
            "sampled": self.names["val"].sample(frac=0.5, random_state=0),
            "served": self.names["val"].assign(row_id=self.names["row_ids"]),
            "test": draw(2)["val"],
            "train": self.earlier["val"].drop(columns="score"),
            "train_features": self.earlier["features"],
            "served_features": self.names["features"],
            "train_user_ids": self.earlier["user_ids"],
            "train_times": self.earlier["times"],
            "val_times": self.names["times"],
        }
        Path("run").mkdir()
        Path("old").mkdir()

    def follow(self, entry):
        for line in entry.code.splitlines():
            if line.startswith("--"):
                flag, value = shlex.split(line, comments=True)
                fact = value.partition("=")[0]
                if flag == "--set":
                    self.flags.setdefault("set", {})[fact] = PLACEHOLDERS[fact]
                else:
                    self.flags[flag[2:]] = (
                        float(PLACEHOLDERS[flag]) if flag == "--threshold" else PLACEHOLDERS[flag]
                    )
            else:
                exec(line, self.names)
                if line.startswith("val") and not Path("run/train.parquet").exists():
                    exec(line, self.earlier)  # training rows that are saved later have the same columns
                    self.names["train"] = self.earlier["val"].drop(columns="score")

    def check(self):
        val = self.names["val"]
        val = val.assign(device=np.arange(ROWS) % 2) if "slice" in self.flags else val
        val.to_parquet("run/val.parquet")
        noise = np.random.default_rng(3).uniform(0.3, 1, ROWS)
        val.assign(score=val.score * noise).to_parquet("old/val.parquet")
        if Path("run/train.parquet").exists():
            self.names["train"].to_parquet("run/train.parquet")
        if Path("run/online.csv").exists():
            self.names["served"].drop(columns="label").to_csv("run/online.csv")
        (result,) = diagnose.check("run", **self.flags)._results
        statuses = {finding.rule: finding for finding in result.outcome.findings}
        return missing_inputs(result, result.wording), statuses


def broken_promises(user, entry):
    user.follow(entry)
    entries, findings = user.check()
    return entries, [
        f"{entry.key}: {one.rule} still has {findings[one.rule].missing}"
        for one in entry.unlocks
        if findings[one.rule].status == "skipped"
    ]


def test_each_entry_alone_keeps_its_promise(tmp_path, monkeypatch):
    def fresh(name):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        return User()

    entries = fresh("bare").check()[0]
    assert len(entries) >= 12
    assert [text for entry in entries for text in broken_promises(fresh(entry.key), entry)[1]] == []


@pytest.mark.parametrize("end", [0, -1])
def test_following_every_entry_leaves_no_rule_unchecked(tmp_path, monkeypatch, end):
    monkeypatch.chdir(tmp_path)
    user, broken, followed = User(), [], set()
    entries = user.check()[0]
    while todo := [entry for entry in entries if entry.code not in followed]:
        followed.add(todo[end].code)
        entries, more = broken_promises(user, todo[end])
        broken += more
    assert broken == []
    assert [entry.key for entry in entries] == []


def test_an_unchecked_topic_names_an_input_that_would_check_it():
    text = diagnose.check(draw(1)["val"]).to_text(width=110)
    assert re.search(r"Sampling bias +Not checked +Needs the (negative-sampling|sampled)", text)
