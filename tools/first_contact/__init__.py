"""Precision on projects that culint had never been run on."""
