"""Findings, rules, and the wording of sets."""
