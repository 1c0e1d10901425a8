"""Answers to questions about a project, as opposed to findings."""
