"""Loads the rules and the policy, evaluates them over the facts, and picks the primary cause."""

from diagnose.judge.manual import explain, list_rules
from diagnose.judge.policy import Policy, load_policy
from diagnose.judge.verdict import judge

__all__ = ["Policy", "explain", "judge", "list_rules", "load_policy"]
