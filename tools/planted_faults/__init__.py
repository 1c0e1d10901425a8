"""Measure how many one-threshold faults, planted in real projects, the launch rules catch."""
