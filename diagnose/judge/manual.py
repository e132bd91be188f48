"""The rules in words, for `--list-rules` and `--explain`."""

from diagnose.datatypes.errors import InputError
from diagnose.datatypes.options import Language
from diagnose.judge.policy import Policy
from diagnose.judge.rule import Rule
from diagnose.judge.verdict import changes, limit_text
from diagnose.support.validation import suggestion
from diagnose.wording.catalogue import wording


def list_rules(policy: Policy, lang: Language) -> str:
    """One line a rule, in checklist order."""
    width = max(map(len, policy.rules))
    return "\n".join(f"{rule.id:{width}}  {rule.say('title', lang)}" for rule in policy.rules.values())


def explain(rule_id: str, policy: Policy, lang: Language) -> str:
    """When a rule is raised, why it matters and what to do, with the limits in force."""
    if rule_id not in policy.rules:
        related = [known for known in policy.rules if rule_id and rule_id.lower() in known]
        hint = suggestion(rule_id, related) or suggestion(rule_id, policy.rules)
        raise InputError(f"--explain: there is no rule '{rule_id}'.{hint} --list-rules shows them all.")
    rule = policy.rules[rule_id]
    expressions = [f"{name} = {source}" for name, source in rule.let.items()]
    expressions += [f"{name}: {source}" for name, source in rule.when.items()]
    sections = {label: [text] for label, text in summary(rule, lang).items()} | {
        wording(lang)("judge.conditions"): [" ".join(expression.split()) for expression in expressions],
        wording(lang)("judge.policy"): list(changes(rule, lang)),
    }
    blocks = ["\n  ".join([label, *lines]) for label, lines in sections.items() if lines]
    return "\n\n".join([f"{rule.id}  {rule.say('title', lang)}", *blocks])


def summary(rule: Rule, lang: Language, code: str = "{}") -> dict[str, str]:
    """What `--explain` and the rule reference both say, by label. `code` marks up names."""
    texts = {key: rule.say(key, lang) for key in ("about", "why", "fix")} | {
        "limits": ", ".join(code.format(f"{name} = {limit_text(v)}") for name, v in rule.limits.items()),
        "explains": ", ".join(map(code.format, rule.explains)),
    }
    return {wording(lang)(f"judge.{key}"): text for key, text in texts.items() if text}
