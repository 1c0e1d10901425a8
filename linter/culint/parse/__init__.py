"""Readers of one file's text."""
