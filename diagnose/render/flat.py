"""The result as one flat dict of numbers, which is all that every experiment tracker accepts."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

LEVELS = {"pass": 0.0, "warn": 1.0, "fail": 2.0}


def flat_figures(result: Mapping[str, Any], prefix: str) -> dict[str, float]:
    """`result` is the JSON result. What is undefined is left out."""
    tree = _of_task(result) | {"tasks": {task["name"]: _of_task(task) for task in result.get("tasks", ())}}
    return {prefix + name: value for name, value in _numbers(tree)}


def _of_task(result: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "verdict": LEVELS[result["verdict"]],
        "gate_passes": result["gate"]["passes"],
        **result["metrics"],
        "change": result.get("comparison"),
        "samples": result.get("samples"),
        "rules": {finding["rule"]: LEVELS.get(finding["status"]) for finding in result["findings"]},
    }


def _numbers(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, float]]:
    if isinstance(node, int | float):
        yield "/".join(path), float(node)
    elif isinstance(node, Mapping):
        is_estimate = "value" in node
        for key, child in node.items():
            step = re.sub(r"[^\w.-]", "_", key)  # MLflow refuses most other signs
            # MLflow's file store cannot hold both `auc` and `auc/low`.
            beside = (*path[:-1], path[-1] if key == "value" else f"{path[-1]}_{step}") if is_estimate else ()
            yield from _numbers(child, beside or (*path, step))
