"""Recall on bugs that public projects have fixed."""
