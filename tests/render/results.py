"""Results to render, from the rules' example facts."""

import html
import re
from dataclasses import fields, replace

from diagnose.datatypes.note import Note
from diagnose.datatypes.source import Source
from diagnose.facts import Facts
from diagnose.facts.base import Missing, Reason
from diagnose.judge import judge, load_policy
from diagnose.judge.examples import example_facts
from diagnose.judge.result import Result

SOURCES = (Source("validation", "val.csv", "CSV", (("label", "clicked"), ("score", "pctr"))),)
MARKUP = (
    "<img src=x onerror=alert(1)></svg><script>alert(1)</script> **b** [l](http://x.test) @team #12 a|b `c`"
)


def result_of(overrides=None, *, lang="en", policy=None, fail_on=None, **more):
    facts = example_facts(overrides)
    outcome = judge(facts, load_policy(policy), lang=lang, fail_on=fail_on)
    return Result(**{"name": "run", "sources": SOURCES, **more}, facts=facts, outcome=outcome, lang=lang)


def visible(page):
    return html.unescape(re.sub(r"<(style|script)>.*?</\1>|<[^>]*>", " ", page, flags=re.DOTALL))


def raising(rule_id):
    """Overrides that raise the rule."""
    examples = load_policy(None).rules[rule_id].examples
    return next(example.facts for example in examples if example.expect in ("warn", "fail"))


def missing(reason):
    return Missing(Reason(reason))


def without_labels():
    """Overrides that leave only the rows and their scores."""
    kept = (
        "review",
        "data",
        "scores",
        "other_groups",
        "config",
        "training",
        "sampling",
        "config_values",
        "logged",
    )
    overrides = {field.name: missing("no_labels") for field in fields(Facts) if field.name not in kept}
    for name in (
        "train_loss",
        "val_loss",
        "val_auc",
        "divergence",
        "progress",
        "best",
        "second_half_auc_gain",
    ):
        overrides[f"training.{name}"] = missing("no_train_loss")
    for name in ("positive_rate", "duplicates", "overlap", "before_training_end"):
        overrides[f"data.{name}"] = missing("no_labels")
    overrides |= {f"config.{name}": missing("no_config_fact") for name in vars(example_facts().config)}
    return overrides | {"sampling.measured": missing("no_labels"), "sampling.simulated": []}


def named(text, lang="en"):
    """A result with `text` wherever users can put their own."""
    weak = {"column": text, "value": text, "auc": [0.6, 0.59, 0.61], "gap": [-0.2, -0.22, -0.18]}
    overrides = {
        "groups.column": text,
        "groups.weighting": text,
        "config.loss": text,
        "slices.all": [weak],
        "slices.compared": [weak],
    }
    result = result_of(
        overrides,
        lang=lang,
        name=text,
        baseline_name=text,
        command=text,
        sources=(Source("validation", text, "CSV", (("label", text),)),),
        notes=(Note("skipped", {"cause": text}), Note("skipped", {"cause": text}, problem=True)),
    )
    first, *rest = result.outcome.findings
    waived = replace(first, status="waived", waiver=text, title=text, headline=text)
    policy = replace(result.outcome.policy, name=text, changes=(text,))
    return replace(result, outcome=replace(result.outcome, findings=(waived, *rest), policy=policy))


def huge():
    """Overrides with as many slices, periods and steps as can come, under very long names."""
    names = [f"{index}" + "很长<&>" * 500 for index in range(200)]
    slices = [{"column": "c" * 900, "value": name, "gap": [-0.2, -0.22, -0.18]} for name in names]
    steps = list(range(5000))
    values = [0.5 + (step * 7919 % 101) / 1000 for step in steps]
    overrides = {
        "slices.all": slices,
        "slices.compared": slices,
        "comparison.slices": [{"column": "c" * 900, "value": name} for name in names],
        "timeline.unit": "hour",
        "timeline.periods": [{"start": f"2025-03-{1 + h // 24:02}T{h % 24:02}:00"} for h in range(110)],
    }
    for name in ("train_loss", "val_loss", "val_auc"):
        overrides |= {f"training.{name}.steps": steps, f"training.{name}.values": values}
    return overrides
