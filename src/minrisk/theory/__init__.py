"""Exact answers for known distributions."""

from minrisk import decision

RULES = (*decision.RULES, "minimax")
