"""The JSON result. It is a stored format: keys may be added, and never renamed. See docs/report.md."""

import math
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

from diagnose.datatypes.source import Source
from diagnose.facts import Facts
from diagnose.facts.base import Condition, Missing
from diagnose.judge.result import Result, leading
from diagnose.version import VERSION

SCHEMA = 1
# These may hold secrets, and serve a team's own rules only.
PRIVATE_FACTS = ("config_values", "logged")
# The last digits of an exponential or a logarithm depend on the processor's instructions.
FACT_DIGITS = 10


def to_dict(*results: Result) -> dict[str, Any]:
    """Give everything in the report as strict JSON values. What is undefined is None."""
    if len(results) == 1:
        return _of_task(results[0])
    tasks = [_plain({"name": result.task}, {}) | _of_task(result) for result in results]
    lead, whole = leading(results).outcome, _of_task(results[0])
    unmet = list(dict.fromkeys(rule for result in results for rule in result.outcome.unmet))
    gate = whole["gate"] | {"passes": all(result.outcome.gate_passes for result in results), "unmet": unmet}
    return whole | {
        "verdict": lead.verdict,
        "primary_cause": lead.primary_cause,
        "gate": gate,
        "tasks": tasks,
    }


def _of_task(result: Result) -> dict[str, Any]:
    facts, outcome = result.facts, result.outcome
    public = {f.name: getattr(facts, f.name) for f in fields(facts) if f.name not in PRIVATE_FACTS}
    undefined: dict[str, str] = {}
    plain_facts = _plain(public, undefined, FACT_DIGITS)
    summary: dict[str, Any] = _plain(
        {
            "schema": SCHEMA,
            "verdict": outcome.verdict,
            "checked": outcome.checked,
            "primary_cause": outcome.primary_cause,
            "gate": {
                "passes": outcome.gate_passes,
                "fail_on": outcome.fail_on,
                "unmet": outcome.unmet,
                "policy": outcome.policy,
            },
            "checklist": outcome.items,
            "findings": outcome.findings,
            "metrics": _metrics(facts),
            "samples": _samples(facts),
            "curves": _curves(facts),
            "comparison": _comparison(facts),
            "run": _run(result),
        },
        {},
    )
    return summary | {"facts": plain_facts, "undefined": undefined}


def _metrics(facts: Facts) -> dict[str, object]:
    ranking, groups, logged = facts.ranking, facts.groups, facts.logged_auc
    calibration, sampled = facts.calibration, facts.sampling.measured
    return {
        "rows": facts.data.rows,
        "positives": facts.data.positives,
        "auc": ranking and ranking.auc,
        "gauc": {name: groups and getattr(groups, name) for name in ("impressions", "clicks", "uniform")},
        "tied_pairs": facts.ties and facts.ties.share,
        "ece": calibration and calibration.ece.value,
        "ks": ranking and ranking.ks,
        "gini": ranking and ranking.gini,
        "sampled_auc_gap": sampled and sampled.gap,
        "logged_auc": logged and {"value": logged.value, "explained_by": logged.explained_by or None},
    }


def _samples(facts: Facts) -> dict[str, object] | None:
    if not facts.samples:
        return None
    keys = ("kind", "rows", "positives", "auc", "ks", "psi")
    return {one.name: {key: getattr(one, key) for key in keys} for one in facts.samples.all}


def _curves(facts: Facts) -> dict[str, object]:
    curves = {name: getattr(facts.training, name) for name in ("train_loss", "val_loss", "val_auc")}
    return {
        name: curve and {"axis": curve.axis, "steps": curve.steps, "values": curve.values}
        for name, curve in curves.items()
    }


def _comparison(facts: Facts) -> dict[str, object] | None:
    comparison, shift = facts.comparison, facts.shift
    if not comparison and not shift:
        return None
    return {
        "pairing": comparison and comparison.pairing,
        "outcome": comparison and comparison.outcome,
        "auc": comparison and comparison.auc.change,
        "gauc": comparison and comparison.gauc and comparison.gauc.change,
        "psi": shift and shift.psi,
    }


def _run(result: Result) -> dict[str, object]:
    return {
        "name": result.name,
        "sources": [_source(source) for source in result.sources],
        "baseline": result.baseline_name,
        "baseline_sources": [_source(source) for source in result.baseline_sources],
        "notes": [{"text": result.wording.note(note), "problem": note.problem} for note in result.notes],
        "command": result.command,
        "engine": result.engine,
        "lang": result.lang,
        "version": VERSION,
    }


def _source(source: Source) -> dict[str, object]:
    return {
        "artifact": source.artifact,
        "path": source.path,
        "format": source.format,
        "roles": [{"role": role, "name": name} for role, name in source.roles],
    }


def _plain(node: Any, undefined: dict[str, str], digits: int = 17, path: str = "") -> Any:
    """`node` as JSON values. `undefined` gains the dotted path and the reason of each missing fact."""
    if isinstance(node, Missing):
        undefined[path.removeprefix(".")] = node.reason.value
        return None
    if isinstance(node, float):
        return float(f"{node:.{digits}g}") if math.isfinite(node) else None
    if isinstance(node, Enum):
        return node.value
    if isinstance(node, str):
        return node.encode(errors="replace").decode()  # a file's name may hold undecodable bytes
    if isinstance(node, tuple | list):
        return [_plain(item, undefined, digits, f"{path}.{index}") for index, item in enumerate(node)]
    if isinstance(node, Condition):
        node = {key: value for key, value in vars(node).items() if value is not None}
    if is_dataclass(node):
        node = {field.name: getattr(node, field.name) for field in fields(node)}
    if isinstance(node, dict):
        return {
            _plain(key, {}): _plain(value, undefined, digits, f"{path}.{key}") for key, value in node.items()
        }
    return node


def plain(node: object) -> Any:
    return _plain(node, {})
