"""Prints the rule reference: `python -m diagnose.judge.reference > docs/rules.md`."""

import sys
from itertools import groupby

from diagnose.judge.manual import summary
from diagnose.judge.policy import shipped_rules
from diagnose.judge.rule import Rule

INTRODUCTION = """\
# Rule reference

<!-- Made from rules/ by `python -m diagnose.judge.reference > docs/rules.md`. Edit the rules, not this. -->

Rules are listed in checklist order. `diagnose --explain RULE` prints the same entry with the exact
conditions, and `--lang zh` gives it in Chinese. A [policy](policies.md) can change any limit or severity.

An effect is **clear** when its 95% interval excludes no effect at all. A rule that compares estimates is
raised only by an effect that is both past its limit and clear.

| Status | Meaning |
|---|---|
| `pass` | The rule ran and was not raised |
| `warn`, `fail` | The rule was raised |
| `waived` | The rule was raised, and the policy accepts that, with a reason |
| `inconclusive` | The figure is past its limit but not clearly, or there is too little data to tell |
| `skipped` | An input is missing; the finding names it |
| `not_applicable` | The question does not arise, as for a loss that the run does not use |

**Primary cause.** A raised rule explains the symptoms that it lists, and their symptoms in turn. Symptoms
keep their status and count for the verdict. Of the findings that nothing explains, failures come first, then
warnings that explain a failure, then other warnings. Among equals, those with an estimated cost in AUC are
ordered by its size, and the others keep their place in the checklist. The first is the primary cause.
A waived finding explains nothing.

**Checked topics.** A topic counts as checked when any of its rules is raised, or when one that is not marked
*supporting* passes.

**Verdict.** It is `fail` if a rule fails or a required check could not run. Otherwise it is `warn` if a rule
warns or no topic at all could be checked, and `pass` if not.
"""


def reference() -> str:
    rules = shipped_rules().values()
    parts = [INTRODUCTION, "| Rule | Finding | Raises |\n|---|---|---|\n" + "".join(map(_row, rules))]
    for topic, group in groupby(rules, lambda rule: rule.topic):
        parts += [f"## {topic.capitalize()}\n", *map(_entry, group)]
    return "\n".join(parts)


def _row(rule: Rule) -> str:
    raises = ", ".join(status for status in ("warn", "fail") if status in rule.when)
    return f"| [`{rule.id}`](#{rule.id.replace('.', '')}) | {rule.say('title', 'en')} | {raises} |\n"


def _entry(rule: Rule) -> str:
    points = "".join(f"- **{label}:** {text}\n" for label, text in summary(rule, "en", "`{}`").items())
    return f"### {rule.id}\n\n{rule.say('title', 'en')}.{' *Supporting.*' * rule.supporting}\n\n{points}"


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
