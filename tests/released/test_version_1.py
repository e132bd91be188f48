"""The files under v1/ were written by commit ef0c4a7, from simulated rows. Never write them again."""

import gzip
import json
import shlex
from pathlib import Path

import pytest

from diagnose.command.cli import exit_code

V1 = Path(__file__).with_name("v1")
# Texts may be reworded, and the methods behind intervals may improve.
FREE = {"title", "headline", "message", "why", "fix", "text", "changes", "version", "low", "high", "se"}
FREE |= {"noise", "noise_ece", "noise_ece_high", "rows_needed"}


def leaves(node, path=()):
    if isinstance(node, list):
        ids = (
            next((one[key] for key in ("rule", "topic") if key in one), at) if isinstance(one, dict) else at
            for at, one in enumerate(node)
        )
        node = dict(zip(ids, node, strict=True))
    if not isinstance(node, dict):
        return {path: node}
    return {key: leaf for name, child in node.items() for key, leaf in leaves(child, (*path, name)).items()}


@pytest.fixture(scope="module", params=["saved", "ranking", "init"])
def results(request, tmp_path_factory):
    """The stored result, and today's from the same command."""
    stored = json.loads(gzip.decompress((V1 / f"{request.param}.json.gz").read_bytes()))
    words = shlex.split(stored["run"]["command"])[1:]
    places = {name: next(V1.rglob(name), name) for name in words if not name.startswith("-")}
    out = tmp_path_factory.mktemp("released")
    outputs = ["--out", str(out / "report.html"), "--json", str(out / "result.json")]
    assert exit_code([*(str(places.get(word, word)) for word in words), *outputs]) in (0, 1)
    return leaves(stored), leaves(json.loads((out / "result.json").read_text(encoding="utf-8")))


def test_every_key_is_still_there(results):
    stored, today = results
    known = {path[:depth] for path in today for depth in range(len(path) + 1)}
    reasons = {path for path in stored if path[0] == "undefined" or "notes" in path}
    assert stored.keys() - known - reasons == set()


def test_the_figures_are_the_same(results):
    stored, today = results
    figures = {
        path: value
        for path, value in stored.items()
        if path[0] in ("metrics", "comparison", "curves", "facts")
        and FREE.isdisjoint(path)
        and value is not None
    }
    assert len(figures) > 300
    moved = {
        path: (value, today.get(path))
        for path, value in figures.items()
        if today.get(path)
        != (pytest.approx(value, rel=1e-7, abs=1e-12) if isinstance(value, float) else value)
    }
    assert moved == {}


def test_policies_and_the_team_rule_are_still_followed(results):
    stored, today = results
    followed = [path for path in stored if path[0] == "findings" and path[2] in ("required", "waiver")]
    followed += [path for path in stored if path[:3] == ("findings", "risk.low-ks", "status")]
    assert {path: today[path] for path in followed} == {path: stored[path] for path in followed}
    assert today["gate", "fail_on"] == stored["gate", "fail_on"]
